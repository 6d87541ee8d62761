"""Whether a study's methods can take its tables, and what `commonview check` says of them."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.store import Dataset
from commonview.datasets.tables.align import MIN_SAMPLES, study_samples, with_metadata
from commonview.datasets.tables.entries import Entry
from commonview.datasets.tables.formats import reading
from commonview.datasets.tables.read import Views, describe_ids, read_study
from commonview.errors import InputError, some
from commonview.limits import MAX_CHANNELS, MAX_GRAM_SIDE
from commonview.methods.kinds import SCALINGS, scaling_for
from commonview.policy.table import Table
from commonview.registry import METHODS

_CELLS_JUDGED = 50_000_000
_WITHOUT_GRAM = ("raw", "best_view", "spectral", "graph_fusion")


def check_study(
    parameters: dict[str, Any], methods: Sequence[str]
) -> tuple[Views, Dataset, np.ndarray]:
    """Read a study's tables as `align` does, raising whatever would stop the study later."""
    given = dict(parameters)
    views, id = given.pop("views"), given.pop("id", None)
    folds = given.pop("folds", True)
    data = read_study(
        views, id, with_metadata(views, given), lambda entries: _check_files(entries, methods)
    )
    samples, keep = study_samples(data, id, given, folds)
    widths = [len(table.columns) for table in data.tables.values()]
    files = [table.where for table in data.tables.values()]
    _check_size(len(keep), sum(widths), methods, files)
    complete = data.present[:, keep].all(axis=0).sum()
    if complete < MIN_SAMPLES and (needy := [m for m in methods if not METHODS[m].incomplete]):
        able = [name for name, m in METHODS.items() if m.incomplete and not m.baseline]
        raise InputError(
            f"Only {complete} samples are in every view, and {MIN_SAMPLES} are needed for "
            f"{some(needy)}: {describe_ids(data)}. These need no complete samples: {some(able)}."
        )
    if "cca" in methods and len(widths) != 2:
        raise InputError(f"cca takes two views, and there are {len(widths)}. Use 'mcca'.")
    if sum(widths) > MAX_CHANNELS and any("idccae" in method for method in methods):
        raise InputError(
            f"{some(files)}: {sum(widths):,} features are too many for IDCCAE, which takes "
            f"{MAX_CHANNELS:,}."
        )
    return data, samples, keep


def _check_files(entries: list[Entry], methods: Sequence[str]) -> None:
    """Refuse by the files' shapes alone. A few rows or columns may yet be left out."""
    views = [entry for entry in entries if entry.is_view]
    if any(entry.source.keep or "*" in "".join(entry.source.drop) for entry in views):
        return

    def size(exact: bool) -> tuple[int, int]:
        shapes = []
        for entry in views:
            rows, columns = entry.opened.shape
            with reading(entry.source.file):
                rows = entry.opened.exact_rows() if exact and entry.opened.exact_rows else rows
            shapes.append((columns, rows) if entry.is_turned else (rows, columns))
        return min(n for n, _ in shapes), sum(p for _, p in shapes)

    spare = 20 + sum(len(entry.source.drop) for entry in views)
    if (
        min(size(exact=False)) > MAX_GRAM_SIDE / 2
        and min(shape := size(exact=True)) > MAX_GRAM_SIDE + spare
    ):
        _check_size(*shape, methods, [entry.source.file for entry in views], "about ")


def _check_size(
    n: int, width: int, methods: Sequence[str], files: list[str], about: str = ""
) -> None:
    linear = [name for name in methods if not METHODS[name].deep and name not in _WITHOUT_GRAM]
    if linear and min(n, width) > MAX_GRAM_SIDE:
        raise InputError(
            f"{some(dict.fromkeys(files))}: {about}{n:,} samples × {width:,} features is too large "
            "for "
            f"{some(linear)}. One of the two must be at most {MAX_GRAM_SIDE:,}; use `keep` or a "
            "smaller file."
        )


def _place_of_ids(table: Table) -> str:
    if table.ids is None:
        return "by position"
    return "the header" if table.turned else table.id_name or "unnamed"


def describe(data: Views, samples: Dataset, keep: np.ndarray) -> list[str]:
    """Each view, the views' overlap, the classes and every decision."""
    present = dict(zip(data.tables, data.present, strict=True))
    rows = [
        (
            name,
            table.where,
            f"{present[name].sum():,}",
            f"{len(table.columns):,}",
            _place_of_ids(table),
        )
        for name, table in data.tables.items()
    ]
    lines = (
        pd.DataFrame(rows, columns=["view", "file", "samples", "features", "ids"])
        .to_markdown(index=False, tablefmt="plain", disable_numparse=True)
        .splitlines()
    )
    complete = data.present.all(axis=0)
    lines.append(f"In every view: {complete.sum():,} of {len(data.ids):,} samples")
    if len(present) > 2 and not complete.all():
        pairs = (
            f"{a} and {b} {(present[a] & present[b]).sum():,}" for a, b in combinations(present, 2)
        )
        lines.append(f"In both of: {some(pairs, 30)}")
    for name, has in present.items():
        own = keep[has[keep]]
        x = data.block(name, own[:: -(-len(own) * len(data.features(name)) // _CELLS_JUDGED)])
        lines.append(f"Automatic scaling of {name}: {SCALINGS[scaling_for(x)]}")
    if data.labels is not None:
        labels = data.labels.iloc[keep]
        counts = [f"{label} {n:,}" for label, n in labels.value_counts().sort_index().items()]
        unknown = f"; {labels.isna().sum():,} without a label" * bool(labels.isna().any())
        lines.append(f"Classes of '{labels.name}': {some(counts, 30)}{unknown}")
    if data.groups is not None:
        sizes = data.groups.iloc[keep].value_counts()
        lines.append(
            f"Groups of '{data.groups.name}': {len(sizes):,}, of {sizes.min()} to {sizes.max()} "
            "samples"
        )
    return lines + [f"- {remark}" for remark in samples.notes["remarks"]]
