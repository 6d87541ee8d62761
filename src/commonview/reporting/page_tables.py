"""The tables that the page shows, narrow enough to fit it."""

from typing import Any

import pandas as pd

from commonview.limits import LEVEL
from commonview.reporting.ranking import interval
from commonview.reporting.results import SPLIT_TITLES, Results, describe_point
from commonview.reporting.tables import cell, mean_ranks

Captioned = list[tuple[str, pd.DataFrame]]
_MOST_COLUMNS = 6  # of scores, in one table


def score_tables(results: Results) -> Captioned:
    """A row per method. The columns are the dataset's grid if it has one, or else the metrics."""
    study, rows = results.study, results.headline
    if split := study.published.get("split"):
        theirs = results.on_split(split).query("metric == @study.published['metric']")
        rows = pd.concat([theirs, rows]).drop_duplicates()
    rows = rows[rows["view"] != "factors"] if study.whole else rows
    rows = rows.iloc[rows["method"].map(list(study.methods).index).argsort(kind="stable")]
    across = study.dataset_axes or [
        a for a in results.shown_axes if a == "n_components" and not study.whole
    ]
    order = {
        name: i for i, name in enumerate([study.published.get("metric"), *study.metrics][::-1])
    }
    tables: dict[str, dict[tuple, dict[str, str]]] = {}
    columns = ["Method"]
    for row in sorted(rows.to_dict("records"), key=lambda row: -order[row["metric"]]):
        own = describe_point({a: row[a] for a in results.shown_axes if a not in across})
        name, title = (
            ", ".join(filter(None, [row["series"], own])),
            study.metrics[row["metric"]].title,
        )
        caption = f"{title if across else 'Scores'}, on {SPLIT_TITLES[row['split']]}"
        column = (describe_point({a: row[a] for a in across}) or "As it is") if across else title
        columns += [column] * (column not in columns)
        place = list(study.methods).index(row["method"])
        tables.setdefault(caption, {}).setdefault((place, name), {"Method": name})[column] = _score(
            results, row
        )
    found = []
    if "set" in study.dataset_axes:
        found.append(("Mean score and mean rank over the sets", mean_ranks(results)))
    for caption, own_rows in tables.items():
        table = pd.DataFrame([own_rows[key] for key in sorted(own_rows, key=lambda key: key[0])])
        seen = dict.fromkeys(column for own in own_rows.values() for column in own)
        table = table[sorted(seen, key=columns.index)]
        has_brackets = any("[" in str(text) for text in table.iloc[:, 1:].to_numpy().flat)
        cited = "; the paper's value in brackets" * has_brackets
        for start in range(1, table.shape[1], _MOST_COLUMNS):
            part = table.iloc[:, [0, *range(start, min(start + _MOST_COLUMNS, table.shape[1]))]]
            found.append((caption + cited + ", continued" * (start > 1), part))
    return found


def _score(results: Results, row: dict[Any, Any]) -> str:
    text, published = interval(row) * (row["runs"] > 0), results.study.published
    text += f" ({row['failed']} of {row['failed'] + row['runs']} without a score)" * (
        row["failed"] > 0
    )
    if row["metric"] == published.get("metric") and row["split"] == published.get(
        "split", row["split"]
    ):
        value = published["values"].get(row["method"])
        for axis in results.study.dataset_axes[:1] if isinstance(value, dict) else []:
            value = value.get(cell(row[axis]))
        text += f" [{value:.3f}]" if isinstance(value, int | float) else ""
    return text


def component_tables(results: Results) -> Captioned:
    leader = results.title(results.leading_method())
    found = [("Held-out correlation and p-value of each component", _significance(results))]
    if len(results.data().widths) > 2 and len(parts := _parts(results)):
        found.append((f"p-value of each view's part in the real components of {leader}", parts))
    for label, name in results.study.methods.items():
        if name == "gfa" and len(table := _factors(results, label)):
            found.append(
                (
                    f"The factors of {results.title(label)}, with each view's variance explained",
                    table,
                )
            )
    return found


def _significance(results: Results) -> pd.DataFrame:
    """A row per component, up to the last that any method finds real, and at least five."""
    test = results.answer("significance")
    last = max([5, *test.loc[test["p_value"] <= LEVEL, "component"]])
    table: dict[int, dict[str, Any]] = {}
    for row in test[test["component"] <= last].to_dict("records"):
        name = ", ".join(filter(None, [results.title(row["method"]), row["settings"]]))
        text = f"{row['correlation']:.2f}, " * pd.notna(row["correlation"])
        text += f"p = {row['p_value']:.2g}" if pd.notna(row["p_value"]) else "not tested"
        if row["status"] != "ok":
            text = "collapsed"
        elif row["correlation"] == 0 and results.study.methods[row["method"]] == "gfa":
            text = "not shared"
        table.setdefault(row["component"], {"Component": row["component"]})[f"{name} "] = text
    return pd.DataFrame(table.values())


def _parts(results: Results) -> pd.DataFrame:
    test, parts = (results.answer(table) for table in ("significance", "parts"))
    real = test[(test["method"] == results.leading_method()) & (test["p_value"] <= LEVEL)]
    own = parts.merge(real[["method", "component"]])
    table = own.pivot(index="component", columns="view", values="p_value").map("{:.2g}".format)
    return table.rename_axis("Component").reset_index(allow_duplicates=True)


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
