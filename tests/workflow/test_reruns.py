"""Never a stale result, and never needless work: each line of the table in docs/reruns.md."""

import copy
import os
import shutil

import pandas as pd
import pytest
from helpers import Project, write_tables

pytestmark = pytest.mark.xdist_group("reruns")  # they share one finished run
STUDY = {
    "dataset": {"name": "synthetic", "grid": {"rho": [0.9]}},
    "methods": {
        "cca": {"ridge": 0.001},
        "mcca": {},
        "core_dcca": {"epochs": 3, "hidden": [8], "grid": {"top_k": [1, 2]}},
    },
    "seeds": 1,
}
AGGREGATES = {"aggregate", "figure", "page", "all"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("original") / "a project")
    project.use_own_code()
    project.configure({"studies": {"s": STUDY}})
    project.run()
    return project


@pytest.fixture
def finished(original, tmp_path):
    """A copy of a finished run, with its own code."""
    shutil.copytree(original.folder.parent, tmp_path, dirs_exist_ok=True)
    project = Project(tmp_path / "a project")
    project.root = tmp_path / "checkout"
    return project


def edited(project, change):
    study = copy.deepcopy(STUDY)
    change(study)
    project.configure({"studies": {"s": study}})
    return project


def append(project, module):
    with (project.root / "src/commonview" / module).open("a") as file:
        file.write("\nEDITED = True\n")


def test_nothing_reruns_after_edits_that_change_nothing(finished):
    finished.configure("""
device: cpu
data_mirror: elsewhere
studies:
  s:
    seeds: [0]
    methods:
      core_dcca: {grid: {top_k: [2, 1.0]}, hidden: [8], epochs: 3}
      mcca:
      cca: {ridge: 1e-3, n_components: 2}
    dataset: {grid: {rho: [0.90]}, name: synthetic}
""")
    files = finished.root / "src/commonview/files.py"
    files.write_text("# A comment\n" + files.read_text().replace('"""Yield a', '"""Give a'))
    for file in finished.root.rglob("*.*"):
        file.touch()
    assert "Nothing to be done" in finished.run("--cores", 7)
    shutil.rmtree(finished.folder / ".snakemake")
    assert "Nothing to be done" in finished.run()


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        (lambda s: s.update(seeds=2), ["cca", "core_dcca", "core_dcca", "mcca"]),
        (
            lambda s: s["dataset"]["grid"]["rho"].append(0.5),
            ["cca", "core_dcca", "core_dcca", "mcca"],
        ),
        (lambda s: s["methods"]["core_dcca"]["grid"]["top_k"].append(3), ["core_dcca"]),
        (lambda s: s.update(metrics=["first_correlation"]), []),
    ],
    ids=["seed", "rho", "K", "metric"],
)
def test_an_addition_runs_only_the_new_fits(finished, change, fits):
    rules, methods = edited(finished, change).pending()
    assert methods == fits
    assert rules["score"] == (len(fits) or 4) and rules.keys() >= AGGREGATES


def test_a_removed_value_leaves_the_tables_without_a_fit(finished):
    edited(finished, lambda s: s["methods"]["core_dcca"]["grid"]["top_k"].remove(2))
    shutil.rmtree(finished.folder / ".snakemake")
    assert finished.pending()[0].keys() == AGGREGATES
    finished.run()
    assert set(finished.metrics("s")["top_k"].dropna()) == {1}


def test_a_parameter_refits_its_method_and_undoing_it_refits_nothing(finished):
    before = finished.metrics("s")
    assert edited(finished, lambda s: s["methods"]["cca"].update(ridge=9)).pending()[1] == ["cca"]
    finished.run()
    assert not finished.metrics("s")["value"].equals(before["value"])
    assert edited(finished, lambda s: None).pending()[0].keys() == AGGREGATES
    finished.run()
    pd.testing.assert_frame_equal(finished.metrics("s"), before)


@pytest.mark.parametrize(
    ("module", "fits", "rule"),
    [
        ("methods/cca.py", ["cca"], "score"),
        ("methods/deep/penalty.py", ["core_dcca", "core_dcca"], "score"),
        ("methods/deep/idccae.py", [], None),
        ("datasets/synthetic.py", ["cca", "core_dcca", "core_dcca", "mcca"], "dataset"),
        ("evaluation/subspace.py", [], "score"),
        ("reporting/figures/style.py", [], "figure"),
    ],
)
def test_edited_code_reruns_what_uses_it_even_without_snakemakes_records(
    finished, module, fits, rule
):
    append(finished, module)
    shutil.rmtree(finished.folder / ".snakemake")
    rules, methods = finished.pending()
    assert methods == fits
    assert rule in rules if rule else not rules


def test_repointing_a_registry_entry_refits_that_method(finished):
    registry = finished.root / "src/commonview/registry.py"
    registry.write_text(registry.read_text().replace("methods.cca:CCA", "methods.mcca:MCCA"))
    shutil.rmtree(finished.folder / ".snakemake")
    assert finished.pending()[1] == ["cca"]


def test_both_snakefiles_plan_the_same(finished):
    assert "Nothing to be done" in finished.run("--snakefile", finished.root / "workflow/Snakefile")


def test_a_users_file_counts_by_its_contents(project):
    study = {"dataset": write_tables(project.folder), "methods": ["pca"], "seeds": 1, "figures": []}
    project.configure({"studies": {"s": study}})
    project.run()
    before, file = project.metrics("s"), project.folder / "a.csv"
    file.touch()
    assert "Nothing to be done" in project.run()
    status = file.stat()
    file.write_text(file.read_text().translate(str.maketrans("12", "21")))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    project.run()
    assert not project.metrics("s")["value"].equals(before["value"])
