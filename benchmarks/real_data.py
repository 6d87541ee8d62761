"""Incomplete, sparse and nonlinear views: GFA, SparseCCA, GraphFusion and automatic scaling."""

import contextlib
import io
import statistics
from functools import partial
from typing import Any

import numpy as np
from cca_zoo.sparse import PMDCCA
from mofapy2.run.entry_point import entry_point
from scipy.linalg import subspace_angles
from sklearn.preprocessing import scale

from benchmarks.harness import MIRROR, compare, extra_memory, note, timed
from benchmarks.scenarios import add_factor, noise
from commonview import CCA, GFA, MCCA, GraphFusion, SparseCCA
from commonview.datasets import multiview
from commonview.datasets.locations import BENCHMARKS
from commonview.evaluation.clustering import accuracy, k_means

# Which of three views each factor is in.
ACTIVE = np.array([[1, 1, 1], [1, 1, 1], [1, 1, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]]).T


def _mofa(views: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Its factors and its fitted values, with its default settings."""
    with contextlib.redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_options()
        model.set_data_matrix([[x.copy()] for x in views], likelihoods=["gaussian"] * len(views))
        model.set_model_options(factors=10)
        model.set_train_options(seed=0, quiet=True)
        model.build()
        model.run()
    found = model.model.getExpectations()
    z, each = found["Z"]["E"], zip(found["W"], views, strict=True)
    return z, [z @ w["E"].T + np.nanmean(x, axis=0) for w, x in each]


def _gfa(views: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    model = GFA(10).fit(views)
    return model.transform(views)[:, : model.n_factors_], model.impute(views)


def factor_analysis() -> None:
    """Three quarters of the samples lack one view."""
    for n, widths, density, holes in [
        (400, (2000, 1000, 300), 1, 0),
        (400, (2000, 1000, 300), 0.1, 0.2),
        (100, (60, 40, 20), 0.5, 0.1),
    ]:
        rng = np.random.default_rng(0)
        z = rng.normal(size=(n, ACTIVE.shape[1]))
        full = noise(rng, n, widths)
        for x, active in zip(full, ACTIVE, strict=True):
            shape = (x.shape[1], len(active))
            x += z @ (0.7 * rng.normal(size=shape) * active * (rng.random(shape) < density)).T
        absent = np.where(rng.random(n) < 0.75, rng.integers(3, size=n), -1)[:, None]
        views = [
            np.where((absent == v) | (rng.random(x.shape) < holes), np.nan, x)
            for v, x in enumerate(full)
        ]
        errors: list[float] = []

        def answers(
            *both: Any, z: Any = z, full: Any = full, views: Any = views, errors: Any = errors
        ) -> Any:
            for _, filled in both:
                gaps = [(a - b)[np.isnan(x)] for a, b, x in zip(filled, full, views, strict=True)]
                errors.append(np.sqrt(np.mean(np.concatenate(gaps) ** 2)))
            return [np.cos(subspace_angles(scale(found), scale(z))).min() for found, _ in both]

        name = f"GFA, {n} × {widths}, {density:.0%} of loadings, {holes:.0%} more cells missing"
        compare(
            f"{name}; mofapy2, worst cosine",
            partial(_gfa, views),
            partial(_mofa, views),
            answers,
            0.01,
        )
        note("The same, error of the imputed values", "{:.4f} / {:.4f}".format(*errors))


def sparse() -> None:
    """One factor with weight ±0.6 in 20 features of each view; 100 rows train and 1,000 score."""
    found, ratios, gains = [], [], []
    for seed in range(50):
        rng = np.random.default_rng([seed, 1])
        views = add_factor(rng, noise(rng, 1100, (5000, 2000)), 20, 0.6)
        train, test = [scale(x[:100]) for x in views], [x[100:] for x in views]
        model = SparseCCA(1).fit(train)
        kept = np.array([[w[:20].astype(bool).sum(), w.astype(bool).sum()] for w in model.weights_])
        # These bounds leave PMD about 20 features.
        peer = PMDCCA(1, l1_bound=[(16 / x.shape[1]) ** 0.5 for x in views], random_state=0)
        theirs = timed(partial(peer.fit, train))[0]
        fixed = SparseCCA(1, n_selected=[np.count_nonzero(w) for w in peer.weights_])
        ratios.append((theirs, timed(partial(fixed.fit, train))[0]))
        ours, other = (
            np.mean(
                np.prod(
                    [x @ w / np.linalg.norm(w) for x, w in zip(train, m.weights_, strict=True)],
                    axis=0,
                )
            )
            for m in (fixed, peer)
        )
        gains.append(ours / other)
        recall, precision = kept[:, 0].mean() / 20, (kept[:, 0] / kept[:, 1]).mean()
        scores = model.score(test), np.mean(peer.score(test)), CCA(1).fit(train).score(test)
        found.append([*scores, recall, precision])
    note(
        "SparseCCA, 100 × (5,000 + 2,000), 50 draws",
        "held-out r {:.3f} (PMD {:.3f}, CCA {:.3f}), recall {:.1%}, precision {:.1%}".format(
            *np.mean(found, axis=0)
        ),
    )
    theirs, ours = np.sum(ratios, axis=0)
    note(
        "The same with as many features as cca-zoo's PMD keeps",
        f"{statistics.median(a / b for a, b in ratios):.2f} times as fast in the median, and "
        f"{theirs / ours:.2f} in all ({ours / 50:.3f} s against {theirs / 50:.3f} s); "
        f"{min(gains):.2f} to {max(gains):.2f} times its covariance",
    )


def graphs() -> None:
    for n in (10_000, 100_000):
        rng = np.random.default_rng(0)
        labels = rng.integers(10, size=n)
        views = [
            rng.standard_normal((n, p), np.float32)
            + 0.4 * rng.standard_normal((10, p), np.float32)[labels]
            for p in (100, 50, 20)
        ]
        with extra_memory() as peak:
            seconds, z = timed(partial(GraphFusion(10).fit_transform, views))
        right = accuracy(labels[:20_000], k_means(z[:20_000], 10, 0), "one_to_one")
        note(
            f"GraphFusion, {n:,} × (100, 50, 20)",
            f"{seconds:.1f} s, {peak[0]:.0f} MB, accuracy {right:.3f}",
        )


def benchmarks() -> None:
    files = {f"{name}.mat": MIRROR / "multiview" / f"{name}.mat" for name in BENCHMARKS}
    if not all(path.exists() for path in files.values()):
        return note("GraphFusion on the benchmarks", f"not measured: they are not in {MIRROR}")
    sets = {name: multiview.build(files, 0, set=name) for name in BENCHMARKS}
    seconds = [
        timed(partial(GraphFusion(data.notes["n_components"]).fit_transform, data.views))[0]
        for data in sets.values()
    ]
    note("GraphFusion on the slowest of the eleven benchmarks", f"{max(seconds):.1f} s")
    news = sets["Reuters-1200"]
    labels = np.unique(news.labels, return_inverse=True)[1]
    for scaling in ("standard", "auto"):
        clusters = k_means(MCCA(6, scaling=scaling).fit_transform(news.views), 6, 0)
        note(
            f"MCCA on Reuters-1200, {scaling}",
            f"accuracy {accuracy(labels, clusters, 'one_to_one'):.3f}",
        )
    return None


CASES = [factor_analysis, sparse, graphs, benchmarks]
