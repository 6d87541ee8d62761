"""Models as safetensors files: arrays as tensors, the rest as JSON. Nothing is pickled."""

import json
from dataclasses import fields
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from commonview.errors import InputError
from commonview.files import PathLike, atomic
from commonview.methods.covariates import Adjustment
from commonview.methods.scaling import Scaler
from commonview.registry import METHODS, resolve

FORMAT_VERSION = 2  # version 1 has no covariates, and reads the same
_PARTS = {"Scaler": Scaler, "Adjustment": Adjustment}
_ESTIMATORS = {method.target.partition(":")[2]: method.target for method in METHODS.values()}


def save(model: Any, path: PathLike) -> None:
    arrays: dict[str, np.ndarray] = {}
    header = {"format_version": FORMAT_VERSION, "model": _encode(model, arrays)}
    with atomic(path) as scratch:
        scratch.write_bytes(serialise(arrays, {"commonview": json.dumps(header)}))


def load(path: PathLike, **parameters: Any) -> Any:
    """Read a model that `save` wrote. It runs on the CPU, wherever it was fitted.

    A model with your own networks stores only their weights: pass `encoders=[...]` again.
    """
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["commonview"])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer commonview. Upgrade to read it.")
            return _decode(header["model"], file).set_params(**parameters)
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is not a commonview model, or is damaged: {error}") from None


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[str(len(arrays))] = np.asarray(value, order="C")
        return {"array": str(len(arrays) - 1)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if hasattr(value, "state_dict"):
        return None  # a user's module; its weights are among the learned arrays
    if isinstance(value, Scaler | Adjustment) or hasattr(value, "get_params"):
        name = type(value).__name__
        if name not in (*_ESTIMATORS, *_PARTS):
            raise InputError(f"{name} is not in commonview's registry, so it could not be loaded.")
        given = {field.name: getattr(value, field.name) for field in fields(value)}
        learned = {key: item for key, item in vars(value).items() if key.endswith("_")}
        return {"class": name, "given": _encode(given, arrays), "learned": _encode(learned, arrays)}
    return value


def _decode(value: Any, file: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item, file) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return file.get_tensor(value["array"])
    if "tuple" in value:
        return tuple(_decode(value["tuple"], file))
    if "dict" in value:
        return {key: _decode(item, file) for key, item in value["dict"].items()}
    kind = _PARTS.get(value["class"]) or resolve(_ESTIMATORS[value["class"]])
    instance = kind(**_decode(value["given"], file))
    vars(instance).update(_decode(value["learned"], file))
    return instance
