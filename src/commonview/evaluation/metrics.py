"""Applying a metric with the options that a config gives it."""

from commonview.errors import InputError, nearest
from commonview.evaluation.case import Case
from commonview.plugins import accepted, locate, parameters_of, running
from commonview.study.specs import Scoring


def view_sets(wanted: list[str], views: list[str]) -> dict[str, list[str]]:
    """For each value of the `view` column, the embeddings that the metric sees."""
    sets = {"all": views, "shared": ["shared"]} | {view: [view] for view in views}
    names = [name for item in wanted for name in (views if item == "each" else [item])]
    if unknown := [name for name in names if name not in sets]:
        raise InputError(
            f"A metric names the unknown view '{unknown[0]}'. {nearest(unknown[0], sets)}"
        )
    return {name: sets[name] for name in names}


def measure(scoring: Scoring, case: Case) -> float:
    """A metric takes a `case`, or else an embedding or all `embeddings`, and what it asks for."""
    metric = scoring.metric
    has = {
        "truth": case.samples.truth or None,
        "labels": case.samples.labels,
        "outcome": case.samples.outcome,
    }
    if metric.needs and has[metric.needs] is None:
        raise InputError(f"{metric.title} needs {metric.needs}, which this dataset lacks.")
    function = locate(metric.target)
    if next(iter(parameters_of(function))) == "case":
        return float(function(case, **scoring.options))
    rows = case.samples
    rows = rows.rows(rows.labels != "") if metric.needs == "labels" else rows
    embeddings, truth = list(rows.views.values()), [rows.truth.get(view) for view in rows.views]
    first, truth = (embeddings, truth) if metric.views == "all" else (embeddings[0], truth[0])  # type: ignore[assignment]
    offered = {"labels": rows.labels, "truth": truth, "seed": case.seed}
    with running(f"The metric {metric.target}"):
        return float(function(first, **accepted(function, offered), **scoring.options))
