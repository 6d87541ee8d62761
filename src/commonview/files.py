"""Writing files so that a kill or a full disk leaves nothing that passes for finished."""

import errno
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from commonview.errors import InputError

PathLike = str | os.PathLike[str]
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno in DISK_ERRORS and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def intact(path: PathLike) -> Iterator[None]:
    """Name a file of the workflow's own that turns out to be unreadable."""
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except (OSError, ValueError, LookupError, TypeError, SyntaxError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it, and run again.") from None


def remembered(key: bytes, compute: Callable[[], Any]) -> Any:
    """A JSON value from the user's cache folder. An absent or damaged entry is made anew."""
    name = hashlib.sha256(sys.version.encode() + key).hexdigest()
    path = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "commonview", name)
    with suppress(OSError, ValueError, TypeError, RuntimeError):
        seal, value = json.loads(path.expanduser().read_bytes())
        if seal == digest(value):
            return value
    value = compute()
    with suppress(OSError, RuntimeError):
        write_json(path.expanduser(), [digest(value), value])
    return value


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, default=repr) + "\n")


def read_json(path: PathLike) -> Any:
    with intact(path):
        return json.loads(Path(path).read_bytes())


def file_digest(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_json(value: Any) -> str:
    """A dataclass becomes the mapping of its fields."""
    return json.dumps(value, default=vars)


def digest(value: Any, length: int = 8) -> str:
    """A short hash of a JSON value that ignores the order of keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=vars).encode()).hexdigest()[
        :length
    ]
