"""What a config says about one file, and the limits on what is read."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import psutil

from commonview.errors import InputError, TooLargeError, nearest
from commonview.policy.table import Table

MAX_COLUMNS = 2_000_000
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
_LISTS = ("columns", "drop", "keep")


@dataclass(frozen=True)
class Source:
    file: str
    id: str | bool | None = None
    columns: Sequence[str] = ()  # of labels, groups, an outcome or covariates
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    features_in_rows: bool | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    variable: str | None = None
    modality: str | None = None
    layer: str | None = None
    obsm: str | None = None

    @classmethod
    def of(cls, entry: Any, place: str) -> "Source":
        """From a file name or a mapping of options. `place` names the entry in errors."""
        given = {"file": entry} if isinstance(entry, str | os.PathLike) else entry
        if not isinstance(given, dict) or "file" not in given:
            raise InputError(f"{place}: give a file, or a mapping with `file` and its options.")
        options: dict[str, Any] = {
            "columns" if key == "column" else key: v for key, v in given.items()
        }
        valid = ["column", *(field.name for field in fields(cls))]
        for key, value in options.items():
            if key not in valid:
                raise InputError(f"{place}.{key}: unknown key. {nearest(key, valid)}")
            if key in _LISTS:
                options[key] = tuple(
                    map(str, value if isinstance(value, list | tuple) else [value])
                )
            elif key in ("header", "features_in_rows") and value not in (None, True, False):
                raise InputError(f"{place}.{key}: must be true or false, not {value!r}.")
        if options.get("decimal") not in (None, ".", ","):
            raise InputError(f"{place}.decimal: must be '.' or ','.")
        options["file"] = os.fspath(options["file"])
        return cls(**options)

    @property
    def kind(self) -> str:
        """The suffix, in small letters and without that of a compression."""
        name = Path(self.file.lower())
        return Path(name.stem).suffix if name.suffix in (".gz", ".bz2", ".zst") else name.suffix


@dataclass
class Opened:
    """A table whose size is known, exactly or roughly, before its cells are read."""

    shape: tuple[int, ...]
    load: Callable[[], Table]
    exact_rows: Callable[[], int] | None = None  # where `shape` is an estimate


def refuse_if_too_large(file: str, n_bytes: float) -> None:
    """A job may need twice its data, so the data may take half of the memory."""
    memory = psutil.virtual_memory().total
    if _CGROUP_LIMIT.exists() and (limit := _CGROUP_LIMIT.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    if n_bytes > memory / 2:
        raise TooLargeError(
            f"{file} is too large: it needs about {2 * n_bytes / 1e9:.1f} GB of memory, and this "
            f"machine has {memory / 1e9:.1f} GB. Use fewer rows or columns, or a larger machine."
        )
