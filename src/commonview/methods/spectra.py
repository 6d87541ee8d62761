"""Each view's principal coordinates, and their covariance across views.

All linear methods work in these coordinates, so the samples are read once. With more samples
than features everything comes from one features × features Gram matrix; otherwise from the
samples × samples ones.
"""

from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise
from typing import Any

import numpy as np
from scipy import linalg

from commonview.errors import InputError
from commonview.limits import MAX_GRAM_SIDE
from commonview.methods.scaling import Scaler
from commonview.methods.views import presence, row_blocks

# A Gram matrix squares the condition number. Past this ratio of eigenvalues, read the data again.
ILL_CONDITIONED = 1e-7


@dataclass
class Basis:
    """One view's principal coordinates, each of unit variance, strongest first."""

    variances: np.ndarray
    whitener: np.ndarray  # scaled features → coordinates, or samples → coordinates if wide
    axes: np.ndarray | None = None  # covariance of the scaled features with the coordinates
    data: np.ndarray | None = None  # a wide view, whose axes would cost as much as its Gram matrix
    share: np.ndarray | None = None

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """The weights on the scaled features that give these mixtures of the coordinates."""
        if self.data is None:
            return self.whitener @ coefficients
        return self._through_samples(coefficients / self.variances[:, None], 1)

    def loadings(self, coefficients: np.ndarray) -> np.ndarray:
        """The covariance of the scaled features with these mixtures of the coordinates."""
        if self.axes is not None:
            return self.axes @ coefficients
        return self._through_samples(coefficients, -1)

    def _through_samples(self, coefficients: np.ndarray, power: int) -> np.ndarray:
        data: Any = self.data
        share: Any = self.share
        return ((self.whitener @ coefficients).T @ data * share**power).T / len(data)


