"""All samples on the real components of the model of all rows."""

from itertools import batched

import numpy as np
from matplotlib.figure import Figure

from commonview.reporting.figures.style import legend, panels, scatter, short
from commonview.reporting.results import Results

MAX_COMPONENTS = 12


def component_pairs(results: Results) -> list[tuple[int, ...]]:
    """Each real component once. An odd last one is set against the first, if there is another."""
    shown = results.shown_components(MAX_COMPONENTS, 2)
    return [pair if pair[1:] or not shown[1:] else (shown[0], *pair) for pair in batched(shown, 2)]


def draw(results: Results) -> Figure:
    scores, pairs = results.plotted("samples"), component_pairs(results)
    column = next(iter(results.metadata.items()), None)
    figure, plots = panels(len(pairs), 3, (3.4, 3.1), extra=1.3)
    for ax, pair in zip(plots, pairs, strict=True):
        x, *y = (scores[f"component_{j}"].to_numpy() for j in pair)
        scatter(ax, x, y[0] if y else np.arange(len(x)), column)
        ax.set_xlabel(results.component_title(pair[0]))
        ax.set_ylabel(results.component_title(pair[1]) if y else "Sample")
    legend(figure, title=column and short(column[0]))
    return figure
