"""A methods paragraph for a paper, from what a study of a user's tables really ran."""

from typing import Any

from commonview.datasets.tables.folds import N_FOLDS
from commonview.evaluation.drivers import FALSE_DISCOVERIES
from commonview.limits import LEVEL, SECOND_LOOK, predictor_rows
from commonview.methods.kinds import SCALINGS
from commonview.reporting.prediction import Prediction
from commonview.reporting.ranking import listed
from commonview.reporting.references import METHODS, WORKS
from commonview.reporting.results import Results

_SETTLED = {"ridge": "The ridge was", "trust": "The views' weights were"}
_QUOTED = (
    "hidden epochs batch_size learning_rate early_stopping l2 dropout input_dropout reconstruction "
    "rademacher log_rademacher top_k view_weights aux_components aux_weight"
)
_LIBRARIES = {
    "python": "Python",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "torch": "PyTorch",
}


class Paragraph:
    """`text` is the paragraph, and `works` what it cites."""

    def __init__(self, results: Results) -> None:
        self.results, self.study, self.label = results, results.study, results.leading_method()
        self.record, self.samples = results.chosen[self.label], results.data(results.whole).samples
        self.views = list(results.data().widths)
        self.works: dict[str, Any] = {}
        parts = (
            self._data,
            self._model,
            self._test,
            self._comparison,
            self._prediction,
            self._software,
        )
        self.text = " ".join(sentence for part in parts for sentence in part() if sentence)

    def _cite(self, *keys: str) -> str:
        self.works |= {key: WORKS[key] for key in keys}
        return f"({'; '.join(WORKS[key].cited for key in keys)})"

    def _data(self) -> list[str]:
        widths, scalings = self.results.data().widths, self.record["scaling"]
        sizes = (f"{view} ({width:,} feature{'s' * (width > 1)})" for view, width in widths.items())
        lines = [f"We analysed {len(self.samples):,} samples with the views {listed(sizes)}."]
        if count := self.samples.notes.get("incomplete"):
            lines.append(f"Samples that lacked a view ({count:,}) were kept.")
        for name in dict.fromkeys(scalings):
            own = listed(view for view, s in zip(self.views, scalings, strict=True) if s == name)
            lines.append(
                f"We did not scale {own}."
                if name == "none"
                else f"We scaled {own} {SCALINGS[name]}."
            )
        if any("missing cells" in remark for remark in self.samples.notes.get("remarks", [])):
            gfa = self.study.methods[self.label] == "gfa"
            lines.append(
                "Missing cells were "
                + ("left out of the likelihood." if gfa else "filled with their feature's mean.")
            )
        if self.samples.covariates:
            lines.append(
                f"The linear effects of {listed(self.samples.covariates)} were regressed "
                "out of every feature."
            )
        return lines

    def _model(self) -> list[str]:
        kind, parameters, settled = (
            self.study.kinds[self.label],
            self.record["parameters"],
            self.record["settled"],
        )
        test = self.results.of_leader("significance")
        words, keys = METHODS.get(
            self.study.methods[self.label].removeprefix("core_"), (kind.target, [])
        )
        if kind.deep and (parameters.get("rademacher") or parameters.get("log_rademacher")):
            words, keys = f"{words} with a Rademacher penalty", [*dict.fromkeys([*keys, "kuschel"])]
        words += f" {self._cite(*keys)}" if keys else ""
        count = f"{'up to ' * ('n_factors' in settled)}{len(test)} component{'s' * (len(test) > 1)}"
        lines = [f"We fitted {count} by {words} on {self.record['samples']:,} samples."]
        for name in sorted(_SETTLED.keys() & settled.keys()) if not kind.plugin else []:
            each = (
                f"{value:.3g} for {view}"
                for view, value in zip(self.views, settled[name], strict=True)
            )
            rule = ", the least that left ten samples per effective dimension" * (
                name == "ridge" and parameters["ridge"] == "auto"
            )
            lines.append(f"{_SETTLED[name]} {listed(each)}{rule}.")
        if "n_selected" in settled:
            sizes = (
                f"{listed(own)} in {view}"
                for view, own in zip(self.views, settled["n_selected"], strict=True)
            )
            lines.append(f"The numbers of features in the components were {'; '.join(sizes)}.")
        if given := [
            f"{name} = {parameters[name]}" for name in _QUOTED.split() if parameters.get(name)
        ]:
            lines.append(f"Its settings were {listed(given)}.")
        if (tried := self.record["candidates"]) > 1:
            rows = "tuning" if self.study.folds else "training"
            lines.append(
                f"Of {tried} settings, {test['settings'].iloc[0]} scored best on the {rows} rows."
            )
        return lines

    def _test(self) -> list[str]:
        test = self.results.of_leader("significance")
        if test["p_value"].isna().all() and test["missed"].isna().all():
            return ["Its components could not be tested."]
        units = "samples" if self.samples.groups is None else "whole groups of samples"
        linear = self.study.kinds[self.label].linear
        how = "" if linear else " on held-out scores"
        if (count := test["samples"].iloc[0]) < self.record["samples"]:
            how += f" in {count:,} of the samples"
        lines = [
            f"The number of shared components was tested step by step{how}, at the level {LEVEL}, "
            f"against up to {self.study.permutations:,} random sign flips of {units}, after "
            f"transforming them to uncorrelated residuals {self._cite('theil')}."
        ]
        if not linear and self.record["candidates"] > 1:
            lines.append("The p-values were multiplied by the number of settings.")
        if self.results.sparse_rescue():
            first = self.results.title(self.study.finals[0].method)
            lines.append(
                f"This was a second look, after {first} had no significant component; such a look "
                f"must reach p ≤ {SECOND_LOOK}, unless the first test found a link too."
            )
        if self.results.real:
            lines.append(
                "A feature was named as a driver if it correlated with the other views' held-out "
                f"scores, at a false discovery rate of {FALSE_DISCOVERIES:.0%} "
                f"{self._cite('benjamini')}."
            )
        return lines

    def _comparison(self) -> list[str]:
        methods, count = (
            list(map(self.results.title, self.study.methods)),
            len({r.seed for r in self.study.runs}),
        )
        if not self.study.folds:
            return [
                f"We scored {listed(methods)} on all samples, with {count} seed{'s' * (count > 1)}."
            ]
        n_folds = (
            N_FOLDS if self.samples.groups is None else min(N_FOLDS, len(set(self.samples.groups)))
        )
        grouped = ", with each group in one fold" * (self.samples.groups is not None)
        return [
            f"We scored {listed(methods)} in {count} split{'s' * (count > 1)} of the samples into "
            f"{n_folds} folds{grouped}: one fold to test, one to tune and the rest to train.",
            "Intervals are 95% t intervals, widened for the overlap of training sets "
            f"{self._cite('nadeau')}."
            if count > 1
            else "",
        ]

    def _prediction(self) -> list[str]:
        each = [Prediction(self.results, name) for name in self.study.predictors]
        if not each:
            return []
        most = predictor_rows(sum(self.results.data().widths.values()))
        classes = ", with logistic calibration for classes" * any(own.classifies for own in each)
        others = ", and on the linear methods' components" * any(
            kind.linear and not (kind.baseline or kind.plugin) for kind in self.study.kinds.values()
        )
        return [
            f"To predict {listed(own.target for own in each)}, we fitted ridge "
            f"regressions{classes}, "
            f"on each view and on their concatenations{others}.",
            "The ridge and the predictor were chosen by cross-validation within the training rows, "
            "and the whole procedure was scored in outer folds.",
            f"That used {most:,} random samples." * (most < len(self.samples)),
        ]

    def _software(self) -> list[str]:
        versions = self.record["versions"]
        libraries = (
            f"{title} {versions[name]}" for name, title in _LIBRARIES.items() if name in versions
        )
        return [
            f"We used commonview {versions['commonview']}, with {listed(libraries)}, under "
            f"Snakemake {self._cite('molder')}."
        ]
