"""A config for a user's files: which are views, which way round, and what could be labels."""

import json
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.tables.formats import is_grid, open_file, reading
from commonview.datasets.tables.read import Views, read_views
from commonview.datasets.tables.source import Source
from commonview.errors import InputError, some
from commonview.limits import MIN_GROUPS
from commonview.methods.covariates import are_codes
from commonview.policy.table import Table, tidy

_MOST_METADATA, _MOST_CLASSES = 300, 20  # columns; and classes of a label
_METADATA_NAME = re.compile(
    r"(?i)meta(?!bol|gen|prot|trans)|label|annot|pheno|sample|design|covar|outcome"
)
_ROLE_NAME = re.compile(r"(?i)label|class|group|batch|outcome|subtype|condition|treatment")
_GROUP_NAME = re.compile(
    r"(?i)patient|subject|donor|litter|family|cage|speaker|animal|mouse|individual"
)
_COVARIATE_NAME = re.compile(
    r"(?i)batch|plate|site|run|lane|cent(er|re)|chip|\blot\b|\bage|sex|gender|depth"
)


@dataclass(eq=False)
class File:
    path: Path
    table: Any = None  # of a file that is one grid of cells
    turned: bool = False
    obsm: str | None = None
    text: list[str] = field(default_factory=list)  # its columns of words, but for the ids

    def names(self, turned: bool) -> set[str]:
        """What would be its samples' ids. Runs of numbers match by chance, and do not count."""
        table = self.table
        cells = table.names if turned else table.indexes[0][1] if table.indexes else table.text(0)
        return {
            name.casefold() for name in tidy(cells) if name and not re.fullmatch(r"[-+.\d]+", name)
        }

    def entry(self) -> dict[str, Any]:
        options = {"file": str(self.path), "features_in_rows": self.turned, "obsm": self.obsm}
        return {key: value for key, value in options.items() if value}


@dataclass
class Suggestion:
    config: str
    lines: list[str]  # for the console
    problem: str = ""  # why the files cannot be read yet


def suggest(paths: list[Path], folder: Path) -> Suggestion:
    files = [_opened(path) for path in dict.fromkeys(path.absolute() for path in paths)]
    views, described = _sorted(files)
    _turn(views, described)
    views += [File(f.path, obsm=key) for f in views if len(views) == 1 for key in _measured(f.path)]
    problem = ""
    for attempt in _attempts(views):
        try:
            data, tables = _read(attempt, described)
        except InputError as error:
            problem = problem or str(error)
        else:
            views, problem = attempt, ""
            lines = [
                f"View {name}: {has.sum():,} samples, {len(data.features(name)):,} features"
                for name, has in zip(data.tables, data.present, strict=True)
            ]
            break
    else:
        tables, lines = [(file.entry(), pd.DataFrame()) for file in described], []
    roles = _roles(tables)
    lines += [
        f"Could be {role}: {some((name for _, name in own), 8)}"
        for role, own in roles.items()
        if own
    ]
    config = _config(_entries(views), [own for own, _ in tables], roles, folder)
    return Suggestion(config, lines, problem)


def _attempts(views: list[File]) -> Iterator[list[File]]:
    """The first guess; then with columns of words kept, as a long table needs; then one turned."""
    yield views
    if any(file.text for file in views):
        yield [replace(file, text=[]) for file in views]
    for other in [file for file in views if file.table is not None and not file.turned]:
        yield [replace(file, turned=True) if file is other else file for file in views]


def _read(views: list[File], described: list[File]) -> tuple[Views, list[tuple[dict, Any]]]:
    """The views, and each table of metadata with its entry. A view may hold its own."""
    entries, data, tables = _entries(views), None, []
    inside = [f for f in views if f.text or f.path.suffix.lower() in (".h5ad", ".h5mu")]
    for file in described or inside[:1]:
        entry = file.entry() | ({"keep": file.text} if file.text and not described else {})
        with suppress(*[] if described else [InputError]):
            data = read_views(entries, metadata=entry)
            tables.append((entry, data.metadata))
    return data or read_views(entries), tables


def _opened(path: Path) -> File:
    source = Source(str(path))
    if not path.is_file():
        raise InputError(f"{path}: no such file. Nothing was written.")
    if not is_grid(source) or source.kind == ".gct":
        return File(path)
    try:
        with reading(source.file):
            (opened,) = open_file(source, [""]).values()
            table: Table = opened.load()
    except (InputError, ValueError):  # reading all the files will say why
        return File(path)
    words = np.flatnonzero(table.is_text().sum(axis=0) > len(table.rows) / 2)
    repeating = [j for j in words if len(set(table.text(int(j)))) <= len(table.rows) / 2]
    return File(path, table, text=[str(table.names[j]) for j in repeating])


def _measured(path: Path) -> list[str]:
    """An h5ad file's further views. By convention, an entry named X_… is computed from X."""
    if path.suffix.lower() != ".h5ad" or not find_spec("anndata"):
        return []
    from anndata import read_h5ad

    with reading(str(path)), warnings.catch_warnings(action="ignore"):
        return [key for key in read_h5ad(path, backed="r").obsm if not key.startswith("X_")]


