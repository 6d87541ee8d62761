"""Figs. 2 to 9 of "Project or Factorize?": each method with and without an auxiliary view."""

from matplotlib.figure import Figure

from commonview.evaluation.selection import PROTOCOLS
from commonview.reporting.figures.scores import against
from commonview.reporting.figures.style import legend, panels
from commonview.reporting.results import Results, describe_point

_PANELS = [
    ("MCCA", "mcca", False, "d"),
    ("PARAFAC2, principal scores", "parafac2", False, "R"),
    ("PARAFAC2, G", "parafac2", True, "R"),
]


def draw(results: Results) -> Figure:
    metrics = results.study.metrics
    metric = (results.study.select or {}).get("metric") or min(
        metrics, key=lambda m: results.study.metrics[m].needs != "labels"
    )
    rows = results.headline.query("metric == @metric")
    rows = rows.assign(kind=rows["method"].map(results.study.methods))
    if "n_components" not in rows:
        rows = rows.assign(
            n_components=rows["kind"].map(lambda kind: None if kind == "raw" else "as configured")
        )
    others = [axis for axis in results.shown_axes if axis != "n_components"]

    def name(row: dict) -> str:
        base = (
            "Concatenation"
            if row["kind"] == "raw"
            else "With auxiliary view"
            if row["kind"].startswith("aug")
            else "Alone"
        )
        label = f" ({row['method']})" * (row["method"] != row["kind"])
        return ",\n".join(
            filter(
                None,
                [
                    base + label,
                    PROTOCOLS.get(row.get("selection", "")),
                    describe_point({a: row[a] for a in others}),
                ],
            )
        )

    rows = rows.assign(series=[name(row) for row in rows.to_dict("records")])
    rows = rows[rows["kind"].str.fullmatch("raw|(augmented_)?(mcca|parafac2)")]
    figure, plots = panels(3, size=(3.0, 3.1), extra=2, sharey=True)
    for ax, (title, kind, factors, symbol) in zip(plots, _PANELS, strict=True):
        own = rows["kind"].str.endswith(kind) & ((rows["view"] == "factors") == factors)
        against(
            ax,
            rows[own | (rows["kind"] == "raw")],
            "n_components",
            list(rows["series"].unique()),
            "ci95",
        )
        ax.set(title=title, xlabel=f"Components, {symbol}")
    plots[0].set_ylabel(results.study.metrics[metric].title)
    legend(figure, labelspacing=1)
    return figure
