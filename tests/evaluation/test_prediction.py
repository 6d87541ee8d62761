"""Heads, the predictor, and its score."""

import numpy as np
import pytest
from helpers import planted, without_views
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeCV
from sklearn.metrics import balanced_accuracy_score

from commonview import GFA, MCCA, Predictor, SparseCCA, assess_predictor, load, read_views
from commonview.evaluation.heads import _RIDGES, Block, fit_head


def mean_scores(found, metric):
    return found.scores.query("metric == @metric").groupby("candidate")["value"].mean()


@pytest.mark.parametrize("width", [8, 200])
def test_a_head_is_scikit_learns_tuned_ridge(width):
    (x, _), z = planted(60, (width, 1), noise=2)
    head, left_out = fit_head([Block(x)], z[:, 0], np.arange(60))
    ridges = _RIDGES * np.linalg.norm(x - x.mean(axis=0), 2) ** 2
    expected = RidgeCV(ridges, store_cv_results=True).fit(x, z[:, 0])
    assert_allclose(head([x + 1])[:, 0], expected.predict(x + 1), atol=1e-6)
    assert_allclose(
        (left_out[:, 0] - z[:, 0]) ** 2,
        expected.cv_results_[:, ridges == expected.alpha_][:, 0],
        atol=1e-6,
    )


def test_the_score_of_noise_is_chance_though_the_best_candidate_looks_better():
    chosen, picked = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        views, y = [rng.normal(size=(40, 30)) for _ in range(3)], np.arange(40) % 2
        scores = mean_scores(assess_predictor(Predictor(), views, y), "balanced_accuracy")
        chosen.append(scores["The predictor"])
        picked.append(scores.max())
    assert abs(np.mean(chosen) - 0.5) < 0.06 < np.mean(picked) - np.mean(chosen)


def test_groups_keep_a_patient_from_predicting_itself():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), 4)
    views = [rng.normal(size=(30, 60))[patient] + 0.3 * rng.normal(size=(120, 60)) for _ in "ab"]
    y = rng.normal(size=30)[patient]
    leaky, kept = (
        mean_scores(assess_predictor(Predictor(), views, y, groups=groups), "r2")["The predictor"]
        for groups in (None, patient)
    )
    assert leaky > 0.7 and kept < 0.1


def test_views_that_each_know_half_are_combined_and_either_serves_alone():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(700, 2))
    views = [z[:, [j]] + 0.3 * rng.normal(size=(700, 10)) for j in range(2)]
    y, train = z.sum(axis=1), [x[:200] for x in views]
    scores = mean_scores(assess_predictor(Predictor(), train, y[:200]), "r2")
    assert scores["The best of several views"] > 0.95 > 0.6 > scores["The best single view"]
    alone = Predictor().fit(train, y[:200]).predict([None, views[1][200:]])
    assert np.std(alone - z[200:, 1]) < 0.3


def test_it_learns_from_incomplete_and_unlabelled_samples_and_is_saved_whole(tmp_path):
    views, z = planted(300, (6, 5, 4))
    batch = np.array(list("pq"))[np.arange(300) % 2]
    views = without_views([x + 4 * (batch == "p")[:, None] for x in views], 0.6)
    truth = np.array(["low", "mid", "high"], object)[np.digitize(z[:, 0], [-0.5, 1])]
    y = np.where(np.arange(300) < 200, truth, None)
    model = Predictor({"MCCA": MCCA(), "GFA": GFA()}).fit(views, y, covariates=batch)
    model.save(tmp_path / "predictor")
    found = load(tmp_path / "predictor").predict_proba(views, batch)
    assert_allclose(found, model.predict_proba(views, batch), atol=1e-9)
    assert_allclose(found.sum(axis=1), 1)
    assert_array_equal(np.array(model.classes_)[found.argmax(axis=1)], model.predict(views, batch))
    assert balanced_accuracy_score(truth[200:], model.predict(views, batch)[200:]) > 0.7


def test_a_class_of_one_sample_does_not_stop_the_folds():
    views, z = planted(60)
    y = np.where(np.arange(60) == 0, "rare", np.where(z[:, 0] > 0, "up", "down"))
    found = assess_predictor(Predictor(), views, y).held_out
    assert list(found["truth"]) == list(y) and found["prediction"][0] != "rare"


def test_new_tumours_without_protein_are_classified(real_data):
    def read(part, *views):
        folder = real_data / "samples/breast_tcga"
        labels = {"file": folder / f"{part}_meta.csv", "column": "subtype"}
        return read_views({v: folder / f"{part}_{v}.csv.gz" for v in views}, labels=labels)

    old, new = read("train", "mirna", "mrna", "protein"), read("test", "mirna", "mrna")
    methods = {"MCCA": MCCA(5), "Sparse CCA": SparseCCA(5), "GFA": GFA()}
    predicted = Predictor(methods).fit(old.views, old.labels).predict(new.views)
    assert 1 - balanced_accuracy_score(new.labels, predicted) <= 0.08
