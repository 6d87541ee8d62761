"""Tables as CSV, Markdown and LaTeX, in which a user's text stays text."""

import re
from typing import Any

import pandas as pd
from tabulate import tabulate

from commonview.files import PathLike, atomic, write_text
from commonview.reporting.results import AXIS_TITLES, Results, describe_point
from commonview.reporting.spreadsheet import defuse

CELLS = "Mean ± half-width of its 95% interval (runs)."
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "±": r"$\pm$",
    "²": "$^2$",
    "ρ": r"$\rho$",
} | {c: f"\\{c}" for c in "&%$#_{}"}


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    with atomic(path) as scratch:
        defuse(table).to_csv(scratch, index=False)


def cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())


def markdown(table: pd.DataFrame) -> str:
    header, *rows = _cells(table, lambda text: re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", text))
    return tabulate(rows, header, "github", disable_numparse=True) + "\n"


def latex(table: pd.DataFrame, note: str = "") -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(c, c) for c in text)

    header, *rows = _cells(table, escape)
    body, end, _ = tabulate(rows, header, "latex_raw", disable_numparse=True).rpartition(
        r"\end{tabular}"
    )
    return (
        body + f"\\multicolumn{{{len(header)}}}{{l}}{{{escape(note)}}}\n" * bool(note) + end + "\n"
    )


def _cells(table: pd.DataFrame, escape: Any) -> list[list[str]]:
    return [
        [escape(cell(value)) for value in row]
        for row in [table.columns, *table.itertuples(index=False)]
    ]


def write(
    table: pd.DataFrame, csv: PathLike, md: PathLike, tex: PathLike, *, note: str = ""
) -> None:
    write_csv(table, csv)
    write_text(md, markdown(table) + f"\n{note}\n" * bool(note))
    write_text(tex, latex(table, note))


def spread(row: dict) -> str:
    """`mean ± 95% interval (runs)`, naming any runs that collapsed."""
    if not row["runs"]:
        return f"collapsed ({row['failed']})"
    deviation = f" ± {row['ci95']:.3f}" if row["runs"] > 1 else ""
    failed = f", {row['failed']} collapsed" if row["failed"] else ""
    return f"{row['mean']:.3f}{deviation} ({row['runs']}{failed})"


def side_by_side(results: Results) -> pd.DataFrame:
    """The layout of the papers' tables: a column per method, a row per metric and grid point."""
    summary = results.summary
    rows = results.headline
    if results.study.shows_training:
        series = dict(zip(rows["method"], rows["series"], strict=True))
        train = summary[summary["split"] == "train"]
        rows = pd.concat([train.assign(series=train["method"].map(series)), rows]).drop_duplicates()
    taken = ["Metric", "Rows", *results.shown_axes, *AXIS_TITLES.values()]
    rows = rows.assign(series=rows["series"].replace({name: f"{name} (method)" for name in taken}))
    table: dict[tuple, dict[str, str]] = {}
    for row in rows.to_dict("records"):
        point = {AXIS_TITLES.get(axis, axis): cell(row[axis]) for axis in results.shown_axes}
        start = {"Metric": results.study.metrics[row["metric"]].title, "Rows": row["split"]} | point
        table.setdefault(tuple(start.values()), start)[row["series"]] = spread(row)
    methods = list(results.study.methods)
    series = rows.iloc[rows["method"].map(methods.index).argsort(kind="stable")]["series"].unique()
    wide = pd.DataFrame(table.values()).fillna("")
    return wide[[*wide.columns.difference(series, sort=False), *series]]


def mean_ranks(results: Results) -> pd.DataFrame:
    """Each method's mean score and rank over the dataset's grid, best first by the first metric.

    Ties share a rank. A method comes last where any of its runs has no score, and has no mean then.
    """
    rows, axes = results.headline.query("view != 'factors'"), results.study.dataset_axes
    own = [axis for axis in results.shown_axes if axis not in axes]
    records = rows.to_dict("records")
    rows = rows.assign(
        Method=[
            ", ".join(filter(None, [r["series"], describe_point({a: r[a] for a in own})]))
            for r in records
        ],
        point=[str([r[axis] for axis in axes]) for r in records],
        mean=rows["mean"].where(rows["failed"] == 0),
    )
    columns = {}
    for name, group in rows.groupby("metric", sort=False):
        metric = results.study.metrics[str(name)]
        scores = group.groupby(["Method", "point"])["mean"].mean().unstack()
        ranks = scores.rank(ascending=not metric.higher_is_better, na_option="bottom")
        columns[metric.title] = scores.mean(axis=1, skipna=False).round(3)
        columns[f"{metric.title}, rank"] = ranks.mean(axis=1).round(2)
    table = pd.DataFrame(columns).rename_axis("Method")
    return table.sort_values(list(table.columns[1:2]), kind="stable").reset_index()
