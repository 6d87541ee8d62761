"""Applying a metric with the options that a config gives it."""

from commonview.errors import InputError, nearest
from commonview.evaluation.case import Case
from commonview.registry import METRICS, resolve


def view_sets(wanted: list[str], views: list[str]) -> dict[str, list[str]]:
    """For each value of the `view` column, the embeddings that the metric sees."""
    sets = {"all": views, "shared": ["shared"]} | {view: [view] for view in views}
    names = [name for item in wanted for name in (views if item == "each" else [item])]
    if unknown := [name for name in names if name not in sets]:
        raise InputError(
            f"A metric names the unknown view '{unknown[0]}'. {nearest(unknown[0], sets)}"
        )
    return {name: sets[name] for name in names}


def measure(name: str, options: dict, case: Case) -> float:
    own = {key: value for key, value in options.items() if key not in ("views", "splits")}
    return float(resolve(METRICS[name].target)(case, **own))
