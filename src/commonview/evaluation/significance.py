"""Is a component real? A step-down permutation test on rows that the model never saw."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.base import clone

from commonview.errors import InputError
from commonview.methods.base import correlations, standardised
from commonview.methods.views import Views, align, row_blocks

MAX_TEST_ROWS = 5000


@dataclass(frozen=True)
class PermutationResult:
    p_values: np.ndarray  # entry j tests "the views share at most j components"
    correlations: np.ndarray  # of each component, on the held-out rows
    n_held_out: int

    def n_significant(self, level: float = 0.05) -> int:
        return int((self.p_values <= level).sum())


def permutation_test(
    estimator: Any,
    views: Views,
    n_permutations: int = 199,
    random_state: int | None = 0,
    *,
    groups: Any = None,
) -> PermutationResult:
    """Fit a copy of `estimator` on half the rows, and test its components on the others.

    A model can overfit only its own rows, so one fit serves wide data and deep networks alike.
    A spare component can still pick up some of a real one. So, after Winkler et al. (2020), the
    held-out scores are rotated by CCA, each step tests what the earlier ones leave, and p-values
    never fall. For a nonlinear model, smooth functions of the earlier components go as well.

    Samples that share one of the `groups` stay in one half, and change sign together in place
    of being permuted. g held-out groups cannot give a p-value much below 2^(1 − g).
    """
    if n_permutations < 1:
        raise InputError(f"n_permutations must be at least 1, not {n_permutations}.")
    aligned = align(views)
    arrays = aligned.rows(complete := aligned.complete())
    n, rng = len(arrays[0]), np.random.default_rng(random_state)
    if groups is not None and len(groups) != len(complete):
        raise InputError(f"groups has {len(groups)} entries for {len(complete)} samples.")
    groups = None if groups is None else np.asarray(groups)[complete]
    units = (
        np.arange(n) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    )
    count = units.max() + 1
    held: Any = rng.permutation(count)[units] < (
        count // 2 if groups is not None else min(n // 2, MAX_TEST_ROWS)
    )
    if held.sum() < 4:
        raise InputError(
            f"The test needs 4 held-out samples, but {count} samples or groups give {held.sum()}."
        )
    model = clone(estimator).fit([x[~held] for x in arrays])
    held = np.flatnonzero(held)
    if len(held) > MAX_TEST_ROWS:
        held = rng.choice(held, MAX_TEST_ROWS, replace=False)
    scores = [standardised(z) for z in model.transform_views([x[held] for x in arrays])]
    k = min(z.shape[1] for z in scores)
    if not model.paired:
        raise InputError(f"{type(model).__name__} does not look for shared components.")
    # Too many components for so few rows would correlate perfectly; those go untested.
    variates = _canonical([z[:, : max(len(held) // 4, 1)] for z in scores])
    p_values = np.ones(k)
    for step in range(min(v.shape[1] for v in variates)):
        rest, lost = _remainder(variates, step, model.linear)
        if groups is None:
            observed, null = _permuted(rest, n_permutations, rng)
        else:
            observed, null = _sign_flipped(rest, units[held], n_permutations, rng)
        # The residuals lie in fewer dimensions than a permutation spreads them over.
        observed *= 1 - lost / (len(held) - 1) - 1e-12
        p_values[step] = (1 + (null >= observed).sum()) / (1 + n_permutations)
    return PermutationResult(np.maximum.accumulate(p_values), correlations(scores), len(held))


def _canonical(scores: list[np.ndarray]) -> list[np.ndarray]:
    """Each view's orthonormal variates, from the most to the least correlated with the others."""
    bases = [linalg.orth(z, 1e-8) for z in scores]
    stacked = np.hstack(bases)
    vectors = np.linalg.eigh(stacked.T @ stacked)[1][:, ::-1]
    parts = np.split(vectors, np.cumsum([b.shape[1] for b in bases])[:-1])
    return [b @ np.linalg.qr(part[:, : len(part)])[0] for b, part in zip(bases, parts, strict=True)]


def _remainder(variates: list[np.ndarray], step: int, linear: bool) -> tuple[list[np.ndarray], int]:
    """The variates from `step` on, free of the earlier ones, and the dimensions that this cost."""
    if linear or not step:
        return [v[:, step:] for v in variates], step
    rest, lost = [], 0
    for v in variates:
        earlier = standardised(v[:, :step])
        pairs = [earlier[:, a] * earlier[:, b] for a, b in combinations(range(step), 2)]
        basis = np.column_stack([earlier, earlier**2, earlier**3, np.abs(earlier), *pairs])
        basis = linalg.orth(standardised(basis), 1e-8)
        rest.append(np.linalg.qr(v[:, step:] - basis @ (basis.T @ v[:, step:]))[0])
        lost = max(lost, basis.shape[1])
    return rest, lost


def _permuted(
    views: list[np.ndarray], count: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Pillai's trace summed over pairs of views: as observed, and under each permutation."""
    n, k = views[0].shape
    null = []
    for block in row_blocks(count, n * k, 2**18):
        rows = np.broadcast_to(np.arange(n), (len(range(count)[block]), n))
        null.append(
            _pillai([views[0], *(v.take(rng.permuted(rows, axis=1), 0) for v in views[1:])])
        )
    return float(_pillai(views)), np.concatenate(null)


def _pillai(views: list[np.ndarray]) -> Any:
    return sum(((a.mT @ b) ** 2).sum(axis=(-2, -1)) for a, b in combinations(views, 2))


def _sign_flipped(
    views: list[np.ndarray], units: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    unit = np.unique(units, return_inverse=True)[1]
    flips = rng.choice(np.array([-1, 1], np.int8), (len(views), count, unit.max() + 1))
    null = np.zeros(count)
    for (a, first), (b, second) in combinations(zip(views, flips, strict=True), 2):
        products = np.zeros((unit.max() + 1, a.shape[1], b.shape[1]))
        np.add.at(products, unit, a[:, :, None] * b[:, None, :])
        null += (((first * second) @ products.reshape(len(products), -1)) ** 2).sum(axis=1)
    return float(_pillai(views)), null
