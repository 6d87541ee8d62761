"""Clustering an embedding into as many clusters as there are labels, and scoring the result."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from commonview.evaluation.case import Case


def accuracy(labels: np.ndarray, clusters: np.ndarray, matching: str) -> float:
    """With "majority", several clusters may take one label, which is more lenient."""
    counts = contingency_matrix(labels, clusters)
    if matching == "majority":
        return counts.max(axis=0).sum() / len(labels)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels)


def k_means(z: np.ndarray, n_clusters: int, seed: int) -> np.ndarray:
    return KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(z)


def _clustered(case: Case) -> tuple[np.ndarray, np.ndarray]:
    if "k-means" not in case.memo:
        z, labels = case.labelled()
        case.memo["k-means"] = labels, k_means(z, labels.max() + 1, case.seed)
    return case.memo["k-means"]


def kmeans_accuracy(case: Case, *, matching: str = "one_to_one") -> float:
    return accuracy(*_clustered(case), matching)


def kmeans_nmi(case: Case) -> float:
    return normalized_mutual_info_score(*_clustered(case))


def kmeans_ari(case: Case) -> float:
    return adjusted_rand_score(*_clustered(case))
