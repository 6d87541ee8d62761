"""A nonlinear embedding from the views' neighbour graphs, each weighted by its trust."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans

from commonview.methods.declaring import estimator
from commonview.methods.embeddings import unit_rows
from commonview.methods.graphs import GraphEstimator
from commonview.methods.neighbours import walk_spectrum

_FEWEST_DIMENSIONS, _FEWEST_NEIGHBOURS = 15, 8
_VIEWS_TO_JOINT = 2  # the weight of the views' own graphs together, against the concatenation's
_ROUNDS = 2  # of finding the trust


@estimator
class GraphFusion(GraphEstimator):
    """Embed the samples by the smoothest functions on a weighted sum of neighbour graphs.

    Each view has a graph, on its leading principal components, and so has their concatenation. A
    view's weight is how much its neighbours agree in the embedding, so a view of noise gets
    less. Of the graph's smooth functions, with rows of unit length as in Ng, Jordan and Weiss
    (2001), it keeps the directions that hold their k-means centres.

    It is meant for clustering. It learns from every sample, and its clusters are no evidence that
    there are any.

    Parameters
    ----------
    n_neighbors : int
        Each sample's most neighbours; fewer where that would be over half of an average cluster.
        Their weights fall with distance, to 1/e after the first fifth.

    Attributes
    ----------
    trust_ : ndarray
        Each view's weight. They sum to 1.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> x, ring = make_circles(400, noise=0.03, factor=0.4, random_state=0)
    >>> z = GraphFusion(2).fit_transform([x, x[:, ::-1]])
    >>> clusters = KMeans(2, random_state=0).fit_predict(z)
    >>> bool((clusters == ring).all() or (clusters != ring).all())
    True
    """

    _: KW_ONLY
    n_neighbors: int = 60

    def _dimensions(self) -> int:
        return max(_FEWEST_DIMENSIONS, self.n_components)

    def _geometry(self, variances: np.ndarray) -> tuple[Any, float]:
        """Strong components are damped, so that no single one decides who is near.

        Angles compare well in many dimensions. In few they lose the distance from the centre,
        which the constant coordinate keeps.
        """
        factors = (variances + variances.mean() / 2) ** -0.25
        left = variances * factors**2
        return factors, float(4 * (left**2).sum() / left.sum() ** 1.5)

    def _reach(self) -> int:
        cluster = len(self.codes_[0]) // self._n_clusters
        return min(self.n_neighbors, max(cluster // 2, _FEWEST_NEIGHBOURS))

    def _kernel(self, products: np.ndarray) -> np.ndarray:
        # The nearest may be the sample itself, so distances count from the second.
        gaps = np.maximum(products[:, :2].min(axis=1, keepdims=True) - products, 0)
        last = products.shape[1] - 1
        width = np.nan_to_num(gaps[:, [min(max(last // 5, 2) + 1, last)]], posinf=1)
        return np.exp(-np.nan_to_num(gaps) / (width + 1e-6))

    def _fit_coordinates(self) -> None:
        graphs = [self._graph(v) for v in range(len(self.codes_))]
        for _ in range(_ROUNDS):
            smooth = self._smooth_functions(graphs)
            smooth -= smooth.mean(axis=0)
            agreement = np.array([(smooth * (g @ smooth)).sum() / g.sum() for g in graphs]).clip(
                1e-6
            )
            self.trust_ = agreement / agreement.sum()
        smooth = self._smooth_functions(graphs)
        centres = (
            KMeans(self._n_clusters, n_init=10, random_state=self.seed_)
            .fit(smooth)
            .cluster_centers_
        )
        span = np.linalg.svd(centres, full_matrices=False)[2].T
        self.embedding_ = self._components(smooth @ span, smooth)

    def _smooth_functions(self, graphs: list[sparse.csr_array]) -> np.ndarray:
        """More than are needed, each damped by its roughness, since some mark small cliques."""
        k = self._n_clusters
        fused = sum(
            (_VIEWS_TO_JOINT * w * g for w, g in zip(self.trust_, graphs, strict=True)),
            self._graph(None),
        )
        count = min(k + 2 + min(2 * k, 50), fused.shape[0] - 1)
        values, vectors = walk_spectrum(fused, count, 1e-4)
        return unit_rows(vectors * np.exp(-(1 - values) / (1 - values[k] + 1e-6)))

    def _shared(self, codes: list[np.ndarray], each: list[Any]) -> np.ndarray:
        """One step of the fused graph's random walk."""
        total, weights = super()._shared(codes, each), np.ones(len(codes[0]))
        for trust, z, code in zip(self.trust_, each, codes, strict=True):
            if z is not None:
                total += _VIEWS_TO_JOINT * trust * z
                weights += _VIEWS_TO_JOINT * trust * code.any(axis=1)
        return total / weights[:, None]
