"""A study's results, as tables, figures and the report read them."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from commonview.datasets.store import Stored
from commonview.evaluation.selection import PROTOCOLS, summarise
from commonview.files import intact, read_json
from commonview.limits import LEVEL, SECOND_LOOK
from commonview.registry import METRICS
from commonview.reporting.spreadsheet import restore
from commonview.study import paths
from commonview.study.specs import Description, Run, typed

AXIS_TITLES = {
    "rho": "ρ",
    "top_k": "K",
    "boxes": "Boxes",
    "set": "Set",
    "n_components": "Components",
}
SPLIT_TITLES = {"train": "training rows", "tune": "tuning rows", "test": "test rows"}
# Five folds: a fifth of the rows test and three fifths train.
_FOLD_OVERLAP = 1 / 3


class Results:
    def __init__(self, description: Path) -> None:
        self.study: Description = typed(Description, read_json(description))
        self.name, self.folder = self.study.name, description.parents[2]
        self._answers: dict[str, pd.DataFrame] = {}
        others = sorted({axis for run in self.study.runs for axis in run.axes})
        self.axes = list(dict.fromkeys([*self.study.dataset_axes, *others]))
        chosen = (self.study.select or {}).get("parameters", [])
        self.shown_axes = [axis for axis in self.axes if axis not in chosen]
        self.overlap = _FOLD_OVERLAP if self.study.folds else 0.0

    def read(self, file: str) -> pd.DataFrame:
        with intact(self.folder / file):
            return pd.read_parquet(self.folder / file)

    def data(self, run: Run | None = None) -> Stored:
        """A run's dataset; by default the first's."""
        return Stored(self.folder / (run or self.study.runs[0]).data)

    @cached_property
    def points(self) -> list[list[Any]]:
        """Each run's value on each axis. An axis that is not all numbers becomes text."""
        given = [run.axes for run in self.study.runs]
        numeric = {a: all(type(p[a]) in (int, float) for p in given if a in p) for a in self.axes}
        return [
            [p.get(a) if numeric[a] or a not in p else str(p[a]) for a in self.axes] for p in given
        ]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self.read(paths.table_file(self.name, "metrics.parquet"))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per run of a chosen setting, split and metric."""
        return self.read(paths.table_file(self.name, "runs.parquet"))

    @cached_property
    def summary(self) -> pd.DataFrame:
        keys = ["method", *self.shown_axes, *["selection"] * bool(self.study.select)]
        return summarise(self.runs, keys, self.overlap)

    @cached_property
    def headline(self) -> pd.DataFrame:
        """The summary on each metric's last split, with a `series` that names each row's method."""
        return self.on_split(None)

    def on_split(self, split: str | None) -> pd.DataFrame:
        """The same on that split, for the metrics that have it."""
        summary = self.summary
        rank = summary["split"].map({"train": 0, "tune": 1, "test": 2} | {split: 3})
        rows = summary[rank == rank.groupby(summary["metric"]).transform("max")]
        order = rows["metric"].map(list(self.study.metrics).index)
        rows = rows.iloc[order.argsort(kind="stable")]
        return rows.assign(series=[self._series(row) for row in rows.to_dict("records")])

    def _series(self, row: dict) -> str:
        name = self.title(row["method"]) + " (G)" * (row["view"] == "factors")
        if row["view"] not in ("factors", "mean") and (
            self.summary.query("metric == @row['metric'] and view != 'factors'")["view"].nunique()
            > 1
        ):
            name += f" ({row['view']})"
        if row.get("selection") and (self.study.select or {})["by"] != ["tune"]:
            name += f", {PROTOCOLS[row['selection']]}"
        return name

    def title(self, label: str) -> str:
        if label == "raw" and (self.summary["view"] == "shared").any():
            return "Concatenation"
        return self.study.kinds[label].title if label == self.study.methods[label] else label

    @cached_property
    def first_runs(self) -> list[Run]:
        """The first seed's runs of the chosen settings."""
        runs = [run for run in self.study.runs if run.seed == self.study.runs[0].seed]
        dropped = set(self.metrics["fit"]) - set(self.runs.query("view != 'factors'")["fit"])
        return [run for run in runs if run.fit not in dropped]

    def examples(self) -> list[Run]:
        """One run per method: the first seed, at the last point of its grid."""
        return list({run.method: run for run in self.first_runs}.values())

    def describe(self, run: Run) -> str:
        """A run's method, and on a second line its place in the grid."""
        return "\n".join(filter(None, [self.title(run.method), describe_point(run.axes)]))

    def embeddings(self, run: Run) -> Stored:
        """A run's embeddings, with the dataset's labels and truth."""
        stored = Stored(self.folder / paths.fit_file(run.fit, paths.EMBEDDINGS))
        samples = self.data(run).samples
        stored.samples.labels, stored.samples.truth = samples.labels, samples.truth
        return stored

    def history(self, run: Run) -> pd.DataFrame:
        return self.read(paths.fit_file(run.fit, paths.HISTORY))

    def answer(self, table: str) -> pd.DataFrame:
        """One of the `paths.ANSWERS` about a user's own data, or a predictor's table."""
        if table not in self._answers:
            self._answers[table] = self._read_answer(table)
        return self._answers[table]

    def _read_answer(self, table: str) -> pd.DataFrame:
        text = dict.fromkeys(
            ["method", "view", "feature", "settings", "note", "name", "scaling", "id", "candidate"],
            str,
        )
        text |= dict.fromkeys(["truth", "prediction"], str)
        numbers = [
            "p_value",
            "correlation",
            "missed",
            "q_value",
            "weight",
            "selection_frequency",
            "value",
        ]
        with intact(path := self.folder / paths.table_file(self.name, f"{table}.csv")):
            empty = dict.fromkeys(numbers, "")
            return restore(pd.read_csv(path, dtype=text, keep_default_na=False, na_values=empty))

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """Each method's record of its model of all rows."""
        with intact(path := self.folder / paths.table_file(self.name, paths.CHOSEN)):
            return read_json(path)

    def plotted(self, table: str) -> pd.DataFrame:
        """One of the leading model's `paths.PLOTTED`, or its "loadings"."""
        key = self.chosen[self.leading_method()]["explanation"]
        return self.read(paths.explanation_file(key, table))

    def of_leader(self, table: str) -> pd.DataFrame:
        rows = self.answer(table)
        return rows[rows["method"] == self.leading_method()]

    @cached_property
    def real(self) -> list[int]:
        """The leading model's significant components."""
        test = self.of_leader("significance")
        return test.loc[test["p_value"] <= LEVEL, "component"].tolist()

    def shown_components(self, most: int, fewest: int = 1) -> list[int]:
        """The real ones, or as many others as a plot needs."""
        others = [j for j in self.of_leader("significance")["component"] if j not in self.real]
        return [*self.real, *others][: max(min(len(self.real), most), fewest)]

    def component_title(self, component: int) -> str:
        if component in self.real:
            return f"Component {component}"
        tested = pd.notna(self.of_leader("significance")["p_value"].iloc[component - 1])
        return f"Component {component} (not {'significant' if tested else 'tested'})"

    def closest_views(self, component: int) -> list[int]:
        """The numbers of two views, those with the most evidence of a part in the component."""
        parts = self.of_leader("parts").query("component == @component")["p_value"].to_numpy()
        return sorted(parts.argsort(kind="stable")[:2].tolist())

    @property
    def whole(self) -> Run:
        """Stands for the dataset of all of a user's rows."""
        return replace(self.study.runs[0], data=self.study.whole)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The columns that describe a user's samples, the labels or the outcome first."""
        samples = self.data(self.whole).samples
        kinds = ("label", "outcome", "group", "metadata")
        own = (key.partition(":") for key in samples.related)
        found = {name: samples.related[f"{kind}:{name}"] for kind, _, name in own if kind in kinds}
        return found | samples.covariates

    def leading_method(self) -> str:
        """The method whose test the findings quote: the first, or else `sparse_rescue`."""
        return self.sparse_rescue() or self.study.finals[0].method

    def sparse_rescue(self) -> str | None:
        """Sparse CCA, if it has a component where the first method has none.

        A second look adds false findings, so it must pass a stricter level, unless the first
        method's test found the link too.
        """
        test, first = self.answer("significance"), self.study.finals[0].method
        own = test[test["method"] == first]
        sparse = [label for label, name in self.study.methods.items() if name == "sparse_cca"][:1]
        level = LEVEL if own["missed"].notna().any() else SECOND_LOOK
        found = test[test["method"].isin(sparse) & (test["p_value"] <= level)]
        return None if found.empty or (own["p_value"] <= LEVEL).any() else sparse[0]


