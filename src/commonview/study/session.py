"""What happens once per run of the workflow, at its start and its end."""

import csv
from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from commonview.errors import InputError
from commonview.study import paths
from commonview.study.plan import Plan


@cache
def lock() -> FileLock:
    """Keep other runs out of this folder until this process ends, however it ends."""
    held = FileLock(".snakemake/commonview.lock")
    try:
        held.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is at work in {Path.cwd()}. Wait for it to end.") from None
    return held


def remove_outdated(outputs: Iterable[Iterable[str]]) -> None:
    """Delete the files that this run is to replace.

    The cluster profile keeps a failed group's files, and Snakemake then records them as current.
    So a job that is cancelled before it starts must have no old ones.
    """
    for path in map(Path, chain.from_iterable(outputs)):
        if path.is_file():
            path.unlink()


def closing_lines(plan: Plan) -> list[str]:
    lines = []
    for study in plan.tables:
        if (summary := Path(paths.table_file(study, "summary.csv"))).exists():
            with summary.open(encoding="utf-8") as file:
                failed = sorted(
                    {row["method"] for row in csv.DictReader(file) if row["failed"] != "0"}
                )
            if failed:
                lines.append(
                    f"Study {study}: some fits of {', '.join(failed)} collapsed and have no "
                    f"score. See {summary}."
                )
    if (report := Path("results/report.html")).exists():
        lines.append(f"The report is {report.absolute()}")
    return lines
