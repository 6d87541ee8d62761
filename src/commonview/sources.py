"""Facts about this package's code, read from its source so that nothing heavy is imported."""

import ast
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent
REQUIRED = ...
_IMPORT = re.compile(rb"^\s*from (commonview[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# These list, check or describe things and compute nothing, so an edit changes no result.
_INERT = {
    "commonview",
    "commonview.registry",
    "commonview.parameters",
    "commonview.errors",
    "commonview.limits",
    "commonview.sources",
}


@cache
def _source(module: str) -> bytes | None:
    package, *parts = module.split(".")
    path = ROOT.joinpath(*parts)
    for candidate in (path / "__init__.py", path.with_suffix(".py")):
        if package == "commonview" and candidate.is_file():
            return candidate.read_bytes()
    return None


@cache
def _imports(module: str) -> dict[str, str]:
    """The module that each name imported from this package comes from, or is."""
    found = {}
    for match in _IMPORT.finditer(_source(module) or b""):
        origin = match[1].decode()
        for name in re.findall(r"\w+", match[2].decode()):
            found[name] = origin if _source(f"{origin}.{name}") is None else f"{origin}.{name}"
    return found


@cache
def code_digest(*modules: str) -> str:
    """A hash of these modules and of all that they import from this package."""
    seen: set[str] = set()
    pending = list(modules)
    while pending:
        if (module := pending.pop()) not in seen and module not in _INERT:
            seen.add(module)
            pending += _imports(module).values()
    return hashlib.sha256(b"".join(_source(module) or b"" for module in sorted(seen))).hexdigest()


def module_of(target: str) -> str:
    return "commonview." + target.partition(":")[0]


@cache
def defaults(target: str) -> dict[str, Any]:
    """The keyword-only parameters of a function, or the fields of a dataclass, with defaults."""
    return _defaults(module_of(target), target.partition(":")[2])


@cache
def _defaults(module: str, name: str) -> dict[str, Any]:
    for node in ast.parse(_source(module) or b"").body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            pairs = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            return {arg.arg: ast.literal_eval(value) if value else REQUIRED for arg, value in pairs}
        if isinstance(node, ast.ClassDef) and node.name == name:
            found: dict[str, Any] = {}
            for base in map(ast.unparse, reversed(node.bases)):
                found |= _defaults(_imports(module).get(base, module), base)
            for field in node.body:
                is_field = isinstance(field, ast.AnnAssign) and "ClassVar" not in ast.unparse(field)
                if is_field and field.value:  # type: ignore[attr-defined]
                    found[field.target.id] = ast.literal_eval(field.value)  # type: ignore[attr-defined]
            return found
    return {}
