"""Write the report, and its findings as text."""

from pathlib import Path

from commonview.files import write_text
from commonview.reporting.page import render
from commonview.reporting.results import Answers


def run(studies: list[Path], output: list[Path], failed: list[str] | None = None) -> None:
    """`failed` names the studies that have no results."""
    page, text = render(list(map(Answers, studies)), failed or [])
    write_text(output[1], text)
    write_text(output[0], page)
