import shutil

import pytest
import yaml
from helpers import ROOT

from commonview.errors import InputError
from commonview.parameters import RULES
from commonview.registry import DATASETS, FIGURES, METHODS, METRICS
from commonview.study.config import load_config
from commonview.study.plan import Plan
from commonview.study.wiring import Stage


def plan(study):
    return Plan(load_config({"studies": {"s": yaml.safe_load(study)}}, ROOT))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("{dataset: {name: synthetic}, seed: 3}", r"studies\.s\.seed: unknown key.*'seeds'"),
        ("{dataset: {name: sinthetic}}", r"dataset\.name: unknown dataset.*'synthetic'"),
        (
            "{dataset: {name: synthetic, grid: {rho: [0.5, 1.5]}}}",
            r"dataset\.grid\.rho: must be .*0 to 1",
        ),
        (
            "{dataset: {name: synthetic}, methods: [core_dcae]}",
            r"methods\.core_dcae: .*mean 'core_dccae'",
        ),
        (
            "{dataset: {name: synthetic}, methods: {dcca: {epoch: 3}}}",
            r"dcca\.epoch: .*mean 'epochs'",
        ),
        ("{dataset: {name: synthetic}, methods: {cca: {ridge: -1}}}", r"cca\.ridge: must be"),
        ("{dataset: {name: synthetic}, methods: {cca: {n_components: 1.5}}}", "whole number"),
        (
            "{dataset: {name: synthetic}, methods: {cca: {ridge: 1, grid: {ridge: [2]}}}}",
            "also given",
        ),
        ("{dataset: {name: synthetic}, metrics: [svm_accuracy]}", "needs labels"),
        ("{dataset: {name: synthetic}, metrics: [corelation]}", "mean 'correlation'"),
        ("{dataset: {name: synthetic}, methods: {../x: {method: cca}}}", "only letters"),
        ("{dataset: {name: synthetic}, seeds: 0}", r"s\.seeds: 0"),
        ("{dataset: {name: synthetic}, seeds: 99999}", "the limit"),
        ("{dataset: {name: mfeat}, methods: [cca]}", "Use 'mcca'"),
        (
            "{dataset: {name: mfeat}, methods: {mcca: {grid: {ridge: [1, 2]}}}, select: {by: "
            "[tune]}}",
            "other_seeds",
        ),
        ("{dataset: {name: synthetic}, methods: [absent.py:Mine]}", "Mine: there is no absent.py"),
        ("{dataset: {name: synthetic}, methods: [absent:Mine]}", "No module named 'absent'"),
        ("{dataset: {name: synthetic}, methods: [json:Absent]}", "no attribute 'Absent'"),
        ("{dataset: {name: synthetic}, methods: [json:loads]}", r"a class with fit\(views\)"),
        (
            "{dataset: {name: synthetic}, methods: {a: {method: 'commonview:CCA', rigde: 1}}}",
            r"a\.rigde: .*mean 'ridge'",
        ),
        ("{dataset: {name: tables}}", "'views' is required"),
        ("{dataset: {name: tables, views: {a: {fiel: a.csv}}}}", r"views\.a\.fiel: .*mean 'file'"),
        ("{dataset: {name: tables, views: {a: absent.csv, b: b.csv}}}", "absent.csv: no such file"),
    ],
)
def test_a_mistake_is_named_with_its_place(study, message):
    with pytest.raises(InputError, match=message):
        plan(study)


def test_a_fits_path_depends_on_its_resolved_settings_alone():
    def path(method, dataset="{name: synthetic, rho: 0.5}"):
        (key,) = plan(f"{{dataset: {dataset}, methods: {method}, seeds: [3]}}").jobs["fit"]
        return key

    first = path("{core_dccae: {top_k: 5, l1: 0.001, l2: 1}}")
    assert first.startswith("synthetic/rho=0.5/") and "/core_dccae/top_k=5/" in first
    assert first.endswith("/seed=3")
    same = (
        "{mine: {method: core_dccae, l2: 1.0, l1: 1e-3, epochs: 500, device: cpu, grid: "
        "{top_k: [5]}}}"
    )
    assert path(same, "{name: synthetic, n_samples: 400, grid: {rho: [0.50]}}") == first
    assert path("{core_dccae: {top_k: 5, l1: 0.002, l2: 1}}") != first


def test_a_grid_of_augmented_fits_shares_its_first_stages():
    grid = "{grid: {n_components: [2, 3, 4], aux_components: [3, 4]}}"
    fits = plan(
        f"{{dataset: {{name: mfeat}}, methods: {{augmented_mcca: {grid}, parafac2: "
        f"{{n_components: 3}}}}, seeds: 1}}"
    ).jobs["fit"]
    assert (len(fits), sum("/parafac2/" in key for key in fits)) == (8, 2)


def test_resources_follow_the_data_and_grow_on_retry():
    small, large = (
        Stage(plan(f"{{dataset: {{name: {name}}}, methods: [dcca], seeds: 1}}").jobs["fit"])
        for name in ("synthetic", "xrmb")
    )
    wildcards = [type("Wildcards", (), {"key": next(iter(stage))}) for stage in (small, large)]
    for resource in ("mem_mb", "runtime"):
        first, retry = (getattr(small, resource)(wildcards[0], attempt) for attempt in (1, 2))
        assert retry == 2 * first < getattr(large, resource)(wildcards[1], 1)
    assert small.group(wildcards[0]) and not large.group(wildcards[1])


@pytest.mark.parametrize(
    "name", sorted(p.name for p in ROOT.glob("config/*.yaml") if p.stem != "template")
)
def test_every_shipped_config_passes_a_dry_run(name, project):
    project.configure((ROOT / "config" / name).read_text())
    shutil.copy(ROOT / "config/zoo.py", project.folder)
    rules, _ = project.pending()
    assert rules["aggregate"] == len(
        yaml.safe_load((ROOT / "config" / name).read_text())["studies"]
    )
    assert ("download" in rules) <= (name != "config.yaml")


def test_the_manual_names_everything_that_a_config_can():
    manual = (ROOT / "config/README.md").read_text()
    names = {*RULES, *METHODS, *DATASETS, *METRICS, *FIGURES}
    assert not {name for name in names if f"`{name}`" not in manual}


def test_the_conda_environment_has_the_same_pins():
    pins = yaml.safe_load((ROOT / "envs/commonview.yaml").read_text())["dependencies"][-1]["pip"]
    assert "torch==2.13.0" in pins
    assert set(pins) <= set((ROOT / "envs/requirements.txt").read_text().split())