class Spectra:
    """The bases of several views, and the covariance Σ of all their coordinates.

    With `merge_duplicates`, copies of a column together weigh as much as one.
    """

    def __init__(
        self, arrays: list[np.ndarray], scalers: list[Scaler], merge_duplicates: bool = False
    ) -> None:
        n, self.present = len(arrays[0]), presence(arrays)
        width = sum(x.shape[1] for x in arrays)
        if min(n, width) > MAX_GRAM_SIDE:
            raise InputError(
                f"{n:,} samples × {width:,} features is too large: linear methods need one of "
                f"the two to be at most {MAX_GRAM_SIDE:,}."
            )
        self._scores: Any = None
        self._covariance: Any = None
        if width < n:
            self.bases, self._covariance = _tall(arrays, scalers, merge_duplicates)
        else:
            each = [_alone(*pair, merge_duplicates) for pair in zip(arrays, scalers, strict=True)]
            self.bases = [basis for basis, _ in each]
            self._scores = np.hstack([scores for _, scores in each]) / np.sqrt(n)
        self.ranks = [len(basis.variances) for basis in self.bases]
        self.blocks = _blocks(self.ranks)
        self.variances = np.concatenate([basis.variances for basis in self.bases])

    def weigh_samples(
        self, arrays: list[np.ndarray], scalers: list[Scaler], weights: np.ndarray
    ) -> None:
        """Make Σ a weighted covariance. The bases stay as they are."""
        if self._scores is None:
            maps = [
                b.whitener * s.factor[:, None] for b, s in zip(self.bases, scalers, strict=True)
            ]
            self._covariance = _gram(arrays, scalers, maps, weights)
        else:
            self._scores *= np.sqrt(weights)[:, None]

    def cross(self, a: int, b: int) -> np.ndarray:
        """The block of Σ between two views."""
        if self._scores is None:
            return self._covariance[self.blocks[a], self.blocks[b]]
        return self._scores[:, self.blocks[a]].T @ self._scores[:, self.blocks[b]]

    def times(self, matrix: np.ndarray) -> np.ndarray:
        """Σ @ matrix."""
        if self._scores is None:
            return self._covariance @ matrix
        return self._scores.T @ (self._scores @ matrix)

    def leading(self, scale: np.ndarray, count: int, needed: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` leading eigenpairs of diag(scale) Σ diag(scale), and at least `needed`."""
        if self._scores is None:
            gram = self._covariance * scale * scale[:, None]
        else:
            scaled = self._scores * scale
            gram = scaled @ scaled.T
        side = len(gram)
        values, vectors = linalg.eigh(gram, subset_by_index=(max(side - count, 0), side - 1))
        keep = np.flatnonzero(values > values[-1] * 1e-15 * side**0.5)[::-1]
        if len(keep) < needed:
            raise InputError(
                f"n_components is {needed}, but the views span only {len(keep)} dimensions."
            )
        values, vectors = values[keep], vectors[:, keep]
        return values, vectors if self._scores is None else scaled.T @ vectors / np.sqrt(values)


def _blocks(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _gram(
    arrays: list[np.ndarray],
    scalers: list[Scaler],
    maps: list[np.ndarray] | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The covariance of the views side by side, each centred and then multiplied by its map."""
    blocks = _blocks([x.shape[1] for x in maps or arrays])
    n, width = len(arrays[0]), blocks[-1].stop
    step = min(n, max(512, width))
    buffer, gram = np.empty((step, width)), np.zeros((width, width), order="F")
    for rows in row_blocks(n, 1, step):
        part = buffer[: len(arrays[0][rows])]
        for i, (x, scaler) in enumerate(zip(arrays, scalers, strict=True)):
            if maps is None:
                scaler.centre(x[rows], out=part[:, blocks[i]])
            else:
                part[:, blocks[i]] = scaler.centre(x[rows]) @ maps[i]
        if weights is not None:
            part *= np.sqrt(weights[rows, None])
        gram = linalg.blas.dsyrk(1 / n, part.T, 1.0, gram, overwrite_c=True)
    whole = gram + gram.T
    np.fill_diagonal(whole, gram.diagonal())
    return whole


def _tall(
    arrays: list[np.ndarray], scalers: list[Scaler], merge_duplicates: bool
) -> tuple[list[Basis], np.ndarray]:
    gram = _gram(arrays, scalers)
    blocks = _blocks([x.shape[1] for x in arrays])
    views = [
        _Correlations(gram[b, b], s, merge_duplicates) for b, s in zip(blocks, scalers, strict=True)
    ]
    if any(view.spread[-1] ** 2 < ILL_CONDITIONED * view.spread[0] ** 2 for view in views):
        gram = _gram(arrays, scalers, [view.turn for view in views])
        blocks = _blocks([len(view.spread) for view in views])
        for view, block in zip(views, blocks, strict=True):
            view.refine(gram[block, block])
    bases, rotations = zip(*(view.basis() for view in views), strict=True)
    places = _blocks([len(basis.variances) for basis in bases])
    covariance = np.eye(places[-1].stop)
    for a, b in combinations(range(len(views)), 2):
        cross = np.linalg.multi_dot([rotations[a].T, gram[blocks[a], blocks[b]], rotations[b]])
        covariance[places[a], places[b]], covariance[places[b], places[a]] = cross, cross.T
    return list(bases), covariance


class _Correlations:
    """One tall view's correlation matrix, decomposed. Unlike the covariance, it has no units to
    cost accuracy. `turn` takes the columns of the latest Gram matrix to the eigenvectors."""

    def __init__(self, covariance: np.ndarray, scaler: Scaler, merge_duplicates: bool) -> None:
        self.scaler, live = scaler, scaler.variance > 0
        inverse = live / np.sqrt(np.where(live, covariance.diagonal(), 1))
        correlation = covariance * inverse * inverse[:, None]
        values, vectors = np.linalg.eigh(correlation if live.all() else correlation[live][:, live])
        self.spread = np.sqrt(np.maximum(values[::-1], 0))
        self.vectors = np.zeros((len(live), len(values)))
        self.vectors[live] = vectors[:, ::-1]
        self.turn = self.vectors * inverse[:, None]
        self.size = np.sqrt(scaler.variance)
        singular = values[0] < ILL_CONDITIONED * values[-1]
        self.share = _shares(correlation, self.size) if merge_duplicates and singular else 1.0

    def refine(self, gram: np.ndarray) -> None:
        """Correct the small eigenvalues, given the data's covariance along the eigenvectors."""
        self.turn, self.spread = _graded_eigenvectors(gram)
        self.vectors = self.vectors @ self.turn

    def basis(self) -> tuple[Basis, np.ndarray]:
        """The basis, and the map to its coordinates from the latest Gram matrix's columns."""
        noise = np.sqrt(self.scaler.rounding**2 @ self.vectors**2)
        real = self.spread > np.maximum(noise, 1e-11 * self.spread[0])
        real[0] = True
        vectors, spread = self.vectors[:, real], self.spread[real]
        axes = vectors * spread * self.size[:, None]
        whitener = vectors / spread / np.where(self.size > 0, self.size, np.inf)[:, None]
        rotation = self.turn[:, real] / spread
        weights = self.size * self.share
        if np.abs(weights[weights > 0] - 1).max() < 1e-12:  # standardised: these are the axes
            return Basis(spread**2, whitener, axes), rotation
        _, spread, turn = np.linalg.svd(vectors * spread * weights[:, None], full_matrices=False)
        return Basis(spread**2, whitener @ turn.T, axes @ turn.T), rotation @ turn.T


def _graded_eigenvectors(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvectors and root eigenvalues of a Gram matrix whose diagonal spans many magnitudes."""
    size = np.maximum(np.sqrt(np.diag(gram)), 1e-150)
    values, vectors = np.linalg.eigh(gram / size / size[:, None])
    _, spread, turn = np.linalg.svd(np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * size)
    return turn.T, spread


def _alone(x: np.ndarray, scaler: Scaler, merge_duplicates: bool) -> tuple[Basis, np.ndarray]:
    """One view's basis, and its samples' coordinates."""
    n, width = x.shape
    data = scaler.centre(x)
    if width < n:
        (basis,), _ = _tall([x], [scaler], merge_duplicates)
        return basis, data @ (basis.whitener * scaler.factor[:, None])
    factor = scaler.factor * (scaler.variance > 0)
    share = _shares(data, factor) if merge_duplicates else np.ones(width)
    data *= factor * share
    live = scaler.variance[scaler.variance > 0]
    if np.median(live) < ILL_CONDITIONED * live.sum():
        vectors, deviations, _ = np.linalg.svd(data, full_matrices=False)
        values, floor = deviations**2, 1e-26
    else:
        values, vectors = np.linalg.eigh(data @ data.T)
        values, vectors, floor = values[::-1], vectors[:, ::-1], 1e-13
    noise = scaler.variance @ scaler.rounding**2
    real = values > max(floor * values[0], min(noise, values[0] / 2))
    scores = vectors[:, real] * np.sqrt(n)
    return Basis(values[real] / n, scores, data=data, share=share), scores


def _shares(columns: np.ndarray, factor: Any = 1.0) -> np.ndarray:
    """1/√m for each of m columns that are equal up to sign, found by two random projections."""
    probes = np.abs(np.random.default_rng(0).normal(size=(2, len(columns))) @ columns * factor)
    order = probes[0].argsort()
    probes = probes[:, order]
    differs = (np.abs(np.diff(probes)) > 1e-7 * probes.sum(axis=0)[1:]).any(axis=0)
    group = np.concatenate([[0], np.cumsum(differs)])
    share = np.empty(len(order))
    share[order] = np.bincount(group)[group] ** -0.5
    return share
