"""One model's embedding as an auxiliary view of another (Chen and Papalexakis, section II-C)."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

import numpy as np

from commonview.errors import InputError
from commonview.methods.base import Embedding, Estimator
from commonview.methods.mcca import MCCA
from commonview.methods.parafac2 import PARAFAC2
from commonview.methods.views import row_blocks


@dataclass(repr=False, eq=False)
class Augmented(Estimator):
    """Fit `first_`, add its embedding to the views, and fit `second_` on them all.

    To try many settings on one first stage, fit it once and call `fit(views, first=model)`.

    Parameters
    ----------
    n_components : the second stage's dimension.
    aux_components : the first stage's; `n_components` by default.
    aux_weight : the auxiliary view's weight, where 1 is that of an average view.
    ridge : MCCA's. n_init, max_iter, tol, random_state : PARAFAC2's.
    """

    n_components: int = 2
    _: KW_ONLY
    aux_components: int | None = None
    aux_weight: float = 1.0
    ridge: float | str = "auto"
    n_init: int = 3
    max_iter: int = 10_000
    tol: float = 1e-8
    random_state: int | None = 0

    stages: ClassVar[tuple[Any, Any]]

    def _stage(self, kind: Any, **changes: Any) -> Any:
        shared = {f.name: getattr(self, f.name) for f in fields(kind) if hasattr(self, f.name)}
        return kind(**shared | {"unit_length": False, "manifold_components": None} | changes)

    def _fit(self, arrays: list[np.ndarray], first: Any = None) -> None:
        wanted = self._stage(self.stages[0], n_components=self.aux_components or self.n_components)
        if first is not None and first.get_params() != wanted.get_params():
            raise InputError(f"The first stage must be a fitted {wanted!r}, got {first!r}.")
        self.first_ = first or wanted.fit(arrays)
        weights = [1.0] * len(arrays) + [self.aux_weight * self._average_view()]
        self.second_ = self._stage(self.stages[1], view_weights=weights)
        blocks = row_blocks(len(arrays[0]), sum(self.first_.n_features_))
        auxiliary = [self.first_._project([x[rows] for x in arrays])[0] for rows in blocks]
        self.second_.fit([*arrays, np.vstack(auxiliary)])

    def _average_view(self) -> float:
        """The weight at which the auxiliary view counts as much as an average one."""
        return 1.0

    def _project(self, arrays: list[Any]) -> Embedding:
        shared, each = self.second_._project([*arrays, self.first_._project(arrays)[0]])
        return shared, each[:-1]


@dataclass(repr=False, eq=False)
class AugmentedMCCA(Augmented):
    """MCCA with PARAFAC2's embedding as one more view. Parameters are `Augmented`'s.

    The view is the model's principal scores, which span the same space as G.

    >>> x = np.random.default_rng(0).normal(size=(60, 8))
    >>> AugmentedMCCA(2, aux_components=3).fit_transform([x[:, :4], x[:, 4:]]).shape
    (60, 2)
    """

    stages: ClassVar[tuple[Any, Any]] = (PARAFAC2, MCCA)


@dataclass(repr=False, eq=False)
class AugmentedPARAFAC2(Augmented):
    """PARAFAC2 with MCCA's V as one more view. `embedding` is PARAFAC2's; the rest `Augmented`'s.

    >>> x = np.random.default_rng(0).normal(size=(60, 8))
    >>> AugmentedPARAFAC2(2, aux_components=3).fit_transform([x[:, :4], x[:, 4:]]).shape
    (60, 2)
    """

    _: KW_ONLY
    embedding: str = "scores"

    stages: ClassVar[tuple[Any, Any]] = (MCCA, PARAFAC2)

    def _average_view(self) -> float:
        # PARAFAC2 weighs a view by its total variance, and each column of V has variance 1.
        totals = [scaler.variance.sum() for scaler in self.first_.scalers_]
        return float(np.mean(totals)) / self.first_.n_components

    @property
    def scores_to_factors_(self) -> np.ndarray:
        return self.second_.scores_to_factors_
