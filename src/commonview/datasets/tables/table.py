"""One file as ids, feature names and numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from commonview.datasets.tables.cells import NotANumberError, is_text, to_numbers, to_text
from commonview.datasets.tables.formats import open_grid, reading
from commonview.datasets.tables.source import MAX_COLUMNS, Grid, Source, refuse_if_too_large
from commonview.errors import InputError, nearest, some
from commonview.identifiers import is_id_name

# Larger tables are held in float32, unless that would round away a column's variation.
MAX_FLOAT64_CELLS = 20_000_000


@dataclass
class Table:
    source: Source
    values: np.ndarray  # rows × features, or one text per row for labels and groups
    features: list[str]
    ids: Any = None
    id_name: str | None = None
    remarks: list[str] = field(default_factory=list)
    named: bool = True


def position(name: str, header: Sequence[str]) -> int | None:
    """Where a column is: by its exact name or, failing that, in any letter case."""
    for same in (str, str.casefold):
        if found := [j for j, column in enumerate(header) if same(column) == same(name)]:
            return found[0]
    return None


def positions(names: Sequence[str], header: Sequence[str], file: str) -> list[int]:
    exact = {column: j for j, column in enumerate(header)}
    folded = {column.casefold(): j for j, column in enumerate(header)}
    found = [exact.get(name, folded.get(name.casefold())) for name in names]
    if absent := [name for name, j in zip(names, found, strict=True) if j is None]:
        raise InputError(
            f"{file} has no column {some(map(repr, absent))}. {nearest(absent[0], header)}"
        )
    return [j for j in found if j is not None]


def storage_type(sample: np.ndarray, n_cells: int) -> type:
    if n_cells <= MAX_FLOAT64_CELLS:
        return np.float64
    with np.errstate(over="ignore"):
        lost = np.fmax.reduce(np.abs(sample - sample.astype(np.float32)))
    spread = np.fmax.reduce(sample) - np.fmin.reduce(sample)
    return np.float64 if ((lost > 1e-4 * spread) & (spread > 0)).any() else np.float32


def read_table(source: Source, features: Sequence[str] | None = None) -> Table:
    """Read `source.column` as text if it is set; otherwise the features, all or those named."""
    grid = open_grid(source, source.column or source.id)
    header = grid.header
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"{source.file} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}."
        )
    with reading(source.file):
        id_column = _id_column(grid, source, features)
        ids = [] if id_column is None else [id_column]
        if source.column is not None:
            return _read_text(grid, source, ids)
        if features is not None and not source.features_in_rows:
            columns, extra = positions(features, header, source.file), []
        else:
            dropped = {source_name.casefold() for source_name in source.drop}
            extra = [
                j
                for j, name in enumerate(header)
                if j != id_column and (is_id_name(name) or (j == 0 and not name))
            ]
            skip = {*ids, *extra}
            columns = [
                j
                for j, name in enumerate(header)
                if j not in skip and name.casefold() not in dropped
            ]
        if not columns:
            raise InputError(f"{source.file} has no column of features.")
        refuse_if_too_large(source.file, 4 * grid.n_rows * len(columns))
        table = _read_numbers(grid, source, ids, columns)
    if extra:
        names = some(header[j] or "the unnamed first column" for j in extra)
        table.remarks.append(f"{source.file}: left out {names}, which identifies rows.")
    return table


def _id_column(grid: Grid, source: Source, features: Sequence[str] | None) -> int | None:
    header = grid.header
    if source.id is not None and (given := position(source.id, header)) is not None:
        return given
    named = [j for j, name in enumerate(header) if is_id_name(name)]
    candidates = list(dict.fromkeys([*named, 0]))
    first = next(grid.blocks(candidates), None)
    if first is None:
        raise InputError(f"{source.file} has no rows of data.")
    evident = {}
    for j, column in zip(candidates, first[0].columns, strict=True):
        cells = [cell for cell in to_text(column)[:1000] if cell]
        if (
            not cells
            or header[j] in (features or ())
            or position(source.column or "\0", header) == j
        ):
            continue
        words = all(map(is_text, cells))
        padded = all(map(str.isdigit, cells)) and any(c[0] == "0" != c for c in cells)
        distinct = len(set(cells)) / len(cells)
        if (
            j in named
            or not header[j]
            or ((words or padded) and distinct > 0.5)
            or source.features_in_rows
        ):
            counts = cells in ([str(i + start) for i in range(len(cells))] for start in (0, 1))
            evident[j] = (distinct == 1, not counts, words)
    return max(evident, key=evident.__getitem__, default=None)


def _read_text(grid: Grid, source: Source, ids: list[int]) -> Table:
    (column,) = positions([source.column or ""], grid.header, source.file)
    # Without ids, only the other columns can tell an empty row from a missing label.
    columns = list(dict.fromkeys([*ids, column] if ids else [column, *range(len(grid.header))]))
    blocks = [
        np.column_stack([to_text(c) for c in block.columns]) for block, _ in grid.blocks(columns)
    ]
    cells = np.concatenate(blocks)
    cells = cells[(cells != "").any(axis=1)]
    table = Table(source, cells[:, columns.index(column)], [])
    if ids:
        table.ids, table.id_name = cells[:, 0], grid.header[ids[0]]
    return table


def _read_numbers(grid: Grid, source: Source, ids: list[int], columns: list[int]) -> Table:
    names = [grid.header[j] for j in columns]
    values: Any = None
    labels, count = [], 0
    for block, numbers in grid.blocks(ids + columns):
        cells = block.select(range(len(ids), block.num_columns))
        try:
            part = to_numbers(cells, grid.decimal)
        except NotANumberError as error:
            j, i = divmod(error.position, len(block))
            raise InputError(
                f"{source.file}, row {numbers[i]}, column '{names[j]}': {cells[j][i].as_py()!r} is "
                "not a finite number. Correct it, or list the column under `drop`."
            ) from None
        keep = ~_empty_rows(block, np.isnan(part).all(axis=1))
        if ids:
            labels.append(to_text(block[0])[keep])
            if (unnamed := labels[-1] == "").any():
                raise InputError(
                    f"{source.file}, row {numbers[keep][unnamed][0]}: the id is empty."
                )
        if not keep.any():
            continue
        if values is None:
            values = np.empty((0, len(columns)), storage_type(part, grid.n_rows * len(columns)))
        # Growing in place avoids holding the blocks and their concatenation at once.
        values.resize((count + keep.sum(), len(columns)), refcheck=False)
        values[count:] = part[keep]
        count = len(values)
    if values is None:
        raise InputError(f"{source.file} has no rows of data.")
    if "" in names:
        used = [j for j, name in enumerate(names) if name or not np.isnan(values[:, j]).all()]
        values, names = values[:, used], [names[j] or f"column_{columns[j] + 1}" for j in used]
    everywhere = Counter(grid.header)
    if twins := [name for name in dict.fromkeys(names) if everywhere[name] > 1]:
        raise InputError(f"{source.file} has duplicate columns: {some(twins)}.")
    table = Table(source, values, names, named=grid.named)
    if ids:
        table.ids, table.id_name = np.concatenate(labels), grid.header[ids[0]]
    return table


def _empty_rows(block: pa.RecordBatch, all_missing: np.ndarray) -> np.ndarray:
    """Rows with nothing written in them, unlike a sample whose values are all NA."""
    empty = all_missing.copy()
    if not all(map(pa.types.is_string, block.schema.types)):
        return np.zeros_like(empty)
    if empty.any():
        cells = to_text(pa.concat_arrays(block.filter(pa.array(empty)).columns))
        empty[all_missing] = (cells.reshape(block.num_columns, -1) == "").all(axis=0)
    return empty
