"""Two views of digit images that share only the digit (Rademacher paper, section 4.3)."""

import numpy as np
from scipy.ndimage import gaussian_filter

from commonview.datasets.store import Dataset


def spatter(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mud as in MNIST-C at severity 4 (Mu and Gilmer 2019), on images with pixels in [0, 1]."""
    liquid = 0.65 + 0.3 * rng.standard_normal(images.shape, np.float32)
    drops = gaussian_filter(liquid, 1, mode="nearest", axes=(1, 2)) > 0.65
    mud = gaussian_filter(drops.astype(np.float32), 1.5, mode="nearest", axes=(1, 2))
    mud[mud < 0.8] = 0
    return images * (1 - mud) + mud * np.float32(63 / 255)


def add_boxes(
    images: np.ndarray, count: int, sides: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Paint white boxes, whose heights and widths lie within `sides`, wholly inside each image."""
    images = images.copy()
    n, size, _ = images.shape
    for _ in range(count):
        extent = rng.integers(sides[0], sides[1] + 1, (2, n, 1))
        start = rng.integers(0, size - extent + 1)
        rows, columns = (start <= np.arange(size)) & (np.arange(size) < start + extent)
        images[rows[:, :, None] & columns[:, None, :]] = 1
    return images


def occluded_pairs(
    images: np.ndarray,
    labels: np.ndarray,
    split: np.ndarray,
    boxes: int,
    sides: tuple[int, int],
    seed: int,
) -> Dataset:
    """Both views get the same spatter and their own boxes; view 2 is then redrawn within class."""
    rng = np.random.default_rng(seed)
    muddy = spatter(images, rng)
    partner = np.arange(len(images))
    for part in np.unique(split):
        for label in np.unique(labels):
            rows = np.flatnonzero((split == part) & (labels == label))
            partner[rows] = rng.choice(rows, len(rows))
    x, y = (add_boxes(muddy, boxes, sides, rng).reshape(len(images), -1) for _ in range(2))
    notes = {"image_shape": list(images.shape[1:])}
    return Dataset({"x": x, "y": y[partner]}, split=split, labels=labels, notes=notes)
