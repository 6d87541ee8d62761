"""What linear methods share: one matrix of weights per view, and the choice of a ridge."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import brentq

from commonview.errors import InputError
from commonview.methods.base import Estimator
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding, combine
from commonview.methods.spectra import Spectra

SAMPLES_PER_DIMENSION = 10


@estimator
class LinearEstimator(Estimator):
    """View n embeds as its scaled, centred features times `weights_[n]`.

    Parameters
    ----------
    n_components : int
        The dimension of the embedding.

    Attributes
    ----------
    weights_ : list of ndarray
        For each view, scaled features × components.
    """

    n_components: int = 2

    linear: ClassVar[bool] = True

    def _set_maps(
        self, spectra: Spectra, coefficients: list[np.ndarray], mixing: np.ndarray
    ) -> None:
        self.weights_ = [b.weights(c) for b, c in zip(spectra.bases, coefficients, strict=True)]
        self.mixing_ = mixing

    def _centred(self, arrays: list[Any]) -> list[Any]:
        scaled = self._scaled(arrays)
        if self.scaling != "none":
            return scaled
        return [
            None if x is None else x - s.mean for x, s in zip(scaled, self.scalers_, strict=True)
        ]

    def _project(self, arrays: list[Any]) -> Embedding:
        pairs = zip(self._centred(arrays), self.weights_, strict=True)
        each = [None if x is None else x @ weights for x, weights in pairs]
        return combine(each, self.mixing_), each


@estimator
class Ridged(Estimator):
    """The ridge of CCA and its relatives.

    Parameters
    ----------
    ridge : float or "auto"
        λ, added to the covariance of each view's scaled features. 0 is the textbook method;
        "auto" leaves each view ten samples per effective dimension.
    """

    _: KW_ONLY
    ridge: float | str = "auto"


def choose_ridges(spectra: Spectra, ridge: float | str) -> tuple[list[float], list[np.ndarray]]:
    """Each view's ridge λ, and how much it keeps of each coordinate: variance / (variance + λ).

    "auto" is the smallest ridge that leaves ten samples per effective dimension, which is the
    sum of what is kept. It looks at one view at a time, so it cannot favour a chance correlation.
    """
    budgets = np.maximum(spectra.present.sum(axis=1) / SAMPLES_PER_DIMENSION, 1)
    spectrum = [basis.variances for basis in spectra.bases]
    ridges = [
        ridge_for(v, budget) if ridge == "auto" else float(ridge)
        for v, budget in zip(spectrum, budgets, strict=True)
    ]
    return ridges, [v / (v + each) for v, each in zip(spectrum, ridges, strict=True)]


def ridge_for(variances: np.ndarray, dimensions: float) -> float:
    """The smallest ridge that leaves at most this many effective dimensions."""
    if len(variances) <= dimensions:
        return 0.0

    def excess(log_ridge: float) -> float:
        return (variances / (variances + np.exp(log_ridge))).sum() - dimensions

    return float(np.exp(brentq(excess, np.log(variances[-1]) - 30, np.log(variances.sum()) + 1)))


def weights_per_view(view_weights: Any, n_views: int) -> np.ndarray:
    if view_weights is None:
        return np.ones(n_views)
    if len(view_weights) != n_views:
        raise InputError(f"view_weights has {len(view_weights)} entries for {n_views} views.")
    return np.array(view_weights, float)
