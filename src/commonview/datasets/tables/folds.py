"""Splitting a researcher's samples, so that seeds are the folds of a cross-validation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from commonview.datasets.store import Dataset, Stored

N_FOLDS = 5


def build(
    files: dict[str, Path],
    seed: int,
    *,
    views: dict[str, Any] | str,
    id: str | bool | None = None,
    labels: dict | None = None,
    groups: dict | None = None,
    outcome: dict | None = None,
) -> Dataset:
    """One fold tests, the next tunes and the rest train. The parameters reach `align`."""
    samples = Stored(files["aligned"]).samples
    units = np.arange(len(samples)) if samples.groups is None else samples.groups.astype(str)
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    n_folds = min(N_FOLDS, len(first))
    repetition, fold = divmod(seed, n_folds)
    order = np.random.default_rng(repetition).permutation(len(first))
    if samples.labels is not None:  # dealing class by class balances the folds
        order = order[np.argsort(samples.labels[first][order].astype(str), kind="stable")]
    turn = (np.argsort(order)[unit_of] - fold) % n_folds
    split = np.array(["test", "tune", "train"], object)[np.minimum(turn, 2)]
    return replace(samples, split=split, views_file=files["aligned"])
