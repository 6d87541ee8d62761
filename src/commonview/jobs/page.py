"""Write the report."""

from commonview.files import write_text
from commonview.reporting.page import render
from commonview.reporting.results import Results


def run(spec: dict) -> None:
    write_text("results/report.html", render([Results(study) for study in spec["studies"]]))
