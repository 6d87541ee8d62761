"""Sparse CCA."""

from itertools import combinations

import numpy as np
import pytest
from helpers import planted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import scale

from benchmarks.scenarios import add_factor, noise
from commonview import InputError, SparseCCA
from commonview.evaluation.sparse_links import _groups


def test_it_finds_twenty_features_among_thousands_without_being_told():
    found = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        views = add_factor(rng, noise(rng, 600, (5000, 2000)), 20, 0.6)
        model = SparseCCA(1).fit([x[:100] for x in views])
        true = sum(np.count_nonzero(w[:20]) for w in model.weights_)
        found.append(
            [model.score([x[100:] for x in views]), true / 40, true / model.n_selected_.sum()]
        )
    # The true weights give 7.2 / 8.2 = 0.88.
    assert (np.mean(found, axis=0) > [0.84, 0.8, 0.8]).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_fixed_size_reaches_the_best_covariance_of_all_subsets(seed):
    x, y = map(scale, planted(50, (7, 6), noise=2, seed=seed)[0])
    subsets = [(a, b) for a in combinations(range(7), 2) for b in combinations(range(6), 3)]
    best = max(np.linalg.norm(x[:, a].T @ y[:, b], 2) for a, b in subsets)
    u, v = (
        w[:, 0] / np.linalg.norm(w) for w in SparseCCA(1, n_selected=[2, 3]).fit([x, y]).weights_
    )
    assert (np.count_nonzero(u), np.count_nonzero(v)) == (2, 3)
    assert_allclose(x @ u @ (y @ v), best, rtol=0.01)


def test_each_component_gets_its_own_features_in_three_views():
    rng = np.random.default_rng(0)
    views = add_factor(rng, add_factor(rng, noise(rng, 150, (400, 300, 50)), 8, 1.5), 8, 1, 8)
    model = SparseCCA(2, n_selected=8).fit(views)
    for x, w, often, z in zip(
        views,
        model.weights_,
        model.selection_frequencies_,
        model.transform_views(views),
        strict=True,
    ):
        assert_array_equal([np.flatnonzero(own) for own in w.T], np.arange(16).reshape(2, 8))
        assert often[w != 0].min() > 0.8 and often[w == 0].max() < 0.2
        assert_allclose(z, scale(x) @ w, atol=1e-9)


def test_a_weak_link_in_many_features_keeps_many():
    rng = np.random.default_rng(0)
    views = add_factor(rng, noise(rng, 600, (500, 200)), 150, 0.18)
    model = SparseCCA(1).fit([x[:100] for x in views])
    assert model.n_selected_.min() > 50 and model.score([x[100:] for x in views]) > 0.5


def test_a_views_groups_change_sign_with_the_samples_as_the_test_needs():
    rng = np.random.default_rng(0)
    (x,), signs = add_factor(rng, noise(rng, 60, (300,)), 10, 1), rng.choice([-1, 1], (60, 1))
    flipped, groups = _groups(x * signs, 3) * signs, _groups(x, 3)
    assert_allclose(flipped @ flipped.T, groups @ groups.T, atol=1e-5)


def test_sizes_and_components_must_fit_the_views():
    views, _ = planted(widths=(6, 2))
    with pytest.raises(InputError, match="3 entries for 2 views"):
        SparseCCA(n_selected=[1, 2, 3]).fit(views)
    with pytest.raises(InputError, match="span only 2"):
        SparseCCA(3).fit(views)
