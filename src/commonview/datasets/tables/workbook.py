"""Excel workbooks, read as the CSV file that Excel would save."""

import re
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from commonview.datasets.tables.cells import Parser
from commonview.datasets.tables.delimited import table_of
from commonview.datasets.tables.layout import HEAD_ROWS, find_header, is_comment
from commonview.datasets.tables.source import Opened, Source, refuse_if_too_large
from commonview.errors import InputError, nearest
from commonview.policy.table import Table

_FORMULA_WITHOUT_VALUE = re.compile(rb"(</f>|<f\b[^>]*/>)\s*(<v\s*/>|<v></v>)?\s*</c>")


def open_workbook(source: Source, expected: Sequence[str]) -> dict[str, Opened]:
    with zipfile.ZipFile(source.file) as archive:
        refuse_if_too_large(source.file, 3 * sum(part.file_size for part in archive.infolist()))
        parts = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        uncomputed = any(_FORMULA_WITHOUT_VALUE.search(archive.read(name)) for name in parts)
    sheet = _sheet(source)

    def load() -> Table:
        cells: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        if uncomputed:
            _restore_formulas(cells, source.file, sheet.name)
        _repeat_merged(cells, sheet)
        parser = Parser(source.file, source.decimal)
        typed = [(j, c) for row in cells for j, c in enumerate(row) if j and c and type(c) is str]
        parser.settle(pa.array([c for _, c in typed], pa.string()), np.array([j for j, _ in typed]))
        parser.decimal = parser.decimal or "."
        left = (sheet.start or (0, 0))[1]
        rows = [[_spell(cell, parser.decimal) for cell in row[left:]] for row in cells]
        preamble = next((i for i, row in enumerate(rows) if not is_comment(row)), 0)
        skipped, header = find_header(rows[: preamble + HEAD_ROWS], source, expected)
        used = [i for i in range(skipped, len(rows)) if any(map(str.strip, rows[i]))]
        run = pa.array([cell for i in used for cell in rows[i]], pa.string())
        blocks = iter([(run, np.array(used) + 1)] * bool(used))
        table = table_of(parser, header, len(rows[0]), blocks, expected, len(used))
        if above := sum(map(any, rows[: skipped - (header is not None)])):
            table.say(f"skipped {above} row{'s' * (above > 1)} above the table")
        return table

    return {"": Opened((sheet.height, sheet.width), load)}


def _sheet(source: Source) -> CalamineSheet:
    book = CalamineWorkbook.from_path(source.file)
    if source.sheet is not None and source.sheet not in book.sheet_names:
        raise InputError(
            f"{source.file} has no sheet '{source.sheet}'. "
            f"{nearest(source.sheet, book.sheet_names)}"
        )
    names = book.sheet_names if source.sheet is None else [source.sheet]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    sheets = [sheet for sheet in sheets if sheet.height]
    if len(sheets) != 1:
        raise InputError(
            f"{source.file} has {len(sheets)} sheets with data {[s.name for s in sheets]}. "
            "Name one with `sheet`."
        )
    return sheets[0]


def _spell(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        whole = cell.is_integer() and abs(cell) < 1e16
        return str(int(cell)) if whole else repr(cell).replace(".", decimal)
    return cell.value if isinstance(cell, CellError) else str(cell)


def _repeat_merged(cells: list[list[Any]], sheet: CalamineSheet) -> None:
    """A cell merged down a column is stored once, and holds for each of its rows."""
    for (first, j), (last, last_column) in sheet.merged_cell_ranges:
        if j == last_column and j < len(cells[0]):
            for row in cells[first + 1 : last + 1]:
                if any(cell != "" for cell in row):
                    row[j] = cells[first][j]


def _restore_formulas(cells: list[list[Any]], file: str, sheet: str) -> None:
    """A formula that no spreadsheet has computed looks empty to calamine. Put in its text."""
    import openpyxl

    formulas, values = (
        openpyxl.load_workbook(file, data_only=only)[sheet] for only in (False, True)
    )
    width = max(formulas.max_column, len(cells[0]))
    cells += [[] for _ in range(formulas.max_row - len(cells))]
    for row, own in zip(cells, formulas.iter_rows(min_row=1, min_col=1), strict=False):
        row += [""] * (width - len(row))
        for cell in own:
            value = values.cell(cell.row, cell.column)
            if cell.data_type == "f" and value.value is None and value.data_type == "n":
                row[cell.column - 1] = str(getattr(cell.value, "text", cell.value))
