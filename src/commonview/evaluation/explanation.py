"""Everything that the report says about one model's components."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from commonview.errors import InputError, NotTestableError, PluginError
from commonview.evaluation import follows, loadings
from commonview.evaluation.drivers import FALSE_DISCOVERIES, q_values
from commonview.evaluation.samples import Samples
from commonview.evaluation.significance import MOST_HELD_OUT, PermutationResult, assess, untested
from commonview.limits import LEVEL
from commonview.methods.base import Estimator
from commonview.methods.gfa import GFA
from commonview.methods.parafac2 import Alternating
from commonview.methods.views import Views


@dataclass(frozen=True)
class Explanation:
    """Tables in which `component` counts the columns of the model's embedding from 1.

    Attributes
    ----------
    significance : DataFrame
        Each component's held-out `correlation` and `p_value`, and a `note` if it has none.
        `missed` is the p-value of a link between the views that the model has no component for.
    parts : DataFrame
        The `p_value` of each view's part in each component.
    loadings : DataFrame
        Each feature's correlation with each component, whether it is a `driver`, and its `q_value`.
        `low`, `high` and `stability` are its range and the share of refits that keep its sign.
        `SparseCCA` adds its `weight` and `selection_frequency`.
    variance : DataFrame
        The share of each view's standardised variance that a component adds to those before it, or
        `GFA`'s own shares. `scaling` is the view's.
    follows : DataFrame
        The `share` of each component's variance that a column of metadata, a view's row totals or
        missing cells, lacking a view, or the order of the rows accounts for.
    """

    significance: pd.DataFrame
    parts: pd.DataFrame
    loadings: pd.DataFrame
    variance: pd.DataFrame
    follows: pd.DataFrame


def explain(
    model: Any,
    views: Views,
    *,
    groups: Any = None,
    covariates: Any = None,
    metadata: Any = None,
    n_permutations: int = 999,
    n_bootstrap: int = 30,
) -> Explanation:
    """Test a fitted model's components, and say what drives them and what they follow.

    Parameters
    ----------
    model : estimator
        Fitted on these views and covariates.
    views : list or dict of arrays or DataFrames
    groups : array or Series, optional
    covariates : DataFrame, Series or array, optional
        Both as in `permutation_test`.
    metadata : DataFrame or Series, optional
        Columns to relate the components to.
    n_permutations : int
        The number of random flips.
    n_bootstrap : int
        The number of refits behind the loadings' ranges.

    Returns
    -------
    Explanation
    """
    if not isinstance(model, Estimator):
        raise InputError(
            f"Fit a {type(model).__name__} as commonview.Adapter(method) to explain it."
        )
    check_is_fitted(model)
    samples = Samples.of(
        model, model._in_fitted_order(views), groups, covariates, model.feature_names_
    )
    variables = [("order", "", np.flatnonzero(samples.used))]
    if metadata is not None:
        table = pd.DataFrame(samples.aligned.per_sample(metadata, "metadata"))[samples.used]
        for name, column in table.items():
            numeric = column.dtype.kind in "biuf"
            values = (
                column.to_numpy(float, na_value=np.nan)
                if numeric
                else column.astype("string").fillna("").to_numpy(object)
            )
            variables.append(("metadata", str(name), values))
    return explain_samples(model, samples, variables, n_permutations, n_bootstrap)


def explain_samples(
    model: Any,
    samples: Samples,
    variables: list[follows.Variable],
    n_permutations: int,
    n_bootstrap: int,
) -> Explanation:
    model = model._plain()
    shared = samples.embed(model)[0]
    names = model.view_names_ or [f"view_{i}" for i in range(len(samples.arrays))]
    try:
        test = assess(model, samples, n_permutations, np.random.default_rng(0))
    except (NotTestableError, PluginError) as error:
        shared, n_bootstrap = (
            (shared, n_bootstrap) if model.linear else (shared[:, :MOST_HELD_OUT], 0)
        )
        test = untested(shared.shape[1], len(names), str(error))
    order = np.argsort(test.components)
    components = {"component": np.arange(1, len(order) + 1)}
    features = loadings.feature_scores(samples.adjusted)
    significance = pd.DataFrame(components).assign(
        correlation=test.correlations[order],
        p_value=test.p_values[order],
        held_out=test.n_held_out,
        samples=len(shared),
        note=np.array(test.notes)[order],
        missed=test.missed[0] if len(test.missed) else np.nan,
    )
    by_view = _crossed(pd.DataFrame({"view": names}), components)
    views = dict(zip(names, samples.arrays, strict=True))
    return Explanation(
        significance,
        by_view.assign(p_value=test.view_p_values[order].T.ravel()),
        _crossed(_features(views, model.feature_names_), components).assign(
            **_loadings(model, samples, test, features, shared, n_bootstrap)
        ),
        by_view.assign(
            variance_explained=_variance(model, features, shared).ravel(),
            scaling=np.repeat(samples.scalings, len(order)),
        ),
        follows.follows(shared, [*variables, *follows.of_views(views)]),
    )


def _variance(model: Any, features: list[np.ndarray], shared: np.ndarray) -> np.ndarray:
    if isinstance(model, GFA):
        return model.variance_explained_
    return loadings.added_variance(features, shared)


def _crossed(table: pd.DataFrame, components: dict[str, np.ndarray]) -> pd.DataFrame:
    return table.merge(pd.DataFrame(components), how="cross")


def _features(views: Mapping[str, np.ndarray], names: Sequence[Any]) -> pd.DataFrame:
    rows = [
        (view, feature)
        for (view, x), own in zip(views.items(), names, strict=True)
        for feature in own or (f"column_{j + 1}" for j in range(x.shape[1]))
    ]
    return pd.DataFrame(rows, columns=["view", "feature"])


def _loadings(
    model: Any,
    samples: Samples,
    test: PermutationResult,
    features: list[np.ndarray],
    shared: np.ndarray,
    n_bootstrap: int,
) -> dict[str, np.ndarray]:
    each = loadings.correlated(features, shared)
    found, q = np.vstack(each), np.full((sum(map(len, each)), shared.shape[1]), np.nan)
    if test.held:
        taking_part = test.view_p_values[np.argsort(test.components)] <= LEVEL
        q = np.vstack(q_values(samples.apart, test.held, taking_part, each))
    columns = {"loading": found, "driver": q <= FALSE_DISCOVERIES, "q_value": q}
    columns |= {name: np.vstack(own) for name, own in model._feature_columns().items()}
    if n_bootstrap:
        estimator = samples.for_refits(model)
        if isinstance(estimator, Alternating):  # resampling moves a loading far more than a start
            estimator.n_init, estimator.tol = 1, max(estimator.tol, 1e-6)
        refits = loadings.bootstrap(estimator, samples.adjusted, shared, samples.units, n_bootstrap)
        low, high = np.percentile(refits, [5, 95], axis=0)
        columns |= {"low": low, "high": high, "stability": (refits * found > 0).mean(axis=0)}
    return {name: column.ravel() for name, column in columns.items()}
