"""Each view's scores on rows that the model giving them never saw."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone

from commonview.errors import InputError
from commonview.methods.covariates import without
from commonview.methods.embeddings import correlations, standardised
from commonview.methods.views import presence

ENOUGH_ROWS = 5000
CUTS = (0.4, 0.6, 0.8, 1.0)


@dataclass
class HeldOut:
    rows: np.ndarray
    folds: np.ndarray  # of those rows
    fits: list[list[np.ndarray]]  # for each fold and view, the scores of all rows
    present: np.ndarray  # views × all rows; a sample that lacks a view scores 0 there
    design: np.ndarray | None = None  # of the held-out rows: effects that are no link

    @cached_property
    def each(self) -> list[np.ndarray]:
        """Per view, held-out rows × components."""
        own = [[z[self.rows[self.folds == i]] for z in fit] for i, fit in enumerate(self.fits)]
        return [np.vstack(parts) for parts in zip(*own, strict=True)]

    def correlations(self, pairs: np.ndarray) -> np.ndarray:
        """Pairs of views × components."""
        found = np.full((len(pairs), self.each[0].shape[1]), np.nan)
        for i, pair in enumerate(pairs):
            if (both := self.present[pair][:, self.rows].all(axis=0)).sum() >= 3:
                each = [self.each[v][both] for v in pair]
                found[i] = correlations(
                    each if self.design is None else [without(self.design[both], z) for z in each]
                )
        return found

    def changed(self, change: Callable[[np.ndarray, int], np.ndarray]) -> "HeldOut":
        """`change` is given one fit's scores of one view, and that view's number."""
        return replace(self, fits=[[change(z, v) for v, z in enumerate(fit)] for fit in self.fits])

    def like(self, shared: np.ndarray) -> "HeldOut":
        """With the columns in the order and of the signs of a model of all rows."""
        likeness = standardised(shared[self.rows]).T @ standardised(np.sum(self.each, axis=0))
        order, flip = _assigned(likeness / len(self.rows))
        return self.changed(lambda z, _: z[:, order] * flip)


def _assigned(likeness: np.ndarray, inertia: float = 0) -> tuple[np.ndarray, np.ndarray]:
    order = linear_sum_assignment(likeness**2 + inertia * np.eye(len(likeness)), maximize=True)[1]
    return order, np.where(np.diag(likeness[:, order]) < 0, -1, 1)


def _refit(estimator: Any, arrays: list[np.ndarray], train: np.ndarray) -> list[np.ndarray]:
    """Each view's scores of all rows, on the scale of the training rows' shared score."""
    with warnings.catch_warnings(action="ignore"):  # the model of all rows gives the warnings
        each = clone(estimator).fit([x[train] for x in arrays]).transform_views(arrays)
    each = [np.nan_to_num(z - np.nanmean(z[train], axis=0)) for z in each]
    scale = np.sum(each, axis=0)[train].std(axis=0)
    return [z / np.where(scale > 0, scale, np.inf) for z in each]


def _gathered(
    parts: list[tuple[np.ndarray, list[np.ndarray]]], arrays: list[np.ndarray]
) -> HeldOut:
    rows = [np.flatnonzero(held)[:ENOUGH_ROWS] for held, _ in parts]
    folds = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
    return HeldOut(np.concatenate(rows), folds, [each for _, each in parts], presence(arrays))


def cross_validated(
    estimator: Any, arrays: list[np.ndarray], units: np.ndarray, shared: np.ndarray
) -> HeldOut:
    """Scores of the components of `shared`, from folds that are the same in every call.

    A fold's components keep their order unless they have clearly swapped, since choosing the one
    most like the model of all rows would favour what the held-out rows have in common by chance.
    """
    n_folds = min(10 if len(units) < 100 else 5, units.max() + 1)
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % n_folds
    parts: list[tuple[np.ndarray, list[np.ndarray]]] = []
    for fold in np.unique(folds):
        train = folds != fold
        try:
            each = _refit(estimator, arrays, train)
        except InputError:  # too few distinct rows are left for so many components
            continue
        likeness = (
            standardised(shared[train]).T @ standardised(np.sum(each, axis=0)[train]) / train.sum()
        )
        order, flip = _assigned(likeness, inertia=0.25)
        parts.append((~train, [z[:, order] * flip for z in each]))
        if sum(held.sum() for held, _ in parts) >= ENOUGH_ROWS:
            break
    nothing = np.zeros(len(units), bool), [shared] * len(arrays)
    return _gathered(parts or [nothing], arrays)


def in_sequence(
    estimator: Any, arrays: list[np.ndarray], units: np.ndarray, rng: np.random.Generator
) -> HeldOut:
    """Scores of three fifths of the units, each from a model of all the units before it.

    In a cross-validation two rows help to score each other, and chance links count twice. Here no
    row's score depends on a later row, so the scores can be tested as one sample.
    """
    count = units.max() + 1
    turn = rng.permutation(count)[units]
    cuts = np.unique([int(share * count) for share in CUTS])
    if (turn >= cuts[-2]).sum() >= ENOUGH_ROWS:
        cuts = cuts[-2:]
    fits = [_refit(estimator, arrays, turn < cut) for cut in cuts[:-1]]
    for i in range(1, len(fits)):  # one component in one column, judging by earlier rows alone
        seen = turn < cuts[i]
        rotation = orthogonal_procrustes(*(np.sum(fits[j], axis=0)[seen] for j in (i, i - 1)))[0]
        fits[i] = [z @ rotation for z in fits[i]]
    return _gathered(
        [((cuts[i] <= turn) & (turn < cuts[i + 1]), z) for i, z in enumerate(fits)], arrays
    )
