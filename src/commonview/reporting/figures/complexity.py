"""Fig. 1 of the Rademacher paper: which measure of complexity responds to overfitting?"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from commonview.registry import METRICS
from commonview.reporting.figures.style import COLOURS, legend, panels
from commonview.reporting.results import Results

MEASURES = {
    "l1_norm": ("L1 norm", ":"),
    "l2_norm": ("L2 norm", "--"),
    "bound": ("Rademacher bound", "-"),
}


def rates(history: pd.DataFrame) -> pd.DataFrame:
    """Each measure scaled to [0, 1], and its change per whole run, smoothed."""
    history = history.dropna(subset="log_bound").set_index("epoch")
    curves = history.assign(bound=np.exp(history["log_bound"] - history["log_bound"].max()))[
        list(MEASURES)
    ]
    scaled = (curves - curves.min()) / (curves.max() - curves.min())
    change = scaled.diff().div(scaled.index.to_series().diff(), axis=0) * scaled.index.max()
    return change.rolling(max(len(change) // 20, 1), center=True, min_periods=1).mean()


def draw(results: Results) -> Figure:
    tracked = [
        (run, history)
        for run in results.examples()
        if "log_bound" in (history := results.history(run))
    ]
    figure, plots = panels(2 * len(tracked), len(tracked), (3.8, 2.4), extra=1.8, sharex=True)
    for (run, history), top, bottom in zip(tracked, plots, plots[len(tracked) :], strict=False):
        for colour, (name, curve) in zip(COLOURS, rates(history).items(), strict=False):
            label, line = MEASURES[str(name)]
            top.plot(curve, line, color=colour, label=label)
        known = {"correlation": METRICS["correlation"]} | results.study.metrics
        metric = next((name for name in list(known)[1:] if name in history), "correlation")
        values = history.set_index("epoch")[metric].dropna()
        bottom.plot(values, color="0.2")
        for ax in (top, bottom):
            best = values.idxmax() if known[metric].higher_is_better else values.idxmin()
            ax.axvline(best, color="0.5", linewidth=1, label="Best epoch")
        top.set(title=results.describe(run), ylabel="Rate of change")
        bottom.set(xlabel="Epoch", ylabel=known[metric].title)
    legend(figure)
    return figure
