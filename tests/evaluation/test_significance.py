"""What `permutation_test` and `explain` promise of one dataset."""

import numpy as np
import pandas as pd
import pytest
from helpers import planted
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.scenarios import NETWORK, add_factor, noise, third_view
from commonview import CCA, MCCA, PARAFAC2, PCA, InputError, explain, permutation_test, read_views
from commonview.evaluation.flips import Flipped, cross_products
from commonview.evaluation.independence import IndependentRows


def test_p_values_never_fall_and_never_reach_zero():
    p = permutation_test(CCA(5), planted(200, (10, 8))[0], n_permutations=99).p_values
    assert p[0] == p[1] == 1 / 100 and p[2] > 0.05
    assert (np.diff(p) >= 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_asking_for_more_components_costs_no_power(seed):
    rng = np.random.default_rng(seed)
    views = add_factor(rng, noise(rng, 80, (12, 9)), 6, 0.45)
    assert len({permutation_test(CCA(k), views).p_values[0] for k in (1, 3, 9)}) == 1


def test_the_verdict_hardly_depends_on_the_seed(real_data):
    folder = real_data / "samples/breast_tcga"
    views = read_views(
        {v: folder / f"train_{v}.csv.gz" for v in ("mrna", "mirna", "protein")}
    ).views
    tests = [permutation_test(MCCA(5), views, 499, seed) for seed in range(3)]
    assert np.ptp([test.p_values for test in tests], axis=0).max() < 0.02
    assert_array_equal(tests[0].correlations, tests[1].correlations)


def test_the_quoted_correlation_is_that_of_new_samples():
    views, _ = planted(20_400, (30, 20), noise=3)
    train, new = [x[:400] for x in views], [x[400:] for x in views]
    a, b = CCA(2).fit(train).transform_views(new)
    expected = [np.corrcoef(a[:, j], b[:, j])[0, 1] for j in range(2)]
    test = permutation_test(CCA(2), train)
    assert_allclose(test.correlations[np.argsort(test.components)], expected, atol=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_a_component_of_one_view_alone_is_not_taken_for_the_shared_one(seed):
    rng = np.random.default_rng(seed)
    views = add_factor(rng, noise(rng, 150, (60, 20)), 10, 1)
    add_factor(rng, views[:1], 50, 3, start=10)  # PARAFAC2 puts this one first
    found = explain(PARAFAC2(3).fit(views), views, n_permutations=199, n_bootstrap=0)
    test = found.significance.set_index("component")
    assert test.loc[2, "p_value"] < 0.01 and test.loc[2, "correlation"] > 0.7
    assert test["p_value"].idxmin() == 2
    drivers = found.loadings.query("driver and component == 2")
    assert {f"column_{j + 1}" for j in range(10)} <= set(drivers["feature"])


def test_a_component_that_cannot_be_tested_says_so():
    views = noise(np.random.default_rng(0), 100, (8, 1))
    test = permutation_test(MCCA(3), [*planted(100, (1, 1), k=1)[0], views[1]])
    assert test.p_values[0] < 0.01 and np.isnan(test.p_values[-1])
    assert "no room" in test.notes[-1]


def test_a_view_of_one_column_hides_no_component_of_the_others():
    views = third_view(1, 1)(np.random.default_rng(0))["views"]
    test = permutation_test(MCCA(4), views)
    assert_array_equal(test.view_p_values[:2] <= 0.05, [[True, True, True], [True, True, False]])


def test_shuffled_proteins_take_no_part_and_drive_nothing(real_data):
    folder = real_data / "samples/breast_tcga"
    views = read_views(
        {v: folder / f"train_{v}.csv.gz" for v in ("mrna", "mirna", "protein")}
    ).views
    protein = views["protein"]
    views["protein"] = protein.sample(frac=1, random_state=0).set_axis(protein.index)
    found = explain(MCCA(5).fit(views), views, n_permutations=199, n_bootstrap=0)
    assert set(found.parts.query("p_value <= 0.05")["view"]) == {"mrna", "mirna"}
    assert set(found.loadings.query("driver")["view"]) == {"mrna", "mirna"}


def test_drivers_have_the_signs_of_their_weights():
    rng = np.random.default_rng(0)
    z, weights = rng.normal(size=(300, 1)), np.array([2, -1, 1, 0, 0, 0])
    views = [x + z * weights for x in noise(rng, 300, (6, 6))]
    table = explain(CCA(1).fit(views), views, n_bootstrap=5).loadings
    signs = np.sign(table["loading"]) * table["driver"]
    assert_array_equal(signs * signs[0], np.tile(np.sign(weights), 2))


@pytest.mark.parametrize(
    ("model", "sizes", "needed"), [(CCA(2), [54, 3, 3], 6), (NETWORK, [10] * 8, 10)]
)
def test_too_few_groups_is_said_before_fitting(model, sizes, needed, monkeypatch):
    monkeypatch.delattr("commonview.methods.base.Estimator._fit_views")
    groups = np.repeat(np.arange(len(sizes)), sizes)
    with pytest.raises(InputError, match=f"too few groups for any finding: {len(sizes)}.*{needed}"):
        permutation_test(model, planted(len(groups))[0], groups=groups)


def test_a_method_without_shared_components_is_refused():
    with pytest.raises(InputError, match="does not look for shared components"):
        permutation_test(PCA(2), planted()[0])


@pytest.mark.parametrize("kind", ["metadata", "total", "missing", "order"])
def test_a_component_is_related_to_what_made_it(kind):
    rng = np.random.default_rng(0)
    views, batch = noise(rng, 120, (30, 20)), rng.integers(2, size=120)
    cause = {"metadata": batch, "order": np.linspace(0, 2, 120)}.get(kind, rng.random(120))[:, None]
    if kind == "missing":
        views = [np.where(rng.random(x.shape) < 0.8 * cause, np.nan, x + 6 * cause) for x in views]
    else:
        views = [
            x + 3 * cause * (1 if kind == "total" else (-1) ** np.arange(x.shape[1])) for x in views
        ]
    metadata = pd.DataFrame({"batch": np.array(["p", "q"])[batch], "age": rng.normal(size=120)})
    found = explain(CCA(1).fit(views), views, metadata=metadata, n_permutations=99, n_bootstrap=0)
    strong = set(found.follows.query("share > 0.5 and p_value < 0.05")["kind"])
    assert kind in strong
    assert found.follows.query("name == 'age'")["share"].item() < 0.1
    assert strong <= {kind, "total"}


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(0, 3))
def test_independent_rows_are_uncorrelated_and_free_of_the_covariates(seed, size, width):
    rng = np.random.default_rng(seed)
    units, design = np.arange(24) // size, rng.normal(size=(24, width))
    rows = IndependentRows(units, design)
    matrix = rows(np.eye(24))
    assert_allclose(matrix @ matrix.T, np.eye(23 - width) / size, atol=1e-10)
    assert_allclose(rows(np.c_[np.ones(24), design]), 0, atol=1e-10)


@given(
    st.integers(0, 1000),
    st.sampled_from([12, 150]),
    st.sampled_from([(5, 3), (1, 4), (4, 1), (9, 4, 6)]),
)
def test_a_flip_gives_the_top_eigenvalue_of_the_flipped_views(seed, n, widths):
    rng = np.random.default_rng(seed)
    views, bundles = noise(rng, n, widths), np.arange(n) // 2
    signs = rng.choice(np.float32([-1, 1]), (len(views), 1, n // 2))
    flipped = [x * own[0, bundles, None] for x, own in zip(views, signs, strict=True)]
    expected = np.linalg.eigvalsh(cross_products(flipped))[-1]
    assert_allclose(Flipped(views, bundles)(signs), expected, rtol=1e-3)


def test_a_feature_in_larger_units_does_not_pass_for_the_row_totals():
    views = planted(100, (8, 6), k=1)[0]
    views[0][:, 0] *= 1000
    found = explain(CCA(1).fit(views), views, n_permutations=19, n_bootstrap=0)
    assert list(found.follows.query("kind == 'total'")["name"]) == ["view_1"]
