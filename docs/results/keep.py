"""Copy the metrics and figures that docs/results.md uses from a results folder.

Some of the page is about a fit's history, its weights or a pair of fits. Those measures are added
as further rows.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd
from measures import measures

HERE = Path(__file__).parent
PROJECTION = ["mfeat", "cora", "salinas_a", "rail"]
FIGURES = {
    "table_1": ["scores"],
    "figure_1": ["complexity"],
    "mnist": ["samples", "embeddings"],
    **{name: ["augmentation"] for name in PROJECTION},
    "mfeat": ["augmentation", "subspaces"],
}


def keep(results: Path) -> None:
    for file in results.glob("tables/*/metrics.parquet"):
        study, metrics = file.parent.name, pd.read_parquet(file)
        runs = metrics.drop_duplicates(["method", "fit"])
        extra = [
            {**run, "split": "train", "view": "all", "metric": name, "value": value}
            for _, run in runs.iterrows()
            for name, value in measures(study, results, run, runs).items()
        ]
        kept = pd.concat([metrics, pd.DataFrame(extra)]).drop(columns="fit")
        kept.to_parquet(HERE / f"measured/{study}.parquet", index=False, compression="zstd")
        for figure in FIGURES.get(study, []):
            shutil.copyfile(
                results / f"figures/{study}/{figure}.png", HERE / f"figures/{study}_{figure}.png"
            )


if __name__ == "__main__":
    keep(Path(sys.argv[1]))
