"""Choosing each table's ids."""

from itertools import islice, product

import numpy as np
import pandas as pd

from commonview.errors import InputError, some
from commonview.policy.keys import FEWEST_ROWS, Key, candidates, own_keys, revealed
from commonview.policy.names import is_added_name, is_id_name
from commonview.policy.table import Table

Pairing = tuple[Key, ...]


class UnpairedError(InputError):
    """Some tables have what could be ids, but it does not tie them to the others."""


def identify(tables: list[Table]) -> None:
    """Give ids to all the tables or to none, and take every kind of id out of their columns."""
    first: dict[tuple, Table] = {}
    for table in tables:  # uses of one file have the same rows
        first.setdefault(_origin(table), table)
    searched = [table for table in first.values() if table.stated_id is not False]
    found = [candidates(table) for table in searched]
    options, latent = [keys for keys, _ in found], [columns for _, columns in found]
    chosen: Pairing = ()
    try:
        chosen = _choose(searched, options, latent)
    finally:
        keys = {_origin(key.table): key for key in chosen}
        own = {table: own_keys(table)[0] for table in tables}
        for table in tables:
            others = [k for t in tables if t.where != table.where for k in own[t]]
            _apply(table, keys.get(_origin(table)), own[table], others)


def _origin(table: Table) -> tuple:
    return table.where, id(table.values), table.stated_id


def _choose(tables: list[Table], options: list[list[Key]], latent: list[list[int]]) -> Pairing:
    if len(tables) < 2 or all(
        len(keys) == 1 and keys[0].sure and keys[0].evident for keys in options
    ):
        return tuple(min(keys, key=_rank) for keys in options if any(k.evident for k in keys))
    pairings = _pairings(options)
    if not any(map(_is_telling, pairings)):
        revealed(options, latent, tables)
        pairings = _pairings(options)
    if telling := [pairing for pairing in pairings if _is_telling(pairing)]:
        return _undisputed(telling)
    evident = [[key for key in keys if key.evident] for keys in options]
    if all(evident):  # they share no sample, which the caller may allow
        return tuple(min(keys, key=_rank) for keys in evident)
    named = [key for keys in options for key in keys if not key.added]
    for pairing in pairings:  # row numbers, where nothing else could be ids
        if all(key in pairing or (key.counts and not key.sure) for key in named):
            alike = len({len(key.folded) for key in pairing}) == 1
            if not all(key.counts for key in pairing) or (
                alike and not all(k.added for k in pairing)
            ):
                return pairing
    uneven = len({len(table.rows) for table in tables}) > 1 and bool(pairings)
    doubtful = [
        k for keys in options for k in keys if not k.counts or k.evident or (uneven and not k.added)
    ]
    if doubtful := doubtful or _reordered(tables):
        key = min(doubtful, key=_rank)
        rest = [
            (len(keys), t) for t, keys in zip(tables, options, strict=True) if t is not key.table
        ]
        other = min(rest, key=lambda pair: pair[0])[1]
        raise UnpairedError(
            f"{key.table.where}: {key} could be ids ({some(key.cells[key.table.rows], 3)}), but no "
            f"column of {other.where} certainly holds the same ones. Name each file's ids with "
            "`id`. If the rows are in one order, set `id: false` for each file that has none."
        )
    return ()


def _reordered(tables: list[Table]) -> list[Key]:
    """Columns that all tables have, with the same values in other orders: ids that repeat."""
    names = set.intersection(*(set(t.names[t.columns]) - t.kept for t in tables))
    found = []
    for name in sorted(names) if len(names) <= 3 and all(t.named for t in tables) else []:
        first, *others = keys = [Key(t, name, list(t.names).index(name), False) for t in tables]
        same = all(key.folded.sort_values().equals(first.folded.sort_values()) for key in others)
        if (
            same
            and len(first.distinct) > 2
            and not all(k.folded.equals(first.folded) for k in others)
        ):
            found += keys
    return found


