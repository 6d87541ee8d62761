"""A researcher's files as the dataset of a study: the samples that have every view."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.store import Dataset
from commonview.datasets.tables.read import NAMED_IN_REPORT, Views, describe_ids, read_study
from commonview.errors import InputError, some

MIN_SAMPLES, MIN_GROUPS = 15, 3


def align(
    files: dict[str, Path],
    seed: int,
    *,
    views: dict[str, Any] | str,
    id: str | bool | None,
    labels: dict | None,
    groups: dict | None,
    outcome: dict | None,
) -> Iterator[Dataset]:
    """The samples that every view has, in blocks."""
    given = {"labels": labels, "groups": groups, "outcome": outcome}
    return as_dataset(read_study(views, id, given), id, given)


def as_dataset(data: Views, id: Any, given: dict[str, Any]) -> Iterator[Dataset]:
    """Raises at once if no study can be made of the data; the blocks are built on demand."""
    keep = np.flatnonzero(data.present.all(axis=0))
    if len(keep) < MIN_SAMPLES:
        raise InputError(
            f"Only {len(keep)} samples are in every view, and {MIN_SAMPLES} are needed: "
            f"{describe_ids(data)}."
        )
    remarks = list(data.remarks)
    if count := len(data.ids) - len(keep):
        lacking = some(data.ids.delete(keep), NAMED_IN_REPORT)
        remarks.append(
            f"Samples that lack a view ({count} of {len(data.ids)}) were left out: {lacking}."
        )
    for name in data.tables:
        _check_varies(data, name, keep)
    text = {}
    for role, check in (("labels", _check_labels), ("groups", _check_groups)):
        if (column := getattr(data, role)) is not None:
            remarks += check(column.iloc[keep], f"{given[role]['file']}, column '{column.name}'")
            text[role] = column.iloc[keep].fillna("").to_numpy(object)
    dataset = Dataset(
        {},
        data.ids[keep].to_numpy(object),
        labels=text.get("labels"),
        groups=text.get("groups"),
        features={name: data.features(name) for name in data.tables},
        notes={"remarks": remarks, "id": id or data.ids.name},
    )
    step = max(2**21 // sum(map(len, dataset.features.values())), 1)
    blocks = (slice(start, start + step) for start in range(0, len(keep), step))
    return (
        replace(dataset.rows(b), views={name: data.block(name, keep[b]) for name in data.tables})
        for b in blocks
    )


def _check_varies(data: Views, name: str, keep: np.ndarray) -> None:
    table = data.tables[name]
    low = high = np.full(len(table.columns), np.nan)
    for part in np.array_split(keep, len(keep) * len(low) // 2**20 + 1):
        x = np.vstack([low, high, data.block(name, part)])
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        if (high > low).any():
            return
    raise InputError(f"{table.where}: every feature of {name} is constant or missing.")


def _check_labels(labels: pd.Series, where: str) -> list[str]:
    if not 2 <= labels.nunique() <= labels.count() / 2:
        raise InputError(
            f"{where}: labels must be classes, but {labels.count()} matched samples have "
            f"{labels.nunique()} different ones."
        )
    absent = labels.index[labels.isna()]
    return [
        f"No label is known for {len(absent)} of {len(labels)} samples: "
        f"{some(absent, NAMED_IN_REPORT)}."
    ] * bool(len(absent))


def _check_groups(groups: pd.Series, where: str) -> list[str]:
    if len(absent := groups.index[groups.isna()]):
        raise InputError(f"{where}: these samples have no group: {some(absent)}.")
    if groups.nunique() < MIN_GROUPS:
        raise InputError(
            f"{where}: {MIN_GROUPS} groups are needed to train, tune and test; found "
            f"{groups.nunique()}."
        )
    return []
