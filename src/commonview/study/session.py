"""What happens once per run of the workflow, at its start and its end."""

import atexit
import csv
import errno
import os
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from commonview.errors import InputError
from commonview.files import as_json, read_json
from commonview.jobs import launch
from commonview.study import paths, specs
from commonview.study.plan import Plan
from commonview.study.stamps import DOCUMENTS

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@cache
def lock(folder: Path) -> BaseFileLock:
    """Keep other runs out of the folder until this process ends, however it ends."""
    try:
        try:
            return FileLock(folder / "commonview.lock", fallback_to_soft=False).acquire(0).lock
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
        # This one names its process, and is taken over once that has ended on this host.
        marker = SoftFileLock(folder / "commonview.pid").acquire(1).lock
        atexit.register(marker.release)
        return marker
    except Timeout as held:
        advice = f" If none is, delete {held.lock_file}." * held.lock_file.endswith(".pid")
        raise InputError(
            f"Another run is at work in {Path.cwd()}. Wait for it to end.{advice}"
        ) from None


class Session:
    """`folder` is the results folder, and other paths are within it."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self.answers = [paths.REPORT, paths.FINDINGS]
        self.models: dict[str, list[str]] = {}
        for about in plan.descriptions:
            self.answers += paths.answers(
                about.name, about.figures, bool(about.finals), about.predictors
            )
            self.models[about.name] = [
                paths.model_file(about.name, run.method) for run in about.finals
            ]

    def write_stamps(self) -> None:
        """Which models a study gets depends on its fits, so their list is the rule's output.

        Deleting a list that no longer holds makes that rule run.
        """
        self.plan.stamps.write(self.folder)
        for study in self.models:
            listed = self.folder / paths.model_list(study)
            with suppress(InputError, OSError):
                stored = [label for label, absent in read_json(listed).items() if not absent]
                if all((self.folder / paths.model_file(study, m)).exists() for m in stored):
                    continue
            listed.unlink(missing_ok=True)

    def wanted(self) -> list[str]:
        """The answers, and a file of each fit that has lost one. Listing them all would be slow."""
        fits = self.plan.jobs["fit"] if (self.folder / "scores").exists() else {}
        files = ([paths.fit_file(key, name) for name in paths.FIT_FILES] for key in fits)
        lost = (next((f for f in each if not (self.folder / f).exists()), None) for each in files)
        return [*self.answers, *filter(None, lost)]

    def check_tables(self, built: set[str], used: set[str], local: bool) -> list[str]:
        """Read the tables that this run builds or fits, so that errors show before any fit.

        Returns warnings.
        """
        checks = []
        for study, key in self.plan.own_tables:
            if (file := paths.data_file(key)) in built | used:
                ready = (self.folder / file).with_name(
                    paths.ready_name(self.plan.jobs["dataset"][key].spec)
                )
                checks.append(
                    specs.Check(
                        study.name,
                        study.datasets[0].parameters,
                        study.built_in_methods,
                        str(ready) if file in built else None,
                    )
                )
                built, used = built - {file}, used | {file}
        if not checks:
            return []
        done = subprocess.run(
            launch.command("check", "--local", as_json(local)),
            input=as_json(checks),
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise InputError(done.stderr.strip().removeprefix("Error: "))
        return done.stdout.splitlines()

    def tidy(self, built: set[str], all_outputs: bool) -> None:
        """Delete earlier configs' answers, and those that this run is to replace, should it fail.

        The cluster profile keeps a failed group's files, and Snakemake then records them as
        current. So there a job that is cancelled before it starts must have no old ones at all.
        """
        models = {
            f for s, files in self.models.items() for f in files if paths.model_list(s) not in built
        }
        current = {*self.answers, *models, *self.plan.stamps.contents} - built
        outdated = built if all_outputs else built & {*self.answers}
        for document in (self.folder / DOCUMENTS).glob("*.json"):
            with suppress(InputError, LookupError, TypeError):
                outdated = outdated | {*_written_for(read_json(document))}
            outdated = outdated | {f"{DOCUMENTS}/{document.name}"}
        for name in sorted(outdated - current, key=lambda name: name.startswith(DOCUMENTS)):
            (path := self.folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # a folder that still holds anything stays
                path.parent.rmdir() if path.parent != self.folder else None

    def report_the_finished(self) -> list[str]:
        """After a failure, write the report of the studies that have all their results."""
        finished = [
            str(self.folder / document)
            for document, files in self.plan.shown.items()
            if all((self.folder / file).exists() for file in files)
        ]
        if not 0 < len(finished) < len(self.plan.shown):
            return []
        each = zip(self.plan.descriptions, self.plan.shown, strict=True)
        failed = [about.name for about, own in each if str(self.folder / own) not in finished]
        files = [str(self.folder / name) for name in (paths.REPORT, paths.FINDINGS)]
        command = launch.command(
            "page", "--studies", *finished, "--output", *files, "--failed", as_json(failed)
        )
        if subprocess.run(command, capture_output=True).returncode:
            return []
        return [f"The report of the other studies is {Path(files[0]).absolute()}"]

    def closing_lines(self) -> list[str]:
        lines = []
        for about in self.plan.descriptions:
            summary = self.folder / paths.table_file(about.name, "summary.csv")
            with suppress(OSError, ValueError, KeyError), summary.open(encoding="utf-8") as file:
                if failed := sorted(
                    {row["method"] for row in csv.DictReader(file) if row["failed"] != "0"}
                ):
                    lines.append(
                        f"Study {about.name}: some fits of {', '.join(failed)} collapsed and have "
                        f"no score. See {summary}."
                    )
        if (report := self.folder / paths.REPORT).exists():
            lines.append(f"The report is {report.absolute()}")
        return lines


def _written_for(about: dict[str, Any]) -> list[str]:
    """The answers of a study's description, of this or an earlier release."""
    labels = {run.get("label") or run["method"] for run in about["finals"]}
    models = [paths.model_file(about["name"], label) for label in labels]
    return (
        paths.answers(about["name"], about["figures"], bool(labels), about.get("predictors", ()))
        + models
    )
