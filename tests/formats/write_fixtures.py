"""Store a tiny file of each kind with the installed commonview: `write_fixtures.py FOLDER`.

Run it with the release that brings a new format version. Never rewrite an earlier version's files.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import commonview

DEEP = {"epochs": 3, "hidden": (3,)}
MODELS = {
    "raw": ("Raw", {}),
    "pca": ("PCA", {"scaling": "center"}),
    "cca": ("CCA", {}),
    "cca_gaussian": ("CCA", {"scaling": "gaussian", "unit_length": True}),
    "mcca": ("MCCA", {"view_weights": [1, 2]}),
    "mcca_manifold": ("MCCA", {"manifold_components": 2}),
    "parafac2": ("PARAFAC2", {"embedding": "factors"}),
    "augmented_mcca": ("AugmentedMCCA", {}),
    "augmented_parafac2": ("AugmentedPARAFAC2", {}),
    "dcca": ("DCCA", DEEP),
    "dcca_convolutional": ("DCCA", DEEP | {"image_shape": (4, 4), "filters": (2,)}),
    "dccae": ("DCCAE", DEEP | {"log_rademacher": 0.3}),
    "idccae": ("IDCCAE", DEEP),
}
STUDY = {
    "dataset": {
        "name": "tables",
        "views": {"a": "a.csv", "b": "b.csv"},
        "id": "sample",
        "labels": {"file": "meta.csv", "column": "kind"},
        "groups": {"file": "meta.csv", "column": "litter"},
    },
    "methods": {"cca": {"n_components": 2}},
    "seeds": 1,
    "figures": [],
}


def write_inputs(folder):
    rng = np.random.default_rng(0)
    ids = pd.Index([f"{i:02}" for i in range(30)], name="sample")
    z = rng.normal(size=(30, 2))
    for name in "ab":
        x = z @ rng.normal(size=(2, 16)) + rng.normal(size=(30, 16))
        table = pd.DataFrame(x.round(2), ids, [f"{name}{j}" for j in range(16)])
        table.to_csv(folder / f"{name}.csv")
    meta = {"kind": np.where(z[:, 0] > 0, "up", "down"), "litter": np.arange(30) // 2}
    pd.DataFrame(meta, ids).to_csv(folder / "meta.csv")


def write_models(folder):
    views = [pd.read_csv(folder / f"{name}.csv", index_col=0) for name in "ab"]
    (folder / "models").mkdir()
    expected = {}
    for name, (kind, settings) in MODELS.items():
        model = getattr(commonview, kind)(**settings).fit(views)
        model.save(folder / f"models/{name}.safetensors")
        expected[name] = model.transform([view[:3] for view in views])
    np.savez(folder / "models/first_rows.npz", **expected)


def write_run(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for file in folder.glob("*.csv"):
            shutil.copy(file, scratch)
        Path(scratch, "config.yaml").write_text(json.dumps({"studies": {"s": STUDY}}))
        subprocess.run([sys.executable, "-m", "commonview", "run"], cwd=scratch, check=True)
        results, run = Path(scratch, "results"), folder / "run"
        shutil.copytree(results / "data", run / "data")
        shutil.copytree(next(results.glob("fits/**/seed=0")), run / "fit")
        shutil.copy(next(results.glob("scores/**/*.json")), run / "scores.json")
        shutil.copy(results / "tables/s/metrics.parquet", run)


if __name__ == "__main__":
    for write in (write_inputs, write_models, write_run):
        write(Path(sys.argv[1]))
