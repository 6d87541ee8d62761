"""The post-nonlinear mixture of the Rademacher paper, section 4.1."""

from pathlib import Path

import numpy as np

from commonview.datasets.store import Dataset

N_SOURCES, N_SHARED = 5, 2


def build(files: dict[str, Path], seed: int, *, rho: float = 0.9, n_samples: int = 400) -> Dataset:
    """Each view mixes five normal sources, of which two correlate by ρ with the other view's.

    `n_samples` train, as in the paper; as many again are drawn to tune and to test.
    """
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(2, N_SOURCES, N_SOURCES))
    first, second = rng.normal(size=(3 * n_samples, 2, N_SOURCES)).transpose(1, 0, 2)
    second[:, :N_SHARED] = rho * first[:, :N_SHARED] + np.sqrt(1 - rho**2) * second[:, :N_SHARED]
    u, v = first @ mixing[0], second @ mixing[1]
    return Dataset(
        {"x": 0.3 / (1 + np.exp(-u)) + u**3, "y": np.tanh(v) + 0.3 * np.exp(v)},
        split=np.repeat(["train", "tune", "test"], n_samples),
        truth={"x": first[:, :N_SHARED], "y": second[:, :N_SHARED]},
    )
