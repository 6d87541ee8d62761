"""Small files that change exactly when something that Snakemake cannot see has changed.

Snakemake misses edits to imported code, and forgets parameters when `.snakemake/` is deleted.
So each job has a stamp among its inputs: a hash of its code, its user's files or its study.
A stamp is rewritten only when its content differs, so touching a file reruns nothing.
"""

import json
import time
from pathlib import Path
from typing import Any

from commonview.errors import InputError
from commonview.files import digest, file_digest, read_json, write_json, write_text

FOLDER = "results/stamps"


class Stamps:
    def __init__(self) -> None:
        self.contents: dict[str, str] = {}

    def add(self, name: str, content: str) -> str:
        self.contents[path := f"{FOLDER}/{name}"] = content
        return path

    def document(self, name: str, value: Any) -> str:
        """A file named after its content, so that a later config cannot change it under a job."""
        return self.add(f"documents/{name}-{digest(value, 16)}.json", json.dumps(value))

    def write(self) -> None:
        for name, content in self.contents.items():
            path = Path(name)
            if not path.exists() or path.read_text(encoding="utf-8") != content:
                write_text(path, content)


def content_hash(file: str) -> str:
    """A file's SHA-256, read again only if the system says that the file may have changed."""
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{file}: no such file. Paths are relative to {Path.cwd()}.")
    status = path.stat()
    signature = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    memo = Path(FOLDER, "hashes", digest(str(path.resolve()), 16))
    if memo.exists() and (known := read_json(memo))["signature"] == signature:
        return known["sha256"]
    sha256 = file_digest(path)
    # Some file systems keep whole seconds, and would not show a second edit within one.
    if time.time() - status.st_ctime > 2:
        write_json(memo, {"signature": signature, "sha256": sha256})
    return sha256
