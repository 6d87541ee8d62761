"""Working out, from a table's first rows, where its header is and how it writes numbers."""

import re
from collections import Counter
from itertools import pairwise

from commonview.datasets.tables.cells import is_number, is_text
from commonview.datasets.tables.source import Source
from commonview.errors import InputError
from commonview.identifiers import is_id_name

HEAD_ROWS = 60
Rows = list[list[str]]


def usual_width(rows: Rows) -> int:
    """The commonest number of fields; among equals, that of the last row."""
    counts = Counter(len(row) for row in reversed(rows) if any(map(str.strip, row)))
    return counts.most_common(1)[0][0] if counts else 0


def find_header(rows: Rows, source: Source, expected: str | None) -> tuple[int, list[str], bool]:
    """How many rows precede the data, the columns' names, and whether the file gave them."""
    width = usual_width(rows)
    filled = {i: [j for j, cell in enumerate(row) if cell.strip()] for i, row in enumerate(rows)}
    filled = {i: cells for i, cells in filled.items() if cells}
    if len(filled) < 2 - (source.header is False):
        raise InputError(f"{source.file} has no rows of data.")
    fitting = [i for i in filled if len(rows[i]) >= width - 1 and filled[i][-1] < width]
    fullest = max(len(filled[i]) for i in fitting)
    last = max(filled[i][-1] for i in fitting)

    def spans_table(i: int) -> bool:
        if len(rows[i]) < width:  # R leaves out the row names' heading; a title is short too
            below = next((rows[j] for j in filled if j > i), [])
            return len(filled[i]) == width - 1 and not all(map(is_text, below))
        return 2 * len(filled[i]) > fullest or filled[i] == [last]

    def has_expected(i: int) -> bool:
        return expected is not None and expected.casefold() in (
            c.strip().casefold() for c in rows[i]
        )

    top = next((i for i in fitting if has_expected(i)), None)
    known = top is not None
    if top is None:
        top = next((i for i in fitting if spans_table(i)), fitting[0])
    names = [""] * (width - len(rows[top])) + [cell.strip() for cell in rows[top][:width]]
    below = next((rows[i] for i in filled if i > top), [])
    named = (
        source.header if source.header is not None else known or _is_header(names, below, source)
    )
    return (
        (top + 1, names, True) if named else (top, [f"column_{j + 1}" for j in range(width)], False)
    )


def _is_header(names: list[str], below: list[str], source: Source) -> bool:
    """Numbers can be names, such as wavelengths; then they rise and the data doesn't."""
    if any(map(is_text, names[1:] or names)) or is_id_name(names[0]) or not names[0]:
        return True
    numbers = _numbers(names)
    if names in ([str(j + first) for j in range(len(names))] for first in (0, 1)):
        return True
    rising = len(numbers) >= 8 and all(a < b for a, b in pairwise(numbers))
    if rising and not all(a < b for a, b in pairwise(_numbers(below))):
        return True
    if rising or is_text(names[0]):
        raise InputError(
            f"{source.file}: the first row ({', '.join(names[:4])}, …) could be names or data. "
            "Set `header: true` or `header: false` for this file."
        )
    return False


def _numbers(row: list[str]) -> list[float]:
    return [float(cell.replace(",", ".").replace("−", "-")) for cell in row if is_number(cell)]


def find_decimal(rows: Rows, delimiter: str, source: Source) -> str:
    """The decimal mark. A comma followed by three digits could also group thousands."""
    if source.decimal:
        return source.decimal
    cells = [cell.strip() for row in rows for cell in row[len(row) > 1 : 2000]]
    commas = [cell for cell in cells if re.fullmatch(r"[+−-]?[\d.]*,\d+([eE][+-]?\d+)?", cell)]
    points = any("." in cell and "," not in cell and is_number(cell) for cell in cells)
    if any(not re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        return ","
    if points or delimiter == ",":
        return "."
    if commas and delimiter != ";":
        raise InputError(
            f"{source.file}: in {commas[0]}, the comma could mark decimals or thousands. "
            "Set `decimal: ','` or `decimal: '.'` for this file."
        )
    return "," if delimiter == ";" else "."
