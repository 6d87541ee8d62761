"""The tutorial, from the checkout and from both kinds of installed package."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT

installs = pytest.mark.skipif(
    not os.environ.get("COMMONVIEW_TEST_INSTALL"),
    reason="needs a package index; set COMMONVIEW_TEST_INSTALL=1",
)


def shell(script, folder, programs, **options):
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, text=True, **options
    )


def install(kind, folder):
    """A new environment with its own commonview, which borrows the dependencies from this one."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = [folder / "env/bin/python", "-m", "pip", "--quiet"]
    source = f"git+file://{ROOT}"
    if kind == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--ignore-installed", source], check=True)
    assert (packages / "commonview/_workflow/Snakefile").exists()
    return folder / "env/bin"


@pytest.mark.parametrize(
    "kind", ["checkout", pytest.param("wheel", marks=installs), pytest.param("git", marks=installs)]
)
def test_the_tutorial_leads_to_a_report_and_predictions(kind, tmp_path):
    programs = Path(sys.executable).parent if kind == "checkout" else install(kind, tmp_path)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    script = "\n".join(block for block in blocks if "pip install" not in block)
    if kind != "checkout":  # what an install could lack shows as well in a shorter run
        quick = "{my_study: {seeds: 1, permutations: 99, bootstrap: 2}}"
        script = script.replace("commonview run", f"commonview run --config 'studies={quick}'")
    shell(
        script,
        tmp_path,
        programs,
        check=True,
    )
    report = tmp_path / "mice/results/report.html"
    assert "share at least 2 components" in report.read_text()
    assert len(pd.read_csv(tmp_path / "mice/new.csv")) == 120
    assert (
        "exists already"
        in shell("commonview init mice", tmp_path, programs, capture_output=True).stderr
    )
    assert set(pd.read_csv(tmp_path / "mice/diets.csv")["prediction"]) == {
        "control",
        "fish",
        "seed",
    }
