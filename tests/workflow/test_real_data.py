"""Studies of incomplete, sparse and clustered tables."""

import numpy as np
import pandas as pd
import pytest
from helpers import write_tables

from benchmarks.scenarios import add_factor, noise
from commonview import load
from commonview.datasets.store import Stored


def test_samples_that_lack_a_view_are_kept_and_scored_by_every_method(project):
    dataset = write_tables(project.folder, 150, (8, 6, 7))
    for name, lost in (("a", slice(0, 40)), ("c", slice(30, 70))):
        table = pd.read_csv(file := project.folder / f"{name}.csv", dtype={"sample": str})
        table = table.set_index("sample").sort_index()
        table = np.exp(2 * table) if name == "c" else table
        table.drop(table.index[lost]).to_csv(file)
    methods = {"raw": {}, "mcca": {}, "gfa": {}, "parafac2": {}, "dcca": {"epochs": 30}}
    study = {"dataset": dataset, "methods": methods, "seeds": 1, "permutations": 99, "bootstrap": 2}
    project.configure({"studies": {"s": study}})
    project.run()
    learned = {m: load(project.files(f"{m}.safetensors")[0]).n_samples_ for m in list(methods)[1:]}
    assert learned == {"mcca": 140, "gfa": 150, "parafac2": 80, "dcca": 80}
    for file in project.files("embeddings.parquet"):
        shared = Stored(file).read().views["shared"]
        assert len(shared) == 150 and np.isfinite(shared).all()
    assert project.metrics("s").query("metric == 'classifier_accuracy'")["value"].min() > 0.7
    assert project.table("s", "significance").query("method == 'mcca'")["samples"].eq(140).all()
    assert "Samples that lack a view (70 of 150) are kept" in (text := project.report())
    assert "Trained on the complete samples alone: PARAFAC2, DCCA" in text
    assert "Scaling of c: as skewed abundances" in text and "Scaling of a: as ordinary" in text


def test_the_findings_name_a_sparse_link_that_cca_misses(project):
    rng = np.random.default_rng(0)
    for name, x in zip("ab", add_factor(rng, noise(rng, 100, (5000, 2000)), 15, 0.6), strict=True):
        np.save(project.folder / f"{name}.npy", x)
    dataset = {"name": "tables", "views": {"a": "a.npy", "b": "b.npy"}}
    study = {"dataset": dataset, "methods": ["cca", "sparse_cca"], "seeds": 1, "bootstrap": 2}
    project.configure({"studies": {"s": study | {"permutations": 199, "figures": []}}})
    project.run()
    assert "share at least 1 component" in project.report() and "second look" in project.report()
    table = project.table("s", "loadings").query("method == 'sparse_cca' and component == 1")
    assert (table.groupby("view").head(15)["weight"] != 0).mean() > 0.8


def test_tables_can_be_clustered_on_all_rows(project):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=200)
    for name, half in zip("ab", divmod(labels, 2), strict=True):
        np.save(project.folder / f"{name}.npy", rng.normal(size=(200, 12)) + 3 * half[:, None])
    pd.DataFrame({"kind": np.array(list("wxyz"))[labels]}).to_csv(
        project.folder / "y.csv", index=False
    )
    dataset = {"name": "tables", "views": {"a": "a.npy", "b": "b.npy"}, "folds": False}
    dataset["labels"] = {"file": "y.csv", "column": "kind"}
    study = {"dataset": dataset, "methods": ["best_view", "graph_fusion"], "seeds": 1}
    project.configure({"studies": {"s": study | {"permutations": 19, "bootstrap": 2}}})
    project.run()
    assert set(project.metrics("s")["split"]) == {"train"}
    ranks = project.table("s", "ranks").set_index("Method")
    assert list(ranks["k-means accuracy, rank"].items()) == [
        ("Graph fusion", 1),
        ("Best single view", 2),
    ]
    assert list(ranks["k-means accuracy"]) == pytest.approx([1, 0.5], abs=0.12)


def test_the_benchmark_fetches_only_its_sets_and_ranks_the_methods(project, real_data):
    dataset = {"name": "multiview", "grid": {"set": ["3Sources", "MSRC-v5"]}}
    study = {"dataset": dataset, "methods": ["raw", "graph_fusion"], "seeds": 1}
    project.configure({"data_mirror": str(real_data), "studies": {"s": study}})
    project.run()
    assert len(project.files("*.mat")) == 2
    scores = project.metrics("s").query("metric == 'kmeans_ari'")
    expected = scores.groupby("set")["value"].rank(ascending=False).groupby(scores["method"]).mean()
    assert sorted(project.table("s", "ranks")["k-means ARI, rank"]) == sorted(expected)
    assert "Over the 2 sets" in project.report()
