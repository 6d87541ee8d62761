"""Imputing and scaling one view with what its training rows showed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from commonview.errors import InputError
from commonview.methods.normal_scores import Table, look_up, rank_table
from commonview.methods.views import row_blocks


@dataclass
class Scaler:
    """Maps x to (x − offset) · factor, after normal scores if there are `quantiles`.

    A missing cell takes its column's training mean. A column that was constant maps to 0.
    """

    mean: np.ndarray
    offset: np.ndarray
    factor: np.ndarray
    variance: np.ndarray  # of each scaled column
    rounding: np.ndarray  # the input's rounding error, in standard deviations
    complete: bool  # no training cell was missing
    quantiles: np.ndarray | None = None
    scores: np.ndarray | None = None

    @classmethod
    def fit(cls, x: np.ndarray, scaling: str, table: Table | None = None) -> "Scaler":
        quantiles, scores = rank_table(x) if scaling == "gaussian" else table or (None, None)
        mean, variance, complete = _moments(x, quantiles, scores)
        deviation = np.sqrt(variance)
        single = x.dtype == np.float32 and quantiles is None
        error = (6e-8 if single else 1e-14) * (np.abs(mean) + deviation)
        varies = deviation > error
        deviation = np.where(varies, deviation, np.inf)
        factor = varies.astype(float) if scaling in ("center", "none") else 1 / deviation
        if scaling == "common" and varies.any():
            factor = varies / np.sqrt(variance[varies].mean())
        offset = mean
        if scaling == "none":
            offset, factor = np.zeros_like(mean), np.ones_like(mean)
        variance = variance * varies * factor**2
        return cls(mean, offset, factor, variance, error / deviation, complete, quantiles, scores)

    @property
    def scaled_mean(self) -> np.ndarray:
        return (self.mean - self.offset) * self.factor

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        """Values in the view's own units."""
        x = np.where(
            self.factor > 0, scaled / np.maximum(self.factor, 1e-300) + self.offset, self.mean
        )
        if self.quantiles is None or self.scores is None:
            return x
        return look_up(x, self.scores, self.quantiles)

    def centre(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Subtract the mean from training rows, which are known to hold no infinity."""
        out = np.subtract(_normal_scores(x, self.quantiles, self.scores), self.mean, out=out)
        if not self.complete:
            out[np.isnan(out)] = 0
        return out

    def apply(self, x: np.ndarray, dtype: Any = np.float64, overwrite: bool = False) -> np.ndarray:
        scaled = x if overwrite and x.dtype == dtype else np.empty(x.shape, dtype)
        for rows in row_blocks(len(x), x.shape[1], 2**17):
            block = _normal_scores(x[rows], self.quantiles, self.scores) - self.offset
            if not np.isfinite(block).all():
                _refuse_infinity(block)
                block = np.where(np.isnan(block), self.mean - self.offset, block)
            np.multiply(block, self.factor, out=scaled[rows], casting="same_kind")
        return scaled


def _refuse_infinity(x: np.ndarray) -> None:
    if (columns := np.flatnonzero(np.isinf(x).any(axis=0))).size:
        raise InputError(f"column {columns[0]} holds an infinite value. Use NaN for a missing one.")


def _moments(
    x: np.ndarray, quantiles: np.ndarray | None, scores: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Column means and variances in one pass, summed around a sample to survive large offsets."""
    n_rows, width = x.shape
    total, squares, missing = np.zeros((3, width))
    origin = np.full(width, np.nan)
    cells = 2**16 if quantiles is None else 2**22
    for rows in row_blocks(n_rows, width, max(cells, 8 * width)):
        block = _normal_scores(x[rows], quantiles, scores)
        if (unset := np.isnan(origin)).any():
            origin[unset] = block[np.isfinite(block).argmax(axis=0), np.arange(width)][unset]
        with np.errstate(invalid="ignore"):
            shifted = block - origin
            sums = np.ones(len(block)) @ shifted
        if not np.isfinite(sums).all():
            _refuse_infinity(block)
            absent = np.isnan(shifted)
            missing += absent.sum(axis=0)
            shifted[absent] = 0
            sums = shifted.sum(axis=0)
        total += sums
        squares += np.einsum("ij,ij->j", shifted, shifted)
    shift = total / np.maximum(n_rows - missing, 1)
    variance = np.maximum(squares - total * shift, 0) / n_rows
    return np.nan_to_num(origin) + shift, variance, not missing.any()


def _normal_scores(
    x: np.ndarray, quantiles: np.ndarray | None, scores: np.ndarray | None
) -> np.ndarray:
    if quantiles is None or scores is None:
        return x
    _refuse_infinity(x)
    return look_up(x, quantiles, scores)
