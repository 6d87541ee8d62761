"""Which column is the id, and how rows pair up."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_views, noise_table, read_pair
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from commonview import InputError, read_views

pytestmark = pytest.mark.usefixtures("scratch")
A, B = noise_table("a"), noise_table("b")
IDS = {
    "text": lambda i: f"S{i:03}",
    "padded": lambda i: f"{i + 90:03}",
    "sparse": lambda i: 1000 + 7 * i,
    "from one": lambda i: i + 1,
    "from zero": lambda i: i,
    "consecutive": lambda i: 501 + i,
    "long": lambda i: 10**17 + i,
}
CHANGES = ["rows", "columns", "rename", "type", "transpose", "round trip", "parquet", "excel"]


def shuffled(table, seed=0):
    return table.sample(frac=1, random_state=seed)


def save_changed(table, name, changes, rng):
    """Write a table whose first column is its ids. Return its entry."""
    id_name, entry = table.columns[0], {"file": f"{name}.csv"}
    if "rows" in changes:
        table = table.iloc[rng.permutation(len(table))]
    if "type" in changes and table[id_name].dtype.kind == "i" and table[id_name].max() < 1e9:
        table = table.astype({id_name: [float, str][rng.integers(2)]})
    if "rename" in changes:
        table = table.rename(
            columns={id_name: (id_name := rng.choice(["id", "animal", "Nr", "x"]))}
        )
    if "columns" in changes:
        table = table.iloc[:, rng.permutation(table.shape[1])]
    if "transpose" in changes:
        table = table.set_index(id_name).T.rename_axis("feature").reset_index()
        table.columns, entry["features_in_rows"] = table.columns.map(str), True
    table.to_csv(entry["file"], index=False)
    for _ in range(("round trip" in changes) * rng.integers(1, 3)):
        table = pd.read_csv(entry["file"])
        table.to_csv(entry["file"])
    if "parquet" in changes:
        table.to_parquet(entry.update(file=f"{name}.parquet") or entry["file"])
    elif "excel" in changes and not table.select_dtypes("number").gt(1e15).any(axis=None):
        table.to_excel(entry.update(file=f"{name}.xlsx") or entry["file"], index=False)
    return entry


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(IDS)),
    st.sampled_from(["mouse", "sample"]),
    st.booleans(),
    st.integers(0, 2),
    st.lists(st.sets(st.sampled_from(CHANGES), max_size=4), min_size=2, max_size=2),
    st.integers(0, 10**6),
)
def test_a_harmless_change_gives_the_same_dataset_or_an_error(
    kind, name, counts, lost, changes, seed
):
    rng, entries, tables = np.random.default_rng(seed), {}, {}
    for view, own in zip("ab", changes, strict=True):
        table = noise_table(view, 24, 6, seed, counts)
        tables[view] = table.set_axis(pd.Index(map(IDS[kind], range(24)), name=name))
        if view == "b":
            tables[view] = tables[view].drop(rng.choice(tables[view].index, lost, replace=False))
        entries[view] = save_changed(tables[view].reset_index(), view, own, rng)
    try:
        data = read_views(entries)
    except InputError:
        assert (
            kind not in ("text", "sparse", "consecutive")
            or lost
            or any({"rename", "transpose"} & c for c in changes)
        )
        return
    for view, found in data.views.items():
        expected = tables[view].reindex(tables["a"].index)
        np.testing.assert_array_equal(found.sort_index(axis=1), expected.astype(float))


def test_numeric_ids_pair_the_rows_under_any_name():
    ids = 1000 + 7 * np.arange(30)
    A.set_axis(pd.Index(ids, name="mouse")).to_csv("a.csv")
    shuffled(B.assign(Tier=ids.astype(float))).to_csv("b.csv", index=False)
    assert_views(read_pair(), A.set_axis(ids), B.set_axis(ids))


def test_row_numbers_never_outvote_ids():
    for name, table in (("a", A), ("b", shuffled(B))):
        table.rename_axis("barcode").reset_index().to_csv(f"{name}.csv")
    assert_views(read_pair(), A, B)


@pytest.mark.parametrize("ids", [pd.RangeIndex(101, 131), pd.Index(np.arange(30) ** 2), A.index])
@pytest.mark.parametrize("name", [None, "mouse"])
def test_the_index_that_pandas_stores_in_parquet_pairs_the_rows(ids, name):
    a, b = (table.set_axis(ids.rename(name)) for table in (A, B))
    a.to_parquet("a.parquet")
    b[::-1].to_parquet("b.parquet")
    assert_views(read_views({"a": "a.parquet", "b": "b.parquet"}), a, b)


def test_two_columns_that_pair_the_rows_differently_are_an_error():
    wells = [f"W{i}" for i in range(30)]
    A.assign(well=wells).to_csv("a.csv")
    B.assign(well=wells[::-1]).to_csv("b.csv")
    with pytest.raises(InputError, match=r"'sample' and 'well' could both be the ids.*`id`"):
        read_pair()
    assert_views(read_pair(id="sample"), A, B)


@pytest.mark.parametrize("ids", [A.index, pd.Index(np.arange(30) * 3 + 50, name="mouse")])
def test_rows_pair_by_position_beside_ids_only_when_told_to(ids):
    A.set_axis(ids).to_csv("a.csv")
    B.to_csv("b.csv", index=False)
    with pytest.raises(InputError, match=rf"a.csv: '{ids.name}' could be ids.*`id: false`"):
        read_pair()
    assert_views(read_pair(b={"id": False}, id=ids.name), A.set_axis(ids), B.set_axis(ids))


def test_counts_without_ids_pair_by_position():
    for seed in range(20):
        tables = [noise_table(v, 20, 500, seed, counts=True).set_axis(range(1, 21)) for v in "ab"]
        for view, table in zip("ab", tables, strict=True):
            table.to_csv(f"{view}.csv", index=False)
        assert_views(read_pair(), *tables)


def test_empty_rows_without_ids_do_not_shift_the_pairing():
    a, b = (t.set_axis(range(1, 31)) for t in (A, B))
    a.loc[4] = np.nan
    a.to_csv("a.csv", index=False)
    b.to_csv("b.csv", index=False)
    assert_views(read_pair(), a, b)
    b.loc[9] = np.nan
    b.to_csv("b.csv", index=False)
    with pytest.raises(InputError, match="lack different rows"):
        read_pair()


@pytest.mark.parametrize("id", [None, "sample"])
def test_a_name_alone_deletes_no_measurement(id):
    a = A.assign(IDS=np.arange(30) ** 2, index=A["a0"] ** 2, age=range(21, 51), id=A["a1"] ** 2)
    a.to_csv("a.csv")
    B.to_csv("b.csv")
    assert_views(read_pair(id=id), a, B)


def test_further_ids_are_no_features():
    A.assign(
        patient_id=np.arange(30) * 11, n=range(1, 31), tube=[f"{i:04}" for i in range(30)]
    ).to_csv("a.csv")
    B.to_csv("b.csv")
    assert_views(read_pair(), A, B)


def test_an_id_that_matches_nothing_is_an_error():
    A.to_csv("a.csv")
    B.rename_axis("patient").to_csv("b.csv")
    for options, message in [
        ({"id": "smaple"}, "no id column 'smaple'.*mean 'sample'"),
        ({"id": "sample"}, "b.csv has no id column 'sample'"),
        ({"a": {"id": "patient"}}, "a.csv has no id column 'patient'"),
    ]:
        with pytest.raises(InputError, match=message):
            read_pair(**options)
    assert_views(read_pair(b={"id": "patient"}, id="sample"), A, B)


def test_a_sample_without_any_value_lacks_the_view():
    a = A.copy()
    a.iloc[3] = np.nan
    a.to_csv("a.csv", na_rep="NA")
    B[1:].to_csv("b.csv")
    data = read_pair()
    assert_views(data, a, B[1:].reindex(B.index))
    assert "a is missing for 1 of 30 samples: S003." in data.remarks
