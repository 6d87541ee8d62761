"""Gather a study's scores into tables."""

from typing import Any

import pandas as pd

from commonview.evaluation.selection import per_run, select
from commonview.files import atomic, read_json
from commonview.reporting import tables
from commonview.reporting.results import Results
from commonview.study import paths

FORMAT_VERSION = 1


def run(spec: dict) -> None:
    results = Results(spec["study"])
    study, axes = results.study, results.axes
    records = []
    for each, point in zip(study["runs"], results.points, strict=True):
        scores = read_json(each["scores"])
        records += [
            (
                study["dataset"],
                each["method"],
                *point,
                each["seed"],
                *row,
                scores["status"],
                each["fit"],
            )
            for row in scores["rows"]
        ]
    columns = [
        "dataset",
        "method",
        *axes,
        "seed",
        "split",
        "view",
        "metric",
        "value",
        "status",
        "fit",
    ]
    metrics = pd.DataFrame(records, columns=columns).astype({"value": float})
    _write(metrics, paths.table_file(spec["key"], "metrics.parquet"))
    reported = "test" if (metrics["split"] == "test").any() else "train"
    _write(
        select(per_run(metrics, axes), axes, study["select"], reported),
        paths.table_file(spec["key"], "runs.parquet"),
    )
    tables.write(results.summary, paths.table_file(spec["key"], "summary"))
    tables.write(tables.side_by_side(results), paths.table_file(spec["key"], "table"))


def _write(table: Any, path: str) -> None:
    table.attrs["format_version"] = FORMAT_VERSION
    with atomic(path) as scratch:
        table.to_parquet(scratch, index=False)
