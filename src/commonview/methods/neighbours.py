"""Nearest-neighbour graphs and their smoothest functions."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.neighbors import NearestNeighbors

from commonview.errors import InputError

_TREE_DIMENSIONS = 6


def _index(z: np.ndarray, count: int) -> NearestNeighbors:
    # scikit-learn would use a tree up to 15 dimensions, where comparing all pairs is far quicker.
    algorithm = "kd_tree" if z.shape[1] <= _TREE_DIMENSIONS else "brute"
    return NearestNeighbors(n_neighbors=count, algorithm=algorithm).fit(z)


def neighbour_graph(z: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """A symmetric graph without loops. As in scikit-learn, a sample counts as its own neighbour."""
    graph = sparse.csr_array(_index(z, min(n_neighbors, len(z)) - 1).kneighbors_graph())
    return (graph + graph.T) / 2


def leading_eigenvectors(graph: sparse.csr_array, count: int) -> np.ndarray:
    """The right eigenvectors of the random walk's largest eigenvalues.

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
    vectors = known
    if (rest := count - len(largest)) > 0:
        deflated = LinearOperator(
            (n, n), lambda v: walk @ v - 2 * known @ (known.T @ v), dtype=float
        )
        start = np.random.default_rng(0).normal(size=n)
        _, others = eigsh(deflated, rest, which="LA", v0=start, tol=1e-8, ncv=min(n, 2 * rest + 30))
        vectors = np.hstack([known, others[:, ::-1]])
    return vectors / root[:, None]


def eigenmap(z: np.ndarray, n_neighbors: int, count: int) -> np.ndarray:
    """Each sample's value in the graph's smoothest functions (Ng, Jordan and Weiss 2001)."""
    if count >= len(z):
        raise InputError(f"manifold_components is {count}, but there are only {len(z)} samples.")
    coordinates = leading_eigenvectors(neighbour_graph(z, n_neighbors), count)
    return coordinates / np.sqrt((coordinates**2).mean())


def interpolate(
    known: np.ndarray, values: np.ndarray, z: np.ndarray, n_neighbors: int
) -> np.ndarray:
    nearest = _index(known, min(n_neighbors, len(known))).kneighbors(z, return_distance=False)
    return values[nearest].mean(axis=1)
