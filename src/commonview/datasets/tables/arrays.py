"""npy, npz and MATLAB files, which hold matrices without column names."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from commonview.datasets.tables.formats import reading
from commonview.datasets.tables.source import Source, refuse_if_too_large
from commonview.datasets.tables.table import Table, storage_type
from commonview.errors import InputError, nearest
from commonview.identifiers import is_id_name

SUFFIXES = (".npy", ".npz", ".mat")


def _variables(file: str) -> dict[str, Any]:
    kind = Path(file).suffix.lower()
    if kind == ".npz":
        with zipfile.ZipFile(file) as archive:
            refuse_if_too_large(file, sum(part.file_size for part in archive.infolist()))
        with np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)
    refuse_if_too_large(file, Path(file).stat().st_size)
    if kind == ".npy":
        with Path(file).open("rb") as stream:
            return {Path(file).stem: np.lib.format.read_array(stream, allow_pickle=False)}
    try:
        refuse_if_too_large(
            file, sum(8 * np.prod(shape, dtype=float) for _, shape, _ in io.whosmat(file))
        )
        return {
            name: value for name, value in io.loadmat(file).items() if not name.startswith("__")
        }
    except (NotImplementedError, io.matlab.MatReadError) as error:
        raise InputError(
            f"{file} cannot be read ({error}). In MATLAB, save it with '-v7'."
        ) from None


def _pick(variables: dict[str, Any], name: str, file: str) -> Any:
    if name not in variables:
        raise InputError(f"{file} has no variable '{name}'. {nearest(name, variables)}")
    return variables[name]


def _texts(vector: np.ndarray) -> np.ndarray:
    items = (np.ravel(item)[0] if np.size(item) else "" for item in np.ravel(vector))
    return np.array(
        [f"{i:.17g}" if isinstance(i, np.floating) else str(i).strip() for i in items], object
    )


def _is_matrix(value: Any) -> bool:
    return value.ndim == 2 and min(value.shape) > 1 and value.dtype.kind in "biuf"


def read_arrays(source: Source) -> dict[str, Table]:
    """Every view in the file by name, or `source.column` as text."""
    file = source.file
    with reading(file):
        variables = _variables(file)
    id_name = source.id if source.id in variables else next(filter(is_id_name, variables), None)
    ids = None if id_name is None or len(variables) == 1 else _texts(variables.pop(id_name))
    if source.column is not None:
        vector = (
            next(iter(variables.values()))
            if len(variables) == 1
            else _pick(variables, source.column, file)
        )
        return {source.column: Table(source, _texts(vector), [], ids, id_name)}
    if source.variable is not None:
        variables = {source.variable: _pick(variables, source.variable, file)}
    cells = {
        n: v.ravel()
        for n, v in variables.items()
        if v.dtype == object and all(map(_is_matrix, v.flat))
    }
    if len(cells) > 1:
        raise InputError(f"{file} has several cell arrays {list(cells)}. Name one with `variable`.")
    matrices = {f"{name}{i}": x for name, cell in cells.items() for i, x in enumerate(cell, 1)}
    matrices = matrices or {n: v for n, v in variables.items() if _is_matrix(v)}
    if not matrices:
        raise InputError(f"{file} holds no matrix of numbers.")
    return {name: _table(source, name, x, ids, id_name) for name, x in matrices.items()}


def _table(source: Source, name: str, x: Any, ids: Any, id_name: str | None) -> Table:
    if sparse.issparse(x):
        refuse_if_too_large(source.file, 8 * x.shape[0] * x.shape[1])
        x = x.toarray()
    x = x.T if source.features_in_rows else x
    if x.dtype != np.float32:
        x = x.astype(storage_type(x[:10_000].astype(float), x.size), copy=False)
    if np.isinf([np.fmin.reduce(x, None), np.fmax.reduce(x, None)]).any():
        i, j = np.argwhere(np.isinf(x))[0] + 1
        raise InputError(f"{source.file}, {name}, row {i}, column {j}: the value is infinite.")
    if ids is not None and len(ids) != len(x):
        raise InputError(f"{source.file}: {name} has {len(x)} rows, but there are {len(ids)} ids.")
    return Table(
        source, x, [f"column_{j + 1}" for j in range(x.shape[1])], ids, id_name, named=False
    )
