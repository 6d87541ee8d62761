"""Build one dataset, or one part of it."""

from pathlib import Path

from commonview.datasets import store
from commonview.datasets.locations import SOURCES, verify
from commonview.datasets.plugged import as_dataset
from commonview.plugins import accepted, locate, running
from commonview.study import paths
from commonview.study.specs import Build


def run(spec: Build, files: list[Path], output: Path) -> None:
    if (ready := output.with_name(paths.ready_name(spec))).exists():
        ready.replace(output).touch()
        return
    named = dict(zip(spec.files, files, strict=True))
    # A file may have been put in place by hand, past the download's own check.
    for name, source in SOURCES.get(spec.source or "", {}).items():
        if name in named:
            verify(named[name], source, str(named[name]))
    build = locate(spec.target)
    with running(spec.target):
        built = build(**accepted(build, {"files": named, "seed": spec.seed}), **spec.parameters)
    store.write(output, as_dataset(built, spec.target, spec.seed) if spec.plugin else built)
