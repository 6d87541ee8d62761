"""Pick each method's model of a user's tables, and gather what those models found."""

import shutil
from pathlib import Path

import pandas as pd

from commonview.files import atomic, read_json, write_json
from commonview.limits import LEVEL
from commonview.reporting.results import Results
from commonview.reporting.tables import write_csv
from commonview.study import paths
from commonview.study.specs import Run

_RECORDED = ("parameters", "settled", "scaling", "samples", "versions")


def run(study: Path, models: Path, tables: list[Path], chosen: Path, samples: Path) -> None:
    results = Results(study)
    about = results.study
    metric = (about.select or {}).get("metric", next(iter(about.metrics)))
    scores = results.metrics.query("metric == @metric and view != 'factors'")
    scores = scores[scores["split"] == ("tune" if about.folds else "train")]
    by_fit = scores.groupby("fit")["value"].mean() * (
        1 if about.metrics[metric].higher_is_better else -1
    )

    def merit(final: Run) -> float:
        fits = [r.fit for r in about.runs if (r.method, r.axes) == (final.method, final.axes)]
        return by_fit.reindex(fits).fillna(-float("inf")).mean()

    gathered, absent, records = [], {}, {}
    for label in dict.fromkeys(final.method for final in about.finals):
        candidates = [final for final in about.finals if final.method == label]
        best = max(candidates, key=merit)
        record = read_json(results.folder / paths.fit_file(best.fit, paths.PROVENANCE))
        records[label] = {"explanation": best.key, "candidates": len(candidates)} | {
            key: record.get(key) for key in _RECORDED
        }
        found = {t: results.read(paths.explanation_file(best.key, t)) for t in paths.ANSWERS}
        test = found["significance"]
        if not about.kinds[label].linear:
            _correct_for_choice(found, len(candidates))
        test["settings"] = ", ".join(f"{key}={value}" for key, value in best.axes.items())
        absent[label] = test.pop("unstored").iloc[0]
        if (test["status"] != "ok").any():
            test[["correlation", "p_value", "missed"]], absent[label] = (
                float("nan"),
                "it collapsed.",
            )
            found = {t: table if table is test else table[:0] for t, table in found.items()}
        if not absent[label]:
            with atomic(results.folder / paths.model_file(about.name, label)) as scratch:
                shutil.copyfile(results.folder / paths.fit_file(best.fit, paths.MODEL), scratch)
        gathered.append(found)
        for table in found.values():
            table.insert(0, "method", label)
    for path in tables:
        write_csv(pd.concat(found[path.stem] for found in gathered), path)
    write_json(chosen, records)
    write_csv(results.plotted("samples").filter(regex=r"^(id|component_\d+)$"), samples)
    write_json(models, absent)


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
