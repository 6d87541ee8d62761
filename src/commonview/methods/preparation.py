"""Making counts, text and abundances into measurements, before covariates and column scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from commonview.errors import InputError
from commonview.methods import counts
from commonview.methods.kinds import floors, scaling_for
from commonview.methods.views import in_view, own_rows, row_blocks

# What is left to do to the columns after each preparation.
_THEN = {"counts": "common", "tfidf": "common", "log": "standard", "binary": "common"}
_ROWS_FOR_A_MEAN = 500


def scalings_of(arrays: list[np.ndarray], scaling: str | Sequence[str]) -> list[str]:
    """One name for each view, with "auto" decided."""
    given = [scaling] * len(arrays) if isinstance(scaling, str) else list(map(str, scaling))
    if len(given) != len(arrays):
        raise InputError(f"scaling has {len(given)} entries for {len(arrays)} views.")
    return [
        scaling_for(own_rows(x)) if s == "auto" else s for x, s in zip(arrays, given, strict=True)
    ]


def once_prepared(scalings: list[str]) -> str | list[str]:
    """The `scaling` for views that have been prepared already."""
    names = [_THEN.get(name, name) for name in scalings]
    return names[0] if len(set(names)) == 1 else names


def fit_preparations(arrays: list[np.ndarray], scalings: list[str]) -> list[Any]:
    """Each view's `Preparation`, or None if it needs none."""
    found = []
    for i, (x, name) in enumerate(zip(arrays, scalings, strict=True)):
        with in_view(i):
            found.append(Preparation.fit(x, name))
    return found


def prepare(arrays: list[Any], preparations: Sequence[Any]) -> list[Any]:
    found = list(arrays)
    for i, preparation in enumerate(preparations):
        if preparation and found[i] is not None:
            with in_view(i):
                found[i] = preparation.apply(found[i])
    return found


@dataclass
class Preparation:
    """A map of each row on its own. Missing cells stay missing."""

    name: str  # "counts", "tfidf" or "log"
    weights: np.ndarray  # each feature's share of the counts, its idf, or its floor
    size: float = 1.0  # the common depth, or the usual value of a word that occurs
    usual: float = 1.0  # a typical row's depth or length, for a sample that lacks the view
    mean: Any = None  # of the stabilised counts, or of the documents

    @classmethod
    def fit(cls, x: np.ndarray, name: str) -> "Preparation | None":
        if name == "log":
            return cls(name, floors(x))
        if name not in ("counts", "tfidf"):
            return None
        blocks = [x[rows] for rows in row_blocks(*x.shape)]
        seen: Any = sum((~np.isnan(b)).sum(axis=0) for b in blocks)
        occurs = sum((b > 0).sum(axis=0) for b in blocks)
        if not np.any(occurs):
            raise InputError(f"scaling '{name}' needs some values above 0.")
        if name == "counts":
            means = sum(np.nansum(_checked(b, name), axis=0) for b in blocks) / np.maximum(seen, 1)
            own = cls(name, means / means.sum())
            sizes = np.concatenate([own._depths(b) for b in blocks])
            own.size = counts.common_depth(sizes)
            deep = np.flatnonzero(sizes * counts.MOST_RAISED >= own.size)
            deep = deep[:: -(-len(deep) // _ROWS_FOR_A_MEAN)]
            values = counts.stabilise(x[deep].astype(float), own.size / sizes[deep])
            own.mean = np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
        else:
            typical = np.median(np.concatenate([b[b > 0] for b in blocks]))
            own = cls(name, np.log((1 + seen) / (1 + occurs)) + 1, float(typical))
            total, lengths = np.zeros(x.shape[1]), list[np.ndarray]()
            for block in blocks:
                unit, length = own._documents(_checked(block, name))
                total, lengths = total + unit.sum(axis=0), [*lengths, length]
            own.mean, sizes = total / seen.max(), np.concatenate(lengths)
        own.usual = float(np.median(sizes[sizes > 0]))
        return own

    def apply(self, x: np.ndarray) -> np.ndarray:
        found = np.empty(x.shape, np.result_type(x.dtype, np.float32))
        for rows in row_blocks(len(x), x.shape[1], 2**18):
            block = _checked(x[rows], self.name)
            if self.name == "log":
                found[rows] = np.arcsinh(block / self.weights)
            elif self.name == "counts":
                ratios = self.size / np.maximum(self._depths(block), 1e-100)
                values, shallow = counts.stabilise(block, ratios), ratios > counts.MOST_RAISED
                values[shallow] = counts.made_up(values[shallow], self.mean, ratios[shallow])
                found[rows] = values
            else:
                # A longer document lies nearer to the mean one, so that direction is only length.
                unit = self._documents(block)[0]
                found[rows] = unit - np.outer(self._along(unit), self.mean) + 0 * block
        return found

    def undo(self, prepared: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Values in the units of `x`, at the depth or length of its rows."""
        if self.name == "log":
            return np.maximum(np.sinh(prepared) * self.weights, 0)
        if self.name == "counts":
            depths = self._depths(x)
            ratios = np.where(depths > 0, depths, self.usual) / self.size
            return counts.mean_count(prepared) * ratios[:, None]
        unit, lengths = self._documents(x)
        along = np.where(lengths > 0, self._along(unit), 1)
        unit = np.maximum(prepared + np.outer(along, self.mean), 0)
        lengths = np.where(lengths > 0, lengths, self.usual)
        return np.expm1(unit * lengths[:, None] / self.weights) * self.size

    def _depths(self, x: np.ndarray) -> np.ndarray:
        """Row totals, made up for the cells that are missing."""
        totals = x.sum(axis=1, dtype=float)
        holed = np.isnan(totals)
        observed = ~np.isnan(x[holed]) @ self.weights
        totals[holed] = np.nansum(x[holed], axis=1, dtype=float) / np.maximum(observed, 1e-9)
        return totals

    def _along(self, documents: np.ndarray) -> np.ndarray:
        return documents @ self.mean / (self.mean @ self.mean)

    def _documents(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = np.log1p(np.fmax(x, 0) / self.size) * self.weights
        lengths = np.linalg.norm(weighted, axis=1)
        return weighted / np.maximum(lengths, 1e-300)[:, None], lengths


def _checked(x: np.ndarray, name: str) -> np.ndarray:
    x = x.astype(float)
    if (columns := np.flatnonzero(np.isinf(x).any(axis=0))).size:
        raise InputError(f"column {columns[0]} holds an infinite value. Use NaN for a missing one.")
    if name != "log" and (columns := np.flatnonzero((x < 0).any(axis=0))).size:
        raise InputError(
            f"column {columns[0]} holds a negative value, but the view is scaled as '{name}'."
        )
    return x
