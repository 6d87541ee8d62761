"""Draw one figure of one study, as PNG and PDF."""

import matplotlib

from commonview.files import atomic
from commonview.registry import FIGURES, resolve
from commonview.reporting.figures.style import STYLE
from commonview.reporting.results import Results
from commonview.study import paths


def run(spec: dict) -> None:
    study, name = spec["key"].split("/")
    with matplotlib.rc_context(STYLE):
        figure = resolve(FIGURES[name])(Results(spec["study"]))
        for kind, metadata in (("png", None), ("pdf", {"CreationDate": None})):
            with atomic(paths.figure_file(study, name, kind)) as scratch:
                figure.savefig(scratch, format=kind, dpi=130, metadata=metadata)
            figure.set_layout_engine("none")  # laying out once is enough
