# Turns the config into a plan of jobs, which the rules look up by their wildcard.

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A checkout brings its own library. Otherwise commonview has to be installed.
SOURCE = Path(str(workflow.current_basedir)).parents[1] / "src"
if (SOURCE / "commonview").is_dir():
    sys.path.insert(0, str(SOURCE))

from commonview.errors import InputError
from commonview.jobs.launch import message
from commonview.study.wiring import Wiring

try:
    PLAN = Wiring(workflow, config, WorkflowError, logger.warning)
except (InputError, OSError) as error:
    raise WorkflowError(message(error)) from None
DOWNLOADS, DATASETS, FITS, SCORES = map(PLAN.stage, ["download", "dataset", "fit", "score"])
EXPLANATIONS, TABLES, ANSWERS = map(PLAN.stage, ["explain", "aggregate", "answer"])
PREDICTORS, FIGURES, PAGES = map(PLAN.stage, ["predict", "figure", "page"])


def study_of(wildcards):
    return wildcards.key.partition("/")[0]


def shown(table):
    return report(f"results/tables/{{key}}/{table}.csv", category="{key}", subcategory="Tables")


onstart:
    PLAN.start()


onsuccess:
    PLAN.end()


onerror:
    PLAN.failed()
