"""The simulated tables that `commonview init` writes."""

from pathlib import Path

import numpy as np
import pandas as pd

N_SAMPLES = 120


def write(folder: Path) -> None:
    """Two views that share two factors, in different row orders and with a few empty cells.

    Features 1 to 6 of each view follow the first factor, which diet shifts; 7 to 12 the second.
    """
    rng = np.random.default_rng(0)
    ids = pd.Index([f"{i + 1:03}" for i in range(N_SAMPLES)], name="sample")
    diet = rng.integers(3, size=N_SAMPLES)
    factors = np.column_stack(
        [1.5 * (diet - 1) + 0.4 * rng.normal(size=N_SAMPLES), rng.normal(size=N_SAMPLES)]
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, width in (("gene", 60), ("lipid", 20)):
        x = rng.normal(size=(N_SAMPLES, width))
        x[:, :12] += np.repeat(factors, 6, axis=1) * np.tile([1, -1], 6)
        x[rng.random(x.shape) < 0.01] = np.nan
        table = pd.DataFrame(x.round(3), ids, [f"{name}_{j + 1}" for j in range(width)])
        table.iloc[rng.permutation(N_SAMPLES)].to_csv(folder / f"{name}s.csv")
    samples = {
        "diet": np.array(["control", "fish", "seed"])[diet],
        "litter": np.arange(N_SAMPLES) // 4 + 1,
    }
    pd.DataFrame(samples, ids).to_csv(folder / "samples.csv")
