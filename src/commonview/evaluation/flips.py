"""How strongly views are linked by chance: the top eigenvalue when units change sign at random.

The matrix has the views' cross-products as blocks, and zeros on its diagonal. For two views its
top eigenvalue is their top singular value. A flip leaves each view's own covariance, and each
sample's size, as they are.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, combinations, pairwise

import numpy as np

from commonview.methods.views import row_blocks

LANCZOS_STEPS = 20
MAX_BUNDLES = 256  # more units than this change sign in bundles, which is as valid
FIRST_LOOK, HOPELESS = 99, 0.3  # a p-value over this after so many flips needs no more
Product = Callable[[np.ndarray], np.ndarray]


def spans(views: Sequence[np.ndarray]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate((x.shape[1] for x in views), initial=0))]


def cross_products(views: Sequence[np.ndarray]) -> np.ndarray:
    places = spans(views)
    matrix = np.zeros((places[-1].stop,) * 2)
    for (a, rows), (b, columns) in combinations(zip(views, places, strict=True), 2):
        matrix[rows, columns] = a.T @ b
    return matrix + matrix.T


def top_eigenvalue(matrix: np.ndarray, views: Sequence[np.ndarray]) -> float:
    """By the same approximation as for the flips, and a hair less so that equal ones tie."""
    single = matrix.astype(np.float32)
    return float(_lanczos(lambda x: x @ single, 1, spans(views))[0]) * (1 - 1e-4)


def _lanczos(product: Product, count: int, places: list[slice]) -> np.ndarray:
    """The top eigenvalues of `count` matrices, which `product` applies to a row each."""
    steps = min(LANCZOS_STEPS, places[-1].stop)
    start = np.random.default_rng(0).normal(size=places[-1].stop).astype(np.float32)
    if len(places) == 2:  # the vectors then alternate between the views, which halves the work
        start[places[1]] = 0
    vector = np.tile(start / np.linalg.norm(start), (count, 1))
    previous = np.zeros((1, 1), np.float32)
    tridiagonal, length = np.zeros((count, steps, steps)), np.zeros((count, 1), np.float32)
    for i in range(steps):
        image = product(vector) - length * previous
        tridiagonal[:, i, i] = along = np.einsum("ij,ij->i", image, vector)
        tridiagonal[:, i, i - 1] += length[:, 0]
        image -= along[:, None] * vector
        length = np.sqrt(np.einsum("ij,ij->i", image, image))[:, None]
        previous, vector = vector, image / np.maximum(length, 1e-20)
    return np.linalg.eigvalsh(tridiagonal)[:, -1]


class Flipped:
    """Some views' top eigenvalue, as a function of the signs: views × flips × bundles."""

    def __init__(self, views: Sequence[np.ndarray], bundles: np.ndarray) -> None:
        self.views = [x.astype(np.float32) for x in views]
        self.bundles, self.places = bundles, spans(views)
        self.size = self.places[-1].stop
        self.products = {}
        # With few features for the rows, each bundle's cross-product is worth keeping.
        if len(bundles) > 3 * self.size and self.size <= 700:
            members = np.split(np.argsort(bundles), np.cumsum(np.bincount(bundles))[:-1])
            parts = [[x[rows] for rows in members] for x in self.views]
            for a, b in combinations(range(len(views)), 2):
                self.products[a, b] = np.array(
                    [x.T @ y for x, y in zip(parts[a], parts[b], strict=True)]
                )

    def __call__(self, signs: np.ndarray) -> np.ndarray:
        cells = self.size**2 if self.products else len(self.bundles) * len(self.views)
        make = self._from_products if self.products else self._from_rows
        blocks = (
            signs[: len(self.views), flips]
            for flips in row_blocks(signs.shape[1], cells, 2**24 if self.products else 2**20)
        )
        return np.concatenate([_lanczos(make(s), s.shape[1], self.places) for s in blocks])

    def _from_products(self, signs: np.ndarray) -> Product:
        blocks = {
            (a, b): np.tensordot(signs[a] * signs[b], each, 1)
            for (a, b), each in self.products.items()
        }

        def product(x: np.ndarray) -> np.ndarray:
            image = np.zeros_like(x)
            for (a, b), block in blocks.items():
                left, right = self.places[a], self.places[b]
                if x[:, right].any():
                    image[:, left] += (block @ x[:, right, None])[..., 0]
                if x[:, left].any():
                    image[:, right] += (x[:, None, left] @ block)[:, 0]
            return image

        return product

    def _from_rows(self, signs: np.ndarray) -> Product:
        each = signs[:, :, self.bundles]

        def product(x: np.ndarray) -> np.ndarray:
            parts = list(zip(self.views, self.places, each, strict=True))
            scores = {i: x[:, at] @ v.T * s for i, (v, at, s) in enumerate(parts) if x[:, at].any()}
            image = np.zeros_like(x)
            for i, (v, at, s) in enumerate(parts):
                if others := [z for j, z in scores.items() if j != i]:
                    image[:, at] = sum(others[1:], others[0]) * s @ v
            return image

        return product


class Flips:
    """One set of random signs, which serves all of a test's questions."""

    def __init__(
        self, units: np.ndarray, n_views: int, count: int, rng: np.random.Generator
    ) -> None:
        self.bundles = units % MAX_BUNDLES
        n_bundles = self.bundles.max() + 1
        self.signs = rng.choice(np.array([-1, 1], np.float32), (n_views, count, n_bundles))
        self.floor = 2.0 ** (1 - int(n_bundles))

    def p_value(self, observed: Sequence[float], nulls: Sequence[Sequence[np.ndarray]]) -> float:
        """For the most extreme of several statistics, each with the views that give its null."""
        flipped = [Flipped(views, self.bundles) for views in nulls]
        values = np.array(observed)[:, None]
        for signs in np.split(self.signs, [FIRST_LOOK], axis=1):
            if signs.size:
                values = np.hstack([values, [each(signs) for each in flipped]])
            centred = values - values.mean(axis=1, keepdims=True)
            spread = values.std(axis=1) + 1e-4 * np.abs(values).mean(axis=1) + 1e-30
            extreme = (centred / spread[:, None]).max(axis=0)
            if (p := float((extreme >= extreme[0]).mean())) > HOPELESS:
                break
        return max(p, self.floor)
