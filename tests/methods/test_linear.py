import numpy as np
import pytest
from helpers import planted
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats
from sklearn import decomposition
from sklearn.datasets import load_linnerud
from sklearn.preprocessing import scale

from commonview import CCA, MCCA, PCA, Raw

SHAPES = [(200, (6, 5)), (30, (50, 40)), (30, (50, 4)), (30, (20, 20))]


def textbook(x, y):
    return np.cos(linalg.subspace_angles(x - x.mean(0), y - y.mean(0)))[::-1]


def test_cca_gives_linneruds_published_correlations():
    views = load_linnerud(return_X_y=True)
    assert_allclose(
        CCA(3, ridge=0).fit(views).correlations_, [0.79560815, 0.20055604, 0.07257029], atol=1e-8
    )


@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(2, 8))
def test_cca_scores_are_white_and_correlate_as_the_principal_angles_say(seed, p, q):
    views, _ = planted(60, (p, q), seed=seed)
    a, b = CCA(2, ridge=0).fit(views).transform_views(views)
    assert_allclose(a.T @ a / 60, np.eye(2), atol=1e-8)
    assert_allclose(a.T @ b / 60, np.diag(textbook(*views)[:2]), atol=1e-8)


@pytest.mark.parametrize(("n", "widths"), SHAPES)
def test_ridge_cca_solves_its_eigenproblem(n, widths):
    x, y = map(scale, planted(n, widths)[0])
    roots = [linalg.inv(linalg.sqrtm(v.T @ v / n + 0.3 * np.eye(v.shape[1]))) for v in (x, y)]
    left, values, _ = linalg.svd(roots[0] @ x.T @ y / n @ roots[1])
    model = CCA(2, ridge=0.3).fit([x, y])
    assert_allclose(model.correlations_, values[:2], atol=1e-9)
    assert linalg.subspace_angles(model.weights_[0], roots[0] @ left[:, :2]).max() < 1e-6


@pytest.mark.parametrize("kind", [CCA, MCCA])
@pytest.mark.parametrize("ridge", ["auto", 0.1])
@pytest.mark.parametrize(("n", "widths"), SHAPES)
@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.c_[x, np.full(len(x), 0.1)],
        lambda x: np.c_[x, x[:, :2], 3 * x[:, 0] + 5],
        lambda x: x * np.r_[1e6, np.ones(x.shape[1] - 1)],
        lambda x: x + 1e6,
    ],
    ids=["constant", "duplicate", "scale", "offset"],
)
def test_constants_duplicates_units_and_offsets_change_nothing(kind, ridge, n, widths, change):
    (x, y), _ = planted(n, widths)
    plain, changed = kind(ridge=ridge).fit([x, y]), kind(ridge=ridge).fit([change(x), y])
    assert_allclose(changed.correlations_, plain.correlations_, atol=1e-7)
    assert_allclose(changed.transform([change(x), y]), plain.transform([x, y]), atol=1e-6)


@pytest.mark.parametrize("scaling", ["standard", "center", "none"])
def test_ill_conditioned_and_rank_deficient_views_keep_their_accuracy(scaling):
    (x, y), _ = planted(500, (6, 5))
    rotation = stats.ortho_group.rvs(6, random_state=0)
    hard = x * np.logspace(0, -8, 6) @ rotation * np.logspace(0, 6, 6)
    hard = np.c_[hard, hard[:, 0] - hard[:, 1]]
    for kind in (CCA, MCCA):
        found = kind(5, ridge=0, scaling=scaling).fit([hard, y]).correlations_
        assert_allclose(found, textbook(x, y), atol=1e-6)


def test_rounding_in_float32_is_not_taken_for_a_dimension():
    (x, y), _ = planted(50, (4, 4))
    dependent = np.c_[x, x @ np.random.default_rng(0).normal(size=(4, 10))].astype(np.float32)
    assert_allclose(CCA(4, ridge=0).fit([dependent, y]).correlations_, textbook(x, y), atol=1e-5)


