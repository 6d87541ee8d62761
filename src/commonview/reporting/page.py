"""The report: one HTML page that needs no other file."""

import base64
import shlex
from pathlib import Path
from typing import Any

from jinja2 import Environment
from PIL import Image

from commonview import __version__
from commonview.errors import some
from commonview.files import intact, read_json
from commonview.reporting import explorer
from commonview.reporting.findings import findings
from commonview.reporting.page_tables import component_tables, score_tables
from commonview.reporting.paragraph import Paragraph
from commonview.reporting.prediction import Prediction
from commonview.reporting.preparation import incomplete_remarks, scaling_remarks
from commonview.reporting.results import Answers, describe_point
from commonview.reporting.tables import cell
from commonview.reporting.template import CAPTIONS, PAGE
from commonview.study import paths

# On a screen, the interactive plots stand in for these.
_FOR_PRINT = ("sample_scores", "view_scores")
_OF_METHODS = ("scores", "training", "embeddings")


def render(studies: list[Answers], failed: list[str]) -> tuple[str, str]:
    """The page, and its findings as text."""
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": cell, "quote": shlex.quote}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    budget = explorer.BUDGET / max(sum(bool(own.study.finals) for own in studies), 1)
    sections = [
        _section(own) | (_of_tables(own, budget) if own.study.finals else {}) for own in studies
    ]
    explored = any("explorer" in section for section in sections)
    page = environment.from_string(PAGE).render(
        studies=sections,
        failed=failed,
        version=__version__,
        scripts=explored and {"library": explorer.library(), "own": explorer.script()},
    )
    lines = [
        line for own in sections for line in (own["title"], *(f"- {f}" for f in own["findings"]))
    ]
    return page, "".join(" ".join(line.split()) + "\n" for line in lines)


def _section(results: Answers) -> dict[str, Any]:
    study, name, data = results.study, results.name, results.data()
    point = describe_point({axis: study.runs[0].axes[axis] for axis in study.dataset_axes})
    sizes = ", ".join(f"{view} ({width:,} features)" for view, width in data.widths.items())
    splits = ", ".join(f"{(data.samples.split == split).sum():,} {split}" for split in data.splits)
    dataset = study.dataset + f" ({point})" * bool(point)
    count = len({run.seed for run in study.runs})
    splits += " in the first run" * (count > 1 and len(data.splits) > 1)
    runs = f"{count} {'fold' if study.folds else 'seed'}{'s' * (count > 1)}"
    notes = [f"Each score is the mean of {runs}." if count > 1 else "Each score is from one run."]
    if study.restarts and count > 1:
        notes.append("All seeds have the same samples, so intervals say nothing of new samples.")
    if "best_view" in study.methods.values():
        notes.append("The best single view is picked by each score itself, which flatters it.")
    if results.real_metric and len(results.real) > 1:
        notes.append(f"The correlation is over each method's first {len(results.real)} components.")
    figures = {
        figure: {
            "image": _encoded(results.folder / paths.figure_file(name, figure)),
            "caption": CAPTIONS[figure],
            "for_print": figure in _FOR_PRINT,
        }
        for figure in study.figures
    }
    later = [
        figures.pop(figure) for figure in list(figures) if figure in _OF_METHODS or not study.finals
    ]
    return {
        "name": name,
        "folder": results.folder,
        "title": study.title,
        "question": study.question,
        "findings": findings(results),
        "data": f"Dataset {dataset}: {len(data.samples):,} samples ({splits}). Views: {sizes}.",
        "remarks": data.samples.notes.get("remarks", [])
        + incomplete_remarks(results)
        + (scaling_remarks(results) if study.finals else []),
        "views": list(data.widths),
        "covariates": bool(data.samples.covariates),
        "scores": score_tables(results),
        "score_notes": notes,
        "model_figures": list(figures.values()),
        "figures": later,
        "predictors": [
            (results.folder / paths.model_file(name, own), Prediction(results, own).tables())
            for own in study.predictors
        ],
    }


def _of_tables(results: Answers, budget: float) -> dict[str, Any]:
    """What a study of a user's tables adds, from its models of all rows."""
    study, test, leader = results.study, results.answer("significance"), results.leading_method()
    absent = read_json(results.folder / paths.model_list(study.name))
    notes = [
        f"Not tested, for {results.title(method)} (component{'s' * (len(own) > 1)} "
        f"{some(own, 10)}): {note}"
        for (method, note), own in test.groupby(["method", "note"], sort=False)["component"]
        if note
    ]
    notes += [
        f"The model of {results.title(m)} is not stored: {why}" for m, why in absent.items() if why
    ]
    stored = sorted((label for label, why in absent.items() if not why), key=lambda m: m != leader)
    found = {
        "leader": results.title(leader),
        "components": component_tables(results),
        "notes": notes,
        "models": [
            (
                results.folder / paths.model_file(study.name, m),
                study.kinds[m].plugin and study.kinds[m].target,
            )
            for m in stored
        ],
        "paragraph": Paragraph(results),
    }
    collapsed = results.of_leader("loadings").empty
    return found if collapsed else found | {"explorer": explorer.explorer(results, budget)}


def _encoded(figure: Path) -> str:
    with intact(figure), Image.open(figure) as image:
        image.load()
    return base64.b64encode(figure.read_bytes()).decode()
