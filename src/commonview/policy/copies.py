"""Features that would fake a link: those in two views, and copies of labels and the like."""

from collections import defaultdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from commonview.policy.table import Table, last_digit, spread, tidy

_ODDS = np.log(100)  # against any of the columns' agreeing by chance
_FEW_LEVELS = 10


def _surprise(x: np.ndarray) -> float:
    """The logarithm of the number of orders that these values could have come in."""
    counts = np.unique(x, return_counts=True)[1]
    return gammaln(len(x) + 1) - gammaln(counts + 1).sum()


def shared_columns(tables: list[Table], rows: list[np.ndarray]) -> list[dict[int, list[str]]]:
    """For each table, its columns that others have too, with the tables that have them."""
    found: list[dict[int, list[str]]] = [{} for _ in tables]
    for a, b in combinations(range(len(tables)), 2):
        both = np.flatnonzero((rows[a] >= 0) & (rows[b] >= 0))
        for i, j in _identical(tables[a], tables[b], rows[a][both], rows[b][both]):
            found[a].setdefault(i, []).append(tables[b].where)
            found[b].setdefault(j, []).append(tables[a].where)
    return found


def leave_out_shared(tables: list[Table], found: list[dict[int, list[str]]]) -> None:
    for table, columns in zip(tables, found, strict=True):
        for other in dict.fromkeys(others[0] for others in columns.values()):
            own = [j for j, others in columns.items() if others[0] == other]
            table.leave_out_columns(own, f"since the same values are in {other}")


