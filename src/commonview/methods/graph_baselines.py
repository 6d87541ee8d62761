"""Spectral clustering's embedding (Ng, Jordan and Weiss 2001), as baselines for clustering."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from commonview.errors import InputError
from commonview.methods.declaring import estimator
from commonview.methods.graphs import GraphEstimator
from commonview.methods.neighbours import leading_eigenvectors

_DIMENSIONS = 500


@estimator
class SpectralConcatenation(GraphEstimator):
    """The smoothest functions on the neighbour graph of the views side by side.

    Each view is scaled, cut to 500 principal components and given rows of unit length, so that
    views count equally and neighbours are by cosine.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 6))
    >>> SpectralConcatenation(3).fit_transform([x[:, :3], x[:, 3:]]).shape
    (50, 3)
    """

    paired: ClassVar[bool] = False

    def _dimensions(self) -> int:
        return max(_DIMENSIONS, self.n_components)

    def _fit_coordinates(self) -> None:
        self.embedding_ = self._eigenmap(self._graph(None))

    def _eigenmap(self, graph: sparse.csr_array) -> np.ndarray:
        rows = np.flatnonzero(graph.sum(axis=1))
        if len(rows) < (k := self._n_clusters) + 2:
            raise InputError(
                f"n_components is {self.n_components}, but a view has {len(rows)} samples."
            )
        smooth = leading_eigenvectors(graph[rows][:, rows], k + 1)
        found = np.zeros((graph.shape[0], self.n_components))
        found[rows] = self._components(smooth[:, :k], smooth)
        return found


@estimator
class SingleViews(SpectralConcatenation):
    """`transform_views` is each view's own spectral embedding, with no help from the others.

    `transform` is that of the concatenation. A study scores each view, and keeps the best score.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 6))
    >>> [z.shape for z in SingleViews(3).fit([x, x**3]).transform_views([x, x**3])]
    [(50, 3), (50, 3)]
    """

    best_view: ClassVar[bool] = True

    def _fit_coordinates(self) -> None:
        super()._fit_coordinates()
        self.view_embeddings_ = [self._eigenmap(self._graph(v)) for v in range(len(self.codes_))]

    def _coordinates(self, view: int | None) -> Any:
        return self.embedding_ if view is None else self.view_embeddings_[view]
