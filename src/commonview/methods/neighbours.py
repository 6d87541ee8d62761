"""Nearest-neighbour graphs and their smoothest functions."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.neighbors import kneighbors_graph


def neighbour_graph(z: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """A symmetric graph without loops. As in scikit-learn, a sample counts as its own neighbour."""
    graph = sparse.csr_array(kneighbors_graph(z, min(n_neighbors, len(z)) - 1))
    return (graph + graph.T) / 2


def leading_eigenvectors(graph: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The random walk's largest eigenvalues and their right eigenvectors.

    Lanczos iteration finds them without factorising the Laplacian, which is where scikit-learn's
    time goes. It can miss a repeated eigenvalue, so those of separate components are written down.
    """
    n = graph.shape[0]
    root = np.sqrt(graph.sum(axis=1))
    walk = sparse.csr_array(graph / root / root[:, None])
    _, component = connected_components(graph, directed=False)
    largest = np.argsort(-np.bincount(component), kind="stable")[:count]
    known = (component[:, None] == largest) * root[:, None]
    known /= np.linalg.norm(known, axis=0)
    values, vectors = np.ones(len(largest)), known
    if (rest := count - len(largest)) > 0:
        deflated = LinearOperator(
            (n, n), lambda v: walk @ v - 2 * known @ (known.T @ v), dtype=float
        )
        start = np.random.default_rng(0).normal(size=n)
        more, others = eigsh(
            deflated, rest, which="LA", v0=start, tol=1e-8, ncv=min(n, 2 * rest + 30)
        )
        values, vectors = np.r_[values, more[::-1]], np.hstack([known, others[:, ::-1]])
    return values, vectors / root[:, None]
