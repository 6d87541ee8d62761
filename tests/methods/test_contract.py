"""What every registered method must do."""

import inspect
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import PairedAxes, planted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import commonview
from commonview import CCA, MCCA, Adapter, join_views, load
from commonview.parameters import RULES
from commonview.plugins import locate
from commonview.registry import CORE_DEFAULT, DATASETS, METHODS, METRICS

VIEWS, FACTORS = planted()


@pytest.fixture(params=[*METHODS, "plug-in"])
def model(request):
    if request.param == "plug-in":
        return Adapter(PairedAxes())
    method = METHODS[request.param]
    quick = {"epochs": 15, "hidden": (8,)} if method.deep else {}
    quick |= {"n_components": 2} if request.param == "gfa" else {}
    return locate(method.target)(**quick | (CORE_DEFAULT if method.core else {}))


def frames(views):
    ids = [f"s{i}" for i in range(len(views[0]))]
    return [pd.DataFrame(x, ids, [f"f{j}" for j in range(x.shape[1])]) for x in views]


def share_recovered(model):
    """The least R² of a planted factor on new samples, from the shared embedding or any view's."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(500, 2))
    views = [np.repeat(factors, p, axis=1) + 0.5 * rng.normal(size=(500, 2 * p)) for p in (3, 4)]
    train, test = ([x[rows] for x in views] for rows in (slice(400), slice(400, None)))
    each = [model.fit(train).transform(test), *model.transform_views(test)]
    fits = [LinearRegression().fit(z, factors[400:]).predict(z) for z in each]
    return min(r2_score(factors[400:], fit, multioutput="raw_values").min() for fit in fits)


def test_it_recovers_the_planted_factors(model):
    longer = {"epochs": 150, "learning_rate": 0.01} if model.deep else {}
    assert share_recovered(model.set_params(**longer)) > 0.6


def test_a_method_that_returns_ones_fails_that():
    class Ones(CCA):
        def _project(self, arrays):
            shared, each = super()._project(arrays)
            return np.ones_like(shared), list(map(np.ones_like, each))

    assert share_recovered(Ones()) < 0.01


def test_output_can_be_a_dataframe_with_the_samples_ids(model):
    x, y = frames(VIEWS)
    expected = clone(model).fit_transform(VIEWS)
    found = clone(model.set_output(transform="pandas")).fit_transform(views=[x, y[::-1]])
    assert found.index.equals(x.index)
    assert list(found) == list(model.fit(VIEWS).get_feature_names_out())
    assert_allclose(found, expected, atol=1e-4)
    assert get_tags(model).input_tags.allow_nan and get_tags(model).transformer_tags


def test_pandas_output_everywhere_changes_no_explanation():
    expected = commonview.explain(MCCA().fit(VIEWS), VIEWS, n_bootstrap=2).loadings
    with config_context(transform_output="pandas"):
        assert list(MCCA().fit_transform(VIEWS)) == ["mcca0", "mcca1"]
        found = commonview.explain(MCCA().fit(VIEWS), VIEWS, n_bootstrap=2).loadings
    pd.testing.assert_frame_equal(found, expected)


def test_numpy_values_work_as_parameters(model, tmp_path):
    model.set_params(unit_length=True, manifold_components=2)
    expected = clone(model).fit_transform(VIEWS)
    given = model.get_params(deep=False).items()
    model.set_params(**{k: np.array(v)[()] for k, v in given if isinstance(v, int | float | tuple)})
    model.fit(VIEWS).save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model", PairedAxes).transform(VIEWS), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["PARAFAC2", "AugmentedMCCA", "DCCA"])
def test_a_random_state_seeds_a_fit_and_is_saved(name, tmp_path):
    first, again = (getattr(commonview, name)(random_state=np.random.RandomState(1)) for _ in "ab")
    first.fit(VIEWS).save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").transform(VIEWS), again.fit_transform(VIEWS))


def test_a_sample_embeds_the_same_alone_as_among_others(model):
    model.fit(VIEWS)
    assert_allclose(
        model.transform([x[7:8] for x in VIEWS]), model.transform(VIEWS)[7:8], atol=1e-4
    )


def test_a_clone_gives_the_same_numbers_and_leaves_the_input_alone(model):
    views = [x.copy() for x in VIEWS]
    assert_array_equal(model.fit_transform(views), clone(model).fit_transform(views))
    assert_array_equal(views[0], VIEWS[0])


@pytest.mark.parametrize(
    "scaling", ["standard", "center", "gaussian", "joint_gaussian", "none", ["log", "auto"]]
)
def test_a_saved_model_loads_whole(model, scaling, tmp_path):
    model.set_params(scaling=scaling).fit(frames(VIEWS)).save(tmp_path / "model")
    loaded = load(tmp_path / "model", method=PairedAxes)
    assert loaded.get_params() | {"method": None} == model.get_params() | {"method": None}
    assert_allclose(loaded.transform(frames(VIEWS)), model.transform(VIEWS), atol=1e-5)


def test_a_view_embeds_without_the_others(model):
    each = model.fit(VIEWS).transform_views([VIEWS[0], None])
    assert each[1] is None
    assert_allclose(each[0], model.transform_views(VIEWS)[0], atol=1e-9)
    assert np.isfinite(model.transform([VIEWS[0], None])).all()


def test_a_missing_cell_takes_the_training_mean(model):
    if isinstance(model, commonview.GFA):
        pytest.skip("it leaves the cell out of the likelihood, which test_gfa.py checks")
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
    used = np.arange(200) != 49 if model.fewest_views == 1 else np.arange(200) >= 50
    complete = clone(model).fit([x[used], y[used]])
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
def test_every_built_in_parameter_has_a_rule(entry):
    assert inspect.signature(locate(entry.target)).parameters.keys() <= {
        *RULES,
        "files",
        "seed",
        "case",
    }


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_the_registry_knows_which_methods_need_complete_samples(method):
    assert method.incomplete == (locate(method.target).fewest_views is not None)


@pytest.mark.parametrize("name", commonview.__all__)
def test_an_export_is_visible_to_editors_and_explains_its_parameters(name):
    thing = getattr(commonview, name)
    assert f"import {name} as {name}\n" in inspect.getsource(commonview)
    assert inspect.getdoc(thing)
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return
    methods = ["fit", "transform", "transform_views", "score", "save", "predict", "predict_proba"]
    methods = [method for method in methods if hasattr(thing, method)]
    for part in (thing, *(getattr(thing, method) for method in methods)):
        documented = set(re.findall(r"(?m)^\**(\w+)(?: : |$)", inspect.getdoc(part)))
        assert inspect.signature(part).parameters.keys() - documented <= {"self", "held"}


def test_planning_imports_nothing_heavy_and_linear_methods_no_torch():
    script = """
import sys, commonview.study.wiring
assert not {"numpy", "sklearn", "torch", "snakemake"} & sys.modules.keys()
from commonview import CCA, AugmentedPARAFAC2, load, permutation_test
import commonview.jobs.fit, commonview.jobs.score, commonview.jobs.explain
assert not {"torch", "snakemake"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert {"CCA", "IDCCAE", "rademacher_bound"} <= set(dir(commonview))
