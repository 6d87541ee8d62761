"""Rows and columns that hold totals, means or the like of the others.

They are found by doing the arithmetic, so their labels may be in any language, or absent.
"""

import warnings
from typing import Any

import numpy as np

from commonview.errors import InputError
from commonview.policy.names import names_a_summary, stand_out
from commonview.policy.table import Table, last_digit, spread

MOST = 12  # summaries in one table, subtotals aside
_CONVINCING = np.log(1e6)  # the odds against an ordinary row's agreeing by chance
_MOMENTS = ["sum", "mean", "count", *["standard deviation", "variance"] * 2, "standard error"]
_QUANTILES = {
    "minimum": 0,
    "median": 0.5,
    "maximum": 1,
    "lower quartile": 0.25,
    "upper quartile": 0.75,
}


def leave_out_proven_rows(tables: list[Table]) -> tuple[list[int], ...]:
    """A row that is a summary in one table is no sample of any. Returns the doubtful ones."""
    found, doubtful = zip(*(_summary_rows(table) for table in tables), strict=True)
    keyed = all(table.ids is not None for table in tables)
    aligned = not keyed and len({len(table.rows) for table in tables}) == 1
    labels = [t.ids if keyed else np.searchsorted(t.rows, range(len(t.values))) for t in tables]
    shared = {own[i] for own, rows in zip(labels, found, strict=True) for i in rows} - {""}
    for table, own, rows in zip(tables, labels, found, strict=True):
        for statistic in dict.fromkeys(rows.values()):
            alike = [i for i in rows if rows[i] == statistic]
            table.leave_out_rows(alike, f"the {statistic} of other samples")
        if shared and (keyed or aligned):
            twins = [i for i in table.rows if own[i] in shared and own[i] not in table.kept]
            table.leave_out_rows(twins, "a summary in another view")
    return doubtful


def leave_out_summary_rows(tables: list[Table]) -> None:
    for table, rows in zip(tables, leave_out_proven_rows(tables), strict=True):
        for i in np.intersect1d(rows, table.rows).astype(int):
            name = table.row_name(i)
            if any(t.ids is None or name in t.ids[t.rows] for t in tables if t is not table):
                raise InputError(
                    f"{table.where}: '{name}' looks like a summary, but its values do not confirm "
                    f"it. List it under `drop`, or if it is a sample, set `keep: ['*', '{name}']`."
                )
            table.leave_out_rows([i], "which is named like a summary and is in no other view")


def leave_out_summary_columns(table: Table) -> None:
    names = table.names[table.columns]
    rows = spread(table.rows, _budget(len(names)))
    found, _ = _find(table.block(rows).T, names_a_summary(names), np.zeros(len(names), bool))
    for j, statistic in [(table.columns[i], statistic) for i, statistic in found.items()]:
        table.leave_out_columns([j], f"the {statistic} of the other features")


