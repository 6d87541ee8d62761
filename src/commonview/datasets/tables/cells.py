"""Turning cells into numbers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    "",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "null",
    "none",
    "missing",
    "#n/a",
    "#na",
    "<na>",
    "nd",
    "n.d.",
    ".",
    "-",
    "--",
    "–",
    "—",
    "?",
)
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_GROUPED = {".": r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$", ",": r"^[+-]?[1-9]\d{0,2}(\.\d{3})+,\d*$"}


class NotANumberError(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell.strip().replace(",", ".").replace("−", "-")) is not None


def is_text(cell: str) -> bool:
    return not is_number(cell) and cell.strip().lower() not in MISSING


def to_text(column: pa.Array) -> np.ndarray:
    text = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    return text.to_numpy(zero_copy_only=False)


def to_numbers(block: pa.RecordBatch, decimal: str) -> np.ndarray:
    """Rows × columns, NaN where missing. An error's position counts down the columns."""
    # All columns go through each step together, since a wide table has too many to loop over.
    kinds = set(block.schema.types)
    numeric = all(
        pa.types.is_integer(k) or pa.types.is_floating(k) or pa.types.is_boolean(k) for k in kinds
    )
    target = pa.float64() if numeric else pa.string()
    columns = (
        block.columns if len(kinds) == 1 else [c.cast(target, safe=False) for c in block.columns]
    )
    cells = pa.concat_arrays(columns).cast(target, safe=False)
    values = (cells if numeric else _parse(cells, decimal)).to_numpy(zero_copy_only=False)
    if (infinite := np.isinf(values)).any():
        raise NotANumberError(int(infinite.argmax()))
    return values.reshape(block.num_columns, -1).T


def _parse(cells: pa.Array, decimal: str) -> pa.Array:
    if decimal == ".":
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    cells = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
    thousands = "," if decimal == "." else "."
    if pc.any(pc.match_substring(cells, thousands)).as_py():
        grouped = pc.match_substring_regex(cells, _GROUPED[decimal])
        cells = pc.if_else(
            grouped,
            pc.replace_substring(cells, thousands, ""),
            pc.replace_substring(cells, thousands, "!"),
        )
    cells = pc.replace_substring(pc.replace_substring(cells, decimal, "."), "−", "-")
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        valid = pc.match_substring_regex(cells, f"^{_NUMBER}$").fill_null(True)
        raise NotANumberError(pc.index(valid, False).as_py()) from None
