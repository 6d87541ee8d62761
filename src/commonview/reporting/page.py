"""The report: one HTML page that needs no other file."""

import base64
import shlex
from pathlib import Path

import pandas as pd
from jinja2 import Environment
from PIL import Image

from commonview import __version__
from commonview.files import intact, read_json
from commonview.limits import LEVEL
from commonview.reporting.findings import findings
from commonview.reporting.preparation import incomplete_remarks, scaling_remarks
from commonview.reporting.results import Results, describe_point
from commonview.reporting.tables import cell, mean_ranks, side_by_side
from commonview.reporting.template import CAPTIONS, PAGE
from commonview.study import paths


def render(studies: list[Results]) -> str:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": cell, "quote": shlex.quote}
    return environment.from_string(PAGE).render(
        studies=[_section(s) for s in studies], version=__version__
    )


def _section(results: Results) -> dict:
    study, name = results.study, results.name
    data = results.data()
    point = describe_point({axis: study.runs[0].axes[axis] for axis in study.dataset_axes})
    dataset = study.dataset + f" ({point})" * bool(point)
    sizes = ", ".join(f"{view} ({width:,} features)" for view, width in data.widths.items())
    splits = ", ".join(f"{(data.samples.split == split).sum():,} {split}" for split in data.splits)
    tables = [("Scores, as mean ± standard deviation (runs)", side_by_side(results))]
    models, notes = [], []
    remarks = data.samples.notes.get("remarks", []) + incomplete_remarks(results)
    if study.folds:
        tables = [
            ("Scores on held-out rows, with 95% intervals over the folds", _with_intervals(results))
        ]
    if study.dataset == "multiview" and "set" in study.dataset_axes:
        tables.insert(0, ("Mean score and mean rank over the sets", mean_ranks(results)))
    if "best_view" in study.methods.values():
        notes.append("The best single view is picked by each score itself, which flatters it.")
    if study.finals:
        remarks += scaling_remarks(results)
        test = results.answer("significance")
        absent = read_json(results.folder / paths.model_list(name))
        models = [
            (results.folder / paths.model_file(name, label), kind.plugin and kind.target)
            for label, kind in study.kinds.items()
            if absent.get(label) == ""
        ]
        tables.append(
            ("Held-out correlation and p-value of each component", _significance(results, test))
        )
        if len(data.widths) > 2 and len(parts := _parts(results)):
            tables.append(
                (
                    "p-value of each view's part in the real components of "
                    f"{results.title(results.leading_method())}",
                    parts,
                )
            )
        tables += [
            (
                f"The factors of {results.title(label)}, with each view's variance explained",
                table,
            )
            for label, name in study.methods.items()
            if name == "gfa" and len(table := _factors(results, label))
        ]
        notes += [
            f"Not tested, for {results.title(method)}: {note}"
            for method, note in test[["method", "note"]].drop_duplicates().to_numpy()
            if note
        ]
        notes += [
            f"The model of {results.title(m)} is not stored: {why}"
            for m, why in absent.items()
            if why
        ]
    return {
        "notes": notes,
        "covariates": bool(data.samples.covariates),
        "name": name,
        "folder": results.folder,
        "title": study.title,
        "findings": findings(results),
        "data": f"Dataset {dataset}: {len(data.samples):,} samples ({splits}). Views: {sizes}.",
        "remarks": remarks,
        "tables": tables,
        "figures": [
            (_encoded(results.folder / paths.figure_file(name, figure)), CAPTIONS[figure])
            for figure in study.figures
        ],
        "models": models,
        "views": list(data.widths),
    }


def _with_intervals(results: Results) -> pd.DataFrame:
    table: dict[str, dict[str, str]] = {}
    rows = results.headline.query("view != 'factors'")
    rows = rows.iloc[rows["method"].map(list(results.study.methods).index).argsort(kind="stable")]
    for row in rows.to_dict("records"):
        name = ", ".join(
            filter(None, [row["series"], describe_point({a: row[a] for a in results.shown_axes})])
        )
        text = f"{row['mean']:.3f}" * (row["runs"] > 0) + f" ± {row['ci95']:.3f}" * (
            row["runs"] > 1
        )
        text += f" ({row['failed']} of {row['failed'] + row['runs']} collapsed)" * (
            row["failed"] > 0
        )
        table.setdefault(name, {"Method": name})[results.study.metrics[row["metric"]].title] = text
    titles = [
        results.study.metrics[metric].title
        for metric in rows["metric"]
        .drop_duplicates()
        .sort_values(key=lambda m: m.map(list(results.study.metrics).index))
    ]
    return pd.DataFrame(table.values(), columns=["Method", *titles])


def _significance(results: Results, test: pd.DataFrame) -> pd.DataFrame:
    table: dict[str, dict[str, str]] = {}
    for row in test.to_dict("records"):
        name = ", ".join(filter(None, [results.title(row["method"]), row["settings"]]))
        parts = [f"{row['correlation']:.2f}"] * pd.notna(row["correlation"])
        parts.append(f"p = {row['p_value']:.2g}" if pd.notna(row["p_value"]) else "not tested")
        text = ", ".join(parts) if row["status"] == "ok" else "collapsed"
        table.setdefault(name, {"Method": name})[f"Component {row['component']}"] = text
    return pd.DataFrame(table.values())


def _parts(results: Results) -> pd.DataFrame:
    test, parts = (results.answer(table) for table in ("significance", "parts"))
    real = test[(test["method"] == results.leading_method()) & (test["p_value"] <= LEVEL)]
    own = parts.merge(real[["method", "component"]])
    table = own.pivot(index="view", columns="component", values="p_value").map("{:.2g}".format)
    return table.add_prefix("Component ").rename_axis("View").reset_index()


def _factors(results: Results, label: str) -> pd.DataFrame:
    rows = results.answer("variance").query("method == @label")
    shares = rows.pivot(index="component", columns="view", values="variance_explained")
    shares = shares[shares.any(axis=1)]
    counts = (shares > 0).sum(axis=1)
    kinds = counts.map(lambda n: {1: "one view", shares.shape[1]: "all views"}.get(n, "some views"))
    table = shares.map(lambda share: f"{share:.1%}" if share else "off")
    table.insert(0, "Active in", kinds, allow_duplicates=True)
    table.insert(0, "Component", table.index, allow_duplicates=True)
    return table


def _encoded(figure: Path) -> str:
    with intact(figure), Image.open(figure) as image:
        image.load()
    return base64.b64encode(figure.read_bytes()).decode()
