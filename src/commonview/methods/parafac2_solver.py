"""Alternating least squares for PARAFAC2 (Kiers, ten Berge and Bro 1999), without the samples.

G lies in the row space of the stacked views, and close to their leading principal components.
So the iteration runs in a small subspace, where each view is a small triangular matrix. The
subspace then grows by the direction that the full problem asks for, until that stops helping.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

Factors = tuple[np.ndarray, np.ndarray, np.ndarray]  # H, S (one row per view) and Gᵀ
MAX_EXPANSIONS = 50


@dataclass
class Solution:
    h: np.ndarray
    s: np.ndarray
    q: list[np.ndarray]  # a view narrower than the rank counts as padded with rows of zeros
    n_iter: int
    converged: bool


def solve(
    times: Callable[[np.ndarray], np.ndarray],
    blocks: list[slice],
    leading: np.ndarray,
    rank: int,
    n_init: int,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Solution:
    """Fit views whose joint covariance, of trace 1, is applied by `times`.

    `blocks` are the views' rows in it, and `leading` its first few eigenvectors.
    """
    loadings = times(leading)
    deviations = np.sqrt((leading * loadings).sum(axis=0))
    directions, loadings = leading / deviations, loadings / deviations
    slices = _compress(loadings, blocks)
    starts = (_start(slices, rank, rng) for _ in range(n_init))
    error, (h, s, g), n_iter, converged = min(
        (_iterate(slices, start, max_iter, tol) for start in starts), key=lambda run: run[0]
    )
    for _ in range(MAX_EXPANSIONS):
        q = _projections(loadings @ g, blocks, h, s)
        stacked = [(q[n] @ h * s[n])[: b.stop - b.start] for n, b in enumerate(blocks)]
        new = _new_directions(np.linalg.qr(np.vstack(stacked))[0], directions, loadings, times)
        if not new.shape[1] or n_iter >= max_iter:
            break
        directions, loadings = np.hstack([directions, new]), np.hstack([loadings, times(new)])
        g = np.pad(g, ((0, new.shape[1]), (0, 0)))
        before = error
        error, (h, s, g), steps, converged = _iterate(
            _compress(loadings, blocks), (h, s, g), max_iter - n_iter, tol
        )
        n_iter += steps
        if before - error <= 3 * steps * tol * error:
            break
    return Solution(h, s, _projections(loadings @ g, blocks, h, s), n_iter, converged)


def _pad(matrix: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(matrix, ((0, max(rows - len(matrix), 0)), (0, 0)))


def _compress(loadings: np.ndarray, blocks: list[slice]) -> np.ndarray:
    width = loadings.shape[1]
    return np.stack(
        [_pad(linalg.qr(loadings[block], mode="r")[0][:width], width) for block in blocks]
    )


def polar(matrices: np.ndarray) -> tuple[np.ndarray, float]:
    left, values, right = np.linalg.svd(matrices, full_matrices=False)
    return left @ right, values.sum()


def _projections(xg: np.ndarray, blocks: list[slice], h: np.ndarray, s: np.ndarray) -> list:
    return [polar(_pad(xg[block], len(h)) @ (h * s[n]).T)[0] for n, block in enumerate(blocks)]


def _new_directions(
    wanted: np.ndarray, directions: np.ndarray, loadings: np.ndarray, times: Callable
) -> np.ndarray:
    """The part of `wanted` that is uncorrelated with the directions so far, whitened."""
    for _ in range(2):
        wanted = wanted - directions @ (loadings.T @ wanted)
    values, vectors = np.linalg.eigh(wanted.T @ times(wanted))
    keep = values > 1e-13
    return wanted @ (vectors[:, keep] / np.sqrt(values[keep]))


def _start(slices: np.ndarray, rank: int, rng: np.random.Generator) -> Factors:
    """Diagonalise two random mixtures of the views together, which is exact for two views."""
    grams = slices[:, :, :rank].mT @ slices[:, :, :rank]
    total = grams.sum(axis=0)
    _, vectors = linalg.eigh(np.tensordot(rng.random(len(grams)), grams, 1), total)
    s = np.sqrt(np.maximum((vectors * (grams @ vectors)).sum(axis=1), 1e-24))
    return np.eye(rank), s, _pad(total @ vectors, slices.shape[2])


def _iterate(
    slices: np.ndarray, factors: Factors, max_iter: int, tol: float
) -> tuple[float, Factors, int, bool]:
    """Sweep with Nesterov momentum, dropped whenever the error rises."""
    previous, error, streak = factors, np.inf, 0
    for n_iter in range(1, max_iter + 1):
        momentum = streak / (streak + 3)
        ahead = [now + momentum * (now - old) for now, old in zip(factors, previous, strict=True)]
        new_error, new = _sweep(slices, *ahead)
        if new_error > error + 1e-15 and streak:
            streak = 0
            continue
        # Progress is slow just after a restart, so only a step with momentum shows convergence.
        if streak > 3 and error - new_error <= tol * new_error + 1e-15:
            return new_error, new, n_iter, True
        previous, factors, error, streak = factors, new, new_error, streak + 1
    return error, factors, max_iter, False


def _sweep(x: np.ndarray, h: np.ndarray, s: np.ndarray, g: np.ndarray) -> tuple[float, Factors]:
    """The squared error of these factors with the best Qₙ, and the factors after one update."""
    q, overlap = polar(x @ g @ (h * s[:, None]).mT)
    gg, ss = g.T @ g, s.T @ s
    error = 1 - 2 * overlap + (h.T @ h * ss * gg).sum()
    y = q.mT @ x
    yg = y @ g
    h = _unit(_divide((yg * s[:, None]).sum(axis=0), ss * gg))
    hh = h.T @ h
    s = _unit(_divide((yg * h).sum(axis=1), hh * gg))
    g = _divide((y.mT @ (h * s[:, None])).sum(axis=0), hh * (s.T @ s))
    return max(error, 0.0), (h, s, g)


def _divide(matrix: np.ndarray, gram: np.ndarray) -> np.ndarray:
    _, solution, failed = linalg.lapack.dposv(gram, matrix.T)
    return (np.linalg.lstsq(gram, matrix.T)[0] if failed else solution).T


def _unit(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.sqrt((matrix * matrix).sum(axis=0) + 1e-300)
