"""What every registered method must do."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import planted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import commonview
from commonview import CCA, MCCA, join_views, load
from commonview.parameters import RULES
from commonview.registry import CORE_DEFAULT, DATASETS, METHODS, METRICS, resolve
from commonview.sources import REQUIRED, defaults

VIEWS, FACTORS = planted()


@pytest.fixture(params=METHODS)
def model(request):
    method = METHODS[request.param]
    quick = {"epochs": 15, "hidden": (8,)} if method.deep else {}
    return resolve(method.target)(**quick | (CORE_DEFAULT if method.core else {}))


def frames(views):
    ids = [f"s{i}" for i in range(len(views[0]))]
    return [pd.DataFrame(x, ids, [f"f{j}" for j in range(x.shape[1])]) for x in views]


def test_a_sample_embeds_the_same_alone_as_among_others(model):
    model.fit(VIEWS)
    assert_allclose(
        model.transform([x[7:8] for x in VIEWS]), model.transform(VIEWS)[7:8], atol=1e-4
    )


def test_a_clone_gives_the_same_numbers_and_leaves_the_input_alone(model):
    views = [x.copy() for x in VIEWS]
    assert_array_equal(model.fit_transform(views), clone(model).fit_transform(views))
    assert_array_equal(views[0], VIEWS[0])


@pytest.mark.parametrize("scaling", ["standard", "center", "gaussian", "joint_gaussian", "none"])
def test_a_saved_model_loads_whole(model, scaling, tmp_path):
    model.set_params(scaling=scaling).fit(frames(VIEWS)).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert_allclose(loaded.transform(frames(VIEWS)), model.transform(VIEWS), atol=1e-5)


def test_a_view_embeds_without_the_others(model):
    each = model.fit(VIEWS).transform_views([VIEWS[0], None])
    assert each[1] is None
    assert_allclose(each[0], model.transform_views(VIEWS)[0], atol=1e-9)
    assert np.isfinite(model.transform([VIEWS[0], None])).all()


def test_a_missing_cell_takes_the_training_mean(model):
    model.fit(VIEWS)
    holed, filled = VIEWS[0][:5].copy(), VIEWS[0][:5].copy()
    holed[2, 1], filled[2, 1] = np.nan, VIEWS[0][:, 1].mean()
    assert_allclose(model.transform([holed, None]), model.transform([filled, None]), atol=1e-5)


def test_rows_and_columns_of_dataframes_are_matched_by_name(model):
    x, y = frames(VIEWS)
    expected = clone(model).fit_transform(VIEWS)
    model.fit([x, y.sample(frac=1, random_state=0)])
    assert_allclose(model.transform([x.iloc[:, ::-1], y]), expected, atol=1e-4)


def test_unit_length_gives_unit_rows(model):
    assert_allclose(
        np.linalg.norm(model.set_params(unit_length=True).fit_transform(VIEWS), axis=1), 1
    )


def test_the_manifold_step_separates_rings_also_for_new_samples():
    points, ring = make_circles(600, noise=0.03, factor=0.4, random_state=0)
    model = MCCA(2, manifold_components=2).fit([points[:400], points[:400, ::-1]])
    clusters = KMeans(2, random_state=0).fit_predict(model.transform([points[400:], None]))
    assert adjusted_rand_score(ring[400:], clusters) == 1


def test_bad_input_is_refused_with_its_cause(model):
    x, y = VIEWS
    with pytest.raises(NotFittedError):
        model.transform(VIEWS)
    for views, cause in [
        ([x, y[1:]], "200, 199 rows"),
        ([x], "two views"),
        ([x, np.where(y > 3, np.inf, y)], "View 1: column . holds an infinite"),
        ([x, np.ones_like(y)], "View 1: every column is constant"),
        ([frames([x])[0], frames([y])[0].rename(index={"s3": "other"})], "other, s3"),
        ([x, frames([y])[0].assign(note="text")], "not numbers: note"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(views)
    with pytest.raises(ValueError, match="expects 6"):
        model.fit(VIEWS).transform([y, y])
    with pytest.raises(ValueError, match="Did you mean 'standard'"):
        model.set_params(scaling="standrad").fit(VIEWS)


def test_it_feeds_a_pipeline(model):
    labels = FACTORS[:, 0] > 0
    pipeline = make_pipeline(model, LogisticRegression()).fit(VIEWS, labels)
    expected = LogisticRegression().fit(z := clone(model).fit_transform(VIEWS), labels).predict(z)
    assert_array_equal(pipeline.predict(VIEWS), expected)


def test_grid_search_prefers_a_ridge_on_wide_views():
    views, _ = planted(60, (40, 40), noise=2)
    search = GridSearchCV(CCA(), {"ridge": [0, "auto"]}, cv=3).fit(join_views(views))
    assert search.best_params_ == {"ridge": "auto"}


@pytest.mark.parametrize("name", ["id", "Unnamed: 0", "anything"])
def test_a_leftover_row_number_is_no_feature(name):
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.normal(size=(200, 3))).assign(**{name: np.arange(200)}) for _ in "xy")
    assert CCA(1).fit([x, y]).correlations_[0] < 0.3


def test_a_row_of_nan_is_a_sample_that_lacks_the_view(model):
    x, y = VIEWS[0].copy(), VIEWS[1].copy()
    y[:50], x[49] = np.nan, np.nan
    complete = clone(model).fit([x[50:], y[50:]])
    embedded = model.fit_transform([x, y])
    assert_allclose(embedded[50:], complete.transform([x[50:], y[50:]]), atol=1e-4)
    assert_allclose(embedded[:49], complete.transform([x[:49], None]), atol=1e-4)
    assert np.isnan(embedded[49]).all() and np.isnan(model.transform_views([x, y])[1][:50]).all()


def test_views_can_be_named_and_one_can_be_a_vector():
    x, _ = frames(VIEWS)
    y = x["f0"] - 2 * x["f1"]
    model = CCA(1, ridge=0).fit({"x": x, "y": y})
    assert_allclose(model.correlations_, 1)
    assert_allclose(model.transform({"y": y.to_numpy()}), model.transform([None, y]))


def test_dataframes_go_through_the_policy_for_files():
    x, y = frames(VIEWS)
    expected = CCA().fit(VIEWS).correlations_
    size = pd.Series(np.random.default_rng(1).normal(size=200), x.index)
    saved = []
    for frame in (x, y[::-1]):
        frame = frame.assign(size=size)
        frame.loc["Gesamt"] = frame.sum()
        saved.append(
            frame.rename_axis("barcode").reset_index().rename_axis("Unnamed: 0").reset_index()
        )
    with pytest.warns(UserWarning, match="left out (size|Gesamt)"):
        model = CCA().fit(saved)
    assert_allclose(model.correlations_, expected)
    assert_allclose(model.transform(saved)[:200], model.transform(VIEWS))
    assert "View 0: the ids are in 'barcode'." in model.remarks_


def test_numeric_ids_pair_dataframes_and_a_gene_named_ids_stays():
    x, y = (pd.DataFrame(v).assign(mouse=1000 + 7 * np.arange(200)) for v in VIEWS)
    shuffled = y.sample(frac=1, random_state=0).reset_index(drop=True)
    model = CCA().fit([x.rename(columns={0: "IDS"}), shuffled])
    assert_allclose(model.correlations_, CCA().fit(VIEWS).correlations_)


def test_an_id_column_matches_shuffled_dataframes():
    x, y = (frame.rename_axis("id").reset_index() for frame in frames(VIEWS))
    shuffled = y.sample(frac=1, random_state=0).reset_index(drop=True)
    assert_allclose(CCA().fit([x, shuffled]).correlations_, CCA().fit(VIEWS).correlations_)


def test_other_files_and_newer_formats_are_refused(tmp_path, monkeypatch):
    pd.DataFrame().to_pickle(tmp_path / "pickle")
    with pytest.raises(ValueError, match="not a commonview model"):
        load(tmp_path / "pickle")
    with monkeypatch.context() as patch:
        patch.setattr("commonview.methods.storage.FORMAT_VERSION", 99)
        MCCA().fit(VIEWS).save(tmp_path / "future")
    with pytest.raises(ValueError, match="newer"):
        load(tmp_path / "future")


@pytest.mark.parametrize(
    "entry", [*METHODS.values(), *DATASETS.values(), *METRICS.values()], ids=lambda e: e.target
)
def test_defaults_read_from_source_are_the_real_ones(entry):
    target = resolve(entry.target)
    found = {
        name: REQUIRED if p.default is p.empty else p.default
        for name, p in inspect.signature(target).parameters.items()
        if inspect.isclass(target) or p.kind is p.KEYWORD_ONLY
    }
    assert defaults(entry.target) == found
    assert found.keys() <= RULES.keys()


def test_planning_imports_nothing_heavy_and_linear_methods_no_torch():
    script = """
import sys, commonview.study.plan, commonview.study.session, commonview.jobs.workers
assert not {"numpy", "sklearn", "torch", "snakemake"} & sys.modules.keys()
from commonview import CCA, AugmentedPARAFAC2, load, permutation_test
import commonview.jobs.fit, commonview.jobs.score, commonview.jobs.explain
assert not {"torch", "snakemake"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert {"CCA", "IDCCAE", "rademacher_bound"} <= set(dir(commonview))
