"""Opening a file of any supported format."""

import csv
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError

from commonview.datasets.tables.annotated import open_annotated
from commonview.datasets.tables.arrays import open_arrays
from commonview.datasets.tables.delimited import open_delimited
from commonview.datasets.tables.parquet import open_parquet
from commonview.datasets.tables.source import MAX_COLUMNS, Opened, Source, refuse_if_too_large
from commonview.datasets.tables.workbook import open_workbook
from commonview.errors import InputError

# Each format's reader and its own options. Any other suffix is text.
_TEXT = (open_delimited, ("header", "decimal", "encoding"))
_FORMATS = {
    **dict.fromkeys([".xlsx", ".xlsm"], (open_workbook, ("header", "decimal", "sheet"))),
    **dict.fromkeys([".parquet", ".pq"], (open_parquet, ("decimal",))),
    **dict.fromkeys([".npy", ".npz", ".mat"], (open_arrays, ("variable",))),
    ".h5ad": (open_annotated, ("layer", "obsm")),
    ".h5mu": (open_annotated, ("layer", "obsm", "modality")),
}
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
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
    except UnicodeError as error:
        raise InputError(
            f"{file} is not {getattr(error, 'encoding', 'readable').upper()} text. Set its "
            "`encoding`, such as cp1252 or "
            "utf-16. Besides text, xlsx, Parquet, npy, npz, mat, h5ad and h5mu are read."
        ) from None
    except _UNREADABLE as error:
        raise InputError(f"{file} cannot be read: {error}") from None


def is_grid(source: Source) -> bool:
    """Whether the file is one table of cells, whichever way round, and not matrices."""
    return _FORMATS.get(source.kind, _TEXT)[0] not in (open_arrays, open_annotated)


def open_file(source: Source, expected: Sequence[str]) -> dict[str, Opened]:
    """The file's tables by name. `expected` names the id, and then labels and the like."""
    if not Path(source.file).is_file():
        raise InputError(f"{source.file}: no such file. Paths are relative to {Path.cwd()}.")
    reader, options = _FORMATS.get(source.kind, _TEXT)
    for option in ("sheet", "variable", "modality", "layer", "obsm"):
        if getattr(source, option) is not None and option not in options:
            raise InputError(f"{source.file}: `{option}` does not apply to this kind of file.")
    has_names = reader is not open_arrays
    if "header" not in options and source.header not in (None, has_names):
        raise InputError(f"{source.file}: `header` does not apply to this kind of file.")
    with reading(source.file):
        opened = reader(source, expected)
    for table in opened.values():
        if table.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"{source.file} has {table.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}."
            )
    refuse_if_too_large(source.file, sum(4 * t.shape[0] * t.shape[1] for t in opened.values()))
    return opened
