"""Monotone maps that make each feature normal, stored as tables to interpolate in."""

import numpy as np
from scipy.special import ndtri

from commonview.errors import InputError

Table = tuple[np.ndarray, np.ndarray]  # per column: some sorted values, and their scores
MAX_QUANTILES = 1000
_JOINT_ROWS, _JOINT_FEATURES, _ROWS_PER_FEATURE = 5000, 500, 10
_SWEEPS, _NOISE_POINTS, _FLOOR = 4, 16, 1e-4


def rank_table(x: np.ndarray, targets: np.ndarray | None = None) -> Table:
    """Give each value the normal score of its mid-rank, or the mean of its `targets`."""
    size = min(len(x), MAX_QUANTILES)
    quantiles, scores = np.zeros((2, x.shape[1], size))
    for j, column in enumerate(x.T):
        present = np.isfinite(column)
        values, which, counts = np.unique(column[present], return_inverse=True, return_counts=True)
        if len(values):
            ends = counts.cumsum()
            picked = ends.searchsorted(np.linspace(1, ends[-1], size).round())
            quantiles[j] = values[picked]
            if targets is None:
                scores[j] = ndtri((ends - counts / 2)[picked] / ends[-1])
            else:
                scores[j] = (np.bincount(which, targets[present, j]) / counts)[picked]
    return quantiles, scores


def look_up(x: np.ndarray, quantiles: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(*each) for each in zip(x.T, quantiles, scores, strict=True)])


def joint_tables(views: list[np.ndarray]) -> list[Table]:
    """Maps under which all features together look normal.

    Ranks alone place a value only to within about 1/√n, and CCA magnifies that error in directions
    of little variance. Given the other features, a feature's normal value is known far better. So
    each sweep gives it the quantiles of these conditional distributions, pooled over the samples.
    """
    sample = [x[:: -(-len(x) // _JOINT_ROWS)] for x in views]
    n, width = len(sample[0]), sum(x.shape[1] for x in views)
    if width > min(_JOINT_FEATURES, len(views[0]) / _ROWS_PER_FEATURE):
        raise InputError(
            f"scaling='joint_gaussian' needs {_ROWS_PER_FEATURE} samples per feature and at most "
            f"{_JOINT_FEATURES} features, got {len(views[0])} × {width}. Use 'gaussian'."
        )
    x = np.hstack(sample)
    z = np.nan_to_num(look_up(x, *rank_table(x)))
    noise = ndtri((np.arange(_NOISE_POINTS) + 0.5) / _NOISE_POINTS)
    noise /= noise.std()
    varying = np.flatnonzero(z.std(axis=0) > 0)
    for _ in range(_SWEEPS):
        precision = np.linalg.inv(z.T @ z / n + _FLOOR * np.eye(width))
        for j in varying:
            rows = np.flatnonzero(np.isfinite(x[:, j]))
            _, which, counts = np.unique(x[rows, j], return_inverse=True, return_counts=True)
            expected = z[rows, j] - z[rows] @ precision[j] / precision[j, j]
            pooled = np.sort(expected[:, None] + noise / np.sqrt(precision[j, j]), axis=None)
            sums = np.add.reduceat(pooled, _NOISE_POINTS * (counts.cumsum() - counts))
            z[rows, j] = (sums / (_NOISE_POINTS * counts))[which]
        z[:, varying] = (z - z.mean(axis=0))[:, varying] / z.std(axis=0)[varying]
    cuts = np.cumsum([view.shape[1] for view in views])[:-1]
    return [rank_table(*pair) for pair in zip(sample, np.split(z, cuts, axis=1), strict=True)]
