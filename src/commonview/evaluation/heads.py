"""A linear predictor on top of features or an embedding, tuned on its training rows alone.

It is a ridge regression, of the number or of each class's indicator. One decomposition gives every
ridge's leave-one-out predictions, and the best is kept. For classes, a logistic regression on those
predictions then turns them into probabilities.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from commonview.evaluation.links import principal

_RIDGES = np.logspace(2, -6, 17)  # relative to the strongest direction
_GROUP_FOLDS = 5
_CALIBRATION = 30.0  # the logistic regression's C
_NEVER = -1e4  # the logit of a class that training lacks


@dataclass
class Block:
    """Columns that belong together. Blocks count equally, however wide they are."""

    x: np.ndarray

    @cached_property
    def gram(self) -> np.ndarray:
        return (self.x @ self.x.T).astype(float)

    @cached_property
    def weight(self) -> float:
        return 1 / max(float(self.x.var(axis=0).sum()), 1e-300)


@dataclass
class Head:
    weights: list[np.ndarray]  # per block, columns × outputs
    intercept: np.ndarray
    classifies: bool

    def __call__(self, blocks: list[np.ndarray]) -> np.ndarray:
        """Each class's probability, or the number in one column."""
        return self.finish(sum(map(np.matmul, blocks, self.weights), self.intercept))

    def finish(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs, axis=1) if self.classifies else outputs


def fit_head(
    blocks: list[Block],
    y: np.ndarray,
    rows: np.ndarray,
    n_classes: int = 0,
    groups: Any = None,
    balanced: bool = True,
) -> tuple[Head, np.ndarray]:
    """The head of those rows, and what it predicts of each when that row or its group is left out.

    `y` is a number or, given `n_classes`, a class's number. With `balanced`, classes count equally.
    """
    y = y[rows]
    targets = np.eye(n_classes)[y.astype(int)] if n_classes else y[:, None].astype(float)
    mean = targets.mean(axis=0)
    basis, squares = _coordinates(blocks, rows)
    ridges = _RIDGES * squares.max(initial=1e-300)
    each = _left_out(
        basis, squares, targets - mean, ridges, None if groups is None else groups[rows]
    )
    best = int(((each - (targets - mean)) ** 2).sum(axis=(1, 2)).argmin())
    duals = basis @ (basis.T @ (targets - mean) / (squares + ridges[best])[:, None])
    left_out, turn, shift = each[best] + mean, np.eye(len(mean)), np.zeros(len(mean))
    if n_classes:
        turn, shift = _calibration(left_out, y.astype(int), balanced)
    weights, intercept = [], mean @ turn + shift
    for block in blocks:
        x = block.x[rows]
        weights.append(block.weight * x.T @ (duals - duals.mean(axis=0)) @ turn)
        intercept = intercept - x.mean(axis=0, dtype=float) @ weights[-1]
    head = Head(weights, intercept, bool(n_classes))
    return head, head.finish(left_out @ turn + shift)


def _coordinates(blocks: list[Block], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if sum(block.x.shape[1] for block in blocks) <= len(rows):
        x = np.hstack([block.x[rows] * np.float64(block.weight**0.5) for block in blocks])
        return principal(x - x.mean(axis=0))
    gram: Any = sum(block.weight * block.gram[np.ix_(rows, rows)] for block in blocks)
    gram -= gram.mean(axis=0)
    values, vectors = np.linalg.eigh(gram - gram.mean(axis=1, keepdims=True))
    real = values > max(1e-9 * values[-1], 1e-12)
    return vectors[:, real], values[real]


def _left_out(
    basis: np.ndarray, squares: np.ndarray, y: np.ndarray, ridges: np.ndarray, groups: Any
) -> np.ndarray:
    """Ridges × rows × outputs."""
    found = np.zeros((len(ridges), *y.shape))
    units = None if groups is None else np.unique(groups, return_inverse=True)[1]
    if units is None or not units.any():
        along, leverages = basis.T @ y, basis**2
        for own, ridge in zip(found, ridges, strict=True):
            kept = squares / (squares + ridge)
            room = np.maximum(1 - 1 / len(y) - leverages @ kept, 1e-12)
            own[:] = y - (y - basis @ (kept[:, None] * along)) / room[:, None]
        return found
    x, folds = basis * np.sqrt(squares), units % _GROUP_FOLDS
    for held in (folds == fold for fold in np.unique(folds)):
        centre, mean = x[~held].mean(axis=0), y[~held].mean(axis=0)
        train = x[~held] - centre
        values, axes = np.linalg.eigh(train.T @ train)
        along, scores = axes.T @ (train.T @ (y[~held] - mean)), (x[held] - centre) @ axes
        found[:, held] = [mean + scores @ (along / (values + r)[:, None]) for r in ridges]
    return found


def _calibration(
    scores: np.ndarray, y: np.ndarray, balanced: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The map from a row of scores to its logits."""
    turn, shift = np.zeros((scores.shape[1],) * 2), np.full(scores.shape[1], _NEVER)
    shift[seen := np.unique(y)] = 0
    if len(seen) > 1:
        weight = "balanced" if balanced else None
        fit = LogisticRegression(C=_CALIBRATION, class_weight=weight, max_iter=1000).fit(scores, y)
        own = seen[-len(fit.coef_) :]  # two classes have one row of coefficients
        turn[:, own], shift[own] = fit.coef_.T, fit.intercept_
    return turn, shift
