"""A researcher's files as one dataset with matched rows."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from commonview.datasets.store import Dataset
from commonview.datasets.tables.match import match_rows
from commonview.datasets.tables.read import read_column, read_views
from commonview.datasets.tables.source import Source
from commonview.datasets.tables.table import Table
from commonview.errors import InputError, some

MIN_SAMPLES = 15
_NAMED_IN_REPORT = 200
_RESERVED = ("shared", "factors", "all")


def align(
    files: dict[str, Path],
    seed: int,
    *,
    views: dict[str, Any] | str,
    id: str | None,
    labels: dict | None,
    groups: dict | None,
) -> Iterator[Dataset]:
    """The samples that every view has, in blocks."""
    extras = {k: Source.of(v, id) for k, v in (("labels", labels), ("groups", groups)) if v}
    tables = _views({"view": views} if isinstance(views, str) else views, id, list(extras.values()))
    columns = {kind: read_column(source) for kind, source in extras.items()}
    every = [*tables.values(), *columns.values()]
    ids, found = match_rows(every)
    rows = dict(zip(tables, found, strict=False))
    present = np.array([r >= 0 for r in rows.values()])
    keep = present.all(axis=0)
    if keep.sum() < MIN_SAMPLES:
        sizes = "; ".join(
            f"{t.source.file} has {len(t.values)} ({some(ids[r >= 0], 3)})"
            for t, r in zip(every, found[: len(tables)], strict=False)
        )
        raise InputError(
            f"Only {keep.sum()} samples are in every view, and {MIN_SAMPLES} are needed: {sizes}."
        )
    remarks = [remark for table in every for remark in table.remarks]
    for (name, table), has in zip(tables.items(), present, strict=True):
        if len(absent := ids[~has & present.any(axis=0)]):
            remarks.append(
                f"{len(absent)} samples are missing from {name} and were left out: "
                f"{some(absent, _NAMED_IN_REPORT)}."
            )
        if holes := sum(int(np.isnan(part).sum()) for part in np.array_split(table.values, 64)):
            remarks.append(f"{name} has {holes:,} missing cells, filled with training means.")
    text = {}
    for (kind, table), r in zip(columns.items(), found[len(tables) :], strict=True):
        text[kind] = np.where(r >= 0, table.values[r], "")[keep]
        remarks += _check_column(kind, table.source, text[kind], ids[keep])
    dataset = Dataset(
        {},
        ids[keep],
        labels=text.get("labels"),
        groups=text.get("groups"),
        features={name: table.features for name, table in tables.items()},
        notes={"remarks": remarks, "id": id},
    )
    rows = {name: r[keep] for name, r in rows.items()}
    step = max(2**21 // sum(len(table.features) for table in tables.values()), 1)
    for start in range(0, len(dataset), step):
        block = slice(start, start + step)
        yield replace(
            dataset.rows(block), views={n: t.values[rows[n][block]] for n, t in tables.items()}
        )


def _views(entries: dict[str, Any], id: str | None, extras: list[Source]) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for name, entry in entries.items():
        source = Source.of(entry, id)
        # Labels and groups kept in a view's own file must not become its features.
        own = [
            s.column or "" for s in extras if Path(s.file).resolve() == Path(source.file).resolve()
        ]
        for key, table in read_views(name, replace(source, drop=[*source.drop, *own])).items():
            tables[f"{name}_{key}" if key in tables or key in _RESERVED else key] = table
    if len(tables) < 2:
        raise InputError(f"At least two views are needed, found only {some(tables)}.")
    return tables


def _check_column(kind: str, source: Source, values: np.ndarray, ids: np.ndarray) -> list[str]:
    where = f"{source.file}, column '{source.column}'"
    absent = ids[values == ""]
    distinct = len(set(values) - {""})
    if kind == "groups":
        if len(absent):
            raise InputError(f"{where}: these samples have no group: {some(absent)}.")
        if distinct < 3:
            raise InputError(
                f"{where}: 3 groups are needed to train, tune and test; found {distinct}."
            )
        return []
    if not 2 <= distinct <= (len(values) - len(absent)) / 2:
        raise InputError(
            f"{where}: labels must be classes, but {len(values) - len(absent)} matched "
            f"samples have {distinct} different ones."
        )
    return (
        [f"{len(absent)} samples have no label: {some(absent, _NAMED_IN_REPORT)}."]
        if len(absent)
        else []
    )
