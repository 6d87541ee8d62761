"""What a config says about one file, and the limits on what is read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa

from commonview.errors import InputError

MAX_COLUMNS = 2_000_000
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Source:
    file: str
    id: str | None = None
    column: str | None = None  # of labels or groups
    sheet: str | None = None
    variable: str | None = None
    features_in_rows: bool = False
    header: bool | None = None
    decimal: str | None = None
    drop: Sequence[str] = ()

    @classmethod
    def of(cls, entry: str | dict[str, Any], id: str | None) -> "Source":
        return cls(**{"id": id, **({"file": entry} if isinstance(entry, str) else entry)})  # type: ignore[arg-type]


@dataclass
class Grid:
    """A table's header, and its cells as the file has them."""

    header: list[str]
    # Given column numbers: blocks of those columns, each with its rows' numbers in the file.
    blocks: Callable[[list[int]], Iterator[tuple[pa.RecordBatch, np.ndarray]]]
    n_rows: int  # an estimate
    decimal: str = "."
    named: bool = True  # the header comes from the file


def refuse_if_too_large(file: str, n_bytes: float) -> None:
    """A job may need twice its data, so the data may take half of the memory."""
    memory = psutil.virtual_memory().total
    if _CGROUP_LIMIT.exists() and (limit := _CGROUP_LIMIT.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    if n_bytes > memory / 2:
        raise InputError(
            f"{file} is too large: it needs about {2 * n_bytes / 1e9:.1f} GB of memory, and this "
            f"machine has {memory / 1e9:.1f} GB. Use fewer rows or columns, or a larger machine."
        )
