"""Reading the views, labels or groups that a config entry names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from commonview.datasets.tables import arrays
from commonview.datasets.tables.source import Source
from commonview.datasets.tables.table import Table, positions, read_table
from commonview.errors import InputError, some
from commonview.identifiers import is_row_number

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average|median|st\.? ?dev):?", re.IGNORECASE)
_NO_LABEL = ["na", "n/a", "nan", "null", "#n/a", "<na>", "?"]


def read_views(
    name: str, source: Source, features: Sequence[str] | None = None
) -> dict[str, Table]:
    """The view `name`, or the several views in an array file. `features` picks columns by name."""
    if Path(source.file).suffix.lower() in arrays.SUFFIXES:
        tables = arrays.read_arrays(source)
    else:
        table = read_table(source, features)
        _drop_totals(table)
        tables = {name: _transposed(table, features) if source.features_in_rows else table}
    if features is None:
        for table in tables.values():
            _drop_row_numbers(table)
    return {name: next(iter(tables.values()))} if len(tables) == 1 else tables


def read_column(source: Source) -> Table:
    """A column of labels or groups, in which a missing entry is the empty string."""
    if Path(source.file).suffix.lower() in arrays.SUFFIXES:
        (table,) = arrays.read_arrays(source).values()
    else:
        table = read_table(source)
    table.values[np.isin(np.char.lower(table.values.astype(str)), _NO_LABEL)] = ""
    return table


def _drop_totals(table: Table) -> None:
    """A spreadsheet's closing rows of totals would be the strongest signal in every view."""
    while table.ids is not None and len(table.ids) > 1 and _TOTAL.fullmatch(table.ids[-1]):
        table.remarks.append(f"{table.source.file}: left out the closing row '{table.ids[-1]}'.")
        table.ids, table.values = table.ids[:-1], table.values[:-1]


def _transposed(table: Table, features: Sequence[str] | None) -> Table:
    names = list(table.ids)
    if twins := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.source.file} has duplicate features: {some(twins)}.")
    values = table.values.T
    if features is not None:
        values, names = values[:, positions(features, names, table.source.file)], list(features)
    ids = np.array(table.features, object) if table.named else None
    return replace(table, values=values, features=names, ids=ids, id_name=table.source.id)


def _drop_row_numbers(table: Table) -> None:
    """Columns that number the rows are no features. Shuffled, they may be the only ids."""
    numbering = is_row_number(table.values)
    if not numbering.any():
        return
    found = np.flatnonzero(numbering)
    table.remarks.append(
        f"{table.source.file}: left out {some(table.features[j] for j in found)}, which "
        "numbers the rows."
    )
    if table.ids is None and found[0] == 0 and table.named:
        table.ids, table.id_name = (
            table.values[:, 0].astype(int).astype(str).astype(object),
            table.features[0],
        )
    table.features = [name for name, out in zip(table.features, numbering, strict=True) if not out]
    if not table.features:
        raise InputError(f"{table.source.file} has no column of features.")
    contiguous = found[-1] == len(found) - 1
    table.values = table.values[:, len(found) :] if contiguous else table.values[:, ~numbering]
