"""Pairing the tables' rows by their ids, or by position."""

import numpy as np
import pandas as pd

from commonview.errors import InputError, some
from commonview.policy.table import Table


def match(tables: list[Table]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Every id, and the row that each table has for it, or −1.

    Ids are sorted, so that the order of a file's rows changes no result.
    """
    keyed = [table for table in tables if table.ids is not None]
    ids = [_filled_ids(table) for table in keyed]
    if len(keyed) < len(tables):
        return _by_position(tables, keyed, ids)
    spelled, ends = ids[0].append(ids[1:]), np.cumsum([len(own) for own in ids])[:-1]
    for keys in (spelled.str.lower(), spelled):  # letter case counts only if it tells ids apart
        codes, distinct = pd.factorize(keys)
        if all(np.bincount(own).max() == 1 for own in np.split(codes, ends)):
            break
    else:
        _refuse_duplicates(tables, ids)
    order = distinct.argsort()
    if distinct.str.fullmatch(r"\d{1,18}").all():
        order = order[
            np.argsort(distinct.astype("int64[pyarrow]").to_numpy(np.int64)[order], kind="stable")
        ]
    rows = np.full((len(tables), len(distinct)), -1)
    for found, table, own in zip(rows, tables, np.split(codes, ends), strict=True):
        found[own] = table.rows
    first = np.unique(codes, return_index=True)[1][order]
    _refuse_respelled(tables, spelled[first], rows[:, order] >= 0)
    return spelled[first].to_numpy(object), list(rows[:, order])


def _filled_ids(table: Table) -> pd.Index:
    if not len(table.rows):
        raise InputError(f"{table.where} has no rows of data.")
    ids = pd.Index(table.ids[table.rows], dtype="string[pyarrow]")
    if (empty := np.asarray(ids == "")).any():
        place, line = "column" if table.turned else "row", table.line(table.rows[empty][0])
        raise InputError(f"{table.where}, {place} {line}: the id is empty.")
    return ids


def _refuse_duplicates(tables: list[Table], each: list[pd.Index]) -> None:
    for table, ids in zip(tables, each, strict=True):
        if ids.is_unique:
            continue
        place = "its header" if table.turned else f"column '{table.id_name}'"
        raise InputError(
            f"{table.where} has duplicate ids in {place}: {some(ids[ids.duplicated()].unique())}. "
            "Give each sample its own id; `groups` keeps related samples together. For a long "
            "table, `drop` all but the columns of sample, feature and value."
        )


def _refuse_respelled(tables: list[Table], ids: pd.Index, present: np.ndarray) -> None:
    """Spreadsheets and pandas turn 007 into 7, and R turns 1-a into X1.a."""
    partial = np.flatnonzero(~present.all(axis=0))
    bare = ids[partial].str.lower().str.replace(r"^x?0*(\d)", r"\1", regex=True)
    bare = bare.str.replace(r"[-_. ]", ".", regex=True)
    twins = bare.duplicated(keep=False)
    for group in pd.Series(partial[twins]).groupby(bare[twins]).agg(list):
        a, b = group[:2]
        if not (present[:, a] & present[:, b]).any():
            one, two = (tables[present[:, i].argmax()].where for i in (a, b))
            raise InputError(
                f"{one} has the id '{ids[a]}' and {two} has '{ids[b]}'. If they are one "
                "sample, spell them alike. If not, list one under `drop`."
            )


def _by_position(
    tables: list[Table], keyed: list[Table], ids: list[pd.Index]
) -> tuple[np.ndarray, list[np.ndarray]]:
    _refuse_duplicates(keyed, ids)
    if any(not own.equals(ids[0]) for own in ids):
        bare = next(table for table in tables if table.ids is None)
        raise InputError(
            f"{bare.where} has no id column, and the other files' ids are not in one order, so "
            "its rows cannot be matched. Add the ids to it."
        )
    # Without an id, an empty row may be a spacer or a sample that lacks the view.
    places = [
        t.rows if t.lines is None or t.turned else t.lines[t.rows] - t.lines[0] for t in tables
    ]
    gapped = [t for t, at in zip(tables, places, strict=True) if at[-1] - at[0] >= len(at)]
    if len({len(table.rows) for table in tables}) == 1:
        if len({at.tobytes() for t, at in zip(tables, places, strict=True) if t in gapped}) > 1:
            raise InputError(
                f"{gapped[0].where} and {gapped[-1].where} have no ids, and lack different rows. "
                "Add an `id` column, or write NA in the rows that are samples."
            )
        rows = [table.rows for table in tables]
    elif len({at[-1] for at in places}) == 1 and len(gapped) < len(tables) and not keyed:
        rows = [np.full(places[0][-1] + 1, -1) for _ in tables]
        for found, at, table in zip(rows, places, tables, strict=True):
            found[at] = table.rows
    else:
        sizes = some(dict.fromkeys(f"{t.where} has {len(t.rows)}" for t in tables), 20)
        raise InputError(
            f"Without ids in every file, the numbers of rows must agree: {sizes}. If samples are "
            "in columns, set `features_in_rows: true`."
        )
    if len(tables) > 1:
        tables[0].remarks.append("Rows were matched by position, since not every file has ids.")
    numbers = np.arange(1, len(rows[0]) + 1).astype(str)
    return np.array(ids[0] if ids else numbers, object), rows
