"""Fit one model, and store it with its embeddings, history and provenance."""

import platform
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from commonview import __version__
from commonview.datasets import store
from commonview.files import atomic, digest, file_digest, write_json
from commonview.methods.covariates import Covariates
from commonview.methods.sizes import usual_components
from commonview.methods.storage import load
from commonview.registry import METHODS, resolve
from commonview.study import paths

FORMAT_VERSION = 1


def run(spec: dict, options: dict) -> None:
    # Resolved by name, so that an edit to what only deep fits use refits no other.
    with resolve("jobs.devices:device_for")(options) as device:
        _fit(spec, options, device)


def _fit(spec: dict, options: dict, device: str) -> None:
    started = time.time()
    folder = Path(paths.fit_file(spec["key"], ""))
    for leftover in folder.glob(".*.partial"):
        leftover.unlink(missing_ok=True)
    data = store.Stored(spec["data"])
    parameters = dict(spec["parameters"])
    watched = {key: parameters.pop(key, {}) for key in ("stop_on", "track")}
    model = resolve(METHODS[spec["method"]].target)()
    room = usual_components(data.widths.values(), len(data.samples), options["deep"])
    implied = {"random_state": spec["seed"], "device": device, "n_components": room}
    model.set_params(**{k: v for k, v in implied.items() if hasattr(model, k)} | parameters)

    train = data.read("train")
    extras: dict[str, Any] = {"first": load(spec["first"])} if "first" in spec else {}
    if options["deep"]:
        tune = data.read("tune") if "tune" in data.splits else None
        checkpoint = resolve("methods.deep.checkpoint:Checkpoint")
        extras["checkpoint"] = checkpoint(
            folder / "checkpoint", digest(spec, 32), options["checkpoint_seconds"], keep=True
        )
        extras["overwrite"] = True
        extras["tune"] = tune and list(tune.views.values())
        extras["tune_covariates"] = tune and _covariates(tune)
        if any(watched.values()):
            extras |= resolve("jobs.watch:callbacks")(watched, train, tune, spec["seed"])
        del tune
    fitting = time.time()
    model.fit(list(train.views.values()), covariates=_covariates(train), **extras)
    seconds = time.time() - fitting
    del train, extras

    model.view_names_, model.id_column_ = list(data.widths), data.samples.notes.get("id")
    model.feature_names_ = [data.samples.features.get(name) for name in data.widths]
    model.save(folder / paths.MODEL)
    status = "collapsed" if getattr(model, "collapsed_", None) else "ok"
    _add_held_out_classes(model, data)
    store.write(folder / paths.EMBEDDINGS, _embeddings(model, data, status))
    with atomic(folder / paths.HISTORY) as scratch:
        history = pa.table(getattr(model, "history_", {"epoch": np.zeros(0, int)}))
        pq.write_table(
            history.replace_schema_metadata({"format_version": str(FORMAT_VERSION)}), scratch
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    libraries = ["numpy", "scipy", "sklearn", "pyarrow", *["torch"] * options["deep"]]
    write_json(
        folder / paths.PROVENANCE,
        {
            "format_version": FORMAT_VERSION,
            "method": spec["method"],
            "parameters": model.get_params() | {k: v for k, v in watched.items() if v},
            "seed": spec["seed"],
            "status": status,
            "converged": getattr(getattr(model, "second_", model), "converged_", None),
            "best_epoch": getattr(model, "best_epoch_", None),
            "data": spec["data"],
            "data_hash": [file_digest(path) for path in data.paths],
            "code_hash": spec["code"],
            "versions": {"commonview": __version__, "python": platform.python_version()}
            | {name: str(sys.modules[name].__version__) for name in libraries},
            "device": device,
            "fit_seconds": seconds,
            "seconds": time.time() - started,
            "peak_memory_mb": round(peak),
        },
    )
    (folder / "checkpoint").unlink(missing_ok=True)


def _covariates(rows: store.Dataset) -> Covariates | None:
    return Covariates(rows.covariates) if rows.covariates else None


def _add_held_out_classes(model: Any, data: store.Stored) -> None:
    """A batch that has no training row is centred on its own, or its shift would be scored."""
    if (known := _covariates(data.samples)) and (new := model.adjustment_.is_new(known)).any():
        arrays = [
            np.vstack(x)
            for x in zip(*(b.views.values() for b in data.blocks(keep=new)), strict=True)
        ]
        model.adjustment_ = model.adjustment_.extended(arrays, known[new], fewest=1)


def _embeddings(model: Any, data: store.Stored, status: str) -> Iterator[store.Dataset]:
    names = list(data.widths)
    raw = not hasattr(model, "n_components")
    notes = {
        "status": status,
        "paired": model.paired,
        "raw": raw,
        "views": names,
        "best_epoch": getattr(model, "best_epoch_", None),
    }
    for block in data.blocks():
        arrays = list(block.views.values())
        dtype = np.float32 if any(x.dtype == np.float32 for x in arrays) else np.float64
        parts = [(shared, *each) for shared, each in model.embed_blocks(arrays, _covariates(block))]
        shared, *each = (np.concatenate(part, dtype=dtype) for part in zip(*parts, strict=True))
        views = dict(zip(names, each, strict=True))
        if not raw or model.manifold_components or model.unit_length:  # else just the views again
            views["shared"] = shared
        if getattr(model, "embedding", None) == "scores" and not (
            model.unit_length or model.manifold_components
        ):
            views["factors"] = shared @ model.scores_to_factors_
        yield store.Dataset(views, block.ids, block.split, notes=notes)
