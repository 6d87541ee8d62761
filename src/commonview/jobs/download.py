"""Fetch one public file."""

from pathlib import Path

from commonview.datasets.download import fetch
from commonview.datasets.locations import SOURCES


def run(spec: dict, options: dict) -> None:
    source, name = spec["key"].split("/")
    fetch(
        spec["key"],
        SOURCES[source][name],
        Path("results/downloads", spec["key"]),
        options["mirror"],
    )
