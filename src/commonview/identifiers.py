"""Recognising columns that name or number the samples, and so must never be features."""

import re

import numpy as np

_ID_NAME = re.compile(
    r"id|ids|index|row|row[ ._]?(names?|number|num|no)|unnamed: 0(\.\d+)?|__index_level_0__"
    r"|(sample|subject|patient|participant|specimen)([ ._-]?(id|name|number|no))?"
    r"|(row|cell|case|record|mouse|animal|donor)[ ._-]?id",
    re.IGNORECASE,
)
# Fewer rows than this can be consecutive integers by chance.
_FEWEST_ROWS = 10


def is_id_name(name: object) -> bool:
    return _ID_NAME.fullmatch(str(name).strip()) is not None


def is_row_number(columns: np.ndarray) -> np.ndarray:
    """Which columns hold each of a run of consecutive integers once, in any order."""
    n_rows = len(columns)
    if n_rows < _FEWEST_ROWS:
        return np.zeros(columns.shape[1], bool)
    low = columns.min(axis=0).astype(float)
    found = (columns.max(axis=0) - low == n_rows - 1) & (low == np.round(low))
    for j in np.flatnonzero(found):
        found[j] = np.array_equal(np.sort(columns[:, j]), low[j] + np.arange(n_rows))
    return found
