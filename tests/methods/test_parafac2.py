import numpy as np
import pytest
from helpers import planted
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from tensorly.decomposition import parafac2
from tensorly.parafac2_tensor import parafac2_to_slices

from commonview import MCCA, PARAFAC2, AugmentedMCCA, AugmentedPARAFAC2, load
from commonview.evaluation.clustering import accuracy, k_means
from commonview.plugins import locate
from commonview.registry import DATASETS


def model_data(widths=(8, 9, 7, 10, 8, 9), rank=3, n=150, noise=0.0):
    rng = np.random.default_rng(0)
    g, h = scale(rng.normal(size=(n, rank))), np.eye(rank) + 0.3 * rng.normal(size=(rank, rank))
    loadings = [
        np.linalg.qr(rng.normal(size=(p, rank)))[0] @ h * rng.uniform(0.3, 2, rank) for p in widths
    ]
    return [g @ b.T + noise * rng.normal(size=(n, len(b))) for b in loadings], g


def relative_error(views, fitted):
    return np.linalg.norm(np.hstack(views) - np.hstack(fitted)) / np.linalg.norm(np.hstack(views))


def test_planted_factors_are_recovered_one_by_one():
    views, g = model_data(noise=0.01)
    found = PARAFAC2(3, scaling="center", embedding="factors").fit_transform(views)
    assert np.abs(g.T @ found / len(g)).max(axis=1).min() > 0.995


@pytest.mark.parametrize(
    ("n", "widths", "rank"),
    [(120, (8, 9, 7), 3), (25, (30, 40, 6), 2), (100, (9, 7), 4), (100, (6, 2, 5), 3)],
)
def test_it_reaches_tensorlys_error_and_reports_its_own_truly(n, widths, rank):
    views = [scale(x) for x in planted(n, widths, k=4)[0]]
    theirs = parafac2([x.T for x in views], rank, random_state=0)
    their_error = relative_error(views, [x.T for x in parafac2_to_slices(theirs, validate=False)])
    model = PARAFAC2(rank, embedding="factors").fit(views)
    g = model.transform(views)
    assert model.converged_
    assert model.reconstruction_error_ == pytest.approx(
        relative_error(views, [g @ b.T for b in model.loadings_])
    )
    assert model.reconstruction_error_ <= their_error + 1e-5


@pytest.mark.parametrize("n", [20, 100])
def test_without_scaling_it_fits_the_uncentred_views_as_tensorly_does(n):
    views = [x + 3 for x in planted(n, (8, 9, 7), k=4)[0]]
    model = PARAFAC2(3, scaling="none", embedding="factors").fit(views)
    fitted = [model.transform(views) @ b.T for b in model.loadings_]
    assert model.reconstruction_error_ == pytest.approx(relative_error(views, fitted))
    errors = parafac2([x.T for x in views], 3, random_state=0, return_errors=True)[1]
    assert model.reconstruction_error_ == pytest.approx(errors[-1], abs=1e-3)


def test_the_loadings_obey_the_parafac2_constraint():
    model = PARAFAC2(3).fit(planted(120, (8, 9, 7), k=4)[0])
    shapes = [np.abs((unit := b / np.linalg.norm(b, axis=0)).T @ unit) for b in model.loadings_]
    assert_allclose(shapes[0], shapes[1], atol=1e-8)
    assert_allclose(shapes[0], shapes[2], atol=1e-8)


def test_the_default_embedding_is_the_principal_scores_of_the_model():
    views, _ = model_data(noise=0.3)
    model = PARAFAC2(3).fit(views)
    scores = model.transform(views)
    fitted = model.set_params(embedding="factors").transform(views) @ np.vstack(model.loadings_).T
    left, values, _ = np.linalg.svd(fitted, full_matrices=False)
    assert_allclose(np.abs(scores), np.abs(left[:, :3] * values[:3]), atol=1e-7)


def test_order_and_signs_do_not_depend_on_the_start():
    views, _ = model_data(noise=0.05)
    a, b = (
        PARAFAC2(3, scaling="center", embedding="factors", random_state=s).fit_transform(views)
        for s in (0, 1)
    )
    assert_allclose(a, b, atol=0.02)


def test_stopping_short_is_reported():
    with pytest.warns(ConvergenceWarning):
        assert not PARAFAC2(3, max_iter=3).fit(model_data(noise=0.3)[0]).converged_


def test_badly_scaled_float32_views_are_solved_in_float64():
    views = [(x * 10.0**i).astype(np.float32) for i, x in enumerate(model_data((8, 9, 7))[0])]
    assert PARAFAC2(3, scaling="center").fit(views).reconstruction_error_ < 1e-4


@pytest.mark.parametrize("name", ["mfeat", "salinas_a"])
def test_real_accuracy_varies_by_at_most_two_points_between_starts(name, real_data):
    files = {p.name: p for p in (real_data / name).iterdir() if p.name != "mfeat-mor"}
    data = locate(DATASETS[name].target)(files, 0)
    embeddings = [
        PARAFAC2(6, n_init=1, random_state=s).fit_transform(list(data.views.values()))
        for s in range(4)
    ]
    assert (
        np.ptp([accuracy(data.labels, k_means(z, 7, 0), "one_to_one") for z in embeddings]) <= 0.02
    )


def test_augmented_mcca_is_mcca_with_g_as_a_view():
    views, _ = planted(150, (8, 9, 7), k=4)
    g = PARAFAC2(4, embedding="factors").fit_transform(views)
    expected = MCCA(2).fit_transform([*views, g])
    assert (
        subspace_angles(AugmentedMCCA(2, aux_components=4).fit_transform(views), expected).max()
        < 1e-6
    )


def test_the_auxiliary_weight_moves_parafac2_from_itself_to_mcca():
    views, _ = planted(150, (8, 9, 7), k=4, noise=1)
    light, heavy = (AugmentedPARAFAC2(2, aux_weight=w).fit_transform(views) for w in (1e-8, 1e4))
    assert subspace_angles(light, PARAFAC2(2).fit_transform(views)).max() < 0.01
    assert subspace_angles(heavy, MCCA(2).fit_transform(views)).max() < 0.01


def test_a_fitted_first_stage_is_reused_if_it_is_the_right_one():
    views, _ = planted()
    first, model = MCCA(3).fit(views), AugmentedPARAFAC2(2, aux_components=3)
    expected = model.fit_transform(views)
    assert model.fit(views, first=first).first_ is first
    assert_allclose(model.transform(views), expected)
    with pytest.raises(ValueError, match="first stage"):
        model.fit(views, first=MCCA(2).fit(views))


@pytest.mark.parametrize("weights", [None, [1, 4, 0.5]])
def test_tensorly_rebuilds_the_views_with_the_models_error(weights, tmp_path):
    views, _ = planted(80, (6, 5, 7), k=3)
    model = PARAFAC2(3, scaling="none", view_weights=weights).fit(views)
    model.save(tmp_path / "model")
    for tensor in (model.to_tensorly(), load(tmp_path / "model").to_tensorly(views)):
        errors = [
            ((s.T - x) ** 2).sum() for s, x in zip(parafac2_to_slices(tensor), views, strict=True)
        ]
        sizes = [(x**2).sum() for x in views]
        relative = np.average(errors, weights=weights) / np.average(sizes, weights=weights)
        assert relative**0.5 == pytest.approx(model.reconstruction_error_, rel=1e-5)
