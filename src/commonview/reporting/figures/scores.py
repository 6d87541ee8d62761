"""Each method's scores: against the grid if there is one, otherwise side by side."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from commonview.reporting.figures.style import legend, look, panels
from commonview.reporting.results import AXIS_TITLES, SPLIT_TITLES, Results, describe_point


def draw(results: Results) -> Figure:
    rows = results.headline.query("view != 'factors'")
    axes = [axis for axis in results.shown_axes if rows[axis].nunique() > 1]
    # A method's own axis goes on x; the dataset's then gets a row of panels per value.
    own = [axis for axis in axes if axis not in results.study.dataset_axes]
    x = next(iter(own or axes), None)
    across = [axis for axis in axes if axis != x and axis not in own]
    names = [
        ", ".join(filter(None, [row["series"], describe_point({a: row[a] for a in own[1:]})]))
        for row in rows.to_dict("records")
    ]
    rows = rows.assign(series=names)
    methods = list(results.study.methods)
    series = list(
        rows.iloc[rows["method"].map(methods.index).argsort(kind="stable")]["series"].unique()
    )
    groups = list(rows.groupby([*across, "metric"], sort=bool(across)))
    height = 2.9 if x else max(1.8, 0.9 + 0.3 * len(series))
    figure, plots = panels(
        max(len(groups), 1), 3, (3.3, height), extra=2.4 if x else 1.2, sharey=x is None
    )
    for ax, (_, group) in zip(plots, groups, strict=False):
        first = group.iloc[0]
        measure = (
            f"{results.study.metrics[first['metric']].title}\n({SPLIT_TITLES[first['split']]})"
        )
        ax.set_title(describe_point({axis: first[axis] for axis in across}))
        if x:
            against(ax, group, x, series, "ci95")
            ax.set_ylabel(measure)
            continue
        for name, row in group.groupby("series"):
            i = series.index(name)
            ax.errorbar(row["mean"], [i] * len(row), xerr=row["ci95"].fillna(0), **look(i))
        ax.set(xlabel=measure, ylim=(len(series) - 0.5, -0.5))
        ax.set_yticks(range(len(series)), series)
        ax.grid(axis="x", color="0.92")
    legend(figure)
    return figure


def against(ax: Any, rows: pd.DataFrame, x: str, series: list[str], error: str) -> None:
    """Lines over the evenly spaced values of axis `x`. A method without that axis is level."""
    ticks = sorted(rows[x].dropna().unique())
    for i, name in enumerate(series):
        own = rows[rows["series"] == name].sort_values(x)
        if own.empty:
            continue
        if own[x].isna().all():
            mean, spread = own["mean"].iloc[0], np.nan_to_num(own[error].iloc[0])
            ax.axhline(mean, linestyle="--", color=look(i)["color"], label=name)
            ax.axhspan(mean - spread, mean + spread, color=look(i)["color"], alpha=0.1, linewidth=0)
        else:
            dodge = 0.25 * (i / max(len(series) - 1, 1) - 0.5)
            places = own[x].map(ticks.index) + dodge
            ax.errorbar(
                places, own["mean"], own[error].fillna(0), label=name, elinewidth=0.8, **look(i)
            )
    ax.set_xticks(range(len(ticks)), [f"{t:g}" if not isinstance(t, str) else t for t in ticks])
    ax.set_xlabel(AXIS_TITLES.get(x, x))
