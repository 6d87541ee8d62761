"""Declaring an estimator: its fields are its parameters, each documented where it is defined."""

import inspect
import re
from dataclasses import dataclass
from typing import dataclass_transform

_MERGED = ("Parameters", "Attributes")


@dataclass_transform(eq_default=False)
def estimator[Kind: type](kind: Kind) -> Kind:
    """Make a class's annotated fields its parameters, and complete its docstring.

    The class documents only what it adds. Its parents' parameters and attributes are filled in,
    with their defaults.

    Parameters
    ----------
    kind : type
        A subclass of `Estimator`.

    Returns
    -------
    type
        The same class.
    """
    summary, sections = _sections(kind.__doc__)
    dataclass(repr=False, eq=False)(kind)
    parents = [_sections(parent.__doc__)[1] for parent in kind.__bases__[::-1]]
    parameters, attributes = (
        {name: entry for each in (*parents, sections) for name, entry in _entries(each.get(title))}
        for title in _MERGED
    )
    listed = [
        re.sub(r"(, default=.*)?\n", f", default={p.default!r}\n", parameters[name], count=1)
        for name, p in inspect.signature(kind).parameters.items()
        if name in parameters
    ]
    merged = dict(zip(_MERGED, map("\n".join, (listed, attributes.values())), strict=True))
    parts = [f"{t}\n{'-' * len(t)}\n{text}" for t, text in (merged | sections | merged).items()]
    kind.__doc__ = "\n\n".join([summary, *parts])
    return kind


def _sections(docstring: str | None) -> tuple[str, dict[str, str]]:
    summary, *rest = map(
        str.strip, re.split(r"(?m)^(.+)\n---+$", inspect.cleandoc(docstring or ""))
    )
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def _entries(section: str | None) -> list[tuple[str, str]]:
    return [(entry.split()[0], entry) for entry in re.split(r"\n(?=\S)", section or "") if entry]
