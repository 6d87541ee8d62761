"""What a component follows: the samples' metadata, each view's depth and holes, and row order."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from commonview.methods.covariates import are_codes
from commonview.methods.embeddings import standardised
from commonview.methods.views import row_blocks

COLUMNS = ["component", "kind", "name", "share", "p_value"]
_FEWEST_FOR_A_TOTAL = 5  # features
Variable = tuple[str, str, np.ndarray]  # kind, name and a value per sample


def of_views(views: Mapping[str, np.ndarray]) -> Iterator[Variable]:
    for name, x in views.items():
        holes, totals = np.empty((2, len(x)))
        for rows in row_blocks(*x.shape):
            holes[rows], totals[rows] = (
                np.isnan(x[rows]).mean(axis=1),
                np.nansum(x[rows], axis=1, dtype=float),
            )
        holes[holes == 1] = np.nan
        if x.shape[1] >= _FEWEST_FOR_A_TOTAL and not _is_dominated(x):
            yield "total", name, totals / (1 - holes)
        yield "missing", name, holes
        yield "lacking", name, np.isnan(holes).astype(float)


def _is_dominated(x: np.ndarray) -> bool:
    """Whether the row totals are little more than two features, as with mixed units."""
    spreads = pd.DataFrame(x[:: len(x) // 200 + 1]).std()
    return spreads.nlargest(2).sum() > 0.8 * spreads.sum()


def follows(shared: np.ndarray, variables: list[Variable]) -> pd.DataFrame:
    """The share of each component's variance that each variable accounts for, less chance's.

    The p-values take the samples as independent, and are multiplied by the number of variables.
    """
    found = [
        (kind, name, fit) for kind, name, x in variables if (fit := _relate(shared, kind, name, x))
    ]
    rows = [
        (j + 1, kind, name, shares[j], min(p[j] * len(found), 1))
        for j in range(shared.shape[1])
        for kind, name, (shares, p) in found
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _relate(shared: np.ndarray, kind: str, name: str, given: np.ndarray) -> tuple[Any, Any] | None:
    values = pd.Series(given).replace("", None) if given.dtype == object else pd.Series(given)
    if values.dtype.kind not in "biuf" and values.nunique() > values.count() / 2:
        dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
        values, kind = dates.rank(), "order"  # other text that hardly repeats says nothing
    known = values.notna().to_numpy()
    values, n = values[known], known.sum()
    if n < 8 or values.nunique() < 2:
        return None
    z = standardised(shared[known])
    numeric = values.dtype.kind in "biuf"
    if not numeric or (kind == "metadata" and are_codes(name, values.to_numpy(float))):
        codes, levels = pd.factorize(values)
        share, terms = (
            (pd.DataFrame(z).groupby(codes).transform("mean") ** 2).mean().to_numpy(),
            len(levels) - 1,
        )
    elif kind == "order":  # a drift need not be straight
        curves = np.linalg.qr(np.vander(2 * values.rank(pct=True) - 1, 4, increasing=True))[0]
        share, terms = ((curves.T @ z) ** 2).sum(axis=0) / n, 3
    else:
        x = values.to_numpy(float)
        if np.ptp(x) <= 1e-6 * np.abs(x).max():
            return None
        pairs = [(x, z), (stats.rankdata(x), standardised(stats.rankdata(z, axis=0)))]
        share, terms = np.max([(standardised(a) @ b / n) ** 2 for a, b in pairs], axis=0), 1
    left = np.maximum(1 - share, 1e-12) / (n - 1 - terms)
    return np.maximum(1 - left * (n - 1), 0), stats.f.sf(share / terms / left, terms, n - 1 - terms)
