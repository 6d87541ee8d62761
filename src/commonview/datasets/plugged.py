"""A plug-in's dataset, checked and split."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.store import SPLITS, Dataset
from commonview.datasets.tables.folds import split
from commonview.errors import InputError
from commonview.methods.views import align, presence


def as_dataset(built: Any, target: str, seed: int) -> Dataset:
    """Unless some samples are held out, the seed picks a fold."""
    if isinstance(built, list | tuple):
        built = {f"view_{i}": view for i, view in enumerate(built)}
    data = Dataset(dict(built)) if isinstance(built, Mapping) and built else built
    try:
        if not isinstance(data, Dataset):
            raise InputError(f"it must return a Dataset, or a dict of views, not {type(built)}.")
        if reserved := data.views.keys() & {"shared", "factors", "all", "each", "mean"}:
            raise InputError(f"a view cannot be named '{min(reserved)}'.")
        aligned = align(data.views)
        columns = {name: getattr(data, name) for name in ("ids", "split", "labels", "groups")}
        for name, given in columns.items():
            if given is not None:
                column = pd.Series(aligned.per_sample(given, name))
                columns[name] = column.astype("string").fillna("").to_numpy(object)
        if not {*columns["split"]} <= {*SPLITS}:
            raise InputError(f"split must hold only {', '.join(SPLITS)}.")
    except InputError as error:
        raise InputError(f"{target}: {error}") from None
    names = list(map(str, data.views))
    arrays = [x.astype(np.result_type(x, np.float32)) for x in aligned.arrays]
    views = dict(zip(names, arrays, strict=True))
    features = dict(zip(names, aligned.names, strict=True))
    data = replace(data, views=views, features=features, **columns).rows(aligned.having(1))
    data.mark_incomplete(presence(list(data.views.values())))
    return replace(data, split=split(data, seed)) if {*data.split} == {"train"} else data
