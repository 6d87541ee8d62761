"""Matching the rows of several files: by id where there are ids, by position otherwise."""

import numpy as np
import pandas as pd

from commonview.datasets.tables.table import Table
from commonview.errors import InputError, some


def match_rows(tables: list[Table]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Every id, and the row that each table has for it, or -1.

    Ids are sorted, so that the order of a file's rows changes no result.
    """
    _suggest_transposing(tables)
    for table in tables:
        _check_ids(table)
    named = [t for t in tables if t.ids is not None and not _only_counts(t)]
    keyed = [t for t in tables if t.ids is not None] if named else []
    if len(keyed) < len(tables):
        first = keyed[0] if keyed else None
        if first and any(
            not np.array_equal(t.ids, first.ids) for t in named[1:] + named[:1] if t is not first
        ):
            bare = next(t for t in tables if t.ids is None)
            raise InputError(
                f"{bare.source.file} has no id column, and the other files' ids are not in one "
                "order, so its rows cannot be matched. Add the ids to it."
            )
        return _by_position(tables, first)
    keys = [pd.Index(t.ids) for t in tables]
    folded = [key.str.casefold() for key in keys]
    if all(key.is_unique for key in folded):
        keys = folded
    spelled = pd.Series(np.concatenate([t.ids for t in tables]), keys[0].append(keys[1:]))
    spelled = spelled[~spelled.index.duplicated()].sort_index()
    if spelled.index.str.fullmatch(r"\d{1,18}").all():
        spelled = spelled.iloc[np.argsort(spelled.index.astype(np.int64), kind="stable")]
    return spelled.to_numpy(object), [key.get_indexer(spelled.index) for key in keys]


def _only_counts(table: Table) -> bool:
    """Whether the ids are just the row numbers that R or pandas added on saving."""
    name = (table.id_name or "").casefold()
    unnamed = name in ("", "x", "index", "row") or name.startswith(("unnamed", "__index"))
    if not unnamed or table.ids[0] not in ("0", "1"):
        return False
    return np.array_equal(table.ids, (np.arange(len(table.ids)) + int(table.ids[0])).astype(str))


def _check_ids(table: Table) -> None:
    file, wanted = table.source.file, table.source.id
    if table.ids is None:
        if wanted is not None:
            raise InputError(
                f"{file} has no id column '{wanted}'. Name its own with `id` for this file."
            )
        return
    if wanted is not None and (table.id_name or "").casefold() != wanted.casefold():
        if _only_counts(table):
            raise InputError(f"{file} has no id column '{wanted}', only row numbers.")
        table.remarks.append(
            f"{file} has no column '{wanted}'; its ids are from "
            f"{table.id_name or 'the first column'}."
        )
    ids = pd.Index(table.ids)
    if not ids.is_unique:
        raise InputError(
            f"{file} has duplicate ids in column '{table.id_name}': "
            f"{some(ids[ids.duplicated()].unique())}. "
            "Give each sample its own id; `groups` keeps related samples together."
        )


def _suggest_transposing(tables: list[Table]) -> None:
    for table in tables:
        header = set(table.features)
        for other in tables:
            if (
                other is table
                or other.ids is None
                or _only_counts(other)
                or 2 * len(header) < len(other.ids)
            ):
                continue
            ids = set(other.ids)
            own = set() if table.ids is None else set(table.ids)
            if len(ids & header) > max(len(ids) / 2, len(ids & own)):
                raise InputError(
                    f"The ids of {other.source.file} are in the header of {table.source.file}. "
                    "Set `features_in_rows: true` for that file."
                )


def _by_position(
    tables: list[Table], with_ids: Table | None
) -> tuple[np.ndarray, list[np.ndarray]]:
    counts = {len(t.values) for t in tables}
    if len(counts) > 1:
        sizes = ", ".join(f"{t.source.file} has {len(t.values)}" for t in tables)
        widths = {t.values.shape[1] for t in tables if t.values.ndim == 2}
        turned = len(widths) == 1 or widths & counts
        hint = " If samples are in columns, set `features_in_rows: true`." if turned else ""
        raise InputError(
            f"Without ids in every file, the numbers of rows must agree: {sizes}.{hint}"
        )
    rows = np.arange(counts.pop())
    if len(tables) > 1:
        tables[0].remarks.append("Rows were matched by position, since not every file has ids.")
    ids = with_ids.ids if with_ids else (rows + 1).astype(str).astype(object)
    return ids, [rows] * len(tables)
