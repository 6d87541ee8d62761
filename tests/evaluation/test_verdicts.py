"""The wording of every verdict, from tables written by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from commonview.evaluation.explanation import Explanation
from commonview.evaluation.follows import COLUMNS
from commonview.reporting.verdicts import verdicts

SHARED = (
    "The views share at least 1 component (p ≤ 0.001; CCA, 1,200 samples). "
    "The held-out correlation is 0.80 for component 1."
)
DRIVEN = "Component 1 is driven by a1 (+) and a2 (−) in a; b1 (+) and b2 (−) in b."


def explanation(
    p=(0.001, 0.4), views="ab", outsiders="", loadings=(0.9, -0.8, 0.1), follows=(), **columns
):
    numbered = list(enumerate(p, 1))
    test = pd.DataFrame(numbered, columns=["component", "p_value"]).assign(
        correlation=[0.8, 0.3][: len(p)], samples=1200, note="", missed=np.nan
    )
    parts = [(v, j, 0.9 if v in outsiders else own) for v in views for j, own in numbered]
    features = [
        (v, f"{v}{i}", j, r, abs(r) > 0.3 and own <= 0.05)
        for v, j, own in parts
        for i, r in enumerate(loadings, 1)
    ]
    return Explanation(
        test.assign(**columns),
        pd.DataFrame(parts, columns=["view", "component", "p_value"]),
        pd.DataFrame(features, columns=["view", "feature", "component", "loading", "driver"]),
        pd.DataFrame({"view": list(views), "scaling": "standard"}),
        pd.DataFrame([(1, *row, 1e-6) for row in follows], columns=COLUMNS),
    )


def said(**options):
    return verdicts(explanation(**options), "CCA")


def test_a_real_component_is_quoted_with_its_correlation_and_signed_drivers():
    assert said() == [SHARED, DRIVEN]


def test_no_evidence_is_not_said_to_be_no_link():
    assert verdicts(explanation(p=(0.31, 0.5)), "CCA", ["batch", "age"]) == [
        "There is no evidence that the views share anything (p = 0.31; CCA, 1,200 samples, "
        "adjusted for batch and age). A weak link could still go unseen with this many samples or "
        "groups."
    ]


def test_what_was_not_tested_says_why():
    assert said(p=(np.nan, np.nan), note="Why.") == ["Nothing was tested. Why."]


def test_the_correlation_quoted_is_that_of_the_significant_component():
    first, second = said(p=(0.6, 0.0141))
    assert "p ≤ 0.015;" in first and first.endswith("is 0.30 for component 2.")
    assert second.startswith("Component 2 is driven by")


def test_more_components_are_suggested_only_if_there_is_room_for_them():
    advice = "That is all that were fitted, so raise n_components to look for more."
    assert said(p=(0.001, 0.002))[0].endswith(advice)
    assert advice not in said(p=(0.001, 0.002), loadings=(0.9, 0.8))[0]


def test_a_link_that_the_model_misses_is_reported_as_such():
    rest = (
        "but CCA has no component for it that holds on held-out samples. Try another method or "
        "other settings."
    )
    assert said(p=(np.nan, np.nan), missed=0.01) == [
        f"The test found a link between the views (p = 0.01; CCA, 1,200 samples), {rest}"
    ]
    assert said(p=(0.001, np.nan), missed=0.01) == [
        SHARED,
        f"The test found a further link between the views (p = 0.01), {rest}",
        DRIVEN,
    ]


def test_a_view_that_takes_no_part_is_named_and_gets_no_drivers():
    assert said(views="abc", outsiders="c") == [
        SHARED.replace("The views", "Some of the views"),
        "As far as the test can tell, c shares nothing of this with the other views. If it "
        "should, check whether its samples were mixed up.",
        DRIVEN.replace("Component 1", "Component 1 is shared by a and b. It"),
    ]


def test_no_view_is_blamed_when_the_members_are_unknown():
    assert said(views="abc", outsiders="abc")[1:] == [
        "The test cannot tell which views share component 1. It has no single feature that can be "
        "named as a driver."
    ]


def test_drivers_past_the_third_are_counted():
    assert "a5 (−), a4 (+), a3 (+) and 2 more in a;" in said(loadings=(0.5, 0.6, 0.7, 0.8, -0.9))[1]


@pytest.mark.parametrize(
    ("kind", "name", "subject", "advice"),
    [
        ("metadata", "plate", "'plate'", "list it under `covariates`"),
        ("group", "cage", "the groups of 'cage'", "tells the groups apart"),
        ("total", "a", "the row totals of a", "depth or dilution"),
        ("missing", "b", "the share of missing cells in b", "how well the samples were measured"),
        ("order", "a", "the order of the rows in a", "drift"),
        ("order", "", "the order of the rows", "drift"),
    ],
)
def test_a_nuisance_is_said_first(kind, name, subject, advice):
    first = said(follows=[(kind, name, 0.91)], loadings=(0.9, 0.8, 0.1))[0]
    assert first.startswith(f"Component 1 mostly follows {subject} (91% of its variance).")
    assert advice in first


@pytest.mark.parametrize(
    ("row", "subject"),
    [
        (("label", "diet", 0.9), "the label 'diet' (90% of its variance)"),
        (("outcome", "alt", 0.6), "the outcome 'alt' (60% of its variance)"),
        (("metadata", "plate", 0.3), "'plate' (30% of its variance)"),
    ],
)
def test_a_label_or_a_weaker_relation_is_no_warning(row, subject):
    assert said(follows=[row]) == [SHARED, f"{DRIVEN} It follows {subject}."]


def test_a_file_sorted_by_its_label_shows_no_drift():
    assert "order" not in " ".join(said(follows=[("label", "diet", 0.8), ("order", "a", 0.75)]))


def test_a_contrast_of_features_is_not_called_depth():
    assert said(follows=[("total", "a", 0.9)]) == [SHARED, DRIVEN]


def test_a_relation_within_chance_is_not_mentioned():
    found = explanation(follows=[("metadata", "plate", 0.9)])
    unsure = replace(found, follows=found.follows.assign(p_value=0.2))
    assert verdicts(unsure, "CCA") == [SHARED, DRIVEN]
