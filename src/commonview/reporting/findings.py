"""What a study found, in plain words."""

import numpy as np
import pandas as pd

from commonview.datasets.store import Stored
from commonview.evaluation.selection import half_width
from commonview.registry import METHODS, METRICS
from commonview.reporting.results import LEVEL, SPLIT_TITLES, STABLE, Results, describe_point


def findings(results: Results) -> list[str]:
    lines = _components(results) if results.study["finals"] else []
    metrics = results.study["metrics"]
    labelled = [name for name in metrics if METRICS[name].needs == "labels"]
    for metric in dict.fromkeys(
        [metrics[0], *labelled[:1]] if results.study["finals"] else (labelled or metrics)[:1]
    ):
        lines += _best(results, metric)
    collapsed = results.metrics.query("status != 'ok'").groupby("method")["fit"].nunique()
    for label, count in collapsed.items():
        lines.append(
            f"{count} fits of {results.title(str(label))} collapsed and have no score. Weaken "
            "its penalties."
        )
    return lines


def _components(results: Results) -> list[str]:
    label = results.leading_method()
    test = results.answer("significance").query("method == @label")
    if test["p_value"].isna().all():
        return [f"{results.title(label)} collapsed on all rows, so its components were not tested."]
    real = test[test["p_value"] <= LEVEL]
    how = f"{results.title(label)}, tested on {test['held_out'].iloc[0]} held-out samples"
    if real.empty:
        return [
            "There is no evidence that the views share anything (p = "
            f"{test['p_value'].iloc[0]:.2g}; {how}). "
            "A weak link could still go unseen with this many samples or groups."
        ]
    count = f"{len(real)} component{'s' * (len(real) > 1)}"
    more = " That is all that were fitted, so raise n_components to look for more." * (
        len(real) == len(test)
    )
    lines = [
        f"The views share at least {count} (p ≤ {real['p_value'].max():.2g}; {how}). "
        f"Held-out correlation: {', '.join(f'{r:.2f}' for r in real['correlation'])}.{more}"
    ]
    loadings = results.answer("loadings").query(f"method == @label and stability >= {STABLE}")
    for component in real["component"][:3]:
        own = loadings[loadings["component"] == component]
        top = (
            own.loc[own["loading"].abs().sort_values(ascending=False).index].groupby("view").head(3)
        )
        drivers = "; ".join(
            f"{', '.join(rows['feature'])} in {view}" for view, rows in top.groupby("view")
        )
        lines.append(
            f"Component {component} is driven by "
            f"{drivers or 'no feature that is stable under resampling'}."
        )
    return lines


def _best(results: Results, metric: str) -> list[str]:
    rows = results.headline.query("metric == @metric and failed == 0 and view != 'factors'")
    if "selection" in rows:
        rows = rows[rows["selection"] != "reported"]
    axes = results.study["dataset_axes"]
    lines = []
    for _, group in rows.groupby(axes, sort=False) if axes else [((), rows)] * bool(len(rows)):
        ranked = group.sort_values(
            "mean", ascending=not METRICS[metric].higher_is_better, kind="stable"
        )
        best = ranked.iloc[0]
        place = describe_point({axis: best[axis] for axis in axes})
        line = (
            f"{METRICS[metric].title} on "
            f"{SPLIT_TITLES[best['split']]}{f' at {place}' * bool(place)}: "
        )
        line += f"{_name(results, best)} did best, with {best['mean']:.3f}"
        line += f" ± {best['ci95']:.3f} (95% interval)." if best["runs"] > 1 else " in one run."
        others = ranked[ranked["method"] != best["method"]]
        baselines = others[
            [METHODS[results.study["methods"][m]].baseline for m in others["method"]]
        ]
        for _, rival in pd.concat([others[:1], baselines[:1]]).drop_duplicates("method").iterrows():
            line += (
                f" {_name(results, rival)} has {rival['mean']:.3f}{_verdict(results, best, rival)}."
            )
        if metric == "classifier_accuracy":
            labels = Stored(results.study["runs"][0]["data"]).samples.labels
            share = pd.Series(labels[labels != ""]).value_counts(normalize=True).max()
            line += f" Always guessing the commonest label gives {share:.3f}."
        lines.append(line)
    return lines


def _name(results: Results, row: pd.Series) -> str:
    point = describe_point(
        {a: row[a] for a in results.shown_axes if a not in results.study["dataset_axes"]}
    )
    return row["series"] + f" ({point})" * bool(point)


def _verdict(results: Results, first: pd.Series, second: pd.Series) -> str:
    """Whether the paired difference between two rows of the summary is beyond chance."""
    keys = [key for key in results.summary if key in results.runs]

    def values(row: pd.Series) -> pd.Series:
        runs = results.runs
        same = np.all(
            [runs[k].isna() if pd.isna(row[k]) else runs[k] == row[k] for k in keys], axis=0
        )
        return runs[same].set_index("seed")["value"]

    gaps = values(first) - values(second)
    if len(gaps) < 2:
        return ""
    clear = abs(gaps.mean()) > half_width(gaps.std(), len(gaps), results.overlap)
    return ", clearly behind" if clear else ", too close to call"
