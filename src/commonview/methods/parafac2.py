"""PARAFAC2 with the samples as the shared mode (Harshman 1972; eq. 2 of Chen and Papalexakis)."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from commonview.errors import InputError
from commonview.methods.base import Estimator, seed_from
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding, signs
from commonview.methods.linear import LinearEstimator, weights_per_view
from commonview.methods.parafac2_solver import polar, solve
from commonview.methods.spectra import Spectra
from commonview.methods.views import Views, row_blocks


@estimator
class Alternating(Estimator):
    """The settings of PARAFAC2's solver.

    Parameters
    ----------
    n_init : int
        The number of PARAFAC2's starts, of which the best is refined.
    max_iter : int
        The most iterations of a start.
    tol : float
        Stop when an iteration lowers the squared error by less than this fraction.
    random_state : int, RandomState or None
        Seeds the starts.
    """

    _: KW_ONLY
    n_init: int = 3
    max_iter: int = 10_000
    tol: float = 1e-8
    random_state: Any = 0


@estimator
class Factorising(Alternating):
    """A method whose embedding is PARAFAC2's.

    Parameters
    ----------
    embedding : {"scores", "factors"}
        The principal scores of the fitted model BG, or G itself with unit variance. Starts that
        reach the same error can give very different G.
    """

    _: KW_ONLY
    embedding: str = "scores"

    def _factors(self, scores: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _other_embeddings(self, shared: np.ndarray) -> dict[str, np.ndarray]:
        changed = self.embedding != "scores" or self.unit_length or self.manifold_components
        return {} if changed else {"factors": self._factors(shared)}


@estimator
class PARAFAC2(Factorising, LinearEstimator):
    """Minimise Σ wₙ ‖Xₙᵀ − Bₙ G‖², where Bₙ = Qₙ H Sₙ, Qₙ is orthonormal and Sₙ diagonal.

    `n_components` is the paper's R, and may exceed a view's width. The work is in float64. With
    `scaling="none"` the views are not centred, as in tensorly.

    Parameters
    ----------
    view_weights : list of float or None
        The wₙ; equal by default.

    Attributes
    ----------
    reconstruction_error_ : float
        ‖X − X̂‖ / ‖X‖ over the scaled, weighted views.
    loadings_ : list of ndarray
        Each Bₙ, features × components, strongest component first.
    n_iter_ : int
        The iterations of the best start.
    converged_ : bool
        Whether it met `tol`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> g = rng.normal(size=(60, 2))
    >>> views = [g @ rng.normal(size=(2, 5)) for _ in range(2)]
    >>> PARAFAC2(2).fit(views).reconstruction_error_ < 1e-6
    True
    """

    _: KW_ONLY
    view_weights: Sequence[float] | None = None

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
        rng = np.random.default_rng(seed_from(self.random_state))
        fit = solve(times, spectra.blocks, leading, rank, self.n_init, self.max_iter, self.tol, rng)
        self.n_iter_, self.converged_ = fit.n_iter, fit.converged
        if not fit.converged:
            message = f"PARAFAC2 did not converge in {fit.n_iter} iterations. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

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
        self.h_ = fit.h[:, order]
        self.s_ = (fit.s * deviations)[:, order] * flip / np.sqrt(weights)[:, None]
        blocks = row_blocks(len(arrays[0]), sum(x.shape[1] for x in arrays), 2**17)
        # Not saved, since a model's file holds nothing per sample.
        self._g = np.vstack([self._g_of([x[rows] for x in arrays]) for rows in blocks])

    def to_tensorly(self, views: Views | None = None, covariates: Any = None) -> Any:
        """Give the decomposition to tensorly, whose slice n is scaled view n, transposed.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames, optional
            The samples of G. By default those of `fit`, which a loaded model no longer has.
        covariates : DataFrame, Series or array, optional
            Of those views.

        Returns
        -------
        tensorly.parafac2_tensor.Parafac2Tensor
            Its factors are S with a row per view, H and Gᵀ, and its projections the Qₙ.
        """
        from tensorly.parafac2_tensor import Parafac2Tensor

        check_is_fitted(self)
        if self.n_components > min(self.n_features_):
            raise InputError(f"tensorly needs {self.n_components} features or more in every view.")
        if "h_" not in vars(self):
            raise InputError("This model was saved without H and S. Fit it again.")
        if views is None and "_g" not in vars(self):
            raise InputError("A saved model holds no samples. Pass the views.")
        model = self._plain()
        model.embedding = "factors"
        g = self._g if views is None else np.asarray(model.transform(views, covariates))
        q = [polar(b @ (self.h_ * s).T)[0] for b, s in zip(self.loadings_, self.s_, strict=True)]
        return Parafac2Tensor((np.ones(self.n_components), [self.s_, self.h_, g], q))

    def _g_of(self, arrays: list[np.ndarray]) -> np.ndarray:
        return self._factors(super()._project(arrays)[0])

    def _factors(self, scores: np.ndarray) -> np.ndarray:
        return scores @ self.scores_to_factors_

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
        return self._factors(shared), [None if z is None else self._factors(z) for z in each]
