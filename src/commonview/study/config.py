"""A config as studies, with every name and value checked and every default filled in."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from commonview.errors import InputError, nearest
from commonview.parameters import check
from commonview.registry import CORE_DEFAULT, DATASETS, FIGURES, METHODS, METRICS, Data
from commonview.sources import REQUIRED, defaults
from commonview.study.schema import check_shape, normalise, read_yaml

MAX_FITS = 200_000
Settings = dict[str, Any]


@dataclass
class Choice:
    """One point of a dataset's or a method's grid."""

    name: str
    parameters: Settings  # only those that differ from their defaults
    axes: Settings  # the grid's values at this point
    label: str = ""


@dataclass
class Study:
    name: str
    title: str
    datasets: list[Choice]
    methods: list[Choice]
    seeds: list[int]
    metrics: dict[str, Settings]
    select: Settings | None
    figures: list[str]
    explain: Settings | None  # for a user's own tables

    @property
    def method_names(self) -> list[str]:
        return list(dict.fromkeys(method.name for method in self.methods))


@dataclass
class Config:
    studies: list[Study]
    data_mirror: str | None = None
    device: str = "auto"
    fits_per_gpu: int = 4
    checkpoint_seconds: float = 10


def load_config(given: Settings, root: Path) -> Config:
    """`given` is what Snakemake read. Without studies of its own, it gets the default ones."""
    config = dict(given) if "studies" in given else read_yaml(root / "config/config.yaml") | given
    config = normalise(config)
    check_shape(config, read_yaml(root / "workflow/schemas/config.schema.yaml"))
    studies = [_study(name, entry) for name, entry in config.pop("studies").items()]
    return Config(studies, **config)


def _known(name: str, valid: Iterable[str], kind: str, place: str) -> str:
    if name not in valid:
        raise InputError(f"{place}: unknown {kind} '{name}'. {nearest(name, valid)}")
    return name


def _as_mapping(entries: Any) -> dict[str, Settings]:
    return {
        name: dict(entries[name] or {}) if isinstance(entries, dict) else {} for name in entries
    }


def _study(name: str, entry: Settings) -> Study:
    place = f"config.studies.{name}"
    settings = dict(entry["dataset"])
    dataset = _known(settings.pop("name"), DATASETS, "dataset", f"{place}.dataset.name")
    data = DATASETS[dataset]
    own = dataset == "tables"
    if own and "grid" in settings:
        raise InputError(f"{place}.dataset.grid: give each set of tables its own study.")
    datasets = _expand(dataset, settings, defaults(data.target), f"{place}.dataset")
    has = {*data.has, *(["labels"] if settings.get("labels") else [])}
    views = settings.get("views", data.views)
    n_views = len(views) if not isinstance(views, str) and len(views) > 1 else None
    usual = {n: options for n, options in data.metrics.items() if METRICS[n].needs in (None, *has)}
    metrics = _metrics(_as_mapping(entry.get("metrics", usual)), data, has, f"{place}.metrics")
    listed = entry.get("methods") or [
        "mcca" if m == "cca" and n_views != 2 else m for m in data.methods
    ]
    methods = [
        choice
        for label, settings in _as_mapping(listed).items()
        for choice in _method(
            label, settings, data, n_views, metrics, has, f"{place}.methods.{label}"
        )
    ]
    methods.sort(
        key=lambda choice: (
            list(METHODS).index(choice.name),
            choice.label != choice.name,
            choice.label,
        )
    )
    seeds = entry.get("seeds", data.seeds)
    seeds = list(range(seeds)) if isinstance(seeds, int) else sorted(seeds)
    _limit(len(datasets) * len(methods) * len(seeds), place)
    select = entry.get(
        "select", {} if own and any(m.axes.keys() - {"n_components"} for m in methods) else None
    )
    if select is not None:
        select = _select(select, methods, metrics, has, len(seeds), f"{place}.select")
    explain = {
        "permutations": entry.get("permutations", 999),
        "bootstrap": entry.get("bootstrap", 30),
    }
    figures = _figures(entry.get("figures"), data, methods, f"{place}.figures")
    return Study(
        name,
        entry.get("title", name),
        datasets,
        methods,
        seeds,
        metrics,
        select,
        figures,
        explain if own else None,
    )


def _limit(count: int, place: str) -> None:
    if count > MAX_FITS:
        raise InputError(f"{place}: this makes {count:,} fits; the limit is {MAX_FITS:,}.")


def _checked(settings: Settings, valid: Iterable[str], place: str) -> None:
    for key, value in settings.items():
        check(_known(key, valid, "parameter", f"{place}.{key}"), value, f"{place}.{key}")


def _expand(
    name: str, settings: Settings, known: Settings, place: str, implied: Settings | None = None
) -> list[Choice]:
    grid = settings.pop("grid", {})
    _checked(settings, [*known, "grid"], place)
    for key, values in grid.items():
        if key in settings:
            raise InputError(f"{place}.grid.{key}: it is also given as a fixed parameter.")
        for value in values:
            _checked({key: value}, known, f"{place}.grid")
    if absent := [key for key, value in known.items() if value is REQUIRED and key not in settings]:
        raise InputError(f"{place}: '{absent[0]}' is required.")
    axes = [sorted({repr(v): v for v in values}.values(), key=_order) for values in grid.values()]
    _limit(math.prod(map(len, axes)), f"{place}.grid")
    usual = normalise(known)
    points = [dict(zip(grid, values, strict=True)) for values in product(*axes)]
    return [
        Choice(
            name,
            {k: v for k, v in ((implied or {}) | settings | point).items() if v != usual[k]},
            point,
        )
        for point in points
    ]


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (math.inf, str(value))


def _method(
    label: str,
    settings: Settings,
    data: Data,
    n_views: int | None,
    metrics: dict[str, Settings],
    has: set[str],
    place: str,
) -> list[Choice]:
    name = _known(settings.pop("method", label), METHODS, "method", place)
    method = METHODS[name]
    if name == "cca" and n_views not in (2, None):
        raise InputError(f"{place}: cca takes two views, and there are {n_views}. Use 'mcca'.")
    known = {key: value for key, value in defaults(method.target).items() if key != "encoders"}
    implied = dict(data.dense) if "image_shape" in known else {}
    if "n_components" in known:
        known["n_components"] = None  # the dataset's default, always spelled out
        implied["n_components"] = data.n_components
    if method.core and not {"rademacher", "log_rademacher"} & {
        *settings,
        *settings.get("grid", {}),
    }:
        implied |= CORE_DEFAULT
    if "random_state" in known:
        known["random_state"] = None  # the seed
    if method.deep:
        known |= {"device": None, "stop_on": None, "track": None}
        if fixed := sorted({"stop_on", "track"} & {*settings.get("grid", {})}):
            raise InputError(f"{place}.grid.{fixed[0]}: give each value its own label instead.")
        if "stop_on" in settings and "splits" not in has:
            raise InputError(f"{place}.stop_on: this dataset has no tuning rows.")
        for key in {"stop_on", "track"} & {*settings}:
            names = [settings[key]] if key == "stop_on" else settings[key]
            settings[key] = {
                _known(n, metrics, "metric", f"{place}.{key}"): metrics[n] for n in names
            }
    choices = _expand(name, settings, known, place, implied)
    for choice in choices:
        choice.label = label
    return choices


def _metrics(
    entries: dict[str, Settings], data: Data, has: set[str], place: str
) -> dict[str, Settings]:
    for name, options in entries.items():
        metric = METRICS[_known(name, METRICS, "metric", place)]
        if metric.needs not in (None, *has):
            raise InputError(f"{place}.{name}: it needs {metric.needs}, which this dataset lacks.")
        options |= data.metrics.get(name, {}) | options
        own = {key: value for key, value in options.items() if key not in ("views", "splits")}
        _checked(own, [*defaults(metric.target), "views", "splits"], f"{place}.{name}")
        valid = (
            ["all"]
            if metric.views == "all"
            else ["each", *data.views, *["shared"] * (metric.needs != "truth")]
        )
        for view in options.setdefault("views", [metric.views]) if data.views else []:
            _known(view, valid, "view", f"{place}.{name}.views")
        if "splits" not in has and "train" not in options.get("splits", ["train"]):
            raise InputError(f"{place}.{name}.splits: all rows of this dataset are 'train'.")
    return {
        name: {"views": [METRICS[name].views]} | entries[name]
        for name in METRICS
        if name in entries
    }


def _select(
    rule: Settings,
    methods: list[Choice],
    metrics: dict[str, Settings],
    has: set[str],
    n_seeds: int,
    place: str,
) -> Settings:
    axes = sorted({axis for method in methods for axis in method.axes})
    parameters = rule.get("parameters", [axis for axis in axes if axis != "n_components"])
    if not parameters:
        raise InputError(f"{place}: no method has a grid to select from.")
    for parameter in parameters:
        _known(parameter, axes, "grid parameter", f"{place}.parameters")
    labelled = [name for name in metrics if METRICS[name].needs == "labels"]
    metric = _known(
        rule.get("metric", (labelled or list(metrics))[0]), metrics, "metric", f"{place}.metric"
    )
    by = rule.get("by", ["tune" if "splits" in has else "other_seeds"])
    if "tune" in by and not ("splits" in has and "tune" in metrics[metric].get("splits", ["tune"])):
        raise InputError(
            f"{place}.by: {metric} is not scored on tuning rows here. Try 'other_seeds'."
        )
    if "other_seeds" in by and n_seeds < 2:
        raise InputError(f"{place}.by: 'other_seeds' needs at least two seeds.")
    return {"metric": metric, "parameters": sorted(parameters), "by": sorted(set(by), reverse=True)}


def _figures(listed: list[str] | None, data: Data, methods: list[Choice], place: str) -> list[str]:
    names = {method.name for method in methods}
    shares = any(not METHODS[name].baseline for name in names)
    needs = {
        "training": (any(METHODS[name].deep for name in names), "a deep method"),
        "complexity": (any("track" in m.parameters for m in methods), "a deep method with `track`"),
        "subspaces": ({"mcca", "parafac2"} <= names, "mcca and parafac2"),
        "augmentation": (any(METHODS[name].first for name in names), "an augmented method"),
        "samples": ("samples" in data.figures, "a dataset of images"),
        "components": ("components" in data.figures and shares, "tables, and more than baselines"),
        "loadings": ("loadings" in data.figures and shares, "tables, and more than baselines"),
    }
    for name in listed or []:
        possible, requirement = needs.get(_known(name, FIGURES, "figure", place), (True, ""))
        if not possible:
            raise InputError(f"{place}: '{name}' needs {requirement}.")
    wanted = [*data.figures, "augmentation"] if listed is None else listed
    return [name for name in FIGURES if name in wanted and needs.get(name, (True,))[0]]
