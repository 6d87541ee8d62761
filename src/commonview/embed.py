"""Applying a saved model or predictor to new files."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from commonview.datasets.tables.entries import open_entries
from commonview.datasets.tables.read import Views, assemble
from commonview.datasets.tables.source import Source
from commonview.errors import InputError, nearest, some
from commonview.evaluation.predictor import Predictor
from commonview.files import atomic
from commonview.methods.storage import load
from commonview.methods.views import row_blocks
from commonview.reporting.spreadsheet import defuse


def embed_files(
    model: str,
    views: list[str],
    output: str,
    id: str | None = None,
    features_in_rows: Sequence[str] = (),
    sheet: Sequence[str] = (),
    decimal: str | None = None,
    covariates: str | None = None,
    method: str | None = None,
    predicts: bool = False,
) -> None:
    """Write each sample's shared embedding or prediction, from whichever views have that sample."""
    kind = Path(output).suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise InputError(f"{output}: the output must be a .csv or .parquet file.")
    loaded = load(model, method)
    if isinstance(loaded, Predictor) != predicts:
        advice = (
            "Use results/models/<study>/predictor.safetensors"
            if predicts
            else "Use `commonview predict`"
        )
        raise InputError(f"{model} is {'not ' * predicts}a predictor. {advice}.")
    fitted = loaded.scaler_ if predicts else loaded
    names = fitted.view_names_ or [f"view_{i}" for i in range(len(fitted.n_features_))]
    options: dict[str, dict[str, Any]] = {name: {"decimal": decimal} for name in ("", *names)}
    for name, value in (_named(entry, names) for entry in sheet):
        options[name]["sheet"] = value
    for name in features_in_rows:
        options[_named(f"{name}=", names)[0]]["features_in_rows"] = True
    given = [_named(entry, names) for entry in views]
    sources = {name: Source.of(options[name] | _entry(value), name) for name, value in given}
    targets = _covariate_source(fitted.covariate_names, covariates)
    if Path(output).resolve() in {
        Path(s.file).resolve() for s in (*sources.values(), *targets.values())
    }:
        raise InputError(f"{output} is also an input. Choose another output.")
    usual_id = fitted.id_column_
    entries = open_entries(sources, targets, id or usual_id)
    if len(sources) < len(given) or any(e.is_view and e.name not in names for e in entries):
        raise InputError(f"Give each of the views {some(names)} at most once, as VIEW=FILE.")
    data = assemble(entries, id, dict(zip(names, fitted.feature_names_, strict=True)), usual_id)
    if not predicts:
        result = pd.DataFrame(_applied(fitted.transform, fitted, names, data))
        result.columns = [f"component_{j + 1}" for j in result.columns]
    elif loaded.classes_ is None:
        result = pd.DataFrame({"prediction": _applied(loaded.predict, fitted, names, data)})
    else:
        result = pd.DataFrame(
            _applied(loaded.predict_proba, fitted, names, data), columns=loaded.classes_
        )
        best = result.idxmax(axis=1)
        result = result.rename(
            columns=lambda c: f"class {c}" if c in ("id", "prediction") else str(c)
        )
        result.insert(0, "prediction", best)
    result.insert(0, "id", data.ids)
    with atomic(output) as scratch:
        if kind == ".csv":
            defuse(result).to_csv(scratch, index=False)
        else:
            result.to_parquet(scratch, index=False)
    for remark in data.remarks:
        print(remark, file=sys.stderr)
    print(f"Wrote {len(result)} samples to {output}")


def _covariate_source(names: list[str], given: str | None) -> dict[str, Source]:
    if names and given is None:
        raise InputError(
            f"The model adjusts for {some(names)}. Give the new samples' values with --covariates "
            "FILE."
        )
    if given is not None and not names:
        raise InputError("--covariates: the model was fitted without any.")
    return (
        {"covariates": Source.of(_entry(given) | {"columns": names}, "--covariates")}
        if given
        else {}
    )


def _applied(apply: Callable, model: Any, names: list[str], data: Views) -> np.ndarray:
    def views(rows: slice) -> list[Any]:
        return [data.block(name, rows) if name in data.tables else None for name in names]

    if data.covariates is None:
        blocks = row_blocks(len(data.ids), sum(model.n_features_), 2**23)
        return np.concatenate([apply(views(rows)) for rows in blocks])
    if len(absent := data.ids[data.covariates.isna().any(axis=1)]):
        raise InputError(
            f"--covariates: {some(data.covariates)} must be known for every sample, but not for "
            f"{some(absent)}."
        )
    # In one piece, since a new batch is centred on all of its samples.
    return apply(views(slice(None)), data.covariates.set_axis(model.covariate_names, axis=1))


def _named(entry: str, names: list[str]) -> tuple[str, str]:
    """Split VIEW=VALUE. A file that holds several views comes without a name."""
    name, equals, value = entry.partition("=")
    if not equals:
        return "", entry
    if name not in names:
        raise InputError(f"The model has no view '{name}'. {nearest(name, names)}")
    return name, value


def _entry(value: str) -> dict[str, Any]:
    """A file's name, or a mapping of the file and its options, as in a config."""
    try:
        return yaml.safe_load(value) if value.startswith("{") else {"file": value}
    except yaml.YAMLError as error:
        raise InputError(f"{value} is not valid YAML: {error}") from None
