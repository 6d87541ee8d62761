"""Fit a deep method, with a checkpoint, the tuning rows, and the study's metrics to watch."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from commonview.datasets.store import Dataset, Stored
from commonview.evaluation.case import Case
from commonview.evaluation.metrics import measure, view_sets
from commonview.files import digest
from commonview.jobs.fit import covariates_of, fit
from commonview.methods.deep.checkpoint import Checkpoint
from commonview.methods.views import presence
from commonview.study.specs import Fit, Running, Scoring


def run(spec: Fit, running: Running, data: Path, first: Path | None, output: list[Path]) -> None:
    path = output[0].with_name("checkpoint")

    def extras(stored: Stored, train: Dataset) -> dict[str, Any]:
        tune: Any = _complete(stored.read("tune")) if "tune" in stored.splits else None
        tune = tune if tune and (len(tune) >= 3 or "incomplete" not in tune.notes) else None
        train = _complete(train)

        def values(
            metrics: dict[str, Scoring], rows: Dataset, each: list, training: Callable
        ) -> dict[str, float]:
            return {
                name: _mean(s, rows, each, train, cache(training), spec.seed)
                for name, s in metrics.items()
            }

        def tune_score(each: list[np.ndarray], training: Callable) -> float:
            ((name, value),) = values(spec.stop_on, tune, each, training).items()
            return value if spec.stop_on[name].metric.higher_is_better else -value

        return {
            "checkpoint": Checkpoint(path, digest(spec, 32), running.checkpoint_seconds, keep=True),
            "overwrite": True,
            "tune": tune and list(tune.views.values()),
            "tune_covariates": tune and covariates_of(tune),
            "tune_score": tune_score if spec.stop_on else None,
            "monitor": (lambda z: values(spec.track, train, z, lambda: z)) if spec.track else None,
        }

    fit(spec, running, data, output, extras)
    path.unlink(missing_ok=True)


def _complete(rows: Dataset) -> Dataset:
    complete = presence(list(rows.views.values())).all(axis=0)
    return rows if complete.all() else rows.rows(complete)


def _mean(
    scoring: Scoring, rows: Dataset, each: list, train: Dataset, training: Callable, seed: int
) -> float:
    """A metric of these embeddings, averaged over its views."""

    def embedded(samples: Dataset, own: list, views: list[str]) -> Dataset:
        named = dict(zip(samples.views, own, strict=True)) | {"shared": np.mean(own, axis=0)}
        return replace(samples, views={view: named[view] for view in views})

    def score(views: list[str]) -> float:
        case = Case(
            embedded(rows, each, views), seed, True, lambda: embedded(train, training(), views)
        )
        return measure(scoring, case)

    return float(np.mean(list(map(score, view_sets(scoring.views, list(rows.views)).values()))))
