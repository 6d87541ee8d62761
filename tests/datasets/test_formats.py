"""Files as the field ships them, and the options that a user states."""

import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import assert_views, noise_table, read_pair
from scipy import sparse
from scipy.io import savemat

from commonview import InputError, read_views

A, B = noise_table("a"), noise_table("b", width=4)
TURNED = {"features_in_rows": True}


@pytest.fixture(autouse=True)
def files(scratch):
    A.to_csv("a.csv")
    B[::-1].to_csv("b.csv")


def unnamed(table):
    x = np.asarray(table).reshape(len(table), -1)
    return pd.DataFrame(x, range(1, len(x) + 1), [f"column_{j + 1}" for j in range(x.shape[1])])


def cell(*items):
    cells = np.empty((1, len(items)), object)
    for i, item in enumerate(items):
        cells[0, i] = item
    return cells


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "long"])
@pytest.mark.parametrize("turned", [False, True])
def test_drop_and_keep_are_obeyed_or_refused(kind, turned):
    entry, table = {"file": f"a.{kind}", "features_in_rows": turned}, A.T if turned else A
    if kind == "long":
        A.stack().rename_axis(["sample", "what"]).rename("value").to_csv(entry["file"])
    else:
        getattr(table, f"to_{kind.replace('xlsx', 'excel')}")(entry["file"])
    expected = A[["a0", "a2"]]
    assert_views(read_pair(entry | {"drop": ["a1"]}), expected, B)
    assert_views(read_pair(entry | {"keep": ["a0", "A2"]}), expected, B)
    assert_views(
        read_pair(entry | {"drop": ["S001"]}, {"drop": "S001"}), A.drop("S001"), B.drop("S001")
    )
    for option in ("drop", "keep"):
        with pytest.raises(InputError, match=f"a.{kind}: `{option}` names 'a11'.*mean 'a1'"):
            read_pair(entry | {option: ["a0", "a11"]})


def test_one_file_can_hold_two_views_and_the_labels():
    pd.concat([A, B], axis=1).assign(y=list("uv") * 15).to_csv("a.csv")
    data = read_pair(
        {"keep": ["a*"]}, {"file": "a.csv", "keep": ["b*"]}, labels={"file": "a.csv", "column": "y"}
    )
    assert_views(data, A, B)
    assert list(data.labels) == list("uv") * 15


def test_labels_can_be_a_row_of_a_view_with_features_in_rows():
    A.assign(Label=list("uv") * 15).iloc[:, [3, 0, 1, 2]].T.to_csv("a.csv")
    data = read_pair(TURNED, labels={"file": "a.csv", "column": "Label"})
    assert_views(data, A, B)
    assert list(data.labels) == list("uv") * 15


@pytest.mark.parametrize(
    "text",
    [
        "#1.2\n3\t30\n"
        + A.T.assign(Description="x").iloc[:, np.r_[30, :30]].to_csv(sep="\t", index_label="Name"),
        "#1.3\n3\t30\t1\t1\n"
        + pd.concat([A.T[:1].rename(index={"a0": "dose"}), A.T])
        .assign(mass=7.5)
        .iloc[:, np.r_[30, :30]]
        .to_csv(sep="\t", index_label="id"),
    ],
    ids=["1.2", "1.3"],
)
def test_gct_has_features_in_rows(text, scratch):
    (scratch / "a.gct").write_text(text)
    assert_views(read_pair({"file": "a.gct"}), A, B)


def test_names_may_hold_other_separators_or_repeat():
    a = A.set_axis(["k__A;p__B;g__C", "TP53|7157", "TP53|7157"], axis=1)
    expected = a.set_axis([*a.columns[:2], "TP53|7157 (2)"], axis=1)
    for table, options in ((a, {}), (a.T, TURNED)):
        table.to_csv("a.csv")
        assert_views(read_pair(options), expected, B)


