"""Nearest-neighbour graphs and their smoothest functions."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from commonview.errors import InputError
from commonview.methods.views import row_blocks

_TREE_DIMENSIONS = 6
_MOST_EXACT = 5000  # known rows


def _index(z: np.ndarray, count: int) -> NearestNeighbors:
    # scikit-learn would use a tree up to 15 dimensions, where comparing all pairs is far quicker.
    algorithm = "kd_tree" if z.shape[1] <= _TREE_DIMENSIONS else "brute"
    return NearestNeighbors(n_neighbors=count, algorithm=algorithm).fit(z)


class Neighbours:
    """Finds the known rows of the largest inner product: exactly, or among many by HNSW."""

    def __init__(self, known: np.ndarray) -> None:
        self.known, self._index = np.ascontiguousarray(known, np.float32), None
        if len(known) > _MOST_EXACT:
            import faiss

            self._index = faiss.IndexHNSWFlat(known.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
            with threadpool_limits(1, "openmp"):  # or the index depends on the threads' timing
                self._index.add(self.known)

    def __call__(self, z: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The products, largest first, and which rows have them."""
        z = np.ascontiguousarray(z, np.float32)
        if self._index is not None:
            self._index.hnsw.efSearch = max(count, 32)
            products, rows = self._index.search(z, count)
            return np.where(rows < 0, -np.inf, products), np.maximum(rows, 0)
        products, rows = np.empty((len(z), count), np.float32), np.empty((len(z), count), int)
        for block in row_blocks(len(z), len(self.known)):
            every = -z[block] @ self.known.T
            top = np.argpartition(every, count - 1, axis=1)[:, :count]
            order = np.argsort(np.take_along_axis(every, top, axis=1), axis=1, kind="stable")
            rows[block] = np.take_along_axis(top, order, axis=1)
            products[block] = -np.take_along_axis(every, rows[block], axis=1)
        return products, rows


def neighbour_graph(z: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """A symmetric graph without loops. As in scikit-learn, a sample counts as its own neighbour."""
    graph = sparse.csr_array(_index(z, min(n_neighbors, len(z)) - 1).kneighbors_graph())
    return (graph + graph.T) / 2


def leading_eigenvectors(graph: sparse.csr_array, count: int) -> np.ndarray:
    return walk_spectrum(graph, count)[1]


def walk_spectrum(
    graph: sparse.csr_array, count: int, tol: float = 1e-8
) -> tuple[np.ndarray, np.ndarray]:
    """The random walk's largest eigenvalues, and their right eigenvectors.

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
        found, others = eigsh(
            deflated, rest, which="LA", v0=start, tol=tol, ncv=min(n, 2 * rest + 30)
        )
        values, vectors = np.append(values, found[::-1]), np.hstack([known, others[:, ::-1]])
    return values, vectors / root[:, None]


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
