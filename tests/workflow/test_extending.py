"""Plug-ins in a study, starting with the examples of docs/extending.md."""

import html
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, write_tables
from sklearn.metrics import silhouette_score

from commonview import load
from commonview.datasets.store import Stored

PAGE = (ROOT / "docs/extending.md").read_text()
EXAMPLES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
OTHERS = """
import numpy as np
from sklearn.decomposition import PCA
from commonview import CCA
from .helper import SIZE

class Mine(CCA): pass

class Joint:
    def __init__(self, tol=-1.0, groups=2):
        assert type(tol) is float and groups == 3
    def fit(self, views):
        self.pca = PCA(SIZE).fit(np.hstack(views))
    def transform(self, views):
        return self.pca.transform(np.hstack(views))

class Ones:
    def fit(self, views): ...
    def transform(self, views):
        return np.ones((len(views[0]), 2))
"""


def write(project, files):
    for name, text in files.items():
        (project.folder / name).write_text(text)


def test_the_examples_run_and_an_edit_reruns_only_what_uses_it(project):
    write(project, EXAMPLES)
    project.run()
    metrics = project.metrics("mine").query("split == 'test'")
    means = metrics.groupby(["metric", "method"])["value"].mean()
    assert (means["correlation"] > 0.5).all() and len(means) == 6
    row = metrics.query("method == 'twins' and metric == 'silhouette' and seed == 1").iloc[0]
    z = Stored(project.folder / f"results/fits/{row['fit']}/embeddings.parquet").read("test")
    labels = np.random.default_rng(1).integers(3, size=300)[z.ids.astype(int)]
    assert row["value"] == pytest.approx(
        silhouette_score(z.views["shared"], labels, metric="cosine")
    )

    write(project, {name: text + "# A comment\n" for name, text in EXAMPLES.items()})
    assert not project.pending()[0]
    write(project, {"my_metric.py": EXAMPLES["my_metric.py"] + "EDITED = 1\n"})
    assert project.pending()[0]["score"] == 8 and not project.pending()[1]
    write(project, {"my_method.py": EXAMPLES["my_method.py"] + "EDITED = 1\n"})
    assert [fit.partition("_")[0] for fit in project.pending()[1]] == ["CoReg"] * 4


def test_plug_ins_are_tested_on_a_users_tables_and_stored_if_they_can_be(project):
    pytest.importorskip("cca_zoo")
    write(project, {"others.py": OTHERS, "helper.py": "SIZE = 2", **EXAMPLES})
    methods = {
        "coreg": {"method": "my_method.py:CoReg", "gpu": True},
        "pls": {"method": "cca_zoo.linear:PLS"},
        "mine": {"method": "others.py:Mine"},
        "joint": {"method": "others.py:Joint", "tol": -2.0, "groups": 3},
        "ones": {"method": "others.py:Ones"},
    }
    study = {"dataset": write_tables(project.folder, 150), "methods": methods, "seeds": 2}
    project.configure({"studies": {"s": study | {"bootstrap": 3}}})
    output = project.run()
    assert output.count("rule fit_deep:") == 3 and "ones collapsed" in output
    first = project.table("s", "significance").query("component == 1").set_index("method")
    assert (first["p_value"].drop("ones") <= 0.05).all() and np.isnan(first["p_value"]["ones"])
    assert [path.stem for path in project.files("models/s/*.safetensors")] == [
        "coreg",
        "mine",
        "pls",
        "predictor",
    ]
    page = html.unescape(project.files("report.html")[0].read_text())
    assert "The model of joint is not stored: it holds a PCA" in page

    command = re.search(r"<pre>commonview (embed .*)</pre>", page)[1]
    command = command.replace("a=FILE", "a=a.csv").replace("b=FILE", "b=b.csv").split()
    subprocess.run([sys.executable, "-m", "commonview", *command], cwd=project.folder, check=True)
    assert pd.read_csv(project.folder / "new.csv").shape == (150, 6)
    with pytest.raises(ValueError, match="CoReg"):
        load(project.folder / command[1])

    write(project, {"helper.py": "SIZE = 3"})
    assert {fit.partition("_")[0] for fit in project.pending()[1]} == {"Mine", "Joint", "Ones"}


@pytest.mark.parametrize("prefix", ["", "elsewhere"])
def test_another_workflow_can_import_this_one(prefix, project):
    study = {"dataset": write_tables(project.folder), "methods": ["cca"], "seeds": 1}
    study |= {"figures": ["embeddings"], "bootstrap": 2}
    project.configure({"other": 1, "commonview": {"studies": {"s": study}}})
    source = re.search(r"```snakemake\n(.*?)```", PAGE, re.DOTALL)[1]
    source = source.replace("path/to/commonview", str(ROOT))
    source = source.replace(
        "    config:", f"    prefix: '{prefix}'\n" * bool(prefix) + "    config:"
    )
    source += """
rule mine:
    default_target: True
    input: rules.commonview_all.input
    output: "done"
    shell: "touch {output}"
"""
    write(project, {"Snakefile": source})
    assert "The report is" in project.run("--snakefile", "Snakefile")
    assert "share at least 2" in (project.folder / prefix / "results/report.html").read_text()
    assert (project.folder / "done").exists() and (project.folder / "results").exists() != bool(
        prefix
    )


def test_a_plug_in_is_found_beside_a_config_in_another_folder(project):
    (folder := project.folder / "settings").mkdir()
    (folder / "my_method.py").write_text(EXAMPLES["my_method.py"])
    study = {"dataset": {"name": "synthetic"}, "methods": ["my_method.py:CoReg"], "seeds": 1}
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    project.run("--configfile", "settings/config.yaml")
    assert set(project.metrics("s")["method"]) == {"CoReg"}
