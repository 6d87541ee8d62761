"""Training curves of the deep methods."""

from matplotlib.figure import Figure

from commonview.reporting.figures.style import COLOURS, legend, panels
from commonview.reporting.results import Results


def draw(results: Results) -> Figure:
    trained = [(run, history) for run in results.examples() if len(history := results.history(run))]
    figure, plots = panels(len(trained), size=(3.1, 2.8), extra=1.5, sharey=True)
    for ax, (run, history) in zip(plots, trained, strict=True):
        history = history.set_index("epoch")
        ax.plot(history["correlation"], color=COLOURS[0], label="Training rows")
        if "tune_correlation" in history:
            ax.plot(
                history["tune_correlation"].dropna(), "--", color=COLOURS[1], label="Held-out rows"
            )
        ax.axvline(
            results.embeddings(run).samples.notes["best_epoch"],
            color="0.5",
            linewidth=1,
            label="Epoch kept",
        )
        ax.set(title=results.describe(run), xlabel="Epoch", ylabel="Mean correlation")
    legend(figure)
    return figure
