"""Labels, groups, outcomes and covariates: columns that describe the samples."""

import numpy as np
import pandas as pd

from commonview.datasets.tables.cells import MISSING
from commonview.errors import some
from commonview.policy.table import Table, tidy


def read_target(table: Table, column: int, rows: np.ndarray, role: str) -> pd.Series:
    """A value for each of the `rows`, missing at −1: classes as text, or else numbers."""
    name, used = table.names[column], rows[rows >= 0]
    table.rows, table.columns = np.unique(used), np.array([column])
    numbers, words = table.values[used, column], table.is_text().sum()
    if role == "outcome":
        table.refuse_text("An outcome is a number; classes go under `labels`.")
    # A few words among many different numbers are faulty cells, not classes.
    measured = not words or (words <= 0.2 * len(used) and len(np.unique(numbers)) > 10)
    if role in ("labels", "groups") or not measured:
        return _classes(table, np.where(rows >= 0, tidy(table.text(column))[rows], ""), name)
    if role != "metadata":
        table.refuse_text("Correct it.")
    elif words:
        table.say(f"the words among the numbers of '{name}' count as missing")
    return pd.Series(
        np.where(rows >= 0, table.values[rows, column], np.nan), dtype=float, name=name
    )


def _classes(table: Table, text: np.ndarray, name: str) -> pd.Series:
    """Each class in its commonest spelling."""
    cells = pd.Series(text, dtype=object, name=name)
    # Beside a +, a − is a class.
    missing = cells.str.lower().isin(MISSING - {"-"} if (cells == "+").any() else MISSING)
    if spellings := sorted(set(cells[missing]) - {""}):
        table.say(f"in '{name}', {some(map(repr, spellings))} means missing")
    counts = cells[~missing].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spelled = pd.Series(counts.index, counts.index, dtype=object)
    keys = spelled.str.normalize("NFKC").str.casefold()
    # If letter case alone tells the classes apart, as in AA, Aa and aa, it counts.
    if 1 < keys.nunique() < len(keys):
        spelled = spelled.groupby(keys).transform("first")
        merged = (f"'{old}' as '{new}'" for old, new in spelled.items() if old != new)
        table.say(f"in '{name}', read {some(merged)}")
    return cells.map(spelled).astype(object).where(~missing, None)
