import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import savemat

from commonview.datasets import store
from commonview.datasets.tables import folds
from commonview.datasets.tables.align import align

N = 20
IDS = pd.Index([f"{i:03}" for i in range(N)], name="sample")
A = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)).round(4), IDS, ["p", "q", "r"])
A.iloc[4, 1] = np.nan
B = pd.DataFrame(np.random.default_rng(1).normal(size=(N, 2)).round(4), IDS, ["s", "t"])
CLEAN = A.to_csv()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    B[::-1].to_csv("b.csv")


def read(a="a.csv", b="b.csv", text=None, **options):
    if text is not None:
        with open(a if isinstance(a, str) else a["file"], "wb") as file:  # noqa: PTH123
            file.write(text if isinstance(text, bytes) else text.encode())
    settings = {
        "views": {"a": a, "b": b},
        "id": None,
        "labels": None,
        "groups": None,
        "covariates": None,
        "outcome": None,
        "metadata": None,
    } | options
    store.write("aligned", align({}, 0, **settings))
    return store.Stored("aligned").read()


def assert_clean(data):
    assert list(data.ids) == list(IDS)
    assert data.features == {"a": ["p", "q", "r"], "b": ["s", "t"]}
    assert_array_equal(data.views["a"], A)
    assert_array_equal(data.views["b"], B)


