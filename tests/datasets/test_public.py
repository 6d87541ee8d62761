from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import defaults, write_xrmb
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import csv
from scipy import sparse

from commonview import CCA
from commonview.datasets import cora, graph, multiview, occlusion, rail, store, synthetic
from commonview.datasets.locations import SOURCES, verify
from commonview.evaluation.clustering import accuracy, k_means
from commonview.evaluation.spectral import spectral_clusters
from commonview.evaluation.subspace import cosines
from commonview.plugins import locate
from commonview.registry import DATASETS

QUICK = {
    "occluded_mnist": {"n_train": 100},
    "cora": {"walks": 1, "walk_length": 5},
    "rail": {"per_class": 50},
}


def files_of(name, request, tmp_path):
    source = DATASETS[name].source
    if source is None:
        return {}
    if name == "xrmb":
        write_xrmb(mirror := tmp_path / "mirror")
    else:
        mirror = request.getfixturevalue("real_data")
    if name == "rail":
        return {"rows.csv": mirror / "rail/massachusetts_extract.csv"}
    for file, entry in SOURCES[source].items():
        verify(mirror / source / file, entry, file)
    return {file: mirror / source / file for file in SOURCES[source]}


@pytest.mark.parametrize("name", [name for name in DATASETS if DATASETS[name].views])
def test_every_dataset_is_as_registered_and_follows_its_seed(name, request, tmp_path):
    data, files = DATASETS[name], files_of(name, request, tmp_path)
    parameters = defaults(data.target) | QUICK.get(name, {})

    def build(seed):
        parts = {}
        for key, part in data.parts.items():
            values = {k: (parameters | part.fixed)[k] for k in defaults(part.target)}
            store.write(path := tmp_path / key, locate(part.target)(files, seed, **values))
            parts[key] = path
        store.write(tmp_path / "data", locate(data.target)(files | parts, seed, **parameters))
        return store.Stored(tmp_path / "data").read()

    first, again, other = (build(seed) for seed in (0, 0, 1))
    assert tuple(first.views) == data.views
    assert sum(x.shape[1] for x in first.views.values()) == data.shape[1]
    assert len(set(first.ids)) == len(first)
    assert (first.labels is not None, bool(first.truth), "test" in first.split) == tuple(
        k in data.has for k in ("labels", "truth", "splits")
    )
    for view, x in first.views.items():
        assert np.isfinite(x).all()
        assert_array_equal(x, again.views[view])
        assert np.array_equal(x, other.views[view]) != data.seeded
    if name in ("mfeat", "salinas_a", "indian_pines"):
        assert list(Counter(first.labels).values()) == [data.shape[0] // 7] * 7


@pytest.mark.parametrize(
    ("name", "shape", "widths"),
    [("BBCSport", (544, 5), [3183, 3203]), ("100Leaves", (1600, 100), [64, 64, 64])],
)
def test_a_benchmark_has_its_published_size_and_shuffled_rows(name, shape, widths, request):
    data = multiview.build(files_of("multiview", request, None), 0, set=name)
    assert (len(data), data.notes["n_components"]) == shape
    assert [x.shape[1] for x in data.views.values()] == widths
    assert (np.diff(data.labels) != 0).mean() > 0.5


def test_a_stored_dataset_reads_back_by_split_across_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_CELLS_PER_GROUP", 70)
    data = synthetic.build({}, 0, n_samples=20).rows(np.random.default_rng(0).permutation(60))
    store.write(tmp_path / "data", data)
    tune, expected = store.Stored(tmp_path / "data").read("tune"), data.rows(data.split == "tune")
    assert_array_equal(tune.views["y"], expected.views["y"])
    assert_array_equal(tune.truth["x"], expected.truth["x"])
    assert list(tune.ids) == list(map(str, expected.ids))


def test_synthetic_sources_correlate_by_rho_and_cca_scores_as_published():
    truth = synthetic.build({}, 0, rho=0.7, n_samples=20_000).truth
    assert_allclose(truth["x"].T @ truth["y"] / 60_000, 0.7 * np.eye(2), atol=0.02)
    distances = []
    for seed in range(100):
        data = synthetic.build({}, seed).rows(slice(400))
        each = CCA(ridge=0).fit(views := list(data.views.values())).transform_views(views)
        distances += [1 - cosines(z, t)[0] for z, t in zip(each, data.truth.values(), strict=True)]
    # Table 1 at ρ = 0.9 is a single draw, so it should lie among the middle 90% of ours.
    assert np.quantile(distances, 0.05) < 0.342 < np.quantile(distances, 0.95)


def test_boxes_are_whole_rectangles_with_the_stated_sides():
    images = occlusion.add_boxes(np.zeros((500, 28, 28)), 1, (3, 9), np.random.default_rng(0))
    heights, widths = images.any(2).sum(1), images.any(1).sum(1)
    assert set(heights) == set(widths) == set(range(3, 10))
    assert_array_equal(images.sum((1, 2)), heights * widths)
    assert images[:, [0, -1]].any((0, 2)).all()  # boxes reach both edges


def test_pairs_share_class_and_split_but_not_the_image():
    rows = np.arange(600)
    labels, split = rows % 3, np.array(["train", "test"])[rows // 300]
    images = np.broadcast_to((0.4 + rows / 1000).astype(np.float32)[:, None, None], (600, 28, 28))
    data = occlusion.occluded_pairs(images, labels, split, 0, (3, 9), 0)
    partner = np.round((data.views["y"].max(1) - 0.4) * 1000).astype(int)
    assert_array_equal(labels[partner], labels)
    assert_array_equal(split[partner], split)
    assert (partner == rows).mean() < 0.05


def test_raw_and_cca_on_real_mnist_are_within_three_points_of_the_paper(request, tmp_path):
    data = locate(DATASETS["occluded_mnist"].target)(
        files_of("occluded_mnist", request, tmp_path), 0, boxes=2
    )
    train, test = data.rows(slice(50_000)), data.rows(slice(60_000, None))
    model = CCA(10, ridge=0.1, scaling="center").fit(list(train.views.values()))
    for z, published in [
        (test.views["x"], 0.345),
        (model.transform_views([test.views["x"], None])[0], 0.660),
    ]:
        assert accuracy(test.labels, spectral_clusters(z, 10, 10, 0), "majority") == pytest.approx(
            published, abs=0.03
        )


def adjacency(edges):
    n = np.max(edges) + 1
    half = sparse.csr_array((np.ones(len(edges)), tuple(np.transpose(edges))), (n, n))
    return (half + half.T).tocsr().sign()


def test_walks_follow_node2vecs_second_order_probabilities():
    # Having come from 0 to 1: 0 is a return, 2 adjoins 0, and 3 is further away.
    paths = graph.random_walks(
        adjacency([(0, 1), (0, 2), (1, 2), (1, 3)]), 30_000, 3, 0.25, 2, np.random.default_rng(0)
    )
    third = paths[(paths[:, 0] == 0) & (paths[:, 1] == 1), 2]
    assert_allclose(np.bincount(third) / len(third), np.array([4, 0, 1, 0.5]) / 5.5, atol=0.015)


@pytest.mark.parametrize("method", ["walks", "line"])
def test_node_embeddings_separate_planted_communities(method):
    rng = np.random.default_rng(0)
    labels = np.arange(150) // 50
    links = adjacency(
        np.argwhere(
            np.triu(rng.random((150, 150)) < np.where(labels == labels[:, None], 0.2, 0.005), 1)
        )
    )
    z = (
        graph.line(links, 16, rng)
        if method == "line"
        else graph.skip_gram(graph.random_walks(links, 10, 40, 1, 1, rng), 16, 5, 0)
    )
    assert accuracy(labels, k_means(z, 3, 0), "one_to_one") > 0.95


def test_netmf_factorises_deepwalks_matrix():
    links = adjacency([(i, i + 1) for i in range(11)] + [(0, 2), (3, 9)])
    degrees = links.sum(axis=1)
    step = links.toarray() / degrees[:, None]
    mean = sum(np.linalg.matrix_power(step, r) for r in (1, 2, 3)) / 3
    left, values, _ = np.linalg.svd(np.log(np.maximum(degrees.sum() * mean / degrees, 1)))
    assert_allclose(abs(graph.netmf(links, 3, 4)), abs(left * values)[:, :4], atol=1e-4)


def test_cora_has_its_published_size(request, tmp_path):
    links = cora.citations(files_of("cora", request, tmp_path))
    assert (links.shape[0], links.nnz / 2) == (2708, 5278)


@pytest.mark.parametrize("copy", ["portal", "kaggle"])
def test_rail_at_full_size_with_the_real_header(copy, real_data, tmp_path):
    header = (real_data / "rail/header_portal_2024.csv").read_text().strip().split(",")
    n, rng = 240_000, np.random.default_rng(0)
    killed = (rng.random(n) < 0.08).astype(int)
    values = {
        "Report Year": rng.integers(1975, 2025, n),
        "Temperature": rng.choice([20, 70, 442], n),
        "Visibility Code": 2,
        "Weather Condition Code": 3,
    }
    values |= {
        "Train Speed": 10 + 40 * killed,
        "Number of Locomotive Units": 1,
        "Number of Cars": rng.integers(99, size=n),
    }
    values |= {"Total Killed Form 57": killed, "Narrative": 'HIT, THEN "LEFT"\nTHE SCENE'}
    if copy == "kaggle":
        header = [name + " For Reporting Railroad" * name.endswith(" Killed") for name in header]
    table = pd.DataFrame(values)
    csv.write_csv(
        pa.table(
            {name: table[name] if name in table else pa.nulls(n, pa.string()) for name in header}
        ),
        tmp_path / "rows.csv",
    )
    records = rail.accidents({}, 0, file=str(tmp_path / "rows.csv"))
    assert len(records) == ((table["Report Year"] <= 2021) & (table["Temperature"] < 442)).sum()
    store.write(tmp_path / "part", records)
    drawn = rail.build({"accidents": tmp_path / "part"}, 0)
    assert Counter(drawn.labels) == {"fatal": 500, "not fatal": 500}
    assert_array_equal(drawn.views["environment"][:, 1] == 50, drawn.labels == "fatal")


def test_asking_for_more_accidents_than_exist_gives_the_counts(request, tmp_path):
    store.write(
        tmp_path / "part", rail.accidents(files_of("rail", request, tmp_path), 0, file=None)
    )
    with pytest.raises(ValueError, match=r"per_class is 500.*fatal: 6\d, not fatal: 9\d\d"):
        rail.build({"accidents": tmp_path / "part"}, 0)
