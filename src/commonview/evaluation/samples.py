"""The samples of a test, with what makes them dependent: groups, repeats and covariates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from sklearn.base import clone

from commonview.errors import InputError
from commonview.evaluation.independence import IndependentRows
from commonview.evaluation.links import principal
from commonview.methods.covariates import Adjustment, Covariates, without
from commonview.methods.preparation import fit_preparations, once_prepared, prepare, scalings_of
from commonview.methods.scaling import Scaler
from commonview.methods.views import Aligned, Views, align, own_rows, presence, row_blocks
from commonview.policy.repeats import find_units, sketch

_FEWEST_BLOCKS = 10


@dataclass
class Apart:
    """Rows that can be split into folds without one telling of another through the covariates."""

    arrays: list[np.ndarray]
    units: np.ndarray
    blocks: np.ndarray  # what a fold takes whole
    design: np.ndarray  # effects that still tie units together
    map: Callable[[np.ndarray], np.ndarray]  # from a matrix with a row per sample
    covariates: Covariates | None = None

    def design_by_fold(self, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """For a nonlinear model, which can tell a batch by more than its mean."""
        parts = []
        for own in (rows[folds == fold] for fold in np.unique(folds)):
            classes = [self.covariates[own].classes(3)] if self.covariates else []
            part = np.column_stack([np.ones(len(own)), self.design[own], *classes])
            parts.append(part[:, part.any(axis=0)])
        return block_diag(*parts)


@dataclass
class Samples:
    arrays: list[np.ndarray]
    groups: np.ndarray | None
    covariates: Covariates | None
    scalings: list[str]
    used: np.ndarray  # which of the given rows these are
    aligned: Aligned

    @classmethod
    def of(
        cls, model: Any, views: Views, groups: Any, covariates: Any, names: Any = None
    ) -> "Samples":
        """Those that the model learns from, and that have two views to link."""
        aligned = align(views, names)
        used = aligned.having(model.fewest_views and 2)
        if covariates is not None:
            covariates = Covariates.of(aligned.per_sample(covariates, "covariates"))
            used &= covariates.known()
            covariates = covariates[used]
        if groups is not None:
            given = np.asarray(aligned.per_sample(groups, "groups")).reshape(len(used))
            if ((groups := pd.factorize(given[used])[0]) < 0).any():
                raise InputError(f"groups is missing for {(groups < 0).sum()} samples.")
        arrays = aligned.rows(used)
        for i, count in enumerate(presence(arrays).sum(axis=1)):
            if count < 3:
                raise InputError(
                    f"View {i} has {count} samples in common with the others, and 3 are needed."
                )
        scalings = scalings_of(arrays, model.scaling_ or model.scaling)
        return cls(arrays, groups, covariates, scalings, used, aligned)

    def for_refits(self, model: Any) -> Any:
        """A copy of the model to fit on rows of `adjusted`, which are prepared already."""
        fresh = clone(model)
        fresh.scaling = once_prepared(self.scalings)
        return fresh

    def embed(self, model: Any) -> tuple[np.ndarray, list[np.ndarray]]:
        shared, each = zip(*model.embed_blocks(self.arrays, self.covariates), strict=True)
        return np.vstack(shared), [np.vstack(parts) for parts in zip(*each, strict=True)]

    @cached_property
    def present(self) -> np.ndarray:
        return presence(self.arrays)

    @cached_property
    def cohorts(self) -> np.ndarray:
        """Who has which views. Samples that differ in that may be batches, which is no link."""
        return self.present[~self.present.all(axis=1)].T.astype(float)

    @cached_property
    def design(self) -> np.ndarray | None:
        parts = [self.cohorts, *([self.covariates.design()] if self.covariates else [])]
        return design if (design := np.hstack(parts)).size else None

    def centred(self, x: np.ndarray) -> np.ndarray:
        """Something of one view, such as its scores, with 0 for the samples that lack it."""
        if self.present.all():
            return x - x.mean(axis=0)
        return np.nan_to_num(without(self.design, x))  # type: ignore[arg-type]

    @cached_property
    def adjusted(self) -> list[np.ndarray]:
        arrays = prepare(self.arrays, fit_preparations(self.arrays, self.scalings))
        if self.covariates is None:
            return arrays
        return Adjustment.fit(arrays, self.covariates).apply(arrays, self.covariates)

    def scaled(self) -> Iterator[np.ndarray]:
        names = scalings_of(self.adjusted, once_prepared(self.scalings))
        for x, name, has in zip(self.adjusted, names, self.present, strict=True):
            # Joint normal scores are fitted with the other views' help, which would link them.
            x = Scaler.fit(own_rows(x), name.removeprefix("joint_")).apply(x)
            x[~has] = np.nan
            yield self.centred(x)

    @cached_property
    def coordinates(self) -> list[np.ndarray]:
        """The scaled features or, of a wide view, as many columns as give the same distances."""
        found = []
        for x, has in zip(self.scaled(), self.present, strict=True):
            if x.shape[1] > len(x):
                basis, squares = principal(x)
                x = basis * np.sqrt(squares) * has[:, None]
            found.append(x)
        return found

    @cached_property
    def units(self) -> np.ndarray:
        sketches = [
            np.concatenate([sketch(x[r]) for r in row_blocks(*x.shape)]) for x in self.arrays
        ]
        return find_units(sketches, self.groups, self.coordinates)

    @property
    def n_units(self) -> int:
        return self.units.max() + 1

    @cached_property
    def apart(self) -> Apart:
        n, blocks = len(self.units), self.units
        if self.covariates is None:
            return Apart(self.adjusted, self.units, blocks, self.cohorts, lambda x: x)
        rows = IndependentRows(np.arange(n), self.covariates.design())
        # The groups of a small batch mirror each other once adjusted.
        design: Any = self.cohorts if self.groups is None else self.design
        for column in self.covariates.columns.values():
            levels = pd.factorize(column)[0]
            nested = len(set(zip(self.units, levels, strict=True))) == self.n_units
            many = _FEWEST_BLOCKS <= levels.max() + 1 <= blocks.max()
            if column.dtype == object and nested and many:
                blocks = levels
        arrays = []
        for x, has in zip(self.adjusted, self.present, strict=True):
            mean = np.nansum(x, axis=0, dtype=float) / np.maximum((~np.isnan(x)).sum(axis=0), 1)
            arrays.append(mean + rows(np.nan_to_num(x - mean)))
            arrays[-1][~has[rows.kept]] = np.nan
        units, blocks = (
            np.unique(own[rows.kept], return_inverse=True)[1] for own in (self.units, blocks)
        )
        return Apart(arrays, units, blocks, design[rows.kept], rows, self.covariates[rows.kept])
