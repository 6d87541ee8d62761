"""PARAFAC2 with the samples as the shared mode (Harshman 1972; eq. 2 of Chen and Papalexakis)."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from commonview.methods.base import Embedding, signs
from commonview.methods.linear import LinearEstimator, weights_per_view
from commonview.methods.parafac2_solver import solve
from commonview.methods.spectra import Spectra


@dataclass(repr=False, eq=False)
class PARAFAC2(LinearEstimator):
    """Minimise Σ wₙ ‖Xₙᵀ − Bₙ G‖², where Bₙ = Qₙ H Sₙ, Qₙ is orthonormal and Sₙ diagonal.

    The work is in float64. With `scaling="none"` the views are not centred, as in tensorly.

    Parameters
    ----------
    n_components : the paper's R. It may exceed a view's width.
    embedding : "scores", the principal scores of the fitted model BG, or "factors", G itself with
        unit variance. Starts that reach the same error can give very different G.
    view_weights : the wₙ; equal by default.
    n_init : the number of starts, of which the best is refined.
    max_iter, tol : stop when an iteration lowers the squared error by less than this fraction.

    Attributes
    ----------
    reconstruction_error_ : ‖X − X̂‖ / ‖X‖ over the scaled, weighted views.
    loadings_ : each Bₙ, features × components, strongest component first.
    n_iter_, converged_

    >>> rng = np.random.default_rng(0)
    >>> g = rng.normal(size=(60, 2))
    >>> views = [g @ rng.normal(size=(2, 5)) for _ in range(2)]
    >>> PARAFAC2(2).fit(views).reconstruction_error_ < 1e-6
    True
    """

    _: KW_ONLY
    embedding: str = "scores"
    view_weights: Sequence[float] | None = None
    n_init: int = 3
    max_iter: int = 10_000
    tol: float = 1e-8
    random_state: int | None = 0

    def _fit(self, arrays: list[np.ndarray]) -> None:
        weights = weights_per_view(self.view_weights, len(arrays))
        self._fit_scalers(arrays)
        spectra = self._spectra(arrays)
        variances = spectra.variances * np.repeat(weights, spectra.ranks)
        total, rank = variances.sum(), self.n_components
        scale = np.sqrt(variances / total)[:, None]

        def times(matrix: np.ndarray) -> np.ndarray:
            return scale * spectra.times(scale * matrix)

        _, leading = spectra.leading(scale[:, 0], 2 * rank, rank)
        rng = np.random.default_rng(self.random_state)
        fit = solve(times, spectra.blocks, leading, rank, self.n_init, self.max_iter, self.tol, rng)
        self.n_iter_, self.converged_ = fit.n_iter, fit.converged
        if not fit.converged:
            message = f"PARAFAC2 did not converge in {fit.n_iter} iterations. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

        # With B = E T and E orthonormal, the model BG is the data projected on E.
        padded = [q @ fit.h * s for q, s in zip(fit.q, fit.s, strict=True)]
        e, t = np.linalg.qr(np.vstack(padded))
        parts = np.split(e, np.cumsum([len(b) for b in padded])[:-1])
        real = np.vstack([part[:r] for part, r in zip(parts, spectra.ranks, strict=True)])
        covariance = real.T @ times(real)
        explained = 2 * np.trace(covariance) - (covariance * (real.T @ real)).sum()
        self.reconstruction_error_ = float(np.sqrt(max(1 - explained, 0)))

        def in_features(stacked: np.ndarray) -> list[np.ndarray]:
            unit = stacked / np.sqrt(spectra.variances)[:, None]
            return [b.loadings(unit[i]) for b, i in zip(spectra.bases, spectra.blocks, strict=True)]

        axes = np.linalg.eigh(covariance)[1][:, ::-1]
        axes = axes * signs(np.vstack(in_features(real @ axes)))
        self.mixing_ = np.stack([axes.T @ part.T @ part @ axes for part in parts])
        self.weights_ = [
            np.sqrt(w) * directions @ np.linalg.pinv(share, 1e-12, hermitian=True)
            for w, directions, share in zip(
                weights, in_features(real @ axes), self.mixing_, strict=True
            )
        ]

        to_g = np.linalg.pinv(t).T
        deviations = np.sqrt((to_g * (covariance @ to_g)).sum(axis=0) * total)
        order = np.argsort(-deviations * np.linalg.norm(t, axis=0))
        loadings = in_features((real @ t * deviations)[:, order])
        flip = signs(np.vstack(loadings))
        self.loadings_ = [b * flip / np.sqrt(w) for b, w in zip(loadings, weights, strict=True)]
        self.scores_to_factors_ = (axes.T @ to_g / deviations)[:, order] * flip

    def _spectra(self, arrays: list[np.ndarray]) -> Spectra:
        if self.scaling != "none":
            return Spectra(arrays, self.scalers_)
        filled = [
            x if s.complete else s.apply(x) for x, s in zip(arrays, self.scalers_, strict=True)
        ]
        about_zero = [
            replace(s, mean=0 * s.mean, variance=s.variance + s.mean**2) for s in self.scalers_
        ]
        return Spectra(filled, about_zero)

    def _centred(self, arrays: list[Any]) -> list[Any]:
        return self._scaled(arrays)

    def _project(self, arrays: list[Any]) -> Embedding:
        shared, each = super()._project(arrays)
        if self.embedding == "scores":
            return shared, each
        to_g = self.scores_to_factors_
        return shared @ to_g, [None if z is None else z @ to_g for z in each]
