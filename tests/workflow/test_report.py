"""From files to a report and predictions, as a user goes, and the page in a browser."""

import contextlib
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import Project, command, planted, write_tables

from commonview import read_views
from commonview.reporting import explorer
from commonview.reporting.results import Answers
from commonview.suggest import suggest

pytestmark = pytest.mark.xdist_group("report")  # they share one finished run
MARKUP = "<b>x</b><img src=y onerror=alert(1)></script>"
QUICK = "    methods: [raw, cca]\n    permutations: 99\n    bootstrap: 2\n"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report"))
    views, z = planted(80, (8, 6))
    ids = pd.Index([f"S{i}{MARKUP}" for i in range(80)], name="sample")
    a, b = (pd.DataFrame(x, ids).add_prefix(n) for x, n in zip(views, "ab", strict=True))
    a.rename(columns={"a0": MARKUP}).assign(dose=np.exp(z[:, 1])).to_csv(
        project.folder / "lab_a.csv"
    )
    b.T.to_csv(project.folder / "lab_b.csv")
    meta = {
        "kind": np.where(z[:, 0] > 0, MARKUP, "low"),
        "log_dose": z[:, 1],
        "patient": np.arange(80) // 2,
    }
    pd.DataFrame(meta, ids).to_csv(project.folder / "meta.csv")
    project.init = command(project, "init", ".", "lab_a.csv", "lab_b.csv", "meta.csv")
    config = (project.folder / "config.yaml").read_text()
    for role in ("labels", "outcome"):
        config = config.replace(f"# {role}: ", f"{role}: ")
    project.configure(config + QUICK)
    project.done = command(project, "run")
    assert project.done.returncode == 0, project.done.stderr
    return project


def test_init_turns_a_file_and_suggests_each_columns_role(study):
    for line in (
        "View b: 80 samples, 6 features",
        "labels: kind",
        "outcome: log_dose",
        "groups: patient",
    ):
        assert line in study.init.stdout