def _rank(key: Key) -> tuple:
    repeats = len(key.distinct) < len(key.folded)
    return not key.evident, key.counts, repeats, not is_id_name(key.name), not key.sure, key.name


def _pairings(options: list[list[Key]]) -> list[Pairing]:
    """The ways to take one key from each table, such that they hold the same ids."""
    found: list[Pairing] = []
    for anchor in min(options, key=len):
        each = []
        for keys in options:
            fitting = [anchor] if anchor in keys else [k for k in keys if _same_ids(anchor, k)]
            alike = [key for key in fitting if key.name.lower() == anchor.name.lower()]
            each.append(alike if alike and not anchor.added else fitting)
        found += islice(product(*each), 20)
    return found


def _same_ids(a: Key, b: Key) -> bool:
    shared, fewer = a.shares(b), min(len(a.distinct), len(b.distinct))
    if a.evident and b.evident:
        return shared > 0
    if shared <= fewer / 2:
        return False
    if (a.added and b.added) or a.name.lower() == b.name.lower() or a.folded.equals(b.folded):
        return True
    if not (a.dense or b.dense):
        return shared >= 0.8 * fewer
    # Any two runs of integers overlap, so they must be one set, and be meant as ids.
    meant = all(key.evident or (key.added and not key.counts) for key in (a, b))
    high = all(len(key.integers) and key.integers.min() > 2 * fewer for key in (a, b))
    return (meant or high) and shared == len(a.distinct) == len(b.distinct)


def _is_telling(pairing: Pairing) -> bool:
    if all(key.added and key.dense for key in pairing):
        return False
    return not all(key.counts for key in pairing) or all(key.table.stated_id for key in pairing)


def _undisputed(pairings: list[Pairing]) -> Pairing:
    def pairs(pairing: Pairing) -> pd.Series:
        ids = pairing[0].folded
        rows = [pd.Series(range(len(k.folded)), k.folded) for k in pairing[1:]]
        return pd.concat([r[~r.index.duplicated()].reindex(ids) for r in rows], axis=1).to_numpy()

    if len(pairings) == 1:
        return pairings[0]
    sizes = [min(map(pairing[0].shares, pairing)) for pairing in pairings]
    rivals = [p for p, size in zip(pairings, sizes, strict=True) if size >= 0.75 * max(sizes)]
    best, *others = sorted(rivals, key=lambda pairing: sorted(map(_rank, pairing), reverse=True))
    for other in others:
        unique = all(len(key.distinct) == len(key.folded) for key in other)
        if unique and (np.abs(pairs(best) - pairs(other)) > 0).any():
            one, two = next((a, b) for a, b in zip(best, other, strict=True) if a is not b)
            raise InputError(
                f"{one.table.where}: {one} and {two} could both be the ids, and they pair the "
                "rows differently. Name the right one with `id`."
            )
    return best


def _apply(table: Table, chosen: Key | None, own: list[Key], others: list[Key]) -> None:
    if chosen:
        table.ids, table.id_name = chosen.cells, chosen.name
        table.columns = table.columns[table.columns != chosen.column]
        table.say(f"the ids are in {'the header' if table.turned else chosen}")
    for key in own:
        if key.column not in table.columns or len(key.distinct) < 0.9 * len(key.folded):
            continue
        if key.added or (key.numbers_rows and len(key.folded) >= FEWEST_ROWS):
            table.leave_out_columns([key.column], "which numbers the rows")
        elif (
            is_id_name(key.name) or is_added_name(key.name) or (key.sure and _is_code(key, others))
        ):
            table.leave_out_columns([key.column], "which identifies the rows")


def _is_code(key: Key, others: list[Key]) -> bool:
    """Other text may be measurements with their units, and is refused."""
    in_another = any(2 * key.shares(other) > len(key.distinct) for other in others)
    return in_another or not key.distinct.str.contains(r"\D").any()
