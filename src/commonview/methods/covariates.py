"""Covariates, such as batch or age, and removing their effects from the views."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from commonview.errors import InputError, some
from commonview.methods.views import has_view, own_rows, row_blocks

MAX_TERMS = 2000
FEWEST_OF_NEW_LEVEL = 5  # samples from which an unseen batch's shift is estimated
_CODE_NAME = re.compile(r"(?i)batch|plate|site|run|lane|cent(er|re)|chip|lot|cage|donor|group|id$")


def are_codes(name: str, numbers: np.ndarray) -> bool:
    """Whether whole numbers that repeat stand for classes, as batches 1 to 30 do and ages don't."""
    levels, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(levels) < 3 or counts.mean() < 2 or (levels != np.round(levels)).any():
        return False
    numbered = levels[0] in (0, 1) and levels[-1] - levels[0] < len(levels)
    balanced = counts.var() < counts.mean() / 4
    return bool(numbered or balanced or len(levels) <= 6 or _CODE_NAME.search(name))


@dataclass
class Covariates:
    """A column per covariate: floats with NaN where unknown, or classes as text with ""."""

    columns: dict[str, np.ndarray]

    @classmethod
    def of(cls, given: Any) -> "Covariates":
        """From a DataFrame, Series, dict or array."""
        if isinstance(given, Covariates):
            return given
        import pandas as pd

        from commonview.policy.table import spell, tidy

        columns = {}
        for name, column in pd.DataFrame(given).infer_objects().items():
            if column.dtype.kind in "biuf":
                numbers = column.to_numpy(float, na_value=np.nan)
                if np.isinf(numbers).any():
                    raise InputError(f"The covariate '{name}' holds an infinite value.")
                columns[str(name)] = spell(numbers) if are_codes(str(name), numbers) else numbers
            else:
                columns[str(name)] = tidy(column.astype(object))
        if not columns:
            raise InputError("covariates has no column.")
        return cls(columns)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, rows: Any) -> "Covariates":
        return Covariates({name: column[rows] for name, column in self.columns.items()})

    def known(self) -> np.ndarray:
        """Which samples have every covariate."""
        each = [c != "" if c.dtype == object else ~np.isnan(c) for c in self.columns.values()]
        return np.all(each, axis=0)

    def terms(self) -> list[tuple[str, str | None]]:
        """The columns of a regression: each number, and each class."""
        found = [
            (name, level)
            for name, column in self.columns.items()
            for level in (sorted(set(column) - {""}) if column.dtype == object else [None])
        ]
        if len(found) > MAX_TERMS:
            raise InputError(
                f"The covariates have {len(found):,} classes; the limit is {MAX_TERMS:,}."
            )
        return found

    def design(self, terms: Any = None) -> np.ndarray:
        terms = self.terms() if terms is None else terms
        each = (
            self.columns[n] if level is None else self.columns[n] == level for n, level in terms
        )
        return np.array(list(each), float).reshape(len(terms), len(self)).T

    def classes(self, fewest: int) -> np.ndarray:
        """The design's columns for the classes that have so many samples."""
        design = self.design([term for term in self.terms() if term[1] is not None])
        return design[:, design.sum(axis=0) >= fewest]


