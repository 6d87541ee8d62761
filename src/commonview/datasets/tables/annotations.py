"""Columns beside features in rows that describe the features, and are no samples."""

import warnings

import numpy as np
import pandas as pd

from commonview.errors import InputError, some
from commonview.policy.names import are_numbered, names_an_annotation, stand_out
from commonview.policy.table import Table, is_whole, spread


def leave_out_annotations(table: Table, views: list[Table], listed: set[str]) -> None:
    """`table` has been turned. `listed` are the ids of the files that have a row per sample."""
    ids = table.ids[table.rows]
    free = np.array([name.lower() not in listed and name not in table.kept for name in ids], bool)
    if not free.any():
        return
    x = table.block(columns=spread(table.columns, max(10**6 // len(ids), 30))).astype(float)
    words, empty = table.is_text().sum(axis=1), np.isnan(x).all(axis=1)
    known, odd = names_an_annotation(ids), stand_out(ids)
    numbered = are_numbered(ids) & (are_numbered(ids).mean() > 0.5)
    plain = ~(known | odd | (words > 0) | empty)
    unlike = (words > 0) | (_unlike(x, plain, 3) if plain.sum() > 2 else False)
    certain = (words > len(table.columns) / 2) | ((known | odd) & (unlike | empty))
    certain |= (known & is_whole(x.T)) | (empty & (ids == ""))
    suspect = known | odd | (~numbered & (_unlike(x, plain, 10) if plain.sum() > 2 else False))
    others = {
        name.lower()
        for t in views
        if t is not table and t.ids is not None
        for name in t.ids[t.rows]
    }
    shared = np.array([name.lower() in others for name in ids], bool)
    if (doubtful := free & suspect & ~certain & shared).any():
        name = ids[doubtful][0]
        raise InputError(
            f"{table.where}: the column '{name}' could be a sample or describe the features. List "
            f"it under `drop`, or if it is a sample, set `keep: ['*', '{name}']`."
        )
    out = free & (certain | (suspect & (bool(others) or known)))
    _refuse_several_quantities(table, ids[free & ~out], x[free & ~out])
    table.leave_out_rows(table.rows[out], "which describes the features and is no sample")


def _unlike(x: np.ndarray, plain: np.ndarray, factor: float) -> np.ndarray:
    """Rows that differ from the plain ones in size, in being whole, or in their profile."""
    with warnings.catch_warnings(action="ignore"):
        size, whole = np.nanmean(np.abs(x), axis=1), is_whole(x.T)
        low, high = np.nanquantile(size[plain], [0.1, 0.9])
        unlike = (size < low / factor) | (size > high * factor)
        if x.shape[1] >= 20:
            ranks = pd.DataFrame(x).rank(axis=1, pct=True).fillna(0.5).to_numpy() - 0.5
            usual = ranks[plain].mean(axis=0)
            likeness = ranks @ usual / np.linalg.norm(ranks, axis=1) / np.linalg.norm(usual)
            unlike |= (likeness < 0.4) & (np.nanquantile(likeness[plain], 0.1) > 0.8)
    return unlike | (np.abs(whole - whole[plain].mean()) > 0.85)


def _refuse_several_quantities(table: Table, ids: np.ndarray, x: np.ndarray) -> None:
    """MaxQuant and its like give each sample a column per quantity: 'Peptides S1', 'iBAQ S1'."""
    parts = pd.Series(ids, dtype=object).str.extract(r"^(.*[ ._])([^ ._]+)$")
    parts["size"] = np.nan_to_num(np.abs(x)).mean(axis=1)
    parts = parts[parts.groupby(1)[1].transform("size") > 1]
    blocks = parts.groupby(0)["size"].agg(["median", "size"]).query("size >= 3")
    measures = blocks.index.str.contains("(?i)intensity|peptides|ibaq|abundance|count").sum()
    if len(blocks) > 1 and (measures > 1 or blocks["median"].max() > 100 * blocks["median"].min()):
        raise InputError(
            f"{table.where} has several kinds of column for each sample: "
            f"{some(repr(f'{prefix}*') for prefix in blocks.index)}. Choose one with `keep`, as "
            f"in `keep: ['{blocks['median'].idxmax()}*']`."
        )
