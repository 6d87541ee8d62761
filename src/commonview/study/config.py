"""A config as studies, with every name and value checked and every default filled in."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from commonview.errors import InputError, nearest
from commonview.files import digest
from commonview.parameters import FLAG, RULES, check
from commonview.registry import (
    CORE_DEFAULT,
    DATASETS,
    FIGURES,
    METHODS,
    METRICS,
    OF_A_MODEL,
    PLUGGED_DATA,
    UNSPLIT_TABLES,
    Data,
    Method,
    Metric,
)
from commonview.study.schema import check_shape, normalise, read_yaml
from commonview.study.signatures import Signature, Signatures
from commonview.study.specs import Description, Scoring, Settings

MAX_FITS = 200_000
PREDICTORS = ("predictor", "label_predictor")


@dataclass
class Choice:
    """One point of a dataset's or a method's grid."""

    name: str
    signature: Signature
    parameters: Settings  # only those that differ from their defaults
    axes: Settings  # the grid's values at this point
    label: str = ""
    kind: Any = None  # a method's `Method`
    gpu: bool = False
    device: str | None = None


@dataclass
class Study:
    name: str
    title: str
    data: Data
    datasets: list[Choice]
    methods: list[Choice]
    seeds: list[int]
    metrics: dict[str, Scoring]
    select: Settings | None
    figures: list[str]
    permutations: int
    bootstrap: int
    question: str
    published: Settings

    @property
    def predictors(self) -> dict[str, str]:
        """Each predictor's name and target. With both targets, the outcome has the plain name."""
        given = self.datasets[0].parameters if self.data.whole and self.data.folds else {}
        targets = [target for target in ("outcome", "labels") if given.get(target)]
        return dict(zip(PREDICTORS, targets, strict=False))

    @property
    def built_in_methods(self) -> list[str]:
        return list(dict.fromkeys(m.name for m in self.methods if not m.kind.plugin))

    def description(self) -> Description:
        return Description(
            self.name,
            self.title,
            self.data.target if self.data.plugin else self.datasets[0].name,
            list(self.datasets[0].axes),
            {method.label: method.name for method in self.methods},
            {method.label: method.kind for method in self.methods},
            {name: scoring.metric for name, scoring in self.metrics.items()},
            self.select,
            self.figures,
            folds=self.data.folds,
            shows_training=self.data.shows_training,
            restarts=self.data.restarts,
            question=self.question,
            published=self.published,
            predictors=self.predictors,
            permutations=self.permutations,
        )


@dataclass
class Config:
    studies: list[Study]
    signatures: Signatures
    data_mirror: str | None = None
    device: str = "auto"
    fits_per_gpu: int = 4
    checkpoint_seconds: float = 10


def load_config(given: Settings, root: Path, folders: Sequence[Path] = ()) -> Config:
    """`given` was read from files in `folders`. Without studies, it gets the default ones."""
    config = dict(given) if "studies" in given else read_yaml(root / "config/config.yaml") | given
    config = normalise(config)
    check_shape(config, read_yaml(root / "workflow/schemas/config.schema.yaml"))
    with Signatures() as signatures:
        catalogue = Catalogue(signatures, [*folders[::-1], Path()])
        studies = [_study(name, entry, catalogue) for name, entry in config.pop("studies").items()]
    return Config(studies, signatures, **config)


def _known(name: str, valid: Iterable[str], kind: str, place: str) -> str:
    if name not in valid:
        raise InputError(f"{place}: unknown {kind} '{name}'. {nearest(name, valid)}")
    return name


