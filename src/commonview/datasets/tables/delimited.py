"""Text files, compressed or not, whose fields are separated by a character or aligned by spaces."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from commonview.datasets.tables.cells import Block, Parser, as_number, collect, worth_spelling
from commonview.datasets.tables.layout import COMMENT, GLANCE, HEAD_ROWS, find_header, usual_width
from commonview.datasets.tables.source import Opened, Source
from commonview.errors import InputError
from commonview.policy.table import Table

MAX_LINE = 2**26
_BLOCK_CHARACTERS = 2**22
_ONE_COLUMN = "\x1f"  # a separator that no table has


class Delimited:
    def __init__(self, source: Source, expected: Sequence[str]) -> None:
        csv.field_size_limit(MAX_LINE)
        self.source, self.expected = source, expected
        lines, self.n_rows = self._head()
        self.delimiter = _delimiter(lines, expected)
        self.annotations = 0
        if source.kind == ".gct" and lines[0].startswith("#1."):
            # Line 2 has the shape and, from version 1.3, how many columns and rows describe it.
            sizes = [*map(int, lines[1].split()), 1, 0]
            self.delimiter, self.header = "\t", next(_split(lines[2:3], "\t"))
            self.annotations, self.skipped = sizes[2], 3 + sizes[3] * (len(sizes) > 4)
            self.width = len(self.header)
            return
        # A stray quote in a comment must not swallow the lines after it.
        lines = [
            x.replace('"', "") if x.startswith(COMMENT) and x.count('"') % 2 else x for x in lines
        ]
        reader = _split(lines, self.delimiter)
        numbered = [(row, reader.line_num) for row in reader]
        rows = [row for row, _ in numbered]
        skipped, self.header = find_header(rows, source, expected)
        self.skipped, self.width = [0, *(n for _, n in numbered)][skipped], usual_width(rows)
        if self.delimiter == " " and self.header and not self.header[0] and len(rows[skipped]) == 1:
            self.header[0], self.skipped = rows[skipped][0], self.skipped + 1  # as pandas prints

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        suffix = Path(self.source.file).suffix.lower()
        compression = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(suffix)
        with pa.OSFile(self.source.file) as raw:
            stream = pa.input_stream(raw, compression)
            yield raw, io.TextIOWrapper(stream, self.source.encoding or "utf-8-sig")

    def _head(self) -> tuple[list[str], int]:
        """The first lines, and an estimate of how many there are."""
        lines: list[str] = []
        count = size = 0
        with self._open() as (raw, file):
            while count < HEAD_ROWS and (size < 2**19 or count < 8):
                if not (line := file.readline(MAX_LINE)):
                    return lines, len(lines)
                if len(line) == MAX_LINE:
                    raise InputError(
                        f"{self.source.file} has a line of over {MAX_LINE:,} characters."
                    )
                lines.append(line if lines else line.removeprefix("\ufeff"))
                if not line.startswith(COMMENT) or len(lines) > 10**6:
                    count, size = count + 1, size + len(line)
            seen = count + file.read(2**21).count("\n")
            return lines, seen * raw.size() // max(raw.tell(), 1)

    def count_rows(self) -> int:
        with self._open() as (_, file):
            return (
                sum(part.count("\n") for part in iter(lambda: file.read(2**22), "")) - self.skipped
            )

    def cells(self) -> Iterator[tuple[pa.Array, np.ndarray]]:
        """Blocks of rows as one run of cells each, with the rows' numbers in the file."""
        with self._open() as (_, file):
            done = sum(1 for _ in islice(file, self.skipped))
            while lines := file.readlines(_BLOCK_CHARACTERS):
                if self.delimiter == " " or any('"' in line for line in lines):
                    reader, rows, ends = _split(chain(lines, file), self.delimiter), [], []
                    while reader.line_num < len(lines):
                        rows.append(next(reader))
                        ends.append(reader.line_num)
                    fields, numbers = pa.array(rows, pa.list_(pa.string())), done + np.array(ends)
                else:
                    text = pc.utf8_rtrim(pa.array(lines), "\n")
                    fields = pc.split_pattern(text, self.delimiter)
                    numbers = done + np.arange(1, len(lines) + 1)
                done = numbers[-1]
                keep = np.ones(len(fields), bool)
                first = pc.list_slice(fields, 0, 1, return_fixed_size_list=True).flatten()
                blank = pc.equal(pc.utf8_trim_whitespace(first), "").fill_null(True).to_numpy(False)
                for i in np.flatnonzero(blank | (fields.value_lengths().to_numpy() != self.width)):
                    keep[i] = self._is_data(fields[i].as_py(), numbers[i])
                if keep.any():
                    yield (fields if keep.all() else fields.filter(keep)).flatten(), numbers[keep]

    def _is_data(self, row: list[str], number: int) -> bool:
        if not any(map(str.strip, row)) or row[0].startswith(COMMENT):
            return False
        if len(row) != self.width:
            raise InputError(
                f"{self.source.file}, row {number}: {len(row)} fields where the table has "
                f"{self.width}: {self.delimiter.join(row)[:60]!r}"
            )
        return True

    def load(self) -> Table:
        parser = Parser(self.source.file, self.source.decimal, self.delimiter)
        table = table_of(parser, self.header, self.width, self.cells(), self.expected, self.n_rows)
        if preamble := self.skipped - (self.header is not None):
            table.say(f"skipped {preamble} line{'s' * (preamble > 1)} before the data")
        table.leave_out_columns(range(1, 1 + self.annotations), "which describes the features")
        return table