@pytest.mark.parametrize("names", [np.arange(4000, 3000, -100), np.arange(10) * 0.8 + 1.5])
def test_wavenumbers_in_the_header_are_names(names):
    a = noise_table("a", width=10).set_axis(names, axis=1).set_axis(range(1, 31))
    a.to_csv("a.csv", index=False)
    B.to_csv("b.csv", index=False)
    assert_views(read_pair(), a, B.set_axis(a.index))


def test_a_first_row_that_could_be_either_needs_header():
    A.set_axis([455, 120, 300], axis=1).to_csv("a.csv", index=False)
    B.to_csv("b.csv", index=False)
    with pytest.raises(InputError, match=r"a.csv: row 1 .*`header: true`"):
        read_pair()
    np.testing.assert_array_equal(read_pair({"header": True}).views["a"], A)


def test_booleans_encodings_and_stated_decimal_marks():
    a = A.assign(é=A["a0"] > 10, big=np.arange(30) ** 2 * 9 + 0.0)
    saved = a.assign(
        é=a["é"].astype(str).str.upper(), big=[f"{v:,.0f}".replace(",", ".") for v in a["big"]]
    )
    for encoding in ("cp1252", "utf-16"):
        saved.to_csv("a.csv", sep=";", decimal=",", encoding=encoding)
        assert_views(read_pair({"encoding": encoding, "decimal": ","}), a, B)


@pytest.mark.parametrize("content", ["#DIV/0!", "=B2+1"])
def test_excel_errors_and_uncomputed_formulas_are_refused(content):
    A.to_excel("a.xlsx")
    book = openpyxl.load_workbook("a.xlsx")
    book.active["C5"], book.active["B9"] = content, "#N/A"
    book.save("a.xlsx")
    with pytest.raises(InputError, match=f"a.xlsx, row 5, column 'a1': '{content[:3]}"):
        read_pair({"file": "a.xlsx"})
    assert read_pair({"file": "a.xlsx", "drop": ["a1"]}).views["a"].isna().sum().sum() == 1


def test_spellings_of_one_class_are_merged():
    def classes(cells):
        pd.Series(cells * 5, A.index, name="y").to_csv("meta.csv")
        return list(read_pair(labels={"file": "meta.csv", "column": "y"}).labels[:6].fillna("none"))

    assert classes(["Case", "case", "Case", "ctrl", "[Not Available]", "."]) == [
        *["Case"] * 3,
        "ctrl",
        "none",
        "none",
    ]
    assert classes(["1", "1.0", "2.00", "2", "NaN", " 1"]) == ["1", "1", "2", "2", "none", "1"]
    assert classes(["+", "-"] * 3) == ["+", "-"] * 3
    assert classes(["AA", "Aa", "aa"] * 2) == ["AA", "Aa", "aa"] * 2


