"""A logarithm of counts whose expected value does not depend on the sample's depth.

log(1 + count / depth) will not do. A shallow sample has more zeros, so its values are lower on
average, and two views that were sequenced equally deeply then look linked. Subsampling every sample
to one depth removes that, but adds noise. So take the average over all subsamples: keep each count
with probability q, and give what is left, y, its harmonic number 1 + 1/2 + … + 1/y. The average is

    Σ (1 − (1 − q)^k) / k, for k from 1 to the count.

For Poisson counts its expected value is about log(μ) + 0.58, where μ is the mean at the common
depth. As in Good and Toulmin (1956), the sum stays unbiased up to q = 2.
"""

import numpy as np
from scipy.special import exp1

MOST_RAISED = 2  # the largest q
_SUMMED = 64  # terms; the rest is an integral
_MEANS = np.geomspace(1e-9, 1e15, 4000)
_EXPECTED = np.log(_MEANS) + np.euler_gamma + exp1(_MEANS)


def common_depth(depths: np.ndarray) -> float:
    """As deep as nearly all samples can stand for, unless some are all but empty."""
    shallow, usual = np.quantile(depths[depths > 0], [0.01, 0.5])
    return float(np.clip(MOST_RAISED * shallow, usual / 10, usual))


def stabilise(x: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """`ratios` is the common depth over each row's own. Zeros and missing cells stay."""
    kept = np.minimum(ratios, MOST_RAISED)
    terms = np.arange(1, _SUMMED + 1)
    steps = (1 - np.cumprod(np.tile(1 - kept[:, None], _SUMMED), axis=1)) / terms
    sums = np.cumsum(steps, axis=1) - steps
    cells = np.flatnonzero(x > 0)
    rows = cells // x.shape[1]
    counts = x.ravel()[cells]
    whole = np.minimum(counts, _SUMMED - 1).astype(int)
    at = rows * _SUMMED + whole
    values = sums.ravel()[at] + steps.ravel()[at] * (np.minimum(counts, _SUMMED) - whole)
    large = np.flatnonzero(counts > _SUMMED)
    rates = -np.log1p(-np.minimum(kept, 1 - 1e-9))
    ends = (counts[large] + 0.5) * rates[rows[large]]
    values[large] += np.log((counts[large] + 0.5) / (_SUMMED + 0.5))
    values[large] -= exp1((_SUMMED + 0.5) * rates)[rows[large]]
    values[large[ends < 12]] += exp1(ends[ends < 12])
    found = np.array(x, float, order="C")
    found.ravel()[cells] = values
    return found


def mean_count(values: np.ndarray) -> np.ndarray:
    """The mean at the common depth that has these expected values."""
    return np.interp(values, _EXPECTED, _MEANS)


def made_up(values: np.ndarray, usual: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """Rows too shallow for the common depth, moved to the `usual` values and as noisy as others."""
    reached = (MOST_RAISED / ratios)[:, None]
    expected = np.interp(reached * mean_count(usual), _MEANS, _EXPECTED)
    return usual + (values - expected) * np.sqrt(reached)