@dataclass
class Catalogue:
    """What a config can name: the registry's entries, and plug-ins in these folders."""

    signatures: Signatures
    folders: list[Path]

    def find(
        self, kind: str, name: str, registry: Settings, place: str
    ) -> tuple[str, str, Signature]:
        """Its name in paths, its target and its signature."""
        module, _, attribute = name.rpartition(":")
        if module.endswith(".py"):
            if not (files := [f / module for f in self.folders if (f / module).is_file()]):
                raise InputError(
                    f"{place}: there is no {module} beside the config or in {Path.cwd()}."
                )
            module = module if Path(module).is_absolute() else os.path.relpath(files[0])
        if module:
            target = f"{module}:{attribute}"
            name = f"{re.sub('[^A-Za-z0-9]', '', attribute)}_{digest(target)}"
        else:
            target = registry[_known(name, registry, kind, place)].target
        try:
            return name, target, self.signatures.of(kind, target)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def _entries(listed: Any, key: str, place: str) -> dict[str, Settings]:
    """Each label's settings, with what it names under `key`. In a list, a name is its label."""
    if isinstance(listed, dict):
        return {label: {key: label} | (listed[label] or {}) for label in listed}
    entries = {name.rpartition(":")[2]: {key: name} for name in listed}
    if len(entries) < len(set(listed)):
        raise InputError(f"{place}: two of these have one name. Give them labels.")
    return entries


def _study(name: str, entry: Settings, catalogue: Catalogue) -> Study:
    place = f"config.studies.{name}"
    settings = dict(entry["dataset"])
    dataset, target, signature = catalogue.find(
        "dataset", settings.pop("name"), DATASETS, f"{place}.dataset.name"
    )
    data = DATASETS.get(dataset) or replace(
        PLUGGED_DATA, target=target, folds="seed" not in signature.given
    )
    if data.whole and settings.get("folds") is False:
        data = UNSPLIT_TABLES
    if data.whole and "grid" in settings:
        raise InputError(f"{place}.dataset.grid: give each set of tables its own study.")
    datasets = _expand(Choice(dataset, signature, {}, {}), settings, {}, f"{place}.dataset")
    has = {*data.has, *(key for key in ("labels", "outcome") if data.whole and settings.get(key))}
    views = data.views if data.plugin else settings.get("views", data.views)
    n_views = len(views) if not isinstance(views, str) and len(views) > 1 else None
    usual = [metric for metric in data.metrics if METRICS[metric].needs in (None, *has)]
    metrics = _metrics(
        entry.get("metrics", usual or ["correlation"]), data, has, catalogue, f"{place}.metrics"
    )
    listed = entry.get("methods") or [
        "mcca" if m == "cca" and n_views != 2 else m
        for m in data.methods
        if m != "best_view" or "labels" in has
    ]
    methods = []
    for label, settings in _entries(listed, "method", f"{place}.methods").items():
        methods += _method(label, settings, data, metrics, catalogue, f"{place}.methods.{label}")
        if label in PREDICTORS and data.whole:
            raise InputError(f"{place}.methods.{label}: that name is the study's predictor's.")
        if methods[-1].name == "cca" and n_views not in (2, None):
            raise InputError(
                f"{place}.methods.{label}: cca takes two views, not {n_views}. Use 'mcca'."
            )
    methods.sort(key=lambda m: (_rank(m.name, METHODS), m.label != m.name, m.label))
    seeds = entry.get("seeds", data.seeds)
    seeds = list(range(seeds)) if isinstance(seeds, int) else sorted(seeds)
    _limit(len(datasets) * len(methods) * len(seeds), place)
    searches = data.whole and any(m.axes.keys() - {"n_components"} for m in methods)
    if (select := entry.get("select", {} if searches else None)) is not None:
        select = _select(select, methods, metrics, has, len(seeds), f"{place}.select")
    described = any(map(entry["dataset"].get, ("labels", "groups", "outcome", "metadata")))
    figures = _figures(entry.get("figures"), data, methods, described, f"{place}.figures")
    if published := entry.get("published", {}):
        _known(published["metric"], metrics, "metric", f"{place}.published.metric")
    resampling = entry.get("permutations", 999), entry.get("bootstrap", 30)
    title = entry.get("title", name)
    return Study(
        name,
        title,
        data,
        datasets,
        methods,
        seeds,
        metrics,
        select,
        figures,
        *resampling,
        entry.get("question", ""),
        published,
    )


def _rank(name: str, registry: Settings) -> int:
    return [*registry, name].index(name)


