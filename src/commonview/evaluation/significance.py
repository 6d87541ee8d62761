"""Is a component real? A step-down test that flips the signs of samples, or of whole groups."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import clone

from commonview.errors import InputError, NotTestableError
from commonview.evaluation import held_out
from commonview.evaluation.independence import IndependentRows, require_groups
from commonview.evaluation.links import Links, explained, linear_links, view_parts
from commonview.evaluation.nonlinear_links import held_out_links
from commonview.evaluation.samples import Apart, Samples
from commonview.evaluation.sparse_links import WIDE, sparse_weightings
from commonview.limits import LEVEL, MIN_GROUPS
from commonview.methods.adapter import Adapter, is_native
from commonview.methods.base import Estimator, seed_from
from commonview.methods.views import Views

# Of a method that is tested on held-out rows, which are three fifths of them.
MIN_GROUPS_HELD_OUT = 10
MOST_HELD_OUT = 100  # components
CAPTURED = 0.25  # the least share of a component's variance that lies in the links found
_HELD_OUT_SHARE = 0.2  # of the level, for a sparse method's second look
NO_ROOM = "The views or the samples leave no room for another component."
NOT_CAPTURED = "The next link between the views is not among the model's components."


@dataclass(frozen=True)
class PermutationResult:
    """One entry per component, in the order in which they were tested.

    Attributes
    ----------
    p_values : ndarray
        Entry j is the evidence that the views share at least j + 1 components. They never fall.
        NaN if it could not be tested, and `notes` then says why.
    view_p_values : ndarray
        Components × views: the evidence that this view takes part in this component.
    correlations : ndarray
        On held-out rows, between the views that take part.
    components : ndarray
        The column of the embedding that each entry describes. That is 0, 1, 2 and so on, unless
        the model puts a component that is not shared before one that is.
    n_held_out : int
        The number of rows behind `correlations`.
    notes : list of str
    missed : ndarray
        The p-values of further links between the views, which the model has no component for.
    """

    p_values: np.ndarray
    view_p_values: np.ndarray
    correlations: np.ndarray
    components: np.ndarray
    n_held_out: int
    notes: list[str]
    missed: np.ndarray
    held: held_out.HeldOut | None = field(default=None, repr=False)

    def n_significant(self, level: float = LEVEL) -> int:
        return int((self.p_values <= level).sum())


def permutation_test(
    estimator: Any,
    views: Views,
    n_permutations: int = 199,
    random_state: Any = 0,
    *,
    groups: Any = None,
    covariates: Any = None,
) -> PermutationResult:
    """Test the components that `estimator` finds in all the rows.

    The null distribution comes from flipping signs at random, which keeps each sample's size, so
    that a sample that is noisy in every view is no evidence. A linear method is tested on all
    rows, and any other on held-out ones. It uses the samples that have every covariate, and
    every view or, if the method learns from such samples, two.

    Parameters
    ----------
    estimator : estimator
        It is copied, and need not be fitted. Any object with `fit(views)` and `transform(views)`
        will do, and is given the views unscaled.
    views : list or dict of arrays or DataFrames
    n_permutations : int
        The number of random flips. No p-value is below 1 / (n_permutations + 1).
    random_state : int, RandomState or None
        Seeds the flips.
    groups : array or Series, optional
        Samples of one group change sign together, and all groups count equally. Repeats of one
        sample are grouped in any case.
    covariates : DataFrame, Series or array, optional
        Numbers or classes, such as age and batch. What the views share through them is ignored.

    Returns
    -------
    PermutationResult

    Raises
    ------
    InputError
        If there are too few groups for any finding.
    """
    if n_permutations < 1:
        raise InputError(f"n_permutations must be at least 1, not {n_permutations}.")
    if not isinstance(estimator, Estimator) or not is_native(type(estimator)):
        estimator = Adapter(clone(estimator, safe=False), scaling="none")
    model = clone(estimator)._plain()
    samples = Samples.of(model, views, groups, covariates)
    require_groups(samples.n_units, _groups_needed(estimator.linear))
    model.fit(samples.arrays, covariates=samples.covariates)
    return assess(model, samples, n_permutations, np.random.default_rng(seed_from(random_state)))


def _groups_needed(linear: bool) -> int:
    return MIN_GROUPS if linear else MIN_GROUPS_HELD_OUT


def untested(count: int, n_views: int, reason: str) -> PermutationResult:
    nothing = np.full(count, np.nan)
    return PermutationResult(
        nothing,
        np.full((count, n_views), np.nan),
        nothing,
        np.arange(count),
        0,
        [reason] * count,
        np.zeros(0),
    )


def assess(
    model: Any, samples: Samples, n_flips: int, rng: np.random.Generator
) -> PermutationResult:
    """`permutation_test` of a model that has been fitted on the samples."""
    require_groups(samples.apart.blocks.max() + 1, _groups_needed(model.linear))
    shared, each = samples.embed(model)
    k, apart = shared.shape[1], samples.apart
    if not model.paired:
        raise NotTestableError("The method does not look for shared components.")
    if k > MOST_HELD_OUT and not model.linear:
        raise NotTestableError(f"The test takes up to {MOST_HELD_OUT} components, not {k}.")
    rows = IndependentRows(samples.units, samples.design, samples.coordinates)
    is_sparse = model.sparse and max(model.n_features_) >= WIDE
    each, fresh = [samples.centred(z) for z in each], samples.for_refits(model)
    more = partial(sparse_weightings, map(rows, samples.scaled()) if is_sparse else [], k)
    links = linear_links(samples.coordinates, rows, k if model.linear else 1, n_flips, rng, more)
    if model.linear:
        held = held_out.cross_validated(fresh, apart.arrays, apart.blocks, apart.map(shared))
        held.design = apart.design[held.rows]
        if is_sparse and apart.blocks.max() + 1 >= MIN_GROUPS_HELD_OUT:
            # A link between single features leaves no mark within a view, but shows in new rows.
            links.p_values /= 1 - _HELD_OUT_SHARE
            with suppress(InputError):
                own, later = _held_out_look(fresh, apart, shared, n_flips, rng)
                own.p_values /= _HELD_OUT_SHARE
                p_values = np.minimum(np.fmin(links.p_values, own.p_values), 1)
                if own.count > links.count:
                    links, shared, each = own, apart.map(shared)[later.rows], later.each
                links.p_values = p_values
            links.p_values = np.maximum.accumulate(np.minimum(links.p_values, 1))
    else:
        own, held = _held_out_look(fresh, apart, shared, n_flips, rng)
        # The first link may also show in all rows. Two looks double the p-value.
        is_linear = links.p_values[0] < own.p_values[0]
        own.p_values[0] = min(2 * links.p_values[0], 2 * own.p_values[0], 1)
        links.p_values = own.p_values = np.maximum.accumulate(own.p_values)
        if not is_linear or own.count > 1:
            links, shared, each = own, apart.map(shared)[held.rows], held.each
    shared, each = links.rows(shared), [links.rows(z) for z in each]
    pairs = np.array(list(combinations(range(len(each)), 2)))
    by_pair = held.correlations(pairs)
    chance = 1 / np.sqrt(len(held.rows) or 1)  # a correlation's standard error
    real = _matched(shared, links, ~(np.fmax.reduce(by_pair) <= chance))
    order = np.array([*real, *(j for j in range(k) if j not in real)], int)
    p_values = links.p_values.copy()
    notes = [NO_ROOM * bool(np.isnan(p)) for p in p_values]
    parts = np.repeat(p_values[:, None], len(each), axis=1)
    if real and len(each) > 2:
        closest = pairs[np.nan_to_num(by_pair, nan=-1).argmax(axis=0)[real]]
        found = view_parts(links.family, [z[:, real] for z in each], closest, links.flips)
        parts[: len(real)] = np.maximum(parts[: len(real)], found)
    missed = p_values[len(real) : links.count].copy()
    if len(missed):
        p_values[len(real) :], parts[len(real) :] = np.nan, np.nan
        notes[len(real) :] = [NOT_CAPTURED] * (k - len(real))
    taking_part = ~(parts > np.maximum(LEVEL, np.sort(parts, axis=1)[:, 1:2]))
    counted = taking_part.T[pairs].all(axis=1) & ~np.isnan(by_pair[:, order])
    quoted = by_pair[:, order].sum(axis=0, where=counted) / np.where(
        counted.any(axis=0), counted.sum(axis=0), np.nan
    )
    return PermutationResult(p_values, parts, quoted, order, len(held.rows), notes, missed, held)


def _held_out_look(
    estimator: Any, apart: Apart, shared: np.ndarray, n_flips: int, rng: np.random.Generator
) -> tuple[Links, held_out.HeldOut]:
    """The links among scores of rows that the model never saw, and those scores."""
    held = held_out.in_sequence(estimator, apart.arrays, apart.blocks, rng)
    held.design = apart.design_by_fold(held.rows, held.folds)
    links = held_out_links(held, apart.units[held.rows], n_flips, rng)
    return links, held.like(apart.map(shared))


def _matched(shared: np.ndarray, links: Links, holds_up: np.ndarray) -> list[int]:
    """The model's component for each link found, as far as it has one that holds up."""

    def share(count: int) -> np.ndarray:
        return np.max([explained(shared, w.scores(count)) for w in links.family], axis=0)

    if not links.count:
        return []
    free = np.flatnonzero((share(links.count) >= CAPTURED) & holds_up).tolist()
    found = []
    for count in range(1, min(links.count, len(free)) + 1):
        likeness = np.minimum(share(count), 0.5)  # among good matches, the model's order decides
        found.append(int(max(free, key=likeness.__getitem__)))
        free.remove(found[-1])
    return found
