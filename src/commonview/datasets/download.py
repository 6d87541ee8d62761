"""Fetching a public file: from the mirror, then from each known location."""

import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

import pooch

from commonview.datasets.locations import Source, verify
from commonview.errors import InputError
from commonview.files import atomic

RETRIES = 2
TIMEOUT_SECONDS = 60


def fetch(name: str, source: Source, output: Path, mirror: str | None = None) -> None:
    """Write `output` once a copy of `name` ("<dataset>/<file>") has arrived whole."""
    places = [f"{mirror.rstrip('/')}/{name}"] if mirror else []
    failures = []
    for place in places + list(source.urls):
        try:
            with atomic(output) as scratch:
                _copy(place, source.sha256, scratch)
                verify(scratch, source, "it")
            return
        except (OSError, ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
            failures.append(f"  {place}: {error}")
    raise InputError(
        "\n".join([f"Could not get {name}. Tried:", *failures])
        + f"\nFetch it by hand and save it as {output.absolute()}, "
        f"or as <folder>/{name} with `data_mirror: <folder>` in the config."
    )


def _copy(place: str, sha256: str | None, target: Path) -> None:
    if not place.startswith(("http://", "https://")):
        shutil.copyfile(place, target)
        return
    url, _, member = place.partition("#")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        cache = pooch.create(
            folder,
            "",
            registry={"file": None if member else sha256},
            urls={"file": url},
            retry_if_failed=RETRIES,
        )
        file = cache.fetch(
            "file", downloader=pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
        )
        if member:
            target.write_bytes(_member(file, member))
        else:
            shutil.copyfile(file, target)  # pooch's own file is readable by its owner alone


def _member(archive: str, name: str) -> bytes:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for member in zipped.namelist():
                if PurePosixPath(member).name == name:
                    return zipped.read(member)
    else:
        with tarfile.open(archive) as tar:
            for entry in tar:
                if PurePosixPath(entry.name).name == name and (file := tar.extractfile(entry)):
                    return file.read()
    raise InputError(f"the archive holds no {name}.")
