"""The samples of a test, with what makes them dependent: groups, repeats and covariates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from commonview.errors import InputError
from commonview.evaluation.independence import IndependentRows
from commonview.evaluation.links import principal
from commonview.methods.covariates import Adjustment, Covariates
from commonview.methods.scaling import Scaler
from commonview.methods.views import Aligned, Views, align, row_blocks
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
    scaling: str
    used: np.ndarray  # which of the given rows these are
    aligned: Aligned

    @classmethod
    def of(
        cls, views: Views, groups: Any, covariates: Any, scaling: str, names: Any = None
    ) -> "Samples":
        aligned = align(views, names)
        used = aligned.complete()
        if covariates is not None:
            covariates = Covariates.of(aligned.per_sample(covariates, "covariates"))
            used &= covariates.known()
            covariates = covariates[used]
        if groups is not None:
            given = np.asarray(aligned.per_sample(groups, "groups")).reshape(len(used))
            if ((groups := pd.factorize(given[used])[0]) < 0).any():
                raise InputError(f"groups is missing for {(groups < 0).sum()} samples.")
        return cls(aligned.rows(used), groups, covariates, scaling, used, aligned)

    def embed(self, model: Any) -> tuple[np.ndarray, list[np.ndarray]]:
        shared, each = zip(*model.embed_blocks(self.arrays, self.covariates), strict=True)
        return np.vstack(shared), [np.vstack(parts) for parts in zip(*each, strict=True)]

    @cached_property
    def design(self) -> np.ndarray | None:
        return None if self.covariates is None else self.covariates.design()

    @cached_property
    def adjusted(self) -> list[np.ndarray]:
        if self.covariates is None:
            return self.arrays
        return Adjustment.fit(self.arrays, self.covariates).apply(self.arrays, self.covariates)

    @cached_property
    def coordinates(self) -> list[np.ndarray]:
        """The scaled features or, of a wide view, as many columns as give the same distances."""
        # Joint normal scores are fitted with the other views' help, which would link them.
        scaling, found = self.scaling.removeprefix("joint_"), []
        for x in self.adjusted:
            x = Scaler.fit(x, scaling).apply(x)
            x -= x.mean(axis=0)
            if x.shape[1] > len(x):
                basis, squares = principal(x)
                x = basis * np.sqrt(squares)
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
            return Apart(self.arrays, self.units, blocks, np.zeros((n, 0)), lambda x: x)
        rows = IndependentRows(np.arange(n), self.design)
        # The groups of a small batch mirror each other once adjusted.
        design = np.zeros((n, 0)) if self.groups is None else self.covariates.design()
        for column in self.covariates.columns.values():
            levels = pd.factorize(column)[0]
            nested = len(set(zip(self.units, levels, strict=True))) == self.n_units
            many = _FEWEST_BLOCKS <= levels.max() + 1 <= blocks.max()
            if column.dtype == object and nested and many:
                blocks = levels
        arrays = []
        for x in self.adjusted:
            mean = np.nansum(x, axis=0, dtype=float) / np.maximum((~np.isnan(x)).sum(axis=0), 1)
            arrays.append(mean + rows(np.nan_to_num(x - mean)))
        units, blocks = (
            np.unique(own[rows.kept], return_inverse=True)[1] for own in (self.units, blocks)
        )
        return Apart(arrays, units, blocks, design[rows.kept], rows, self.covariates[rows.kept])
