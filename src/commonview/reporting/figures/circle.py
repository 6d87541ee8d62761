"""The correlation circle: the strongest features' loadings on two components."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from commonview.reporting.figures.style import distinct, legend, look, panels
from commonview.reporting.results import Results

MAX_FEATURES, MAX_NAMED = 150, 14  # of each view, and in all
_APART = (0.42, 0.075)  # how far two names must be, across or down


def draw(results: Results) -> Figure:
    shown, table = results.shown_components(2, 2), results.plotted("loadings")
    figure, (ax,) = panels(1, size=(5.2, 4.8), extra=1.2)
    named: list[tuple[float, str, np.ndarray]] = []
    views = list(table.groupby("view", sort=False))
    for i, ((_, rows), view) in enumerate(zip(views, distinct(v for v, _ in views), strict=True)):
        own = [rows[rows["component"] == j] for j in shown]
        points = np.column_stack([*(each["loading"] for each in own), np.zeros(len(own[0]))])[:, :2]
        top = np.argsort(-np.hypot(*points.T))[:MAX_FEATURES]
        ax.scatter(*points[top].T, 14, linewidths=0, alpha=0.7, label=f" {view}", **look(i))
        named += [(rank, own[0]["feature"].iloc[j], points[j]) for rank, j in enumerate(top[:60])]
    placed: dict[tuple[float, float], str] = {}
    for _, name, point in sorted(named, key=lambda each: each[0]):
        if len(placed) < MAX_NAMED and all((np.abs(point - p) > _APART).any() for p in placed):
            placed[point[0], point[1]] = name
    for place, label in zip(placed, distinct(placed.values(), 18), strict=True):
        ax.annotate(label, place, (0, 3), textcoords="offset points", ha="center", fontsize=7)
    for radius in (0.5, 1):
        ax.add_patch(Circle((0, 0), radius, fill=False, color="0.75", linewidth=0.8))
    ax.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15), xlabel=results.component_title(shown[0]))
    ax.set_ylabel(results.component_title(shown[1]) if shown[1:] else "")
    legend(figure, title="View")
    return figure
