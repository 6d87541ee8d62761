"""Samples that were entered twice, and so are not independent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from commonview.methods.views import has_view

MAX_NEIGHBOUR_ROWS = 5000


def sketch(x: np.ndarray) -> np.ndarray:
    """A number for each row, which is the same for equal rows. Infinite for a row of NaN."""
    weights = np.random.default_rng(0).normal(size=x.shape[1])
    sums = np.einsum("ij,j", np.ascontiguousarray(np.nan_to_num(x)), weights)
    return np.where(has_view(x), sums, np.inf)


def find_units(
    sketches: list[np.ndarray], groups: np.ndarray | None = None, scaled: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """A number for each sample, shared by those of one group and by repeats of one sample.

    A repeat is the same in every view or, given the `scaled` views, far closer than
    neighbours are in each that both samples have.
    """
    n, links = len(sketches[0]), []
    _, first, same = np.unique(
        np.column_stack(sketches), axis=0, return_index=True, return_inverse=True
    )
    # Coarse features repeat by chance, and then far more often in one view than in all.
    distinct = max(len(np.unique(own)) + int(np.isinf(own).sum()) for own in sketches)
    if distinct >= max(0.9 * len(first), n / 5, 10):
        links.append(np.array([np.arange(n), first[same.ravel()]]))
    if scaled and 10 < n <= MAX_NEIGHBOUR_ROWS and min(x.shape[1] for x in scaled) >= 5:
        present = np.isfinite(np.array(sketches))
        twins = present.T.astype(np.float32) @ present >= 2
        for x, has in zip(scaled, present, strict=True):
            own: Any = ... if has.all() else np.ix_(has, has)
            twins[own] &= _are_twins(x[has])
        links.append(np.argwhere(twins).T)
    codes = np.arange(n) if groups is None else pd.factorize(groups)[0]
    links.append(np.array([np.arange(n), np.unique(codes, return_index=True)[1][codes]]))
    pairs = np.hstack(links)
    return connected_components(sparse.coo_array((np.ones(pairs.shape[1]), pairs), (n, n)))[1]


def _are_twins(x: np.ndarray) -> np.ndarray:
    """Rows at under a fifth of the squared distance to either one's fifth neighbour."""
    x = (x - x.mean(axis=0)).astype(np.float32)
    squares = (x**2).sum(axis=1)
    distances = squares + squares[:, None] - 2 * x @ x.T
    usual = np.partition(distances, fifth := min(5, len(x) - 1), axis=1)[:, fifth]
    return distances < 0.2 * np.minimum(usual, usual[:, None])
