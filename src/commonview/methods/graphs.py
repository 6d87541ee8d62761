"""What methods on neighbour graphs share: each view's code, and placing samples by neighbours."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from commonview.errors import InputError
from commonview.methods.base import MAX_LANDMARKS, Estimator, seed_from
from commonview.methods.covariates import without
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding, signs, unit_rows
from commonview.methods.neighbours import Neighbours
from commonview.methods.views import has_view

_LAST = 0.25  # the last component's spread, against that of the one before


@estimator
class GraphEstimator(Estimator):
    """Gives coordinates to the training samples, and to any sample the mean of its neighbours'.

    So a model holds up to 20,000 of its training samples, as a few principal components of each.

    Parameters
    ----------
    n_components : int
        The dimension of the embedding. To cluster it, give the number of clusters.
    random_state : int, RandomState or None
        Seeds the principal components, and picks the samples that the graph is built on.
    """

    n_components: int = 2
    _: KW_ONLY
    scaling: str | Sequence[str] = "auto"
    random_state: Any = 0

    fewest_views: ClassVar[int | None] = 1

    def _fit(self, arrays: list[np.ndarray]) -> None:
        self._fit_scalers(arrays)
        self.seed_, self._finders = seed_from(self.random_state), dict[Any, Neighbours]()
        arrays = self._landmarks(arrays)
        if self._n_clusters >= (n := len(arrays[0])) - 1:
            raise InputError(
                f"n_components is {self.n_components}, but there are only {n} samples."
            )
        self.axes_, self.lifts_ = [], []
        for x, given in zip(self._centred(arrays), arrays, strict=True):
            x = x[has_view(given)]
            _, values, axes = randomized_svd(
                x,
                min(self._dimensions(), *x.shape),
                n_oversamples=20,
                n_iter=4,
                random_state=self.seed_,
            )
            factors, lift = self._geometry(values.astype(float) ** 2 / len(x))
            self.axes_.append(axes.T * factors)
            self.lifts_.append(lift)
        self.codes_ = self._codes(arrays)
        self.trust_ = np.full(len(arrays), 1 / len(arrays))
        self._fit_coordinates()
        self._finders.clear()

    def _landmarks(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        if len(arrays[0]) <= MAX_LANDMARKS:
            return arrays
        order = np.random.default_rng(self.seed_).permutation(len(arrays[0]))
        # Each view's first few come first, so that a rare view is among them.
        rare = np.concatenate([order[has_view(x)[order]][:100] for x in arrays])
        rows = np.unique([*rare, *order[: max(MAX_LANDMARKS - len(rare), 0)]])
        return [x[rows] for x in arrays]

    def _dimensions(self) -> int:
        """How many principal components make a view's code."""
        raise NotImplementedError

    def _geometry(self, variances: np.ndarray) -> tuple[Any, float]:
        """A factor for each of those, and the value of one more, constant coordinate."""
        return 1.0, 0.0

    @property
    def _n_clusters(self) -> int:
        return max(self.n_components, 2)

    def _fit_coordinates(self) -> None:
        """Set `embedding_`, the training samples' coordinates."""
        raise NotImplementedError

    def _kernel(self, products: np.ndarray) -> np.ndarray:
        """The weights of a sample's neighbours, nearest first."""
        return np.isfinite(products).astype(float)

    def _reach(self) -> int:
        """The number of neighbours."""
        return self.n_neighbors

    def _centred(self, arrays: list[Any]) -> list[Any]:
        scaled = self._scaled(arrays, np.float32)
        for x, scaler in zip(scaled, self.scalers_, strict=True):
            if x is not None:
                x -= scaler.scaled_mean
        return scaled

    def _codes(self, arrays: list[Any]) -> list[np.ndarray]:
        """Rows of unit length, or 0 for a sample that lacks the view."""
        n, codes = next(len(x) for x in arrays if x is not None), []
        for x, given, axes, lift in zip(
            self._centred(arrays), arrays, self.axes_, self.lifts_, strict=True
        ):
            codes.append(np.zeros((n, axes.shape[1] + 1), np.float32))
            if x is not None:
                code = np.column_stack([x @ axes.astype(np.float32), np.full(n, lift + 1e-12)])
                codes[-1][:] = unit_rows(code) * has_view(given)[:, None]
        return codes

    def _side_by_side(self, codes: list[np.ndarray]) -> np.ndarray:
        return np.hstack([z * np.float32(w**0.5) for z, w in zip(codes, self.trust_, strict=True)])

    def _links(
        self, codes: list[np.ndarray], view: int | None, loops: bool = True
    ) -> sparse.csr_array:
        """Samples × training samples: weights that sum to 1, by one view or by all of them."""
        z, known = (
            self._side_by_side(c) if view is None else c[view] for c in (codes, self.codes_)
        )
        rows, columns = (np.flatnonzero(each.any(axis=1)) for each in (z, known))
        finders, key = (
            self.__dict__.setdefault("_finders", {}),
            (view, view is None and self.trust_.tobytes()),
        )
        if key not in finders:
            finders[key] = Neighbours(known[columns])
        count = min(self._reach() + (not loops), len(columns))
        products, nearest = (each[:, int(not loops) :] for each in finders[key](z[rows], count))
        weights = self._kernel(products)
        weights /= weights.sum(axis=1, keepdims=True)
        places = np.repeat(rows, nearest.shape[1]), columns[nearest].ravel()
        return sparse.csr_array((weights.ravel(), places), (len(z), len(known)))

    def _graph(self, view: int | None) -> sparse.csr_array:
        """Among the training samples, and symmetric."""
        links = self._links(self.codes_, view, loops=False)
        return (links + links.T) / 2

    def _project(self, arrays: list[Any]) -> Embedding:
        codes = self._codes(arrays)
        each = [
            None if x is None else self._links(codes, v) @ self._coordinates(v)
            for v, x in enumerate(arrays)
        ]
        return self._shared(codes, each), each

    def _components(self, z: np.ndarray, smooth: np.ndarray) -> np.ndarray:
        """From a coordinate for each cluster, with rows of unit length.

        The centres of k clusters span k − 1 dimensions. The last component is the strongest other
        direction of `smooth`, kept too small to move a cluster.
        """
        z = _principal(unit_rows(z))[:, :-1]
        other = _principal(without(z, smooth))[:, 0]
        z = np.column_stack([z, other * _LAST * z[:, -1].std() / (other.std() + 1e-12)])
        return (z * signs(z))[:, : self.n_components]

    def _coordinates(self, view: int | None) -> np.ndarray:
        return self.embedding_

    def _shared(self, codes: list[np.ndarray], each: list[Any]) -> np.ndarray:
        return self._links(codes, None) @ self._coordinates(None)


def _principal(z: np.ndarray) -> np.ndarray:
    z = z - z.mean(axis=0)
    return z @ np.linalg.eigh(z.T @ z)[1][:, ::-1]
