"""Every job that a config asks for, with its inputs and what its result depends on."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from commonview.datasets.locations import SOURCES
from commonview.files import digest
from commonview.registry import FIGURES, METHODS
from commonview.study import costs, paths, specs
from commonview.study.config import Choice, Config, Study
from commonview.study.specs import Settings
from commonview.study.stamps import Stamps, content_hash

_HEADLINE = ("top_k", "n_components", "aux_components")
_SLOW_TO_REFIT = ("sparse_cca", "gfa", "graph_fusion")
_NOT_FOR_A_FIRST_STAGE = {"embedding", "unit_length", "manifold_components", "n_components"}


@dataclass
class Job:
    module: str  # in `commonview.jobs`
    inputs: dict[str, list[str]]  # by name, within the results folder
    spec: Any = None
    cost: costs.Cost = field(default_factory=costs.Cost)
    running: specs.Running | None = None


@dataclass
class Draw:
    """A dataset with its parameters, at one seed or (None) with all rows."""

    key: str
    seed: int | None
    files: list[str]  # its own file, then any that holds its views
    shape: costs.Shape


class Plan:
    def __init__(self, config: Config) -> None:
        self.config, self.stamps = config, Stamps()
        self.jobs: dict[str, dict[str, Job]] = defaultdict(dict)  # by rule and key
        self.descriptions: list[specs.Description] = []
        self.own_tables: list[tuple[Study, str]] = []  # each with the key of its dataset's job
        self.on_gpu: set[str] = set()  # the methods whose jobs have the rules with a GPU
        self._codes: dict[tuple[str, ...], tuple[str, str]] = {}
        with config.signatures:
            documents, shown = zip(*map(self._study, config.studies), strict=True)
        self.shown = dict(zip(documents, shown, strict=True))  # what the report needs of a study
        inputs = {"studies": list(documents), "shown": [f for files in shown for f in files]}
        self._add("page", "report", Job("page", inputs), {}, stamped=documents)

    def _add(
        self, rule: str, key: str, job: Job, targets: dict[str, str], stamped: Any = None
    ) -> str:
        """Add a job that runs its module and the named `targets`, and return the code's hash.

        `stamped` is what can change while the key stays.
        """
        if (names := (job.module, *sorted(targets))) not in self._codes:
            code = self.config.signatures.code.digest(
                f"commonview.jobs.{job.module}:", *targets.values()
            )
            self._codes[names] = code, self.stamps.add(f"code/{job.module}-{digest(names)}", code)
        code, stamp = self._codes[names]
        if stamped:
            stamp = self.stamps.add(f"{rule}/{key}.stamp", digest([code, stamped], 16))
        job.inputs["stamp"], self.jobs[rule][key] = [stamp], job
        return code

    def _download(self, source: str, name: str) -> str:
        key, mirror = f"{source}/{name}", self.config.data_mirror
        stamps = []
        # Without a pinned hash, only the mirror's copy can show that the file has changed.
        if mirror and not SOURCES[source][name].sha256 and (copy := Path(mirror, key)).is_file():
            stamps.append(self.stamps.add(f"download/{key}.stamp", content_hash(str(copy))))
        running = specs.Running(mirror=mirror)
        self.jobs["download"][key] = Job(
            "download", {"stamp": stamps}, [source, name], running=running
        )
        return f"downloads/{key}"

    def _draws(self, study: Study, dataset: Choice, seeds: list[Any]) -> list[Draw]:
        data, usual = study.data, dataset.signature.defaults
        parameters = usual | dataset.parameters
        own = _named_files(parameters) if data.plugin else _user_files(parameters)
        hashes = {file: content_hash(file) for file in own}
        public = SOURCES[data.source] if data.source and not own else {}
        names = [data.only_file.format(**parameters)] if data.only_file else public
        downloads = {name: self._download(str(data.source), name) for name in names}
        shape = costs.shape(data, parameters, own)
        key = paths.key(dataset.name, dataset.parameters, usual, data.headline)

        def build(
            key: str, target: str, seed: int | None, files: dict[str, str], values: Settings
        ) -> str:
            name = key.rpartition("/")[0]
            key = key if seed is None else f"{key}/{paths.seed_folder(seed)}"
            spec = specs.Build(
                target, seed or 0, values, list(files), data.source, hashes, data.plugin
            )
            job = Job("dataset", {"files": list(files.values())}, spec, costs.of_data(shape))
            self._add("dataset", key, job, {name: target}, spec if own else None)
            return key

        draws = []
        for seed in seeds:
            parts = {}
            for name, part in data.parts.items():
                wanted = self.config.signatures.of("dataset", part.target).defaults
                values = {k: (parameters | part.fixed)[k] for k in wanted}
                part_key = f"{dataset.name}/{name}/{digest(values)}"
                parts[name] = build(
                    part_key, part.target, seed if part.seeded else None, downloads, values
                )
            keys = [parts[data.whole]] if data.whole else []
            if seed is None:
                self.own_tables.append((study, keys[0]))
            else:
                files = downloads | {name: paths.data_file(each) for name, each in parts.items()}
                keys.insert(
                    0,
                    build(
                        key, data.target, seed if data.seeded else None, files, dataset.parameters
                    ),
                )
            draws.append(Draw(key, seed, list(map(paths.data_file, keys)), shape))
        return draws

    def _running(self, method: Choice, cost: costs.Cost) -> specs.Running:
        config = self.config
        device = (method.device or config.device) if method.gpu else "cpu"
        return specs.Running(device, config.checkpoint_seconds, config.fits_per_gpu, cost.whole_gpu)

    def _fit(self, draw: Draw, method: Choice) -> str:
        kind, parameters = method.kind, dict(method.parameters)
        if draw.seed is None and kind.deep:
            parameters.pop("stop_on", None)  # all rows train, so none is left to score
        if kind.first and parameters.get("aux_components") == parameters.get("n_components"):
            parameters.pop("aux_components", None)
        headline = [h for h in _HEADLINE if h in parameters or (h == "top_k" and kind.core)]
        settings = paths.key(method.name, parameters, method.signature.defaults, headline)
        key = f"{draw.key}/{settings}/{paths.seed_folder(draw.seed)}"
        self.on_gpu |= {method.name} if method.gpu else set()
        if key in self.jobs["fit"]:
            return key
        stop_on: Settings
        track: Settings
        stop_on, track = (parameters.pop(k, {}) if kind.deep else {} for k in ("stop_on", "track"))
        spec = specs.Fit(
            method.name, kind.target, parameters, draw.seed or 0, kind.deep, stop_on, track
        )
        inputs = {
            "data": draw.files[:1],
            "views": draw.files[1:],
            "first": self._first(draw, method),
        }
        cost = costs.of_fit(draw.shape, method, (method.device or self.config.device) != "cpu")
        job = Job(
            "fit_deep" if kind.deep else "fit", inputs, spec, cost, self._running(method, cost)
        )
        spec.code = self._add(
            "fit", key, job, {method.name: kind.target} | _targets(stop_on | track)
        )
        return key

    def _first(self, draw: Draw, method: Choice) -> list[str]:
        """The model whose embedding is an augmented method's auxiliary view."""
        if not (name := method.kind.first):
            return []
        signature, given = (
            self.config.signatures.of("method", METHODS[name].target),
            method.parameters,
        )
        shared = {
            k: given[k] for k in given.keys() & signature.defaults.keys() - _NOT_FOR_A_FIRST_STAGE
        }
        if size := given.get("aux_components") or given.get("n_components"):
            shared["n_components"] = size
        first = Choice(name, signature, shared, {}, kind=METHODS[name])
        return [paths.fit_file(self._fit(draw, first), paths.MODEL)]

    def _run(
        self, draw: Draw, method: Choice, axes: Settings, metrics: Settings, metrics_key: str
    ) -> specs.Run:
        fit = self._fit(draw, method)
        inputs = {"embeddings": [paths.fit_file(fit, paths.EMBEDDINGS)], "data": draw.files[:1]}
        cost = costs.of_score(draw.shape, self.jobs["fit"][fit].cost)
        job = Job("score", inputs, specs.Score(draw.seed or 0, metrics), cost)
        self._add("score", key := f"{fit}/{metrics_key}", job, _targets(metrics))
        return specs.Run(method.label, axes | method.axes, fit, draw.files[0], draw.seed, key)

    def _final(
        self, draw: Draw, method: Choice, permutations: int, bootstrap: int, leads: bool
    ) -> specs.Run:
        fit = self.jobs["fit"][fit_key := self._fit(draw, method)]
        if method.gpu or (method.name in _SLOW_TO_REFIT and not leads):
            bootstrap = max(bootstrap // 5, 2)
        key = f"{fit_key}/{digest([permutations, bootstrap])}"
        shape = (min(draw.shape[0], 10_000), draw.shape[1])
        cost = costs.of_fit(
            shape, method, (method.device or self.config.device) != "cpu", bootstrap + 20
        )
        cost = replace(
            cost, megabytes=max(cost.megabytes, fit.cost.megabytes), threads=1, group=None
        )
        inputs = {"model": [paths.fit_file(fit_key, paths.MODEL)], "data": draw.files}
        spec = specs.Explain(fit.spec, permutations, bootstrap)
        self._add(
            "explain", key, Job("explain", inputs, spec, cost, self._running(method, cost)), {}
        )
        return specs.Run(method.label, method.axes, fit_key, draw.files[0], None, key)

    def _predictor(self, key: str, target: str, draw: Draw, methods: list[Choice]) -> None:
        """The first setting of each built-in linear method gives a candidate."""
        linear = {m.name: m for m in methods[::-1] if m.kind.linear and not m.kind.plugin}
        fits = {
            m.kind.title: self.jobs["fit"][self._fit(draw, m)].spec
            for m in reversed(linear.values())
        }
        spec = specs.Predict(target, fits)
        cost = costs.of_prediction(draw.shape, len(fits))
        self._add(
            "predict",
            key,
            Job("predict", {"data": draw.files}, spec, cost),
            {f.method: f.target for f in fits.values()},
            [spec, draw.files],
        )

    def _study(self, study: Study) -> tuple[str, list[str]]:
        """Add the study's jobs. Return its description's file, and what the report shows of it."""
        name, metrics_key = study.name, digest(study.metrics)
        about = study.description()
        for dataset in study.datasets:
            for draw in self._draws(study, dataset, study.seeds):
                about.runs += [
                    self._run(draw, m, dataset.axes, study.metrics, metrics_key)
                    for m in study.methods
                ]
            if study.data.whole:
                (whole,) = self._draws(study, dataset, [None])
                tested = [method for method in study.methods if not method.kind.baseline]
                about.whole = whole.files[0]
                for predictor, target in about.predictors.items():
                    self._predictor(f"{name}/{predictor}", target, whole, tested)
                about.finals = [
                    self._final(
                        whole, m, study.permutations, study.bootstrap, m.label == tested[0].label
                    )
                    for m in tested
                ]
        self.descriptions.append(about)
        document = self.stamps.document(name, about)

        def add(rule: str, key: str, files: list[str], target: str | None = None) -> None:
            job = Job(rule, {"study": [document], "files": list(dict.fromkeys(files))}, target)
            self._add(rule, key, job, {target: target} if target else {}, document)

        add("aggregate", name, [paths.score_file(run.key) for run in about.runs])
        tables = [paths.table_file(name, table) for table in paths.TABLES]
        plotted = [paths.explanation_file(r.key, t) for r in about.finals for t in paths.PLOTTED]
        if about.finals:
            models = [
                paths.fit_file(r.fit, f)
                for r in about.finals
                for f in (paths.MODEL, paths.PROVENANCE)
            ]
            found = [paths.explanation_file(r.key, t) for r in about.finals for t in paths.ANSWERS]
            add("answer", name, tables + models + found + plotted)
        first = [run for run in about.runs if run.seed == study.seeds[0]]
        shown = paths.answers(name, [], bool(about.finals)) + [run.data for run in first]
        shown += plotted + [about.whole] * bool(about.whole)
        drawn = [
            paths.fit_file(run.fit, f) for run in first for f in (paths.EMBEDDINGS, paths.HISTORY)
        ]
        for figure in study.figures:
            add("figure", f"{name}/{figure}", shown + drawn, FIGURES[figure])
        shown += [f for own in about.predictors for f in paths.prediction_files(name, own)]
        return document, shown + [paths.figure_file(name, figure) for figure in study.figures]


def _targets(metrics: dict[str, specs.Scoring]) -> dict[str, str]:
    return {each.metric.target: each.metric.target for each in metrics.values()}


def _user_files(parameters: Settings) -> list[str]:
    views = parameters.get("views") or {}
    entries = [views] if isinstance(views, str) else list(views.values())
    entries += map(
        parameters.get, ("file", "labels", "groups", "covariates", "outcome", "metadata")
    )
    return sorted({e if isinstance(e, str) else e["file"] for e in entries if e})


def _named_files(value: Any) -> list[str]:
    """Any text among a plug-in's parameters that is the name of a file."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return sorted({file for item in items for file in _named_files(item)})
    return [value] if isinstance(value, str) and len(value) < 256 and Path(value).is_file() else []
