"""One view's score against another's, for each real component."""

from matplotlib.figure import Figure

from commonview.reporting.figures.style import distinct, legend, panels, scatter, short
from commonview.reporting.results import Results

MAX_COMPONENTS = 9


def draw(results: Results) -> Figure:
    scores, views = results.plotted("samples"), distinct(results.data().widths)
    shown = [j for j in results.shown_components(MAX_COMPONENTS) if f"view_0_{j}" in scores]
    column = next(iter(results.metadata.items()), None)
    figure, plots = panels(max(len(shown), 1), 3, (3.4, 3.1), extra=1.3)
    for ax, j in zip(plots, shown, strict=False):
        a, b = results.closest_views(j)
        scatter(ax, scores[f"view_{a}_{j}"].to_numpy(), scores[f"view_{b}_{j}"].to_numpy(), column)
        ax.set(title=results.component_title(j), xlabel=views[a], ylabel=views[b])
    legend(figure, title=column and short(column[0]))
    return figure
