"""The columns of a table that could identify its samples."""

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from commonview.errors import InputError, nearest
from commonview.policy.names import is_added_name, is_id_name, position, stand_out
from commonview.policy.table import Table, is_whole, spread, tidy

FEWEST_ROWS = 10  # fewer can be consecutive integers by chance


class Key:
    """A column or a stored index, seen as ids. A `sure` one cannot be a measurement."""

    def __init__(self, table: Table, name: str, source: int | np.ndarray, sure: bool) -> None:
        self.table, self.name, self.sure = table, name, sure
        self.column = None if isinstance(source, np.ndarray) else int(source)
        self._source, self._rows = source, table.rows

    @cached_property
    def cells(self) -> np.ndarray:
        return tidy(self._source if self.column is None else self.table.text(self.column))

    def __str__(self) -> str:
        return f"'{self.name}'" if self.name else "the unnamed column"

    @cached_property
    def folded(self) -> pd.Index:
        return pd.Index(self.cells[self._rows], dtype="string[pyarrow]").str.lower()

    @cached_property
    def distinct(self) -> pd.Index:
        return self.folded[self.folded != ""].unique()

    @cached_property
    def integers(self) -> np.ndarray:
        """Its values, if nearly all are plain whole numbers. Closing rows may have a word."""
        plain = np.asarray(self.folded.str.fullmatch(r"0|-?[1-9]\d{0,14}"), bool)
        return self.folded[plain & (plain.mean() > 0.6)].astype("int64[pyarrow]").to_numpy(np.int64)

    @cached_property
    def dense(self) -> bool:
        """Whether its numbers lie so close that others could coincide with them by chance."""
        x = self.integers
        return len(x) > 0 and np.subtract(*np.percentile(x, [75, 25])) < len(x)

    @cached_property
    def numbers_rows(self) -> bool:
        """Whether it holds each of 0 to n − 1, or of 1 to n, once."""
        x = np.sort(self.integers)
        return len(x) > 0 and x[0] in (0, 1) and bool((np.diff(x) == 1).all())

    @cached_property
    def counts(self) -> bool:
        """Whether it says no more than each row's position."""
        return self.numbers_rows and bool((np.diff(self.integers) == 1).all())

    @cached_property
    def added(self) -> bool:
        """Whether it looks like the row numbers that a program adds on saving."""
        has_digits = any(map(str.isdigit, self.cells[spread(self._rows, 20)]))
        if self.table.turned or not has_digits or not len(self.integers):
            return False
        return is_added_name(self.name) or (
            self.counts and self.name.lower() in ("x", "index", "row")
        )

    @property
    def evident(self) -> bool:
        """Whether it is ids whatever the other tables hold."""
        return not self.added and (self.sure or is_id_name(self.name))

    def shares(self, other: "Key") -> int:
        return (
            len(self.distinct)
            + len(other.distinct)
            - self.distinct.append(other.distinct).nunique()
        )


def stated_key(table: Table, name: str) -> Key | None:
    if (found := position(name, [own for own, _ in table.indexes])) is not None:
        return Key(table, *table.indexes[found], True)
    if (found := position(name, table.names)) is not None:
        return Key(table, table.names[found], found, True)
    return None


def candidates(table: Table) -> tuple[list[Key], list[int]]:
    """The table's likely ids, and columns that only another table could show to be ids."""
    if isinstance(table.stated_id, str):
        if key := stated_key(table, table.stated_id):
            return [key], []
        names = [*table.names, *(name for name, _ in table.indexes)]
        raise InputError(
            f"{table.where} has no id column '{table.stated_id}'. "
            f"{nearest(table.stated_id, names)} Name its own with `id` for this file."
        )
    return own_keys(table)


def own_keys(table: Table) -> tuple[list[Key], list[int]]:
    state = len(table.rows), len(table.columns), len(table.kept)
    if state not in table.memo:
        table.memo[state] = _search(table)
    keys, latent = table.memo[state]
    return list(keys), latent


