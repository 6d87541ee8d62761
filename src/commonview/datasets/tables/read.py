"""Reading a researcher's files as views of the same samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.tables.entries import Entry, load_entries, open_entries, state_ids
from commonview.datasets.tables.screening import screen
from commonview.datasets.tables.source import Source
from commonview.datasets.tables.targets import read_target
from commonview.errors import InputError, some
from commonview.policy import copies
from commonview.policy.names import made_unique, positions
from commonview.policy.pairing import match
from commonview.policy.table import Table

NAMED_IN_REPORT = 200
MAX_METADATA = 1000  # columns


@dataclass(eq=False)
class Views:
    """Views of the same samples, and what is known about those samples.

    Attributes
    ----------
    views : dict of DataFrame
        All on one index of ids, as text. A sample that lacks a view is NaN there.
    labels, groups, outcome : Series or None
        On the same index. Labels and groups are text; an outcome is numbers.
    covariates, metadata : DataFrame or None
        On the same index. A column is numbers if all its cells are, and otherwise text.
    remarks : list of str
        Every decision that was taken, in words.
    """

    ids: pd.Index
    tables: dict[str, Table] = field(repr=False)
    rows: dict[str, np.ndarray] = field(repr=False)  # each table's row for each id, or −1
    remarks: list[str]
    labels: Any = None
    groups: Any = None
    outcome: Any = None
    covariates: Any = None
    metadata: Any = None

    @cached_property
    def views(self) -> dict[str, pd.DataFrame]:
        return {
            name: pd.DataFrame(
                self.block(name, slice(None)), self.ids, self.features(name), copy=False
            )
            for name in self.tables
        }

    @property
    def present(self) -> np.ndarray:
        """Views × samples: whether the sample has the view."""
        return np.array([rows >= 0 for rows in self.rows.values()])

    def features(self, view: str) -> list[str]:
        return list(self.tables[view].names[self.tables[view].columns])

    def block(self, view: str, samples: Any) -> np.ndarray:
        """Some samples of one view, without building the whole DataFrame."""
        rows = self.rows[view][samples]
        x = self.tables[view].block(rows)
        x[rows < 0] = np.nan
        return x


def read_views(
    views: Mapping[str, Any] | str | Path,
    id: str | bool | None = None,
    labels: Mapping[str, Any] | None = None,
    groups: Mapping[str, Any] | None = None,
    covariates: Mapping[str, Any] | None = None,
    outcome: Mapping[str, Any] | None = None,
    metadata: Mapping[str, Any] | str | Path | None = None,
) -> Views:
    """Read files as a study of `tables` does. The arguments are that dataset's config values.

    Parameters
    ----------
    views : dict, str or Path
        Each view's file, or a dict of `file` and its options. Or one file with several views.
    id : str or False, optional
        The column that holds the ids. False pairs the rows by position. By default the values
        must show which it is.
    labels : dict, optional
        The samples' classes: `file` and `column`, and that file's options.
    groups : dict, optional
        The same for what makes samples dependent, such as the patient.
    covariates : dict, optional
        `file` and `columns`, and that file's options.
    outcome : dict, optional
        As `labels`, for a number.
    metadata : str, Path or dict, optional
        A file whose columns describe the samples, or a dict of `file` and its options.

    Returns
    -------
    Views
        With `views`, `labels`, `groups`, `outcome`, `covariates`, `metadata` and `remarks`.

    Raises
    ------
    InputError
        If a file is unreadable or ambiguous. It names the file and the option that settles it.
    """
    given = {
        "labels": labels,
        "groups": groups,
        "covariates": covariates,
        "outcome": outcome,
        "metadata": metadata,
    }
    return read_study(views, id, given)


def read_study(
    views: Any,
    id: Any,
    given: dict[str, Any],
    check_size: Callable[[list[Entry]], None] | None = None,
) -> Views:
    """`read_views`, with a chance to refuse the files by their size before they are read."""
    if not isinstance(views, Mapping | str | Path):
        raise InputError("views: give a mapping from each view's name to its file, or one file.")
    named = views if isinstance(views, Mapping) else {"view": views}
    sources = {str(name): Source.of(entry, f"views.{name}") for name, entry in named.items()}
    targets = {role: Source.of(entry, role) for role, entry in given.items() if entry}
    for role, source in targets.items():
        if role != "metadata" and (
            not source.columns or (role != "covariates" and len(source.columns) > 1)
        ):
            raise InputError(
                f"{role}: give its `{'columns' if role == 'covariates' else 'column'}`."
            )
    entries = open_entries(sources, targets, id)
    if len(found := [entry.name for entry in entries if entry.is_view]) < 2:
        raise InputError(f"At least two views are needed, found only {some(found) or 'none'}.")
    if check_size:
        check_size(entries)
    data = assemble(entries, id)
    for name, has in zip(data.tables, data.present, strict=True):
        if not (has & (data.present.sum(axis=0) > 1)).any():
            raise InputError(
                f"{data.tables[name].where} shares no sample with the other views: "
                f"{describe_ids(data)}."
            )
    return data


def describe_ids(data: Views) -> str:
    """Some ids of each view, for a message about too little overlap."""
    each = zip(data.tables.values(), data.present, strict=True)
    listing = "; ".join(f"{t.where} has {has.sum()} ({some(data.ids[has], 3)})" for t, has in each)
    hint = (
        ". Where a heading holds more than the id, a pattern such as `keep: ['*.bam']` cuts it out"
    )
    return listing + hint * any(table.turned for table in data.tables.values())


def assemble(
    entries: list[Entry],
    id: Any,
    features: Mapping[str, Sequence[str] | None] | None = None,
    usual_id: str | None = None,
) -> Views:
    """Read the files and pair their rows.

    Given a model's `features`, pick just those, and use its `usual_id` where a file has it.
    """
    stated = usual_id if id is None else id
    load_entries(entries, stated, features or {})
    state_ids(entries, stated, required=id is not None)
    screen(entries, features is not None)
    views = {entry.name: entry.table for entry in entries if entry.is_view}
    tables = [entry.table for entry in entries]
    ids, found = match(tables)
    in_a_view = np.any([rows >= 0 for rows in found[: len(views)]], axis=0)
    found = [rows[in_a_view] for rows in found]
    index = pd.Index(
        ids[in_a_view], name=next((t.id_name for t in tables if t.id_name and not t.turned), None)
    )
    data = Views(index, views, dict(zip(views, found, strict=False)), [])
    for entry, rows in list(zip(entries, found, strict=True))[len(views) :]:
        _add_target(data, entry, rows, features is None)
    if features is None:
        shared = copies.shared_columns(tables[: len(views)], found)
        copies.leave_out_shared(tables[: len(views)], shared)
    for name, table in views.items():
        _finish_view(table, data.rows[name], (features or {}).get(name))
    data.remarks = list(dict.fromkeys(remark for table in tables for remark in table.remarks))
    return _without_empty_samples(data)


def _add_target(data: Views, entry: Entry, rows: np.ndarray, leave_out_copies: bool) -> None:
    table, role = entry.table, entry.name
    if not (rows >= 0).any():
        raise InputError(
            f"{table.where} has none of the views' samples: it has "
            f"{some(table.ids[table.rows], 3)}; {describe_ids(data)}."
        )
    columns = positions(entry.source.columns, table.names, table.where) or list(table.columns)
    if len(columns) > MAX_METADATA:
        table.say(f"only its first {MAX_METADATA:,} columns are used as {role}")
    found = [read_target(table, j, rows, role).set_axis(data.ids) for j in columns[:MAX_METADATA]]
    several = role in ("covariates", "metadata")
    setattr(
        data,
        role,
        pd.concat([pd.DataFrame(index=data.ids), *found], axis=1) if several else found[0],
    )
    for target in found if leave_out_copies and role != "metadata" else []:
        for name, view in data.tables.items():
            copies.leave_out_copies(view, data.rows[name], target, role.removesuffix("s"))


def _finish_view(table: Table, rows: np.ndarray, features: Sequence[str] | None) -> None:
    """Name the features, refuse what is no number, and take rows without any for a missing view."""
    for j in table.columns[table.names[table.columns] == ""]:
        table.names[j] = f"column_{j + 1}"
    before = table.names[table.columns]
    table.names[table.columns] = after = made_unique(before)
    if (renamed := after != before).any():
        table.say(f"repeated features were renamed {some(after[renamed], 10)}")
    if features is not None and (table.named or len(features) != len(table.columns)):
        table.columns = table.columns[positions(features, list(after), table.where)]
    if not len(table.columns):
        raise InputError(" ".join([f"{table.where} has no features left.", *table.remarks[-3:]]))
    table.refuse_text("Correct it, or list the column or row under `drop`.")
    holes = np.zeros(len(table.values), int)
    for part in table.slices():
        holes[part] = np.isnan(table.values[part])[:, table.columns].sum(axis=1)
    empty = holes == len(table.columns)
    if count := holes[~empty].sum():
        table.say(
            f"missing cells: {count:,}. Methods other than GFA fill them with their training means"
        )
    if count := empty.sum():
        table.say(f"a sample without any value lacks this view; that holds for {count:,}")
    rows[empty[rows]] = -1


def _without_empty_samples(data: Views) -> Views:
    keep = data.present.any(axis=0)
    roles = ("labels", "groups", "outcome", "covariates", "metadata")
    known = {role: own[keep] for role in roles if (own := getattr(data, role)) is not None}
    data = replace(
        data, ids=data.ids[keep], rows={n: r[keep] for n, r in data.rows.items()}, **known
    )
    for name, has in zip(data.tables, data.present, strict=True):
        if count := (~has).sum():
            data.remarks.append(
                f"{name} is missing for {count} of {len(has)} samples: "
                f"{some(data.ids[~has], NAMED_IN_REPORT)}."
            )
    return data
