"""How well a predictor does on new samples, allowing for all that it chooses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from commonview.datasets.store import Dataset
from commonview.datasets.tables.folds import N_FOLDS, split
from commonview.evaluation.classification import CLASS_SCORES, NUMBER_SCORES
from commonview.evaluation.predictor import Predictor, encoded
from commonview.methods.covariates import Covariates
from commonview.methods.views import Views, align, presence

CHOSEN, SINGLE, COMBINED = "The predictor", "The best single view", "The best of several views"
_MOST_LEFT_OUT = 4  # views, up to which it is also scored without each


@dataclass(frozen=True)
class Assessment:
    """What five folds showed.

    Attributes
    ----------
    scores : DataFrame
        A `value` for each `candidate`, `metric` and `fold`. "The predictor" is the whole procedure,
        and "The best single view" and "The best of several views" are it with only such candidates.
    held_out : DataFrame
        For each `row` whose y is known: its `fold`, the `truth`, and the predictor's `prediction`.
    """

    scores: pd.DataFrame
    held_out: pd.DataFrame


def assess_predictor(
    predictor: Predictor, views: Views, y: Any, *, groups: Any = None, covariates: Any = None
) -> Assessment:
    """Fit, tune and choose on four fifths of the samples, and score the last, five times over.

    Parameters
    ----------
    predictor : Predictor
        It is copied, and need not be fitted.
    views : list or dict of arrays or DataFrames
    y : array or Series
    groups : array or Series, optional
    covariates : DataFrame, Series or array, optional
        All four as in `Predictor.fit`.

    Returns
    -------
    Assessment
        Classes get balanced accuracy and AUC, and a number gets R² and the root mean squared error.
    """
    aligned = align(views)
    names = (
        list(views)
        if isinstance(views, dict)
        else [f"view {v}" for v in range(len(aligned.arrays))]
    )
    values, classes = encoded(aligned.per_sample(y, "y"))
    y = (
        values
        if classes is None
        else np.array([*classes, None], object)[np.nan_to_num(values, nan=-1).astype(int)]
    )
    groups = None if groups is None else np.asarray(aligned.per_sample(groups, "groups"))
    known = (
        None if covariates is None else Covariates.of(aligned.per_sample(covariates, "covariates"))
    )
    samples = Dataset({}, np.arange(len(y)), labels=y if classes else None, groups=groups)
    samples.covariates = known.columns if known else {}
    samples.mark_incomplete(presence(aligned.arrays))
    usable, scores, held_out = aligned.having(1), [], []
    for fold in range(min(N_FOLDS, len(y) if groups is None else len(set(groups)))):
        test = split(samples, fold) == "test"
        train, test = usable & ~test, usable & test & ~np.isnan(values)
        if not test.any() or (train & ~np.isnan(values)).sum() < 3:
            continue
        model = clone(predictor).fit(
            dict(zip(names, aligned.rows(train), strict=True)),
            y[train],
            groups=None if groups is None else groups[train],
            covariates=known and known[train],
        )
        arrays = model._new(aligned.rows(test), known and known[test], fewest=1)
        found = _predictions(model, arrays, names)
        for name, own in found.items():
            if classes:  # the training rows may lack a class
                own = (
                    pd.DataFrame(own, columns=model.classes_)
                    .reindex(columns=classes, fill_value=0)
                    .to_numpy()
                )
                found[name] = own
            for metric, score in (CLASS_SCORES if classes else NUMBER_SCORES).items():
                scores.append((name, metric, fold, score(values[test], own, values[train])))
        chosen = found[CHOSEN]
        predicted = np.array(classes, object)[chosen.argmax(axis=1)] if classes else chosen[:, 0]
        held_out += [
            (row, fold, *pair)
            for row, *pair in zip(np.flatnonzero(test), y[test], predicted, strict=True)
        ]
    return Assessment(
        pd.DataFrame(scores, columns=["candidate", "metric", "fold", "value"]),
        pd.DataFrame(sorted(held_out), columns=["row", "fold", "truth", "prediction"]),
    )


def _predictions(model: Predictor, arrays: list[Any], names: list[str]) -> dict[str, np.ndarray]:
    features, found = model._features(arrays), {CHOSEN: model._predicted(arrays)}
    for v, name in enumerate(names if 2 < len(names) <= _MOST_LEFT_OUT else []):
        fewer = [np.broadcast_to(np.nan, x.shape) if i == v else x for i, x in enumerate(arrays)]
        found[f"{CHOSEN}, without {name}"] = model._predicted(fewer)
    numbers = {SINGLE: model.best_single_, COMBINED: model.best_combined_}
    for number, candidate in enumerate(model.candidates_):
        if len(candidate.views) in (1, len(names)):
            numbers[model.describe(candidate)] = number
    return found | {k: model._by(n, arrays, features) for k, n in numbers.items() if n is not None}
