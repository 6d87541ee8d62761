"""Applying a saved model to new files."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.tables.match import match_rows
from commonview.datasets.tables.read import read_views
from commonview.datasets.tables.source import Source
from commonview.datasets.tables.table import Table, positions
from commonview.errors import InputError, nearest, some
from commonview.files import atomic
from commonview.methods.storage import load
from commonview.methods.views import row_blocks
from commonview.reporting.spreadsheet import defuse


def embed_files(
    model: str,
    views: list[str],
    output: str,
    id: str | None,
    features_in_rows: list[str],
    sheet: list[str],
    decimal: str | None,
) -> None:
    """Write each sample's shared embedding, from whichever views have that sample."""
    kind = Path(output).suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise InputError(f"{output}: the output must be a .csv or .parquet file.")
    fitted = load(model)
    names = getattr(fitted, "view_names_", [f"view_{i}" for i in range(len(fitted.n_features_))])
    sheets = dict(_named(entry, names) for entry in sheet)
    tables: dict[str, Table] = {}
    for entry in views:
        name, file = _named(entry, names)
        if Path(file).resolve() == Path(output).resolve():
            raise InputError(f"{output} is also an input. Choose another output.")
        source = Source(
            file,
            id or getattr(fitted, "id_column_", None),
            sheet=sheets.get(name),
            decimal=decimal,
            features_in_rows=name in features_in_rows,
        )
        for key, table in read_views(
            name, source, fitted.feature_names_[names.index(name)] if name else None
        ).items():
            if key not in names or key in tables:
                raise InputError(
                    f"{file}: give each of the views {some(names)} at most once, as VIEW=FILE."
                )
            tables[key] = _with_columns(table, fitted.feature_names_[names.index(key)])
    ids, rows = match_rows(list(tables.values()))
    embedding = _embed(fitted, names, tables, np.array(rows))
    result = pd.DataFrame(
        embedding, columns=[f"component_{j + 1}" for j in range(embedding.shape[1])]
    )
    result.insert(0, "id", ids)
    with atomic(output) as scratch:
        if kind == ".csv":
            defuse(result).to_csv(scratch, index=False)
        else:
            result.to_parquet(scratch, index=False)
    for name, row in zip(tables, rows, strict=True):
        if len(absent := ids[row < 0]):
            print(
                f"{len(absent)} samples lack {name}, and were embedded without it: {some(absent)}",
                file=sys.stderr,
            )
    print(f"Wrote {len(result)} samples to {output}")


def _named(entry: str, names: list[str]) -> tuple[str, str]:
    """Split VIEW=VALUE. A file that holds several views comes without a name."""
    name, equals, value = entry.partition("=")
    if not equals:
        return "", entry
    if name not in names:
        raise InputError(f"The model has no view '{name}'. {nearest(name, names)}")
    return name, value


def _with_columns(table: Table, features: list[str] | None) -> Table:
    """Pick an array's columns by position, leaving out those that training left out."""
    if (
        features is not None
        and table.features != features
        and (table.named or len(table.features) != len(features))
    ):
        table.values = table.values[:, positions(features, table.features, table.source.file)]
    return table


def _embed(model: Any, names: list[str], tables: dict[str, Table], rows: np.ndarray) -> np.ndarray:
    patterns, pattern_of = np.unique(rows >= 0, axis=1, return_inverse=True)
    parts, order = [], []
    for i, present in enumerate(patterns.T):
        samples = np.flatnonzero(pattern_of == i)
        for block in row_blocks(len(samples), sum(model.n_features_), 2**23):
            have = {
                n: t.values[r[samples[block]]]
                for (n, t), r, p in zip(tables.items(), rows, present, strict=True)
                if p
            }
            parts.append(model.transform([have.get(name) for name in names]))
        order.append(samples)
    return np.concatenate(parts)[np.argsort(np.concatenate(order))]
