"""npy, npz and MATLAB files, which hold matrices without column names."""

import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import io, sparse

from commonview.datasets.tables.cells import MAX_FLOAT64_CELLS, storage_type
from commonview.datasets.tables.parquet import from_batches
from commonview.datasets.tables.source import Opened, Source, refuse_if_too_large
from commonview.errors import InputError, nearest, some
from commonview.policy.names import is_id_name, position
from commonview.policy.table import Table, spell


class _Member:
    """A matrix of an npz file, of which only the header has been read."""

    ndim = 2

    def __init__(self, file: str, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.file, self.name, self.shape, self.dtype = file, name, shape, dtype

    def toarray(self) -> np.ndarray:
        with np.load(self.file, allow_pickle=False) as arrays:
            return arrays[self.name]


def _variables(source: Source) -> dict[str, Any]:
    file = source.file
    if source.kind == ".npy":
        return {Path(file).stem: np.lib.format.open_memmap(file, "r")}
    if source.kind == ".npz":
        return _npz_variables(file)
    try:
        dense = (
            np.prod(shape, dtype=float) for _, shape, kind in io.whosmat(file) if kind != "sparse"
        )
        refuse_if_too_large(file, max(8 * sum(dense), Path(file).stat().st_size))
        variables = io.loadmat(file, spmatrix=False)
        return {name: v for name, v in variables.items() if not name.startswith("__")}
    except (NotImplementedError, TypeError, IndexError, io.matlab.MatReadError) as error:
        raise InputError(
            f"{file} cannot be read ({error}). In MATLAB, save it anew with '-v7'."
        ) from None


def _npz_variables(file: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with zipfile.ZipFile(file) as archive, np.load(file, allow_pickle=False) as arrays:
        refuse_if_too_large(file, sum(part.file_size for part in archive.infolist()))
        if {"format", "shape", "data"} <= set(arrays):
            return {Path(file).stem: sparse.load_npz(file)}
        for name in arrays:
            with archive.open(f"{name}.npy") as member:
                old = np.lib.format.read_magic(member) == (1, 0)
                read = (
                    np.lib.format.read_array_header_1_0
                    if old
                    else np.lib.format.read_array_header_2_0
                )
                shape, _, dtype = read(member)
            large = len(shape) == 2 and np.prod(shape) > 10**7 and dtype.kind in "biuf"
            found[name] = _Member(file, name, shape, dtype) if large else arrays[name]
    return found


def _dense(x: Any) -> np.ndarray:
    return np.asarray(x) if isinstance(x, np.ndarray) else x.toarray()


def _is_numbers(x: Any) -> bool:
    return getattr(x, "ndim", 0) in (1, 2) and x.dtype.kind in "biuf" and np.prod(x.shape) > 1


def _is_matrix(x: Any) -> bool:
    return _is_numbers(x) and x.ndim == 2 and min(x.shape) > 1


def _is_cell_of_numbers(x: Any) -> bool:
    return x.dtype == object and x.size > 0 and all(map(_is_numbers, x.flat))


def _is_vector(x: Any) -> bool:
    """Whether it could hold a value per sample, perhaps once for each view."""
    if _is_cell_of_numbers(x):
        return not any(map(_is_matrix, x.flat))
    return x.ndim > 0 and max(x.shape) == np.prod(x.shape) and x.dtype.names is None


def _pick(variables: dict[str, Any], name: str, file: str) -> Any:
    if (found := position(name, list(variables))) is None:
        raise InputError(f"{file} has no variable '{name}'. {nearest(name, variables)}")
    return list(variables.values())[found]


def _vector(x: Any, where: str) -> np.ndarray:
    """One text per sample, from a vector, a cell of texts, a vector per view or an indicator."""
    if _is_cell_of_numbers(x):
        first, *others = (_vector(cell, where) for cell in x.flat)
        if not all(np.array_equal(first, other) for other in others):
            raise InputError(f"{where} holds different labels for each view. Save one vector.")
        return first
    x = _dense(x)
    if _is_matrix(x):
        for hot in (x > 0, x.T > 0):
            if (hot.sum(axis=1) == 1).all():
                return spell(hot.argmax(axis=1) + 1.0)
        raise InputError(
            f"{where} is a {x.shape[0]} × {x.shape[1]} matrix, not a value per sample."
        )
    if x.dtype.kind == "f":
        return spell(x.ravel())
    items = (np.ravel(item)[0] if np.size(item) else "" for item in x.ravel())
    return np.array(
        [(i.decode() if isinstance(i, bytes) else str(i)).strip() for i in items], object
    )


def open_arrays(source: Source, expected: Sequence[str]) -> dict[str, Opened]:
    """Every view in the file by name, or one table of the `source.columns`."""
    file, variables = source.file, _variables(source)
    vectors = {n: x for n, x in variables.items() if len(variables) > 1 and _is_vector(x)}
    indexes = []
    for name, x in vectors.items():
        named = is_id_name(name) or name.lower() in ("ids", "index", expected[0].lower())
        if name not in expected[1:] and (named or x.dtype.kind in "OSU"):
            ids = _vector(x, f"{file}, {name}")
            indexes += [(name, ids)] * (named or len(set(ids)) == len(ids))
    if source.columns:
        table = _targets(source, variables)
        table.indexes = [(name, ids) for name, ids in indexes if len(ids) == len(table.rows)]
        return {"": Opened(table.values.shape, lambda: table)}
    matrices = _matrices(source, variables, {name.casefold() for name in expected})
    shapes = [(*x.shape, 1)[:2] for x in matrices.values()]
    lengths = {
        max(x.flat[0].shape if _is_cell_of_numbers(x) else x.shape) for x in vectors.values()
    }
    unused = [n for n, x in variables.items() if _is_matrix(x) and n not in (*matrices, *expected)]

    def load(name: str, turn: bool) -> Table:
        table = from_matrix(f"{file}, {name}" if len(matrices) > 1 else file, matrices[name], turn)
        table.indexes = [(own, ids) for own, ids in indexes if len(ids) == len(table.rows)]
        if not table.indexes and (wrong := [ids for own, ids in indexes if is_id_name(own)]):
            raise InputError(
                f"{table.where} has {len(table.rows)} samples, but {len(wrong[0])} ids."
            )
        table.searched = len(matrices) == 1 and not table.indexes
        if turn:
            table.say("each column is a sample")
        if unused and source.variable is None:
            table.remarks.append(
                f"{file}: left out {some(unused)}, which is outside the cell array."
            )
        return table

    turns = _turns(shapes, lengths, source.features_in_rows)
    return {
        name: Opened(shape[::-1] if turn else shape, partial(load, name, turn))
        for name, shape, turn in zip(matrices, shapes, turns, strict=True)
    }


def _turns(shapes: list[tuple], lengths: set[int], stated: bool | None) -> list[bool]:
    """Which matrices have samples in columns. The size that all share, and the labels, tells."""
    common = set.intersection(*map(set, shapes)) - {1}
    common = (common & lengths) or common
    if stated is not None or len(common) != 1:
        return [columns > 1 and (bool(stated) or rows == 1) for rows, columns in shapes]
    (n,) = common
    in_columns = all(c == n for _, c in shapes) and any(r != n for r, _ in shapes)
    return [in_columns or rows != n for rows, _ in shapes]


def _targets(source: Source, variables: dict[str, Any]) -> Table:
    columns = {}
    for name in source.columns:
        x = (
            next(iter(variables.values()))
            if len(variables) == 1
            else _pick(variables, name, source.file)
        )
        columns[name] = pa.array(_vector(x, f"{source.file}, {name}"), pa.string())
    return from_batches(source, source.columns, [pa.record_batch(columns)], 0)


def _matrices(source: Source, variables: dict[str, Any], targets: set[str]) -> dict[str, Any]:
    if source.variable is not None:
        variables = {source.variable: _pick(variables, source.variable, source.file)}
    if len(variables) > 1:
        variables = {n: x for n, x in variables.items() if n.casefold() not in targets}
        variables = {n: x for n, x in variables.items() if not _is_vector(x)} or variables
    cells = {name: x for name, x in variables.items() if _is_cell_of_numbers(x)}
    if len(cells) > 1:
        raise InputError(
            f"{source.file} has several cell arrays: {some(cells)}. Name one with `variable`."
        )
    found = {f"{name}{i}": x for name, cell in cells.items() for i, x in enumerate(cell.flat, 1)}
    if not (found := found or {name: x for name, x in variables.items() if _is_numbers(x)}):
        raise InputError(f"{source.file} holds no matrix of numbers.")
    return found


def from_matrix(where: str, x: Any, turn: bool = False, names: Any = None) -> Table:
    if sparse.issparse(x) and x.dtype != np.float32:  # narrow it before it is filled with zeros
        exact = (x.data == x.data.astype(np.float32)).all()
        x = x.astype(np.float32 if exact and np.prod(x.shape) > MAX_FLOAT64_CELLS else float)
    x = _dense(x).reshape(x.shape[0], -1)
    x = x.T if turn else x
    if x.dtype != np.float32:
        x = x.astype(storage_type(x[: 2**21 // x.shape[1] + 2].astype(float), x.size), copy=False)
    if np.isinf([np.fmin.reduce(x, None), np.fmax.reduce(x, None)]).any():
        i, j = np.argwhere(np.isinf(x))[0] + 1
        raise InputError(f"{where}, sample {i}, feature {j}: the value is infinite.")
    return Table(where, x, names)
