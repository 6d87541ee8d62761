"""Finding each table's ids, and taking out the rows and columns that are not measurements."""

from commonview.datasets.tables.annotations import leave_out_annotations
from commonview.datasets.tables.entries import Entry
from commonview.errors import InputError
from commonview.policy import summaries
from commonview.policy.ids import identify
from commonview.policy.keys import own_keys, pool
from commonview.policy.table import Table, tidy


def screen(entries: list[Entry], features_are_fixed: bool) -> None:
    tables = [entry.table for entry in entries]
    views = [entry.table for entry in entries if entry.is_view]
    _suggest_turning(tables)
    identify(tables)
    for entry in entries:
        _select(entry)
    if turned := [table for table in views if table.turned and table.ids is not None]:
        upright = [table for table in tables if not table.turned and table.ids is not None]
        listed = {name.lower() for table in upright for name in table.ids[table.rows]}
        summaries.leave_out_proven_rows(turned)
        for table in turned:
            leave_out_annotations(table, views, listed)
    summaries.leave_out_summary_rows(views)
    for table in [] if features_are_fixed else views:
        summaries.leave_out_summary_columns(table)


def _select(entry: Entry) -> None:
    table, selection = entry.table, entry.selection
    selection.columns("keep", table)
    if table.id_name is not None:  # naming the id column among those to keep does no harm
        selection.pending["keep"] = [
            p for p in selection.pending["keep"] if p.casefold() != table.id_name.casefold()
        ]
    if table.ids is not None:
        selection.rows(table)
    selection.finish(table)
    if not len(table.rows):
        raise InputError(f"{table.where} has no samples left.")


def _suggest_turning(tables: list[Table]) -> None:
    upright = [table for table in tables if table.named and not table.turned and table.searched]
    wide = [t for t in upright if any(2 * len(t.names) > len(o.rows) for o in tables if o is not t)]
    ids = {table: pool(own_keys(table)[0]) for table in tables if wide}
    for table in wide:
        header = {name.lower() for name in tidy(table.names)}
        for other, own in ids.items():
            shared = len(own & header)
            if (
                other.where != table.where
                and shared > max(len(other.rows) / 2, len(own & ids[table]))
                and (ids[table] or not all(map(str.isdigit, own)))
            ):
                raise InputError(
                    f"The ids of {other.where} are in the header of {table.where}. "
                    "Set `features_in_rows: true` for that file."
                )
