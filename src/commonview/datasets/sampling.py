"""Drawing the same number of samples from each class."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from commonview.errors import InputError


def draw(labels: np.ndarray, classes: Iterable[Any], per_class: int, seed: int) -> np.ndarray:
    """Row numbers, `per_class` from each class without replacement."""
    members = {label: np.flatnonzero(labels == label) for label in classes}
    if any(len(rows) < per_class for rows in members.values()):
        counts = ", ".join(f"{label}: {len(rows)}" for label, rows in members.items())
        raise InputError(f"per_class is {per_class}, but the classes have these rows: {counts}.")
    rng = np.random.default_rng(seed)
    return np.sort(
        np.concatenate([rng.choice(rows, per_class, False) for rows in members.values()])
    )
