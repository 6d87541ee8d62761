"""Covariates are learned on the training rows, stored, and applied to new ones."""

import numpy as np
import pandas as pd
import pytest
from helpers import planted
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from commonview import CCA, DCCA, MCCA, PARAFAC2, PCA, InputError, load, permutation_test

TRAIN, NEW = slice(150), slice(150, None)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"batch": rng.choice(["p", "q", "r"], 200), "age": rng.normal(50, 9, 200)})
    design = pd.get_dummies(table, drop_first=True).to_numpy(float)
    return [x + design @ rng.normal(size=(3, x.shape[1])) for x in planted()[0]], table, design


def rows(views, part):
    return [x[part] for x in views]


@pytest.mark.parametrize("method", [CCA, MCCA, PARAFAC2, PCA])
def test_new_samples_are_adjusted_by_the_training_rows_regression(method, data):
    views, table, design = data
    by_hand = [x - LinearRegression().fit(design[TRAIN], x[TRAIN]).predict(design) for x in views]
    expected = method(2).fit(rows(by_hand, TRAIN)).transform(rows(by_hand, NEW))
    model = method(2).fit(rows(views, TRAIN), covariates=table[TRAIN])
    assert_allclose(model.transform(rows(views, NEW), table[NEW]), expected, atol=1e-5)


@pytest.mark.parametrize("model", [CCA(2), DCCA(2, hidden=(4,), epochs=3)])
def test_a_saved_model_keeps_its_covariates(model, data, tmp_path):
    views, table, _ = data
    expected = model.fit_transform(views, covariates=table)
    model.save(tmp_path / "model.safetensors")
    again = load(tmp_path / "model.safetensors")
    assert_allclose(again.transform(views, table[["age", "batch"]]), expected)
    with pytest.raises(InputError, match="adjusts for"):
        again.transform(views)
    with pytest.raises(InputError, match="'age', which the covariates lack"):
        again.transform(views, table[["batch"]])


def test_covariates_are_matched_to_the_views_by_id(data):
    views, table, _ = data
    ids = pd.Index([f"S{i}" for i in range(200)])
    frames = [pd.DataFrame(x, ids).add_prefix(name) for x, name in zip(views, "ab", strict=True)]
    shuffled = table.set_axis(ids).sample(frac=1, random_state=0)
    expected = CCA(2).fit_transform(views, covariates=table)
    assert_allclose(CCA(2).fit_transform(frames, covariates=shuffled), expected, atol=1e-8)


def test_a_new_batch_is_centred_on_itself_if_it_has_enough_samples(data):
    views, table, _ = data
    model, new = (
        CCA(2).fit(rows(views, TRAIN), covariates=table[TRAIN]),
        table[NEW].assign(batch="s"),
    )
    with pytest.warns(match="centred on their own samples"):
        plain, shifted = (model.transform([x[NEW] + shift for x in views], new) for shift in (0, 9))
    assert_allclose(plain, shifted, atol=1e-8)
    with pytest.raises(InputError, match="has not seen 's' of the covariate 'batch'"):
        model.transform(rows(views, slice(2)), new[:2])


def test_numbered_batches_are_classes():
    rng, batch = np.random.default_rng(0), np.repeat(np.arange(1, 9), 10)
    views = [x + 5 * rng.normal(size=(9, x.shape[1]))[batch] for x in planted(80)[0]]
    named = CCA(2).fit_transform(views, covariates=batch.astype(str))
    assert_allclose(CCA(2).fit_transform(views, covariates=batch), named, atol=1e-8)


def test_a_class_for_every_sample_is_refused():
    with pytest.raises(InputError, match="leave nothing to learn from"):
        CCA(2).fit(planted(30)[0], covariates=[f"S{i}" for i in range(30)])


def test_a_batch_shift_is_a_link_until_it_is_a_covariate():
    rng, batch = np.random.default_rng(0), np.arange(80) % 2
    views = [rng.normal(size=(80, p)) + 2 * batch[:, None] for p in (8, 6)]
    assert permutation_test(CCA(2), views).n_significant() == 1
    assert permutation_test(CCA(2), views, covariates=batch).n_significant() == 0
