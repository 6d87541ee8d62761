import numpy as np
import pandas as pd
import pytest
from helpers import planted
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale
from sklearn.svm import LinearSVC

from commonview import MCCA, loadings, variance_explained
from commonview.datasets.store import Dataset
from commonview.evaluation.case import Case
from commonview.evaluation.clustering import accuracy
from commonview.evaluation.loadings import bootstrap
from commonview.evaluation.metrics import measure as measure_with
from commonview.evaluation.selection import select, summarise
from commonview.evaluation.spectral import spectral_clusters
from commonview.registry import METRICS
from commonview.reporting import tables
from commonview.study.specs import Scoring


def measure(name, options, case):
    return measure_with(Scoring(METRICS[name], [], None, options), case)


@pytest.mark.parametrize("name", METRICS)
def test_every_metric_is_perfect_on_the_truth_and_worse_on_noise(name):
    z, labels = make_blobs(150, centers=[[0, 0], [30, 0], [0, 30]], random_state=0)

    def score(embedding):
        views = {"x": embedding, "y": z} if METRICS[name].views == "all" else {"x": embedding}
        rows = Dataset(views, labels=labels.astype(str), truth={"x": z})
        rows.related["outcome:y"] = z[:, 0]
        value = measure(name, {}, Case(rows, 0, training=lambda: rows))
        return value if METRICS[name].higher_is_better else 1 - value

    assert score(z) == pytest.approx(1, abs=1e-4)
    assert score(np.random.default_rng(0).normal(size=z.shape)) < 0.6


def test_subspace_distances_are_those_of_known_angles():
    e = np.linalg.qr(np.c_[np.ones(20), np.random.default_rng(0).normal(size=(20, 4))])[0][:, 1:]
    tilted = e[:, :2] * np.cos([0.2, 0.9]) + e[:, 2:] * np.sin([0.2, 0.9]) + 5
    case = Case(Dataset({"x": tilted}, truth={"x": e[:, :2]}), 0)
    assert measure("subspace_distance", {}, case) == pytest.approx(1 - np.cos(0.9))
    assert measure("subspace_distance_smallest", {}, case) == pytest.approx(1 - np.cos(0.2))


def test_majority_matching_is_more_lenient_than_one_to_one():
    labels, clusters = np.array([0, 0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 1, 1])
    assert accuracy(labels, clusters, "majority") == 5 / 6
    assert accuracy(labels, clusters, "one_to_one") == 4 / 6


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_spectral_clusters_are_scikit_learns():
    x = load_digits().data + np.random.default_rng(0).normal(size=(1797, 64))
    theirs = SpectralClustering(10, affinity="nearest_neighbors", random_state=0).fit_predict(x)
    assert adjusted_rand_score(spectral_clusters(x, 10, 10, 0), theirs) > 0.98


def test_the_classifier_on_wide_embeddings_is_as_good_as_scikit_learns():
    (x, _), z = planted(200, (300, 2), noise=8)
    rows = Dataset({"x": x}, labels=(z[:, 0] > 0).astype(str))
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[:60], rows.labels[:60])
    case = Case(rows.rows(slice(60, None)), 0, training=lambda: rows.rows(slice(60)))
    assert measure("classifier_accuracy", {}, case) > theirs.score(x[60:], rows.labels[60:]) - 0.02


@pytest.mark.parametrize("n", [45, 900])
def test_the_svm_score_is_scikit_learns(n):
    x, labels = (part[:n] for part in load_digits(return_X_y=True))
    theirs = cross_val_score(
        LinearSVC(dual=False, tol=1e-8), minmax_scale(x, (-1, 1)), labels, cv=KFold(3)
    )
    case = Case(Dataset({"x": x}, labels=labels.astype(str)), 0)
    assert measure("svm_accuracy", {}, case) == pytest.approx(theirs.mean(), abs=0.002)


def runs(values):
    rows = [
        {
            "method": "m",
            "top_k": k,
            "seed": seed,
            "split": split,
            "metric": "svm_accuracy",
            "view": "x",
            "value": value,
        }
        for (split, k), per_seed in values.items()
        for seed, value in enumerate(per_seed)
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("by", "chosen"), [("tune", [1, 2, 1]), ("reported", [2, 2, 2]), ("other_seeds", [1, 2, 2])]
)
def test_each_protocol_chooses_on_what_it_says(by, chosen):
    table = runs(
        {
            ("tune", 1): [2, 1, 2],
            ("tune", 2): [1, 2, 1],
            ("test", 1): [1, 1, 1],
            ("test", 2): [9, 0, 0],
        }
    )
    kept = select(
        table,
        ["top_k"],
        {"metric": "svm_accuracy", "higher_is_better": True, "parameters": ["top_k"], "by": [by]},
        "test",
    )
    assert list(kept.query("split == 'test'").sort_values("seed")["top_k"]) == chosen


def test_a_summary_has_the_t_interval_and_counts_collapsed_runs():
    (row,) = summarise(runs({("test", 1): [1, 2, 4, np.nan]}), ["method"]).to_dict("records")
    assert (row["runs"], row["failed"]) == (3, 1)
    assert row["mean"] + row["ci95"] == pytest.approx(
        stats.ttest_1samp([1, 2, 4], 0).confidence_interval().high
    )
    assert "1 collapsed" in tables.spread(row)


def test_loadings_are_correlations_and_real_ones_are_stable():
    (x, y), _ = planted(200, (6, 5), k=1)
    views = [np.c_[x, np.random.default_rng(1).normal(size=(200, 20))], y]
    shared = (model := MCCA(1)).fit_transform(views)
    found = loadings(model, views)
    expected = np.array([stats.pearsonr(column, shared[:, 0])[0] for column in views[0].T])
    assert_allclose(found[0][:, 0], expected, atol=1e-5)
    assert variance_explained(model, views)[0, 0] == pytest.approx(np.mean(expected**2), abs=1e-5)
    stability = (
        bootstrap(MCCA(1), views, shared, np.arange(200), 30)[:, :26, 0] * expected > 0
    ).mean(axis=0)
    assert stability[np.abs(expected) > 0.5].min() == 1
    assert np.median(stability[6:]) < 0.9


def test_a_users_text_stays_text_in_every_table(tmp_path):
    table = pd.DataFrame({"name": [r"a_b & 5% \x|<i>", "=1+1", "-2"], "value": [-1.5, 2, 3]})
    tables.write(table, *(tmp_path / f"t.{kind}" for kind in ("csv", "md", "tex")))
    assert r"a\_b \& 5\% \textbackslash{}x$|$$<$i$>$" in (tmp_path / "t.tex").read_text()
    assert r"a_b \& 5% \\x\|\<i\>" in (tmp_path / "t.md").read_text()
    assert (tmp_path / "t.csv").read_text().splitlines()[2:] == ["'=1+1,2.0", "-2,3.0"]
