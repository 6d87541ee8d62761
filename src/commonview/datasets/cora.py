"""The Cora citation graph (McCallum et al. 2000; Sen et al. 2008) as node embeddings."""

from pathlib import Path

import numpy as np
from scipy import sparse

from commonview.datasets import graph
from commonview.datasets.store import Dataset, Stored


def _papers(files: dict[str, Path]) -> tuple[np.ndarray, np.ndarray]:
    rows = [line.split("\t") for line in files["cora.content"].read_text().splitlines()]
    return np.array([row[0] for row in rows]), np.array([row[-1] for row in rows])


def citations(files: dict[str, Path]) -> sparse.csr_array:
    """The binary, undirected adjacency matrix, in the order of `cora.content`."""
    number = {paper: i for i, paper in enumerate(_papers(files)[0])}
    ends = np.array([number[paper] for paper in files["cora.cites"].read_text().split()])
    directed = sparse.csr_array(
        (np.ones(len(ends) // 2), (ends[::2], ends[1::2])), (len(number),) * 2
    )
    return (directed + directed.T).tocsr().sign()


def node2vec(
    files: dict[str, Path],
    seed: int,
    *,
    dimensions: int,
    p: float,
    q: float,
    walks: int,
    walk_length: int,
    window: int,
) -> Dataset:
    # Each view gets its own walks, so that views share the graph and not the sampling noise.
    rng = np.random.default_rng([seed, dimensions, int(p == q == 1)])
    paths = graph.random_walks(citations(files), walks, walk_length, p, q, rng)
    return Dataset({"nodes": graph.skip_gram(paths, dimensions, window, int(rng.integers(2**31)))})


def deepwalk(
    files: dict[str, Path], seed: int, *, dimensions: int, walks: int, walk_length: int, window: int
) -> Dataset:
    return node2vec(
        files,
        seed,
        dimensions=dimensions,
        p=1,
        q=1,
        walks=walks,
        walk_length=walk_length,
        window=window,
    )


def line(files: dict[str, Path], seed: int, *, dimensions: int) -> Dataset:
    return Dataset({"nodes": graph.line(citations(files), dimensions, np.random.default_rng(seed))})


def netmf(files: dict[str, Path], seed: int) -> Dataset:
    """The graph at three ranges, each longer than sampled walks can afford."""
    ids, labels = _papers(files)
    links = citations(files)
    views = {f"window_{window}": graph.netmf(links, window, 32) for window in (20, 40, 80)}
    return Dataset(views, ids, labels=labels)


def build(
    files: dict[str, Path],
    seed: int,
    *,
    p: float = 0.5,
    q: float = 2,
    walks: int = 10,
    walk_length: int = 40,
    window: int = 10,
) -> Dataset:
    """Gather the views. The parameters reach the jobs that train them."""
    ids, labels = _papers(files)
    trained = {name: path for name, path in files.items() if not name.startswith("cora.")}
    return Dataset(
        {name: Stored(path).read().views["nodes"] for name, path in trained.items()},
        ids,
        labels=labels,
    )
