"""Files stored by earlier releases open whole. `write_fixtures.py` made them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from commonview import load
from commonview.datasets.store import Stored
from commonview.embed import embed_files
from commonview.files import as_json, read_json, write_text
from commonview.jobs import aggregate
from commonview.registry import METHODS, METRICS
from commonview.study.specs import Description, Run

FOLDER = Path(__file__).parent / "version_1"
TABLES = {
    name: pd.read_csv(FOLDER / f"{name}.csv", dtype={"sample": str}, index_col=0)
    for name in ("a", "b", "meta")
}
VIEWS = [TABLES["a"], TABLES["b"]]
FIT = FOLDER / "run/fit"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("models/*.safetensors")), ids=lambda p: p.stem)
def test_a_model_embeds_as_it_did_and_can_be_saved_again(path, tmp_path):
    expected = np.load(FOLDER / "models/first_rows.npz")[path.stem]
    load(path).save(tmp_path / "again")
    for model in (load(path), load(tmp_path / "again")):
        assert_allclose(model.transform([view[:3] for view in VIEWS]), expected, atol=1e-4)


def test_a_fold_holds_the_files_that_it_was_made_from():
    data = Stored(next(FOLDER.glob("run/data/**/seed=0/data.parquet"))).read()
    assert list(data.ids) == list(TABLES["a"].index)
    assert_array_equal(data.labels, TABLES["meta"]["kind"])
    assert_array_equal(data.groups, TABLES["meta"]["litter"].astype(str))
    assert pd.Series(data.split).value_counts().to_dict() == {"train": 18, "tune": 6, "test": 6}
    for name in "ab":
        assert_allclose(data.views[name], TABLES[name], atol=1e-12)
        assert data.features[name] == list(TABLES[name])


def test_a_studys_model_gives_its_stored_embeddings_from_the_files(tmp_path):
    files = [f"{name}={FOLDER / name}.csv" for name in "ab"]
    embed_files(
        str(FIT / "model.safetensors"), files, str(tmp_path / "out.parquet"), None, [], [], None
    )
    stored = Stored(FIT / "embeddings.parquet").read()
    embedded = pd.read_parquet(tmp_path / "out.parquet").set_index("id")
    assert_allclose(embedded.loc[stored.ids], stored.views["shared"], atol=1e-10)
    assert read_json(FIT / "provenance.json")["parameters"]["n_components"] == 2
    assert list(pd.read_parquet(FIT / "history.parquet")) == ["epoch"]


def test_scores_aggregate_to_the_stored_metrics(tmp_path):
    stored = pd.read_parquet(FOLDER / "run/metrics.parquet")
    metrics = {name: METRICS[name] for name in stored["metric"]}
    study = Description("s", "s", "tables", [], {"cca": "cca"}, {"cca": METHODS["cca"]}, metrics)
    study.runs = [Run("cca", {}, stored["fit"][0], "", 0, "old")]
    write_text(tmp_path / "scores/old.json", (FOLDER / "run/scores.json").read_text())
    write_text(document := tmp_path / "stamps/documents/s.json", as_json(study))
    again, runs = (tmp_path / f"tables/s/{name}.parquet" for name in ("metrics", "runs"))
    aggregate.run(
        document,
        again,
        runs,
        *[[tmp_path / name for name in "abc"]] * 3,
        runs.with_name("correlations"),
    )
    pd.testing.assert_frame_equal(pd.read_parquet(again), stored, check_dtype=False)
