"""A researcher's files as the dataset of a study."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.store import Dataset
from commonview.datasets.tables.folds import N_FOLDS, split
from commonview.datasets.tables.formats import is_grid
from commonview.datasets.tables.read import NAMED_IN_REPORT, Views, describe_ids, read_study
from commonview.datasets.tables.source import Source
from commonview.errors import InputError, some
from commonview.limits import MIN_GROUPS, too_few_groups
from commonview.methods.covariates import Covariates, are_codes
from commonview.methods.sizes import usual_components
from commonview.methods.views import row_blocks
from commonview.policy.repeats import find_units, sketch

MIN_SAMPLES = 15
_MOST_NUMBERED_CLASSES, _FEWEST_OUTCOMES = 10, 10


def align(
    files: dict[str, Path],
    seed: int,
    *,
    views: dict[str, Any] | str,
    id: str | bool | None,
    labels: dict | None,
    groups: dict | None,
    covariates: dict | None,
    outcome: dict | None,
    metadata: dict | str | None,
    folds: bool = True,
) -> Iterator[Dataset]:
    """The usable samples, in blocks."""
    given = {
        "labels": labels,
        "groups": groups,
        "covariates": covariates,
        "outcome": outcome,
        "metadata": metadata,
    }
    data = read_study(views, id, with_metadata(views, given))
    return with_views(data, *study_samples(data, id, given, folds))


def with_metadata(views: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Without `metadata`, it is the rest of the table that holds the labels or the like."""
    files = {
        Source.of(v, "views").file for v in (views.values() if isinstance(views, dict) else [views])
    }
    for role, entry in given.items():
        if entry and not given.get("metadata"):
            source = Source.of(entry, role)
            own_table = is_grid(source) and source.file not in files and not source.features_in_rows
            if own_table or source.kind in (".h5ad", ".h5mu"):
                return given | {
                    "metadata": {k: v for k, v in entry.items() if not k.startswith("column")}
                }
    return given


def with_views(data: Views, samples: Dataset, keep: np.ndarray) -> Iterator[Dataset]:
    for rows in row_blocks(len(keep), sum(map(len, samples.features.values()))):
        views = {name: data.block(name, keep[rows]) for name in data.tables}
        yield replace(samples.rows(rows), views=views)


def study_samples(
    data: Views, id: Any, given: dict[str, Any], folds: bool
) -> tuple[Dataset, np.ndarray]:
    """The dataset without views, and its samples' places in `data`. Raises if no study can run."""
    remarks = list(data.remarks)
    keep = _usable(data, remarks)
    samples = Dataset(
        {},
        data.ids[keep].to_numpy(object),
        features={name: data.features(name) for name in data.tables},
        notes={"remarks": remarks, "id": id or data.ids.name},
        related=_related(data, keep),
    )
    samples.mark_incomplete(data.present[:, keep])
    if data.labels is not None:
        samples.labels = _labels(data.labels.iloc[keep], _where(given["labels"]), remarks)
    if data.outcome is not None:
        outcome = data.outcome.iloc[keep]
        if outcome.count() < _FEWEST_OUTCOMES or outcome.nunique() < 2:
            raise InputError(
                f"{_where(given['outcome'])}: an outcome must vary, and be known for "
                f"{_FEWEST_OUTCOMES} samples. {outcome.count()} samples have "
                f"{outcome.nunique()} different values."
            )
    if data.groups is not None:
        if len(absent := samples.ids[data.groups.iloc[keep].isna()]):
            raise InputError(
                f"{_where(given['groups'])}: these samples have no group: {some(absent)}."
            )
        samples.groups = data.groups.iloc[keep].to_numpy(object)
    if data.covariates is not None:
        samples.covariates = Covariates.of(data.covariates.iloc[keep]).columns
        remarks += [
            _describe_covariate(*item, data.covariates) for item in samples.covariates.items()
        ]
    _group_repeats(samples, [_sketch(data, name, keep) for name in data.tables], remarks)
    if folds:
        _check_folds(samples, given, remarks)
    elif samples.labels is not None:
        samples.notes["n_components"] = len(set(samples.labels) - {""})
    return samples, keep


def _where(entry: dict[str, Any]) -> str:
    return f"{entry['file']}, column '{entry['column']}'"


def _usable(data: Views, remarks: list[str]) -> np.ndarray:
    usable, present = np.ones(len(data.ids), bool), data.present
    _require_overlap(data, present, "")
    needs = {}
    if data.covariates is not None:
        needs["a covariate"] = data.covariates.notna().all(axis=1).to_numpy()
    if data.groups is not None:
        needs["both a view and a group"] = present.all(axis=0) | data.groups.notna().to_numpy()
    for what, has in needs.items():
        if len(lacking := data.ids[usable & ~has]):
            remarks.append(
                f"Samples that lack {what} ({len(lacking)} of {len(data.ids)}) were left out: "
                f"{some(lacking, NAMED_IN_REPORT)}."
            )
        usable &= has
        _require_overlap(data, present[:, usable], f", and do not lack {what}")
    return np.flatnonzero(usable)


