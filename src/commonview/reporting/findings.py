"""What a study found, in plain words."""

import numpy as np
import pandas as pd

from commonview.evaluation.explanation import Explanation
from commonview.evaluation.selection import half_width
from commonview.reporting.results import SPLIT_TITLES, Results, describe_point
from commonview.reporting.tables import mean_ranks
from commonview.reporting.verdicts import verdicts
from commonview.study import paths


def findings(results: Results) -> list[str]:
    lines = _components(results) if results.study.finals else []
    lines += _ranking(results) if "set" in results.study.dataset_axes else []
    metrics = list(results.study.metrics)
    labelled = [name for name in metrics if results.study.metrics[name].needs == "labels"]
    for metric in dict.fromkeys(
        [metrics[0], *labelled[:1]] if results.study.finals else (labelled or metrics)[:1]
    ):
        lines += _best(results, metric)
    collapsed = results.metrics.query("status != 'ok'").groupby("method")["fit"].nunique()
    for label, count in collapsed.items():
        advice = " Weaken its penalties." * results.study.kinds[str(label)].deep
        lines.append(
            f"{count} fits of {results.title(str(label))} collapsed and have no score.{advice}"
        )
    return lines


def _components(results: Results) -> list[str]:
    label = results.leading_method()
    tables = (results.answer(table) for table in paths.ANSWERS)
    found = Explanation(*(table[table["method"] == label] for table in tables))
    if (found.significance["status"] != "ok").any():
        return [f"{results.title(label)} collapsed on all rows, so its components were not tested."]
    covariates = list(results.data().samples.covariates)
    lines = verdicts(found, results.title(label), covariates)
    if results.sparse_rescue():
        first = results.title(results.study.finals[0].method)
        lines.append(
            f"{first} weighs all features, and has no significant component. "
            f"{results.title(label)} was the second look, for a link among a few."
        )
    return lines


def _ranking(results: Results) -> list[str]:
    """For a dataset that is a collection of benchmarks."""
    count, ranks = results.metrics["set"].nunique(), mean_ranks(results)
    if count < 2 or len(ranks) < 2:
        return []
    each = (f"{name} ({rank:.2f})" for name, rank in ranks.iloc[:3, [0, 2]].to_numpy())
    return [
        f"Over the {count} sets, the best mean ranks by {ranks.columns[1]} are those of "
        f"{', '.join(each)}, among {len(ranks)} methods."
    ]


def _best(results: Results, metric: str) -> list[str]:
    rows = results.headline.query("metric == @metric and failed == 0 and view != 'factors'")
    if "selection" in rows:
        rows = rows[rows["selection"] != "reported"]
    axes = results.study.dataset_axes
    lines = []
    for _, group in rows.groupby(axes, sort=False) if axes else [((), rows)] * bool(len(rows)):
        ranked = group.sort_values(
            "mean", ascending=not results.study.metrics[metric].higher_is_better, kind="stable"
        )
        best = ranked.iloc[0]
        place = describe_point({axis: best[axis] for axis in axes})
        line = (
            f"{results.study.metrics[metric].title} on "
            f"{SPLIT_TITLES[best['split']]}{f' at {place}' * bool(place)}: "
        )
        verb = "did best, with" if len(ranked) > 1 else "has"
        line += f"{_name(results, best)} {verb} {best['mean']:.3f}"
        line += f" ± {best['ci95']:.3f} (95% interval)." if best["runs"] > 1 else " in one run."
        others = ranked[ranked["method"] != best["method"]]
        baselines = others[[results.study.kinds[m].baseline for m in others["method"]]]
        for _, rival in pd.concat([others[:1], baselines[:1]]).drop_duplicates("method").iterrows():
            line += (
                f" {_name(results, rival)} has {rival['mean']:.3f}{_verdict(results, best, rival)}."
            )
        if metric == "classifier_accuracy":
            labels = results.data().samples.labels
            share = pd.Series(labels[labels != ""]).value_counts(normalize=True).max()
            line += f" Always guessing the commonest label gives {share:.3f}."
        lines.append(line)
    return lines


def _name(results: Results, row: pd.Series) -> str:
    point = describe_point(
        {a: row[a] for a in results.shown_axes if a not in results.study.dataset_axes}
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
