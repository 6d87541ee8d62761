# Turns the config into a plan of jobs, which the rules look up by their wildcard.

import shlex
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

min_version("9.27")

ROOT = Path(workflow.basedir)
if (ROOT / "src").is_dir():
    sys.path.insert(0, str(ROOT / "src"))

from commonview.errors import InputError
from commonview.jobs import launch, workers
from commonview.study import session
from commonview.study.config import load_config
from commonview.study.plan import DEEP_KEY, SHALLOW_KEY, Plan

try:
    PLAN = Plan(load_config(config, ROOT))
    if workflow.is_main_process:
        PLAN.write_stamps()
except InputError as error:
    raise WorkflowError(str(error)) from None

CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
LAUNCHER = shlex.join(["python" if CONDA else sys.executable, "-P", launch.__file__])
# Defined apart from the rules' commands, so that moving the checkout reruns nothing.
shell.prefix('set -euo pipefail; run_job() {{ {LAUNCHER} "$@"; }}; ')


ENVIRONMENT = str(ROOT / "envs" / "commonview.yaml")


def fit_inputs_on_node(wildcards):
    # The Snakemake that runs a group on a cluster node reads no profile and calls no handler, and
    # would stop at the first failed fit. This is the earliest point at which it can be told not to.
    workflow.execution_settings.keep_going = True
    return PLAN.fits.inputs(wildcards)


onstart:
    try:
        session.lock()
        if workflow.local_exec and not CONDA:
            workers.start()
        if not CONDA:  # there, only the jobs' environment has the readers
            for line in session.check_tables(
                PLAN, workflow.dag.needrun_jobs(), workflow.local_exec
            ):
                logger.warning(line)
    except InputError as error:
        raise WorkflowError(str(error)) from None
    if workflow.execution_settings.keep_incomplete:
        session.remove_outdated(job.output for job in workflow.dag.needrun_jobs())


onsuccess:
    for line in session.closing_lines(PLAN):
        logger.warning(line)
