"""Which features drive a component, with few false discoveries."""

import numpy as np
from scipy import sparse, stats

from commonview.evaluation.held_out import HeldOut
from commonview.evaluation.independence import IndependentRows
from commonview.evaluation.samples import Apart
from commonview.methods.embeddings import unit_rows
from commonview.methods.views import row_blocks

# Half of the 10% that is promised, since held-out scores still depend a little on each other.
FALSE_DISCOVERIES = 0.05


def q_values(
    apart: Apart, held: HeldOut, taking_part: np.ndarray, loadings: list[np.ndarray]
) -> list[np.ndarray]:
    """For each view, features × components: the false discovery rate at which a feature is named.

    A feature always correlates with a score that it is part of. So it is tested against the other
    views' held-out scores. `taking_part` is components × views; the rest are NaN.
    """
    found = [np.full(own.shape, np.nan) for own in loadings]
    if not taking_part.any() or len(held.rows) < 5:
        return found
    for v, (x, own) in enumerate(zip(apart.arrays, loadings, strict=True)):
        others = np.sum([z * taking_part[:, i] for i, z in enumerate(held.each) if i != v], axis=0)
        if not len(tested := np.flatnonzero(taking_part[:, v] & others.any(axis=0))):
            continue
        if (has := held.present[v, held.rows]).sum() < 5:
            continue
        design, others = None if held.design is None else held.design[has], others[has][:, tested]
        rows = IndependentRows(apart.units[held.rows[has]], design, [others])
        scores = unit_rows(rows(others).T)
        for columns in row_blocks(x.shape[1], len(held.rows)):
            part = x[held.rows[has], columns].astype(float)
            mean = np.nansum(part, axis=0) / np.maximum((~np.isnan(part)).sum(axis=0), 1)
            part = rows(np.nan_to_num(part - mean))
            for j, score in zip(tested, scores, strict=True):
                t = _slopes(part, score, rows.units)
                agrees = t * own[columns, j] > 0
                found[v][columns, j] = np.where(
                    agrees, 2 * stats.t.sf(np.abs(t), rows.n_units - 1), 1
                )
        for j in tested:
            found[v][:, j] = stats.false_discovery_control(found[v][:, j])
    return found


def _slopes(x: np.ndarray, score: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each feature's t on a unit score, by the larger of the usual and the sandwich error."""
    slope = score @ x
    residuals = x - np.outer(score, slope)
    leverage = np.minimum(np.bincount(units, score**2), 0.99)
    sums = sparse.csr_array((score / (1 - leverage[units]), (units, np.arange(len(units)))))
    variance = np.maximum(
        ((sums @ residuals) ** 2).sum(axis=0), (residuals**2).sum(axis=0) / (len(x) - 1)
    )
    return slope / np.sqrt(variance + 1e-300)
