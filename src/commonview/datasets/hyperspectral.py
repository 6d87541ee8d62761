"""AVIRIS scenes as two views: the first half of each pixel's bands, and the second."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from commonview.datasets.sampling import draw
from commonview.datasets.store import Dataset

N_CLASSES = 7


def _halves(cube: np.ndarray, truth: np.ndarray, per_class: int, seed: int) -> Dataset:
    """Pixels of the seven commonest labels, of which "unlabelled" (0) is one, as in the paper."""
    labels = truth.ravel().astype(int)
    first, second = np.split(cube.reshape(len(labels), -1), 2, axis=1)
    classes = np.sort(np.argsort(-np.bincount(labels), kind="stable")[:N_CLASSES])
    rows = draw(labels, classes, per_class, seed)
    views = {"first_bands": first[rows].astype(float), "last_bands": second[rows].astype(float)}
    return Dataset(views, rows, labels=labels[rows])


def salinas_a(files: dict[str, Path], seed: int, *, per_class: int = 300) -> Dataset:
    cube = loadmat(files["SalinasA_corrected.mat"])["salinasA_corrected"]
    return _halves(cube, loadmat(files["SalinasA_gt.mat"])["salinasA_gt"], per_class, seed)


def indian_pines(files: dict[str, Path], seed: int, *, per_class: int = 300) -> Dataset:
    from tensorly.datasets import load_indian_pines

    scene = load_indian_pines()
    return _halves(np.asarray(scene.tensor), np.asarray(scene.ticks[0]), per_class, seed)
