"""Score one fit from its stored embeddings."""

from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from commonview.datasets.store import Dataset, Stored
from commonview.errors import NoOverlapError
from commonview.evaluation.case import Case
from commonview.evaluation.metrics import measure, view_sets
from commonview.files import write_json
from commonview.methods.views import has_view
from commonview.study.specs import Score, Scoring

FORMAT_VERSION = 1
# Larger splits are sampled. XRMB's are scored whole.
MAX_ROWS, MAX_TRAINING_CELLS = 120_000, 10_000_000


def run(spec: Score, embeddings: Path, data: Path, output: Path) -> None:
    stored, samples = Stored(embeddings), Stored(data).samples
    stored.samples = replace(samples, notes=(notes := stored.samples.notes))

    def read(split: str, views: tuple[str, ...], max_rows: int = MAX_ROWS) -> Dataset:
        if stored.widths.keys() >= set(views):
            rows = stored.read(split, views, max_rows)
            absent = len(views) == 1 and "incomplete" in samples.notes
            return rows.rows(has_view(rows.views[views[0]])) if absent else rows
        rows = stored.read(split, None, max_rows)
        return replace(rows, views={"shared": np.hstack(list(rows.views.values()))})

    @lru_cache(len(notes["views"]) if notes.get("best_view") else 1)
    def case(split: str, views: tuple[str, ...]) -> Case:
        width = sum(stored.widths.get(view) or sum(stored.widths.values()) for view in views)
        training = partial(
            read, "train", views, min(max(MAX_TRAINING_CELLS // width, 2000), MAX_ROWS)
        )
        joined = notes["raw"] and views == ("shared",) and not notes.get("transformed")
        widths = [stored.widths[view] for view in notes["views"]] if joined else []
        return Case(read(split, views), spec.seed, notes["paired"], cache(training), widths)

    def value(split: str, views: tuple[str, ...], scoring: Scoring) -> float:
        if views == ("shared",) and notes.get("best_view"):
            each = [value(split, (view,), scoring) for view in notes["views"]]
            return float(np.nanmax(each) if scoring.metric.higher_is_better else np.nanmin(each))
        own = case(split, views)
        try:
            return measure(scoring, own) if len(own.samples) else np.nan
        except NoOverlapError:
            return np.nan

    tasks = []
    for name, scoring in spec.metrics.items():
        sets = view_sets(scoring.views, notes["views"])
        if "shared" in sets and "factors" in stored.widths:
            sets["factors"] = ["factors"]
        if notes["raw"] or notes.get(
            "best_view"
        ):  # features that were never paired have no correlation
            sets.pop("all", None)
        splits = [split for split in stored.splits if split in (scoring.splits or [split])]
        tasks += [
            (split, view, tuple(views), name) for split in splits for view, views in sets.items()
        ]
    ok = notes["status"] == "ok"
    rows, components = [], {}
    for split, view, views, name in sorted(tasks):
        rows.append([split, view, name, value(split, views, spec.metrics[name]) if ok else None])
        if (
            ok
            and view == "all"
            and (each := case(split, views).memo.get("correlations")) is not None
        ):
            components[split] = each.tolist()
    scores = {"status": notes["status"], "rows": rows, "correlations": components}
    write_json(output, {"format_version": FORMAT_VERSION} | scores)
