"""A study's results, as tables, figures and the report read them."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from commonview.datasets.store import Stored
from commonview.evaluation.selection import PROTOCOLS, summarise
from commonview.files import intact, read_json
from commonview.limits import LEVEL, SECOND_LOOK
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
        summary = self.summary
        rank = summary["split"].map({"train": 0, "tune": 1, "test": 2})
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
        """One of the `paths.ANSWERS` about a user's own data."""
        if table not in self._answers:
            self._answers[table] = self._read_answer(table)
        return self._answers[table]

    def _read_answer(self, table: str) -> pd.DataFrame:
        text = dict.fromkeys(
            ["method", "view", "feature", "settings", "note", "name", "scaling"], str
        )
        numbers = ["p_value", "correlation", "missed", "q_value", "weight", "selection_frequency"]
        with intact(path := self.folder / paths.table_file(self.name, f"{table}.csv")):
            empty = dict.fromkeys(numbers, "")
            return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=empty)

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


def describe_point(point: dict[str, Any]) -> str:
    values = {
        axis: f"{v:g}" if isinstance(v, float) else v
        for axis, v in point.items()
        if v is not None and v == v
    }
    return ", ".join(f"{AXIS_TITLES.get(axis, axis)} = {value}" for axis, value in values.items())
