"""Occluded two-view MNIST (images: LeCun et al. 1998)."""

import gzip
from pathlib import Path

import numpy as np

from commonview.datasets.occlusion import occluded_pairs
from commonview.datasets.store import Dataset
from commonview.errors import InputError

N_TRAIN, N_TUNE, N_TEST = 50_000, 10_000, 10_000


def _idx(path: Path) -> np.ndarray:
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape.tolist())


def build(
    files: dict[str, Path], seed: int, *, boxes: int = 2, n_train: int | None = None
) -> Dataset:
    """`n_train` keeps only the first of the 50,000 training images."""
    if n_train is not None and n_train > N_TRAIN:
        raise InputError(f"n_train is {n_train}, but MNIST has {N_TRAIN} training images.")
    images, labels = (
        np.concatenate([_idx(files[f"{part}-{kind}-ubyte.gz"]) for part in ("train", "t10k")])
        for kind in ("images-idx3", "labels-idx1")
    )
    split = np.repeat(["train", "tune", "test"], [N_TRAIN, N_TUNE, N_TEST])
    keep = np.r_[: n_train or N_TRAIN, N_TRAIN : len(split)]
    return occluded_pairs(
        images[keep] / np.float32(255), labels[keep], split[keep], boxes, (3, 9), seed
    )
