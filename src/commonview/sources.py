"""A hash of what code does: its syntax trees, without docstrings, through all of its imports."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from commonview.files import remembered

ROOT = Path(__file__).parent
# These list, check or place things. What they say of a result reaches a job in its spec.
_INERT = {ROOT / f"{name}.py" for name in ("registry", "parameters", "errors", "jobs/devices")}


class Import(NamedTuple):
    level: int  # the dots before the module
    module: str
    names: list[str]  # none for the module as a whole
    deferred: bool  # under TYPE_CHECKING: at most a name that the module hands on when asked


class Code:
    """Follows imports within commonview, the targets' packages, and all that pip didn't install."""

    def __init__(self) -> None:
        self._read, self._top = cache(_read), cache(_top)
        self._imported = cache(self._files_imported_by)

    def digest(self, *targets: str) -> str:
        modules = [target.rpartition(":")[0] for target in targets]
        scripts = [Path(module).absolute() for module in modules if module.endswith(".py")]
        modules = [module for module in modules if not module.endswith(".py")]
        scope = tuple(s.parent for s in scripts), frozenset(m.split(".")[0] for m in modules)
        pending, seen = scripts, set()
        for module in modules:
            pending += self._files(Import(0, module, [], False), ROOT, *scope)
        while pending:
            if (file := pending.pop()) not in seen and file not in _INERT and file.is_file():
                seen.add(file)
                pending += self._imported(file, *scope)
        hashes = sorted(self._read(file)[0] for file in seen - {ROOT / "__init__.py"})
        return hashlib.sha256(repr((sorted(targets), hashes)).encode()).hexdigest()[:16]

    def _files_imported_by(self, file: Path, *scope: Any) -> list[Path]:
        imports = [each for each in self._read(file)[1] if not each.deferred]
        return [found for each in imports for found in self._files(each, file, *scope)]

    def _files(self, statement: Import, importer: Path, *scope: Any) -> Iterator[Path]:
        parts = statement.module.split(".") if statement.module else []
        if statement.level:
            place = importer.parents[statement.level - 1]
        elif (place := self._top(parts.pop(0), *scope)) is None:
            return
        places = [place.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]
        yield from map(_file, places + [places[-1] / name for name in statement.names])
        if (file := _file(places[-1])).name == "__init__.py" and file.is_file():
            wanted = set(statement.names) - {"*"}
            for each in self._read(file)[1] if importer != file else []:
                if each.deferred and (not wanted or wanted & {*each.names}):
                    yield from self._files(each, file, *scope)


def _file(place: Path) -> Path:
    package = place / "__init__.py"
    return package if package.is_file() else place.with_name(f"{place.name}.py")


def _top(name: str, folders: tuple[Path, ...], packages: frozenset[str]) -> Any:
    """Where a top-level module is, if it is to be followed. Finding it does not import it."""
    if name == ROOT.name or name in sys.stdlib_module_names:
        return ROOT if name == ROOT.name else None
    with suppress(ValueError):  # a script has no spec
        if spec := find_spec(name):
            place = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
            installed = {"site-packages", "dist-packages"} & {*place.parts}
            return place.with_name(place.stem) if name in packages or not installed else None
    return next(
        (f / name for f in folders if _file(f / name).is_file() or (f / name).is_dir()), None
    )


def _read(file: Path) -> tuple[str, list[Import]]:
    source = file.read_bytes()
    digest, imports = remembered(b"tree" + source, lambda: _parse(source))
    return digest, [Import(*each) for each in imports]


def _parse(source: bytes) -> tuple[str, list[Import]]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # importing it will say what is wrong
        return hashlib.sha256(source).hexdigest(), []
    imports, deferred = [], set()
    for node in ast.walk(tree):
        match node:
            case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"), body):
                deferred |= set(body)
            case ast.Import(aliases):
                imports += [Import(0, alias.name, [], node in deferred) for alias in aliases]
            case ast.ImportFrom(module, aliases, level):
                imports.append(
                    Import(level, module or "", [a.name for a in aliases], node in deferred)
                )
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ):
                imports.append(
                    Import(len(name) - len(name.lstrip(".")), name.lstrip("."), [], False)
                )
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                node.body = [line for line in node.body if not _is_text(line)]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), imports


def _is_text(line: ast.stmt) -> bool:
    return isinstance(line, ast.Pass) or (
        isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
    )
