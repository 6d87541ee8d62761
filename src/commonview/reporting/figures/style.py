"""The look that all figures share. Series differ in marker and in colour-blind-safe colour."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import colormaps
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from commonview.methods.covariates import are_codes
from commonview.policy.table import spell

COLOURS = [sns.color_palette("colorblind")[i] for i in (0, 1, 2, 3, 4, 9, 5, 7, 8, 6)]
MAX_CLASSES = 12
MARKERS = "os^DvP*X<>h"
STYLE: Any = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=1.1),
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a "$" in a user's name is a dollar sign
    "pdf.fonttype": 42,
}


def look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def panels(
    count: int,
    columns: int = 3,
    size: tuple[float, float] = (3.4, 2.9),
    extra: float = 0,
    **options: Any,
) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes, and `extra` inches of width for a legend."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((size[0] * columns + extra, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def legend(figure: Figure, **options: Any) -> None:
    """One legend, right of the panels, with each label once."""
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if entries:
        box = figure.legend(entries.values(), entries.keys(), loc="outside right center", **options)
        for handle in box.legend_handles:
            if isinstance(handle, PathCollection):
                handle.set_sizes([36])


def short(text: str, limit: int = 24) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def distinct(names: Iterable[Any], limit: int = 24) -> list[str]:
    """Short labels that still differ: a long name shows where it parts from its nearest."""
    texts = list(map(str, names))
    found = []
    for text in texts:
        common = max((_common_start(text, other) for other in texts if other != text), default=0)
        if len(text) <= limit or common < limit // 2:
            found.append(short(text, limit))
        else:
            head = limit // 4
            start = max(min(common - limit // 3, len(text) - limit + head + 1), head)
            found.append(f"{text[:head]}…{short(text[start:], limit - head - 1)}")
    counts = Counter(found)
    return [label + f" ({i})" * (counts[label] > 1) for i, label in enumerate(found, 1)]


def _common_start(a: str, b: str) -> int:
    return next(
        (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )


def as_classes(name: str, values: np.ndarray) -> pd.Series | None:
    """A column as its commonest classes, with "" for the rest; None if it is a measurement."""
    column = pd.Series(values)
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(float)
        if column.nunique() > 2 and not are_codes(name, numbers):
            return None
        column = pd.Series(spell(numbers))
    common = column[column != ""].value_counts().index[:MAX_CLASSES]
    return column.where(column.isin(common), "")


def scatter(ax: Any, x: Any, y: Any, column: tuple[str, np.ndarray] | None) -> None:
    """Points coloured by a named column. `legend` then lists its classes."""
    style = {"s": float(np.clip(4000 / max(len(x), 1), 2, 26)), "linewidths": 0, "rasterized": True}
    if column is None:
        ax.scatter(x, y, **style, **look(0))
    elif (classes := as_classes(*column)) is None:
        colours = colormaps["viridis"].with_extremes(bad="0.8")
        points = ax.scatter(x, y, c=column[1], cmap=colours, plotnonfinite=True, **style)
        ax.figure.colorbar(points, ax=ax, label=short(column[0]), shrink=0.8)
    else:
        if (rest := (classes == "").to_numpy()).any():
            ax.scatter(x[rest], y[rest], c="0.8", label="other or none", **style)
        levels = sorted(set(classes) - {""})
        for i, (level, label) in enumerate(zip(levels, distinct(levels), strict=True)):
            own = (classes == level).to_numpy()
            ax.scatter(x[own], y[own], label=f" {label}", **style, **look(i))
