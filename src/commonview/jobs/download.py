"""Fetch one public file."""

from pathlib import Path

from commonview.datasets.download import fetch
from commonview.datasets.locations import SOURCES
from commonview.study.specs import Running


def run(spec: list[str], running: Running, output: Path) -> None:
    source, name = spec
    fetch(f"{source}/{name}", SOURCES[source][name], output, running.mirror)
