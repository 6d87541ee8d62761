"""h5ad and h5mu files, through anndata and mudata."""

import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from commonview.datasets.tables.arrays import from_matrix
from commonview.datasets.tables.parquet import from_batches
from commonview.datasets.tables.source import Opened, Source
from commonview.errors import InputError, nearest
from commonview.policy.names import position
from commonview.policy.table import Table


def open_annotated(source: Source, expected: Sequence[str]) -> dict[str, Opened]:
    """A view for each modality, or the table of `obs` if the source names columns."""
    package = "anndata" if source.kind == ".h5ad" else "mudata"
    try:
        library = import_module(package)
    except ImportError:
        raise InputError(
            f"{source.file} needs {package}. Install it with: pip install anndata mudata"
        ) from None
    with warnings.catch_warnings(action="ignore"):  # about their own future, or repeated genes
        data = getattr(library, f"read_{source.kind[1:]}")(source.file, backed="r")
    parts = dict(data.mod) if package == "mudata" else {"": data}
    if source.modality is not None:
        parts = {"": _entry(parts, source.modality, "modality", source)}
        data = parts[""]
    if source.columns:
        owners = (
            d
            for d in (data, *parts.values())
            if position(source.columns[0], d.obs.columns) is not None
        )
        obs = next(owners, data).obs
        return {"": Opened(obs.shape, partial(_observations, source, obs, expected))}
    if source.obsm in getattr(data, "obsm", ()) and source.obsm not in parts:
        parts = {"": data}
    return {name: _open_view(source, name, part, expected) for name, part in parts.items()}


def _entry(entries: Any, name: str, kind: str, source: Source) -> Any:
    if name not in entries:
        names = [key for key in entries if key]  # anndata lists X among the layers, as None
        raise InputError(f"{source.file} has no {kind} '{name}'. {nearest(name, names)}")
    return entries[name]


def _indexes(obs: pd.DataFrame, source: Source, expected: Sequence[str]) -> list[tuple[str, Any]]:
    """The names of the observations, and the column that the user calls the id, if any."""
    named = [name for name in obs if name in expected[:1] and name not in source.columns]
    return [(obs.index.name or "obs_names", obs.index.to_numpy(object))] + [
        (name, obs[name].to_numpy(object)) for name in named
    ]


def _observations(source: Source, obs: pd.DataFrame, expected: Sequence[str]) -> Table:
    columns = [pa.array(obs[name].astype("string"), pa.string()) for name in obs]
    if not columns:
        raise InputError(f"{source.file} has no column '{source.columns[0]}' in `obs`.")
    batches = pa.table(columns, list(obs)).combine_chunks().to_batches()
    table = from_batches(source, list(obs), batches, len(obs))
    table.indexes, table.searched = _indexes(obs, source, expected), False
    return table


def _in_memory(x: Any) -> Any:
    from anndata.abc import CSCDataset, CSRDataset

    if isinstance(x, CSRDataset | CSCDataset):
        return x.to_memory()
    if isinstance(x, pd.DataFrame):
        return x.to_numpy(float)
    return x if sparse.issparse(x) else x[:]


def _open_view(source: Source, modality: str, data: Any, expected: Sequence[str]) -> Opened:
    where = ", ".join(
        filter(None, [source.file, modality or source.modality, source.layer, source.obsm])
    )
    names, remark = data.var_names, None
    if source.obsm is not None:
        x = _entry(data.obsm, source.obsm, "obsm entry", source)
        # scvi-tools keeps the names of an obsm entry's columns in `uns`.
        lists = [
            k
            for k, v in data.uns.items()
            if k.endswith("names") and isinstance(v, np.ndarray) and v.shape == x.shape[1:]
        ]
        names = x.columns if isinstance(x, pd.DataFrame) else None
        if names is None and len(lists) == 1:
            names, remark = data.uns[lists[0]], f"the features' names are from uns['{lists[0]}']"
    else:
        x = data.X if source.layer is None else _entry(data.layers, source.layer, "layer", source)
    if x is None:
        raise InputError(f"{where} has no X. Name a `layer` or an `obsm` entry.")

    def load() -> Table:
        table = from_matrix(
            where, _in_memory(x), names=None if names is None else list(map(str, names))
        )
        table.indexes, table.searched = _indexes(data.obs, source, expected), False
        if remark:
            table.say(remark)
        return table

    return Opened(x.shape, load)
