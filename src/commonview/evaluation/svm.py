"""The model of scikit-learn's `LinearSVC`, solved by Newton steps (Keerthi and DeCoste 2005).

With many more samples than features, a few exact steps on the rows inside the margin take a
fraction of the time of liblinear's conjugate gradients.
"""

import numpy as np
from scipy import linalg

_MAX_STEPS = 100


def svm_weights(x: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each class against the rest, the w that minimises ½‖w‖² + Σ max(0, 1 − y w·x)²."""
    targets = np.where(labels == classes[:, None], 1.0, -1.0)
    # From w = 0 every row is inside the margin, so all classes share the first step.
    starts = _least_squares(x, targets.T)
    return np.column_stack([_newton(x, y, w) for y, w in zip(targets, starts.T, strict=True)])


def _least_squares(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return linalg.cho_solve(linalg.cho_factor(x.T @ x + np.eye(x.shape[1]) / 2), x.T @ y)


def _newton(x: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    def loss(w: np.ndarray, gaps: np.ndarray) -> float:
        return w @ w / 2 + (np.maximum(gaps, 0) ** 2).sum()

    gaps = 1 - y * (x @ w)
    for _ in range(_MAX_STEPS):
        inside, before = gaps > 0, loss(w, gaps)
        step = _least_squares(x[inside], y[inside]) - w
        change, size = y * (x @ step), 1.0
        while loss(w + size * step, gaps - size * change) > before and size > 1e-6:
            size /= 2
        w, gaps = w + size * step, gaps - size * change
        if before - loss(w, gaps) <= 1e-6 * before:
            break
    return w
