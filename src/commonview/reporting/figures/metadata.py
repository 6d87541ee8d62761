"""Each real component against the column of the metadata that it follows most."""

import numpy as np
from matplotlib.figure import Figure

from commonview.reporting.figures.style import as_classes, distinct, look, panels, short
from commonview.reporting.results import Results

MAX_COMPONENTS = 9


def draw(results: Results) -> Figure:
    scores, shown = results.plotted("samples"), results.shown_components(MAX_COMPONENTS)
    follows = results.of_leader("follows").query(
        "kind in ['label', 'outcome', 'group', 'metadata']"
    )
    figure, plots = panels(len(shown), 3, (3.4, 3.1))
    style = {"s": float(np.clip(3000 / len(scores), 2, 20)), "linewidths": 0, "rasterized": True}
    for ax, j in zip(plots, shown, strict=True):
        z, own = scores[f"component_{j}"].to_numpy(), follows[follows["component"] == j]
        ax.set_ylabel(results.component_title(j))
        if own.empty:
            ax.set(title="No column to compare with", xticks=[], yticks=[])
            continue
        best = own.loc[own["share"].idxmax()]
        values = results.metadata[best["name"]]
        if (classes := as_classes(best["name"], values)) is None:
            ax.scatter(values, z, **style, **look(0))
        else:
            levels = sorted(
                set(classes) - {""}, key=lambda text: (len(text) * text.isdigit(), text)
            )
            for i, level in enumerate(levels):
                inside = z[classes == level]
                across = i + np.random.default_rng(0).uniform(-0.25, 0.25, len(inside))
                ax.scatter(across, inside, **style, **look(i))
            ax.set_xticks(range(len(levels)), distinct(levels, 16), rotation=35, ha="right")
        ax.set(title=f"{best['share']:.0%} of its variance", xlabel=short(best["name"], 36))
    return figure
