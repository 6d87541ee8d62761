"""How many components are real, and how much of each view they explain."""

import seaborn as sns
from matplotlib.figure import Figure

from commonview.limits import LEVEL
from commonview.reporting.figures.style import distinct, look, panels
from commonview.reporting.results import Results


def draw(results: Results) -> Figure:
    test, label = results.answer("significance"), results.leading_method()
    test = test[(test["correlation"] != 0) | (test["component"] == 1)]  # 0 is a factor of one view
    figure, (left, right) = panels(2, size=(4.8, 3.1))
    for i, (method, rows) in enumerate(test.groupby("method", sort=False)):
        left.plot(
            rows["component"],
            rows["correlation"],
            markerfacecolor="white",
            markersize=7,
            label=results.title(str(method)),
            **look(i),
        )
        real = rows[rows["p_value"] <= LEVEL]
        left.plot(real["component"], real["correlation"], linestyle="", markersize=7, **look(i))
    left.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    left.set(xlabel="Component", ylabel="Held-out correlation", xticks=test["component"].unique())
    left.legend()
    variance = results.answer("variance").query("method == @label")
    if len(variance):
        shares = 100 * variance.pivot(
            index="view", columns="component", values="variance_explained"
        )
        sns.heatmap(
            shares,
            vmin=0,
            annot=shares.shape[1] <= 10,
            fmt=".1f",
            cmap="Blues",
            cbar_kws={"label": "%"},
            yticklabels=distinct(shares.index),
            ax=right,
        )
        right.tick_params(axis="y", rotation=0)
    right.set(title=f"Variance explained by {results.title(label)}", xlabel="Component", ylabel="")
    return figure
