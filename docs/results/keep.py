"""Copy the metrics and figures that docs/results.md uses from a results folder.

Two claims are about a fit's history or a pair of fits. Their measures are added as further rows.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from commonview.datasets.store import Stored
from commonview.evaluation.subspace import cosines

HERE = Path(__file__).parent
PROJECTION = ["mfeat", "cora", "salinas_a", "rail"]
FIGURES = {
    "table_1": ["scores"],
    "figure_1": ["complexity"],
    "mnist": ["samples", "embeddings"],
    **{name: ["augmentation"] for name in PROJECTION},
    "mfeat": ["augmentation", "subspaces"],
}


def of_fit(folder: Path, run: pd.Series, others: pd.DataFrame) -> dict[str, float]:
    found = {
        "fit_seconds": pd.read_json(folder / run["fit"] / "provenance.json", typ="series")[
            "fit_seconds"
        ]
    }
    history = pd.read_parquet(folder / run["fit"] / "history.parquet")
    if "log_bound" in history:
        history = history.dropna(subset="log_bound").assign(bound=lambda h: np.exp(h["log_bound"]))
        best = history["subspace_distance_smallest"].idxmin()
        found["best_epoch"] = history["epoch"][best]
        for name in ("l1_norm", "l2_norm", "bound"):
            curve = history[name]
            found[f"{name}_late"] = (curve.iloc[-1] - curve.iloc[len(curve) // 2]) / np.ptp(curve)
    if run["method"] == "mcca":
        (twin,) = others.query(
            "method == 'parafac2' and seed == @run.seed and n_components == @run.n_components"
        )["fit"]
        pair = (
            Stored(folder / fit / "embeddings.parquet").read(views=["shared"])
            for fit in (run["fit"], twin)
        )
        found["largest_angle"] = np.degrees(
            np.arccos(cosines(*(z.views["shared"] for z in pair))[-1])
        )
    return found


def keep(results: Path) -> None:
    for file in results.glob("tables/*/metrics.parquet"):
        study, metrics = file.parent.name, pd.read_parquet(file)
        runs = metrics.drop_duplicates(["method", "fit"])
        extra = [
            {**run, "split": "train", "view": "all", "metric": name, "value": value}
            for _, run in runs.iterrows()
            for name, value in of_fit(results / "fits", run, runs).items()
        ]
        kept = pd.concat([metrics, pd.DataFrame(extra)]).drop(columns="fit")
        kept.to_parquet(HERE / f"measured/{study}.parquet", index=False, compression="zstd")
        for figure in FIGURES.get(study, []):
            shutil.copyfile(
                results / f"figures/{study}/{figure}.png", HERE / f"figures/{study}_{figure}.png"
            )


if __name__ == "__main__":
    keep(Path(sys.argv[1]))
