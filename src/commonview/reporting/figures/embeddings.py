"""Each method's first two components, coloured by label."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from commonview.methods.views import presence
from commonview.reporting.figures.style import legend, panels, scatter
from commonview.reporting.results import Results

MAX_POINTS = 2000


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
        scatter(
            ax, z[:, 0], y, None if data.labels is None else ("Label", data.labels.astype(object))
        )
        title = results.describe(run) + " (collapsed)" * (notes["status"] != "ok")
        ax.set(
            title=title, xlabel="Component 1", ylabel="Component 2" if z.shape[1] > 1 else "Sample"
        )
    legend(figure, title="Label")
    return figure
