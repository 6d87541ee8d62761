"""After a run, results/ holds what the config asks for."""

import shutil
import time

import pandas as pd
import pytest
from helpers import Project, write_tables

pytestmark = pytest.mark.xdist_group("results")  # they share one finished run


def study(project, **changes):
    usual = {"methods": ["cca", "mcca"], "seeds": 1, "figures": ["scores"], "bootstrap": 2}
    return {"dataset": write_tables(project.folder)} | usual | changes


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("original"))
    project.configure({"studies": {"s": study(project), "old": study(project)}})
    project.run()
    return project


@pytest.fixture
def finished(original, project):
    shutil.copytree(original.folder, project.folder, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize(
    "pattern",
    ["models/s/cca.safetensors", "s/table.tex", "s/scores.pdf", "all_rows/provenance.json"],
)
def test_a_deleted_file_is_rebuilt(finished, pattern):
    (path := finished.files(pattern)[0]).unlink()
    finished.run()
    assert path.exists() and not finished.pending()[0]


def test_an_earlier_configs_answers_go_and_fits_and_the_users_files_stay(finished):
    results, fits = finished.folder / "results", finished.files("model.safetensors")
    own = [results / name for name in ("tables/old/notes.csv", "models/s/best.safetensors")]
    for path in own:
        path.write_text("mine")
    finished.configure({"studies": {"s": study(finished, methods=["cca"], figures=[])}})
    assert not finished.pending()[1] and (results / "figures/s/scores.pdf").exists()
    finished.run()
    left = {
        p for kind in ("tables/old", "models/*", "figures/*") for p in results.glob(f"{kind}/*")
    }
    assert left == {
        *own,
        *(results / f"models/s/{name}.safetensors" for name in ("cca", "predictor")),
    }
    assert finished.files("model.safetensors") == fits


def test_a_failed_run_leaves_no_answer_of_the_config_before(finished):
    finished.configure({"studies": {"s": study(finished, methods={"cca": {"n_components": 99}})}})
    started = time.time()
    finished.run(ok=False)
    left = finished.files("*.csv") + finished.files("*.html") + finished.files("models/*/*")
    # The predictor waits for no fit, so this run has made it anew.
    assert all("predictor" in path.name and path.stat().st_mtime > started for path in left)


@pytest.mark.parametrize(
    "pattern", ["scores/**/*.json", "loadings.parquet", "s/scores.png", "aligned/*/data.parquet"]
)
def test_a_damaged_intermediate_is_named_and_rebuilt_once_deleted(finished, pattern):
    before, path = finished.metrics("s"), finished.files(pattern)[0]
    content = path.read_bytes()
    path.write_bytes(
        content[: len(content) // 2]
        + b"\xff" * 64
        + content[len(content) // 2 + 64 :] * ("data" in pattern)
    )
    output = finished.run(ok=False)
    assert f"{path.relative_to(finished.folder)} is damaged" in output and "Traceback" not in output
    path.unlink()
    finished.run()
    pd.testing.assert_frame_equal(finished.metrics("s"), before)


def test_damaged_stamps_are_written_again(finished):
    before = finished.metrics("s")
    for path in finished.files("stamps/**/*.*"):
        path.write_bytes(b"\xff\x00")
    finished.run()
    pd.testing.assert_frame_equal(finished.metrics("s"), before)


def test_training_can_stop_on_the_classifiers_accuracy(project):
    settings = {"epochs": 30, "hidden": [8], "smoothing": 1, "stop_on": "classifier_accuracy"}
    methods = {"dcca": settings | {"track": ["classifier_accuracy"]}}
    project.configure({"studies": {"s": study(project, methods=methods, figures=["complexity"])}})
    project.run()
    history = pd.read_parquet(project.files("seed=0/history.parquet")[0])
    scores = project.metrics("s").query("metric == 'classifier_accuracy' and split == 'tune'")
    assert scores["value"].item() == pytest.approx(history["tune_score"].max(), abs=0.051)
