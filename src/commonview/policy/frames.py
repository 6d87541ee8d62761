"""The policy applied to the DataFrames that an estimator is given."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from commonview.errors import InputError, some
from commonview.policy import copies, summaries
from commonview.policy.ids import UnpairedError, identify
from commonview.policy.keys import Key
from commonview.policy.pairing import match
from commonview.policy.table import Table, spell


def align_frames(
    frames: dict[int, pd.DataFrame], features: dict[int, list[str] | None] | None, alone: bool
) -> tuple[dict[int, tuple[np.ndarray, list[str]]], np.ndarray, list[str]]:
    """Each frame's features in the first one's row order, the rows that are samples, and remarks.

    `features` are a fitted model's. Without them, the policy decides. `alone` says that no view is
    a plain array, whose rows could not be reordered.
    """
    wanted = features or {}
    tables = [_table(frame, f"View {i}", wanted.get(i)) for i, frame in frames.items()]
    indexes = [frame.index for frame in frames.values()]
    with suppress(UnpairedError):  # then the indexes pair the rows, as everywhere in pandas
        identify(tables)
    rows = _rows(tables, indexes, alone)
    for table, i in zip(tables, frames, strict=True):
        if names := wanted.get(i):
            table.columns = pd.Index(table.names).get_indexer(names)
        if (text := table.is_text().sum(axis=0) > 0).any():
            raise InputError(
                f"{table.where} has columns that are not numbers: "
                f"{some(table.names[table.columns[text]])}."
            )
    if features is None:
        _screen(tables, rows)
    samples = np.all([np.isin(r, t.rows) for t, r in zip(tables, rows, strict=True)], axis=0)
    aligned = {}
    for i, table, own in zip(frames, tables, rows, strict=True):
        x = table.values if (np.diff(own) == 1).all() else table.values[own]
        whole = np.array_equal(table.columns, np.arange(x.shape[1]))
        aligned[i] = x if whole else x[:, table.columns], list(table.names[table.columns])
    return aligned, samples, [remark for table in tables for remark in table.remarks]


def _table(frame: pd.DataFrame, where: str, features: list[str] | None) -> Table:
    names = pd.Index([str(name) for name in frame.columns], dtype=object)
    if not names.is_unique:
        twins = some(names[names.duplicated()].unique())
        raise InputError(f"{where} has more than one column named {twins}.")
    if features and (absent := pd.Index(features).difference(names, sort=False)).size:
        raise InputError(f"{where} lacks the columns {some(absent)}.")
    if frame.empty:
        raise InputError(f"{where} must be samples × features, got shape {frame.shape}.")
    dtypes = list(frame.dtypes)
    numeric = np.array([dtype.kind in "biuf" for dtype in dtypes])
    single = {d for d, is_number in zip(dtypes, numeric, strict=True) if is_number} == {
        np.dtype("f4")
    }
    part = frame if numeric.all() else frame.iloc[:, numeric]
    values, words, texts = part.to_numpy("f4" if single else "f8", na_value=np.nan), None, None
    if not numeric.all():
        values, numbers = np.full(frame.shape, np.nan, values.dtype), values
        values[:, numeric] = numbers
        texts = np.concatenate([_text(frame.iloc[:, j]) for j in np.flatnonzero(~numeric)])
        starts = np.cumsum([0, *~numeric]) * len(frame)
        cells = np.arange(len(texts))
        words = sparse.csc_array((cells + 1, cells % len(frame), starts), frame.shape)
    table = Table(where, values, names, words, texts, kept=set(features or ()))
    if not frame.index.equals(pd.RangeIndex(len(frame))) and frame.index.is_unique:
        name = str(frame.index.name or "")
        if name or frame.index.dtype.kind not in "iu":  # else left over from sorting or sampling
            table.indexes, table.stated_id = [(name, _text(frame.index))], name
    return table


def _text(cells: Any) -> np.ndarray:
    if cells.dtype.kind == "f":
        return spell(cells.to_numpy(float, na_value=np.nan))
    return np.array(list(map(str, cells.to_numpy(object))), object)


def _rows(tables: list[Table], indexes: list[pd.Index], alone: bool) -> list[np.ndarray]:
    """For each table, its rows in the order of the first one's."""
    same = all(index.equals(indexes[0]) for index in indexes)
    if any(table.ids is None for table in tables):
        if same:
            return [table.rows for table in tables]
        for table, index in zip(tables, indexes, strict=True):
            table.ids, table.id_name = Key(table, "index", _text(index), True).cells, "index"
    if all(np.array_equal(table.ids, tables[0].ids) for table in tables):
        return [table.rows for table in tables]
    ids, rows = match(tables)
    if len(odd := ids[(np.array(rows) < 0).any(axis=0)]):
        raise InputError(
            f"The views' indexes or ids disagree: {some(odd)} are not in every view. Give all "
            "the same samples, with a row of NaN where a sample lacks a view."
        )
    if not alone:
        raise InputError(
            "The DataFrames' rows are in different orders, so the order of the plain array is "
            "unknown. Pass every view as a DataFrame."
        )
    return [own[np.argsort(rows[0])] for own in rows]


def _screen(tables: list[Table], rows: list[np.ndarray]) -> None:
    said = [len(table.remarks) for table in tables]
    summaries.leave_out_summary_rows(tables)
    for table in tables:
        summaries.leave_out_summary_columns(table)
    used = [np.where(np.isin(r, t.rows), r, -1) for t, r in zip(tables, rows, strict=True)]
    shared = copies.shared_columns(tables, used)
    # One view passed twice is no accident.
    if all(len(found) < len(t.columns) for t, found in zip(tables, shared, strict=True)):
        copies.leave_out_shared(tables, shared)
    for table, count in zip(tables, said, strict=True):
        for remark in table.remarks[count:]:
            warnings.warn(remark, stacklevel=5)
