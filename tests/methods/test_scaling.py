"""Automatic scaling: what it picks, and what each choice promises."""

import numpy as np
import pytest
from helpers import planted
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer

from commonview import CCA, DCCA, InputError, Raw, load, permutation_test
from commonview.methods.counts import stabilise
from commonview.methods.kinds import scaling_for
from commonview.methods.preparation import Preparation

N = 300


def counts(rng, width, mean, depth=1.0, logs=0.0):
    return rng.poisson(depth * mean * rng.lognormal(0, 1, width) * np.exp(logs), (N, width))


def depths(rng, sd=0.6):
    return rng.lognormal(0, sd, (N, 1))


def z(rng, width=1):
    return rng.normal(size=(N, width))


KINDS = {
    "normal": ("standard", lambda r: z(r, 20)),
    "positive": ("standard", lambda r: 100 + 10 * z(r, 20)),
    "ratings": ("standard", lambda r: np.clip(np.round(3 + z(r) + z(r, 20)), 1, 5)),
    "scores": ("standard", lambda r: np.round(100 + 12 * z(r) + 15 * z(r, 12))),
    "genotypes": ("standard", lambda r: r.binomial(2, r.uniform(0.1, 0.5, 300), (N, 300))),
    "pixels": ("standard", lambda r: load_digits().data),
    "clinic": ("standard", lambda r: np.round(np.hstack([70 + 8 * z(r, 6), 40 * np.exp(z(r))]))),
    "bulk": ("counts", lambda r: counts(r, 200, 500, depths(r, 0.2), 0.2 * z(r, 200))),
    "flat_rates": ("counts", lambda r: r.poisson(30 * depths(r, 0.2), (N, 12))),
    "cells": ("counts", lambda r: counts(r, 500, 0.02 * r.lognormal(0, 2.5, 500), depths(r))),
    "taxa": ("counts", lambda r: counts(r, 200, 50, depths(r), z(r, 200)) * (z(r, 200) > 1.3)),
    "words": ("tfidf", lambda r: counts(r, 500, 0.03, depths(r))),
    "word_sets": ("tfidf", lambda r: r.random((N, 500)) < 0.01),
    "metabolites": ("log", lambda r: np.exp(5 + z(r, 30))),
    "shares": ("log", lambda r: r.dirichlet(np.full(20, 0.5), N)),
    "few_counts": ("log", lambda r: counts(r, 3, 20, logs=z(r, 3))),
    "flags": ("binary", lambda r: r.random((N, 40)) < 0.2),
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("holes", [0, 0.05])
def test_it_tells_kinds_of_data_apart(name, holes):
    expected, make = KINDS[name]
    x = make(rng := np.random.default_rng(0)).astype(float)
    assert scaling_for(np.where(rng.random(x.shape) < holes, np.nan, x)) == expected


def test_ordinary_data_is_scaled_exactly_as_by_default():
    views, _ = planted()
    assert_array_equal(CCA(scaling="auto").fit_transform(views), CCA().fit_transform(views))


@given(st.integers(0, 3000), st.floats(0.001, 1))
def test_a_count_becomes_the_mean_harmonic_number_of_its_subsamples(count, share):
    left = np.arange(count + 1)
    harmonic = special.digamma(left + 1) + np.euler_gamma
    expected = stats.binom.pmf(left, count, share) @ harmonic
    assert_allclose(stabilise(np.array([[count]]), np.array([share])), expected, atol=1e-4)


@pytest.mark.parametrize("mean", [0.1, 2, 40])
@pytest.mark.parametrize("ratio", [0.05, 1, 1.9])
def test_its_expected_value_is_the_same_at_any_depth(mean, ratio):
    values = np.arange(3000)
    found = stabilise(values[None], np.array([ratio]))[0] @ stats.poisson.pmf(values, mean / ratio)
    assert_allclose(found, np.log(mean) + np.euler_gamma + special.exp1(mean), atol=1e-3)


@pytest.mark.parametrize("mean", [0.02, 1, 100])
def test_depth_alone_is_no_link_though_standardising_makes_it_one(mean):
    rng = np.random.default_rng(0)
    depth = depths(rng)
    depth[:4] = 1e-3  # all but empty
    views = [counts(rng, width, mean, depth) for width in (300, 200)]
    assert permutation_test(CCA(1), views).correlations[0] > 0.7
    test = permutation_test(CCA(1, scaling="auto"), views)
    assert abs(test.correlations[0]) < 0.2 and test.p_values[0] > 0.05


def test_logs_are_taken_before_covariates_are_removed():
    rng = np.random.default_rng(0)
    batch, (views, _) = np.arange(200) % 2, planted()
    logs = [x + 2 * batch[:, None] for x in views]
    batch = np.array(["a", "b"])[batch]
    found = CCA(scaling="auto").fit(list(map(np.exp, logs)), covariates=batch)
    assert found.scaling_ == ["log", "log"]
    assert_allclose(found.correlations_, CCA().fit(logs, covariates=batch).correlations_, atol=1e-3)
    new = [np.exp(x + rng.normal(size=x.shape[1])) for x in views]
    with pytest.warns(UserWarning, match="New to the model"):
        assert found.score(new, covariates=np.full(200, "c")) > 0.8


def test_text_is_scikit_learns_tf_idf_without_the_mean_document():
    x = KINDS["words"][1](np.random.default_rng(0))
    expected = TfidfTransformer().fit_transform(np.log1p(x)).toarray()
    mean = expected.mean(axis=0)
    expected -= np.outer(expected @ mean, mean) / (mean @ mean)
    assert_allclose(Preparation.fit(x, "tfidf").apply(x), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["bulk", "words", "metabolites", "flags"])
def test_new_rows_are_scaled_as_in_training_also_when_sparse_or_loaded(name, tmp_path):
    x = KINDS[name][1](np.random.default_rng(0))
    model = Raw(scaling="auto").fit([x, x])
    model.save(tmp_path / "model")
    few = [sparse.csr_array(x[:3]), x[:3].astype(float)]
    assert_allclose(load(tmp_path / "model").transform(few), model.transform([x, x])[:3], atol=1e-4)


def test_a_networks_tuning_rows_are_prepared_too():
    views = [np.exp(2 * x) for x in planted(300)[0]]
    model = DCCA(scaling="auto", hidden=(16,), epochs=60, learning_rate=0.01)
    model.fit([x[:200] for x in views], tune=[x[200:] for x in views])
    assert model.history_["tune_correlation"].max() > 0.8


def test_what_cannot_be_a_count_is_refused_by_its_column():
    x = KINDS["bulk"][1](np.random.default_rng(0))
    with pytest.raises(InputError, match=r"View 1: column 0 holds a negative value.*'counts'"):
        CCA(scaling="auto").fit([x, x]).transform([x, x - x.mean(axis=0)])
    with pytest.raises(InputError, match="3 entries for 2 views"):
        CCA(scaling=["log"] * 3).fit([x, x])