def _sorted(files: list[File]) -> tuple[list[File], list[File]]:
    """The views, and the tables that describe the samples. Two views must be left."""

    def likeness(file: File) -> float:
        if file.table is None or (width := len(file.table.names)) > _MOST_METADATA:
            return 0
        named, few = bool(_METADATA_NAME.search(file.path.stem)), len(file.text) / width
        named |= width <= 12 and any(map(_ROLE_NAME.fullmatch, map(str, file.table.names)))
        return named + few * (few >= 0.1)

    several = any(f.path.suffix.lower() in (".mat", ".npz", ".h5mu") for f in files)
    ranked = sorted(filter(likeness, files), key=likeness, reverse=True)
    described = ranked[: max(len(files) - 2 + several, 0)]
    return [file for file in files if file not in described], described


def _turn(views: list[File], described: list[File]) -> None:
    """The way round in which a file has the others' ids. In doubt, samples are the fewer."""
    grids = [file for file in views + described if file.table is not None]
    sides = {
        (f, t): f.names(t) for f, t in product(grids, (False, True)) if not (t and f in described)
    }

    def overlap(a: tuple[File, bool], b: tuple[File, bool]) -> float:
        return len(sides[a] & sides[b]) / max(min(len(sides[a]), len(sides[b])), 5)

    pairs = [(a, b) for a, b in combinations(sides, 2) if a[0] is not b[0] and overlap(a, b) > 0.5]
    if pairs:
        _, known = min(pairs, key=lambda pair: (pair[1][0] not in described, len(sides[pair[1]])))
        for file in grids:
            if file in views:
                file.turned = overlap((file, True), known) > overlap((file, False), known)


def _view_names(paths: list[Path]) -> list[str]:
    """The files' names without their suffixes, or a word that starts or ends them all."""
    words = [
        re.findall(r"[^\W_]+", path.name.partition(".")[0].lower()) or ["view"] for path in paths
    ]
    for end in (0, -1):
        while len(words) > 1 and min(map(len, words)) > 1 and len({own[end] for own in words}) == 1:
            for own in words:
                own.pop(end)
    names = ["_".join(own) for own in words]
    return [name + f"_{i}" * (names.count(name) > 1) for i, name in enumerate(names, 1)]


def _entries(views: list[File]) -> dict[str, dict]:
    """A view's columns of classes are no features."""
    each = zip(_view_names([Path(f.obsm or f.path) for f in views]), views, strict=True)
    return {name: f.entry() | ({"drop": f.text} if f.text else {}) for name, f in each}


def _roles(tables: list[tuple[dict, pd.DataFrame]]) -> dict[str, list[tuple[dict, str]]]:
    roles: dict[str, list] = {"labels": [], "outcome": [], "groups": [], "covariates": []}
    for entry, table in tables:
        for key, column in table.items():
            name, levels, count = str(key), column.nunique(), column.count()
            coded = column.dtype == object or levels <= 2 or are_codes(name, column.to_numpy(float))
            repeats, nuisance = 2 <= levels <= count / 2, _COVARIATE_NAME.search(name)
            subject = _GROUP_NAME.search(name)
            fits = {
                "labels": coded
                and repeats
                and levels <= _MOST_CLASSES
                and not (nuisance or subject),
                "outcome": not coded and levels > 5 and not (nuisance or subject),
                "groups": MIN_GROUPS <= levels < count
                and (subject or (coded and repeats and levels > _MOST_CLASSES)),
                "covariates": levels > 1 and nuisance and (repeats or not coded),
            }
            for role in roles:
                roles[role] += [(entry, name)] * bool(fits[role])
    return roles


_MEANINGS = {
    "labels": "Classes to predict, and to colour the plots by.",
    "outcome": "A number to predict.",
    "groups": "What ties samples together, such as the patient. Name it, or p-values are wrong.",
    "covariates": "Batches, ages and the like, whose effects are removed from every view.",
}


def _config(
    views: dict[str, dict], metadata: list[dict], roles: dict[str, list], folder: Path
) -> str:
    def spelled(entry: dict[str, Any], **more: Any) -> str:
        near = os.path.relpath(Path(entry["file"]).resolve(), folder.resolve())
        own = entry | more | ({} if near.startswith("../../") else {"file": near})
        own = {key: value for key, value in own.items() if key != "keep" or not more}
        pairs = (f"{key}: {_quoted(value)}" for key, value in own.items())
        return _quoted(own["file"]) if len(own) == 1 else f"{{{', '.join(pairs)}}}"

    lines = [
        "name: tables",
        "views:",
        *(f"  {_quoted(name)}: {spelled(own)}" for name, own in views.items()),
    ]
    if metadata:
        lines += [
            "# The components are compared with its columns.",
            f"metadata: {spelled(metadata[0])}",
        ]
    for role, own in roles.items():
        lines.append(f"# {_MEANINGS[role]}")
        if not own:
            example = "columns: [batch, age]" if role == "covariates" else "column: NAME"
            lines.append(f"# {role}: {{file: FILE, {example}}}")
        elif role == "covariates":
            names = [name for entry, name in own if entry is own[0][0]]
            lines.append(f"# {role}: {spelled(own[0][0], columns=names)}")
        else:
            lines += [f"# {role}: {spelled(entry, column=name)}" for entry, name in own[:8]]
    head = (
        "# Run this with `commonview run`; `commonview check` shows how the files are read.\n"
        "# To use a suggestion, remove its `# `; at most one of each kind.\n"
        "studies:\n  my_study:\n    dataset:\n"
    )
    return head + "".join(f"      {line}\n" for line in lines)


def _quoted(value: Any) -> str:
    """As YAML, in which a plain word or path needs no quotes."""
    plain = isinstance(value, str) and re.fullmatch(r"(\.*/)*[A-Za-z][\w./-]*", value, re.ASCII)
    special = str(value).lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return value if plain and not special else json.dumps(value, ensure_ascii=False)
