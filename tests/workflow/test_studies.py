"""Whole runs, checked by their numbers."""

import base64
import html
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, command, write_tables, write_xrmb
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import subspace_angles

from commonview import CCA, load
from commonview.datasets import synthetic
from commonview.datasets.store import Stored


def test_a_synthetic_study_gives_the_librarys_numbers_and_hides_no_collapse(project):
    project.configure("""
studies:
  s:
    dataset: {name: synthetic, grid: {rho: [0.9, 0.3]}}
    methods:
      cca: {ridge: 0}
      core_dccae: {epochs: 30, hidden: [8], track: [subspace_distance], grid: {top_k: [1, 3]}}
      crushed: {method: dcca, hidden: [8], l2: 100, learning_rate: 0.01, epochs: 400,
                early_stopping: false, score_every: 99}
    seeds: 2
    figures: [scores, complexity, training, embeddings]
""")
    assert "crushed collapsed" in project.run()
    metrics = project.metrics("s")
    assert {"dataset", "method", "seed", "split", "view", "metric", "value", "rho", "top_k"} <= {
        *metrics
    }
    data = synthetic.build({}, 1, rho=0.3)
    views = list(data.views.values())
    z = CCA(ridge=0).fit([x[:400] for x in views]).transform_views(views)[1][800:]
    truth = data.truth["y"][800:]
    expected = 1 - np.cos(subspace_angles(z - z.mean(0), truth - truth.mean(0))[0])
    own = "method == 'cca' and rho == 0.3 and split == 'test' and metric == 'subspace_distance'"
    assert metrics.query(f"{own} and seed == 1 and view == 'y'")["value"].item() == pytest.approx(
        expected
    )
    summary = project.table("s", "summary")
    assert summary.query(own)["mean"].item() == pytest.approx(metrics.query(own)["value"].mean())
    crushed = summary.query("method == 'crushed'")
    assert crushed["mean"].isna().all() and (crushed["failed"] == 2).all()
    provenance = json.loads(
        next(p for p in project.files("provenance.json") if "core" in str(p)).read_text()
    )
    assert provenance["parameters"]["epochs"] == 30 and provenance["peak_memory_mb"] > 50
    assert {"data_hash", "versions", "device", "seconds"} <= provenance.keys()
    assert len(project.files("*.pdf")) == len(project.files("*.png")) == 4


def test_the_projection_study_chooses_by_both_protocols(project):
    project.configure("""
studies:
  s:
    dataset: {name: indian_pines, per_class: 40}
    methods: {raw: {}, mcca: {n_components: 3}, parafac2: {n_components: 3},
              augmented_mcca: {n_components: 3, grid: {aux_components: [2, 3, 5]}}}
    select: {by: [reported, other_seeds]}
    seeds: 2
    figures: [subspaces, augmentation]
""")
    project.run()
    own = "method == 'augmented_mcca' and metric == 'kmeans_accuracy'"
    scores = (
        project.metrics("s")
        .query(own)
        .pivot(index="seed", columns="aux_components", values="value")
    )
    summary = project.table("s", "summary").query(own).set_index("selection")["mean"]
    assert summary["reported"] == pytest.approx(scores.mean().max())
    assert summary["other_seeds"] == pytest.approx(
        np.mean([scores.loc[s, scores.loc[1 - s].idxmax()] for s in (0, 1)])
    )
    assert scores.min().min() > 2 / 7
    assert set(project.metrics("s").query("method == 'parafac2'")["view"]) == {"shared", "factors"}


def test_a_study_needs_only_a_dataset(project):
    project.configure("studies: {s: {dataset: {name: indian_pines, per_class: 20}, seeds: 2}}")
    project.run()
    accuracy = project.table("s", "summary").query("metric == 'kmeans_accuracy'")
    assert accuracy["method"].nunique() == 5 and accuracy["mean"].min() > 2 / 7


def test_the_xrmb_study_runs_on_generated_files_from_a_mirror(project):
    write_xrmb(project.folder / "mirror")
    project.configure((ROOT / "config/xrmb.yaml").read_text())
    small = "{n_components: 4, epochs: 6, hidden: [32], batch_size: 200, score_every: 3}"
    methods = f"{{dcca: {small}, dccae: {small}, core_dccae: {small}}}"
    project.run("--config", "data_mirror=mirror", f"studies={{xrmb: {{methods: {methods}}}}}")
    summary = project.table("xrmb", "summary").query("split == 'test'")
    assert list(summary["method"]) == ["raw", "pca", "cca", "dcca", "dccae", "core_dccae"]
    assert summary["mean"].min() > 0.9  # five well-separated phones