def _limit(count: int, place: str) -> None:
    if count > MAX_FITS:
        raise InputError(f"{place}: this makes {count:,} fits; the limit is {MAX_FITS:,}.")


def _checked(settings: Settings, signature: Signature, others: list[str], place: str) -> Settings:
    """A whole number becomes a float again where a plug-in's default is one."""
    found = {}
    for key, value in settings.items():
        if not signature.open:
            _known(key, [*signature.defaults, *others], "parameter", f"{place}.{key}")
        if key in signature.checked:
            check(RULES.get(key), value, f"{place}.{key}")
        elif type(value) is int and isinstance(signature.defaults.get(key), float):
            value = float(value)
        found[key] = value
    return found


def _require(signature: Signature, given: Iterable[str], place: str) -> None:
    if absent := [key for key in signature.required if key not in given]:
        raise InputError(f"{place}: '{absent[0]}' is required.")


def _expand(choice: Choice, settings: Settings, implied: Settings, place: str) -> list[Choice]:
    """The `implied` parameters are spelled out unless they are None, which the job fills in."""
    grid, signature = settings.pop("grid", {}), choice.signature
    settings, axes = _checked(settings, signature, ["grid", *implied], place), []
    for key, values in grid.items():
        if key in settings:
            raise InputError(f"{place}.grid.{key}: it is also given as a fixed parameter.")
        values = [_checked({key: value}, signature, [], f"{place}.grid")[key] for value in values]
        axes.append(sorted({repr(v): v for v in values}.values(), key=_order))
    _require(signature, [*settings, *grid, *implied], place)
    _limit(math.prod(map(len, axes)), f"{place}.grid")
    usual = signature.defaults | dict.fromkeys(
        implied.keys() & {"n_components", "random_state", "device", "stop_on", "track"}
    )
    choices = []
    for point in (dict(zip(grid, values, strict=True)) for values in product(*axes)):
        own = {
            k: v for k, v in (implied | settings | point).items() if k not in usual or v != usual[k]
        }
        device = own.pop("device", None) if choice.gpu else None
        choices.append(replace(choice, parameters=own, axes=point, device=device))
    return choices


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (math.inf, str(value))


def _method(
    label: str,
    settings: Settings,
    data: Data,
    metrics: dict[str, Scoring],
    catalogue: Catalogue,
    place: str,
) -> list[Choice]:
    name, target, signature = catalogue.find("method", settings.pop("method"), METHODS, place)
    kind = METHODS.get(name) or Method(
        target, label, signature.deep, baseline=not signature.paired, plugin=True
    )
    known, grid = signature.defaults, settings.get("grid", {})
    asked = (
        settings.pop("gpu", False)
        if kind.plugin and "gpu" not in known
        else settings.get("gpu", False)
    )
    check(FLAG, asked, f"{place}.gpu")
    gpu = kind.deep or asked or str(settings.get("device")).startswith(("cuda", "auto"))
    filled = {"n_components": data.n_components, "random_state": None} | (
        {"device": None} if gpu else {}
    )
    implied: Settings = {key: value for key, value in filled.items() if key in known}
    if data.scaling and "scaling" in signature.checked:
        implied["scaling"] = data.scaling
    if kind.deep:
        implied |= {"stop_on": None, "track": None}
        if "image_shape" in known:
            implied |= {key: value for key, value in data.dense.items() if key in known}
        if kind.core and not {"rademacher", "log_rademacher"} & {*settings, *grid}:
            implied |= CORE_DEFAULT
        if "stop_on" in settings and "splits" not in data.has:
            raise InputError(f"{place}.stop_on: this dataset has no tuning rows.")
        for key in ("stop_on", "track"):
            if key in grid:
                raise InputError(f"{place}.grid.{key}: give each value its own label instead.")
            if names := settings.get(key):
                names = [names] if key == "stop_on" else names
                settings[key] = {
                    _known(n, metrics, "metric", f"{place}.{key}"): metrics[n] for n in names
                }
    kind = replace(kind, linear=signature.linear, incomplete=signature.incomplete)
    return _expand(Choice(name, signature, {}, {}, label, kind, gpu), settings, implied, place)