class Answers(Results):
    """The results once the components have been tested, which the report and figures show.

    The mean correlation is then over as many components as are real, or the first if none is.
    """

    def __init__(self, description: Path) -> None:
        super().__init__(description)
        self.real_metric = None
        metrics = self.study.metrics
        for name in list(metrics) if self.study.finals else []:
            if metrics[name].target == METRICS["correlation"].target:
                count = len(self.real)
                which = f"mean of {count} real components" if count > 1 else "first component"
                self.real_metric, metrics[name] = (
                    name,
                    replace(metrics[name], title=f"Correlation, {which}"),
                )

    @cached_property
    def runs(self) -> pd.DataFrame:
        runs = self.read(paths.table_file(self.name, "runs.parquet"))
        if self.real_metric:
            count = max(len(self.real), 1)
            each = self.read(paths.table_file(self.name, "correlations.parquet"))
            means = (
                each[each["component"] <= count].groupby(["fit", "split"])["value"].sum() / count
            )
            own = runs["metric"] == self.real_metric
            runs.loc[own, "value"] = means.reindex(
                pd.MultiIndex.from_frame(runs.loc[own, ["fit", "split"]])
            ).to_numpy()
            if count == 1:
                runs = runs[runs["metric"] != "first_correlation"]
        return runs


def describe_point(point: dict[str, Any]) -> str:
    values = {
        axis: f"{v:g}" if isinstance(v, float) else v
        for axis, v in point.items()
        if v is not None and v == v
    }
    return ", ".join(f"{AXIS_TITLES.get(axis, axis)} = {value}" for axis, value in values.items())
