"""What happens once per run of the workflow, at its start and its end."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from commonview.errors import InputError
from commonview.jobs import launch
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


def check_tables(plan: Plan, jobs: Iterable[Any], local: bool) -> list[str]:
    """Read the users' tables that these jobs need, so that no fit starts before an error shows.

    Returns warnings.
    """
    jobs = [job for job in jobs if job.rule.name.startswith(("dataset", "fit"))]
    built = {str(job.output[0]): job.wildcards.key for job in jobs}
    needed = {*built, *(str(file) for job in jobs for file in job.input)}
    studies = []
    for study, file in plan.own_tables:
        if file in needed:
            key = built.pop(file, None)
            studies.append(
                {
                    "name": study.name,
                    "parameters": study.datasets[0].parameters,
                    "methods": study.method_names,
                    "dataset": key and {"key": key} | plan.datasets[key].spec,
                }
            )
    if studies:
        spec = plan.stamps.document("check", {"studies": studies, "local": local})
        plan.write_stamps()
        done = subprocess.run(
            [sys.executable, "-P", launch.__file__, "check", json.dumps({"document": spec})],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise InputError(done.stderr.strip().removeprefix("Error: "))
        return done.stdout.splitlines()
    return []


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
