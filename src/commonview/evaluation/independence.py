"""Rewriting samples as rows whose signs can be flipped independently, if views share nothing."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from commonview.errors import NotTestableError
from commonview.limits import too_few_groups


def require_groups(count: int, needed: int) -> None:
    if count < needed:
        raise NotTestableError(too_few_groups(count, needed))


class IndependentRows:
    """A linear map of the samples that removes the mean and the covariates' effects.

    Plain residuals depend on each other, and so make views look linked. This gives up a row for
    each effect, and turns the others as little as makes them uncorrelated (Theil 1965). A group
    first becomes its mean and the contrasts within it, so that its mean is what is given up.

    Attributes
    ----------
    kept : the sample that each row is nearest to.
    units : for each row, the unit with which it changes sign.
    within : whether it is a contrast within a unit.
    """

    def __init__(
        self, units: np.ndarray, design: np.ndarray | None, views: Sequence[np.ndarray] = ()
    ) -> None:
        """Given the `views`, their outlying samples are pulled in."""
        n = len(units)
        weights, oddness = _robust_weights(views, _with_intercept(design, n))
        _, self._first, self._unit, sizes = np.unique(
            units, return_index=True, return_inverse=True, return_counts=True
        )
        self._weights = weights / np.sqrt(sizes[self._unit])  # so that groups count equally
        self._shares = (
            self._weights / np.sqrt(np.bincount(self._unit, self._weights**2))[self._unit]
        )
        self._sums = sparse.csr_array((self._shares, (self._unit, np.arange(n))))
        self._basis = _orthonormal(self._by_unit(_with_intercept(design, n)))
        # A row that is given up is spread over the others, so it should be of the usual size.
        order = linalg.qr(self._basis.T * (1 + 0.01 / (1 + oddness)), mode="r", pivoting=True)[1]
        self._dropped, self.kept = np.split(order, [self._basis.shape[1]])
        self.kept = np.sort(self.kept)
        left, cosines, right = np.linalg.svd(self._basis[self._dropped])
        self._turn = right.T / (1 + cosines) @ left.T
        self.units = np.unique(self._unit[self.kept], return_inverse=True)[1]
        self.within = ~np.isin(self.kept, self._first)
        self.n_units = len(set(self.units))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = self._by_unit(x)
        x -= self._basis @ (self._basis.T @ x)
        return x[self.kept] - self._basis[self.kept] @ (self._turn @ x[self._dropped])

    def _by_unit(self, x: np.ndarray) -> np.ndarray:
        x = x * self._weights[:, None]
        if len(self._first) < len(x):  # a reflection that puts each unit's mean in its first row
            means = self._sums @ x
            mirror = (means + x[self._first]) / (1 + self._shares[self._first, None])
            x -= self._shares[:, None] * mirror[self._unit]
            x[self._first] = means
        return x


def _robust_weights(
    views: Sequence[np.ndarray], terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's weight, and how far its size is from the usual.

    Each view gives its own factor, since a weight that looked at two together would make
    independent views dependent.
    """
    weights, oddness = np.ones(len(terms)), np.zeros(len(terms))
    for x in views:
        own, has = np.ones(len(x)), x.any(axis=1) | ~x.any()  # a sample that lacks it is all 0
        for _ in range(3):
            basis = _orthonormal(terms * own[:, None])
            size = np.linalg.norm(x - basis / own[:, None] @ ((basis.T * own) @ x), axis=1)
            median = np.median(size[has])
            limit = max(
                median + 4 * np.median(np.abs(size[has] - median)), np.quantile(size[has], 0.8)
            )
            own = np.clip(limit / np.maximum(size, 1e-300), 1e-4, 1) if limit else own
        weights *= own
        oddness += has * np.abs(size - median) / (size + median + 1e-300)
    return weights, oddness


def _with_intercept(design: np.ndarray | None, n: int) -> np.ndarray:
    if design is None:
        return np.ones((n, 1))
    return np.column_stack([np.ones(n), design - design.mean(axis=0)])


def _orthonormal(x: np.ndarray) -> np.ndarray:
    size = np.linalg.norm(x, axis=0)
    return linalg.orth(x / np.where(size > 1e-12 * size[0], size, np.inf), 1e-9)
