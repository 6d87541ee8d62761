"""The features that drive the first components."""

import numpy as np
from matplotlib.figure import Figure

from commonview.limits import LEVEL
from commonview.reporting.figures.style import COLOURS, distinct, panels, short
from commonview.reporting.results import Results

MAX_COMPONENTS, MAX_FEATURES = 3, 10


def draw(results: Results) -> Figure:
    label = results.leading_method()
    real, shown = results.real, results.shown_components(MAX_COMPONENTS)
    table = results.answer("loadings").query("method == @label")
    table = table[table["component"].isin(shown)]
    parts = results.answer("parts").query("method == @label").set_index(["view", "component"])
    groups = list(table.groupby(["view", "component"]))
    figure, plots = panels(max(len(groups), 1), max(table["component"].nunique(), 1), (3.6, 2.8))
    for ax, ((view, component), rows) in zip(plots, groups, strict=False):
        top = rows.loc[rows["loading"].abs().nlargest(MAX_FEATURES).index]
        places = np.arange(len(top))
        ax.hlines(places, top["low"], top["high"], color=COLOURS[0])
        fill = [COLOURS[0] if driver else "white" for driver in top["driver"]]
        ax.scatter(top["loading"], places, facecolors=fill, edgecolors=[COLOURS[0]], zorder=3)
        ax.axvline(0, color="0.7", linewidth=0.8)
        ax.set_yticks(places, distinct(top["feature"]))
        ax.set(
            title=f"{short(view)}, component {component}"
            + _caveat(component in real, parts["p_value"][view, component]),
            xlabel=f"Loading ({results.title(label)})",
            xlim=(-1.05, 1.05),
            ylim=(len(top) - 0.5, -0.5),
        )
    return figure


def _caveat(is_real: bool, part: float) -> str:
    if np.isnan(part):
        return "\n(not tested)"
    if not is_real:
        return "\n(not significant)"
    return "\n(not shown to share it)" if part > LEVEL else ""
