"""Pick each method's model of a user's tables, and gather what those models found."""

import shutil
from pathlib import Path

import pandas as pd

from commonview.files import atomic
from commonview.limits import LEVEL
from commonview.registry import METHODS, METRICS
from commonview.reporting.results import Results
from commonview.reporting.tables import write_csv
from commonview.study import paths


def run(spec: dict) -> None:
    results = Results(spec["study"])
    name, study = spec["key"], results.study
    metric = (study["select"] or {}).get("metric", study["metrics"][0])
    scores = results.metrics.query("split == 'tune' and metric == @metric and view != 'factors'")
    by_fit = scores.groupby("fit")["value"].mean() * (1 if METRICS[metric].higher_is_better else -1)

    def merit(final: dict) -> float:
        fits = [
            r["fit"]
            for r in study["runs"]
            if (r["method"], r["axes"]) == (final["label"], final["axes"])
        ]
        return by_fit.reindex(fits).fillna(-float("inf")).mean()

    tables: dict[str, list[pd.DataFrame]] = {table: [] for table in paths.ANSWERS}
    Path("results/models", name).mkdir(parents=True, exist_ok=True)
    for label in dict.fromkeys(final["label"] for final in study["finals"]):
        candidates = [final for final in study["finals"] if final["label"] == label]
        best = max(candidates, key=merit)
        found = {t: pd.read_parquet(paths.explanation_file(best["explanation"], t)) for t in tables}
        test = found["significance"]
        if METHODS[study["methods"][label]].deep:
            _correct_for_choice(found, len(candidates))
        test["settings"] = ", ".join(f"{key}={value}" for key, value in best["axes"].items())
        if (test["status"] == "ok").all():
            with atomic(paths.model_file(name, label)) as scratch:
                shutil.copyfile(paths.fit_file(best["fit"], paths.MODEL), scratch)
        else:
            test[["correlation", "p_value", "missed"]] = float("nan")
            found = {t: table if table is test else table[:0] for t, table in found.items()}
        for t, table in found.items():
            table.insert(0, "method", label)
            tables[t].append(table)
    for t, parts in tables.items():
        write_csv(pd.concat(parts), paths.table_file(name, f"{t}.csv"))


def _correct_for_choice(found: dict[str, pd.DataFrame], n_candidates: int) -> None:
    """The tested rows helped to choose among the candidates. A linear test is the same for all."""
    for table, column in (
        ("significance", "p_value"),
        ("significance", "missed"),
        ("parts", "p_value"),
    ):
        found[table][column] = (found[table][column] * n_candidates).clip(upper=1)
    found["significance"]["missed"] = found["significance"]["missed"].where(lambda p: p <= LEVEL)
    parts = found["parts"].set_index(["view", "component"])["p_value"]
    taking_part = (
        parts.reindex(pd.MultiIndex.from_frame(found["loadings"][["view", "component"]])) <= LEVEL
    )
    found["loadings"]["driver"] &= taking_part.to_numpy()
