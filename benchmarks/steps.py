"""Every other step at its usual size and ten times that, and the limits on a user's tables."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import SpectralClustering
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import minmax_scale
from sklearn.svm import LinearSVC

from benchmarks.harness import compare, extra_memory, note, planted, timed
from benchmarks.workflow import call, run_study
from commonview.datasets import graph, occlusion, store
from commonview.datasets.tables.align import align
from commonview.evaluation.case import Case
from commonview.evaluation.classification import svm_accuracy
from commonview.evaluation.clustering import accuracy
from commonview.evaluation.spectral import spectral_clusters

RNG = np.random.default_rng(0)


def _tenfold(name: str, n: int, prepare: Callable[[int], Callable[[], Any]]) -> None:
    small, large = (timed(prepare(size))[0] for size in (n, 10 * n))
    note(f"{name}: {n:,} and {10 * n:,}", f"{small:.2g} s and {large:.3g} s")


def _classes(n: int, width: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    labels = RNG.integers(count, size=n)
    return RNG.normal(size=(count, width))[labels] * (12 / width) ** 0.5 + RNG.normal(
        size=(n, width)
    ), labels


def _write_tables(folder: str, n: int, widths: tuple[int, ...], kind: str = "csv") -> dict:
    views = {}
    for name, x in zip("abc", planted(n, widths), strict=False):
        table = pd.DataFrame(
            x.astype(np.float32), columns=[f"{name}{j}" for j in range(x.shape[1])]
        )
        table.insert(0, "sample", "s" + table.index.astype(str))
        views[name] = f"{folder}/{name}.{kind}"
        getattr(table, f"to_{kind}")(views[name], index=False)
    return {
        "views": views,
        "id": "sample",
        "labels": None,
        "groups": None,
        "covariates": None,
        "outcome": None,
        "metadata": None,
    }


def data() -> None:
    def images(n: int) -> Callable:
        pixels = RNG.random((n, 28, 28), np.float32)
        return partial(
            occlusion.occluded_pairs, pixels, np.arange(n) % 10, np.full(n, "train"), 2, (3, 9), 0
        )

    def links(n: int) -> sparse.csr_array:
        half = sparse.random_array((n, n), density=2 / n, rng=RNG) + sparse.eye_array(n, k=1)
        return (half + half.T).tocsr().sign()

    with tempfile.TemporaryDirectory() as folder:

        def parquet(n: int) -> Callable:
            store.write(f"{folder}/data", store.Dataset({"x": RNG.random((n, 385), np.float32)}))
            return lambda: store.Stored(f"{folder}/data").read()

        def csv(n: int) -> Callable:
            settings = _write_tables(folder, n, (100, 100))
            return lambda: store.write(f"{folder}/data", align({}, 0, **settings))

        _tenfold("Occluding MNIST-sized images", 7000, images)
        _tenfold("Reading a dataset of 385 features, rows", 100_000, parquet)
        _tenfold("Two CSV files of 100 columns to Parquet, rows", 5000, csv)
    _tenfold(
        "node2vec walks, nodes",
        2708,
        lambda n: partial(graph.random_walks, links(n), 10, 40, 0.5, 2, RNG),
    )
    _tenfold(
        "Skip-gram on one walk per node, nodes",
        2708,
        lambda n: partial(
            graph.skip_gram, graph.random_walks(links(n), 1, 40, 1, 1, RNG), 64, 10, 0
        ),
    )
    _tenfold("LINE, nodes", 2708, lambda n: partial(graph.line, links(n), 32, RNG))


def scores() -> None:
    z, labels = _classes(5000, 15, 10)
    compare(
        "Spectral clustering, 5,000 × 15; scikit-learn",
        partial(spectral_clusters, z, 10, 10, 0),
        partial(
            SpectralClustering(10, affinity="nearest_neighbors", random_state=0).fit_predict, z
        ),
        lambda *both: tuple(accuracy(labels, clusters, "majority") for clusters in both),  # type: ignore[arg-type,return-value]
        0.01,
        1,
    )
    _tenfold(
        "Spectral clustering, rows",
        10_000,
        lambda n: partial(spectral_clusters, _classes(n, 15, 10)[0], 10, 10, 0),
    )

    def svm(n: int) -> Callable:
        z, labels = _classes(n, 90, 39)
        return partial(svm_accuracy, Case(store.Dataset({"x": z}, labels=labels.astype(str)), 0))

    z, labels = _classes(11_131, 90, 39)
    compare(
        "XRMB's SVM score, 11,131 × 90; scikit-learn",
        partial(svm_accuracy, Case(store.Dataset({"x": z}, labels=labels.astype(str)), 0)),
        partial(
            cross_val_score, LinearSVC(dual=False), minmax_scale(z, (-1, 1)), labels, cv=KFold(3)
        ),
        lambda ours, theirs: (ours, theirs.mean()),
        0.002,
        1,
    )
    _tenfold("XRMB's SVM score, rows", 11_131, svm)


def _whole_study(n: int, widths: tuple[int, ...], kind: str, **settings: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = {
            "dataset": {"name": "tables"} | (dataset := _write_tables(folder, n, widths, kind))
        } | settings
        name = f"{n:,} × {widths} from {kind}"
        with extra_memory() as peak:
            seconds, _ = timed(partial(run_study, folder, study))
        note(
            f"Default methods, {name}, two cores", f"{seconds:.0f} s, largest job {peak[0]:.0f} MB"
        )
        Path(folder, "results/report.html").unlink()
        note(
            f"Rebuilding the report, {name}", f"{timed(partial(run_study, folder, study))[0]:.1f} s"
        )
        files = [f"{view}={file}" for view, file in dataset["views"].items()]
        embed = [
            sys.executable,
            "-m",
            "commonview",
            "embed",
            "results/models/s/gfa.safetensors",
            *files,
            "-o",
            "out.parquet",
        ]
        note(f"commonview embed, {name}", f"{timed(partial(call, folder, *embed))[0]:.1f} s")


def wide() -> None:
    _whole_study(200, (20_000, 5000, 100), "csv")


def tall() -> None:
    _whole_study(1_000_000, (273, 112), "parquet", seeds=1)


CASES = [data, scores, wide, tall]