@pytest.mark.parametrize("shape", ["turned", "long"])
def test_init_reads_numeric_ids_in_a_header_and_long_tables(shape, tmp_path):
    ids = pd.Index(1000 + 7 * np.arange(30), name="id")
    a, b = (pd.DataFrame(x, ids).add_prefix(n) for x, n in zip(planted(30)[0], "ab", strict=True))
    (a.T if shape == "turned" else a.rename_axis(columns="gene").stack().rename("value")).to_csv(
        tmp_path / "a.csv"
    )
    b.to_csv(tmp_path / "b.csv")
    config = suggest([tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path).config
    with contextlib.chdir(tmp_path):
        data = read_views(yaml.safe_load(config)["studies"]["my_study"]["dataset"]["views"])
    assert data.views["a"].to_numpy() == pytest.approx(a.to_numpy())


def test_the_console_is_short_and_ends_with_the_findings(study):
    assert len((study.done.stderr + study.done.stdout).splitlines()) < 30
    assert "share at least 2 components" in study.done.stdout
    assert "left out dose, which gives away the outcome" in study.done.stdout
    assert study.done.stdout.strip().endswith("results/report.html")
    assert "rule all" not in study.done.stderr
    assert "Building DAG" in command(study, "run", "--verbose").stderr
    assert "usage: commonview run" in command(study, "run", "--help").stdout


def test_both_predictors_take_whichever_views_there_are(study):
    meta = pd.read_csv(study.folder / "meta.csv", index_col=0)
    for name, column in (("predictor", "log_dose"), ("label_predictor", "kind")):
        model = f"results/models/my_study/{name}.safetensors"
        assert command(study, "predict", model, "a=lab_a.csv", "-o", "new.csv").returncode == 0
        found = pd.read_csv(study.folder / "new.csv", index_col="id").loc[meta.index]
        if column == "kind":
            assert (found["prediction"] == meta[column]).mean() > 0.85
            assert (found[[MARKUP, "low"]].idxmax(axis=1) == found["prediction"]).all()
        else:
            assert found["prediction"].corr(meta[column]) > 0.9
    wrong = command(
        study, "predict", "results/models/my_study/cca.safetensors", "a=x", "-o", "y.csv"
    )
    assert "is not a predictor" in wrong.stderr


def test_the_paragraph_and_tables_say_what_ran(study):
    text = study.report()
    for words in (
        "We analysed 80 samples",
        "(Hotelling 1936)",
        "99 random sign flips of samples",
        "@article{theil1965",
    ):
        assert words in text
    assert "regressed out" not in text and "Kettenring" not in text
    row = (
        study.table("my_study", "summary")
        .query("method == 'cca' and split == 'test' and metric == 'auc'")
        .iloc[0]
    )
    latex = (study.folder / "results/tables/my_study/table.tex").read_text()
    assert f"{row['mean']:.3f} $\\pm$ {row['ci95']:.3f}" in latex and "95\\% interval" in latex
    assert f"{row['mean']:.3f} ± {row['ci95']:.3f}" in text
    each = pd.read_parquet(study.files("correlations.parquet")[0])
    real = each.query("split == 'test' and component <= 2")["value"].mean()
    assert f"mean of 2 real components, on test rows: CCA has {real:.3f}" in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize("width", [1280, 390])
def test_in_a_browser_it_hovers_colours_and_searches_offline(study, width, tmp_path):
    from playwright.sync_api import sync_playwright

    alone, trouble = shutil.copy(study.folder / "results/report.html", tmp_path), []
    with sync_playwright() as driver:
        options = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on(
            "request",
            lambda r: r.url.startswith(("data:", f"file://{alone}")) or trouble.append(r.url),
        )
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(f"file://{alone}")
        page.wait_for_selector("body.drawn")
        plot = page.locator(".samples > div").first
        assert plot.locator(".scatterlayer .point").count() == 80
        assert plot.locator(".legendtext").all_text_contents()[0].startswith("<b>x</b>")
        plot.locator(".scatterlayer .point").first.hover(force=True)
        assert MARKUP in plot.locator(".hovertext").text_content()
        page.select_option(".colour", label="log_dose")
        plot.locator(".colorbar").wait_for()
        page.fill("input[type=search]", "<B>")
        assert page.locator(".found td.name").all_text_contents() == [MARKUP]
        assert page.locator("b, img:not([src^='data:'])").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not trouble


def test_the_plots_data_keeps_to_its_budget(study):
    results = Answers(study.files("documents/*.json")[0])
    found = explorer.explorer(results, 5000)
    assert len(explorer._text(found["data"])) <= 5100
    assert "of the 80 samples" in found["notes"]


def test_one_studys_failure_leaves_the_others_their_report_in_order(project):
    usual = {"dataset": write_tables(project.folder), "seeds": 2, "figures": [], "bootstrap": 2}
    paper = {
        "dataset": {"name": "synthetic", "grid": {"rho": [0.9]}},
        "methods": ["cca"],
        "seeds": 2,
    }
    paper |= {
        "question": "Is it so?",
        "published": {"metric": "correlation", "values": {"cca": {0.9: 0.123}}},
    }
    studies = {
        "z": usual | {"methods": ["cca"]},
        "bad": usual | {"methods": {"cca": {"n_components": 99}}},
        "a": paper,
    }
    project.configure({"studies": studies})
    done = command(project, "run")
    assert done.returncode == 1 and len((done.stdout + done.stderr).splitlines()) <= 60
    assert done.stderr.count("n_components is 99") == 1 and "logs/fit/" in done.stderr
    text = project.report()
    assert "no results: bad" in text and "[0.123]" in text
    assert text.index("share at least 2") < text.index("Is it so?")
    project.configure({"studies": studies | {"bad": studies["z"]}})
    assert command(project, "run").returncode == 0 and "no results" not in project.report()


def test_a_key_is_suggested_only_if_it_is_close(project):
    dataset = write_tables(project.folder)
    for entry, words in [
        ({"dataset": dataset | {"lables": 1}}, "Did you mean 'labels'?"),
        ({"dataset": dataset | {"batch": 1}}, "'batch'. Valid: covariates"),
        ({"dataset": dataset, "covariates": {}}, "belongs under `dataset`"),
    ]:
        project.configure(yaml.safe_dump({"studies": {"s": entry}}))
        done = command(project, "run")
        assert words in done.stderr and len(done.stderr.splitlines()) < 4
