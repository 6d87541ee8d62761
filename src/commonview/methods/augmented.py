"""One model's embedding as an auxiliary view of another (Chen and Papalexakis, section II-C)."""

from dataclasses import KW_ONLY, fields
from typing import Any, ClassVar, Self

import numpy as np

from commonview.errors import InputError
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding
from commonview.methods.linear import Ridged
from commonview.methods.mcca import MCCA
from commonview.methods.parafac2 import PARAFAC2, Alternating, Factorising
from commonview.methods.preparation import once_prepared
from commonview.methods.views import Views, row_blocks


@estimator
class Augmented(Ridged, Alternating):
    """Fit `first_`, add its embedding to the views, and fit `second_` on them all.

    Parameters
    ----------
    n_components : int
        The second stage's dimension.
    aux_components : int or None
        The first stage's; `n_components` by default.
    aux_weight : float
        The auxiliary view's weight, where 1 is that of an average view.

    Attributes
    ----------
    first_ : Estimator
        The model whose embedding is the auxiliary view.
    second_ : Estimator
        The model of all views and that one.
    """

    n_components: int = 2
    _: KW_ONLY
    aux_components: int | None = None
    aux_weight: float = 1.0

    linear: ClassVar[bool] = True
    stages: ClassVar[tuple[Any, Any]]

    def fit(
        self, views: Views, y: Any = None, *, covariates: Any = None, first: Any = None
    ) -> Self:
        """Fit both stages.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        y : None
        covariates : DataFrame, Series or array, optional
            All three as in `Estimator.fit`.
        first : Estimator, optional
            A first stage that is fitted already, to try many settings on it. One that learned from
            more samples, since some lack a view, is fitted again.

        Returns
        -------
        self
        """
        return self._fit_views(views, covariates, first=first)

    def _stage(self, kind: Any, **changes: Any) -> Any:
        names = {f.name for f in fields(kind)} & {f.name for f in fields(self)}
        return kind(**{name: getattr(self, name) for name in names} | changes)._plain()

    def _fit(self, arrays: list[np.ndarray], first: Any = None) -> None:
        wanted = self._stage(self.stages[0], n_components=self.aux_components or self.n_components)
        if first is not None and first.get_params() != wanted.get_params():
            raise InputError(f"The first stage must be a fitted {wanted!r}, got {first!r}.")
        scaling = once_prepared(self.scaling_)
        if first is None or first.n_samples_ not in (None, self.n_samples_):
            first = wanted.set_params(scaling=scaling).fit(arrays)
        self.first_ = first
        weights = [1.0] * len(arrays) + [self.aux_weight * self._average_view()]
        self.second_ = self._stage(
            self.stages[1],
            view_weights=weights,
            scaling=scaling if isinstance(scaling, str) else [*scaling, "standard"],
        )
        blocks = row_blocks(len(arrays[0]), sum(self.first_.n_features_))
        auxiliary = [self.first_._project([x[rows] for x in arrays])[0] for rows in blocks]
        self.second_.fit([*arrays, np.vstack(auxiliary)])
        self.converged_ = self.second_.converged_

    def _average_view(self) -> float:
        """The weight at which the auxiliary view counts as much as an average one."""
        return 1.0

    def _project(self, arrays: list[Any]) -> Embedding:
        shared, each = self.second_._project([*arrays, self.first_._project(arrays)[0]])
        return shared, each[:-1]


@estimator
class AugmentedMCCA(Augmented):
    """MCCA with PARAFAC2's embedding as one more view.

    The view is the model's principal scores, which span the same space as G.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(60, 8))
    >>> AugmentedMCCA(2, aux_components=3).fit_transform([x[:, :4], x[:, 4:]]).shape
    (60, 2)
    """

    stages: ClassVar[tuple[Any, Any]] = (PARAFAC2, MCCA)


@estimator
class AugmentedPARAFAC2(Augmented, Factorising):
    """PARAFAC2 with MCCA's V as one more view.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(60, 8))
    >>> AugmentedPARAFAC2(2, aux_components=3).fit_transform([x[:, :4], x[:, 4:]]).shape
    (60, 2)
    """

    stages: ClassVar[tuple[Any, Any]] = (MCCA, PARAFAC2)

    def _average_view(self) -> float:
        # PARAFAC2 weighs a view by its total variance, and each column of V has variance 1.
        totals = [scaler.variance.sum() for scaler in self.first_.scalers_]
        return float(np.mean(totals)) / self.first_.n_components

    def _factors(self, scores: np.ndarray) -> np.ndarray:
        return self.second_._factors(scores)
