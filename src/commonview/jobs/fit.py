"""Fit one model, and store it with its embeddings, history and provenance."""

import platform
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from commonview import __version__
from commonview.datasets import store
from commonview.errors import InputError, UnstorableError
from commonview.files import atomic, file_digest, write_json
from commonview.jobs.devices import device_for
from commonview.methods.adapter import build
from commonview.methods.base import Estimator
from commonview.methods.covariates import Covariates
from commonview.methods.preparation import prepare
from commonview.methods.sizes import usual_components
from commonview.methods.storage import load, save_absence
from commonview.plugins import locate
from commonview.study.specs import Fit, Running

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "sklearn", "pyarrow", "torch")


def run(spec: Fit, running: Running, data: Path, first: Path | None, output: list[Path]) -> None:
    fit(spec, running, data, output, lambda *_: {"first": load(first)} if first else {})


def fit(spec: Fit, running: Running, file: Path, output: list[Path], extras: Callable) -> None:
    """`extras` gives further arguments of `fit`, from the dataset and its training rows."""
    model_file, embeddings, history, provenance = output
    for leftover in model_file.parent.glob(".*.partial"):
        leftover.unlink(missing_ok=True)
    with device_for(running) as device:
        started, data = time.time(), store.Stored(file)
        model, seconds = fitted(spec, data, device, extras)
        _save(model, spec.target, data, model_file)
        status = "collapsed" if model.collapsed_ else "ok"
        _add_held_out_classes(model, data)
        store.write(embeddings, _embeddings(model, data, status))
    with atomic(history) as scratch:
        version = {"format_version": str(FORMAT_VERSION)}
        pq.write_table(pa.table(dict(model.history_), metadata=version), scratch)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    versions = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    watched = {"stop_on": list(spec.stop_on), "track": list(spec.track)}
    record = {
        "format_version": FORMAT_VERSION,
        "method": spec.method,
        "target": spec.target,
        "parameters": model.get_params()
        | spec.parameters
        | {k: v for k, v in watched.items() if v},
        "seed": spec.seed,
        "status": status,
        "scaling": model.scaling_,
        "samples": model.n_samples_,
        "settled": model._settled(),
        "converged": model.converged_,
        "best_epoch": model.best_epoch_,
        "data": str(file),
        "data_hash": [file_digest(path) for path in data.paths],
        "code_hash": spec.code,
        "versions": {"commonview": __version__, "python": platform.python_version()} | versions,
        "device": device,
        "fit_seconds": seconds,
        "seconds": time.time() - started,
        "peak_memory_mb": round(peak / (1e6 if sys.platform == "darwin" else 1e3)),
    }
    write_json(provenance, record)


def unfitted(spec: Fit, data: store.Stored, device: str = "cpu") -> Estimator:
    kind = locate(spec.target)
    narrowest = spec.deep or not spec.target.startswith("commonview.")
    wanted = data.samples.notes.get("n_components")
    # One component for each class, as the clustering literature has it, if the method has room.
    room = usual_components(data.widths.values(), len(data.samples), narrowest, wanted)
    if wanted and not narrowest and spec.method not in ("cca", "sparse_cca"):
        room = min(wanted, sum(data.widths.values()))
    if spec.method == "gfa" and not wanted:  # each view's own factors take up room
        room = kind.n_components
    offered = {"random_state": spec.seed, "device": device, "n_components": room}
    return build(kind, spec.parameters, offered)


def fitted(spec: Fit, data: store.Stored, device: str, extras: Callable) -> tuple[Estimator, float]:
    """The model of the training rows, and the seconds that it took."""
    locate(spec.target)  # which may import torch
    # A plug-in may draw from any of the global generators.
    random.seed(spec.seed)
    np.random.seed(spec.seed)
    if "torch" in sys.modules and not spec.deep:
        sys.modules["torch"].manual_seed(spec.seed)
    model, train = unfitted(spec, data, device), data.read("train")
    options, started = extras(data, train), time.time()
    model.fit(list(train.views.values()), covariates=covariates_of(train), **options)
    seconds = time.time() - started
    model.view_names_, model.id_column_ = list(data.widths), data.samples.notes.get("id")
    model.feature_names_ = [data.samples.features.get(name) for name in data.widths]
    return model, seconds


def _save(model: Estimator, target: str, data: store.Stored, path: Path) -> None:
    """A plug-in's model counts as stored only if it embeds the same when read back."""
    try:
        model.save(path)
        if not target.startswith("commonview."):
            rows = data.read("train", max_rows=50)
            given = list(rows.views.values()), covariates_of(rows)
            try:
                same = np.allclose(
                    load(path, target).transform(*given), model.transform(*given), equal_nan=True
                )
            except InputError:
                same = False
            if not same:
                raise UnstorableError("read back, it does not give the same embedding.")
    except UnstorableError as error:
        save_absence(path, str(error))


def covariates_of(rows: store.Dataset) -> Covariates | None:
    return Covariates(rows.covariates) if rows.covariates else None


def _add_held_out_classes(model: Any, data: store.Stored) -> None:
    """A batch that has no training row is centred on its own, or its shift would be scored."""
    if (known := covariates_of(data.samples)) and (new := model.adjustment_.is_new(known)).any():
        arrays = [
            np.vstack(x)
            for x in zip(*(b.views.values() for b in data.blocks(keep=new)), strict=True)
        ]
        arrays = prepare(arrays, model.preparations_)
        model.adjustment_ = model.adjustment_.extended(arrays, known[new], fewest=1)


def _embeddings(model: Any, data: store.Stored, status: str) -> Iterator[store.Dataset]:
    names = list(data.widths)
    raw = not model.reduces
    notes = {
        "status": status,
        "paired": model.paired,
        "raw": raw,
        "views": names,
        "best_epoch": model.best_epoch_,
        "best_view": model.best_view,
        "transformed": bool(model.manifold_components),
    }
    for block in data.blocks():
        arrays = list(block.views.values())
        dtype = np.float32 if any(x.dtype == np.float32 for x in arrays) else np.float64
        parts = [
            (shared, *each) for shared, each in model.embed_blocks(arrays, covariates_of(block))
        ]
        shared, *each = (np.concatenate(part, dtype=dtype) for part in zip(*parts, strict=True))
        views = dict(zip(names, each, strict=True))
        changed = model.manifold_components or model.unit_length or "incomplete" in block.notes
        if changed or not raw:  # else just the views again
            views["shared"] = shared
        views |= model._other_embeddings(shared)
        yield store.Dataset(views, block.ids, block.split, notes=notes)
