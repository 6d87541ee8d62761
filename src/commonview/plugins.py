"""Finding the class or function that a target names: "package.module:Name" or "file.py:Name"."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from commonview.errors import DivergenceError, InputError, PluginError
from commonview.files import digest


def locate(target: str) -> Any:
    """Import the target. A file can import its neighbours, by relative or absolute names."""
    module, _, name = target.rpartition(":")
    with running(f"Importing {target}"):
        if module.endswith(".py"):
            file = Path(module).absolute()
            package = ModuleType(f"_plugins_{digest(str(file.parent))}")
            package.__path__ = [str(file.parent)]
            if sys.modules.setdefault(package.__name__, package) is package:
                sys.path += package.__path__
            module = f"{package.__name__}.{file.stem}"
        return reduce(getattr, name.split("."), import_module(module))


@contextmanager
def running(what: str) -> Iterator[None]:
    """Say whose code it was that failed."""
    try:
        yield
    except (InputError, DivergenceError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{what} failed: {type(error).__name__}: {error}") from error


def parameters_of(thing: Any) -> dict[str, inspect.Parameter]:
    """A class with `**kwargs` is taken to hand them to its parent, if that has parameters."""
    found = dict(inspect.signature(thing).parameters)
    rest = [name for name, p in found.items() if p.kind is p.VAR_KEYWORD]
    if rest and inspect.isclass(thing):
        parents = [each for each in thing.__mro__[:-1] if "__init__" in vars(each)][1:]
        if parents:
            return parameters_of(parents[0]) | {n: p for n, p in found.items() if n not in rest}
    return found


def accepted(thing: Any, offered: dict[str, Any]) -> dict[str, Any]:
    """Those of the offered arguments that it asks for."""
    return {name: offered[name] for name in parameters_of(thing) if name in offered}