def _require_overlap(data: Views, present: np.ndarray, condition: str) -> None:
    counts = (present & (present.sum(axis=0) > 1)).sum(axis=1)
    if counts.min() < MIN_SAMPLES:
        view = list(data.tables)[counts.argmin()]
        where = "every view" if len(counts) == 2 else f"{view} and another view"
        raise InputError(
            f"Only {counts.min()} samples are in {where}{condition}, and {MIN_SAMPLES} are needed: "
            f"{describe_ids(data)}."
        )


def _related(data: Views, keep: np.ndarray) -> dict[str, np.ndarray]:
    """What the components are compared with, by `kind:name`."""
    columns = {"label": data.labels, "outcome": data.outcome, "group": data.groups}
    found = {f"{kind}:{x.name}": x for kind, x in columns.items() if x is not None}
    taken = {x.name for x in found.values()} | set(
        [] if data.covariates is None else data.covariates
    )
    if data.metadata is not None:
        found |= {f"metadata:{n}": x for n, x in data.metadata.items() if n not in taken}
    related = {
        key: (x.fillna("") if x.dtype == object else x).to_numpy()[keep] for key, x in found.items()
    }
    orders = {rows[keep].argsort().tobytes(): name for name, rows in reversed(data.rows.items())}
    return related | {
        f"order:{name}": data.rows[name][keep].astype(float) for name in reversed(orders.values())
    }


def _labels(labels: pd.Series, where: str, remarks: list[str]) -> np.ndarray:
    numbers = pd.to_numeric(labels.dropna(), errors="coerce").to_numpy(float)
    many = labels.nunique() > _MOST_NUMBERED_CLASSES and not np.isnan(numbers).any()
    if not 2 <= labels.nunique() <= labels.count() / 2 or (many and not are_codes("", numbers)):
        hint = " A number to predict goes under `outcome`; write classes as text." * many
        raise InputError(
            f"{where}: labels must be classes, but {labels.count()} matched samples have "
            f"{labels.nunique()} different ones.{hint}"
        )
    if len(absent := labels.index[labels.isna()]):
        remarks.append(
            f"No label is known for {len(absent)} of {len(labels)} samples: "
            f"{some(absent, NAMED_IN_REPORT)}."
        )
    return labels.fillna("").to_numpy(object)


def _describe_covariate(name: str, column: np.ndarray, given: pd.DataFrame) -> str:
    if column.dtype != object:
        hint = " If they stand for classes, write them as text, such as B1." * bool(
            (column == column.round()).all() and len(set(column)) > 2
        )
        return f"The covariate '{name}' is adjusted for as a number, by a straight line.{hint}"
    coded = ", since its numbers look like codes" * (given[name].dtype != object)
    return f"The covariate '{name}' is adjusted for as {len(set(column))} classes{coded}."


def _sketch(data: Views, name: str, keep: np.ndarray) -> np.ndarray:
    blocks = row_blocks(len(keep), len(data.tables[name].columns))
    found = np.concatenate([sketch(data.block(name, keep[rows])) for rows in blocks])
    if not np.ptp(found[np.isfinite(found)]):
        raise InputError(
            f"{data.tables[name].where}: every feature of {name} is constant or missing."
        )
    return found


def _group_repeats(samples: Dataset, sketches: list[np.ndarray], remarks: list[str]) -> None:
    repeated = pd.Series(find_units(sketches)).duplicated(keep=False).to_numpy()
    if repeated.any():
        samples.groups = find_units(sketches, samples.groups).astype(str).astype(object)
        remarks.append(
            "Samples with the same values in every view count as one in the test, and stay in one "
            f"fold: {some(samples.ids[repeated], NAMED_IN_REPORT)}."
        )


def _check_folds(samples: Dataset, given: dict[str, Any], remarks: list[str]) -> None:
    """Every fold must leave enough rows to train on."""
    n_groups = len(samples) if samples.groups is None else len(set(samples.groups))
    place = _where(given["groups"]) if given.get("groups") else "The samples"
    if n_groups < MIN_GROUPS:
        remarks.append(f"{place}: {too_few_groups(n_groups)}")
    design = Covariates(samples.covariates).design() if samples.covariates else None
    widths = [len(names) for names in samples.features.values()]
    needed = usual_components(widths, len(samples)) + 1
    for seed in range(N_FOLDS if samples.groups is not None or design is not None else 0):
        train = split(samples, seed) == "train"
        if train.sum() <= needed:
            few = f"{too_few_groups(n_groups)} " * (n_groups < MIN_GROUPS)
            raise InputError(
                f"{place}: {few}The methods cannot be compared, since one fold would train on "
                f"{train.sum()} samples. "
                "If the groups are batches, list them under `covariates` instead."
            )
        if design is not None and train.sum() - np.linalg.matrix_rank(design[train]) <= needed:
            raise InputError(
                f"{given['covariates']['file']}: adjusting for {some(samples.covariates)} leaves "
                "too little to learn from, "
                f"with {design.shape[1]} classes and numbers for {len(samples)} samples. Use fewer "
                "covariates."
            )
