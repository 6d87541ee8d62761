"""The user's `drop` and `keep`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.tables.source import Source
from commonview.errors import InputError, nearest, some
from commonview.policy.table import Table


class Selection:
    """Names or patterns with `*`. Each applies to the file's columns or, failing that, its rows."""

    def __init__(self, source: Source) -> None:
        self.pending = {"drop": list(source.drop), "keep": list(source.keep)}
        self.seen: list[np.ndarray] = []

    def matches(self, option: str, names: np.ndarray) -> dict[str, np.ndarray]:
        """For each pending pattern that matches any of the names, which it matches."""
        if not self.pending[option]:
            return {}
        index = pd.Index(names, dtype=object)
        folded, found = index.str.lower(), {}
        for pattern in self.pending[option]:
            hit = _equal(index, pattern)
            if not hit.any() and "*" in pattern:
                hit = np.array([bool(m) for m in map(_regex(pattern).fullmatch, names)], bool)
            if hit.any() or (hit := _equal(folded, pattern.strip().lower())).any():
                found[pattern] = hit
        return found

    def apply(
        self, option: str, table: Table, names: np.ndarray, needed: Any = False
    ) -> np.ndarray:
        """Which of the names stay. `keep` need not list those that are `needed`."""
        self.seen.append(names)
        found = self.matches(option, names)
        # `keep: ['*', name]` vouches for a row or column without leaving out the others.
        restricts = bool(found) and "*" not in self.pending[option]
        self.pending[option] = [p for p in self.pending[option] if p not in found or p == "*"]
        hit = np.any([np.zeros(len(names), bool), *found.values()], axis=0)
        if option == "keep":
            table.kept |= {name for p, own in found.items() if "*" not in p for name in names[own]}
        stay = ~hit if option == "drop" else hit | needed | (not restricts)
        if not stay.all():
            table.say(
                f"left out {some((name or 'an unnamed column' for name in names[~stay]), 10)}, as "
                f"`{option}` says"
            )
        return stay

    def columns(self, option: str, table: Table, needed: Sequence[Any] = ()) -> None:
        names, spared = table.names[table.columns], np.isin(table.columns, needed)
        table.columns = table.columns[self.apply(option, table, names, spared)]

    def rows(self, table: Table) -> None:
        for option in self.pending:
            table.rows = table.rows[self.apply(option, table, table.ids[table.rows])]

    def finish(self, table: Table) -> None:
        for option, patterns in self.pending.items():
            for pattern in set(patterns) - {"*"}:
                raise InputError(
                    f"{table.where}: `{option}` names '{pattern}', which matches no column or row. "
                    f"{nearest(pattern, np.concatenate(self.seen))}"
                )


def _equal(index: pd.Index, name: str) -> np.ndarray:
    hit = np.zeros(len(index), bool)
    if name in index:
        hit[index.get_loc(name)] = True
    return hit


def _regex(pattern: str) -> re.Pattern:
    return re.compile("(.*)".join(map(re.escape, pattern.split("*"))), re.IGNORECASE | re.DOTALL)


def starred_parts(names: np.ndarray, patterns: Sequence[str]) -> np.ndarray:
    """What the `*` of a pattern stands for in each name: S1 in 'LFQ intensity S1'."""
    regexes = [_regex(pattern) for pattern in patterns if pattern.count("*") == 1]
    found = (next(filter(None, (r.fullmatch(name) for r in regexes)), None) for name in names)
    return np.array(
        [m[1].strip() if m else name for m, name in zip(found, names, strict=True)], object
    )
