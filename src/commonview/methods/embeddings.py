"""Arithmetic on embeddings."""

from itertools import combinations
from typing import Any

import numpy as np

from commonview.errors import NoOverlapError

# The shared embedding, and each view's own (None for a missing view).
Embedding = tuple[np.ndarray, list[Any]]


def combine(embeddings: list[Any], mixing: np.ndarray) -> np.ndarray:
    """The shared embedding Σ zₙ Mₙ. The views that are present make up the others' share."""
    present = [i for i, z in enumerate(embeddings) if z is not None]
    shared: Any = sum(embeddings[i] @ mixing[i] for i in present)
    if len(present) < len(embeddings):
        shared = shared @ np.linalg.pinv(mixing[present].sum(axis=0), 1e-10) @ mixing.sum(axis=0)
    return shared


def standardised(z: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1; a constant column becomes 0."""
    z = z - z[0].astype(float)
    z -= z.mean(axis=0)
    deviation = z.std(axis=0)
    return z / np.where(deviation > 0, deviation, np.inf)


def correlations(embeddings: list[Any]) -> np.ndarray:
    """Each component's Pearson correlation, averaged over the pairs of views by their samples."""
    sums, count = [], 0
    for a, b in combinations([z for z in embeddings if z is not None], 2):
        if (both := ~np.isnan(a[:, 0] + b[:, 0])).sum() > 1:
            sums.append((standardised(a[both]) * standardised(b[both])).sum(axis=0))
            count += both.sum()
    if not count:
        raise NoOverlapError("A correlation needs samples with at least two views.")
    return np.clip(np.sum(sums, axis=0) / count, -1, 1)


def signs(loadings: np.ndarray) -> np.ndarray:
    """The sign that makes each column's largest loading positive; the first one wins a tie."""
    size = np.abs(loadings)
    largest = (size >= size.max(axis=0) * (1 - 1e-6)).argmax(axis=0)
    return np.where(loadings[largest, np.arange(loadings.shape[1])] < 0, -1.0, 1.0)


def unit_rows(z: np.ndarray) -> np.ndarray:
    return z / np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-300)
