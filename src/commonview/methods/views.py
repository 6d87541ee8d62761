"""Turning a user's arrays or DataFrames into matrices whose rows and columns agree."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from commonview.errors import InputError, some

Views = Sequence[Any] | Mapping[str, Any]
Names = list[str] | None


@dataclass
class Aligned:
    arrays: list[Any]  # in the first view's row order; None for a missing view
    names: list[Names]
    samples: np.ndarray  # false for a row that only summarises the others
    remarks: list[str]
    index: Any = None  # of the first DataFrame

    def per_sample(self, given: Any, name: str) -> Any:
        """Groups or covariates in the views' order. A pandas index is matched with theirs."""
        labelled = _is_pandas(given, "Series") or _is_pandas(given, "DataFrame")
        if labelled and self.index is not None and not given.index.equals(self.index):
            if given.index.is_unique and self.index.isin(given.index).all():
                return given.loc[self.index]
            if not any(np.array_equal(own, range(len(own))) for own in (given.index, self.index)):
                raise InputError(
                    f"{name} lacks some of the views' index: "
                    f"{some(self.index.difference(given.index))}."
                )
        count = len(next(iter(given.values())) if isinstance(given, Mapping) else given)
        if count != len(self.samples):
            raise InputError(f"{name} has {count} entries for {len(self.samples)} samples.")
        return given

    def having(self, fewest: int | None = None) -> np.ndarray:
        """Which rows are samples that have so many views; by default all."""
        present = presence([x for x in self.arrays if x is not None])
        return self.samples & (present.sum(axis=0) >= (fewest or len(present)))

    def rows(self, which: np.ndarray) -> list[Any]:
        return [x if x is None or which.all() else x[which] for x in self.arrays]


def join_views(views: Views) -> Any:
    """Put views side by side in one DataFrame, which scikit-learn's splitters can index.

    Parameters
    ----------
    views : list or dict of arrays or DataFrames

    Returns
    -------
    DataFrame
        Every estimator takes it in place of the list.
    """
    import pandas as pd

    aligned = align(views)
    pairs = zip(aligned.arrays, aligned.names, strict=True)
    frames = [pd.DataFrame(x, columns=names, copy=False) for x, names in pairs]
    return pd.concat(frames, axis=1, keys=range(len(frames)))[aligned.samples]


def row_blocks(n_rows: int, width: int, cells: int = 2**21) -> Iterator[slice]:
    """Cut rows into blocks, so that no step copies a whole view."""
    step = max(1, cells // max(width, 1))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def has_view(x: np.ndarray) -> np.ndarray:
    """A row that is all missing is a sample that lacks the view."""
    present = ~np.isnan(x[:, 0])
    unsure = np.flatnonzero(~present)
    for block in row_blocks(len(unsure), x.shape[1]):
        present[unsure[block]] = ~np.isnan(x[unsure[block]]).all(axis=1)
    return present


def presence(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Views × samples: whether the sample has the view."""
    return np.array([has_view(x) for x in arrays])


def own_rows(x: np.ndarray) -> np.ndarray:
    """A view without the samples that lack it."""
    return x if (has := has_view(x)).all() else x[has]


def align(views: Views, fitted_names: list[Names] | None = None) -> Aligned:
    """Each view as a matrix, with its column names if it has any.

    DataFrames are put in the first one's row order. Given the `fitted_names`, columns are
    picked by name, and a view may be None.
    """
    views = as_list(views)
    if fitted_names is None and len(views) < 2:
        raise InputError(f"At least two views are needed, got {len(views)}.")
    if fitted_names is not None and len(views) != len(fitted_names):
        raise InputError(
            f"The model was fitted on {len(fitted_names)} views, got {len(views)}. "
            "Pass None for a missing view."
        )
    given = {i: view for i, view in enumerate(views) if view is not None or not fitted_names}
    if not given:
        raise InputError("At least one view must be present.")
    frames = {i: view for i, view in given.items() if _is_pandas(view, "DataFrame")}
    found: dict[int, Any] = {i: (_matrix(v, i), None) for i, v in given.items() if i not in frames}
    samples = None
    remarks: list[str] = []
    if frames:
        from commonview.policy.frames import align_frames

        features = dict(enumerate(fitted_names)) if fitted_names else None
        aligned, samples, remarks = align_frames(frames, features, alone=not found)
        found |= aligned
    if len(set(counts := [len(found[i][0]) for i in given])) > 1:
        raise InputError(f"Views must have the same samples in rows, got {some(counts)} rows.")
    arrays, names = zip(*(found.get(i, (None, None)) for i in range(len(views))), strict=True)
    samples = np.ones(counts[0], bool) if samples is None else samples
    index = next((frame.index for frame in frames.values()), None)
    return Aligned(list(arrays), list(names), samples, remarks, index)


@contextmanager
def in_view(number: int) -> Iterator[None]:
    """Say which view an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"View {number}: {error}") from None


def _is_pandas(view: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(view, getattr(pandas, kind))


def as_list(views: Any) -> list[Any]:
    if _is_pandas(views, "DataFrame") and views.columns.nlevels == 2:
        views = [views[key] for key in views.columns.unique(0)]
    if isinstance(views, Mapping):
        views = list(views.values())
    if not isinstance(views, list | tuple):
        raise InputError(
            "views must be a list or dict of arrays or DataFrames, not one "
            f"{type(views).__name__}. "
            "For GridSearchCV, pass commonview.join_views(views)."
        )
    return [view.to_frame() if _is_pandas(view, "Series") else view for view in views]


def _matrix(view: Any, number: int) -> np.ndarray:
    x = view.toarray() if hasattr(view, "toarray") else np.asarray(view)
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or 0 in x.shape:
        raise InputError(f"View {number} must be samples × features, got shape {x.shape}.")
    if x.dtype.kind not in "biuf":
        raise InputError(f"View {number} must hold real numbers, got {x.dtype}.")
    return x
