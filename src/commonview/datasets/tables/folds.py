"""Splitting a researcher's samples, so that seeds are the folds of a cross-validation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from commonview.datasets.store import VIEWS_HELD, Dataset, Stored

N_FOLDS = 5


def build(
    files: dict[str, Path],
    seed: int,
    *,
    views: dict[str, Any] | str,
    id: str | bool | None = None,
    labels: dict | None = None,
    groups: dict | None = None,
    covariates: dict | None = None,
    outcome: dict | None = None,
    metadata: dict | str | None = None,
    folds: bool = True,
) -> Dataset:
    """The parameters reach `align`. Without `folds`, all rows train."""
    samples = Stored(files["aligned"]).samples
    if folds:
        samples.split = split(samples, seed)
    outcome = {key: x for key, x in samples.related.items() if key.startswith("outcome:")}
    return replace(samples, related=outcome, views_file=files["aligned"])


def split(samples: Dataset, seed: int) -> np.ndarray:
    """One fold tests, the next tunes and the rest train."""
    units = np.arange(len(samples)) if samples.groups is None else samples.groups.astype(str)
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    n_folds = min(N_FOLDS, len(first))
    repetition, fold = divmod(seed, n_folds)
    order = np.random.default_rng(repetition).permutation(len(first))
    held = samples.related.get(VIEWS_HELD)
    for classes in (*samples.covariates.values(), samples.labels, held):
        if classes is not None and classes.dtype.kind != "f":  # dealt class by class, for balance
            order = order[np.argsort(classes[first][order].astype(str), kind="stable")]
    turn = (np.argsort(order)[unit_of] - fold) % n_folds
    return np.array(["test", "tune", "train"], object)[np.minimum(turn, 2)]
