"""Which methods did best, and which cannot be told from them, in plain words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from commonview.evaluation.selection import PROTOCOLS, half_width
from commonview.reporting.results import SPLIT_TITLES, Results, describe_point

FAR = 0.5  # a subspace distance, for an angle of 60°
_ACCURACIES = ("classifier_accuracy", "svm_accuracy", "spectral_accuracy", "kmeans_accuracy")
_NO_SKILL = {"auc": 0.5, "r2": 0.0, "kmeans_ari": 0.0, "mean": 0.0, "first": 0.0}


@dataclass
class Ranking:
    """Of each method's best setting, at one point of the dataset's grid."""

    heading: str
    rows: pd.DataFrame  # best first, with a `name`
    level: int  # so many of the first cannot be told apart
    failure: str  # why there is nothing to rank

    def sentence(self) -> str:
        best, *others = self.rows.to_dict("records")
        if self.failure:
            who = "the score is" if not others else "the best score is"
            return f"{self.heading}: {self.failure}; {who} {interval(best)}."
        if not others:
            return f"{self.heading}: {best['name']} has {interval(best)}."
        if best["runs"] < 2:
            return (
                f"{self.heading}: {best['name']} has the best score, {interval(best)}, but one run "
                "cannot tell methods apart."
            )
        close = [f"{row['name']} ({row['mean']:.3f})" for row in others[: self.level - 1]]
        if not close:
            return (
                f"{self.heading}: {best['name']} did best, with {interval(best)}. It is clearly "
                f"ahead of the next, {others[0]['name']} ({others[0]['mean']:.3f})."
            )
        rest = [row["name"] for row in others[len(close) :]]
        who = f"The other {len(rest)}" if len(rest) > 3 else listed(rest or [""])
        behind = f" {who} {'are' if rest[1:] else 'is'} clearly behind." * bool(rest)
        return (
            f"{self.heading}: {best['name']} has the best mean, {interval(best)}, but "
            f"{listed(close)} cannot be told from it.{behind}"
        )


def interval(row: Any) -> str:
    digits = 3 if abs(row["mean"]) < 100 else 0
    small = "g" if 0 < abs(row["mean"]) < 0.001 else "f"
    values = [row["mean"], row["ci95"]][: 1 + int(row["runs"] > 1)]
    return " ± ".join(f"{value:.{digits}{small}}" for value in values)


def listed(items: Iterable[Any]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def differs(gaps: pd.Series, overlap: float) -> bool:
    """Whether paired differences are beyond chance."""
    gaps = gaps.dropna()
    return len(gaps) > 1 and abs(gaps.mean()) > half_width(gaps.std(), len(gaps), overlap)


def rankings(results: Results, metric: str, split: str | None = None) -> list[Ranking]:
    rows = results.on_split(split).query("metric == @metric and failed == 0 and view != 'factors'")
    if "selection" in rows:
        rows = rows[rows["selection"] != "reported"]
    axes, about, found = results.study.dataset_axes, results.study.metrics[metric], []
    for _, group in rows.groupby(axes, sort=False) if axes else [((), rows)] * bool(len(rows)):
        ranked = group.sort_values("mean", ascending=not about.higher_is_better, kind="stable")
        ranked = ranked.drop_duplicates("method")
        ranked = ranked.assign(name=[_name(results, row) for _, row in ranked.iterrows()])
        best, *others = (_values(results, row) for _, row in ranked.iterrows())
        # A method that is ahead of one that cannot be told from the best is not called behind.
        close = [i for i, own in enumerate(others, 1) if not differs(best - own, results.overlap)]
        first = ranked.iloc[0]
        place = describe_point({axis: first[axis] for axis in axes})
        heading = f"{about.title}, on {SPLIT_TITLES[first['split']]}{f' at {place}' * bool(place)}"
        found.append(Ranking(heading, ranked, max(close, default=0) + 1, _failure(results, first)))
    return found


def _failure(results: Results, best: pd.Series) -> str:
    target = results.study.metrics[best["metric"]].target
    module, _, name = target.removeprefix("commonview.evaluation.").partition(":")
    if module == "subspace":
        return "no method comes near the truth, which is at 0 of a possible 1" * bool(
            best["mean"] > FAR
        )
    if not target.startswith("commonview."):
        return ""
    chance = _NO_SKILL.get(name)
    if name in (*_ACCURACIES, "balanced_accuracy"):
        point = {axis: best[axis] for axis in results.study.dataset_axes}
        run = next(
            r
            for r in results.study.runs
            if all(str(r.axes[a]) == str(v) or r.axes[a] == v for a, v in point.items())
        )
        labels = results.data(run).samples.labels
        shares = pd.Series(labels[labels != ""]).value_counts(normalize=True)
        chance = 1 / len(shares) if name == "balanced_accuracy" else shares.max()
    if chance is None or best["mean"] - np.nan_to_num(best["ci95"]) > chance:
        return ""
    return f"no method is clearly above chance, which is {chance:.3g}"


def _name(results: Results, row: pd.Series) -> str:
    own = [axis for axis in results.shown_axes if axis not in results.study.dataset_axes]
    point = describe_point({axis: row[axis] for axis in own})
    name = row["series"].removesuffix(f", {PROTOCOLS.get(row.get('selection'))}")
    return name + f" [{point}]" * bool(point)


def _values(results: Results, row: pd.Series) -> pd.Series:
    """A row of the summary, by seed."""
    runs = results.runs
    keys = [key for key in results.summary if key in runs]
    same = np.all([runs[k].isna() if pd.isna(row[k]) else runs[k] == row[k] for k in keys], axis=0)
    return runs[same].set_index("seed")["value"]
