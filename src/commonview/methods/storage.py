"""Models as safetensors files: arrays as tensors, the rest as JSON. Nothing is pickled."""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from commonview.errors import InputError, UnstorableError
from commonview.files import PathLike, atomic
from commonview.plugins import locate
from commonview.registry import STORED

FORMAT_VERSION = 2  # version 1 has no covariates, preparations or plug-ins, and reads the same


def save(path: PathLike, model: Any, plugin: type) -> None:
    """`plugin` is the one class that need not be commonview's."""
    arrays: dict[str, np.ndarray] = {}
    try:
        _write(path, {"model": _encode(model, arrays, plugin)}, arrays)
    except RecursionError:
        raise UnstorableError("it refers to itself.") from None


def save_absence(path: PathLike, reason: str) -> None:
    """Stand in for a model that could not be stored."""
    _write(path, {"unstored": reason}, {})


def _write(path: PathLike, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | header)
    with atomic(path) as scratch:
        scratch.write_bytes(serialise(arrays, {"commonview": text}))


def load(path: PathLike, method: type | str | None = None, **parameters: Any) -> Any:
    """Read a model that `save` wrote. It runs on the CPU, wherever it was fitted.

    Nothing that the file names is imported or run, other than commonview's own classes.

    Parameters
    ----------
    path : str or Path
    method : type or str, optional
        The class of a model that is not commonview's own, or its name as in a config, such as
        "my_method.py:CoReg".
    **parameters
        To set on the model. One with your own networks stores only their weights, so pass
        `encoders=[...]` again.

    Returns
    -------
    Estimator

    Raises
    ------
    InputError
        If the file is damaged, is from a newer version, or needs `method`.
    """
    kind = locate(method) if isinstance(method, str) else method

    def supplied(name: str) -> Any:
        if kind is None or kind.__name__ != name:
            raise InputError(
                f"{path} holds a model of the class {name!r}, which is not commonview's. Supply "
                "it, as load(path, method=Class) or with --method FILE.py:Class."
            )
        return object.__new__(kind)

    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["commonview"])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer commonview. Upgrade to read it.")
            if "unstored" in header:
                raise UnstorableError(f"{path} holds no model: {header['unstored']}")
            model = _decode(header["model"], file, supplied)
    except (SafetensorError, KeyError, TypeError, RecursionError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is not a commonview model, or is damaged: {error}") from None
    return model.set_params(**parameters)


def _encode(value: Any, arrays: dict[str, np.ndarray], plugin: type) -> Any:
    def part(item: Any) -> Any:
        return _encode(item, arrays, plugin)

    kind = type(value)
    if isinstance(value, np.generic):
        return part(value.item())
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is np.ndarray and value.dtype.kind in "biuf":
        arrays[str(len(arrays))] = np.asarray(value, order="C")
        return {"array": str(len(arrays) - 1)}
    if kind is list:
        return list(map(part, value))
    if kind is tuple:
        return {"tuple": part(list(value))}
    if kind is dict:
        return {"items": [part(list(item)) for item in value.items()]}
    if kind is np.random.RandomState:
        return {"random_state": part(value.get_state())}
    if STORED.get(kind.__name__) == f"{kind.__module__}:{kind.__name__}":
        given = {field.name: getattr(value, field.name) for field in fields(value)}
        learned = {key: item for key, item in vars(value).items() if key.endswith("_")}
        return {"class": kind.__name__, "given": part(given), "learned": part(learned)}
    if kind is plugin and "__dict__" in dir(value):
        return {"plugin": kind.__name__, "learned": part(vars(value))}
    raise UnstorableError(f"it holds a {kind.__name__}, which only pickle could store.")


def _decode(value: Any, file: Any, supplied: Callable[[str], Any]) -> Any:
    def part(key: Any) -> Any:
        return _decode(value[key], file, supplied)

    if isinstance(value, list):
        return [part(i) for i in range(len(value))]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return file.get_tensor(value["array"])
    if "tuple" in value:
        return tuple(part("tuple"))
    if "items" in value:
        return dict(part("items"))
    if "dict" in value:
        return {key: _decode(item, file, supplied) for key, item in value["dict"].items()}
    if "random_state" in value:
        (random_state := np.random.RandomState()).set_state(part("random_state"))
        return random_state
    if "plugin" in value:
        instance = supplied(value["plugin"])
    else:
        instance = locate(STORED[value["class"]])(**part("given"))
    vars(instance).update(part("learned"))
    return instance
