"""Gather a study's scores into tables."""

from pathlib import Path

import pandas as pd

from commonview.evaluation.selection import per_run, select
from commonview.files import atomic, intact, read_json
from commonview.reporting import tables
from commonview.reporting.results import Results
from commonview.study import paths

FORMAT_VERSION = 1


def run(
    study: Path,
    metrics: Path,
    runs: Path,
    summary: list[Path],
    table: list[Path],
    ranks: list[Path],
    correlations: Path,
) -> None:
    results = Results(study)
    about, axes, records = results.study, results.axes, []
    components = []
    for each, point in zip(about.runs, results.points, strict=True):
        with intact(path := results.folder / paths.score_file(each.key)):
            scores = read_json(path)
            start = about.dataset, each.method, *point, each.seed
            records += [(*start, *row, scores["status"], each.fit) for row in scores["rows"]]
            for split, own in scores.get("correlations", {}).items():
                components += [(each.fit, split, j, r) for j, r in enumerate(own, 1)]
    _write(
        pd.DataFrame(components, columns=["fit", "split", "component", "value"]).drop_duplicates(),
        correlations,
    )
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
    found = pd.DataFrame(records, columns=columns).astype({"value": float})
    _write(found, metrics)
    reported = "test" if (found["split"] == "test").any() else "train"
    _write(select(per_run(found, axes), axes, about.select, reported), runs)
    tables.write(results.summary, *summary)
    tables.write(tables.side_by_side(results), *table, note=tables.CELLS)
    tables.write(tables.mean_ranks(results), *ranks)


def _write(table: pd.DataFrame, path: Path) -> None:
    table.attrs["format_version"] = FORMAT_VERSION
    with atomic(path) as scratch:
        table.to_parquet(scratch, index=False)
