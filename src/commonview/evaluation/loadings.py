"""Which features drive each component, and how stable that is."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from commonview.errors import InputError
from commonview.evaluation.samples import Samples
from commonview.methods.embeddings import standardised
from commonview.methods.scaling import Scaler
from commonview.methods.views import Views, has_view, own_rows

MAX_BOOTSTRAP_ROWS = 10_000


def loadings(model: Any, views: Views, covariates: Any = None) -> list[np.ndarray]:
    """Correlate every feature with every component.

    Parameters
    ----------
    model : Estimator
        A fitted one.
    views : list or dict of arrays or DataFrames
        Only the samples that the method could link are used: those with two views, or with all.
    covariates : DataFrame, Series or array, optional
        Needed if the model has any.

    Returns
    -------
    list of ndarray
        For each view, features × components.
    """
    return correlated(*_features_and_scores(model, views, covariates))


def variance_explained(model: Any, views: Views, covariates: Any = None) -> np.ndarray:
    """Measure the share of each view's standardised variance that a component adds to the earlier.

    Parameters
    ----------
    model : Estimator
        A fitted one.
    views : list or dict of arrays or DataFrames
        Only the samples that the method could link are used: those with two views, or with all.
    covariates : DataFrame, Series or array, optional
        Needed if the model has any.

    Returns
    -------
    ndarray of shape (views, components)
    """
    return added_variance(*_features_and_scores(model, views, covariates))


def _features_and_scores(model: Any, views: Views, covariates: Any) -> tuple[list, np.ndarray]:
    check_is_fitted(model)
    samples = Samples.of(
        model, model._in_fitted_order(views), None, covariates, model.feature_names_
    )
    return feature_scores(samples.adjusted), samples.embed(model._plain())[0]


def feature_scores(views: list[np.ndarray]) -> list[np.ndarray]:
    """The features with missing cells filled, at mean 0 and variance 1 (or 0 if constant).

    A sample that lacks the view stays NaN.
    """
    found = [Scaler.fit(own_rows(x), "standard").apply(x, np.float32) for x in views]
    for x, given in zip(found, views, strict=True):
        x[~has_view(given)] = np.nan
    return found


def correlated(features: list[np.ndarray], shared: np.ndarray) -> list[np.ndarray]:
    """For each view, the correlation of every feature with every component."""
    each = ((own_rows(x), standardised(shared[has_view(x)]).astype(np.float32)) for x in features)
    return [(x.T @ z).astype(float) / len(z) for x, z in each]


def added_variance(features: list[np.ndarray], shared: np.ndarray) -> np.ndarray:
    """Views × components: the share of standardised variance that each adds to those before it."""
    found = np.zeros((len(features), shared.shape[1]))
    for x, shares in zip(features, found, strict=True):
        z, x = standardised(shared[has_view(x)]), own_rows(x)
        varying = np.flatnonzero(z.any(axis=0))[: len(z) - 1]
        uncorrelated, sizes = np.linalg.qr(z[:, varying])
        (r,) = correlated([x], uncorrelated * (np.abs(sizes.diagonal()) > 1e-8))
        shares[varying] = (r**2).sum(axis=0) / x.any(axis=0).sum()
    return found


def bootstrap(
    estimator: Any, views: list[np.ndarray], shared: np.ndarray, units: np.ndarray, count: int
) -> np.ndarray:
    """The loadings of refits on resampled units: refits × all features × components.

    Each refit's components are matched to those of `shared` in order and sign, but not rotated.
    """
    rng = np.random.default_rng(0)
    n = len(shared)
    refits = []
    for _ in range(count):
        times = np.bincount(
            rng.integers(0, units.max() + 1, units.max() + 1), minlength=units.max() + 1
        )
        rows = rng.permutation(np.repeat(np.arange(n), times[units]))[:MAX_BOOTSTRAP_ROWS]
        sample = [x[rows] for x in views]
        try:
            with warnings.catch_warnings(action="ignore"):
                z = standardised(np.asarray(clone(estimator).fit_transform(sample)))
        except InputError:  # too few distinct samples for this many components: no support
            refits.append(np.zeros((sum(x.shape[1] for x in views), shared.shape[1]), np.float32))
            continue
        agreement = standardised(shared[rows]).T @ z
        _, order = linear_sum_assignment(np.abs(agreement), maximize=True)
        z = z[:, order] * np.sign(np.diag(agreement[:, order]))
        refits.append(np.vstack(correlated(feature_scores(sample), z)).astype(np.float32))
    return np.stack(refits)