Y = np.arange(30) % 3 + 1
LABELS = {
    "row": Y[None],
    "one per view": cell(Y[None], Y[None]),
    "sparse": sparse.csc_matrix(Y[:, None].astype(float)),
    "indicators": np.eye(3)[Y - 1],
    "cell of texts": cell(*map(str, Y)).T,
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("turned", [False, True])
def test_matlab_benchmarks(labels, turned):
    one = np.sqrt(np.arange(30.0))[:, None]
    views = [A.to_numpy(), sparse.csc_matrix(B.to_numpy()), one]
    savemat("all.mat", {"X": cell(*(x.T if turned else x for x in views)), "gt": labels})
    data = read_views("all.mat", labels={"file": "all.mat", "column": "gt"})
    assert_views(data, *map(unnamed, (A, B, one)))
    assert list(data.labels) == list(map(str, Y))


def test_a_damaged_matlab_file_is_named(scratch):
    savemat("all.mat", {"X": cell(A.to_numpy(), B.to_numpy())})
    (scratch / "all.mat").write_bytes((scratch / "all.mat").read_bytes() + b"left over" * 9)
    with pytest.raises(InputError, match=r"all\.mat cannot be read"):
        read_views("all.mat")


def test_numpy_and_scipy_files_obey_the_options_too():
    sparse.save_npz("a.npz", sparse.csr_array(A.T.to_numpy()))
    np.save("b.npy", B.to_numpy())
    data = read_pair({"file": "a.npz"} | TURNED, {"file": "b.npy", "drop": ["column_4"]})
    assert_views(data, unnamed(A), unnamed(B.iloc[:, :3]))
    np.savez("a.npz", x=A.to_numpy(), id=A.index.to_numpy(str))
    assert_views(read_pair({"file": "a.npz"}), unnamed(A).set_axis(A.index), B)
    with pytest.raises(InputError, match="`sheet` does not apply"):
        read_pair({"file": "a.npz", "sheet": "x"})


def annotated(table, **more):
    anndata = pytest.importorskip("anndata")
    obs, var = (pd.DataFrame(index=pd.Index(list(axis), dtype=object)) for axis in table.axes)
    return anndata.AnnData(sparse.csr_matrix(table), obs, var, **more)


@pytest.mark.filterwarnings("ignore")
def test_h5ad_and_h5mu_give_views_and_labels():
    mudata = pytest.importorskip("mudata")
    with pd.option_context("future.infer_string", False):  # for anndata before 0.13
        cells = annotated(A, layers={"twice": 2 * A.to_numpy()}, obsm={"protein": B.to_numpy()})
        cells.uns["protein_names"], cells.obs["kind"] = np.array(list(B), object), list("uv") * 15
        cells.write_h5ad("cells.h5ad")
        mudata.MuData({"rna": cells, "adt": annotated(B[::-1])}).write("cells.h5mu")
    for file, more in (("cells.h5ad", {}), ("cells.h5mu", {"modality": "rna"})):
        views = {
            "a": {"file": file, "layer": "twice"} | more,
            "b": {"file": file, "obsm": "protein"} | more,
        }
        assert_views(data := read_views(views, labels={"file": file, "column": "kind"}), 2 * A, B)
        assert list(data.labels) == list("uv") * 15
    assert_views(read_views("cells.h5mu"), A, B)
    assert_views(read_pair({"file": "cells.h5ad", "drop": ["a0"]}, id="sample"), A[["a1", "a2"]], B)
    with pytest.raises(InputError, match=r"no layer 'twise'.*mean 'twice'"):
        read_pair({"file": "cells.h5ad", "layer": "twise"})


def test_a_missing_extra_gives_the_install_command(scratch, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    (scratch / "cells.h5ad").touch()
    with pytest.raises(InputError, match="pip install anndata"):
        read_pair({"file": "cells.h5ad"})


def column(file, name):
    return {"file": file, "column": name}


REAL = {
    "breast_tcga": (
        {v: f"train_{v}.csv.gz" for v in ("mrna", "mirna", "protein")},
        {"labels": column("train_meta.csv", "subtype")},
        150,
        [200, 184, 142],
    ),
    "liver_toxicity": (
        {"gene": "gene.csv.gz", "clinic": "clinic.csv"},
        {"outcome": column("meta.csv", "logALT"), "covariates": column("meta.csv", "BUN")},
        64,
        [3116, 8],
    ),
    "nutrimouse": (
        {"gene": "gene.csv", "lipid": "lipid.csv"},
        {"labels": column("diet.csv", "diet")},
        40,
        [120, 21],
    ),
    "pbmc": (
        {"rna": "rna_counts.csv.gz", "adt": "adt_counts.csv"},
        {"labels": column("meta.csv", "batch")},
        400,
        [15792, 14],
    ),
    "pbmc/": (
        {
            "rna": "pbmc_5k_protein_v3.h5ad",
            "adt": {"file": "pbmc_5k_protein_v3.h5ad", "obsm": "protein_expression"},
        },
        {},
        200,
        [16581, 29],
    ),
    ".": ("3Sources.mat", {"labels": column("3Sources.mat", "y")}, 169, [3560, 3631, 3068]),
}


@pytest.mark.parametrize("folder", REAL)
def test_real_samples_read_as_they_are(folder, real_data, monkeypatch):
    views, options, n, widths = REAL[folder]
    monkeypatch.chdir(real_data / "samples" / folder)
    assert [view.shape for view in read_views(views, **options).views.values()] == [
        (n, p) for p in widths
    ]