SPELLINGS = {
    "clean": CLEAN,
    "shuffled": A.sample(frac=1, random_state=0).to_csv(),
    "tabs": A.to_csv(sep="\t"),
    "decimal commas": A.to_csv(sep=";", decimal=","),
    "quoted decimal commas": A.to_csv(decimal=","),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n005", "\n\n,,,\n  \n005") + ",,,\n\n",
    "title": "Lipids, second batch\nExported 2024\n\n" + CLEAN,
    "padded title": "Lipids,,,\n,,,\n" + CLEAN,
    "R's write.csv": CLEAN.replace("sample", '""'),
    "R's write.table": A.to_csv(sep=" ", na_rep="NA").removeprefix("sample "),
    "row numbers": A.reset_index().to_csv(),
    "named row numbers": A.assign(n=range(1, N + 1)).to_csv(),
    "totals": CLEAN + "Total,1,2,3\nAverage,4,5,6\n",
    "aligned by spaces": A.reset_index().to_string(index=False),
    "long preamble": "#a, b; c\n" * 3000 + CLEAN,
    "preamble as wide as the table": "#Sample,P,Q,R\n#1,1,1,1\n" + CLEAN,
    "GEO": '!Series_title\t"x"\n\n!Sample_title\ta\tb\tc\n' + A.to_csv(sep="\t") + "!end\n",
    "settings above": "".join(f"setting {i},{i}\n" for i in range(200)) + CLEAN,
    "commented header": "# made by a tool\n#" + A.to_csv(sep="\t"),
    "id last": A.reset_index().iloc[:, [1, 2, 3, 0]].to_csv(index=False),
    "long": A.stack().rename_axis(["sample", "what"]).sample(frac=1, random_state=0).to_csv(),
    "capitals": CLEAN.replace("sample", "SAMPLE"),
    "spaces": CLEAN.replace(",", ", "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    **{
        word: A.to_csv(na_rep=word)
        for word in ["NA", "n/a", "NaN", "NULL", "#N/A", ".", "-", "?", "[Not Available]"]
    },
}


@pytest.mark.parametrize("id", [None, "sample"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_result(spelling, id):
    assert_clean(read(text=SPELLINGS[spelling], id=id))


def test_other_formats_give_the_clean_result():
    A.to_parquet("a.parquet")
    A.to_excel("a.xlsx", startrow=2, startcol=1)
    A.T.to_csv("turned.csv")
    assert_clean(read("a.parquet"))
    assert_clean(read("a.xlsx"))
    assert_clean(read("a.tsv.gz", text=gzip.compress(SPELLINGS["tabs"].encode())))
    assert_clean(read({"file": "turned.csv", "features_in_rows": True}, id="sample"))


def test_cells_merged_down_a_column_give_each_row_their_value():
    runs = {"litter": np.repeat(list("abcde"), 4), "dose": np.repeat(np.arange(10) / 4, 2)}
    table = A.assign(**runs).reset_index().set_index([*runs, "sample"])
    table.to_excel("a.xlsx", startrow=2, startcol=1, merge_cells=True)
    data = read("a.xlsx", id="sample", groups={"file": "a.xlsx", "column": "litter"})
    assert_array_equal(data.groups, runs["litter"])
    assert_array_equal(data.views["a"], np.c_[runs["dose"], A])


@given(
    st.sampled_from(",;\t|"),
    st.booleans(),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(-12, 12),
    st.integers(0, 99),
)
def test_any_dialect_and_magnitude_reads_back_exactly(delimiter, comma, ending, exponent, seed):
    table = (A * np.pi * 10.0**exponent).sample(frac=1, random_state=seed)
    text = table.to_csv(sep=delimiter, decimal=",."[not comma], lineterminator=ending)
    assert_array_equal(read(text=text).views["a"], table.sort_index())


def test_arrays_and_headerless_files_are_matched_by_position():
    np.save("a.npy", A.to_numpy())
    np.savez("b.npz", x=B.to_numpy())
    np.savetxt("bare.csv", B, delimiter=",")
    cells = np.empty((1, 2), object)
    cells[0] = [sparse.csc_matrix(A.fillna(0)), B.to_numpy()]
    savemat("both.mat", {"X": cells, "y": np.arange(N)[:, None] % 2 + 1.0})
    for other in ("b.npz", "bare.csv"):
        assert_array_equal(np.hstack(list(read("a.npy", other).views.values())), np.c_[A, B])
    data = read(views="both.mat", labels={"file": "both.mat", "column": "y"})
    assert_array_equal(np.c_[data.views["X1"], data.views["X2"]], np.c_[A.fillna(0), B])
    assert list(data.labels[:3]) == ["1", "2", "1"]


def test_samples_missing_from_a_view_are_kept_and_named():
    data = read(text=A.drop(["007", "011"]).to_csv())
    assert_array_equal(data.views["b"], B.loc[data.ids])
    assert list(data.ids[np.isnan(data.views["a"]).all(axis=1)]) == ["007", "011"]
    assert "a is missing for 2 of 20 samples: 007, 011." in data.notes["remarks"]


def test_labels_kept_in_a_view_are_not_its_features():
    data = read(
        text=A.assign(kind=np.arange(N) % 2).to_csv(), labels={"file": "a.csv", "column": "Kind"}
    )
    assert_clean(data)
    assert list(data.labels[:3]) == ["0", "1", "0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("\n001,", "\n\n  \n001,").replace(str(A.iloc[2, 1]), "<0.1"),
            r"a.csv, row 6, column 'q': '<0.1'",
        ),
        (CLEAN.replace(str(A.iloc[2, 1]), "inf"), "row 4, column 'q'"),
        (CLEAN.replace("\n003", "\n002"), "a.csv has duplicate ids.*002"),
        (CLEAN.replace("\n003", "\n"), "row 5: the id is empty"),
        (A[:10].to_csv(), "Only 10 samples are in every view"),
        (CLEAN.replace("\n00", "\n"), "'0' and b.csv has '000'|'000' and a.csv has '0'"),
        ("sample;p\n" + "".join(f"{i};{['2.814', '950'][int(i) % 2]}\n" for i in IDS), "`decimal"),
        (CLEAN.replace("p,q,r\n", "p,q,r\nunit,mg,mg,g\n"), "row 2, column 'p': 'mg'"),
        (CLEAN + "020,1\n", "row 22: 2 fields"),
        (A.T.to_csv(), "features_in_rows"),
        (A.to_csv(index=False), "b.csv: 'sample' could be ids.*a.csv.*`id: false`"),
        (CLEAN.replace("\n0", "\ny0"), "a.csv shares no sample"),
        ("sample\tp\n" + "".join(f"{i}\t1,{i}\n" for i in IDS), "decimals or thousands"),
        (CLEAN.replace("p", "µ").encode("cp1252"), "a.csv is not UTF-8"),
        ("", "a.csv has no rows"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_names_the_file_and_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read(text=text)


def test_a_pickle_is_never_opened():
    np.save("a.npy", np.array([{}], object))
    with pytest.raises(ValueError, match="cannot be read"):
        read("a.npy")
    with pytest.raises(ValueError, match="cannot be read"):
        read("a.npy", text=pickle.dumps(A))


def test_input_that_cannot_fit_is_refused_before_it_is_read():
    with open("a.csv", "w") as file:  # noqa: PTH123
        file.write(CLEAN + CLEAN.partition("\n")[2] * 3000)
        file.truncate(2**40)  # a sparse file: a terabyte that takes no space
    with pytest.raises(ValueError, match=r"a\.csv is too large"):
        read()


def test_large_tables_use_float32_unless_it_would_lose_a_column(monkeypatch):
    monkeypatch.setattr("commonview.datasets.tables.cells.MAX_FLOAT64_CELLS", 1)
    data = read(text=(A + 1e7).to_csv())
    assert (data.views["a"].dtype, data.views["b"].dtype) == (np.float64, np.float32)
    assert_allclose(data.views["a"] - 1e7, A, atol=1e-6)


def test_five_seeds_test_every_sample_once_and_keep_groups_together(tmp_path):
    read(
        text=A.assign(patient=np.arange(N) // 2).to_csv(),
        groups={"file": "a.csv", "column": "patient"},
    )
    splits = np.array(
        [folds.build({"aligned": tmp_path / "aligned"}, seed, views={}).split for seed in range(5)]
    )
    assert_array_equal((splits == "test").sum(axis=0), 1)
    assert_array_equal((splits == "train").sum(axis=1), 12)
    assert_array_equal(splits[:, ::2], splits[:, 1::2])
