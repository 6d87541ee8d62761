"""What one model's components are, in plain words."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from commonview.evaluation.explanation import Explanation
from commonview.limits import LEVEL
from commonview.reporting.ranking import listed

Row = dict[Any, Any]
MOSTLY, PARTLY = 0.5, 0.25  # of a component's variance
ONE_SIDED = 0.8  # of the sum of a view's loadings, if a component is to be its depth
MAX_COMPONENTS, MAX_DRIVERS = 5, 3
_SUBJECTS = {
    "label": "the label '{}'",
    "outcome": "the outcome '{}'",
    "group": "the groups of '{}'",
    "metadata": "'{}'",
    "total": "the row totals of {}",
    "missing": "the share of missing cells in {}",
    "lacking": "whether a sample has {}",
    "order": "the order of the rows in {}",
}
_ADVICE = {
    "total": "Differences in depth or dilution look like this. If they are not of interest, "
    "normalise each sample.",
    "missing": "It may show how well the samples were measured, and not what they are.",
    "lacking": "The samples that lack it may be another batch or cohort.",
    "order": "A drift during the measurements looks like this, as does a file that was sorted.",
    "group": "It tells the groups apart more than the samples within them.",
    "metadata": "If that is a batch or another nuisance, list it under `covariates`.",
}
_DEPTH_REMOVED = "Depth itself was removed, so samples with larger totals also differ in make-up."


def verdicts(found: Explanation, method: str, covariates: Sequence[str] = ()) -> list[str]:
    """Warnings about what real components follow; then what is shared, by whom, and how."""
    test = found.significance
    real = test[test["p_value"] <= LEVEL]
    how = f"{method}, {test['samples'].iloc[0]:,} samples"
    how += f", adjusted for {listed(covariates)}" if covariates else ""
    lines = [_shared(found, real, how)] if len(real) else []
    if pd.notna(missed := test["missed"].iloc[0]):
        link, context = ("a further link", "") if lines else ("a link", f"; {how}")
        lines.append(
            f"The test found {link} between the views (p = {missed:.2g}{context}), but {method} "
            "has no component for it that holds on held-out samples. Try another method or other "
            "settings."
        )
    if not lines and test["p_value"].isna().all():
        return [f"Nothing was tested. {test['note'].iloc[0]}"]
    if not lines:
        return [
            f"There is no evidence that the views share anything (p = {test['p_value'].min():.2g}; "
            f"{how}). A weak link could still go unseen with this many samples or groups."
        ]
    warnings, advice = [], dict(_ADVICE)
    scalings = found.variance.groupby("view")["scaling"].first()
    lines += _outsiders(found.parts, real)
    for place, component in enumerate(real["component"]):
        nuisances, others = _follows(found, component)
        if nuisances:
            warning = f"Component {component} mostly follows {listed(map(_subject, nuisances))}."
            unsaid = [
                _DEPTH_REMOVED
                if row["kind"] == "total" and scalings[row["name"]] in ("counts", "tfidf")
                else advice.pop(row["kind"], "")
                for row in nuisances
            ]
            unsaid = list(filter(None, dict.fromkeys(unsaid)))
            warnings.append(" ".join([warning, *unsaid]))
        story = _members(found.parts, component)
        story.append(_drivers(found, component, "It" if story else f"Component {component}"))
        if others:
            story.append(f"It {'also ' * bool(nuisances)}follows {listed(map(_subject, others))}.")
        lines += [" ".join(story)] * (place < MAX_COMPONENTS)
    return warnings + lines


def _taking_part(parts: pd.DataFrame) -> list[str]:
    return list(parts.loc[parts["p_value"] <= LEVEL, "view"].unique())


def _shared(found: Explanation, real: pd.DataFrame, how: str) -> str:
    views = _taking_part(found.parts)
    who = "The views" if len(views) == found.parts["view"].nunique() else "Some of the views"
    each = (
        f"{r:.2f} for component {j}"
        for j, r in zip(real["component"], real["correlation"], strict=True)
        if pd.notna(r)
    )
    count, bound = (
        f"{len(real)} component{'s' * (len(real) > 1)}",
        _rounded_up(real["p_value"].max()),
    )
    line = f"{who} share at least {count} (p ≤ {bound}; {how})."
    if quoted := list(each):
        line += f" The held-out correlation is {listed(quoted)}."
    widths = found.loadings[found.loadings["component"] == 1].groupby("view").size()
    if len(real) == len(found.significance) < widths.nlargest(2).min():
        line += " That is all that were fitted, so raise n_components to look for more."
    return line


def _rounded_up(p: float) -> str:
    """A bound stays true when it is rounded."""
    text = f"{p:.2g}"
    step = 10.0 ** (int(f"{p:e}".partition("e")[2]) - 1)
    return text if float(text) >= p * (1 - 1e-9) else f"{float(text) + step:.2g}"


def _outsiders(parts: pd.DataFrame, real: pd.DataFrame) -> list[str]:
    members = _taking_part(parts)
    if real.empty or len(members) < 2:
        return []
    return [
        f"As far as the test can tell, {view} shares nothing of this with the other views. If it "
        "should, check whether its samples were mixed up."
        for view in parts["view"].unique()
        if view not in members
    ]


def _members(parts: pd.DataFrame, component: int) -> list[str]:
    if parts["view"].nunique() == 2:
        return []
    views = _taking_part(parts[parts["component"] == component])
    if len(views) < 2:
        return [f"The test cannot tell which views share component {component}."]
    return [f"Component {component} is shared by {listed(views)}."]


def _drivers(found: Explanation, component: int, subject: str) -> str:
    own = found.loadings[found.loadings["component"] == component]
    named = []
    for view, rows in own.groupby("view", sort=False):
        drivers = rows[rows["driver"]]
        top = drivers.loc[drivers["loading"].abs().nlargest(MAX_DRIVERS).index]
        signed = [
            f"{name} ({'+' if r > 0 else '−'})"
            for name, r in zip(top["feature"], top["loading"], strict=True)
        ]
        if more := len(drivers) - len(top):
            signed.append(f"{more:,} more")
        named += [f"{listed(signed)} in {view}"] if signed else []
    if not named:
        return f"{subject} has no single feature that can be named as a driver."
    return f"{subject} is driven by {'; '.join(named)}."


def _follows(found: Explanation, component: int) -> tuple[list[Row], list[Row]]:
    """The possible nuisances that it mostly follows, and anything else that it follows."""
    rows = found.follows.query("component == @component and share >= @PARTLY and p_value <= @LEVEL")
    rows = rows.sort_values("share", ascending=False, kind="stable")
    described = rows.loc[rows["kind"].isin(["label", "outcome", "metadata"]), "share"].max()
    kept = [
        row
        for row in rows.to_dict("records")
        # Files are often sorted by a class, and every sum of features follows some component.
        if not (row["kind"] == "order" and row["share"] < described + 0.1)
        and not (
            row["kind"] == "total" and not _is_one_sided(found.loadings, component, row["name"])
        )
    ]
    nuisances = [row for row in kept if row["kind"] in _ADVICE and row["share"] >= MOSTLY][:2]
    return nuisances, [row for row in kept if row not in nuisances][:3]


def _subject(row: Row) -> str:
    subject = _SUBJECTS[row["kind"]].format(row["name"]).removesuffix(" in ")
    return f"{subject} ({row['share']:.0%} of its variance)"


def _is_one_sided(loadings: pd.DataFrame, component: int, view: str) -> bool:
    own = loadings.loc[(loadings["component"] == component) & (loadings["view"] == view), "loading"]
    positive = own[own > 0].sum() / own.abs().sum()
    return max(positive, 1 - positive) >= ONE_SIDED
