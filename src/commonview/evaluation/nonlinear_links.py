"""The links among a nonlinear model's held-out scores."""

from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from commonview.errors import NotTestableError
from commonview.evaluation.flips import Flips, spans
from commonview.evaluation.held_out import HeldOut
from commonview.evaluation.independence import IndependentRows
from commonview.evaluation.links import Links, Weighting, next_link, principal
from commonview.methods.embeddings import standardised

_KINKS = 40


def held_out_links(
    held: HeldOut, units: np.ndarray, n_flips: int, rng: np.random.Generator
) -> Links:
    """`units` are those of the held-out rows.

    A network can give one factor again as its square, so each step first removes from every score
    what it has in common with any smooth function of the earlier links.
    """
    k, rest = held.each[0].shape[1], held
    design: Any = held.design
    earlier = np.zeros((len(held.each), k, 0))  # each view's weights for the earlier links
    p_values, first = np.full(k, np.nan), None
    for count in range(k):
        rows = IndependentRows(units, design, rest.each)
        views = [rows(z) for z in rest.each]
        if len(rows.kept) < 4 or rows.n_units < 2 or not all(map(np.any, views)):
            break
        # The first columns are the likeliest to be real, so they get a look of their own.
        widths = sorted({min(w, k, count + len(rows.kept) // 3) for w in (count + 1, count + 2, k)})
        family = [Weighting([principal(z[:, :w], w - count)[0] for z in views]) for w in widths]
        flips = Flips(rows.units, len(views), n_flips, rng)
        first = first or Links(p_values, family, flips, rows)
        p_values[count] = next_link(family, 0, flips)
        earlier = np.dstack([earlier, _strongest(views, family[-1])])
        scores = np.column_stack([z @ w[:, -1] for z, w in zip(held.each, earlier, strict=True)])
        design = np.column_stack([design, scores, scores**2])
        rest = held.changed(partial(_without_functions_of, earlier))
    if first is None:
        raise NotTestableError(
            f"The test needs more held-out samples than {len(held.rows)}, "
            "or scores that vary in every view."
        )
    first.p_values = np.maximum.accumulate(p_values)
    return first


def _strongest(views: list[np.ndarray], whitened: Weighting) -> np.ndarray:
    """Each view's weights for the strongest link."""
    vector, each = (
        whitened.spectrum[1][:, 0],
        zip(views, whitened.views, spans(whitened.views), strict=True),
    )
    return np.array([np.linalg.lstsq(x, basis @ vector[own], 1e-5)[0] for x, basis, own in each])


def _without_functions_of(weights: np.ndarray, z: np.ndarray, view: int) -> np.ndarray:
    """Only one view is looked at, so all its rows can serve."""
    known, rng = standardised(z @ weights[view]), np.random.default_rng(0)
    count = min(_KINKS, 6 * known.shape[1] ** 2, len(z) // 8)
    directions = rng.normal(size=(known.shape[1], count))
    kinks = np.maximum(
        known @ (directions / np.linalg.norm(directions, axis=0)) - rng.normal(size=count), 0
    )
    products = [a * b for a, b in combinations_with_replacement(known.T, 2)]
    basis = np.column_stack([np.ones(len(z)), known, known**3, *products, kinks])
    return z - basis @ np.linalg.lstsq(basis, z, 1e-8)[0]
