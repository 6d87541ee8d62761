"""UCI multiple features of handwritten digits (van Breukelen, Duin, Tax and den Hartog 1998)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from commonview.datasets.sampling import draw
from commonview.datasets.store import Dataset

ROWS_PER_DIGIT = 200


def build(
    files: dict[str, Path],
    seed: int,
    *,
    digits: Sequence[int] | str = (1, 2, 3, 4, 7, 8, 9),
    per_class: int = 100,
) -> Dataset:
    views = {name.removeprefix("mfeat-"): np.loadtxt(path) for name, path in sorted(files.items())}
    labels = np.arange(10 * ROWS_PER_DIGIT) // ROWS_PER_DIGIT
    rows = draw(labels, range(10) if digits == "all" else digits, per_class, seed)
    return Dataset(views, labels=labels).rows(rows)
