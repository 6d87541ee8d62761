"""A table as it was saved, and the part of it that is still in use."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from commonview.errors import InputError, some


@dataclass(eq=False)
class Table:
    """Leaving something out only shortens `rows` or `columns`, so the cells are never copied."""

    where: str  # the file, or the view, for messages
    values: np.ndarray  # NaN where a cell is missing or is text
    names: Any = None  # of the columns, if it has any
    # Entry ±(i + 1) says that the cell is spelled texts[i]: + if it is text, − if it was also
    # understood as a number or as missing.
    words: Any = None
    texts: Any = None
    lines: Any = None  # each row's number in the file
    indexes: list[tuple[str, np.ndarray]] = field(default_factory=list)  # ids stored apart
    rows: Any = None
    columns: Any = None
    ids: Any = None  # of all rows, once they are known
    id_name: str | None = None
    stated_id: str | bool | None = None  # False pairs the rows by position
    searched: bool = True  # its columns may hold ids
    turned: bool = False  # the file has features in rows
    kept: set[str] = field(default_factory=set)  # names that the user vouches for
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        height, width = self.values.shape
        self.memo: dict[Any, Any] = {}
        self.named = self.names is not None
        names = self.names if self.named else [f"column_{j + 1}" for j in range(width)]
        self.names = np.array(names, object)
        self.rows = np.arange(height) if self.rows is None else self.rows
        self.columns = np.arange(width) if self.columns is None else self.columns
        if self.words is None:
            self.words = sparse.csc_array((height, width), dtype=np.int64)
            self.texts = np.zeros(0, object)

    def fresh(self) -> "Table":
        """Another use of the same cells."""
        names = self.names if self.named else None
        return replace(self, names=names, kept=set(), remarks=list(self.remarks))

    def block(self, rows: Any = None, columns: Any = None) -> np.ndarray:
        rows = self.rows if rows is None else rows
        columns = self.columns if columns is None else columns
        if self.values.flags.c_contiguous:
            return self.values[np.ix_(rows, columns)]
        return self.values.T[np.ix_(columns, rows)].T  # reading along memory is far quicker

    def slices(self) -> Iterator[np.ndarray]:
        """The rows in use, few enough at a time to be copied."""
        step = max(2**21 // max(len(self.columns), 1), 1)
        return (self.rows[start : start + step] for start in range(0, len(self.rows), step))

    def text(self, column: int) -> np.ndarray:
        """All of a column as it is spelled. An empty cell is the empty string."""
        cells = np.empty(len(self.values), object)
        own = slice(*self.words.indptr[column : column + 2])
        rows, plain = self.words.indices[own], np.ones(len(cells), bool)
        cells[rows], plain[rows] = self.texts[np.abs(self.words.data[own]) - 1], False
        cells[plain] = spell(self.values[plain, column])
        return cells

    def is_text(self) -> Any:
        """A sparse mask of the cells in use that hold text."""
        return (self.words[:, self.columns] > 0)[self.rows]

    def say(self, decision: str) -> None:
        self.remarks.append(f"{self.where}: {decision}.")

    def leave_out_columns(self, columns: Any, reason: str) -> None:
        unvouched = np.array([j for j in columns if self.names[j] not in self.kept], int)
        if len(out := np.intersect1d(unvouched, self.columns)):
            self.columns = np.setdiff1d(self.columns, out)
            names = (self.names[j] or "an unnamed column" for j in out)
            self.say(f"left out {some(names, 20)}, {reason}")

    def leave_out_rows(self, rows: Any, reason: str) -> None:
        if len(rows):
            self.rows = np.setdiff1d(self.rows, rows)
            self.say(f"left out {some(map(self.row_name, rows), 20)}, {reason}")

    def row_name(self, row: int) -> str:
        return (self.ids is not None and self.ids[row]) or f"row {self.line(row)}"

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else self.lines[row]

    def refuse_text(self, advice: str) -> None:
        """Raise if a cell in use is not a number."""
        rows, columns = self.is_text().nonzero()
        if len(rows):
            first = np.lexsort((columns, rows))[0]
            i, j = self.rows[rows[first]], self.columns[columns[first]]
            row, column = (f"'{self.names[j]}'", self.row_name(i))
            if not self.turned:
                row, column = str(self.line(i)), self.names[j]
            raise InputError(
                f"{self.where}, row {row}, column '{column}': {self.text(j)[i]!r} is not a "
                f"finite number. {advice}"
            )


def spell(numbers: np.ndarray) -> np.ndarray:
    """Numbers as text: 101.0 as 101, and NaN as the empty string."""
    cells = np.full(len(numbers), "", object)
    whole = (numbers == np.round(numbers)) & (np.abs(numbers) < 1e18)
    other = ~whole & ~np.isnan(numbers)
    cells[whole] = list(map(str, numbers[whole].astype(np.int64).tolist()))
    cells[other] = numbers[other].astype(str)
    return cells


def tidy(cells: Any) -> np.ndarray:
    """Ids or labels as text, without the `.0` that a whole number gains as a float."""
    text = pd.Series(cells, dtype="string[pyarrow]").fillna("").str.strip()
    if text.str.contains("[.,\xa0]").any():
        text = text.str.replace("\xa0", " ").str.replace(
            r"^([+-]?\d+)(\.0*|,00?)$", r"\1", regex=True
        )
        exponent = text.str.fullmatch(r"\d\.\d+e\+\d\d").to_numpy(bool)  # as NumPy saves them
        text[exponent] = spell(text[exponent].to_numpy(float))
    return text.to_numpy(object)


def spread(positions: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the positions, evenly spaced."""
    return positions[:: max(-(-len(positions) // count), 1)]


def is_whole(x: np.ndarray) -> np.ndarray:
    """Which columns hold whole numbers and perhaps missing cells."""
    return ~(np.abs(x - np.round(x)) > 0).any(axis=0)


def last_digit(x: np.ndarray) -> np.ndarray:
    """For each number, the place value of the last decimal that it needs, from 1 down to 0."""
    places = 10.0 ** -np.arange(8)
    scaled = x[..., None] / places
    exact = np.abs(scaled - np.round(scaled)) <= np.minimum(2e-7 * np.abs(scaled), 0.01)
    return np.where(exact.any(axis=-1), places[exact.argmax(axis=-1)], 0)
