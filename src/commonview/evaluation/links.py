"""How many components views share, and which views take part in each.

Every question is asked of a few `Weighting`s of the views' principal coordinates at once. A light
ridge finds a close link among few features, and a heavy one a weak link among many.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from commonview.evaluation.flips import Flips, cross_products, spans, top_eigenvalue
from commonview.evaluation.independence import IndependentRows
from commonview.limits import LEVEL
from commonview.methods.embeddings import unit_rows
from commonview.methods.linear import SAMPLES_PER_DIMENSION, ridge_for

MAX_COORDINATES, MAX_IN_ALL = 300, 1500


def principal(x: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal coordinates of the rows, strongest first, and their sums of squares."""
    wide = x.shape[1] > len(x)
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    real = np.flatnonzero(values > 1e-11 * values[-1])[::-1][:most]
    values, vectors = values[real], vectors[:, real]
    return vectors if wide else x @ (vectors / np.sqrt(values)), values


@dataclass
class Weighting:
    views: list[np.ndarray]

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(cross_products(self.views))
        return values[::-1], vectors[:, ::-1]

    def scores(self, count: int) -> np.ndarray:
        """The first links, as a score for each row."""
        return np.hstack(self.views) @ self.spectrum[1][:, :count]

    def beyond(self, count: int) -> tuple[float, list[np.ndarray]] | None:
        """The next link's strength, and the views without the directions of the first `count`.

        With j shared factors, the matrix has j positive eigenvalues at any ridge. Regressing the
        earlier scores out of the rows would not do: with a ridge, it leaves some of them behind.
        """
        values, vectors = self.spectrum
        rest = []
        for x, own in zip(self.views, spans(self.views), strict=True):
            if count:
                directions, shares, _ = np.linalg.svd(vectors[own, :count])
                x = x @ directions[:, (shares**2 > 0.2 / len(self.views)).sum() :]
            rest += [x] * bool(x.size)
        if len(rest) < 2:
            return None
        later = vectors[:, count:]
        # Both sides avoid the earlier scores, which leaves them less room than a flip does.
        room = np.sqrt(max(1 - count / len(rest[0]), 0))
        return room * top_eigenvalue(later * values[count:] @ later.T, self.views), rest


def weightings(views: list[np.ndarray], within: np.ndarray) -> list[Weighting]:
    """At the estimators' default ridge, at a lighter one, and at an infinite one.

    Where there are groups, the contrasts within them get a weighting of their own.
    """
    most = min(MAX_COORDINATES, MAX_IN_ALL // len(views))
    bases, n = [principal(x, most) for x in views], len(views[0])
    budgets = [n / SAMPLES_PER_DIMENSION, 0] + [n / 3] * any(
        n / SAMPLES_PER_DIMENSION < len(v) for _, v in bases
    )
    found = [Weighting([_weighted(*basis, budget) for basis in bases]) for budget in budgets]
    if within.sum() > n / 3:
        inner = [principal(x * within[:, None], most) for x in views]
        if all(
            len(v) and v.sum() > 1e-8 * whole.sum()
            for (_, v), (_, whole) in zip(inner, bases, strict=True)
        ):
            found.append(
                Weighting([_weighted(*b, within.sum() / SAMPLES_PER_DIMENSION) for b in inner])
            )
    return found


def _weighted(coordinates: np.ndarray, variances: np.ndarray, dimensions: float) -> np.ndarray:
    """Scaled so that every pair of views has about the same links by chance."""
    kept = (
        variances / (variances + ridge_for(variances, max(dimensions, 1)))
        if dimensions
        else variances
    )
    kept = kept / kept[0]
    return coordinates * np.sqrt(kept) / kept.sum() ** 0.25


@dataclass
class Links:
    """What a step-down found, in the coordinates of `rows`."""

    p_values: np.ndarray
    family: list[Weighting]
    flips: Flips
    rows: IndependentRows

    @property
    def count(self) -> int:
        return int((self.p_values <= LEVEL).sum())


def linear_links(
    views: list[np.ndarray],
    rows: IndependentRows,
    count: int,
    n_flips: int,
    rng: np.random.Generator,
    more: Callable[[list[Weighting]], list[Weighting]] = lambda _: [],
) -> Links:
    """`more` gives further weightings, from the usual ones."""
    family = weightings([rows(x) for x in views], rows.within)
    family += more(family)
    flips = Flips(rows.units, len(views), n_flips, rng)
    p_values = [next_link(family, earlier, flips) for earlier in range(count)]
    return Links(np.maximum.accumulate(p_values), family, flips, rows)


def next_link(family: list[Weighting], count: int, flips: Flips) -> float:
    """The p-value of "no more than `count` shared components"; NaN if no more could be."""
    steps = [step for weighting in family if (step := weighting.beyond(count))]
    return (
        flips.p_value([strength for strength, _ in steps], [rest for _, rest in steps])
        if steps
        else np.nan
    )


def explained(columns: np.ndarray, by: np.ndarray) -> np.ndarray:
    """The share of each column's sum of squares that lies in the span of `by`."""
    return ((unit_rows(columns.T) @ linalg.orth(by, 1e-8)) ** 2).sum(axis=1)


def view_parts(
    family: list[Weighting], each: list[np.ndarray], closest: np.ndarray, flips: Flips
) -> np.ndarray:
    """Components × views: the p-value of "this view has no part in this component".

    `each` holds the views' scores on the real components. A model bends a component towards every
    view, so a view is compared with what the others share when it is left out. Its null is its
    best link with any of that, which allows for the number of components. A component may vanish
    without either of its two `closest` views, so those need only share something with the others.
    """
    count = each[0].shape[1]
    found = np.ones((count, len(each)))
    for v, own in enumerate(each):
        target = np.sum(each[:v] + each[v + 1 :], axis=0)
        others = [Weighting(w.views[:v] + w.views[v + 1 :]) for w in family]
        span = max(
            (linalg.orth(w.scores(count), 1e-8) for w in others),
            key=lambda s: explained(target, s).sum(),
        )
        mine = [w.views[v] for w in family]
        if v in closest:
            nulls = [[x, np.hstack(w.views)] for x, w in zip(mine, others, strict=True)]
            found[:, v] = flips.p_value(
                [top_eigenvalue(cross_products(n), n) for n in nulls], nulls
            )
        for j in np.argsort(-(unit_rows(own.T) * unit_rows(target.T)).sum(axis=1)):
            (score,) = unit_rows((span @ (span.T @ target[:, j]))[None])
            if v in closest[j]:
                score = target[:, j]
            else:
                observed = [np.linalg.norm(x.T @ score) * (1 - 1e-4) for x in mine]
                found[j, v] = flips.p_value(observed, [[x, span] for x in mine])
            # A trace of this component in a weaker one must not count as a part in that too.
            if found[j, v] <= LEVEL and min(x.shape[1] for x in mine) > 1:
                mine = [x @ linalg.null_space((x.T @ score)[None]) for x in mine]
    return found
