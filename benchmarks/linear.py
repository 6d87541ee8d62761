"""The linear methods against cca-zoo, scikit-learn and tensorly."""

from functools import partial
from typing import Any

import numpy as np
from cca_zoo import linear as zoo
from cca_zoo.model_selection import permutation_test_significance
from sklearn import cross_decomposition
from sklearn.preprocessing import scale
from tensorly.decomposition import parafac2

from benchmarks.harness import MIRROR, compare, note, planted
from commonview import CCA, MCCA, PARAFAC2, permutation_test
from commonview.datasets import cora, hyperspectral, mfeat
from commonview.datasets.locations import SOURCES
from commonview.methods.embeddings import correlations


def _against_tensorly(
    name: str, views: list[np.ndarray], rank: int, repeats: int = 3, **options: Any
) -> None:
    """Each repeat starts tensorly elsewhere, since its time depends on the start."""
    slices, seeds = [x.T.copy() for x in views], iter(range(repeats))
    compare(
        f"PARAFAC2, {name}, R = {rank}; tensorly",
        partial(PARAFAC2(rank).fit, views),
        lambda: parafac2(slices, rank, random_state=next(seeds), return_errors=True, **options)[1][
            -1
        ],
        lambda ours, theirs: (ours.reconstruction_error_, theirs),
        repeats=repeats,
        lower_wins=True,
    )


def _cora(files: dict) -> list[np.ndarray]:
    walks: dict[str, Any] = {"walks": 10, "walk_length": 40, "window": 10}
    parts = [cora.line(files, 0, dimensions=32)]
    for size in (32, 64):
        parts += [
            cora.node2vec(files, 0, dimensions=size, p=0.5, q=2, **walks),
            cora.deepwalk(files, 0, dimensions=size, **walks),
        ]
    return [part.views["nodes"] for part in parts]


def factorisation() -> None:
    builders = {
        "mfeat": lambda files: mfeat.build(files, 1).views.values(),
        "salinas_a": lambda files: hyperspectral.salinas_a(files, 1).views.values(),
        "cora": _cora,
    }
    for name, build in builders.items():
        files = {file: MIRROR / name / file for file in SOURCES[name]}
        if not all(path.exists() for path in files.values()):
            note(f"PARAFAC2, {name}", f"not measured: its files are not in {MIRROR}")
            continue
        views = [scale(x.astype(float)) for x in build(files)]
        for rank in (4, 8):
            _against_tensorly(name, views, rank)


def many_samples() -> None:
    views = planted(100_000, (100, 100, 100))
    _against_tensorly(
        "100,000 × (100, 100, 100), tensorly cut off at 100 iterations", views, 5, 1, n_iter_max=100
    )
    compare(
        "MCCA, 100,000 × (100, 100, 100); cca-zoo GCCA",
        partial(MCCA(5).fit, views),
        partial(zoo.GCCA(5).fit, views),
        lambda ours, theirs: (
            ours.score(views),
            correlations(list(theirs.transform(views))).mean(),
        ),
    )


def two_views() -> None:
    """On wide data every method fits perfectly, so ours keeps its ridge and only time compares."""
    for n, widths in [
        (100_000, (100, 100)),
        (200, (20_000, 20_000)),
        (3000, (400, 150)),
        (500, (12, 9)),
    ]:
        views, ours = planted(n, widths), CCA(5)
        peers = {"cca-zoo": partial(zoo.CCA(5).fit, views)}
        if n < 1000 and widths[0] < 1000:  # on the other shapes it takes minutes
            peers["scikit-learn"] = partial(cross_decomposition.CCA(5).fit, *views)
        for name, peer in peers.items():

            def answers(
                ours: Any, theirs: Any, views: Any = views, name: str = name
            ) -> tuple[float, float]:
                scores = theirs.transform(views) if name == "cca-zoo" else theirs.transform(*views)
                return ours.score(views), correlations(list(scores)).mean()

            compare(
                f"CCA, {n:,} × {widths}; {name}", partial(ours.fit, views), peer, answers, 0.01, 5
            )


def significance() -> None:
    views = planted(500, (30, 20), k=2)
    compare(
        "Permutation test, 1000 permutations, 500 × (30, 20); cca-zoo",
        partial(permutation_test, CCA(3), views, 1000),
        partial(permutation_test_significance, zoo.CCA(3), views, 1000, 0),
        lambda ours, theirs: (ours.p_values[0], theirs.p_values[0]),
    )


CASES = [factorisation, many_samples, two_views, significance]
