"""The top features' values, with features and samples each ordered by a clustering."""

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from commonview.reporting.figures.style import as_classes, distinct, legend, look, short
from commonview.reporting.results import Results

_LIMIT = 2.5  # standard deviations


def draw(results: Results) -> Figure:
    table = results.plotted("top_features")
    figure = Figure((9, 1.9 + 0.17 * len(table)), layout="constrained")
    heights = [0.6, 0.2, 0.17 * len(table) + 0.3]
    tree, strip, ax = figure.subplots(3, 1, height_ratios=heights)
    values = table.fillna(0).clip(-_LIMIT, _LIMIT).to_numpy()
    rows, columns = (hierarchy.linkage(x, "ward") for x in (values, values.T))
    table = table.iloc[hierarchy.leaves_list(rows), hierarchy.leaves_list(columns)]
    hierarchy.dendrogram(columns, ax=tree, no_labels=True, link_color_func=lambda _: "0.4")
    for lines in tree.collections:
        lines.set_linewidth(0.6)
    ax.set_facecolor("0.6")
    image = ax.imshow(
        table, "RdBu_r", aspect="auto", vmin=-_LIMIT, vmax=_LIMIT, interpolation="none"
    )
    figure.colorbar(
        image, ax=ax, location="bottom", shrink=0.35, label="Standard deviations from the mean"
    )
    views = dict(zip(own := table.index.unique(0), distinct(own, 14), strict=True))
    labels = zip(
        distinct(table.index.get_level_values(1), 30), table.index.get_level_values(0), strict=True
    )
    ax.set_yticks(range(len(table)), [f"{name} · {views[view]}" for name, view in labels], size=7)
    ax.set(xticks=[], xlabel=f"{table.shape[1]:,} samples")
    for name, column in list(results.metadata.items())[:1]:
        places = (
            results.plotted("samples").reset_index().set_index("id").loc[table.columns, "index"]
        )
        if (classes := as_classes(name, column)) is None:
            strip.imshow(column[None, places], aspect="auto", interpolation="none")
        else:
            levels = sorted(set(classes) - {""})
            for i, (level, label) in enumerate(zip(levels, distinct(levels), strict=True)):
                at = np.flatnonzero(classes.iloc[places] == level)
                strip.bar(at, 1, 1, color=look(i)["color"], linewidth=0, label=f" {label}")
            legend(figure, title=short(name))
        strip.text(
            -0.01, 0.5, short(name), transform=strip.transAxes, ha="right", va="center", size=8
        )
    strip.set_xlim(ax.get_xlim())
    tree.axis("off")
    strip.axis("off")
    return figure
