"""What docs/results.md says of a fit beyond its metrics."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from commonview import load, rademacher_bound
from commonview.datasets import cora
from commonview.datasets.store import Dataset, Stored
from commonview.evaluation.clustering import accuracy, k_means
from commonview.evaluation.subspace import cosines
from commonview.study import paths

Measures = dict[str, float]


def measures(study: str, results: Path, run: pd.Series, runs: pd.DataFrame) -> Measures:
    fit = results / "fits" / run["fit"]
    provenance = json.loads((fit / paths.PROVENANCE).read_text())
    data = results.parent / provenance["data"]
    found = {"fit_seconds": provenance["fit_seconds"]}
    if study == "figure_1":
        found |= late_growth(pd.read_parquet(fit / paths.HISTORY))
    if study.endswith("competitors") and run["method"] in ("dccae", "core_dccae"):
        found |= weight_spread(fit, Stored(data).read("train"))
    if study == "best_cora":
        labels = Stored(data).samples.labels
        found |= in_largest_component(fit, labels, results / "downloads/cora", run["seed"])
    if run["method"] == "mcca" and "n_components" in runs:
        (twin,) = runs.query(
            "method == 'parafac2' and seed == @run.seed and n_components == @run.n_components"
        )["fit"]
        smallest = cosines(shared(fit), shared(results / "fits" / twin))[-1]
        found["largest_angle"] = np.degrees(np.arccos(smallest))
    return found


def shared(fit: Path) -> np.ndarray:
    return Stored(fit / paths.EMBEDDINGS).read(views=["shared"]).views["shared"]


def late_growth(history: pd.DataFrame) -> Measures:
    """The best epoch, and the share of each complexity's range that the second half adds."""
    history = history.dropna(subset="log_bound").assign(bound=lambda h: np.exp(h["log_bound"]))
    found = {"best_epoch": history["epoch"][history["subspace_distance_smallest"].idxmin()]}
    for name in ("l1_norm", "l2_norm", "bound"):
        curve = history[name]
        found[f"{name}_late"] = (curve.iloc[-1] - curve.iloc[len(curve) // 2]) / np.ptp(curve)
    return found


def weight_spread(fit: Path, train: Dataset) -> Measures:
    """The first encoder's bound at K = 1, and its share of weights near their layer's largest."""
    model = load(fit / paths.MODEL)
    layers = [w for name, w in model.encoder_weights_[0].items() if name.endswith("weight")]
    x = model.scalers_[0].apply(train.views["x"], np.float32, False)
    near = np.concatenate([abs(w).ravel() >= 0.9 * abs(w).max() for w in layers])
    return {"bound": float(rademacher_bound(layers, x)), "near_largest": near.mean()}


def in_largest_component(fit: Path, labels: np.ndarray, downloads: Path, seed: int) -> Measures:
    """The accuracy of the same clusters on the papers that citations connect."""
    links = cora.citations({file.name: file for file in downloads.iterdir()})
    component = connected_components(links)[1]
    inside = component == np.bincount(component).argmax()
    clusters = k_means(shared(fit), len(set(labels)), seed)
    return {
        "connected_papers": inside.sum(),
        "connected_accuracy": accuracy(labels[inside], clusters[inside], "one_to_one"),
    }
