"""CSV and TSV files, plain or gzipped, streamed by Arrow."""

import csv
import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from commonview.datasets.tables.layout import HEAD_ROWS, find_decimal, find_header, usual_width
from commonview.datasets.tables.source import Grid, Source
from commonview.errors import InputError

MAX_LINE = 2**26
_HEAD_CHARACTERS = 2**23


def _head(path: Path, zipped: bool) -> tuple[list[str], int]:
    """The first lines, and an estimate of how many there are."""
    lines: list[str] = []
    with (
        path.open("rb") as raw,
        (
            gzip.open(raw, "rt", encoding="utf-8-sig")
            if zipped
            else path.open(encoding="utf-8-sig")
        ) as file,
    ):
        size = 0
        while (
            len(lines) < HEAD_ROWS
            and (size < _HEAD_CHARACTERS or len(lines) < 8)
            and (line := file.readline(MAX_LINE))
        ):
            if len(line) == MAX_LINE:
                raise InputError(f"{path} has a line of over {MAX_LINE:,} characters.")
            lines.append(line)
            size += len(line)
        more = file.read(2**20)
        consumed = raw.tell() if zipped else size + len(more)
    return lines, (len(lines) + more.count("\n")) * path.stat().st_size // max(consumed, 1)


def _split(lines: list[str], column: str | None) -> tuple[str, list[list[str]], list[int]]:
    """The delimiter, the rows, and the number of lines before each row."""
    csv.field_size_limit(MAX_LINE)
    alone = column is not None and column.casefold() in (
        line.strip('"\n').casefold() for line in lines
    )
    # Commas come after the others, since they also occur inside numbers.
    for delimiter in "\t;|, ,":
        reader = csv.reader(lines, delimiter=delimiter)
        numbered = [(row, reader.line_num) for row in reader]
        rows = [row for row, _ in numbered]
        if usual_width(rows) > 1 and not (alone and delimiter == " "):
            break
    return delimiter, rows, [0, *(number for _, number in numbered)]


def open_delimited(source: Source, expected: str | None) -> Grid:
    path = Path(source.file)
    zipped = path.suffix.lower() == ".gz"
    lines, n_rows = _head(path, zipped)
    delimiter, rows, lines_before = _split(lines, source.column)
    skipped, header, named = find_header(rows, source, expected)

    def blocks(columns: list[int]) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        blank: list[int] = []
        ragged = []

        def on_ragged_row(row: arrow_csv.InvalidRow) -> str:
            if row.text.strip(f'{delimiter} \t"'):
                ragged.append(row)
                return "error"
            blank.append(row.number)
            return "skip"

        names = [str(j) for j in range(len(header))]
        wanted = [names[j] for j in columns]
        try:
            with pa.input_stream(path, "gzip" if zipped else None) as stream:
                reader = arrow_csv.open_csv(
                    stream,
                    arrow_csv.ReadOptions(
                        use_threads=False,
                        block_size=min(max(2**21, 40 * max(map(len, lines))), 2 * MAX_LINE),
                        skip_rows=lines_before[skipped],
                        column_names=names,
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=delimiter,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=on_ragged_row,
                    ),
                    arrow_csv.ConvertOptions(
                        column_types=dict.fromkeys(wanted, pa.string()),
                        include_columns=wanted,
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                )
                start = lines_before[skipped] + 1
                for block in reader:
                    numbers = np.arange(start, start := start + len(block))
                    for number in blank:
                        numbers += numbers >= number
                    yield block, numbers
        except pa.ArrowInvalid:
            if not ragged:
                raise
            row = ragged[0]
            raise InputError(
                f"{path}, row {row.number}: {row.actual_columns} fields where the table has "
                f"{row.expected_columns}: {row.text[:60]!r}"
            ) from None

    return Grid(header, blocks, n_rows, find_decimal(rows[skipped:], delimiter, source), named)
