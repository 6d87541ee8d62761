"""What a study found, in plain words."""

from commonview.errors import some
from commonview.evaluation.explanation import Explanation
from commonview.reporting.prediction import Prediction
from commonview.reporting.ranking import Ranking, listed, rankings
from commonview.reporting.results import Answers, Results
from commonview.reporting.tables import mean_ranks
from commonview.reporting.verdicts import verdicts
from commonview.study import paths

_MOST_RANKINGS = 4  # of a collection of benchmarks; past that, only its mean ranks are quoted
_PREFERRED = ("balanced_accuracy", "r2")


def findings(results: Answers) -> list[str]:
    study = results.study
    lines = _read(results) if study.whole else []
    lines += _components(results) if study.finals else []
    lines += _methods(results) if study.whole else _of_a_paper(results)
    for name in study.predictors:
        lines += Prediction(results, name).sentences()
    collapsed = results.metrics.query("status != 'ok'").groupby("method")["fit"].nunique()
    for label, count in collapsed.items():
        advice = " Weaken its penalties." * study.kinds[str(label)].deep
        fits, have = (f"{count} fits", "have") if count > 1 else ("A fit", "has")
        title = results.title(str(label))
        lines.append(f"{fits} of {title} collapsed and {have} no score.{advice}")
    return lines


def _read(results: Results) -> list[str]:
    data = results.data()
    views = [
        f"{view} ({width:,} feature{'s' * (width > 1)})" for view, width in data.widths.items()
    ]
    line = f"The study has {len(data.samples):,} samples and the views "
    line += f"{listed(views) if len(views) <= 8 else some(views)}."
    if count := data.samples.notes.get("incomplete"):
        line += f" Samples that lack a view ({count:,}) are kept."
    left_out = [remark for remark in data.samples.notes.get("remarks", []) if "left out" in remark]
    brief = [remark if len(remark) <= 240 else remark[:239] + "…" for remark in left_out[:3]]
    more = [f"The report has {len(left_out) - 3} more such remarks."] * (len(left_out) > 3)
    return [line + " Nothing was left out." * (not left_out), *brief, *more]


def _methods(results: Answers) -> list[str]:
    """Only real components are worth ranking on, and only on rows that were held out."""
    metrics = results.study.metrics
    targeted = [name for name in metrics if metrics[name].needs]
    names = [name for name in metrics if name not in targeted][:1]
    if not (results.study.finals and results.real and results.study.folds):
        names = [name for name in names if not metrics[name].target.startswith("commonview.")]
    names += [name for name in _PREFERRED if name in targeted] or targeted[:1]
    found = [ranking for name in names for ranking in rankings(results, name)]
    lines = [ranking.sentence() for ranking in found]
    usable = [r for r in found if not r.failure and len(r.rows) > 1 and r.rows["runs"].min() > 1]
    return lines + (_advice(results, usable[0]) if usable and results.study.finals else [])


def _advice(results: Answers, ranking: Ranking) -> list[str]:
    close, leader = ranking.rows[: ranking.level], results.leading_method()
    basis = results.study.metrics[close["metric"].iloc[0]].title.partition(",")[0]
    basis = basis if basis[1:2].isupper() or len(basis) < 3 else basis[0].lower() + basis[1:]
    if leader in set(close["method"]):
        return [
            f"Use {results.title(leader)}, which these findings describe: no method is "
            f"clearly better by {basis}."
        ]
    return [
        f"By {basis}, use {close['name'].iloc[0]}. The components above are those of "
        f"{results.title(leader)}, which is not chosen by these scores."
    ]


def _of_a_paper(results: Results) -> list[str]:
    study, metrics = results.study, list(results.study.metrics)
    labelled = [name for name in metrics if study.metrics[name].needs == "labels"]
    metric = study.published.get("metric") or (labelled or metrics)[0]
    found = rankings(results, metric, study.published.get("split"))
    if "set" not in study.dataset_axes:
        return [ranking.sentence() for ranking in found]
    return _ranking(results) + [r.sentence() for r in found] * (len(found) <= _MOST_RANKINGS)


def _components(results: Results) -> list[str]:
    label = results.leading_method()
    tables = (results.answer(table) for table in paths.ANSWERS)
    found = Explanation(*(table[table["method"] == label] for table in tables))
    if (found.significance["status"] != "ok").any():
        return [f"{results.title(label)} collapsed on all rows, so its components were not tested."]
    covariates = list(results.data().samples.covariates)
    lines = verdicts(found, results.title(label), covariates)
    if results.sparse_rescue():
        first = results.title(results.study.finals[0].method)
        lines.append(
            f"{first} weighs all features, and has no significant component. "
            f"{results.title(label)} was the second look, for a link among a few."
        )
    return lines


def _ranking(results: Results) -> list[str]:
    """For a dataset that is a collection of benchmarks."""
    count, ranks = results.metrics["set"].nunique(), mean_ranks(results)
    if count < 2 or len(ranks) < 2:
        return []
    each = (f"{name} ({rank:.2f})" for name, rank in ranks.iloc[:3, [0, 2]].to_numpy())
    return [
        f"Over the {count} sets, the best mean ranks by {ranks.columns[1]} are those of "
        f"{', '.join(each)}, among {len(ranks)} methods."
    ]
