"""Every job that a config asks for, with its inputs and what its result depends on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commonview.datasets.locations import SOURCES
from commonview.files import digest
from commonview.registry import DATASETS, FIGURES, METHODS, METRICS
from commonview.sources import code_digest, defaults, module_of
from commonview.study import costs, paths
from commonview.study.config import Choice, Config, Settings, Study
from commonview.study.stage import Job, Stage
from commonview.study.stamps import Stamps, content_hash

DEEP_KEY = f".*/(?:{'|'.join(name for name, method in METHODS.items() if method.deep)})/.*"
SHALLOW_KEY = f"(?!{DEEP_KEY}).+"
_HEADLINE = ("top_k", "n_components", "aux_components")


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
        self.downloads, self.datasets, self.fits, self.scores = Stage(), Stage(), Stage(), Stage()
        self.explanations, self.tables, self.answers = Stage(), Stage(), Stage()
        self.figures, self.pages = Stage(), Stage()
        self.own_tables: list[tuple[Study, str]] = []  # each with the file that holds them
        self._codes: dict[tuple[str, ...], tuple[str, str]] = {}
        studies = [self._study(study) for study in config.studies]
        inputs = [file for _, files in studies for file in files]
        self._add(
            self.pages,
            "report",
            "page",
            [],
            inputs,
            {"studies": [plan for plan, _ in studies]},
            own_stamp=True,
        )

    def write_stamps(self) -> None:
        self.stamps.write()

    def study_of(self, wildcards: Any) -> str:
        return wildcards.key.partition("/")[0]

    def _add(
        self,
        stage: Stage,
        key: str,
        job: str,
        targets: list[str],
        inputs: list[str],
        spec: Settings,
        own_stamp: bool = False,
        **rest: Any,
    ) -> None:
        """Add a job that runs `jobs.<job>` and the registry's `targets`.

        With `own_stamp`, the spec can change while the key stays, so it is stamped too.
        """
        modules = (f"commonview.jobs.{job}", *sorted(set(map(module_of, targets))))
        if modules not in self._codes:
            code = code_digest(*modules)[:16]
            self._codes[modules] = code, self.stamps.add(f"code/{job}-{digest(modules)}", code)
        code, stamp = self._codes[modules]
        spec = spec | {"code": code}
        if own_stamp:
            stamp = self.stamps.add(f"{job}/{key}.stamp", digest(spec, 16))
        stage[key] = Job([*inputs, stamp], spec, **rest)

    def _download(self, source: str, name: str) -> str:
        key, mirror = f"{source}/{name}", self.config.data_mirror
        inputs = []
        # Without a pinned hash, only the mirror's copy can show that the file has changed.
        if mirror and not SOURCES[source][name].sha256 and (copy := Path(mirror, key)).is_file():
            inputs.append(self.stamps.add(f"download/{key}.stamp", content_hash(str(copy))))
        self.downloads[key] = Job(inputs, {}, options={"mirror": mirror})
        return f"results/downloads/{key}"

    def _draws(self, dataset: Choice, seeds: list[Any]) -> list[Draw]:
        data = DATASETS[dataset.name]
        usual = defaults(data.target)
        parameters = usual | dataset.parameters
        own = _user_files(parameters)
        hashes = {file: content_hash(file) for file in own}
        public = SOURCES[data.source] if data.source and not own else {}
        downloads = {name: self._download(str(data.source), name) for name in public}
        shape = costs.shape(dataset.name, parameters, own)
        key = paths.key(dataset.name, dataset.parameters, usual, data.headline)

        def build(
            key: str, target: str, seed: int | None, files: dict[str, str], parameters: Settings
        ) -> str:
            key = key if seed is None else f"{key}/{paths.seed_folder(seed)}"
            spec = {
                "target": target,
                "seed": seed or 0,
                "files": files,
                "parameters": parameters,
                "source": data.source,
                "hashes": hashes,
            }
            self._add(
                self.datasets,
                key,
                "dataset",
                [target],
                list(files.values()),
                spec,
                bool(own),
                cost=costs.of_data(shape),
            )
            return paths.data_file(key)

        draws = []
        for seed in seeds:
            parts = {}
            for name, part in data.parts.items():
                values = {k: (parameters | part.fixed)[k] for k in defaults(part.target)}
                part_key = f"{dataset.name}/{name}/{digest(values)}"
                parts[name] = build(
                    part_key, part.target, seed if part.seeded else None, downloads, values
                )
            files = [parts["aligned"]] if "aligned" in parts else []
            if seed is not None:
                files.insert(
                    0,
                    build(
                        key,
                        data.target,
                        seed if data.seeded else None,
                        downloads | parts,
                        dataset.parameters,
                    ),
                )
            draws.append(Draw(key, seed, files, shape))
        return draws

    def _options(self, method: str, device: str | None, cost: costs.Cost) -> Settings:
        config = self.config
        options = {
            "deep": METHODS[method].deep,
            "device": device or config.device,
            "checkpoint_seconds": config.checkpoint_seconds,
        }
        return options | {"fits_per_gpu": config.fits_per_gpu, "whole_gpu": cost.whole_gpu}

    def _fit(self, draw: Draw, name: str, given: Settings) -> str:
        method, parameters = METHODS[name], dict(given)
        device = parameters.pop("device", None)
        if draw.seed is None:
            parameters.pop("stop_on", None)  # all rows train, so none is left to score
        if method.first and parameters.get("aux_components") == parameters.get("n_components"):
            parameters.pop("aux_components", None)
        usual = defaults(method.target)
        headline = [h for h in _HEADLINE if h in parameters or (h == "top_k" and method.core)]
        settings = paths.key(name, parameters, usual, headline)
        key = f"{draw.key}/{settings}/{paths.seed_folder(draw.seed)}"
        if key in self.fits:
            return key
        spec: Settings = {
            "method": name,
            "parameters": parameters,
            "seed": draw.seed or 0,
            "data": draw.files[0],
        }
        inputs, targets = list(draw.files), [method.target]
        if method.first:
            shared = defaults(METHODS[method.first].target).keys() - {
                "embedding",
                "unit_length",
                "manifold_components",
                "n_components",
            }
            first = {k: v for k, v in parameters.items() if k in shared}
            if size := parameters.get("aux_components") or parameters.get("n_components"):
                first["n_components"] = size
            spec["first"] = paths.fit_file(self._fit(draw, method.first, first), paths.MODEL)
            inputs.append(spec["first"])
        watched = [METRICS[m].target for k in ("stop_on", "track") for m in parameters.get(k, {})]
        targets += [*watched, "jobs.watch:"] if watched else []
        cost = costs.of_fit(draw.shape, name, parameters, (device or self.config.device) != "cpu")
        self._add(
            self.fits,
            key,
            "fit",
            targets,
            inputs,
            spec,
            cost=cost,
            options=self._options(name, device, cost),
        )
        return key

    def _score(self, draw: Draw, fit: str, metrics: Settings, metrics_key: str) -> str:
        key = f"{fit}/{metrics_key}"
        inputs = [paths.fit_file(fit, paths.EMBEDDINGS), draw.files[0]]
        spec = {"embeddings": inputs[0], "data": inputs[1], "seed": draw.seed, "metrics": metrics}
        targets = [METRICS[name].target for name in metrics]
        self._add(
            self.scores,
            key,
            "score",
            targets,
            inputs,
            spec,
            cost=costs.of_score(draw.shape, self.fits[fit].cost),
        )
        return f"results/scores/{key}.json"

    def _explain(self, draw: Draw, method: Choice, options: Settings) -> Settings:
        fit = self._fit(draw, method.name, method.parameters)
        key = f"{fit}/{digest(options)}"
        inputs = [paths.fit_file(fit, paths.MODEL), draw.files[0]]
        if METHODS[method.name].deep:
            options = options | {"bootstrap": max(options["bootstrap"] // 5, 2)}
        device = self.fits[fit].options["device"]
        shape = (min(draw.shape[0], 10_000), draw.shape[1])
        cost = costs.of_fit(
            shape, method.name, method.parameters, device != "cpu", options["bootstrap"] + 20
        )
        cost = costs.Cost(
            max(cost.megabytes, self.fits[fit].cost.megabytes),
            cost.seconds,
            whole_gpu=cost.whole_gpu,
        )
        spec = {"model": inputs[0], "data": inputs[1], "method": method.name} | options
        self._add(
            self.explanations,
            key,
            "explain",
            [],
            inputs,
            spec,
            cost=cost,
            options=self._options(method.name, device, cost),
        )
        return {"label": method.label, "axes": method.axes, "fit": fit, "explanation": key}

    def _study(self, study: Study) -> tuple[str, list[str]]:
        """Add the study's jobs. Return its description's file, and what the report shows of it."""
        name, metrics_key = study.name, digest(study.metrics)
        runs: list[Settings] = []
        finals: list[Settings] = []
        for dataset in study.datasets:
            for draw in self._draws(dataset, study.seeds):
                for method in study.methods:
                    fit = self._fit(draw, method.name, method.parameters)
                    scores = self._score(draw, fit, study.metrics, metrics_key)
                    axes = dataset.axes | method.axes
                    runs.append(
                        {
                            "method": method.label,
                            "seed": draw.seed,
                            "axes": axes,
                            "fit": fit,
                            "scores": scores,
                            "data": draw.files[0],
                        }
                    )
            if study.explain:
                (whole,) = self._draws(dataset, [None])
                self.own_tables.append((study, whole.files[0]))
                finals = [
                    self._explain(whole, m, study.explain)
                    for m in study.methods
                    if not METHODS[m.name].baseline
                ]
        description = {
            "name": name,
            "title": study.title,
            "dataset": study.datasets[0].name,
            "dataset_axes": list(study.datasets[0].axes),
            "methods": {method.label: method.name for method in study.methods},
            "metrics": list(study.metrics),
            "select": study.select,
            "figures": study.figures,
            "runs": runs,
            "finals": finals,
        }
        spec = {"study": self.stamps.document(name, description)}
        self._add(
            self.tables,
            name,
            "aggregate",
            [],
            list(dict.fromkeys(r["scores"] for r in runs)),
            spec,
            True,
        )
        tables = [
            paths.table_file(name, file)
            for file in ("metrics.parquet", "runs.parquet", "summary.csv", "table.csv")
        ]
        if finals:
            inputs = [paths.fit_file(final["fit"], paths.MODEL) for final in finals]
            inputs += [paths.explanation_file(final["explanation"], "loadings") for final in finals]
            self._add(self.answers, name, "answer", [], [*tables, *inputs], spec, True)
            tables += [
                f"results/models/{name}",
                *(paths.table_file(name, f"{t}.csv") for t in paths.ANSWERS),
            ]
        first = [run for run in runs if run["seed"] == study.seeds[0]]
        tables += dict.fromkeys(run["data"] for run in first)
        drawn = [
            paths.fit_file(run["fit"], file)
            for run in first
            for file in (paths.EMBEDDINGS, paths.HISTORY)
        ]
        for figure in study.figures:
            self._add(
                self.figures,
                f"{name}/{figure}",
                "figure",
                [FIGURES[figure]],
                tables + drawn,
                spec,
                True,
            )
        return spec["study"], tables + [paths.figure_file(name, figure) for figure in study.figures]


def _user_files(parameters: Settings) -> list[str]:
    views = parameters.get("views") or {}
    entries = [views] if isinstance(views, str) else list(views.values())
    entries += [
        parameters.get(key)
        for key in ("file", "labels", "groups", "covariates", "outcome", "metadata")
    ]
    return sorted({e if isinstance(e, str) else e["file"] for e in entries if e})
