"""Turning a user's list of arrays or DataFrames into matrices whose rows and columns agree."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from commonview.errors import InputError, some
from commonview.identifiers import is_id_name, is_row_number

Views = Sequence[Any]
Names = list[str] | None


def join_views(views: Views) -> Any:
    """Put views side by side in one DataFrame, which scikit-learn's splitters can index.

    Every estimator takes the result in place of the list.
    """
    import pandas as pd

    arrays, names = as_arrays(views)
    frames = [pd.DataFrame(x, columns=n, copy=False) for x, n in zip(arrays, names, strict=True)]
    return pd.concat(frames, axis=1, keys=range(len(frames)))


def row_blocks(n_rows: int, width: int, cells: int = 2**21) -> Iterator[slice]:
    """Cut rows into blocks, so that no step copies a whole view."""
    step = max(1, cells // max(width, 1))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def as_arrays(
    views: Views, fitted_names: list[Names] | None = None
) -> tuple[list[Any], list[Names]]:
    """Return each view as a matrix, with its column names if it has any.

    DataFrames are put in the first one's row order. Given the `fitted_names`, columns are
    picked by name, and a view may be None.
    """
    if _is_frame(views) and views.columns.nlevels == 2:  # type: ignore[attr-defined]
        views = [views[key] for key in views.columns.unique(0)]  # type: ignore[attr-defined]
    if not isinstance(views, list | tuple):
        raise InputError(
            f"views must be a list of arrays or DataFrames, not one {type(views).__name__}. "
            "For GridSearchCV, pass commonview.join_views(views)."
        )
    if fitted_names is None and len(views) < 2:
        raise InputError(f"At least two views are needed, got {len(views)}.")
    if fitted_names is not None and len(views) != len(fitted_names):
        raise InputError(
            f"The model was fitted on {len(fitted_names)} views, got {len(views)}. "
            "Pass None for a missing view."
        )
    arrays: list[Any] = []
    names: list[Names] = []
    for i, view in enumerate(_align_frames(list(views))):
        columns = None
        if _is_frame(view):
            view, columns = _features(view, i, fitted_names[i] if fitted_names else None)
        arrays.append(None if view is None and fitted_names else _matrix(view, i))
        names.append(columns)
    counts = [len(x) for x in arrays if x is not None]
    if not counts:
        raise InputError("At least one view must be present.")
    if len(set(counts)) > 1:
        raise InputError(f"Views must have the same samples in rows, got {some(counts)} rows.")
    return arrays, names


def _is_frame(view: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(view, pandas.DataFrame)


def _align_frames(views: list[Any]) -> list[Any]:
    frames = {i: view for i, view in enumerate(views) if _is_frame(view)}
    id_columns = {i: _id_column(frame) for i, frame in frames.items()}
    if len(frames) > 1 and None not in id_columns.values():
        frames = {i: frame.set_index(id_columns[i]) for i, frame in frames.items()}
    first = next(iter(frames), 0)
    for i, frame in frames.items():
        index = frames[first].index
        if not frame.index.equals(index):
            if not (index.is_unique and frame.index.is_unique):
                raise InputError(
                    f"The indexes of views {first} and {i} differ and have duplicates."
                )
            if len(odd := index.symmetric_difference(frame.index, sort=False)):
                raise InputError(
                    f"The indexes of views {first} and {i} disagree: {some(odd)} "
                    "are in only one. Give both the same samples."
                )
            if len(frames) < sum(view is not None for view in views):
                raise InputError(
                    f"The indexes of views {first} and {i} are in different orders, so the order "
                    "of the plain array is unknown. Pass every view as a DataFrame."
                )
            frame = frame.loc[index]
        views[i] = frame
    return views


def _id_column(frame: Any) -> Any:
    named = [name for name in frame.columns if is_id_name(name) and frame[name].is_unique]
    return named[0] if named else None


def _features(frame: Any, view: int, wanted: Names) -> tuple[Any, Names]:
    names = [str(name) for name in frame.columns]
    position = {name: i for i, name in enumerate(names)}
    if len(position) < len(names):
        twins = {name for i, name in enumerate(names) if position[name] != i}
        raise InputError(f"View {view} has more than one column named {some(sorted(twins))}.")
    if wanted is None:
        counting = [i for i, dtype in enumerate(frame.dtypes) if dtype.kind in "iu"]
        numbering = is_row_number(frame.iloc[:, counting].to_numpy(float, na_value=np.nan))
        skip = set(np.array(counting, int)[numbering])
        wanted = [name for i, name in enumerate(names) if i not in skip and not is_id_name(name)]
    elif absent := [name for name in wanted if name not in position]:
        raise InputError(f"View {view} lacks the columns {some(absent)}.")
    if wanted != names:
        frame = frame.iloc[:, [position[name] for name in wanted]]
    kinds = set(frame.dtypes)
    if any(dtype.kind not in "biuf" for dtype in kinds):
        text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
        raise InputError(f"View {view} has columns that are not numbers: {some(text)}.")
    dtype = np.float32 if kinds == {np.dtype("float32")} else np.float64
    return frame.to_numpy(dtype, na_value=np.nan), wanted


def _matrix(view: Any, number: int) -> np.ndarray:
    x = view.toarray() if hasattr(view, "toarray") else np.asarray(view)
    if x.ndim != 2 or 0 in x.shape:
        raise InputError(f"View {number} must be samples × features, got shape {x.shape}.")
    if x.dtype.kind not in "biuf":
        raise InputError(f"View {number} must hold real numbers, got {x.dtype}.")
    return x
