"""The first few singular vectors of a matrix, and a rotation of such vectors."""

import numpy as np
from scipy import linalg

_SMALL = 32


def leading_singular(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The k largest singular values, between their left and right vectors as columns."""
    rows, columns = matrix.shape
    if rows < columns:
        right, values, left = leading_singular(matrix.T, k)
        return left, values, right
    if columns > max(_SMALL, 3 * k):
        # The Gram matrix finds the subspace sooner; the SVD within it restores full accuracy.
        wanted = (columns - k, columns - 1)
        squares, span = linalg.eigh(matrix.T @ matrix, subset_by_index=wanted, check_finite=False)
        if squares[0] > 1e-6 * squares[-1]:
            left, values, turn = np.linalg.svd(matrix @ span, full_matrices=False)
            return left, values, span @ turn.T
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :k], values[:k], right[:k].T


def varimax(loadings: np.ndarray) -> np.ndarray:
    """The rotation that leaves each column a few large entries (Kaiser 1958)."""
    rotation, before = np.eye(loadings.shape[1]), 0.0
    for _ in range(200):
        turned = loadings @ rotation
        squares = turned * turned
        left, values, right = np.linalg.svd(
            loadings.T @ (turned * (squares - squares.mean(axis=0)))
        )
        rotation = left @ right
        if values.sum() <= before * (1 + 1e-7):
            break
        before = values.sum()
    return rotation