def _budget(count: int) -> int:
    return int(np.clip(200_000 // max(count, 1), 4, 48))


def _summary_rows(table: Table) -> tuple[dict[int, str], list[int]]:
    known = odd = vouched = np.zeros(len(table.rows), bool)
    if table.ids is not None:
        ids = table.ids[table.rows]
        known, odd = names_a_summary(ids), stand_out(ids)
        vouched = np.array([name in table.kept for name in ids]) if table.kept else vouched
    x = table.block(columns=spread(table.columns, _budget(len(table.rows))))
    found, unexplained = _find(x, known & ~vouched, odd & ~vouched)
    doubtful = {*np.flatnonzero(known & ~vouched), *unexplained} - set(found)
    found = {table.rows[i]: statistic for i, statistic in found.items() if not vouched[i]}
    return found, [table.rows[i] for i in sorted(doubtful)]


@np.errstate(all="ignore")
def _find(x: np.ndarray, known: np.ndarray, odd: np.ndarray) -> tuple[dict[int, str], list[int]]:
    """The rows of x that summarise the rest, and oddly named ones that the sums leave out too."""
    if len(x) < 3 or not x.size:
        return {}, []
    x, named = x.astype(float), known | odd
    digit = last_digit(spread(x, 40)).min(axis=0, where=~np.isnan(spread(x, 40)), initial=1)
    digit = np.where(digit < 1, digit, 0)  # the data's own rounding; counts have none
    best: dict[int, str] = {}
    unexplained: list[int] = []
    with warnings.catch_warnings(action="ignore"):  # about columns without a value
        for subset in _likely_subsets(x, known, odd, digit):
            if len(found := _explain(x, np.delete(x, subset, 0), subset, named, digit)) > len(best):
                best, unexplained = found, [i for i in subset if i not in found and named[i]]
        marks = np.flatnonzero(named)[:1000]
        for start, i in zip([-1, *marks], marks, strict=False):  # subtotals
            if i - start > 2 and i not in best:
                best |= _explain(x, x[start + 1 : i], (i,), known, digit)
    return best, unexplained


def _likely_subsets(x: np.ndarray, known: np.ndarray, odd: np.ndarray, digit: Any) -> list[tuple]:
    """Summaries don't count each other, so all must be set aside at once.

    They may be the last rows, the first, those with odd names, or those furthest from or nearest
    to the centre. Running sums show which of these are worth the full arithmetic.
    """
    n, most = len(x), min(MOST, len(x) - 2)
    ranked, filled, columns = np.sort(x, axis=0), (~np.isnan(x)).sum(axis=0) - 1, range(x.shape[1])
    least, low, below, above, high, greatest = (
        np.nan_to_num(ranked[at // 4, columns])
        for at in (0, filled, 2 * filled, 2 * filled + 2, 3 * filled, 4 * filled)
    )
    centre = (below + above) / 2
    z = np.nan_to_num(x - centre)
    distance = np.log(np.abs(z) @ (1 / np.where(high > low, high - low, np.inf)) + 1e-9)
    unusual = np.argsort(-np.abs(distance - np.median(distance)))
    orders = [np.arange(n)[::-1], np.arange(n), unusual, np.lexsort((~odd, ~known))]
    heads = np.array([order[:most] for order in orders])
    powers = np.stack([~np.isnan(x), z, z**2])
    count, total, squares = powers.sum(axis=1)[:, None, None] - powers[:, heads].cumsum(axis=2)
    expected, slack = _moments(count, total, squares, centre, digit)
    rows = x[heads][:, None]
    close = _agrees(rows, expected[:, :, :, None], slack[:, :, :, None])
    worthwhile = np.tril(_mostly(close, rows).any(axis=0)).any(axis=2)
    subsets = {tuple(sorted(heads[o, : k + 1])) for o, k in np.argwhere(worthwhile)}
    slack = np.array([0 * digit, (above - below + digit) / 2, 0 * digit])[:, None]
    ranks = _mostly(np.abs(x - np.array([least, centre, greatest])[:, None]) <= slack, x).any(
        axis=0
    )
    subsets |= {tuple(np.flatnonzero(mask)[:most]) for mask in (known, known | odd, ranks)}
    return sorted(subsets - {()}, key=lambda rows: (len(rows), rows))


def _moments(count: Any, total: Any, squares: Any, centre: Any, digit: Any) -> Any:
    """Each of `_MOMENTS` from sums around a centre, and how far rounded data could move it."""
    mean, scatter = centre + total / count, squares - total**2 / count
    sample, population = (scatter / (count - 1)) ** 0.5, (scatter / count) ** 0.5
    values = [mean * count, mean, count, sample, sample**2, population, population**2]
    moves = digit * 1.2 / count**0.5
    slack = [moves * count, moves, 0 * moves, *[moves, 2 * sample * moves] * 2, moves]
    return np.stack([*values, sample / count**0.5]), np.stack(slack)


def _tolerance(rows: np.ndarray) -> np.ndarray:
    return 0.5001 * last_digit(rows) + 1e-6 * np.abs(rows)


def _agrees(rows: np.ndarray, expected: np.ndarray, slack: np.ndarray) -> np.ndarray:
    return np.abs(rows - expected) <= _tolerance(rows) + slack


def _mostly(close: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether the filled cells agree, but for a stray one in five, and are not all zeros."""
    filled = (~np.isnan(rows)).sum(axis=-1)
    return (close.sum(axis=-1) >= 0.8 * filled) & (close & (rows != 0)).any(axis=-1)


def _explain(
    x: np.ndarray, rest: np.ndarray, subset: tuple, named: np.ndarray, digit: np.ndarray
) -> dict[int, str]:
    """Which statistic of `rest` each row is. Odd names need less evidence than ordinary ones."""
    centre = np.nan_to_num(np.nanmean(rest, axis=0))
    z = np.nan_to_num(rest - centre)
    moments, slack = _moments((~np.isnan(rest)).sum(axis=0), z.sum(0), (z**2).sum(0), centre, digit)
    expected = np.vstack([moments, np.nanquantile(rest, list(_QUANTILES.values()), axis=0)])
    slack = np.vstack([slack, np.tile(digit / 2, (len(_QUANTILES), 1))])
    # Columns that share a factor agree by chance together, so only the rest of each one counts.
    deviation = np.nan_to_num(moments[3])
    scores = spread(z, 500) / np.where(deviation > 0, deviation, np.inf)
    axis = np.linalg.svd(scores, full_matrices=False)[2][0]
    own = (scores - np.outer(scores @ axis, axis)).std(axis=0)
    statistics, found = [*_MOMENTS, *_QUANTILES], {}
    for i in subset:
        close = _agrees(x[i], expected, slack)
        for s in np.flatnonzero(_mostly(close, x[i])):
            width, is_rank = _tolerance(x[i]) + slack[s], s >= len(_MOMENTS)
            near = (np.abs(rest - x[i]) <= width).sum(axis=0) - is_rank
            far = np.maximum(deviation, np.abs(x[i] - centre)) * (1 if named[i] else own)
            chance = np.maximum(near / len(rest), width / far)
            telling = close[s] & (chance < 0.2) & (x[i] != 0)
            strays = (~close[s] & ~np.isnan(x[i])).sum()
            evidence = -np.log(chance[telling] + 1e-12).sum() - strays * np.log(2 * len(chance))
            if is_rank and not named[i] and (len(rest) < 8 or np.nanstd(x[i]) == 0):
                continue
            if evidence > _CONVINCING or (named[i] and (evidence > 3 or s < 2)):
                found[int(i)] = statistics[s]
                break
    # A copy of the highest row is its maximum too, so an extreme needs a name or company.
    lone = (
        len(found) == 1 and not named[[*found]].any() and {*found.values()} & {"minimum", "maximum"}
    )
    return {} if lone else found
