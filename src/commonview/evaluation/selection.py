"""Choosing among a method's settings, and summarising runs."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

PROTOCOLS = {
    "tune": "chosen on tuning rows",
    "other_seeds": "chosen on other seeds",
    "reported": "best reported score",
}


def per_run(metrics: pd.DataFrame, axes: list[str]) -> pd.DataFrame:
    """One row per run, split and metric. A metric of several single views is their mean."""
    single = ~metrics["view"].isin(["shared", "factors", "all"])
    several = metrics["view"].where(single).groupby(metrics["metric"]).transform("nunique") > 1
    runs = metrics.assign(view=metrics["view"].mask(single & several, "mean"))
    keys = ["method", *axes, "seed", "split", "metric", "view", "fit", "status"]
    return runs.groupby(keys, dropna=False, sort=False)["value"].mean().reset_index()


def select(
    runs: pd.DataFrame, axes: list[str], rule: dict[str, Any] | None, reported: str
) -> pd.DataFrame:
    """Keep, for each seed, the runs of the chosen setting. `selection` says how it was chosen."""
    if not rule:
        return runs.assign(selection="")
    searched = runs[rule["parameters"]].notna().any(axis=1)
    kept = [runs[~searched].assign(selection="")]
    fixed = ["method", *(axis for axis in axes if axis not in rule["parameters"])]
    sign = 1 if rule["higher_is_better"] else -1
    candidates = runs[searched]
    # G is another embedding of the same fit, and gets its own choice.
    for _, group in candidates.groupby(
        [*fixed, candidates["view"] == "factors"], dropna=False, sort=False
    ):
        setting = group.groupby(rule["parameters"], dropna=False, sort=False).ngroup()
        for protocol in rule["by"]:
            split = "tune" if protocol == "tune" else reported
            basis = group[(group["metric"] == rule["metric"]) & (group["split"] == split)]
            if basis.empty:
                continue
            scores = sign * basis["value"].groupby([basis["seed"], setting]).mean().unstack()
            choice = {seed: _best(scores, seed, protocol) for seed in scores.index}
            kept.append(group[setting == group["seed"].map(choice)].assign(selection=protocol))
    chosen = pd.concat(kept)
    order = pd.Categorical(chosen["method"], runs["method"].unique()).codes
    return chosen.iloc[np.argsort(order, kind="stable")]


def _best(scores: pd.DataFrame, seed: int, protocol: str) -> Any:
    """`scores` is seeds × settings. A setting with a collapsed run comes last."""
    rows = {"tune": scores.loc[[seed]], "other_seeds": scores.drop(seed), "reported": scores}[
        protocol
    ]
    return rows.mean(skipna=False).fillna(-np.inf).idxmax()


def half_width(sd: Any, runs: Any, overlap: float = 0.0) -> Any:
    """Of the 95% t interval of a mean.

    Folds of one dataset share training rows. `overlap`, the ratio of test to training rows,
    widens the interval for that (Nadeau and Bengio 2003).
    """
    return stats.t.ppf(0.975, runs - 1) * sd * np.sqrt(1 / runs + overlap)


def summarise(runs: pd.DataFrame, keys: list[str], overlap: float = 0.0) -> pd.DataFrame:
    """Mean, standard deviation, 95% interval, and how many runs did and did not give a value."""
    groups = runs.groupby([*keys, "split", "metric", "view"], dropna=False, sort=False)["value"]
    summary = groups.agg(mean="mean", sd="std", runs="count", failed="size").reset_index()
    summary["failed"] -= summary["runs"]
    summary.insert(
        len(summary.columns) - 2, "ci95", half_width(summary["sd"], summary["runs"], overlap)
    )
    return summary
