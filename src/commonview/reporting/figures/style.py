"""The look that all figures share. Series differ in marker and in colour-blind-safe colour."""

import math
from typing import Any

import seaborn as sns
from matplotlib.figure import Figure

COLOURS = [sns.color_palette("colorblind")[i] for i in (0, 1, 2, 3, 4, 9, 5, 7, 8, 6)]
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
        figure.legend(entries.values(), entries.keys(), loc="outside right center", **options)


def short(text: str, limit: int = 24) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