def _search(table: Table) -> tuple[list[Key], list[int]]:
    keys = [Key(table, name, cells, True) for name, cells in table.indexes]
    columns = table.columns[[name not in table.kept for name in table.names[table.columns]]]
    if not table.searched or not len(columns):
        return keys, []
    n = len(table.rows)
    probe = table.block(spread(table.rows, 200), columns)
    missing = np.isnan(probe).mean(axis=0)
    whole = is_whole(probe)
    repeats = (np.diff(np.sort(probe[:, whole], axis=0), axis=0) == 0).mean(axis=0) if n > 1 else 0
    spaced = whole & (missing < 0.4)
    spaced[whole] &= repeats <= 0.1
    of_counts = whole.mean() > 0.5 and whole.sum() > 3
    spelled = np.diff(table.words.indptr)[columns] > n / 2
    latent = []
    for i in np.flatnonzero(spelled | spaced):
        j, name = columns[i], table.names[columns[i]]
        x = table.values[table.rows, j]
        x = x[~np.isnan(x)]
        if missing[i] >= 0.4 or (spelled[i] and _written_as_codes(table.text(j))):
            key = Key(table, name, j, True)
            is_text = len(key.distinct) > 0 and (len(x) <= n * 0.6 or whole[i])
            if is_text and (len(key.distinct) > n / 2 or is_id_name(name)):
                keys.append(key)
        elif whole[i] and (is_id_name(name) or is_added_name(name)):
            keys.append(Key(table, name, j, False))
        elif spaced[i] and is_whole(x) and (count := len(np.unique(x))) >= 0.9 * len(x):
            # A table of counts has many columns without a repeat.
            steps = np.diff(np.sort(x))
            orderly = (np.diff(x) > 0).all() or (n > 1 and (steps == steps.min()).mean() > 0.85)
            leading = i == 0 and spaced.mean() < 0.3 and stand_out(table.names[columns])[0]
            if count == len(x) and (not of_counts or leading or (orderly and n >= FEWEST_ROWS)):
                keys.append(Key(table, name, j, False))
            else:
                latent.append(j)
    return keys, latent


def _written_as_codes(cells: np.ndarray) -> bool:
    """No measurement has leading zeros or more digits than a float holds."""
    return bool(pd.Series(cells, dtype="string[pyarrow]").str.fullmatch(r"0\d+|\d{16,19}").any())


def revealed(options: list[list[Key]], latent: list[list[int]], tables: list[Table]) -> None:
    """Add to `options` the columns whose values nearly all recur in another table's column."""
    first = [table.columns[:1] for table in tables]
    common = set.intersection(*(set(table.names[table.columns]) for table in tables))
    pools, values = [], []
    for table, keys, columns, more in zip(tables, options, latent, first, strict=True):
        if table.stated_id is None and table.searched:  # ids such as 0.5, 1.0, 1.5
            if len(common) <= 3:
                more = [*more, *(j for j in table.columns if table.names[j] in common)]
            more = {j for j in more if table.names[j] not in table.kept}
            columns = sorted({*columns, *more} - {key.column for key in keys})
        own = [table.values[table.rows, j] for j in columns] + [key.integers for key in keys]
        pools.append(columns)
        values.append([np.unique(x[~np.isnan(x)]).astype(float) for x in own])
    flat = [x for own in values for x in own]
    if not flat:
        return
    codes = pd.factorize(np.concatenate(flat))[0]
    starts = np.cumsum([0, *map(len, flat)])
    shape = (len(flat), codes.max(initial=0) + 1)
    holds = sparse.csr_array((np.ones(len(codes)), codes, starts), shape)
    ends = np.cumsum([0, *map(len, values)])
    found: list[set[int]] = [set() for _ in tables]
    for a, b in combinations(range(len(tables)), 2):
        shared = holds[ends[a] : ends[a + 1]] @ holds[ends[b] : ends[b + 1]].T
        enough = max(0.8 * min(len(tables[a].rows), len(tables[b].rows)), FEWEST_ROWS)
        for side, hits in zip((a, b), (shared >= enough).nonzero(), strict=True):
            found[side] |= {pools[side][i] for i in hits if i < len(pools[side])}
    for table, keys, own_found in zip(tables, options, found, strict=True):
        keys += [Key(table, table.names[j], j, False) for j in sorted(own_found)[:10]]


def pool(keys: Iterable[Key]) -> set[str]:
    return {value for key in keys if not (key.added and key.counts) for value in key.distinct}