def table_of(
    parser: Parser,
    header: list[str] | None,
    width: int,
    cells: Iterator[tuple[pa.Array, np.ndarray]],
    expected: Sequence[str],
    n_rows: int,
) -> Table:
    """A table from blocks of text cells."""

    def blocks() -> Iterator[Block]:
        spelled = None
        for run, lines in cells:
            if spelled is None:
                names = header or [f"column_{j + 1}" for j in range(width)]
                spelled = worth_spelling(run, names, expected)
            yield parser.block(run, spelled, lines)

    table = collect(parser.file, header, blocks(), n_rows)
    table.remarks += parser.remarks()
    if header is None:
        table.say("the first row is data, not names")
    elif not any(as_number(name) is None for name in header[1:GLANCE]) and width > 1:
        table.say("the numbers in the first row are the columns' names")
    return table


def open_delimited(source: Source, expected: Sequence[str]) -> dict[str, Opened]:
    file = Delimited(source, expected)
    return {"": Opened((file.n_rows, file.width), file.load, file.count_rows)}


def _split(lines: Any, delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(lines: list[str], expected: Sequence[str]) -> str:
    """The separator that gives most lines the table's width, and then most numbers."""
    lines = [line for line in lines if line.strip() and not line.startswith(COMMENT)] or lines
    counts, numbers = {}, {}
    for delimiter in "\t;|, ":
        if any(delimiter in line for line in lines[-15:]):
            rows = list(_split(lines, delimiter))
            if (width := usual_width(rows)) > 1:
                cells = [cell for row in rows[-5:] for cell in row[:50]]
                numbers[delimiter] = round(np.mean([as_number(c) is not None for c in cells]), 1)
                counts[delimiter] = sum(len(row) == width for row in rows)
    if " " in counts and any(numbers[d] >= numbers[" "] for d in counts if d != " "):
        del counts[" "]  # spaces also occur within names
    enough = max(counts.values(), default=0)
    # R's header is a field short, and so is that of a column of decimal commas.
    fitting = [
        d
        for d, n in counts.items()
        if n >= enough - (numbers[d] > 0 and d not in ", ") or (d == " " and numbers[d] > 0.5)
    ]
    best = max(fitting, key=lambda d: (numbers[d], counts[d]), default=_ONE_COLUMN)
    words = [
        line.strip('"\n ').casefold() for line in lines if len(line) > 99 or as_number(line) is None
    ]
    alone = any(name and name.casefold() in words[:5] for name in expected)
    decimals = best == "," and 0 < len(words) < len(lines) / 2 and "," not in words[-1]
    return _ONE_COLUMN if (alone and best == " ") or decimals else best