def test_an_image_study_stops_on_its_metric_and_draws_its_pairs(project):
    project.configure("""
studies:
  s:
    dataset: {name: occluded_digits, boxes: 0}
    methods: {raw: {}, dcca: {epochs: 60, batch_size: 100,
                              stop_on: spectral_accuracy, score_every: 10, smoothing: 1}}
    seeds: 1
""")
    project.run()
    scores = (
        project.metrics("s")
        .query("metric == 'spectral_accuracy'")
        .set_index(["method", "split"])["value"]
    )
    history = pd.read_parquet(next(p for p in project.files("history.parquet") if "dcca" in str(p)))
    assert scores["dcca", "tune"] == pytest.approx(history["tune_score"].max(), abs=0.02)
    assert scores["dcca", "test"] > scores["raw", "test"] + 0.05
    assert project.files("samples.png")


def test_a_users_tables_get_an_answer_and_a_model_that_embeds_them_again(project):
    dataset = write_tables(project.folder, 200, (8, 6, 7))
    dataset["groups"] = {"file": "meta.csv", "column": "patient"}
    nasty = "<script>$x^$</script>"
    a = pd.read_csv(project.folder / "a.csv", dtype={"sample": str}).rename(columns={"a0": nasty})
    a[a["sample"] != "007"].to_csv(project.folder / "a.csv", index=False)
    methods = {
        "raw": {},
        "mcca": {"grid": {"ridge": [0, 1000]}},
        "dcca": {"epochs": 20, "hidden": [8]},
    }
    project.configure({"studies": {"s": {"dataset": dataset, "methods": methods, "seeds": 3}}})
    project.run()
    page = (project.folder / "results/report.html").read_text()
    assert (
        "share at least 2 components" in page and "samples: 007" in page and "<script>" not in page
    )
    assert all(
        base64.b64decode(s.partition(",")[2])[1:4] == b"PNG"
        for s in re.findall('<img [^>]*src="(.*?)"', page)
    )
    assert (
        project.table("s", "summary")
        .query("metric == 'classifier_accuracy' and method == 'mcca'")["mean"]
        .min()
        > 0.8
    )
    assert nasty in set(project.table("s", "loadings")["feature"])

    a.iloc[:, ::-1].assign(note="new").to_csv(
        project.folder / "new.csv", sep=";", decimal=",", index=False
    )
    model = "results/models/s/mcca.safetensors"
    done = command(project, "embed", model, "a=new.csv", "b=b.csv", "c=c.csv", "-o", "out.parquet")
    assert done.returncode == 0, done.stderr
    out = pd.read_parquet(project.folder / "out.parquet").set_index("id")
    ridge = load(project.folder / model).ridge
    folder = next(
        p.parent
        for p in project.files("all_rows/model.safetensors")
        if getattr(load(p), "ridge", None) == ridge
    )
    trained = Stored(folder / "embeddings.parquet").read()
    whole = trained.rows(trained.ids != "007")
    assert_allclose(out.loc[whole.ids], whole.views["shared"], atol=1e-10)
    scores = pd.read_csv(project.files("sample_scores.csv")[0], dtype={"id": str}, index_col="id")
    assert_allclose(scores.loc[trained.ids], trained.views["shared"], atol=1e-10)
    command(project, "embed", model, "b=b.csv", "-o", "out.csv")
    alone = pd.read_csv(project.folder / "out.csv", dtype={"id": str}, index_col="id")
    assert alone["component_1"].corr(out["component_1"]) > 0.9 and "007" in alone.index
    assert (
        "a.csv has no column 'b0'"
        in command(project, "embed", model, "b=a.csv", "-o", "out.csv").stderr
    )

    project.run("--report", "snakemake.html")
    assert "loadings.png" in (project.folder / "snakemake.html").read_text()


def test_check_describes_the_tables_and_writes_nothing(project):
    dataset = write_tables(project.folder)
    a = pd.read_csv(project.folder / "a.csv", dtype={"sample": str})
    a[a["sample"] != "007"].to_csv(project.folder / "a.csv")
    project.configure({"studies": {"s": {"dataset": dataset}}})
    before, done = set(project.folder.iterdir()), command(project, "check")
    assert re.search(r"a +a.csv +99 +8 +sample\n +b +b.csv +100 +6 +sample", done.stdout)
    kinds = pd.read_csv(project.folder / "meta.csv")["kind"].value_counts()
    for part in (
        "99 of 100 samples",
        f"down {kinds['down']}, up {kinds['up']}",
        "numbers the rows",
    ):
        assert part in done.stdout
    assert done.returncode == 0 and set(project.folder.iterdir()) == before


