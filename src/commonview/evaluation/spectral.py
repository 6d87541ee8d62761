"""Spectral clustering, as scikit-learn's with a nearest-neighbour affinity."""

import numpy as np

from commonview.evaluation.case import Case
from commonview.evaluation.clustering import accuracy, k_means
from commonview.methods.neighbours import leading_eigenvectors, neighbour_graph


def spectral_clusters(z: np.ndarray, n_clusters: int, n_neighbors: int, seed: int) -> np.ndarray:
    coordinates = leading_eigenvectors(neighbour_graph(z, n_neighbors), n_clusters)
    return k_means(coordinates, n_clusters, seed)


def spectral_accuracy(case: Case, *, matching: str = "one_to_one", n_neighbors: int = 10) -> float:
    z, labels = case.labelled()
    return accuracy(
        labels, spectral_clusters(z, labels.max() + 1, n_neighbors, case.seed), matching
    )
