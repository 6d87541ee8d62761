"""What the workflow adds to the computation."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import ROOT, compare, note, timed

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]
BARE = """
rule all:
    input: expand("scores/{i}", i=range(10000))
rule fit:
    output: "fits/{i}"
    shell: "touch {output}"
rule score:
    input: "fits/{i}"
    output: "scores/{i}"
    shell: "touch {output}"
"""


def call(folder: str | Path, *command: str | Path) -> str:
    done = subprocess.run(
        command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        raise RuntimeError(done.stdout[-3000:])
    return done.stdout


def run_study(folder: str, study: dict, *options: str) -> str:
    Path(folder, "config.json").write_text(json.dumps({"studies": {"s": study}}))
    return call(
        folder, *SNAKEMAKE, "--configfile", "config.json", "-s", ROOT / "Snakefile", *options
    )


def finished() -> None:
    """Runs the default workflow in the checkout first, if it is not up to date."""
    first, output = timed(partial(call, ROOT, *SNAKEMAKE))
    if "Nothing to be done" not in output:
        note(
            "The default workflow, on two cores",
            f"{first:.0f} s for {re.findall(r'of ([0-9]+) steps', output)[-1]} jobs",
        )
    seconds = sorted(timed(partial(call, ROOT, *SNAKEMAKE))[0] for _ in range(5))
    note("The finished default workflow, run again", f"{seconds[2]:.2f} s")


def dry_run() -> None:
    study = {
        "dataset": {"name": "synthetic"},
        "methods": {"cca": {"grid": {"ridge": list(range(1000))}}},
        "seeds": 10,
    }
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as bare:
        Path(bare, "Snakefile").write_text(BARE)
        compare(
            "Dry run of 10,000 fits and their scores; bare Snakemake, as many jobs",
            partial(run_study, ours, study, "-n"),
            partial(call, bare, *SNAKEMAKE, "-n"),
            repeats=1,
        )


def job_overhead() -> None:
    """A whole job, tiny fit included, started cold as on a cluster."""
    for method, settings, needs in [("cca", {}, ""), ("dcca", {"epochs": 1}, ", torch")]:
        with tempfile.TemporaryDirectory() as folder:
            study = {"dataset": {"name": "synthetic"}, "methods": {method: settings}, "seeds": 1}
            output = run_study(folder, study, "-p", "--until", "fit", "fit_deep")
            command = shlex.split(re.findall(r"Shell command: (.*launch.py fit.*) > ", output)[0])
            compare(
                f"A cold {method} job; importing its libraries",
                partial(call, folder, *command),
                partial(
                    call,
                    folder,
                    sys.executable,
                    "-c",
                    f"import sklearn.base, pyarrow.parquet{needs}",
                ),
                repeats=5,
            )


CASES = [job_overhead, dry_run, finished]