def test_every_studys_errors_come_before_the_first_fit(project):
    good = write_tables(project.folder)
    sparse.save_npz(project.folder / "huge.npz", sparse.eye_array(25_100, format="csr"))
    studies = {
        "good": {"dataset": good},
        "paper": {"dataset": {"name": "synthetic"}, "methods": ["cca"]},
        "typo": {"dataset": good | {"id": "smaple"}},
        "huge": {"dataset": {"name": "tables", "views": {"a": "huge.npz", "b": "huge.npz"}}},
    }
    project.configure({"studies": studies})
    for output in (project.run(ok=False), command(project, "check").stderr):
        assert re.search(
            r"Study typo: a.csv has no id.*\n.*Study huge: huge.npz.* too large", output
        )
        assert "Traceback" not in output
    assert not project.files("model.safetensors")


@pytest.mark.parametrize(
    ("dataset", "leads"),
    [
        (
            {
                "views": {"gene": "nutrimouse/gene.csv", "lipid": "nutrimouse/lipid.csv"},
                "labels": {"file": "nutrimouse/genotype.csv", "column": "genotype"},
            },
            "cca",
        ),
        ({"views": "3Sources.mat", "labels": {"file": "3Sources.mat", "column": "y"}}, "mcca"),
    ],
    ids=["nutrimouse", "3Sources"],
)
def test_real_samples_work_as_they_are(dataset, leads, project, real_data):
    shutil.copytree(
        real_data / "samples", project.folder, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    project.folder.chmod(0o755)
    quick = {"seeds": 2, "permutations": 99, "bootstrap": 2, "figures": []}
    quick |= {"methods": ["raw", "mcca"]} if leads == "mcca" else {}  # the others are slow on text
    project.configure({"studies": {"s": {"dataset": {"name": "tables"} | dataset} | quick}})
    project.run()
    first = project.table("s", "significance").iloc[0]
    assert first["method"] == leads and first["p_value"] < 0.05
    assert (
        project.table("s", "summary").query("metric == 'classifier_accuracy'")["mean"].max() > 0.75
    )


def test_a_batch_is_named_first_and_is_gone_once_it_is_a_covariate(project):
    rng, ids = np.random.default_rng(0), pd.Index([f"S{i}" for i in range(90)], name="sample")
    batch = rng.integers(3, size=90)
    pd.DataFrame({"batch": np.array([*"pqr"])[batch]}, ids).to_csv(project.folder / "meta.csv")
    for name in "ab":
        x = rng.normal(size=(90, 8)) + 2 * rng.normal(size=(3, 8))[batch]
        pd.DataFrame(x, ids).add_prefix(name).to_csv(project.folder / f"{name}.csv")
    dataset = {"name": "tables", "views": {"a": "a.csv", "b": "b.csv"}}
    options = {
        "plain": {"metadata": "meta.csv"},
        "adjusted": {"covariates": {"file": "meta.csv", "columns": ["batch"]}},
    }
    usual = {"methods": ["cca"], "seeds": 2, "figures": [], "bootstrap": 3}
    project.configure(
        {"studies": {k: usual | {"dataset": dataset | v} for k, v in options.items()}}
    )
    project.run()
    page = html.unescape((project.folder / "results/report.html").read_text())
    assert page.index("Component 1 mostly follows 'batch'") < page.index("share at least 2")
    assert re.search("no evidence that the views share anything .*adjusted for batch", page)
    for study, low, high in (("plain", 0.3, 1), ("adjusted", -0.2, 0.2)):
        scores = project.table(study, "summary").query(
            "metric == 'correlation' and split == 'test'"
        )
        assert len(scores) and scores["mean"].between(low, high).all()

    embed = ["embed", "results/models/adjusted/cca.safetensors", "a=a.csv", "-o", "out.csv"]
    assert "--covariates" in command(project, *embed).stderr
    assert command(project, *embed, "--covariates", "meta.csv").returncode == 0
    out = pd.read_csv(project.folder / "out.csv", index_col="id").loc[ids]
    assert_allclose(out.groupby(batch).mean(), 0, atol=1e-6)


@pytest.mark.parametrize("sizes", [[54, 3, 3], [15] * 4])
def test_too_few_groups_is_said_before_any_fit(sizes, project):
    dataset = write_tables(project.folder, 60) | {
        "groups": {"file": "meta.csv", "column": "patient"}
    }
    meta = pd.read_csv(project.folder / "meta.csv", dtype=str)
    meta["patient"] = np.repeat([*"pqrs"][: len(sizes)], sizes)
    meta.to_csv(project.folder / "meta.csv", index=False)
    project.configure(
        {
            "studies": {
                "s": {
                    "dataset": dataset,
                    "methods": ["cca"],
                    "seeds": 3,
                    "figures": ["components", "loadings"],
                }
            }
        }
    )
    output, words = project.run(ok=min(sizes) > 3), f"too few groups for any finding: {len(sizes)}"
    assert words in output.partition("rule fit")[0]
    if min(sizes) > 3:
        assert (
            f"Nothing was tested. There are {words}" in project.files("report.html")[0].read_text()
        )