def without(design: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The residuals of a regression with an intercept. Rows of NaN take no part, and stay."""
    has, found = has_view(x), np.full(x.shape, np.nan)
    design = np.column_stack([np.ones(len(x)), design])[has]
    found[has] = x[has] - design @ (_solver(design) @ x[has])
    return found


@dataclass
class Adjustment:
    """Maps x to x − (design − `means`) @ `effects`, by least squares on the training rows."""

    terms: list[tuple[str, str | None]]
    means: np.ndarray
    effects: list[np.ndarray]  # per view, terms × features
    centres: list[np.ndarray]  # each feature's mean
    exhausted: list[np.ndarray]  # features that the covariates explain wholly

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.terms))

    @classmethod
    def fit(cls, arrays: list[np.ndarray], covariates: Covariates) -> "Adjustment":
        terms, design = covariates.terms(), covariates.design()
        centred = design - design.mean(axis=0)
        with_intercept = np.column_stack([centred, np.ones(len(design))])
        fits, solvers = [], {}
        for x in arrays:
            own = with_intercept[has := has_view(x)]
            if (key := has.tobytes()) not in solvers:
                solvers[key] = _solver(own)
            if len(own) - round((solvers[key] * own.T).sum()) < 2:
                raise InputError(
                    f"The covariates {some(covariates.columns)} leave nothing to learn from: "
                    f"{len(own)} samples have {len(terms)} classes and numbers to adjust for."
                )
            fits.append(_regress(own, solvers[key], own_rows(x)))
        effects, centres = [b[:-1] for b, _ in fits], [b[-1] for b, _ in fits]
        return cls(terms, design.mean(axis=0), effects, centres, [gone for _, gone in fits])

    def conform(self, covariates: Covariates) -> Covariates:
        """New samples' covariates, of the kinds and in the spellings of training."""
        from commonview.policy.table import spell

        columns = {}
        for name in self.names:
            if name not in covariates.columns:
                raise InputError(f"The model adjusts for '{name}', which the covariates lack.")
            column, levels = covariates.columns[name], [v for n, v in self.terms if n == name and v]
            if levels:
                usual = {level.casefold(): level for level in levels} | {v: v for v in levels}
                text = column if column.dtype == object else spell(column)
                columns[name] = np.array(
                    [usual.get(v) or usual.get(v.casefold(), v) for v in text], object
                )
            else:
                try:
                    columns[name] = (
                        np.where(column == "", "nan", column).astype(float)
                        if column.dtype == object
                        else column
                    )
                except ValueError as error:
                    raise InputError(f"The covariate '{name}' must be numbers: {error}.") from None
        if not (known := (conformed := Covariates(columns)).known()).all():
            raise InputError(
                f"The covariates {some(columns)} are not known for {(~known).sum()} of the samples."
            )
        return conformed

    def is_new(self, covariates: Covariates) -> np.ndarray:
        """Which samples are of a class that training did not have."""
        return covariates.design(self._new_terms(covariates)).sum(axis=1) > 0

    def _new_terms(self, covariates: Covariates) -> list[tuple[str, str | None]]:
        seen = set(self.terms)
        return [term for term in covariates.terms() if term not in seen]

    def extended(
        self, arrays: list[Any], covariates: Covariates, fewest: int = FEWEST_OF_NEW_LEVEL
    ) -> "Adjustment":
        """With each new class centred on its own samples, as those of training were."""
        if not (new := self._new_terms(covariates)):
            return self
        design = covariates.design(new)
        for (name, level), count in zip(new, design.sum(axis=0), strict=True):
            if count < fewest:
                raise InputError(
                    f"The model has not seen '{level}' of the covariate '{name}'. Its effect can "
                    f"be estimated from {fewest} samples or more, and there are {count:.0f}."
                )
        effects = []
        own = design.any(axis=1)
        design, residuals = (
            design[own],
            self.apply([x if x is None else x[own] for x in arrays], covariates[own]),
        )
        for x, old, centre in zip(residuals, self.effects, self.centres, strict=True):
            added = np.zeros((len(new), len(centre)))
            if x is not None and (has := has_view(x)).any():
                added = _regress(design[has], _solver(design[has]), x[has] - centre)[0]
            effects.append(np.vstack([old, added]))
        means = np.concatenate([self.means, np.zeros(len(new))])
        return replace(self, terms=[*self.terms, *new], means=means, effects=effects)

    def shift(self, covariates: Covariates, view: int) -> np.ndarray:
        """What `apply` subtracts from a view."""
        return (covariates.design(self.terms) - self.means) @ self.effects[view]

    def apply(self, arrays: list[Any], covariates: Covariates) -> list[Any]:
        design, adjusted = covariates.design(self.terms) - self.means, []
        for x, effect, centre, gone in zip(
            arrays, self.effects, self.centres, self.exhausted, strict=True
        ):
            out: Any = (
                None
                if x is None
                else np.empty(x.shape, np.float32 if x.dtype == np.float32 else float)
            )
            for rows in [] if x is None else row_blocks(*x.shape):
                out[rows] = np.where(gone, 0 * x[rows] + centre, x[rows] - design[rows] @ effect)
            adjusted.append(out)
        return adjusted


def _solver(design: np.ndarray) -> np.ndarray:
    size = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
    return np.linalg.pinv(design / size, 1e-10) / size[:, None]


def _regress(
    design: np.ndarray, solver: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's coefficients, from its observed cells, and whether they leave it nothing."""
    coefficients, exhausted = np.empty((len(solver), x.shape[1])), np.empty(x.shape[1], bool)
    for columns in row_blocks(x.shape[1], len(x)):
        block = x[:, columns].astype(float)
        if np.isinf(block).any():
            raise InputError("A view holds an infinite value. Use NaN for a missing one.")
        holes = np.isnan(block)
        mean = np.nansum(block, axis=0) / np.maximum((~holes).sum(axis=0), 1)
        block = np.where(holes, mean, block)
        holed = np.flatnonzero(holes.any(axis=0))
        for _ in range(30 * bool(len(holed))):  # filling with the fit converges to least squares
            part = block[:, holed]
            block[:, holed] = np.where(holes[:, holed], design @ (solver @ part), part)
        coefficients[:, columns] = found = solver @ block
        left = (block - design @ found).std(axis=0)
        exhausted[columns] = left <= 1e-6 * block.std(axis=0) + 1e-13 * np.abs(mean)
    return coefficients, exhausted
