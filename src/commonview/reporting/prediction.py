"""What a study's predictors achieve, in words and tables."""

import pandas as pd

from commonview.evaluation.assessment import CHOSEN, COMBINED, SINGLE
from commonview.evaluation.selection import half_width
from commonview.registry import METRICS
from commonview.reporting.ranking import differs, interval
from commonview.reporting.results import Results

_OVERLAP = 1 / 4  # of test to training rows
MAX_CLASSES = 20


class Prediction:
    def __init__(self, results: Results, name: str) -> None:
        self.name, self.classifies = name, results.study.predictors[name] == "labels"
        kind = "label:" if self.classifies else "outcome:"
        related = results.data(results.whole).samples.related
        self.target = next(key.removeprefix(kind) for key in related if key.startswith(kind))
        self.scores, self.held_out = (results.answer(f"{name}_{t}") for t in ("scores", "held_out"))
        groups = self.scores.groupby(["candidate", "metric"], sort=False)["value"]
        self.summary = groups.agg(mean="mean", sd="std", runs="count")
        self.summary["ci95"] = half_width(self.summary["sd"], self.summary["runs"], _OVERLAP)

    def sentences(self) -> list[str]:
        main, other = ("balanced_accuracy", "auc") if self.classifies else ("r2", "rmse")
        if self.scores.empty or self.summary.loc[(CHOSEN, main), "runs"] < 2:
            return [f"Too few samples have a known '{self.target}' to score its predictor."]
        first, second = (self.summary.loc[CHOSEN, metric] for metric in (main, other))
        chance = 1 / self.held_out["truth"].nunique() if self.classifies else 0
        scores = (
            f"balanced accuracy {interval(first)}, where guessing gives {chance:.3f}"
            if self.classifies
            else f"R² {interval(first)}"
        )
        if second["runs"]:
            scores += (
                f"; {'AUC' if self.classifies else 'root mean squared error'} {interval(second)}"
            )
        line = f"Predicting '{self.target}' for held-out samples: {scores}."
        if first["mean"] - first["ci95"] <= chance:
            return [f"{line} That is not clearly better than a guess."]
        return [f"{line} This allows for the choice of the predictor.", *self._combining(main)]

    def _combining(self, metric: str) -> list[str]:
        by_fold = self.scores[self.scores["metric"] == metric].pivot(
            index="fold", columns="candidate", values="value"
        )
        if not {SINGLE, COMBINED} <= {*by_fold}:
            return []
        gaps = by_fold[COMBINED] - by_fold[SINGLE]
        verdict = "made no clear difference to"
        if differs(gaps, _OVERLAP):
            verdict = "improved" if gaps.mean() > 0 else "worsened"
        return [
            f"Combining views {verdict} the prediction of '{self.target}': "
            f"{by_fold[COMBINED].mean():.3f}, against {by_fold[SINGLE].mean():.3f} for the best "
            "single view."
        ]

    def tables(self) -> list[tuple[str, pd.DataFrame]]:
        cells: dict[str, dict[str, str]] = {}
        for (name, metric), row in zip(
            self.summary.index, self.summary.to_dict("records"), strict=True
        ):
            cells.setdefault(name, {"Predictor": name})[METRICS[metric].title] = interval(
                row
            ) * bool(row["runs"])
        caption = f"Predicting '{self.target}' for {len(self.held_out):,} held-out samples"
        found = [(caption, pd.DataFrame(cells.values()))]
        if self.classifies and len(self.held_out):
            found.append(self._confusion())
        return found if cells else []

    def _confusion(self) -> tuple[str, pd.DataFrame]:
        truth, predicted = self.held_out["truth"], self.held_out["prediction"]
        classes = sorted({*truth, *predicted})
        recall = (truth == predicted).groupby(truth).mean().reindex(classes)
        table = pd.DataFrame(
            {"True class": classes, "Recall": [f"{r:.0%}" * pd.notna(r) for r in recall]}
        )
        if len(classes) > MAX_CLASSES:
            return "The predictor's recall of each class, on held-out samples", table
        counts = pd.crosstab(truth, predicted).reindex(index=classes, columns=classes, fill_value=0)
        table = pd.concat([table, counts.add_prefix("as ").reset_index(drop=True)], axis=1)
        return "What the predictor took each class for, on held-out samples", table
