"""Other people's classes in the library."""

import json
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import PairedAxes, planted
from numpy.testing import assert_allclose
from safetensors.numpy import save_file
from sklearn.base import clone
from sklearn.decomposition import PCA

from commonview import CCA, DCCA, Adapter, InputError, explain, load, permutation_test
from commonview.methods.adapter import build
from commonview.plugins import locate

VIEWS, FACTORS = planted()


class Mine(CCA):
    pass


class Ordinary(CCA):
    def __init__(self, power=1 / 20, **others):
        super().__init__(**others)
        self.power = power


@dataclass(repr=False, eq=False)
class OwnMeaning(DCCA):
    rho: float = 7  # a dataset's rho is at most 1


class Joint:
    """One embedding of the views side by side, which it may return once for each."""

    def __init__(self, copies=0):
        self.copies = copies

    def fit(self, views):
        self.pca = PCA(2).fit(np.hstack(views))

    def transform(self, views):
        z = self.pca.transform(np.hstack(views))
        return [z] * self.copies or z


class Returns:
    def __init__(self, function):
        self.function = function

    def fit(self, views): ...

    def transform(self, views):
        return self.function(views)


@pytest.mark.parametrize(
    "model", [Mine(3), Ordinary(n_components=3), OwnMeaning(3, epochs=2)], ids=repr
)
def test_a_subclass_is_cloned_and_saved_and_opens_only_with_its_class(model, tmp_path):
    model = clone(model).fit(VIEWS)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model", method=type(model))
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert_allclose(loaded.transform(VIEWS), model.transform(VIEWS)[:, :3])
    for wrong in (None, PairedAxes):
        with pytest.raises(InputError, match=f"'{type(model).__name__}'.*method="):
            load(tmp_path / "model", method=wrong)


@pytest.mark.parametrize("key", ["class", "plugin"])
def test_a_models_file_cannot_have_anything_imported(key, tmp_path):
    model = {key: "this:s", "given": {"dict": {}}, "learned": {"dict": {}}}
    save_file(
        {}, tmp_path / "model", {"commonview": json.dumps({"format_version": 2, "model": model})}
    )
    with pytest.raises(InputError):
        load(tmp_path / "model")
    assert "this" not in sys.modules


def test_a_model_that_needs_pickle_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="holds a PCA"):
        Adapter(Joint()).fit(VIEWS).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_an_overridden_transform_is_what_gets_scored():
    class Cubed(CCA):
        def transform(self, views):
            return super().transform(views) ** 3

    ((shared, _),) = build(Cubed, {}, {}).fit(VIEWS).embed_blocks(VIEWS)
    assert_allclose(shared, CCA().fit_transform(VIEWS) ** 3)


@pytest.mark.parametrize("copies", [0, 2])
def test_a_joint_embedding_makes_no_link_and_finds_a_true_one(copies):
    def p_value(views):
        return permutation_test(Joint(copies), views).p_values[0]

    unrelated = [[planted(seed=seed)[0][0], VIEWS[1]] for seed in range(1, 21)]
    assert sum(p_value(views) <= 0.05 for views in unrelated) <= 3
    assert abs(Adapter(Joint(copies)).fit(unrelated[0]).score(unrelated[1])) < 0.2
    assert p_value(VIEWS) <= 0.05


@pytest.mark.parametrize(
    "target",
    [
        "cca_zoo.linear:PLS",
        "cca_zoo.linear:GCCA",
        "cca_zoo.linear:TCCA",
        "cca_zoo.sparse:PMDCCA",
        "cca_zoo.sparse:SpanCCA",
        "cca_zoo.nonparametric:KCCA",
        "cca_zoo.nonparametric:KGCCA",
    ],
)
def test_cca_zoos_estimators_give_their_own_numbers_and_are_tested(target):
    pytest.importorskip("cca_zoo")
    model = build(locate(target), {"scaling": "none"}, {"n_components": 2, "random_state": 0})
    theirs = clone(model.method).fit(VIEWS).transform(VIEWS)
    assert_allclose(np.abs(model.fit(VIEWS).transform_views(VIEWS)), np.abs(theirs), atol=1e-8)
    assert permutation_test(model, VIEWS).p_values[0] <= 0.05


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda views: views[0].T, "a row for each of the 200 samples"),
        (lambda views: views * 2, "one embedding or one per view"),
        (lambda views: None, "one embedding or one per view"),
        (lambda views: views[0] * np.nan, "NaN"),
        (lambda views: 1 / 0, "Returns.transform failed: ZeroDivisionError"),
    ],
)
def test_a_faulty_method_is_named_with_its_fault(function, cause):
    with pytest.raises(InputError, match=cause):
        Adapter(Returns(function)).fit(VIEWS)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda views: views, "does not look for shared"),
        (lambda views: np.ones((len(views[0]), 2)), "scores that vary"),
        (lambda views: np.tile(np.hstack(views), 10), "up to 100 components"),
    ],
)
def test_a_method_that_cannot_be_tested_says_why(function, reason):
    test = explain(Adapter(Returns(function)).fit(VIEWS), VIEWS).significance
    assert test["p_value"].isna().all() and test["note"].str.contains(reason).all()
