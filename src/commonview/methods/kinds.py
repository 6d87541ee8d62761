"""What kind of measurements a view holds, judged from its values alone."""

import numpy as np

_MOST_ROWS, _MOST_COLUMNS = 2000, 2000  # that are looked at
FEWEST_FOR_A_DEPTH = 5  # features
SCALINGS = {
    "counts": "as counts, with each sample's depth removed and then a logarithm",
    "tfidf": "as sparse text, by tf-idf with rows of unit length",
    "log": "as skewed abundances, by a logarithm and then standardised",
    "binary": "as binary features, centred but not standardised, so that rare ones stay small",
    "standard": "as ordinary measurements, each standardised",
    "center": "by centring",
    "common": "by centring, and dividing by one number",
    "gaussian": "by normal scores of the ranks",
    "joint_gaussian": "by joint normal scores",
    "none": "none",
}
_SKEWED = 1.0  # the median feature's skewness


def scaling_for(x: np.ndarray) -> str:
    """The scaling that "auto" stands for. docs/methods.md gives the rules in words."""
    width = x.shape[1]
    if (x[0] < 0).any():  # the usual case, settled at once
        return "standard"
    x = _thinned(_thinned(x, _MOST_ROWS).T, _MOST_COLUMNS).T.astype(float)
    x = x[:, np.fmax.reduce(x) > np.fmin.reduce(x)]
    values = x[~np.isnan(x)]
    if not values.size or values.min() < 0 or np.isinf(values.max()):
        return "standard"
    positive = values[values > 0]
    zeros = 1 - len(positive) / len(values)
    if (positive == 1).all():
        return "tfidf" if zeros >= 0.95 and width >= 200 else "binary"
    # Estimated counts of genes, such as RSEM's, are only mostly whole.
    whole = (positive == np.round(positive)).mean() >= (0.5 if width >= 1000 else 1)
    if zeros >= 0.8 and width >= 100 and _are_alike(positive, whole):
        return "tfidf"
    x = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    if whole and _has_ceiling(x):
        return "standard"
    skewness = np.median(_skewness(x))
    if whole and width >= FEWEST_FOR_A_DEPTH and (skewness > _SKEWED or _has_depth(x)):
        return "counts"
    logs = np.arcsinh(x / floors(x))
    return "log" if skewness > max(_SKEWED, np.median(np.abs(_skewness(logs)))) else "standard"


def floors(x: np.ndarray) -> np.ndarray:
    """Half of each column's least positive value, below which a logarithm gives way to a line."""
    least = np.fmin.reduce(x, axis=0, dtype=float, where=x > 0, initial=np.inf)
    return np.where(np.isfinite(least), least / 2, 1)


def _thinned(x: np.ndarray, most: int) -> np.ndarray:
    return x if len(x) <= most else x[np.sort(np.random.default_rng(0).permutation(len(x))[:most])]


def _skewness(x: np.ndarray) -> np.ndarray:
    x = x - x.mean(axis=0)
    x /= np.maximum(np.abs(x).max(axis=0), 1e-300)
    squares = x * x
    return (squares * x).mean(axis=0) / np.maximum(squares.mean(axis=0), 1e-100) ** 1.5


def _are_alike(positive: np.ndarray, whole: bool) -> bool:
    """A word that occurs does so a few times. Genes and taxa span orders of magnitude."""
    if whole:
        return positive[positive > 10].sum() < 0.2 * positive.sum()
    return np.log(positive).std() < 1.3


def _has_ceiling(x: np.ndarray) -> bool:
    """Ratings, genotypes and pixels stop at one value, which many features reach."""
    at_top = x == x.max()
    return at_top.any(axis=0).sum() >= max(0.3 * x.shape[1], 2)


def _has_depth(x: np.ndarray) -> bool:
    """Whether a sample's features rise together as counts do, and not as test scores do."""
    means = x.mean(axis=0)
    relative = x / means - 1
    depth = relative.mean(axis=1)
    width = x.shape[1]
    common = (width * depth.var() - relative.var(axis=0).mean()) / max(width - 1, 1)
    expected = np.outer(x.sum(axis=1), means / means.sum())
    dispersion = (
        ((x - expected) ** 2 / np.maximum(expected, 1e-9)).mean() * width / max(width - 1, 1)
    )
    if dispersion < 0.8 or common < max(0.05**2, 0.5 * depth.var()):
        return False  # nothing that is counted varies less than Poisson's law has it
    if np.quantile(relative.var(axis=0), 0.2) < 0.6 * common:
        return False  # a depth would show in every feature
    return dispersion < 1.15 or common > 0.25**2 or (common > 0.1**2 and np.log(means).std() > 0.5)
