"""Build one dataset, or one part of it."""

from pathlib import Path

from commonview.datasets import store
from commonview.datasets.locations import SOURCES, verify
from commonview.registry import resolve
from commonview.study import paths


def run(spec: dict) -> None:
    if (ready := Path(paths.ready_file(spec))).exists():
        ready.replace(paths.data_file(spec["key"])).touch()
        return
    files = {name: Path(file) for name, file in spec["files"].items()}
    # A file may have been put in place by hand, past the download's own check.
    for name, source in SOURCES.get(spec["source"], {}).items():
        if name in files:
            verify(files[name], source, str(files[name]))
    built = resolve(spec["target"])(files, spec["seed"], **spec["parameters"])
    store.write(paths.data_file(spec["key"]), built)
