"""A study's metrics as the callables that the trainer takes."""

from dataclasses import replace
from typing import Any

import numpy as np

from commonview.datasets.store import Dataset
from commonview.evaluation.case import Case
from commonview.evaluation.metrics import measure, view_sets
from commonview.registry import METRICS


def callbacks(
    watched: dict[str, dict], train: Dataset, tune: Dataset | None, seed: int
) -> dict[str, Any]:
    """`stop_on` becomes the tuning score, and `track` the monitor."""

    def values(metrics: dict[str, dict], rows: Any, each: list[np.ndarray]) -> dict[str, float]:
        embeddings = dict(zip(rows.views, each, strict=True)) | {"shared": np.mean(each, axis=0)}
        found = {}
        for name, options in metrics.items():
            sets = view_sets(options["views"], list(rows.views)).values()
            cases = (
                Case(replace(rows, views={v: embeddings[v] for v in views}), seed) for views in sets
            )
            found[name] = float(np.mean([measure(name, options, case) for case in cases]))
        return found

    def tune_score(each: list[np.ndarray]) -> float:
        ((name, value),) = values(watched["stop_on"], tune, each).items()
        return value if METRICS[name].higher_is_better else -value

    return {
        "tune_score": tune_score if watched["stop_on"] else None,
        "monitor": (lambda each: values(watched["track"], train, each))
        if watched["track"]
        else None,
    }