def _metrics(
    listed: Any, data: Data, has: set[str], catalogue: Catalogue, place: str
) -> dict[str, Scoring]:
    found = {}
    for label, options in _entries(listed, "metric", place).items():
        own = f"{place}.{label}"
        name, target, signature = catalogue.find("metric", options.pop("metric"), METRICS, own)
        metric = METRICS.get(name) or _plugged_metric(
            target, signature, options.pop("higher_is_better", True)
        )
        metric = metric if label == name else replace(metric, title=label)
        if metric.needs not in (None, *has):
            raise InputError(f"{own}: it needs {metric.needs}, which this dataset lacks.")
        options = data.metrics.get(name, {}) | options
        views, splits = options.pop("views", [metric.views]), options.pop("splits", None)
        options = _checked(options, signature, ["views", "splits"], own)
        _require(signature, options, own)
        valid = ["each", *data.views, *["shared"] * (metric.needs != "truth")]
        for view in views if data.views else []:
            _known(view, ["all"] if metric.views == "all" else valid, "view", f"{own}.views")
        if "splits" not in has and "train" not in (splits or ["train"]):
            raise InputError(f"{own}.splits: all rows of this dataset are 'train'.")
        found[label] = Scoring(metric, views, splits, options)
    return dict(sorted(found.items(), key=lambda item: (_rank(item[0], METRICS), item[0])))


def _plugged_metric(target: str, signature: Signature, higher_is_better: bool) -> Metric:
    needs = next((name for name in ("truth", "labels") if name in signature.given), None)
    views = "all" if "embeddings" in signature.given else "each" if needs == "truth" else "shared"
    return Metric(target, "", views, needs, higher_is_better)


def _select(
    rule: Settings,
    methods: list[Choice],
    metrics: dict[str, Scoring],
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
    labelled = [name for name in metrics if metrics[name].metric.needs in ("labels", "outcome")]
    metric = _known(
        rule.get("metric", (labelled or list(metrics))[0]), metrics, "metric", f"{place}.metric"
    )
    by = rule.get("by", ["tune" if "splits" in has else "other_seeds"])
    if "tune" in by and not ("splits" in has and "tune" in (metrics[metric].splits or ["tune"])):
        raise InputError(
            f"{place}.by: {metric} is not scored on tuning rows here. Try 'other_seeds'."
        )
    if "other_seeds" in by and n_seeds < 2:
        raise InputError(f"{place}.by: 'other_seeds' needs at least two seeds.")
    order = {"metric": metric, "higher_is_better": metrics[metric].metric.higher_is_better}
    return order | {"parameters": sorted(parameters), "by": sorted(set(by), reverse=True)}


def _figures(
    listed: list[str] | None, data: Data, methods: list[Choice], described: bool, place: str
) -> list[str]:
    names, kinds = {m.name for m in methods}, {m.kind for m in methods}
    explained = bool(data.whole) and any(not kind.baseline for kind in kinds)
    needs = {
        "training": (any(kind.deep for kind in kinds), "a deep method"),
        "complexity": (any("track" in m.parameters for m in methods), "a deep method with `track`"),
        "subspaces": ({"mcca", "parafac2"} <= names, "mcca and parafac2"),
        "augmentation": (any(kind.first for kind in kinds), "an augmented method"),
        "samples": ("samples" in data.figures, "a dataset of images"),
        **dict.fromkeys(OF_A_MODEL, (explained, "tables, and more than baselines")),
        "metadata": (
            explained and described,
            "tables with labels or metadata, and more than baselines",
        ),
    }
    for name in listed or []:
        possible, requirement = needs.get(_known(name, FIGURES, "figure", place), (True, ""))
        if not possible:
            raise InputError(f"{place}: '{name}' needs {requirement}.")
    wanted = (
        [*data.figures, "augmentation", *["embeddings"] * (bool(data.whole) and not explained)]
        if listed is None
        else listed
    )
    return [name for name in FIGURES if name in wanted and needs.get(name, (True,))[0]]
