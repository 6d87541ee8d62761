"""Samples that lack a view."""

import numpy as np
import pytest
from helpers import planted, without_views
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.preprocessing import scale

from commonview import (
    GFA,
    MCCA,
    PARAFAC2,
    AugmentedPARAFAC2,
    GraphFusion,
    InputError,
    SparseCCA,
    explain,
    loadings,
)


@pytest.mark.parametrize("n", [200, 40])
def test_mcca_solves_the_eigenproblem_of_the_observed_rows(n):
    views = without_views(planted(n, (6, 5, 4) if n > 40 else (16, 14, 12))[0], 0.4)
    weights, total, counts = [1, 2, 0.5], np.zeros((n, n)), np.zeros(n)
    for x, weight in zip(views, weights, strict=True):
        has = ~np.isnan(x[:, 0])
        basis = linalg.orth(scale(x[has]))
        total[np.ix_(has, has)] += weight * basis @ basis.T
        counts += weight * has
    values, vectors = linalg.eigh(total, np.diag(counts / sum(weights)))
    model = MCCA(2, ridge=0, view_weights=weights).fit(views)
    assert_allclose(model.eigenvalues_, values[:-3:-1])
    assert_allclose(abs(model.transform(views)), abs(vectors[:, :-3:-1]) * n**0.5, atol=1e-7)


@pytest.mark.parametrize("model", [MCCA(2), GFA(2), SparseCCA(2), GraphFusion(3)], ids=repr)
def test_no_sample_needs_to_be_complete(model):
    views, factors = planted(300, (12, 10, 8))
    embedded = model.fit_transform(without_views(views, 1))
    assert np.cos(linalg.subspace_angles(scale(embedded), scale(factors))).min() > 0.8
    assert model.n_samples_ == 300


def test_a_method_that_needs_complete_samples_names_those_that_do_not():
    with pytest.raises(InputError, match=r"with every view are needed, got 0\. MCCA and GFA"):
        PARAFAC2().fit(without_views(planted(60, (6, 5, 4))[0], 1))


def test_an_augmented_fit_is_the_same_with_a_first_stage_of_more_samples():
    views = without_views(planted(200, (6, 5, 4))[0], 0.3)
    given = AugmentedPARAFAC2().fit(views, first=MCCA().fit(views))
    assert_allclose(given.transform(views), AugmentedPARAFAC2().fit_transform(views))


def test_loadings_and_covariates_use_each_views_own_samples():
    age = np.random.default_rng(0).normal(size=200)
    views = without_views([x + 3 * age[:, None] for x in planted(200, (6, 5, 4))[0]], 0.6)
    model = MCCA().fit(views, covariates=age)
    has = ~np.isnan(views[0][:, 0])
    rest = views[0][has, 0] - np.polyval(np.polyfit(age[has], views[0][has, 0], 1), age[has])
    expected = np.corrcoef(rest, model.transform(views, age)[has, 0])[0, 1]
    assert_allclose(loadings(model, views, age)[0][0, 0], expected, atol=1e-5)
    test = explain(model, views, covariates=age, n_bootstrap=2).significance
    assert (test["p_value"] <= 0.05).all() and (test["samples"] == 200).all()
