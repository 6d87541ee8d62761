"""Normalising a raw config and checking its shape."""

import re
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from commonview.errors import InputError, nearest

MAX_DEPTH, MAX_VALUES = 20, 1_000_000
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_TEXT_KEYS = {
    "title",
    "question",
    "views",
    "labels",
    "groups",
    "covariates",
    "outcome",
    "metadata",
    "file",
    "id",
    "data_mirror",
}
_FLAG_KEYS = {"header", "features_in_rows"}
_WORDS = {"true": True, "false": False, "null": None}


def read_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _is_text(path: tuple[str, ...]) -> bool:
    """Names of files and columns may look like numbers. A study or method may have any name."""
    keys = {*path[:1], *path[2:]} if path[2:3] != ("methods",) else set()
    return bool(keys & _TEXT_KEYS) and not keys & _FLAG_KEYS


def normalise(config: Any) -> Any:
    """Give equal settings one spelling: keys sorted, `1e-3` a number, `1.0` the same as `1`.

    Only the studies keep their order, which is the report's.
    """
    count = 0

    def visit(value: Any, path: tuple[str, ...]) -> Any:
        nonlocal count
        if len(path) > MAX_DEPTH or (count := count + 1) > MAX_VALUES:
            raise InputError(
                f"The config is over {MAX_DEPTH} levels deep or {MAX_VALUES:,} values long."
            )
        if isinstance(value, dict):
            items = [(str(key), item) for key, item in value.items()]
            items = items if path == ("studies",) else sorted(items, key=lambda i: i[0])
            return {k: visit(v, (*path, k)) for k, v in items}
        if isinstance(value, list | tuple):
            return [visit(item, (*path, "")) for item in value]
        if _is_text(path):
            return value if value is None or isinstance(value, bool) else str(value)
        if isinstance(value, str):
            value = float(value) if _NUMBER.fullmatch(value) else _WORDS.get(value.lower(), value)
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
            return int(value)
        return value

    return visit(config, ())


def check_shape(config: dict[str, Any], schema: dict[str, Any]) -> None:
    errors = sorted(
        Draft202012Validator(schema).iter_errors(config), key=lambda e: e.validator == "required"
    )
    if errors:
        raise InputError("\n".join(map(_describe, errors[:10])))


def _describe(error: ValidationError) -> str:
    place = ".".join(["config", *map(str, error.absolute_path)])
    rules: Any = error.schema
    found: Any = error.instance
    if error.validator == "additionalProperties":
        key = next(key for key in found if key not in rules["properties"])
        if key in rules["properties"].get("dataset", {}).get("properties", {}):
            return f"{place}.{key}: unknown key. It belongs under `dataset`."
        return f"{place}.{key}: unknown key. {nearest(key, rules['properties'])}"
    if error.validator == "enum":
        return f"{place}: unknown value {found!r}. {nearest(found, rules['enum'])}"
    if error.validator == "pattern":
        return f"{place}: the name {found!r} may hold only letters, digits, '_', '.' and '-'."
    return f"{place}: {error.message}."
