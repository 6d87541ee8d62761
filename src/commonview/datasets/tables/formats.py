"""Opening a table of any supported format as a `Grid`."""

import csv
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from commonview.datasets.tables.delimited import open_delimited
from commonview.datasets.tables.layout import HEAD_ROWS, find_decimal, find_header
from commonview.datasets.tables.source import Grid, Source, refuse_if_too_large
from commonview.errors import InputError, nearest

Blocks = Iterator[tuple[pa.RecordBatch, np.ndarray]]
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowException,
)


@contextmanager
def reading(file: str) -> Iterator[None]:
    """Name the file in whatever goes wrong while reading it."""
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except _UNREADABLE as error:
        raise InputError(f"{file} cannot be read: {error}") from None


def open_grid(source: Source, expected: str | None) -> Grid:
    """`expected` is a column's name, which helps to find the header."""
    kind = Path(source.file.lower().removesuffix(".gz")).suffix
    with reading(source.file):
        if kind in (".csv", ".tsv", ".txt", ".tab"):
            return open_delimited(source, expected)
        if kind in (".xlsx", ".xlsm"):
            return _open_workbook(source, expected)
        if kind in (".parquet", ".pq"):
            return _open_parquet(source)
    raise InputError(
        f"{source.file}: use CSV or TSV (gzipped or not), xlsx, Parquet, npy, npz or mat."
    )


def _open_parquet(source: Source) -> Grid:
    file = pq.ParquetFile(source.file, pre_buffer=False, buffer_size=2**16)
    header = file.schema_arrow.names

    def blocks(columns: list[int]) -> Blocks:
        start, names = 1, [header[j] for j in columns]
        for block in file.iter_batches(
            max(2**22 // len(names), 64), columns=names, use_threads=False
        ):
            yield block, np.arange(start, start := start + len(block))

    return Grid(header, blocks, file.metadata.num_rows, source.decimal or ".")


def _spell(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return str(int(cell) if whole else cell)


def _sheet_rows(sheet: CalamineSheet) -> list[list[str]]:
    """Cells as text. A cell merged down a column, which is stored once, goes to each row."""
    rows = [[_spell(cell) for cell in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if column == last_column and first >= top and 0 <= (j := column - left) < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                if any(row):
                    row[j] = rows[first - top][j]
    return rows


def _open_workbook(source: Source, expected: str | None) -> Grid:
    with zipfile.ZipFile(source.file) as archive:
        refuse_if_too_large(source.file, 3 * sum(part.file_size for part in archive.infolist()))
    book = CalamineWorkbook.from_path(source.file)
    if source.sheet is not None and source.sheet not in book.sheet_names:
        raise InputError(
            f"{source.file} has no sheet '{source.sheet}'. "
            f"{nearest(source.sheet, book.sheet_names)}"
        )
    names = book.sheet_names if source.sheet is None else [source.sheet]
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
    sheets = {name: sheet for name, sheet in sheets.items() if sheet.height}
    if len(sheets) != 1:
        raise InputError(
            f"{source.file} has {len(sheets)} sheets with data {list(sheets)}. Name one with "
            "`sheet`."
        )
    (sheet,) = sheets.values()
    rows = _sheet_rows(sheet)
    skipped, header, named = find_header(rows[:HEAD_ROWS], source, expected)

    def blocks(columns: list[int]) -> Blocks:
        cells = [pa.array([row[j] or None for row in rows[skipped:]], pa.string()) for j in columns]
        first_row = (sheet.start or (0, 0))[0] + 1
        yield (
            pa.record_batch(cells, list(map(str, columns))),
            np.arange(skipped, len(rows)) + first_row,
        )

    return Grid(
        header, blocks, len(rows), find_decimal(rows[skipped:HEAD_ROWS], "\t", source), named
    )
