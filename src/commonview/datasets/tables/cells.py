"""Turning cells into numbers, and keeping the text of those that are none."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from commonview.errors import InputError
from commonview.policy.table import Table, is_whole

_PHRASES = ("not available", "not applicable", "not evaluated", "not reported")
_WORDS = "na n/a n.a. nan null none missing #n/a #na <na> nd n.d. . - -- '-- – — ?"
_BRACKETED = (f"[{phrase}]" for phrase in (*_PHRASES, "unknown", "discrepancy", "pending"))
MISSING = frozenset(["", *_WORDS.split(), *_PHRASES, *_BRACKETED])
# Larger tables are held in float32, unless that would round away a column's variation.
MAX_FLOAT64_CELLS = 20_000_000
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_SPACE = "[ \u00a0\u202f']"


class Block(NamedTuple):
    """Some rows of a table. `spelled` holds the cells at `at`, which counts along the rows."""

    values: np.ndarray
    at: np.ndarray
    spelled: pa.Array
    is_text: np.ndarray
    lines: np.ndarray


def _grouped(thousands: str, decimal: str) -> str:
    return rf"^[+−-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d*)?$"


def as_number(cell: str) -> float | None:
    """A cell's number in any notation, roughly: enough to tell data from names."""
    cell = cell.strip().lower().replace("−", "-")
    if re.match(_grouped(f"(?:[.,]|{_SPACE})", ".,"), cell):
        cell = re.sub(rf"([.,]|{_SPACE})(?=\d{{3}}\D)|{_SPACE}", "", cell)
    cell = {"true": "1", "false": "0"}.get(cell, cell).replace(",", ".")
    return float(cell) if re.fullmatch(_NUMBER, cell, re.ASCII) else None


def is_text(cell: str) -> bool:
    return as_number(cell) is None and cell.strip().lower() not in MISSING


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(False)


def _holds(cells: pa.Array, characters: bytes) -> bool:
    """Whether any cell may hold any of these bytes. It is far quicker than a search by cell."""
    data = bytes(cells.buffers()[2] or b"")
    return any(character in data for character in characters)


