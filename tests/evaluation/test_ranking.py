"""The wording of rankings, and labels that stay distinct."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from commonview.files import as_json, write_text
from commonview.registry import METHODS, METRICS
from commonview.reporting.figures.style import distinct
from commonview.reporting.ranking import rankings
from commonview.reporting.results import Results
from commonview.study.specs import Description

WOBBLE = np.array([1, -1, 1, -1, 0])


def said(folder, metric, **scores):
    kinds = {name: METHODS[name] for name in scores}
    study = Description("s", "s", "d", [], {m: m for m in scores}, kinds, {metric: METRICS[metric]})
    write_text(document := folder / "stamps/documents/s.json", as_json(study))
    rows = [(m, seed, value) for m, own in scores.items() for seed, value in enumerate(own)]
    results = Results(document)
    results.runs = pd.DataFrame(rows, columns=["method", "seed", "value"]).assign(
        split="test", metric=metric, view="shared"
    )
    return rankings(results, metric)[0].sentence().partition(": ")[2]


def test_no_method_is_called_behind_if_a_worse_one_is_not(tmp_path):
    best = 0.85 + 0.01 * WOBBLE
    found = said(
        tmp_path, "auc", cca=best, mcca=best - 0.01, gfa=0.82 - 0.1 * WOBBLE, pca=best - 0.2
    )
    assert found == (
        "CCA has the best mean, 0.850 ± 0.012, but MCCA (0.840) and GFA (0.820) cannot be told "
        "from it. PCA is clearly behind."
    )


def test_a_clear_winner_is_named_but_not_a_lone_method_or_one_run(tmp_path):
    best = 0.85 + 0.01 * WOBBLE
    assert said(tmp_path, "auc", pca=best - 0.2, cca=best).startswith("CCA did best")
    assert said(tmp_path, "auc", cca=best) == "CCA has 0.850 ± 0.012."
    assert "one run cannot tell" in said(tmp_path, "auc", cca=[0.9], pca=[0.6])


def test_methods_that_all_failed_are_not_ranked(tmp_path):
    far, chance = 0.93 + 0.01 * WOBBLE, 0.52 + 0.05 * WOBBLE
    for found in (
        said(tmp_path, "subspace_distance", dccae=far, cca=far + 0.04),
        said(tmp_path, "auc", dccae=chance, cca=chance - 0.04),
    ):
        assert found.startswith("no method") and "DCCAE" not in found


@given(
    st.sets(
        st.lists(st.sampled_from(["Bacteria;", "Firmicutes;", "g_1", "g_2"]), max_size=9).map(
            "".join
        ),
        max_size=10,
    )
)
def test_labels_are_short_and_distinct(names):
    labels = distinct(names)
    assert len(set(labels)) == len(names) and max(map(len, labels), default=0) <= 29


def test_a_long_name_shows_what_sets_it_apart():
    names = [f"kingdom_one;phylum_two;class_three;order_four;genus_{i}" for i in range(3)]
    assert [label[-7:] for label in distinct(names)] == ["genus_0", "genus_1", "genus_2"]
