"""The recipe of occluded MNIST on scikit-learn's 8 × 8 digits, which need no download."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from commonview.datasets.occlusion import occluded_pairs
from commonview.datasets.store import Dataset

N_TUNE, N_TEST = 300, 400


def build(files: dict[str, Path], seed: int, *, boxes: int = 1) -> Dataset:
    digits = load_digits()
    n = len(digits.target)
    order = np.random.default_rng(seed).permutation(n)
    split = np.repeat(["train", "tune", "test"], [n - N_TUNE - N_TEST, N_TUNE, N_TEST])
    images = (digits.images[order] / 16).astype(np.float32)
    return occluded_pairs(images, digits.target[order], split, boxes, (1, 3), seed)
