"""Node embeddings of an undirected graph: DeepWalk, node2vec, LINE and NetMF."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds
from scipy.special import expit

from commonview.errors import InputError

NEGATIVES = 5


def random_walks(
    graph: sparse.csr_array, walks: int, length: int, p: float, q: float, rng: np.random.Generator
) -> np.ndarray:
    """Second-order walks from every node (Grover and Leskovec 2016), all advanced together.

    A neighbour weighs 1/p if it is the previous node, 1 if it adjoins that node and 1/q otherwise.
    Steps are drawn by rejection, which is exact and needs no table per edge.
    """
    n = graph.shape[0]
    graph = (graph + sparse.diags_array(1.0 * (np.diff(graph.indptr) == 0))).tocsr()
    graph.eliminate_zeros()
    degrees = np.diff(graph.indptr)
    edges = np.sort(np.repeat(np.arange(n), degrees) * n + graph.indices)
    paths = np.empty((length, walks * n), int)
    paths[0] = np.concatenate([rng.permutation(n) for _ in range(walks)])
    for step in range(1, length):
        waiting = np.arange(walks * n)
        while len(waiting):
            here = paths[step - 1, waiting]
            paths[step, waiting] = there = graph.indices[
                graph.indptr[here] + rng.integers(degrees[here])
            ]
            if step == 1 or p == q == 1:
                break
            before = paths[step - 2, waiting]
            pairs = before * n + there
            adjoins = edges.take(edges.searchsorted(pairs), mode="clip") == pairs
            weight = np.where(there == before, 1 / p, np.where(adjoins, 1, 1 / q))
            refused = rng.random(len(waiting)) * max(1 / p, 1, 1 / q) >= weight
            waiting = waiting[refused & (degrees[here] > 1)]
    return paths.T


def skip_gram(paths: np.ndarray, dimensions: int, window: int, seed: int) -> np.ndarray:
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise InputError(
            "Cora's views need gensim. Run commonview's envs/install-gensim.sh."
        ) from None

    # More workers would make the result depend on thread timing.
    model = Word2Vec(
        paths.tolist(),
        vector_size=dimensions,
        window=window,
        sg=1,
        negative=NEGATIVES,
        min_count=0,
        epochs=1,
        workers=1,
        seed=seed,
    )
    return model.wv.vectors[[model.wv.key_to_index[node] for node in range(paths.max() + 1)]]


def netmf(graph: sparse.csr_array, window: int, dimensions: int) -> np.ndarray:
    """The leading factors of the matrix that DeepWalk estimates from walks (Qiu et al. 2018).

    That is log max(1, vol(G) · mean(P, …, P^window) · D⁻¹), for the walk's transitions P. Without
    sampling, a long window costs little time, but the matrix is nodes × nodes.
    """
    degrees = np.maximum(graph.sum(axis=1), 1).astype(np.float32)
    step = sparse.csr_array(graph / degrees[:, None], dtype=np.float32)
    reached = np.diag(degrees.sum() / degrees / window)
    total = np.zeros_like(reached)
    for _ in range(window):
        total += (reached := step @ reached)
    left, values, _ = svds(np.log(np.maximum(total, 1)), dimensions, v0=np.sqrt(degrees))
    return (left * values)[:, ::-1]


def line(
    graph: sparse.csr_array, dimensions: int, rng: np.random.Generator, epochs: int = 200
) -> np.ndarray:
    """LINE (Tang et al. 2015): half the dimensions of first-order proximity, half of second."""
    halves = [_line(graph, dimensions // 2, order, rng, epochs) for order in (1, 2)]
    return np.hstack([half / np.linalg.norm(half, axis=1, keepdims=True) for half in halves])


def _line(
    graph: sparse.csr_array, dimensions: int, order: int, rng: np.random.Generator, epochs: int
) -> np.ndarray:
    """Negative sampling over all edges at once, with each node's step divided by its degree."""
    n = graph.shape[0]
    sources, targets = graph.nonzero()
    degrees = np.maximum(np.bincount(sources, minlength=n), 1).astype(np.float32)
    noise = np.repeat(np.arange(n), np.round(10 * degrees**0.75).astype(int))
    nodes = (rng.random((n, dimensions), np.float32) - 0.5) / dimensions
    contexts = nodes if order == 1 else np.zeros_like(nodes)
    is_edge = np.float32(np.arange(1 + NEGATIVES) == 0)
    starts = graph.indptr * (1 + NEGATIVES)
    for epoch in range(epochs):
        others = np.column_stack([targets, rng.choice(noise, (len(targets), NEGATIVES))])
        scores = np.einsum("ed,eod->eo", nodes[sources], contexts[others])
        errors = sparse.csr_array(
            ((is_edge - expit(scores)).ravel(), others.ravel(), starts), (n, n)
        )
        rate = 0.25 * (1 - epoch / epochs) / degrees[:, None]
        to_nodes, to_contexts = errors @ contexts, errors.T @ nodes
        nodes += rate * to_nodes
        contexts += rate * to_contexts
    return nodes
