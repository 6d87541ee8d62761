"""Tables with features in rows, and long ones, brought to a row per sample."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.tables.selection import Selection, starred_parts
from commonview.datasets.tables.source import Source, refuse_if_too_large
from commonview.errors import InputError, nearest
from commonview.policy.keys import Key, stated_key
from commonview.policy.names import are_numbered, is_added_name, is_id_name
from commonview.policy.table import Table, is_whole, spread, tidy


def turned(table: Table, source: Source, selection: Selection, known: set[str]) -> Table:
    """A table with features in rows, transposed. `known` are other files' ids, in lower case."""
    naming, names = _naming_key(table, source, known), None
    if naming is not None:
        table.columns, names = table.columns[table.columns != naming.column], naming.cells
        blank = np.flatnonzero(names == "")
        empty = np.isnan(table.block(blank)).all(axis=1) & (table.is_text().sum(axis=1)[blank] == 0)
        table.rows = np.delete(table.rows, blank[empty])
        names[blank] = [f"row_{table.line(int(i))}" for i in blank]
        table.say(f"the features are in rows, named by {naming}")
    added = [
        j
        for j in table.columns[:3]
        if table.named and is_added_name(table.names[j]) and Key(table, "", j, False).added
    ]
    table.leave_out_columns(added, "which numbers the rows")
    patterns = list(selection.matches("keep", table.names[table.columns]))
    selection.columns("keep", table)
    result = Table(
        table.where,
        table.values.T,
        names,
        table.words.T.tocsc(),
        table.texts,
        rows=table.columns,
        columns=table.rows,
        turned=True,
        searched=False,
        kept=table.kept,
        remarks=table.remarks,
    )
    if table.named:
        whole, parts = tidy(table.names), tidy(starred_parts(table.names, patterns))
        shared = [
            sum(name.lower() in known for name in ids[table.columns]) for ids in (whole, parts)
        ]
        shorten = shared[1] >= shared[0] and (known or any(" " in p for p in patterns))
        corner = naming.name if naming else ""
        result.indexes = [(corner, parts if shorten else whole)]
    return result


def _naming_key(table: Table, source: Source, known: set[str]) -> Key | None:
    if isinstance(source.id, str):
        if (found := stated_key(table, source.id)) is None:
            raise InputError(
                f"{table.where} has no column '{source.id}'. With features in rows, `id` is the "
                f"column of their names. {nearest(source.id, table.names)}"
            )
        return found
    for index in table.indexes:
        if not ((key := Key(table, *index, True)).added and key.counts):
            return key
    for j in table.columns[table.is_text().sum(axis=0) > len(table.rows) / 2]:
        if len(set(table.text(j))) > len(table.rows) / 2 or j == table.columns[0]:
            return Key(table, table.names[j], j, True)
    if not table.named or not len(table.columns):
        return None
    first, *others = table.names[table.columns]
    x = table.values[table.rows, table.columns[0]]
    like_others = are_numbered([first])[0] or not are_numbered(others).mean() > 0.5
    like_names = (
        len(x) > 4
        and len(set(x)) == len(x)
        and (
            (np.diff(x) > 0).all()
            or (is_whole(x) and not is_whole(table.block(spread(table.rows, 100))).all())
        )
    )
    is_sample = first.lower() in known or (
        like_others and not like_names and not is_added_name(first)
    )
    return None if is_sample else Key(table, first, table.columns[0], True)


def long_keys(table: Table, selection: Selection) -> tuple[Key, Key, int] | None:
    """A long table's two columns of names, and its column of values."""
    columns, n = table.columns, len(table.rows)
    indexed = any(not Key(table, *index, True).added for index in table.indexes)
    if not table.named or len(columns) > 12 or n < 4 or indexed:
        return None
    is_text = dict(zip(columns, table.is_text().sum(axis=0) > n / 2, strict=True))
    if not any(is_text.values()):
        return None
    columns = [j for j in columns if not is_added_name(table.names[j])]
    if hits := list(selection.matches("keep", table.names[columns]).values()):
        kept = np.array(columns)[np.any(hits, axis=0)]
        naming = [j for j in columns if is_text[j] or is_id_name(table.names[j])]
        columns = list(kept) if len(kept) == 3 else sorted({*kept, *naming})
    keys = [Key(table, table.names[j], j, True) for j in columns]
    keys = [key for key in keys if not is_text[key.column] or len(key.distinct) > 1]  # no units
    if len(columns := [key.column for key in keys]) != 3:
        return None
    found = []
    for a, b in combinations(keys, 2):
        (value,) = set(columns) - {a.column, b.column}
        sizes = len(a.distinct), len(b.distinct)
        if is_text[value] or max(sizes) > 0.7 * n or min(sizes) < 2:
            continue
        filled = n / (sizes[0] * sizes[1])
        unique = not pd.MultiIndex.from_arrays([a.folded, b.folded]).has_duplicates
        n_text = sum([is_text[a.column], is_text[b.column]], 0)
        if (n_text and unique and filled > 0.5) or (n_text == 2 and filled < 1.5):
            found.append((filled, (a, b, value)))
    return max(found, key=lambda pair: pair[0], default=(0, None))[1]


def pivoted(
    table: Table,
    keys: tuple[Key, Key, int],
    stated: Any,
    known: set[str],
    features: set[str],
) -> Table:
    """A long table with a column per feature. `known` holds other files' ids."""
    a, b, value = keys
    for tells in (
        lambda key: key.name.casefold() == str(stated).casefold(),
        lambda key: bool(features) and not features & set(key.cells),
        lambda key: bool(known.intersection(key.distinct)),
        lambda key: is_id_name(key.name),
    ):
        if tells(a) != tells(b):
            sample, feature = (a, b) if tells(a) else (b, a)
            break
    else:
        raise InputError(
            f"{table.where} is a long table, and either {a} or {b} could hold the samples. Name "
            "the right one with `id`."
        )
    table.leave_out_columns(set(table.columns) - {a.column, b.column, value}, "beside the values")
    table.columns = np.array([value])
    table.refuse_text("Correct it.")
    if (nameless := (a.cells == "") | (b.cells == "")).any():
        raise InputError(
            f"{table.where}, row {table.line(nameless.argmax())}: a long table needs a sample and "
            "a feature in each row. Complete it, or remove it if it is a total."
        )
    (rows, ids), (columns, names) = (pd.factorize(k.cells, sort=True) for k in (sample, feature))
    if (again := pd.Index(rows * len(names) + columns).duplicated()).any():
        i = again.argmax()
        raise InputError(
            f"{table.where}, row {table.line(i)}: '{sample.cells[i]}' has a second value of "
            f"'{feature.cells[i]}'. A long table needs one row per sample and feature."
        )
    refuse_if_too_large(table.where, 8 * len(ids) * len(names))
    values = np.full((len(ids), len(names)), np.nan)
    values[rows, columns] = table.values[:, value]
    table.say(f"a long table, with samples in {sample} and features in {feature}")
    return Table(
        table.where,
        values,
        names,
        indexes=[(sample.name, ids)],
        searched=False,
        remarks=table.remarks,
    )
