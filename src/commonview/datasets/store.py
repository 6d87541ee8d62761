"""The Parquet form of a dataset, also used for embeddings.

One row per sample: `id`, `split`, perhaps `label` and `group`, and one fixed-size list column per
view (`view:<name>`) and per ground truth (`truth:<name>`). One column per view, not per feature,
keeps 20,000 features as quick to read as 20. Feature names and notes are in the metadata.
A user's tables may add `covariate:<name>` and `related:<kind>:<name>`.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from commonview.errors import InputError
from commonview.files import PathLike, atomic, intact

FORMAT_VERSION = (
    2  # version 1 has no covariates, related columns or missing views, and reads the same
)
SPLITS = ("train", "tune", "test")
# Where some samples lack a view: the related column that numbers the sets of views that they have.
VIEWS_HELD = "views:"
_CELLS_PER_GROUP = 2**21


@dataclass
class Dataset:
    """Views of the same samples, as a dataset's function returns them.

    Parameters
    ----------
    views : dict of ndarray
        Each view's samples × features.
    ids : array, optional
        By default samples are numbered from 0.
    split : array of {"train", "tune", "test"}, optional
        By default all train, and a plug-in's samples are then split into folds.
    labels : array, optional
        Each sample's class. A missing one is the empty string.
    groups : array, optional
        Samples of one group stay in one fold.
    truth : dict of ndarray, optional
        Each view's true shared sources, for the subspace distances.
    features : dict of list, optional
        Each view's column names.
    notes : dict, optional
        Anything else that can be written as JSON.
    views_file : Path, optional
        Another file that holds the views of the same rows.
    covariates : dict of ndarray, optional
        Floats, or classes as objects, to adjust for.
    related : dict of ndarray, optional
        Columns to compare the components with.
    """

    views: dict[str, np.ndarray]
    ids: Any = None
    split: Any = None
    labels: Any = None
    groups: Any = None
    truth: dict[str, np.ndarray] = field(default_factory=dict)
    features: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    views_file: Path | None = None
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    related: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.ids is None:
            self.ids = np.arange(len(next(iter(self.views.values()))))
        if self.split is None:
            self.split = np.full(len(self.ids), "train", object)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def outcome(self) -> Any:
        """The number to predict, if there is one."""
        return next((x for key, x in self.related.items() if key.startswith("outcome:")), None)

    def rows(self, which: Any) -> "Dataset":
        return replace(
            self,
            views={name: x[which] for name, x in self.views.items()},
            truth={name: x[which] for name, x in self.truth.items()},
            covariates={name: x[which] for name, x in self.covariates.items()},
            related={name: x[which] for name, x in self.related.items()},
            ids=self.ids[which],
            split=self.split[which],
            labels=None if self.labels is None else self.labels[which],
            groups=None if self.groups is None else self.groups[which],
        )

    def mark_incomplete(self, present: np.ndarray) -> None:
        """Note which samples lack a view. `present` is views × samples."""
        if not present.all():
            self.related[VIEWS_HELD] = np.unique(present, axis=1, return_inverse=True)[1].ravel()
            self.notes = self.notes | {"incomplete": int((~present.all(axis=0)).sum())}

    def blocks(self) -> Iterator["Dataset"]:
        width = sum(x.shape[1] for x in self.views.values())
        step = max(_CELLS_PER_GROUP // max(width, 1), 1)
        return (self.rows(slice(start, start + step)) for start in range(0, len(self), step))


def write(path: PathLike, parts: Dataset | Iterable[Dataset]) -> None:
    """Write a dataset, whole or as consecutive parts."""
    blocks = (
        b for part in ([parts] if isinstance(parts, Dataset) else parts) for b in part.blocks()
    )
    first = next(blocks)
    header = {
        "format_version": FORMAT_VERSION,
        "features": first.features,
        "notes": first.notes,
        "views_file": first.views_file and os.path.relpath(first.views_file, Path(path).parent),
    }
    schema = _table(first).schema.with_metadata({"commonview": json.dumps(header)})
    options = {
        "compression": "lz4",
        "use_dictionary": ["split", "label"],
        "write_statistics": False,
        "write_page_checksum": True,
    }
    with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, **options) as writer:
        for block in chain([first], blocks):
            writer.write_table(_table(block))


def _table(block: Dataset) -> pa.Table:
    text = {"id": block.ids, "split": block.split, "label": block.labels, "group": block.groups}
    columns = {name: pa.array(v).cast(pa.string()) for name, v in text.items() if v is not None}
    for kind, vectors in (("covariate", block.covariates), ("related", block.related)):
        columns |= {f"{kind}:{name}": pa.array(x) for name, x in vectors.items()}
    for kind, matrices in (("view", block.views), ("truth", block.truth)):
        for name, x in matrices.items():
            columns[f"{kind}:{name}"] = pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    return pa.table(columns)


class Stored:
    """A dataset on disk. `samples` is all of it but the views, which are read on demand."""

    def __init__(self, path: PathLike) -> None:
        self.paths = [Path(path)]
        with intact(path):
            self.file = pq.ParquetFile(path, page_checksum_verification=True)
            schema = self.file.schema_arrow
            header = json.loads(schema.metadata[b"commonview"])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer commonview. Upgrade to read it.")
            table = self.file.read([name for name in schema.names if not name.startswith("view:")])
        text = {n: table[n].to_numpy() for n in table.column_names if not n.startswith("truth:")}
        truth = {n[6:]: _matrix(table[n]) for n in table.column_names if n not in text}
        self.samples = Dataset(
            {},
            text["id"],
            text["split"],
            text.get("label"),
            text.get("group"),
            truth,
            header["features"],
            header["notes"],
            covariates=_of_kind("covariate:", text),
            related=_of_kind("related:", text),
        )
        if header["views_file"]:
            self.paths.append(Path(path).parent / header["views_file"])
            with intact(os.path.normpath(self.paths[1])):
                self.file = pq.ParquetFile(self.paths[1], page_checksum_verification=True)
        self._types = {
            f.name[5:]: f.type for f in self.file.schema_arrow if f.name.startswith("view:")
        }
        self.widths = {name: kind.list_size for name, kind in self._types.items()}
        self.splits = [split for split in SPLITS if (self.samples.split == split).any()]

    def blocks(self, views: Sequence[str] | None = None, keep: Any = None) -> Iterator[Dataset]:
        """Consecutive parts, with these views and the rows where `keep` is true."""
        names = list(self.widths if views is None else views)
        start = 0
        for group in range(self.file.num_row_groups):
            rows = slice(start, start := start + self.file.metadata.row_group(group).num_rows)
            if keep is None or keep[rows].any():
                with intact(os.path.normpath(self.paths[-1])):
                    table = self.file.read_row_group(group, [f"view:{n}" for n in names], False)
                block = replace(
                    self.samples.rows(rows), views={n: _matrix(table[f"view:{n}"]) for n in names}
                )
                yield block if keep is None else block.rows(keep[rows])

    def read(
        self,
        split: str | None = None,
        views: Sequence[str] | None = None,
        max_rows: int | None = None,
    ) -> Dataset:
        """One split or all rows, thinned at random to `max_rows`."""
        keep = np.ones(len(self.samples), bool) if split is None else self.samples.split == split
        if max_rows is not None and keep.sum() > max_rows:
            keep[np.random.default_rng(0).permutation(np.flatnonzero(keep))[max_rows:]] = False
        dataset = self.samples.rows(keep)
        for name in self.widths if views is None else views:
            dtype = self._types[name].value_type.to_pandas_dtype()
            dataset.views[name] = np.empty((len(dataset), self.widths[name]), dtype)
        start = 0
        for block in self.blocks(views, keep):
            for name, x in block.views.items():
                dataset.views[name][start : start + len(x)] = x
            start += len(block)
        return dataset


def _of_kind(prefix: str, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): x for name, x in columns.items() if name.startswith(prefix)}


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return lists.flatten().to_numpy(zero_copy_only=False).reshape(len(lists), -1)
