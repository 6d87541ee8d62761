"""What each job is told beside its files. A spec holds all that the job's result depends on."""

from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from commonview.registry import Method, Metric

Settings = dict[str, Any]


@dataclass
class Running:
    """How to run a job. It changes no result."""

    device: str = "cpu"
    checkpoint_seconds: float = 10
    fits_per_gpu: int = 4
    whole_gpu: bool = False
    mirror: str | None = None


@dataclass
class Build:
    target: str
    seed: int
    parameters: Settings
    files: list[str]  # the names of its inputs
    source: str | None
    hashes: dict[str, str]  # of the user's files
    plugin: bool


@dataclass
class Scoring:
    metric: Metric
    views: list[str]
    splits: list[str] | None
    options: Settings


@dataclass
class Fit:
    method: str
    target: str
    parameters: Settings
    seed: int
    deep: bool
    stop_on: dict[str, Scoring]
    track: dict[str, Scoring]
    code: str = ""


@dataclass
class Score:
    seed: int
    metrics: dict[str, Scoring]


@dataclass
class Explain:
    fit: Fit
    permutations: int
    bootstrap: int


@dataclass
class Predict:
    target: str  # "labels" or "outcome"
    methods: dict[str, Fit]  # the candidates' embeddings, by title


@dataclass
class Run:
    method: str  # its label
    axes: Settings
    fit: str
    data: str
    seed: int | None
    key: str  # of its scores or, for a model of all rows, its explanation


@dataclass
class Description:
    """A study, for its tables, figures and report."""

    name: str
    title: str
    dataset: str
    dataset_axes: list[str]
    methods: dict[str, str]  # each label's method
    kinds: dict[str, Method]  # by label
    metrics: dict[str, Metric]
    select: Settings | None = None
    figures: list[str] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    finals: list[Run] = field(default_factory=list)
    folds: bool = False
    shows_training: bool = False
    restarts: bool = False  # its seeds draw no other data
    question: str = ""
    published: Settings = field(default_factory=dict)
    predictors: dict[str, str] = field(default_factory=dict)  # each one's target
    permutations: int = 0
    whole: str = ""  # the file with all of a user's rows


@dataclass
class Check:
    name: str
    parameters: Settings
    methods: list[str]
    ready: str | None  # where to leave the tables for their dataset's job


def typed(kind: Any, value: Any) -> Any:
    """A JSON value as the dataclass, or list or dict of them, that it was."""
    if value is None or kind is Any:
        return value
    if isinstance(kind, UnionType):
        return typed(get_args(kind)[0], value)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{f.name: typed(f.type, value[f.name]) for f in fields(kind)})
    if get_origin(kind) is list:
        return [typed(get_args(kind)[0], item) for item in value]
    if get_origin(kind) is dict:
        return {key: typed(get_args(kind)[1], item) for key, item in value.items()}
    return Path(value) if kind is Path else value
