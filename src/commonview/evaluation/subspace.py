"""Distances between subspaces, from their principal angles (Björck and Golub 1973)."""

import numpy as np
from scipy.linalg import orth

from commonview.evaluation.case import Case


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of the principal angles between two centred embeddings, largest first.

    A dimension that an embedding has lost counts as a right angle.
    """
    first, second = (orth(z - z.mean(axis=0, dtype=float)) for z in (a, b))
    found = np.minimum(np.linalg.svd(first.T @ second, compute_uv=False), 1)
    return np.pad(found, (0, min(a.shape[1], b.shape[1]) - len(found)))


def _to_truth(case: Case) -> np.ndarray:
    (view,) = case.samples.views
    return cosines(case.z, case.samples.truth[view])


def largest(case: Case) -> float:
    """1 − cos of the largest angle to the true sources: the paper's definition."""
    return 1 - _to_truth(case)[-1]


def smallest(case: Case) -> float:
    """1 − cos of the smallest angle: what the authors' code computes."""
    return 1 - _to_truth(case)[0]