@pytest.mark.parametrize("kind", [CCA, MCCA])
def test_the_default_ridge_tells_wide_noise_from_wide_signal(kind):
    noise, _ = planted(100, (1000, 500), k=0)
    signal, _ = planted(200, (1000, 500), noise=2)
    assert kind().fit(noise).correlations_.max() < 0.3
    assert kind().fit([x[:100] for x in signal]).score([x[100:] for x in signal]) > 0.95


@pytest.mark.parametrize("ridge", [0, 0.5])
@pytest.mark.parametrize(("n", "widths"), [(80, (6, 5, 7)), (30, (12, 14, 9)), (30, (50, 5, 6))])
def test_mcca_is_the_direct_solution_of_equation_1(n, widths, ridge):
    views = [scale(x) for x in planted(n, widths)[0]]
    hats = [x @ linalg.pinvh(x.T @ x + n * ridge * np.eye(x.shape[1])) @ x.T for x in views]
    values, vectors = linalg.eigh(sum(hats))
    model = MCCA(3, ridge=ridge).fit(views)
    v = model.transform(views)
    assert_allclose(model.eigenvalues_, values[:-4:-1], atol=1e-8)
    assert_allclose(np.abs(v.T @ vectors[:, :-4:-1]) / np.sqrt(n), np.eye(3), atol=1e-6)
    for hat, z in zip(hats, model.transform_views(views), strict=True):
        assert_allclose(z, hat @ v, atol=1e-7)


def test_mcca_of_two_views_without_a_ridge_is_cca():
    views, _ = planted()
    cca, mcca = CCA(3, ridge=0).fit(views), MCCA(3, ridge=0).fit(views)
    assert_allclose(mcca.correlations_, cca.correlations_)
    assert_allclose(np.abs(mcca.transform(views)), np.abs(cca.transform(views)), atol=1e-8)


@pytest.mark.parametrize(("n", "widths"), SHAPES)
def test_pca_is_scikit_learns(n, widths):
    views, _ = planted(n, widths)
    model, theirs = PCA(3).fit(views), decomposition.PCA(3, svd_solver="full")
    assert_allclose(
        model.transform(views), theirs.fit_transform(scale(np.hstack(views))), atol=1e-8
    )
    assert_allclose(
        model.transform_views(views)[1], theirs.fit_transform(scale(views[1])), atol=1e-8
    )


def test_gaussian_scaling_gives_the_normal_scores_of_mid_ranks():
    x = np.round(np.exp(planted()[0][0]), 1)
    found = Raw(scaling="gaussian").fit([x, x]).transform_views([x, x])[0]
    assert_allclose(
        found, scale(stats.norm.ppf((stats.rankdata(x, axis=0) - 0.5) / len(x))), atol=1e-9
    )


def test_joint_normal_scores_undo_a_monotone_map_better_than_ranks():
    def error(scaling, seed):
        (x, y), _ = planted(300, (4, 4), noise=0.1, seed=seed)
        found = Raw(scaling=scaling).fit_transform([x**3, np.exp(y)])
        return np.abs(found - scale(np.c_[x, y])).mean()

    errors = {
        s: np.mean([error(s, seed) for seed in range(5)]) for s in ("gaussian", "joint_gaussian")
    }
    assert errors["joint_gaussian"] < 0.8 * errors["gaussian"]


def test_missing_training_cells_count_as_the_mean():
    (x, y), _ = planted()
    x[::7, 0] = x[0, 1] = np.nan
    filled = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    assert_allclose(CCA().fit_transform([x, y]), CCA().fit_transform([filled, y]), atol=1e-9)


@pytest.mark.parametrize("kind", [CCA, MCCA, PCA])
def test_more_components_than_the_data_holds_is_an_error(kind):
    with pytest.raises(ValueError, match="n_components is 12"):
        kind(12).fit(planted()[0])
