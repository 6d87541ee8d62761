"""Predicting a class or a number from whichever views a sample has."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from commonview.errors import InputError
from commonview.evaluation.heads import Block, Head, fit_head
from commonview.files import PathLike
from commonview.methods import storage
from commonview.methods.covariates import FEWEST_OF_NEW_LEVEL
from commonview.methods.preparation import once_prepared
from commonview.methods.raw import Raw
from commonview.methods.views import Aligned, Views, align, has_view

_ALL_SUBSETS, _ALL_BUT_ONE = 4, 8  # up to so many views, those sets of views have own candidates
_FEWEST_TO_COMPARE = 15


@dataclass
class Candidate:
    """A head on some views: on their features, or on a method's embedding of them."""

    method: str  # empty for the features
    views: list[int]
    head: Head


@dataclass(eq=False, repr=False)
class Predictor(BaseEstimator):
    """Pick, for each set of views, the linear predictor that does best in cross-validation.

    The candidates are each view alone, views side by side, and each method's embedding. They are
    compared by the log loss or squared error of their left-out predictions. To learn how good the
    choice is, use `assess_predictor`, which repeats it without the rows that it scores.

    Parameters
    ----------
    methods : dict of Estimator, optional
        Unfitted commonview estimators, by name.
    scaling : str or list of str
        As in every estimator. It takes the place of the methods' own.

    Attributes
    ----------
    classes_ : list or None
        The classes, in the order of `predict_proba`; None for a number.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(100, 6))
    >>> model = Predictor().fit([x[:, :3], x[:, 3:]], np.where(x[:, 0] > 0, "up", "down"))
    >>> model.predict([[[2, 0, 0], [-2, 0, 0]], None]).tolist()
    ['up', 'down']
    """

    methods: Mapping[str, Any] | None = None
    scaling: str | Sequence[str] = "auto"

    def fit(self, views: Views, y: Any, *, groups: Any = None, covariates: Any = None) -> Self:
        """Learn from the samples whose `y` is known. The others help the methods.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        y : array or Series
            Floats are a number to predict, and anything else is classes. NaN or None is unknown.
        groups : array or Series, optional
            Samples of one group are left out together.
        covariates : DataFrame, Series or array, optional
            Removed from the views, as in `Estimator.fit`. They predict nothing themselves.

        Returns
        -------
        self
        """
        aligned = align(views)
        self.scaler_ = Raw(scaling=self.scaling).fit(views, covariates=covariates)
        values, self.classes_ = encoded(aligned.per_sample(y, "y"))
        arrays = self._prepared(aligned, covariates)
        present = np.array([has_view(x) for x in arrays]) & aligned.samples & ~np.isnan(values)
        if present.any(axis=0).sum() < 3:
            raise InputError("At least 3 samples with a known y are needed.")
        if groups is not None:
            groups = pd.factorize(np.asarray(aligned.per_sample(groups, "groups")))[0]
        self._fit_methods([x[aligned.samples] for x in arrays])
        features = [Block(x) for x in self._features(arrays)]
        self.candidates_, losses = [], []
        self.subsets_ = _subsets(len(arrays))
        for subset in self.subsets_:
            rows = np.flatnonzero(present[subset].any(axis=0))
            for method in ["", *self.methods_][: 0 if len(rows) < 3 else None if subset[1:] else 1]:
                own = self._blocks(method, subset, arrays, [b.x for b in features])
                blocks = [Block(own[0])] if method else [features[v] for v in subset]
                head, left_out = fit_head(blocks, values, rows, len(self.classes_ or []), groups)
                self.candidates_.append(Candidate(method, subset, head))
                losses.append(np.full(len(values), np.nan))
                losses[-1][rows] = self._losses(left_out, values[rows])
        self._choose(np.array(losses), values, present)
        return self

    def _fit_methods(self, arrays: list[np.ndarray]) -> None:
        self.methods_ = {}
        for name, method in (self.methods or {}).items():
            fresh = clone(method).set_params(scaling=once_prepared(self.scaler_.scaling_))
            # One that cannot take so few samples is no candidate.
            with suppress(InputError), warnings.catch_warnings(action="ignore"):
                self.methods_[name] = fresh.fit(arrays)

    def _losses(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.classes_ is None:
            return (predicted[:, 0] - y) ** 2
        return -np.log(np.maximum(predicted[np.arange(len(y)), y.astype(int)], 1e-6))

    def _choose(self, losses: np.ndarray, y: np.ndarray, present: np.ndarray) -> None:
        """For each set of views, the best candidate within it, on the samples that have it."""

        def best(subset: list[int], allowed: list[bool]) -> int | None:
            rows = present[subset].all(axis=0)
            rows = rows if rows.sum() >= _FEWEST_TO_COMPARE else present[subset].any(axis=0)
            if not any(allowed) or not rows.any():
                return None
            classes = np.zeros(rows.sum(), int) if self.classes_ is None else y[rows].astype(int)
            # A sample that a candidate cannot see gets the loss of a guess.
            guess = np.nanvar(y) if self.classes_ is None else np.log(len(self.classes_))
            means = np.nan_to_num(losses[:, rows], nan=guess) @ (1 / np.bincount(classes)[classes])
            return int(np.where(allowed, means, np.inf).argmin())

        sets, every = [set(c.views) for c in self.candidates_], self.subsets_[0]
        self.choices_ = [best(own, [s <= set(own) for s in sets]) for own in self.subsets_]
        self.best_single_ = best(every, [len(s) == 1 for s in sets])
        self.best_combined_ = best(every, [len(s) > 1 for s in sets])

    def predict(self, views: Views, covariates: Any = None) -> np.ndarray:
        """Give each sample's likeliest class, or its number.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
            A missing view may be None, or a row of NaN.
        covariates : DataFrame, Series or array, optional
            Needed if `fit` had any.

        Returns
        -------
        ndarray
        """
        found = self._predicted(self._new(views, covariates))
        return (
            found[:, 0] if self.classes_ is None else np.array(self.classes_)[found.argmax(axis=1)]
        )

    def predict_proba(self, views: Views, covariates: Any = None) -> np.ndarray:
        """Give each class's probability, supposing that all classes are equally common.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        covariates : DataFrame, Series or array, optional
            Both as in `predict`.

        Returns
        -------
        ndarray of shape (samples, classes)
        """
        arrays = self._new(views, covariates)
        if self.classes_ is None:
            raise InputError("This predictor gives a number, which has no probabilities.")
        return self._predicted(arrays)

    def save(self, path: PathLike) -> None:
        """Write it as a safetensors file, which `commonview.load` and `commonview predict` read.

        Parameters
        ----------
        path : str or Path
        """
        check_is_fitted(self)
        storage.save(path, self, type(self))

    def describe(self, candidate: Candidate) -> str:
        """A candidate in words."""
        known = self.scaler_.view_names_
        names = [str(known[v]) if known else f"view {v}" for v in candidate.views]
        if len(names) == 1:
            return f"{names[0]} alone"
        views = "all views" if len(names) == len(self.subsets_[0]) else " and ".join(names)
        return f"{candidate.method or 'Concatenation'} of {views}"

    def _new(self, views: Views, covariates: Any, fewest: int = FEWEST_OF_NEW_LEVEL) -> list[Any]:
        check_is_fitted(self)
        return self._prepared(self.scaler_._aligned(views), covariates, fewest)

    def _prepared(
        self, aligned: Aligned, covariates: Any, fewest: int = FEWEST_OF_NEW_LEVEL
    ) -> list[Any]:
        arrays = self.scaler_._adjuster(aligned, covariates, fewest)(slice(None))
        each = zip(arrays, self.scaler_.n_features_, strict=True)
        n = len(aligned.samples)
        return [np.broadcast_to(np.nan, (n, width)) if x is None else x for x, width in each]

    def _features(self, arrays: list[Any]) -> list[np.ndarray]:
        return self.scaler_._scaled(arrays)

    def _blocks(
        self, method: str, views: list[int], arrays: list[Any], features: list[np.ndarray]
    ) -> list[np.ndarray]:
        if not method:
            return [features[v] for v in views]
        given = [x if v in views else None for v, x in enumerate(arrays)]
        return [np.nan_to_num(self.methods_[method]._embed_incomplete(given)[0])]

    def _by(self, number: int, arrays: list[Any], features: list[np.ndarray]) -> np.ndarray:
        own = self.candidates_[number]
        return own.head(self._blocks(own.method, own.views, arrays, features))

    def _predicted(self, arrays: list[Any]) -> np.ndarray:
        present = np.array([has_view(x) for x in arrays])
        found = np.empty((present.shape[1], len(self.classes_ or [0])))
        patterns, pattern_of = np.unique(present, axis=1, return_inverse=True)
        for number, pattern in enumerate(patterns.T):
            rows = pattern_of.ravel() == number
            own = [x[rows] for x in arrays]
            found[rows] = self._by(self._choice_for(pattern), own, self._features(own))
        return found

    def _choice_for(self, pattern: np.ndarray) -> int:
        """That of the largest set of its views. With many views, a few may stand at their means."""
        for subset, choice in zip(self.subsets_, self.choices_, strict=True):
            if choice is not None and pattern[subset].all() and len(subset) >= pattern.sum() / 2:
                return choice
        every = [i for i, c in enumerate(self.candidates_) if len(c.views) == len(pattern)]
        return every[0]


def encoded(y: Any) -> tuple[np.ndarray, list[Any] | None]:
    """Numbers or the classes' numbers, NaN where unknown; and the classes."""
    column = pd.Series(y)
    if column.dtype.kind == "f":
        if np.isinf(values := column.to_numpy(float, na_value=np.nan)).any():
            raise InputError("y holds an infinite value. Use NaN for an unknown one.")
        return values, None
    codes, classes = pd.factorize(column.astype(object).replace("", None), sort=True)
    return np.where(codes < 0, np.nan, codes), pd.Series(classes).tolist()


def _subsets(n_views: int) -> list[list[int]]:
    """Largest first."""
    sizes = {n_views, 1, *([n_views - 1] if n_views <= _ALL_BUT_ONE else [])}
    sizes |= set(range(1, n_views)) if n_views <= _ALL_SUBSETS else set()
    return [list(c) for size in sorted(sizes)[::-1] for c in combinations(range(n_views), size)]
