"""Group factor analysis (Klami et al. 2015), with the priors of MOFA (Argelaguet et al. 2018)."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from commonview.methods.base import Estimator, seed_from
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding, signs
from commonview.methods.gfa_solver import Observed, infer, patterns, solve
from commonview.methods.preparation import once_prepared
from commonview.methods.views import Aligned, Views, as_list


@estimator
class GFA(Estimator):
    """Model each view as factors times sparse loadings, plus noise of each feature's own size.

    A factor may be shared by all views, by some, or belong to one. Missing cells and views are left
    out of the likelihood, so it learns from any sample, up to 100,000 at random. The embedding is
    the factors' posterior mean.

    Shared factors come first, each kind by the variance that it explains. Factors that the
    data do not support are switched off, and are columns of zeros at the end.

    Parameters
    ----------
    n_components : int
        The most factors.
    max_iter : int
        The most iterations.
    tol : float
        Stop when an iteration raises the bound on the log evidence by less than this for each cell.
    random_state : int, RandomState or None
        Seeds the principal components that it starts from.

    Attributes
    ----------
    variance_explained_ : ndarray
        Views × factors: the share of a scaled view's variance that a factor explains on its own.
        Exactly 0 where it is switched off.
    n_factors_ : int
        The number of factors that are on.
    loadings_ : list of ndarray
        For each view, scaled features × factors.
    n_iter_ : int
        The number of iterations.
    converged_ : bool
        Whether it met `tol`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> z = rng.normal(size=(200, 2))
    >>> x = z @ rng.normal(size=(2, 30)) + rng.normal(size=(200, 30))
    >>> y = z[:, :1] @ rng.normal(size=(1, 20)) + rng.normal(size=(200, 20))
    >>> GFA(3).fit([x, y]).variance_explained_ > 0
    array([[ True,  True, False],
           [ True, False, False]])
    """

    n_components: int = 10
    _: KW_ONLY
    scaling: str | Sequence[str] = "auto"
    max_iter: int = 1000
    tol: float = 1e-6
    random_state: Any = 0

    linear: ClassVar[bool] = True
    fewest_views: ClassVar[int | None] = 1
    most_samples: ClassVar[int | None] = 100_000

    def _fit(self, arrays: list[np.ndarray]) -> None:
        self._fit_scalers(arrays)
        k, seed = self.n_components, seed_from(self.random_state)
        data = self._observed(arrays, np.float32 if self.scaling != "none" else np.float64)
        views, self.n_iter_, self.converged_ = solve(
            data, len(arrays[0]), k, self.max_iter, self.tol, seed
        )
        if not self.converged_:
            message = f"GFA did not converge in {self.n_iter_} iterations. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        explained = np.array([np.maximum(view.explained, 1e-12) * view.on for view in views])
        order = np.lexsort((-explained.sum(axis=0), (explained > 0).sum(axis=0) < 2))
        flip = signs(np.vstack([view.q.means for view in views]))
        for view in views:
            view.q.means *= flip
            view.keep(order)
        self.posteriors_, self.n_factors_ = [view.q for view in views], len(order)
        self.variance_explained_ = self._padded(explained[:, order])

    @property
    def loadings_(self) -> list[np.ndarray]:
        return [self._padded(own.means) for own in self.posteriors_]

    def impute(self, views: Views, covariates: Any = None) -> Any:
        """Fill in missing cells and views with what the sample's other values predict.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        covariates : DataFrame, Series or array, optional
            Both as in `transform`.

        Returns
        -------
        list or dict of arrays or DataFrames
            In the views' own units, with the observed cells as they were. A missing view of counts
            is given at a typical depth. Rows are in the first view's order.
        """
        aligned = self._aligned(views)
        blocks = self._plain()._embed_blocks(aligned, covariates)
        factors = np.nan_to_num(np.concatenate([z[:, : self.n_factors_] for z, _ in blocks]))
        adjustment, known = (
            self._adjustment_for(aligned, covariates) if self.adjustment_ else (None, None)
        )
        filled = []
        for i, (x, own) in enumerate(zip(aligned.arrays, self.posteriors_, strict=True)):
            guess = self.scalers_[i].undo(factors @ own.means.T + own.intercepts)
            x = np.full(guess.shape, np.nan) if x is None else x.astype(float)
            if adjustment and known:
                guess += adjustment.shift(known, i)
            if preparation := self.preparations_[i]:
                guess = preparation.undo(guess, x)
            guess = guess.clip(0, 1) if self.scaling_[i] == "binary" else guess
            filled.append(np.where(np.isnan(x), guess, x))
        return self._like(views, aligned, filled)

    def _like(self, views: Views, aligned: Aligned, arrays: list[Any]) -> Any:
        if aligned.index is not None:
            import pandas as pd

            given = as_list(self._in_fitted_order(views))
            for i, names in enumerate(self.feature_names_):
                own = given[i].columns if isinstance(given[i], pd.DataFrame) else []
                columns = names and [{str(c): c for c in own}.get(n, n) for n in names]
                arrays[i] = pd.DataFrame(arrays[i], aligned.index, columns)
        if isinstance(views, Mapping):
            return dict(zip(self.view_names_ or views, arrays, strict=True))
        return arrays

    def _observed(self, arrays: list[Any], dtype: Any = np.float64) -> list[Observed]:
        each = zip(self._scaled(arrays, dtype), arrays, self.scaling_, strict=True)
        return [
            Observed(scaled, x, once_prepared([name]) == "common")
            for scaled, x, name in each
            if x is not None
        ]

    def _padded(self, columns: np.ndarray) -> np.ndarray:
        return np.pad(columns, [(0, 0), (0, self.n_components - columns.shape[1])])

    def _project(self, arrays: list[Any]) -> Embedding:
        n = next(len(x) for x in arrays if x is not None)
        data = self._observed(arrays)
        own = [q for q, x in zip(self.posteriors_, arrays, strict=True) if x is not None]

        def embed(views: slice) -> np.ndarray:
            return self._padded(infer(data[views], own[views], *patterns(data[views], n)).means)

        alone = (embed(slice(m, m + 1)) for m in range(len(data)))
        return embed(slice(None)), [None if x is None else next(alone) for x in arrays]