def _identical(a: Table, b: Table, rows_a: np.ndarray, rows_b: np.ndarray) -> list[tuple[int, int]]:
    width = max(len(a.columns), len(b.columns))
    if len(rows_a) < 3 or not min(len(a.columns), len(b.columns)):
        return []
    n_pairs = len(a.columns) * len(b.columns)
    probe = spread(np.arange(len(rows_a)), 64 if n_pairs <= 2500 else max(2**21 // width, 32))
    x, y = a.block(rows_a[probe]), b.block(rows_b[probe])
    names = [np.array([name.lower() for name in t.names[t.columns]], object) for t in (a, b)]
    alike = _equal_keys(*names) if a.named and b.named else np.zeros((0, 2), int)
    if n_pairs <= 2500:
        pairs = np.indices((x.shape[1], y.shape[1])).reshape(2, -1).T
    else:  # a few windows as well as the whole, so that a missing cell hides no copy
        windows = [slice(None), *(slice(start, start + 8) for start in range(0, len(x) - 7, 8)[:4])]
        pairs = np.vstack([alike, *(_equal_keys(_hash(x[w]), _hash(y[w])) for w in windows)])
    left, right = x[:64, pairs[:, 0]], y[:64, pairs[:, 1]]
    span = np.fmax.reduce(left, axis=0) - np.fmin.reduce(left, axis=0)
    pairs = pairs[(np.abs(left - right) > 0.05 * span).mean(axis=0) <= 0.15]
    varies = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
    # In sparse views, rare words or mutations coincide because the views are linked.
    rare = ((x == 0).mean(axis=0) > 0.5) & (min((x == 0).mean(), (y == 0).mean()) > 0.7)
    found, by_name = [], set(map(tuple, alike))
    for i, j in np.unique(pairs[varies[pairs[:, 0]]], axis=0):
        u, v = a.values[rows_a, a.columns[i]], b.values[rows_b, b.columns[j]]
        named = (i, j) in by_name
        if (named or not rare[i]) and _is_same(u, v, named, len(alike) if named else n_pairs):
            found.append((a.columns[i], b.columns[j]))
    return found


def _hash(x: np.ndarray) -> np.ndarray:
    bits = np.nan_to_num(x.astype(np.float32) + 0).view(np.uint32)
    return np.random.default_rng(0).integers(2**63, size=len(x), dtype=np.uint64) @ bits


def _equal_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Pairs of positions with one key. A key that many columns have is that of near-empty ones."""
    codes = np.split(pd.factorize(np.concatenate([left, right]))[0], [len(left)])
    counts = np.array([np.bincount(own, minlength=len(left) + len(right)) for own in codes])
    usable: Any = ((counts > 0) & (counts <= 3)).all(axis=0)
    places = defaultdict(list)
    for j in np.flatnonzero(usable[codes[1]]):
        places[codes[1][j]].append(j)
    pairs = [(i, j) for i in np.flatnonzero(usable[codes[0]]) for j in places[codes[0][i]]]
    return np.array(pairs, int).reshape(-1, 2)


def _is_same(u: np.ndarray, v: np.ndarray, named: bool, n_rivals: int) -> bool:
    """Equal but for rounding. Under one name, a few cells may have been corrected."""
    seen = ~np.isnan(u + v)
    u, v = u[seen].astype(float), v[seen].astype(float)
    if len(u) < 3:
        return False
    digit = max(last_digit(spread(w, 100)).min() for w in (u, v))
    tolerance = min(0.5001 * digit, 0.1 * u.std()) + min(2e-7 * np.abs(u).max(), 1e-3 * u.std())
    differing = (np.abs(u - v) > tolerance).sum()
    unusual = len(u) - np.unique(u, return_counts=True)[1].max()
    if differing > 0.1 * unusual * named:
        return False
    return _surprise(u) > np.log(n_rivals) + _ODDS + differing * np.log(len(u))


def leave_out_copies(table: Table, rows: np.ndarray, target: pd.Series, role: str) -> None:
    """Leave out the features that give away a label, group, outcome or covariate.

    That is a feature that is constant within each class, or that only rises or only falls with a
    number. A feature that is constant within each group can be a measurement of the group, so it
    must also hold the groups' codes.
    """
    known = np.flatnonzero((rows >= 0) & target.notna().to_numpy())
    codes, levels = pd.factorize(target.iloc[known], sort=True)
    if len(levels) < 2:
        return
    ordered = target.dtype.kind == "f" and len(levels) >= _FEW_LEVELS
    probe = spread(np.argsort(codes, kind="stable"), max(2**21 // max(len(table.columns), 1), 40))
    x = table.block(rows[known[probe]])
    is_text = table.is_text().sum(axis=0) > len(table.rows) / 2
    named = np.array(
        [n.lower() == str(target.name).lower() for n in table.names[table.columns]], bool
    )
    varies = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
    copies = []
    for i in np.flatnonzero((_follows(x, codes[probe], ordered) & varies) | is_text | named):
        own = table.values[rows[known], j := table.columns[i]].astype(float)
        if is_text[i]:
            cells = pd.Series(tidy(table.text(j)[rows[known]])).str.lower()
            own = np.where(cells == "", np.nan, pd.factorize(cells)[0])
        seen = ~np.isnan(own)
        if seen.sum() < 3:
            continue
        own, classes = own[seen], codes[seen]
        exact = _follows(own[:, None], classes, ordered)[0]
        spare = len(own) - len(np.unique(classes))
        if role == "group" and not (named[i] or is_text[i]):
            digits = pd.to_numeric(
                pd.Series(levels[classes]).str.replace(r"\D", "", regex=True), errors="coerce"
            )
            distinct = np.unique(own)
            coded = len(distinct) == len(own) - spare and (np.diff(distinct) == 1).all()
            exact &= coded or np.array_equal(own, digits)
        surprise = _surprise(own) - (
            0 if ordered else _surprise(own[np.unique(classes, return_index=True)[1]])
        )
        if (exact and surprise > np.log(len(table.columns)) + _ODDS) or (
            named[i] and (exact or _mostly_follows(own, classes, ordered))
        ):
            copies.append(j)
    reason = f"which gives away the {role} '{target.name}'"
    table.leave_out_columns(copies, reason)
    for name in table.kept & set(table.names[copies]):
        table.say(f"used {name}, {reason}, since `keep` names it")


def _follows(x: np.ndarray, codes: np.ndarray, ordered: bool) -> Any:
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    low, high = (extreme.reduceat(x[order], starts) for extreme in (np.fmin, np.fmax))
    if not ordered:
        return ~(high > low).any(axis=0)
    falls = (np.fmax.accumulate(high)[:-1] > low[1:]).any(axis=0)
    rises = (np.fmin.accumulate(low)[:-1] < high[1:]).any(axis=0)
    return ~(falls & rises)


def _mostly_follows(x: np.ndarray, codes: np.ndarray, ordered: bool) -> bool:
    if ordered:
        return abs(pd.Series(x).corr(pd.Series(codes), method="spearman")) > 0.9
    agreeing = pd.Series(x).groupby(codes).value_counts().groupby(level=0).max().sum()
    return agreeing >= 0.85 * len(x) and np.ptp(x) > 0
