"""Each method's first two components, coloured by label."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from commonview.methods.views import presence
from commonview.reporting.figures.style import legend, look, panels, short
from commonview.reporting.results import Results

MAX_POINTS, MAX_CLASSES = 2000, 12


def draw(results: Results) -> Figure:
    runs = results.examples()
    figure, plots = panels(len(runs), 2 if len(runs) == 4 else 3, (3.1, 3.0), extra=1.3)
    scored = results.metrics["view"]
    for ax, run in zip(plots, runs, strict=True):
        stored = results.embeddings(run)
        notes = stored.samples.notes
        # Show the embedding that the study scores.
        views = (
            [v for v in notes["views"] if (scored == v).any()][:1]
            if not (scored == "shared").any()
            else []
        )
        views = views or (["shared"] if "shared" in stored.widths else notes["views"])
        data = stored.read(stored.splits[-1], views, MAX_POINTS)
        data = data.rows(presence(list(data.views.values())).all(axis=0))
        z = np.hstack(list(data.views.values()))
        if notes["raw"] and min(z.shape) > 2:
            z = PCA(2, random_state=0).fit_transform(z)
        y = z[:, 1] if z.shape[1] > 1 else np.arange(len(z))
        size = float(np.clip(4000 / max(len(z), 1), 5, 30))
        if data.labels is None:
            ax.scatter(z[:, 0], y, size, linewidths=0, **look(0))
        else:
            common = sorted(
                pd.Series(stored.samples.labels)
                .value_counts()
                .index.drop("", errors="ignore")[:MAX_CLASSES]
            )
            if (rest := ~np.isin(data.labels, common)).any():
                ax.scatter(z[rest, 0], y[rest], size, "0.8", linewidths=0, label="other or none")
            for i, label in enumerate(common):
                own = data.labels == label
                ax.scatter(
                    z[own, 0],
                    y[own],
                    size,
                    linewidths=0,
                    label=f" {short(label)}",
                    rasterized=True,
                    **look(i),
                )
        title = results.describe(run) + " (collapsed)" * (notes["status"] != "ok")
        ax.set(
            title=title, xlabel="Component 1", ylabel="Component 2" if z.shape[1] > 1 else "Sample"
        )
    legend(figure, title="Label", markerscale=(40 / size) ** 0.5)
    return figure
