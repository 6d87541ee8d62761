"""Group factor analysis."""

import numpy as np
import pandas as pd
import pytest
from helpers import without_views
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from commonview import GFA, read_views

ACTIVE = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [1, 0, 0]], bool).T


def simulated(n=200, widths=(80, 60, 40), active=ACTIVE, density=1.0, seed=0):
    """Views in unit noise, their factors, and their loadings."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, active.shape[1]))
    shapes = [(p, active.shape[1]) for p in widths]
    each = zip(shapes, active, strict=True)
    weights = [rng.normal(size=s) * on * (rng.random(s) < density) for s, on in each]
    return [z @ w.T + rng.normal(size=(n, len(w))) + 5 for w in weights], z, weights


def holed(views, share=0.15):
    rng = np.random.default_rng(1)
    return [np.where(rng.random(x.shape) < share, np.nan, x) for x in views]


def matches(found, z):
    return np.abs(np.corrcoef(z.T, found.T)[: z.shape[1], z.shape[1] :])


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_which_views_each_factor_is_in_and_switches_off_the_rest(seed):
    views, z, weights = simulated(seed=seed)
    model = GFA(8).fit(holed(without_views(views, 0.5)))
    assert model.n_factors_ == 4 and not model.transform(views)[:, 4:].any()
    likeness = matches(model.transform(views)[:, :4], z)
    assert likeness.max(axis=1).min() > 0.95
    found = model.variance_explained_[:, likeness.argmax(axis=1)]
    assert_array_equal(found > 0, ACTIVE)
    shares = [(w**2 / (1 + (w**2).sum(axis=1, keepdims=True))).mean(axis=0) for w in weights]
    assert_allclose(found, shares, atol=0.07)
    assert likeness[3].argmax() == 3, "a view's own factor comes after the shared ones"


def test_sparse_factors_of_the_same_views_are_told_apart():
    views, z, _ = simulated(widths=(200, 100), active=np.ones((2, 3)), density=0.2)
    assert matches(GFA(6).fit_transform(views)[:, :3], z).max(axis=1).min() > 0.97


def test_noise_has_no_factor():
    views = [np.random.default_rng(p).normal(size=(100, p)) for p in (300, 50)]
    model = GFA(3).fit(views)
    assert model.n_factors_ == 0 and not model.transform(views).any()
    assert_allclose(model.impute([None, views[1]])[0][0], views[0].mean(axis=0), atol=1e-5)


def test_imputation_is_nearly_that_of_the_true_model():
    views, _, weights = simulated(400)
    given = holed(without_views(views, 0.5))
    x, w, full = np.hstack(given), np.vstack(weights), np.hstack(views)
    best = np.empty_like(x)
    for i, seen in enumerate(~np.isnan(x)):
        posterior = np.linalg.solve(np.eye(4) + w[seen].T @ w[seen], w[seen].T @ (x[i, seen] - 5))
        best[i] = w @ posterior + 5
    found, lost = np.hstack(GFA(8).fit(given).impute(given)), np.isnan(x)
    assert_array_equal(found[~lost], x[~lost])
    assert np.std((found - full)[lost]) < 1.03 * np.std((best - full)[lost])


@pytest.mark.parametrize("kind", ["log", "counts", "gaussian"])
def test_imputed_values_are_in_the_views_units_with_covariates_put_back(kind):
    rng = np.random.default_rng(0)
    batch = np.arange(200) % 2
    logs = [(x - 5) / 3 + batch[:, None] * rng.normal(size=x.shape[1]) + 5 for x in simulated()[0]]
    views = [np.exp(x) for x in logs]
    if kind == "counts":
        depth = rng.lognormal(0, 1, (200, 1))
        views = [rng.poisson(x * depth).astype(float) + 1 for x in views]
    views = logs if kind == "gaussian" else views
    given = holed(views)
    found = GFA(6, scaling=kind).fit(given, covariates=batch).impute(given, batch)[0]
    ratios = np.log(found / views[0])[np.isnan(given[0])]
    assert abs(ratios.mean()) < 0.1 and ratios.std() < (0.1 if kind == "gaussian" else 0.5)


def test_named_tables_come_back_with_their_ids_and_columns():
    frames = {
        name: pd.DataFrame(x, [f"s{i}" for i in range(200)]).add_prefix(name)
        for name, x in zip("abc", simulated()[0], strict=True)
    }
    found = GFA(6).fit(frames).impute({"b": frames["b"]})
    pd.testing.assert_frame_equal(found["b"], frames["b"])
    assert found["c"].corrwith(frames["c"]).mean() > 0.6


def test_rare_genes_and_shallow_cells_do_not_decide_the_factors(real_data):
    files = {"protein": "adt_counts.csv", "rna": "rna_counts.csv.gz"}
    data = read_views({name: real_data / "samples/pbmc" / file for name, file in files.items()})
    views = [x.to_numpy() for x in data.views.values()]
    a, b = GFA().fit([x[::2] for x in views]).transform_views([x[1::2] for x in views])
    assert matches(a[:, :3], b[:, :3]).diagonal().min() > 0.7  # myeloid, B and NK cells


def test_it_says_when_it_has_not_converged():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert GFA(max_iter=3).fit(simulated()[0]).converged_ is False
