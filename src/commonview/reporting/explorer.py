"""The data behind the page's interactive plots, cut to a size that a page can hold."""

import base64
import gzip
import json
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from commonview.reporting.figures.sample_scores import component_pairs
from commonview.reporting.figures.style import COLOURS, as_classes, distinct
from commonview.reporting.results import Results

MAX_SAMPLES, MAX_COMPARED = 100_000, 3000  # that are plotted; and view against view
BUDGET = 6_300_000  # bytes for all studies, which leaves room for the library and the figures
_FOR_FEATURES = 0.2  # the least share of it
_PLAIN = 300_000  # bytes, up to which the data is not compressed
_STEPS = 999  # on either side of 0


def packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def library() -> str:
    return packed((files("plotly") / "package_data/plotly.min.js").read_text(encoding="utf-8"))


def script() -> str:
    return (files("commonview.reporting") / "explorer.js").read_text(encoding="utf-8")


def explorer(results: Results, budget: float) -> dict[str, Any]:
    """The `data` or its `packed` form, and sentences on what it leaves out."""
    scores, pairs = results.plotted("samples"), component_pairs(results)
    shown = sorted({j for pair in pairs for j in pair})
    order, room = np.random.default_rng(0).permutation(len(scores)), budget * (1 - _FOR_FEATURES)
    count = min(len(scores), MAX_SAMPLES)
    while (
        _size(data := _samples(results, scores, shown, rows := np.sort(order[:count]))) > room
        and count > 1
    ):
        count = count * 3 // 4
    data |= {
        "pairs": pairs,
        "colours": [f"rgb{tuple(round(255 * v) for v in c)}" for c in COLOURS],
        "columns": [],
    }
    used = _size(data)
    for name, values in results.metadata.items():
        if used + (size := _size(column := _column(name, values, rows))) <= room:
            data["columns"].append(column)
            used += size
    data["features"], n_features = _features(results, shown, budget - used)
    notes = [
        f"The plots show {count:,} of the {len(scores):,} samples, drawn at random."
        * (count < len(scores)),
        f"View against view shows {MAX_COMPARED:,} of them." * (count > MAX_COMPARED),
        f"{len(data['columns'])} of the {len(results.metadata)} columns of metadata fit the page."
        * (len(data["columns"]) < len(results.metadata)),
    ]
    listed = len(data["features"]["names"])
    cut = f"These are the {listed:,} strongest of {n_features:,} features; loadings.csv has all."
    text = _text(data)
    form = {"data": data} if len(text) <= _PLAIN else {"packed": packed(text)}
    return form | {
        "notes": " ".join(filter(None, notes)),
        "search_note": cut * (listed < n_features),
    }


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _size(value: Any) -> int:
    """In the page, where a small part may be left as it is."""
    text = _text(value)
    return len(text) if len(text) <= 20_000 else len(gzip.compress(text.encode(), 1)) * 4 // 3


def _steps(values: Any) -> dict[str, Any]:
    """Whole numbers and their step, finer than a screen. None is missing."""
    values = np.asarray(values, float)
    step = np.nanmax(np.abs(values), initial=1e-300) / _STEPS
    whole = pd.array(np.round(values / step), "Int64")
    return {"step": float(step), "values": whole.to_numpy(object, na_value=None).tolist()}


def _samples(
    results: Results, scores: pd.DataFrame, shown: list[int], rows: np.ndarray
) -> dict[str, Any]:
    own, views = scores.iloc[rows], list(results.data().widths)
    compared = np.sort(np.random.default_rng(0).permutation(len(own))[:MAX_COMPARED])
    by_view = [j for j in results.shown_components(len(shown)) if f"view_0_{j}" in own]
    return {
        "ids": own["id"].tolist(),
        "titles": {j: results.component_title(j) for j in shown},
        "scores": {j: _steps(own[f"component_{j}"]) for j in shown},
        "views": views,
        "compared": compared.tolist(),
        "byView": [
            {
                "component": j,
                "closest": results.closest_views(j),
                "scores": [_steps(own[f"view_{v}_{j}"].iloc[compared]) for v in range(len(views))],
            }
            for j in by_view
        ],
    }


def _column(name: str, values: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    if (classes := as_classes(name, values)) is None:
        return {
            "name": name,
            "values": [float(f"{v:.5g}") if np.isfinite(v) else None for v in values[rows]],
        }
    levels = sorted(set(classes) - {""})
    codes = pd.Index(levels).get_indexer(classes.iloc[rows])
    return {"name": name, "levels": distinct(levels, 30), "values": codes.tolist()}


def _features(results: Results, shown: list[int], room: float) -> tuple[dict[str, Any], int]:
    """The strongest first, and how many there are in all."""
    table, shown = results.of_leader("loadings"), results.shown_components(len(shown))
    each = [table[table["component"] == j] for j in shown]
    order = np.argsort(-np.max([own["loading"].abs() for own in each], axis=0), kind="stable")
    views, count = pd.Index(list(results.data().widths)), min(len(order), int(room // 10))
    while True:
        rows = [own.iloc[order[:count]] for own in each]
        found = {
            "components": shown,
            "names": rows[0]["feature"].tolist(),
            "views": views.get_indexer(rows[0]["view"]).tolist(),
            "loadings": [(100 * own["loading"]).round().astype(int).tolist() for own in rows],
            "drivers": [own["driver"].astype(int).tolist() for own in rows],
        }
        if (size := _size(found)) <= room or count <= 1:
            return found, len(order)
        count = int(0.95 * count * room / size)
