"""Draw one figure of one study, as PNG and PDF."""

from pathlib import Path

import matplotlib

from commonview.files import atomic
from commonview.plugins import locate
from commonview.reporting.figures.style import STYLE
from commonview.reporting.results import Answers


def run(spec: str, study: Path, png: Path, pdf: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure = locate(spec)(Answers(study))
        for path, metadata in ((png, None), (pdf, {"CreationDate": None})):
            with atomic(path) as scratch:
                figure.savefig(scratch, format=path.suffix[1:], dpi=130, metadata=metadata)
            figure.set_layout_engine("none")  # laying out once is enough
