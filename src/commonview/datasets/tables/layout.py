"""Working out, from a table's first rows, where its header is."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from commonview.datasets.tables.cells import as_number, is_text
from commonview.datasets.tables.source import Source
from commonview.errors import InputError
from commonview.policy.names import is_added_name, is_id_name

HEAD_ROWS = 1000  # comment lines aside
GLANCE = 300  # cells of a row that are enough to judge it by
COMMENT = ("#", "!", "^", '"#', '"!')
Rows = list[list[str]]


def usual_width(rows: Rows) -> int:
    """The commonest number of fields in the last rows, which are past any preamble."""
    filled = [row for row in rows if any(map(str.strip, row)) and not is_comment(row)] or rows
    counts = Counter(map(len, filled[:-16:-1]))
    return counts.most_common(1)[0][0] if counts else 0


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].lstrip().startswith(COMMENT)


def find_header(
    rows: Rows, source: Source, expected: Sequence[str]
) -> tuple[int, list[str] | None]:
    """How many rows precede the data, and the columns' names if the file gives them.

    `expected` are names that the header may hold.
    """
    width = usual_width(rows)
    filled = {i: sum(bool(cell.strip()) for cell in row[:GLANCE]) for i, row in enumerate(rows)}
    # R leaves out the heading of the row names.
    fitting = [
        i for i, n in filled.items() if n and len(rows[i]) >= width - 1 and not any(rows[i][width:])
    ]
    start = next((i for i in fitting if not is_comment(rows[i])), None)
    if start is None and fitting:  # every id starts with a #
        start = fitting[0]
    if start is None or len(fitting) < 2 - (source.header is False):
        raise InputError(f"{source.file} has no rows of data.")
    table = [i for i in fitting if i >= start]
    fullest = max(filled[i] for i in table)

    def below(i: int) -> Rows:
        return [rows[j][:GLANCE] for j in table if j > i and len(rows[j]) == width][:20]

    def spans_table(i: int) -> bool:
        if len(rows[i]) < width:  # a title is short too, but has the header below it
            return filled[i] == min(width - 1, GLANCE) and not all(map(is_text, [*below(i), []][0]))
        return 2 * filled[i] > fullest or (filled[i] == 1 and bool(rows[i][width - 1].strip()))

    def names(i: int) -> list[str]:
        cells = [""] * (width - len(rows[i])) + [cell.strip() for cell in rows[i][:width]]
        if i < start:
            cells = [cell.strip() for cell in rows[i][-width:]]
            cells[0] = cells[0].lstrip("# ")
        return cells

    # "#OTU ID" starts a header, as does the comment that NumPy writes.
    commented = [
        i
        for i in (start - 1,)
        if i >= 0
        and rows[i][:1]
        and rows[i][0].startswith("#")
        and len(rows[i]) - (rows[i][0] == "#") == width
    ]
    wanted = {name.casefold() for name in expected if name}
    if source.header is not False:
        for i in [*(i for i in table[:60] if spans_table(i) or i == start), *commented]:
            if wanted & {name.casefold() for name in names(i)} and (
                len(rows[i]) >= width or spans_table(i)
            ):
                return i + 1, names(i)
    top = next((i for i in table if spans_table(i)), start)
    verdict = _is_header(names(top)[:GLANCE], below(top))
    if (
        commented
        and not verdict
        and source.header is not False
        and _is_header(names(start - 1)[:GLANCE], below(start - 1))
    ):
        return start, names(start - 1)
    if source.header is None and verdict is None:
        raise InputError(
            f"{source.file}: row {top + 1} ({', '.join(names(top)[:4])}, …) could be names or "
            "data. "
            "Set `header: true` or `header: false` for this file."
        )
    if verdict if source.header is None else source.header:
        return top + 1, names(top)
    sparse_data = (
        i for i in table if len(rows[i]) == width and not any(map(is_text, rows[i][:GLANCE]))
    )
    return min(top, next(sparse_data, top)), None


def _is_header(first: list[str], below: Rows) -> bool | None:
    """None if it cannot be told. Numbers can be names, such as wavelengths or numbered samples."""
    row, *rest = (np.array([as_number(cell) for cell in r], float) for r in (first, *below))
    if not rest:
        return True
    data, numeric = np.array(rest), ~np.isnan(row)
    holds_numbers = (~np.isnan(data)).mean(axis=0) > 0.5
    text = np.array([is_text(cell) for cell in first])
    if (text & holds_numbers).any() or (text.any() and not numeric.any()):
        return True
    row, data = row[numeric], data[:, numeric]
    if any(np.array_equal(row, np.arange(len(row)) + base) for base in (0, 1)) and len(row) > 1:
        return None if (data == np.round(data)).all() and len(row) < 5 and numeric.all() else True
    if not len(row):
        return False

    def sorted_(x: np.ndarray) -> Any:
        return (np.diff(x) > 0).all(axis=-1) | (np.diff(x) < 0).all(axis=-1)

    low, high = np.fmin.reduce(data), np.fmax.reduce(data)
    outside = (
        len(data) > 4
        and (np.abs(row - (low + high) / 2) > 2 * (high - low))[high > low].sum() > len(row) / 2
    )
    whole = (row == np.round(row)).all() and ((np.abs(data - np.round(data)) > 0).mean() > 0.8)
    distinct = len(set(row)) == len(row)
    orderly = len(row) >= 5 and sorted_(row)
    alone = orderly and sorted_(data).mean() < 0.2
    corner = not numeric[0] and not holds_numbers[0]
    if (alone and len(row) >= 8) or (distinct and (outside or whole) and (alone or corner)):
        return True
    if not numeric[0] and (is_id_name(first[0]) or is_added_name(first[0])) and distinct:
        column = [cells[0] for cells in below]
        if corner or all(cell.strip().isdigit() for cell in column):
            return True
    evenly = len(row) >= 3 and np.ptp(np.diff(row)) < 1e-9 and distinct
    unusual = text.any() or alone or evenly or (distinct and (outside or (whole and len(row) > 1)))
    return None if unusual or (orderly and len(row) >= 8 and not sorted_(data).all()) else False
