"""Small files that change exactly when something that Snakemake cannot see has changed.

Snakemake misses edits to imported code, and forgets parameters when `.snakemake/` is deleted.
So each job has a stamp among its inputs: a hash of its code, its user's files or its study.
A stamp is rewritten only when its content differs, so touching a file reruns nothing.
"""

import time
from pathlib import Path
from typing import Any

from commonview.errors import InputError
from commonview.files import as_json, digest, file_digest, remembered, write_text

DOCUMENTS = "stamps/documents"


class Stamps:
    def __init__(self) -> None:
        self.contents: dict[str, str] = {}

    def add(self, name: str, content: str) -> str:
        self.contents[path := f"stamps/{name}"] = content
        return path

    def document(self, name: str, value: Any) -> str:
        """A file named after its content, so that a later config cannot change it under a job."""
        self.contents[path := f"{DOCUMENTS}/{name}-{digest(value, 16)}.json"] = as_json(value)
        return path

    def write(self, folder: Path) -> None:
        for name, content in self.contents.items():
            path = folder / name
            if not path.exists() or path.read_bytes() != content.encode():
                write_text(path, content)


def content_hash(file: str) -> str:
    """A file's SHA-256, read again only if the system says that the file may have changed."""
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{file}: no such file. Paths are relative to {Path.cwd()}.")
    status = path.stat()
    # Some file systems keep whole seconds, and would not show a second edit within one.
    if time.time() - status.st_ctime <= 2:
        return file_digest(path)
    key = path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return remembered(repr(key).encode(), lambda: file_digest(path))
