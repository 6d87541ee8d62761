"""Fig. 1 of "Project or Factorize?": do MCCA and PARAFAC2 span the same subspace?"""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from commonview.evaluation.subspace import cosines
from commonview.reporting.figures.style import legend, look, panels
from commonview.reporting.results import Results


def draw(results: Results) -> Figure:
    found: dict[str, dict[int, np.ndarray]] = {"mcca": {}, "parafac2": {}}
    for run in results.first_runs:
        kind = results.study.methods[run.method]
        if kind in found and run.data == results.first_runs[0].data:
            z = results.embeddings(run).read("train", ["shared"], 20_000).views["shared"]
            found[kind].setdefault(z.shape[1], z)
    figure, (left, right) = panels(2, size=(3.8, 3), extra=1)
    for i, d in enumerate(sorted(found["mcca"].keys() & found["parafac2"].keys())):
        cos = cosines(found["mcca"][d], found["parafac2"][d])
        # Two orthonormal bases side by side have the singular values sqrt(1 ± cos).
        left.plot(
            np.arange(1, 2 * d + 1),
            np.sqrt(np.r_[1 + cos, 1 - cos[::-1]]),
            label=f"d = {d}",
            **look(i),
        )
        right.plot(np.arange(1, d + 1), np.degrees(np.arccos(cos)), **look(i))
    left.set(xlabel="Index", ylabel="Singular value of [V; G]", ylim=(0, 1.5))
    right.set(xlabel="Index", ylabel="Principal angle (degrees)", ylim=(0, 92))
    for ax in (left, right):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure)
    return figure
