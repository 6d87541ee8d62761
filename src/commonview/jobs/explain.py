"""Test and explain a model of all of a user's rows."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from commonview.datasets.store import Stored
from commonview.evaluation import loadings
from commonview.evaluation.significance import permutation_test
from commonview.files import atomic
from commonview.jobs.devices import device_for
from commonview.methods.storage import load
from commonview.study import paths

MAX_ROWS = 100_000


def run(spec: dict, options: dict) -> None:
    model, data = load(spec["model"]), Stored(spec["data"]).read(max_rows=MAX_ROWS)
    views = list(data.views.values())
    shared = model.transform(views)
    components = np.arange(1, shared.shape[1] + 1)
    groups = None if data.groups is None else data.groups.astype(str)
    with device_for(options) as device:
        estimator = clone(model).set_params(**{"device": device} if options["deep"] else {})
        test = permutation_test(estimator, views, spec["permutations"], groups=groups)
        if hasattr(estimator, "n_init"):  # resampling moves a loading far more than the start does
            estimator.set_params(n_init=1, tol=max(estimator.tol, 1e-6))
        refits = loadings.bootstrap(estimator, views, shared, groups, spec["bootstrap"])
    features = loadings.feature_scores(views)
    found = np.vstack(loadings.loadings(features, shared))
    low, high = np.percentile(refits, [5, 95], axis=0)
    names = [(view, feature) for view in data.views for feature in data.features[view]]
    tables = {
        "significance": pd.DataFrame(
            {
                "component": np.arange(1, len(test.p_values) + 1),
                "correlation": test.correlations,
                "p_value": test.p_values,
                "held_out": test.n_held_out,
            }
        ).assign(status="collapsed" if getattr(model, "collapsed_", None) else "ok"),
        "loadings": pd.DataFrame(names, columns=["view", "feature"])
        .merge(pd.Series(components, name="component"), how="cross")
        .assign(
            loading=found.ravel(),
            low=low.ravel(),
            high=high.ravel(),
            stability=(refits * found > 0).mean(axis=0).ravel(),
        ),
        "variance": pd.Series(list(data.views), name="view")
        .to_frame()
        .merge(pd.Series(components, name="component"), how="cross")
        .assign(variance_explained=loadings.variance_explained(features, shared).ravel()),
    }
    for name, table in tables.items():
        with atomic(paths.explanation_file(spec["key"], name)) as scratch:
            table.to_parquet(scratch)
