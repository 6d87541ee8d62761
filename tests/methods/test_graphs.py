"""GraphFusion and its baselines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize, scale

from commonview import GraphFusion, SingleViews, SpectralConcatenation, load
from commonview.datasets import multiview
from commonview.evaluation.clustering import accuracy, k_means
from commonview.methods.neighbours import Neighbours


def agreement(z, labels):
    return adjusted_rand_score(labels, k_means(z, len(set(labels)), 0))


def blobs(labels, width, rng, size=0.8):
    return rng.normal(size=(len(labels), width)) + size * rng.normal(size=(10, width))[labels]


def test_rings_are_told_apart_also_for_new_samples_with_one_view():
    rng = np.random.default_rng(0)
    ring = rng.integers(2, size=600)
    points = [(1 + ring) * np.exp(2j * np.pi * rng.random(600)) for _ in range(2)]
    views = [np.column_stack([p.real, p.imag]) + 0.05 * rng.normal(size=(600, 2)) for p in points]
    model = GraphFusion(2).fit([x[:400] for x in views])
    assert agreement(model.transform([None, views[1][400:]]), ring[400:]) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_it_joins_views_that_each_know_half_and_distrusts_noise(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=400)
    views = [
        *(blobs(half, 30, rng, 1.2) for half in divmod(labels, 2)),
        rng.normal(size=(400, 200)),
    ]
    model = GraphFusion(4)
    assert agreement(model.fit_transform(views), labels) > 0.9
    assert model.trust_.argmin() == 2
    assert agreement(SingleViews(4).fit(views).transform_views(views)[0], labels) < 0.6


def test_the_order_of_the_rows_changes_no_cluster():
    x, labels = load_digits(n_class=5, return_X_y=True)
    order = np.argsort(labels)
    first, second = (
        k_means(GraphFusion(5).fit_transform([own[:, :32], own[:, 32:]]), 5, 0)
        for own in (x, x[order])
    )
    assert adjusted_rand_score(first[order], second) > 0.98


def test_the_baseline_gives_scikit_learns_spectral_clusters():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=300)
    views = [blobs(labels, p, rng, 0.6) for p in (20, 10)]
    joined = np.hstack([normalize(scale(x)) for x in views])
    expected = SpectralClustering(3, affinity="nearest_neighbors", random_state=0).fit(joined)
    assert agreement(SpectralConcatenation(3).fit_transform(views), expected.labels_) > 0.9


def test_many_samples_use_landmarks_and_approximate_neighbours(monkeypatch, tmp_path):
    monkeypatch.setattr("commonview.methods.graphs.MAX_LANDMARKS", 600)
    monkeypatch.setattr("commonview.methods.neighbours._MOST_EXACT", 100)
    rng = np.random.default_rng(0)
    labels = np.sort(rng.integers(5, size=2000))
    views = [blobs(labels, p, rng) for p in (20, 10)]
    model = GraphFusion(5).fit(views)
    z = model.transform(views)
    assert len(model.embedding_) <= 600 and agreement(z, labels) > 0.9
    model.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").transform(views), z, atol=1e-5)
    points = normalize(views[0])
    found, exact = Neighbours(points)(points[:50], 10)[1], np.argsort(-points[:50] @ points.T)
    assert np.mean([np.isin(a, b[:10]) for a, b in zip(found, exact, strict=True)]) > 0.95


@pytest.mark.parametrize("model", [GraphFusion(5), SpectralConcatenation(5)], ids=repr)
def test_bbcsport_is_clustered_as_well_as_unit_rows_allow(model, real_data):
    data = multiview.build({"BBCSport.mat": real_data / "multiview/BBCSport.mat"}, 0)
    assert (
        accuracy(data.labels, k_means(model.fit_transform(data.views), 5, 0), "one_to_one") > 0.95
    )
