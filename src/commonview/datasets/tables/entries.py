"""From the entries of a config to tables that have a row per sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from commonview.datasets.tables import reshape
from commonview.datasets.tables.formats import is_grid, open_file, reading
from commonview.datasets.tables.selection import Selection, starred_parts
from commonview.datasets.tables.source import Opened, Source
from commonview.errors import InputError, nearest
from commonview.policy.keys import own_keys, pool, stated_key
from commonview.policy.names import is_added_name, is_id_name, positions
from commonview.policy.table import tidy

_RESERVED = ("shared", "factors", "all")
_INHERITED = ("id", "header", "decimal", "encoding", "sheet", "features_in_rows")


@dataclass(eq=False)
class Entry:
    """A view, or the table that labels or the like are read from."""

    name: str  # the view's, or the role
    is_view: bool
    source: Source
    opened: Opened
    selection: Selection
    table: Any = None

    @property
    def is_turned(self) -> bool:
        """Whether a table of cells has features in rows. Matrices come turned already."""
        stated = self.source.features_in_rows
        return is_grid(self.source) and (self.source.kind == ".gct" if stated is None else stated)


def _same_table(a: Source, b: Source) -> bool:
    return Path(a.file).resolve() == Path(b.file).resolve() and a.sheet in (None, b.sheet)


def open_entries(views: dict[str, Source], targets: dict[str, Source], id: Any) -> list[Entry]:
    """The views, then the targets. A table that several of them name is read once."""
    for role, source in targets.items():  # in a view's own file, they are read as that view is
        homes = [view for view in views.values() if is_grid(view) and _same_table(source, view)]
        if homes and len({home.sheet for home in homes}) == 1:
            unset = (key for key in _INHERITED if getattr(source, key) is None)
            targets[role] = replace(
                source, file=homes[0].file, **{k: getattr(homes[0], k) for k in unset}
            )

    @cache
    def open_once(source: Source, id_name: str) -> dict[str, Opened]:
        own = [t for t in targets.values() if Path(t.file).resolve() == Path(source.file).resolve()]
        in_header = not (source.features_in_rows and is_grid(source))
        opened = open_file(source, [id_name, *(c for t in own for c in t.columns if in_header)])
        return {name: replace(table, load=cache(table.load)) for name, table in opened.items()}

    entries: list[Entry] = []
    for is_view, sources in ((True, views), (False, targets)):
        for name, source in sources.items():
            columns = () if is_grid(source) or is_view else source.columns or ("*",)
            own_id = source.id if source.id is not None else id
            opened = open_once(
                replace(source, columns=columns, drop=(), keep=()),
                own_id if isinstance(own_id, str) else "",
            )
            for key, table in opened.items():
                own = name if len(opened) == 1 else key
                if is_view and own in (*_RESERVED, *(entry.name for entry in entries)):
                    own = f"{name}_{own}"
                entries.append(Entry(own, is_view, source, table, Selection(source)))
    return entries


def load_entries(
    entries: list[Entry], id: Any, features: Mapping[str, Sequence[str] | None]
) -> None:
    """Give each entry its table, with a row per sample and with `drop` applied to its columns."""
    for entry in entries:
        with reading(entry.source.file):
            entry.table = table = entry.opened.load().fresh()
        nameless = table.columns[table.names[table.columns] == ""]
        table.columns = np.setdiff1d(
            table.columns, np.array([j for j in nameless if not any(table.text(j))], int)
        )
        entry.selection.columns("drop", table)
    long = {
        e: keys
        for e in entries
        if e.is_view and is_grid(e.source) and (keys := reshape.long_keys(e.table, e.selection))
    }
    reshaped = [entry for entry in entries if entry.is_turned or entry in long]
    ids = {e: _possible_ids(e, long.get(e)) for e in entries if reshaped}
    for entry in reshaped:
        known = set().union(*(own for e, own in ids.items() if e.table.where != entry.table.where))
        if entry in long:
            entry.selection.columns("keep", entry.table, [key.column for key in long[entry][:2]])
            wanted = set(features.get(entry.name) or ())
            entry.table = reshape.pivoted(
                entry.table, long[entry], entry.source.id or id, known, wanted
            )
        else:
            entry.table = reshape.turned(entry.table, entry.source, entry.selection, known)
        entry.selection.columns("drop", entry.table)
    for entry in entries:
        _set_aside(entry, entries, features.get(entry.name))


def _possible_ids(entry: Entry, long: Any) -> set[str]:
    if long:
        return pool(long[:2])
    if entry.is_turned:  # the first column's heading may be a sample's id or not
        phrases = [pattern for pattern in entry.source.keep if " " in pattern]
        return {name.lower() for name in tidy(starred_parts(entry.table.names[1:], phrases))}
    return pool(own_keys(entry.table)[0])


def _set_aside(entry: Entry, entries: list[Entry], features: Sequence[str] | None) -> None:
    """Keep the columns that have a stated purpose from being taken for ids."""
    table = entry.table
    for other in entries:
        shares_cells = np.may_share_memory(other.table.values, table.values)
        if not other.is_view and (shares_cells or other is entry):
            columns = positions(other.source.columns, table.names, table.where)
            if entry.is_view and other.name != "metadata":
                table.leave_out_columns(columns, f"which holds the {other.name}")
            elif not entry.is_view:
                table.kept |= set(table.names[columns])
    for pattern, hit in entry.selection.matches("keep", table.names[table.columns]).items():
        if "*" not in pattern and not np.isnan(table.block(columns=table.columns[hit])).all():
            table.kept |= {
                name
                for name in table.names[table.columns[hit]]
                if not is_id_name(name) or "*" in entry.source.keep
            }
    if features is not None and (table.named or len(features) == len(table.columns)):
        wanted = {name.casefold() for name in features}
        table.kept |= {name for name in table.names if name.casefold() in wanted or not table.named}


def state_ids(entries: list[Entry], id: Any, required: bool) -> None:
    """A study's `id` holds for each file, except those whose ids have no name at all."""
    tables = [entry.table for entry in entries]
    needed = required and isinstance(id, str) and any(e.source.id is None for e in entries)
    if needed and not any(stated_key(table, id) for table in tables):
        names = [name for t in tables for name in (*t.names, *(own for own, _ in t.indexes))]
        raise InputError(
            f"{tables[0].where} has no id column '{id}', nor has any other file. "
            f"{nearest(id, filter(None, names))}"
        )
    for entry, table in zip(entries, tables, strict=True):
        own = id if entry.source.id is None else entry.source.id
        if table.turned:  # `id` named the column of the features' names
            own = own if own is False else None
        elif entry.source.id is None and isinstance(id, str) and not stated_key(table, id):
            keys = own_keys(table)[0]
            nameless = keys and all(is_added_name(key.name) for key in keys)
            own = None if nameless or not required or (keys and not table.searched) else id
        table.stated_id = own
