"""Nothing that would fake a link gets in, and real measurements stay."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_views, noise_table, read_pair

from commonview import InputError, read_views

pytestmark = pytest.mark.usefixtures("scratch")
A, B = noise_table("a"), noise_table("b")
NAMES = [a + b for a in ("Al", "Be", "Ca", "Do", "El") for b in ("na", "ra", "to", "x", "ne", "ly")]
SUMMARIES = {
    "English": {"Total": "sum", "Mean": "mean", "SD": "std"},
    "Finnish": {"Yhteensä": "sum", "Keskiarvo": "mean", "Keskihajonta": "std"},
    "a mean": {"Ortalama": "mean"},
    "a sum": {"Σ": "sum"},
    "ranks": {"Pienin": "min", "Mediaani": "median", "Suurin": "max"},
    "many": {
        "n": "count",
        "Átlag": "mean",
        "Hiba": "sem",
        "Var": "var",
        "Min": "min",
        "Max": "max",
    },
    "like samples": {"S098": "sum", "S099": "mean"},
}


def with_summaries(table, statistics):
    rows = table.agg(list(statistics.values())).round(2).set_axis(list(statistics))
    return pd.concat([table, rows]).rename_axis("sample")


@pytest.mark.parametrize("statistics", SUMMARIES.values(), ids=SUMMARIES)
@pytest.mark.parametrize("layout", ["last", "first", "shuffled", "turned", "no ids", "first names"])
def test_summaries_are_found_by_their_values(statistics, layout):
    tables = [noise_table(view, width=6) for view in "ab"]
    if layout == "first names":
        tables = [table.set_axis(sorted(NAMES)) for table in tables]
    for view, table in zip("ab", tables, strict=True):
        saved = with_summaries(table, statistics)
        saved = {
            "first": saved[::-1],
            "shuffled": saved.sample(frac=1, random_state=1),
            "turned": saved.T,
        }.get(layout, saved)
        saved.to_csv(f"{view}.csv", index=layout != "no ids")
    options = {"features_in_rows": layout == "turned"}
    if layout == "no ids":
        tables = [table.set_axis(range(1, 31)) for table in tables]
    assert_views(read_pair(options, options), *tables)


def test_summaries_below_numeric_ids_or_without_a_label_are_found():
    a, b = (table.set_axis(range(101, 131)) for table in (A, B))
    with_summaries(a, {"Gesamt": "sum"}).rename_axis("mouse").to_csv("a.csv")
    with_summaries(b[::-1], {"": "mean"}).rename_axis("mouse").to_csv("b.csv")
    assert_views(read_pair(), a, b)


def test_subtotals_are_found():
    for view, table in (("a", A), ("b", B)):
        parts = [
            with_summaries(table[i : i + 10], {f"Välisumma {'xyz'[i // 10]}": "sum"})
            for i in (0, 10, 20)
        ]
        pd.concat(parts).to_csv(f"{view}.csv")
    assert_views(read_pair(), A, B)


def test_a_summary_column_is_no_feature():
    A.assign(Yhteensä=A.sum(axis=1).round(2), Keski=A.mean(axis=1).round(2)).to_csv("a.csv")
    with_summaries(B.T, {"Summa": "sum"}).to_csv("b.csv")
    assert_views(read_pair(b={"features_in_rows": True}), A, B)


def test_a_sample_named_like_a_summary_is_a_question():
    a, b = (table.rename(index={"S029": "Total"}) for table in (A, B))
    a.to_csv("a.csv")
    b.to_csv("b.csv")
    with pytest.raises(InputError, match=r"a.csv: 'Total' looks like a summary.*`drop`"):
        read_pair()
    assert_views(read_pair({"keep": ["*", "Total"]}, {"keep": ["*", "Total"]}), a, b)
    assert_views(read_pair({"drop": ["Total"]}, {"drop": ["Total"]}), a[:-1], b[:-1])


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape).round(1),
    "offset": lambda rng, shape: rng.normal(1000, 1, shape).round(1),
    "ratings": lambda rng, shape: rng.integers(1, 6, shape),
    "binary": lambda rng, shape: (rng.random(shape) < 0.3).astype(int),
    "sparse": lambda rng, shape: rng.poisson(rng.lognormal(-1, 1.5, shape[1]), shape),
    "one factor": lambda rng, shape: (
        rng.lognormal(size=(shape[0], 1)) * rng.normal(20, 1, shape)
    ).round(1),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape).round(3),
}


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_tables_lose_nothing(kind):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        n, width = rng.choice([16, 30, 100]), rng.choice([2, 3, 8, 300])
        tables = [noise_table(view, n, width) for view in "ab"]
        tables = [pd.DataFrame(KINDS[kind](rng, t.shape), t.index, t.columns) for t in tables]
        for view, table in zip("ab", tables, strict=True):
            table.to_csv(f"{view}.csv")
        pd.Series(rng.permutation(n) % 2, tables[0].index, name="y").to_csv("meta.csv")
        assert_views(read_pair(labels={"file": "meta.csv", "column": "y"}), *tables)


@pytest.mark.parametrize("width", [3, 200])
@pytest.mark.parametrize("copy", ["same", "renamed", "with a hole", "rounded", "corrected"])
def test_a_column_in_both_views_is_left_out_and_named(copy, width):
    a, b = (noise_table(view, width=width) for view in "ab")
    size = pd.Series(np.random.default_rng(0).normal(170, 9, 30).round(3), a.index)
    other = {
        "with a hole": size[1:],
        "rounded": size.round(1),
        "corrected": size.mask(size.index == "S007", 1),
    }.get(copy, size)
    a.assign(size=size).to_csv("a.csv")
    b.assign(**{"height" if copy in ("renamed", "with a hole") else "Size": other})[::-1].to_csv(
        "b.csv"
    )
    assert_views(data := read_pair(), a, b)
    assert "a.csv: left out size, since the same values are in b.csv." in data.remarks


def test_copies_of_what_describes_the_samples_are_left_out():
    rng = np.random.default_rng(0)
    meta = pd.DataFrame(
        {
            "stage": rng.permutation(np.repeat(["early", "mid", "late"], 10)),
            "litter": [f"L{i // 3 * 7}" for i in range(30)],
            "log_alt": rng.normal(4, 1, 30),
            "age": rng.integers(20, 80, 30),
        },
        A.index,
    )
    meta.to_csv("meta.csv")
    mother = np.repeat(rng.normal(size=10), 3).round(2)  # a measurement of each litter
    A.assign(
        code=meta["stage"].map({"early": 5, "mid": 2, "late": 9}),
        is_late=meta["stage"] == "late",
        ALT=np.exp(meta["log_alt"]).round(),
        mother=mother,
    ).to_csv("a.csv")
    B.assign(
        phase=meta["stage"].str.upper(), nest=np.arange(30) // 3 * 7, born=2020 - meta["age"]
    ).to_csv("b.csv")
    data = read_pair(
        labels={"file": "meta.csv", "column": "stage"},
        groups={"file": "meta.csv", "column": "litter"},
        outcome={"file": "meta.csv", "column": "log_alt"},
        covariates={"file": "meta.csv", "columns": ["age"]},
    )
    assert_views(data, A.assign(mother=mother), B)
    assert "a.csv: left out ALT, which gives away the outcome 'log_alt'." in data.remarks
    assert list(data.labels) == list(meta["stage"]) and list(data.groups) == list(meta["litter"])
    np.testing.assert_allclose(np.c_[data.outcome, data.covariates], meta[["log_alt", "age"]])


def test_a_marker_that_separates_the_classes_is_no_copy():
    a = A.assign(marker=A["a0"] + 100 * (np.arange(30) % 2))
    a.to_csv("a.csv")
    B.assign(y=np.arange(30) % 2).to_csv("b.csv")
    assert_views(read_pair(labels={"file": "b.csv", "column": "y"}), a, B)


@pytest.mark.parametrize("name", ["Length", "Entrez_Gene_Id", "Länge", "GC"])
@pytest.mark.parametrize("counts", [False, True])
def test_an_annotation_beside_features_in_rows_is_no_sample(name, counts):
    tables = [noise_table(view, width=60, counts=counts) for view in "ab"]
    for view, table in zip("ab", tables, strict=True):
        saved, rng = table.T, np.random.default_rng(ord(view))
        saved.insert(0, name, rng.random(60) if name == "GC" else rng.integers(200, 9000, 60))
        saved.insert(0, "Chr", rng.choice(["1", "2", "X", "1;1"], 60))
        saved.rename_axis("Geneid").to_csv(f"{view}.csv", sep="\t")
    assert_views(read_pair({"features_in_rows": True}, {"features_in_rows": True}), *tables)


def test_an_oddly_named_column_with_ordinary_values_is_a_question_unless_listed_as_a_sample():
    a, b = (table.rename(index={"S000": "control"}) for table in (A, B))
    a.T.to_csv("a.csv")
    b.T.to_csv("b.csv")
    turned = {"features_in_rows": True}
    with pytest.raises(InputError, match=r"'control' could be a sample.*`drop`"):
        read_pair(turned, turned)
    b.to_csv("b.csv")
    assert_views(read_pair(turned), a, b)


def test_several_quantities_per_sample_need_keep():
    for view, table in (("a", A), ("b", B)):
        parts = [table.T.add_prefix("LFQ intensity "), table.T.round().add_prefix("Peptides ")]
        pd.concat(parts, axis=1).assign(Score=[1, 2, 3], Genes="x").to_csv(f"{view}.txt", sep="\t")
    entries = {view: {"file": f"{view}.txt", "features_in_rows": True} for view in "ab"}
    with pytest.raises(InputError, match=r"several kinds of column.*`keep"):
        read_views(entries)
    assert_views(
        read_views({v: e | {"keep": ["LFQ intensity *"]} for v, e in entries.items()}), A, B
    )
