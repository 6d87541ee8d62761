"""Wisconsin X-ray microbeam speech (Westbury 1994; features of Wang, Arora and Livescu 2014)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from commonview.datasets.store import Dataset
from commonview.errors import InputError

_PREFIXES = {"train": "X", "tune": "XV", "test": "XTe"}


def _variable(path: Path, name: str) -> np.ndarray:
    try:
        return loadmat(path, variable_names=[name])[name]
    except KeyError:
        raise InputError(f"{path} has no variable {name}.") from None
    except (ValueError, OSError, MatReadError) as error:
        raise InputError(f"{path} is not a whole MATLAB file: {error}") from None


def build(files: dict[str, Path], seed: int) -> Iterator[Dataset]:
    """One split after another, labelled by phone and grouped by speaker."""
    first, second = (files[f"XRMBf2KALDI_window7_single{n}.mat"] for n in (1, 2))
    start = 0
    for split, prefix in _PREFIXES.items():
        x, y = _variable(first, f"{prefix}1"), _variable(second, f"{prefix}2")
        labels, speakers = (
            _variable(second, split + kind).ravel().astype(int) for kind in ("Label", "ID")
        )
        if len({len(x), len(y), len(labels), len(speakers)}) > 1:
            raise InputError(f"{first} and {second} disagree on the number of {split} rows.")
        ids = np.arange(start, start := start + len(x))
        views = {
            "acoustic": x.astype(np.float32, copy=False),
            "articulatory": y.astype(np.float32, copy=False),
        }
        yield Dataset(views, ids, np.full(len(x), split, object), labels, speakers)
