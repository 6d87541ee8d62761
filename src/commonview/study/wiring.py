"""The plan as Snakemake's rules see it. All that relies on Snakemake's internals is here."""

import inspect
import logging
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from commonview.errors import InputError
from commonview.files import as_json
from commonview.jobs import launch, workers
from commonview.study.config import load_config
from commonview.study.paths import workflow_root
from commonview.study.plan import Job, Plan
from commonview.study.session import Session, lock

RESULTS = "results/"


class _LookUp:
    """A method that knows its signature, which Snakemake would work out anew for every job."""

    def __init__(self, method: Callable) -> None:
        self.method = method

    def __get__(self, stage: "Stage", owner: type) -> Callable:
        bound: Any = partial(self.method, stage)
        bound.__signature__, bound.__name__ = inspect.signature(bound), self.method.__name__
        return bound


class Stage(dict[str, Job]):
    """The jobs of one rule, which it looks up by its `key` wildcard."""

    def __init__(self, jobs: dict[str, Job], workflow: Any = None, python: str = "") -> None:
        super().__init__(jobs)
        self.workflow, self.python = workflow, python

    def __missing__(self, key: str) -> Job:
        raise LookupError(f"No study in the config asks for {key}.")

    @_LookUp
    def inputs(self, wildcards: Any) -> dict[str, list[str]]:
        if not self.workflow.is_main_process:
            # The Snakemake that runs a group on a node reads no profile and calls no handler, and
            # would stop at the first failed fit. This is the earliest that it can be told not to.
            self.workflow.execution_settings.keep_going = True
        return {n: [RESULTS + f for f in files] for n, files in self[wildcards.key].inputs.items()}

    @_LookUp
    def spec(self, wildcards: Any) -> str:
        return as_json(self[wildcards.key].spec)

    @_LookUp
    def job(self, wildcards: Any, output: Any) -> str:
        """The start of the command. Taking `output` keeps Snakemake from tracking it."""
        job = self[wildcards.key]
        running = ["--running", as_json(job.running)] if job.running else []
        return shlex.join([self.python, *launch.command(job.module, *running)[1:]])

    @_LookUp
    def group(self, wildcards: Any) -> str | None:
        return self[wildcards.key].cost.group

    @_LookUp
    def threads(self, wildcards: Any) -> int:
        return self[wildcards.key].cost.threads

    @_LookUp
    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return round(self[wildcards.key].cost.megabytes) << (attempt - 1)

    @_LookUp
    def runtime(self, wildcards: Any, attempt: int) -> int:
        return self[wildcards.key].cost.minutes << (attempt - 1)

    @_LookUp
    def gpu(self, wildcards: Any) -> int:
        return int(self[wildcards.key].running.device != "cpu")  # type: ignore[union-attr]


class Wiring:
    """`error` is Snakemake's class for one without a traceback, and `say` its way to warn."""

    def __init__(self, workflow: Any, config: dict, error: type, say: Callable) -> None:
        self.workflow, self.error, self.say = workflow, error, say
        logging.raiseExceptions = False  # on a full disk, each line logged would be a traceback
        self.environment = str(workflow_root() / "envs/commonview.yaml")
        self.conda = "conda" in {
            m.name.lower() for m in workflow.deployment_settings.deployment_method
        }
        self.folder = Path(workflow.modifier.modify_path(RESULTS))  # an importer may move it
        folders = [Path(file).parent for file in workflow.configfiles]
        self.plan = Plan(load_config(config, workflow_root(), folders))
        self.session = Session(self.plan, self.folder)
        if workflow.is_main_process:
            self.session.write_stamps()
        self.gpu_keys = f".*/(?:{'|'.join(map(re.escape, sorted(self.plan.on_gpu)))})/.*"
        self.other_keys = f"(?!{self.gpu_keys}).+"
        if not workflow.modifier.is_main_snakefile():  # Snakemake ignores a module's handlers
            workflow._onstart = partial(_then, self.start, workflow._onstart)
            workflow._onsuccess = partial(_then, self.end, workflow._onsuccess)
            workflow._onerror = partial(_then, self.failed, workflow._onerror)

    def stage(self, rule: str) -> Stage:
        return Stage(
            self.plan.jobs[rule], self.workflow, "python" if self.conda else sys.executable
        )

    def wanted(self, wildcards: Any) -> list[str]:
        return [RESULTS + file for file in self.session.wanted()]

    def start(self) -> None:
        workflow, jobs = self.workflow, list(self.workflow.dag.needrun_jobs())
        fitting = [j for j in jobs if any(f.startswith("fits/") for f in self._ours(j.output))]
        built = {file for job in jobs for file in self._ours(job.output)}
        used = {file for job in fitting for file in self._ours(job.input)}
        if workflow.touch:
            return
        try:
            lock(Path(".snakemake"))
            if workflow.local_exec and not self.conda:
                workers.start()
            for line in self.session.check_tables(built, used, workflow.local_exec):
                self.say(line)
            self.session.tidy(built, workflow.execution_settings.keep_incomplete)
        except (InputError, OSError) as error:
            raise self.error(launch.message(error)) from None

    def end(self) -> None:
        for line in self.session.closing_lines():
            self.say(line)

    def failed(self) -> None:
        for line in self.session.report_the_finished():
            self.say(line)

    def _ours(self, files: Any) -> list[str]:
        start = f"{self.folder}/"
        return [file.removeprefix(start) for file in map(str, files) if file.startswith(start)]


def _then(ours: Callable[[], None], theirs: Callable, log: Any) -> None:
    ours()
    theirs(log)