class Parser:
    """Reads one file's numbers. Its decimal mark is settled by the first cells that have one."""

    def __init__(self, file: str, decimal: str | None, delimiter: str = "\t") -> None:
        self.file, self.decimal, self.delimiter = file, decimal, delimiter
        self.saw_booleans = False

    def settle(self, cells: pa.Array, columns: np.ndarray) -> None:
        """In 2.814 and 2,814, the mark could set off decimals or thousands."""
        if self.decimal or not len(cells):
            return
        cells = pc.utf8_trim_whitespace(cells)
        if not (
            marked := matches(cells, rf"^[+−-]?(\d|{_SPACE})*[.,][\d.,]*\d([eE][+-]?\d+)?$")
        ).any():
            return
        own = cells.filter(marked)
        either = matches(own, r"^[+−-]?[1-9]\d{0,2}[.,]\d{3}$")
        comma = matches(own, r",[^.]*$")
        repeated = matches(own, r"^[^.]*,[^.]*,[^.]*$|^[^,]*\.[^,]*\.[^,]*$")
        proof = ~either & (~repeated | matches(own, _grouped("[.,]", "!")))
        for_comma, for_point = (
            (proof & (comma != repeated)).sum(),
            (proof & (comma == repeated)).sum(),
        )
        if for_comma or for_point:
            self.decimal = "," if for_comma > for_point else "."
            grouping = matches(own, r"\..*[.,]").any()
            doubtful = either & ~comma & (self.decimal == "," and not grouping)
        else:
            # 950 beside 2.814 suggests thousands. A separator of semicolons suggests commas.
            mixed = np.isin(columns[matches(cells, r"^-?[1-9]\d\d$")], columns[marked]).any()
            usual = "," if self.delimiter == ";" else "."
            self.decimal, is_usual = usual, comma == (usual == ",")
            doubtful = either & np.where(
                is_usual, mixed and self.delimiter != ",", not (mixed and self.delimiter == ",")
            )
        if doubtful.any():
            raise InputError(
                f"{self.file}: in {own[int(doubtful.argmax())]}, the mark could set off decimals "
                "or "
                "thousands. Set `decimal: ','` or `decimal: '.'` for this file."
            )

    def parse(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, with NaN for the rest, and which cells are text."""
        try:
            numbers = (cells if self.decimal != "," else self._plain(cells)).cast(pa.float64())
            text = np.zeros(len(cells), bool)
        except pa.ArrowInvalid:
            numbers, text = self._parse_untidy(self._plain(cells))
        values = numbers.to_numpy(False)
        if (infinite := np.isinf(values)).any():
            return np.where(infinite, np.nan, values), text | infinite
        return values, text

    def _parse_untidy(self, cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
        try:
            return cells.cast(pa.float64()), np.zeros(len(cells), bool)
        except pa.ArrowInvalid:
            valid = matches(cells, f"^{_NUMBER}$")
            text = ~valid & cells.is_valid().to_numpy(False)
            return pc.if_else(valid, cells, None).cast(pa.float64()), text

    def _plain(self, cells: pa.Array) -> pa.Array:
        """The cells with null for what is missing, and numbers in Python's notation."""
        cells = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        decimal = self.decimal or "."
        thousands = "," if decimal == "." else "."
        if _holds(cells, f"{thousands} '\u00a0−".encode()):
            marks = f"(?:[{thousands}]|{_SPACE})"
            cells = pc.if_else(
                matches(cells, _grouped(marks, decimal)),
                pc.replace_substring_regex(cells, marks, ""),
                pc.replace_substring(cells, thousands, "!"),
            )
            cells = pc.replace_substring(cells, "−", "-")
        if _holds(cells, b"ul") and (
            flag := pc.index_in(cells, pa.array(["false", "true"]))
        ).null_count < len(flag):
            cells, self.saw_booleans = pc.coalesce(flag.cast(pa.string()), cells), True
        return cells if decimal == "." else pc.replace_substring(cells, ",", ".")

    def block(self, cells: pa.Array, spelled: np.ndarray, lines: np.ndarray) -> Block:
        """Rows of cells, one after another. The columns in `spelled` keep their text too."""
        width = len(spelled)
        apart = np.tile(spelled, len(lines))
        values, text = np.empty(len(cells)), np.empty(len(cells), bool)
        for part in (~apart, apart):  # ids have no say in the decimal mark if numbers do
            own = cells.filter(part)
            if not self.decimal and _holds(own, b".,"):
                columns = np.flatnonzero(part) % width
                self.settle(own[:50_000], columns[:50_000])
                self.settle(own, columns)
            values[part], text[part] = self.parse(own)
        at = np.flatnonzero(apart | text)
        return Block(values.reshape(-1, width), at, cells.take(at), text[at], lines)

    def remarks(self) -> list[str]:
        said = {
            "commas are decimal marks": self.decimal == ",",
            "TRUE and FALSE are 1 and 0": self.saw_booleans,
        }
        return [f"{self.file}: {remark}." for remark, holds in said.items() if holds]


def worth_spelling(cells: pa.Array, header: Sequence[str], wanted: Iterable[str]) -> np.ndarray:
    """The columns in which 007 must stay 007: the first, those named, and those that start so."""
    width, names = len(header), {name.casefold() for name in wanted if name}
    head = cells[: width * max(50_000 // width, 2)]
    words = matches(head, r"[^\d\s.,eE+−-]") & ~pc.is_in(
        pc.ascii_lower(head), pa.array(MISSING)
    ).to_numpy(False)
    spelled = words.reshape(-1, width).mean(axis=0) > 0.5
    spelled |= matches(head, r"^\s*(0\d+|\d{16,})\s*$").reshape(-1, width).any(axis=0)
    spelled[0] = True
    return spelled | np.array([name.casefold() in names for name in header])


def storage_type(sample: np.ndarray, n_cells: int) -> type:
    if n_cells <= MAX_FLOAT64_CELLS:
        return np.float64
    with np.errstate(over="ignore"):
        lost = np.fmax.reduce(np.abs(sample - sample.astype(np.float32)))
    spread = np.fmax.reduce(sample) - np.fmin.reduce(sample)
    harmed = (lost > np.where(is_whole(sample), 0, 1e-4 * spread)) & (spread > 0)
    return np.float64 if harmed.any() else np.float32


def collect(file: str, names: Any, blocks: Iterable[Block], n_rows: int) -> Table:
    """The blocks as one table. `n_rows` may be an estimate."""
    values: Any = None
    at, spelled, is_word, lines = [], [], [], []
    for block in blocks:
        width = block.values.shape[1]
        if values is None:
            # A column that keeps its spelling loses nothing in float32.
            plain = np.bincount(block.at % width, minlength=width) < len(block.values)
            values = np.empty((0, width), storage_type(block.values[:, plain], n_rows * width))
        at.append(block.at + values.size)
        # Growing in place avoids holding the blocks and their concatenation at once.
        values.resize((len(values) + len(block.values), width), refcheck=False)
        values[len(values) - len(block.values) :] = block.values
        spelled.append(pc.utf8_trim_whitespace(block.spelled).fill_null("").to_numpy(False))
        is_word.append(block.is_text)
        lines.append(block.lines)
    if values is None or not len(values):
        raise InputError(f"{file} has no rows of data.")
    texts = np.concatenate(spelled)
    codes = np.arange(1, len(texts) + 1) * np.where(np.concatenate(is_word), 1, -1)
    words = sparse.csc_array((codes, np.divmod(np.concatenate(at), width)), values.shape)
    return Table(file, values, names, words, texts, np.concatenate(lines))
