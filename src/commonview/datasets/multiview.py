"""Eleven benchmarks of multiview clustering, as Chuanbin Zhang collected them."""

from pathlib import Path

import numpy as np
from scipy import io, sparse

from commonview.datasets.store import Dataset


def build(files: dict[str, Path], seed: int, *, set: str = "BBCSport") -> Dataset:
    """The files are sorted by class, so the seed shuffles the rows."""
    content = io.loadmat(files[f"{set}.mat"])
    views = {
        f"view_{i + 1}": (x.toarray() if sparse.issparse(x) else x).astype(np.float32)
        for i, x in enumerate(content["X"].ravel())
    }
    labels = content["y"].ravel().astype(int)
    data = Dataset(views, labels=labels, notes={"n_components": len(np.unique(labels))})
    return data.rows(np.random.default_rng(seed).permutation(len(labels)))
