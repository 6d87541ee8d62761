"""Parquet files, and other tables whose columns have types."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from commonview.datasets.tables.cells import Block, Parser, collect
from commonview.datasets.tables.source import Opened, Source
from commonview.policy.table import Table


def open_parquet(source: Source, expected: Sequence[str]) -> dict[str, Opened]:
    file = pq.ParquetFile(source.file, pre_buffer=False, buffer_size=2**16)
    schema, n_rows = file.schema_arrow, file.metadata.num_rows

    def load() -> Table:
        batches = file.iter_batches(max(2**22 // len(schema), 64), use_threads=False)
        table = from_batches(source, schema.names, batches, n_rows)
        # pandas stores an index as a column or, if it is evenly spaced, as a range in the metadata.
        for index in (schema.pandas_metadata or {}).get("index_columns", []):
            if isinstance(index, str):
                if index in schema.names and len(schema.pandas_metadata["index_columns"]) == 1:
                    table.indexes.append((index, table.text(j := schema.names.index(index))))
                    table.columns = table.columns[table.columns != j]
            elif len(ids := np.arange(index["start"], index["stop"], index["step"])) == n_rows:
                table.indexes.append((str(index["name"] or ""), ids))
        return table

    return {"": Opened((n_rows, len(schema)), load)}


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.repeat(str(column.type), len(column))
    return column.cast(pa.string())


def from_batches(
    source: Source, names: Sequence[str], batches: Iterable[pa.RecordBatch], n_rows: int
) -> Table:
    parser = Parser(source.file, source.decimal)

    def blocks() -> Iterator[Block]:
        done = 0
        for batch in batches:
            height, width = batch.shape
            lines = np.arange(done + 1, (done := done + height) + 1)
            values, written = np.empty((height, width), order="F"), []
            for j, column in enumerate(batch.columns):
                kind = column.type
                if (
                    pa.types.is_floating(kind)
                    or pa.types.is_integer(kind)
                    or pa.types.is_boolean(kind)
                ):
                    values[:, j] = own = column.cast(pa.float64(), safe=False).to_numpy(False)
                    # Infinities are refused as text is, and long integers must keep their digits.
                    limit = np.finfo(float).max if pa.types.is_floating(kind) else 2**24
                    if not (np.abs(own) > limit).any():
                        continue
                written.append(j)
            runs = [_as_text(batch.column(j)) for j in written]
            cells = pa.concat_arrays(runs or [pa.array([], pa.string())])
            columns, rows = (
                np.repeat(written, height).astype(int),
                np.tile(range(height), len(written)).astype(int),
            )
            parser.settle(cells, columns)
            values[rows, columns], is_text = parser.parse(cells)
            yield Block(values, rows * width + columns, cells, is_text, lines)

    table = collect(source.file, [name.strip() for name in names], blocks(), n_rows)
    table.remarks += parser.remarks()
    return table
