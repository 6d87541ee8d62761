"""Sample pairs from a dataset of images."""

import numpy as np
from matplotlib.figure import Figure

from commonview.datasets.store import Stored
from commonview.reporting.figures.style import panels
from commonview.reporting.results import Results, describe_point


def draw(results: Results) -> Figure:
    datasets = {run.data: run.axes for run in results.first_runs}
    figure, plots = panels(len(datasets), 1, (8, 2.1))
    for ax, (file, point) in zip(plots, datasets.items(), strict=True):
        data = Stored(results.folder / file).read("test", max_rows=300)
        labels, rows = np.unique(data.labels.astype(str), return_index=True)
        images = [x[rows].reshape(-1, *data.notes["image_shape"]) for x in data.views.values()]
        framed = np.pad(images, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=0.5)
        ax.imshow(
            np.block([list(row) for row in framed]),
            cmap="gray",
            vmin=0,
            vmax=1,
            interpolation="nearest",
        )
        height, width = framed.shape[2:]
        ax.set_xticks((np.arange(len(labels)) + 0.5) * width - 1, labels)
        ax.set_yticks(
            (np.arange(len(images)) + 0.5) * height - 1, [f"View {name}" for name in data.views]
        )
        ax.set_title(describe_point({axis: point[axis] for axis in results.study.dataset_axes}))
    return figure
