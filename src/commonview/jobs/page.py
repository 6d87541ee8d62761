"""Write the report."""

from pathlib import Path

from commonview.files import write_text
from commonview.reporting.page import render
from commonview.reporting.results import Results


def run(studies: list[Path], output: Path) -> None:
    write_text(output, render(list(map(Results, studies))))
