"""US highway-rail crossing accidents (Federal Railroad Administration, Form 57)."""

from pathlib import Path

import numpy as np
import pandas as pd

from commonview.datasets.sampling import draw
from commonview.datasets.store import Dataset, Stored
from commonview.datasets.tables.delimited import Delimited
from commonview.datasets.tables.formats import reading
from commonview.datasets.tables.source import Source
from commonview.errors import InputError
from commonview.files import file_digest

VIEWS = {
    "environment": ["Temperature", "Train Speed", "Visibility", "Weather Condition"],
    "train": ["Number of Locomotive Units", "Number of Cars"],
}
CODES = {
    "Visibility": ["dawn", "day", "dusk", "dark"],
    "Weather Condition": ["clear", "cloudy", "rain", "fog", "sleet", "snow"],
}
YEARS = (1975, 2021)
FAHRENHEIT = (-60, 135)  # beyond the US records, a temperature is a typing error
_TOTAL = "Total Killed Form 57"
_VICTIMS = ["Crossing Users Killed", "Employees Killed", "Passengers Killed"]


def accidents(files: dict[str, Path], seed: int, *, file: str | None) -> Dataset:
    """Every complete and plausible record of the paper's years."""
    path = Path(file) if file else files["rows.csv"]
    with reading(str(path)):
        export = Delimited(Source(str(path)), ["Temperature"])
    header = {name.casefold(): i for i, name in enumerate(export.header or ())}

    def find(name: str) -> int:
        for spelling in (f"{name} Code", name, f"{name} For Reporting Railroad"):
            if spelling.casefold() in header:
                return header[spelling.casefold()]
        raise InputError(f"{path} has no column '{name}'.")

    deaths = [_TOTAL] if _TOTAL.casefold() in header else _VICTIMS
    wanted = ["Report Year", *deaths, *VIEWS["environment"], *VIEWS["train"]]
    columns = {name: find(name) for name in wanted}
    with reading(str(path)):
        blocks = [
            pd.DataFrame(
                {name: cells[j :: export.width].to_pandas() for name, j in columns.items()}
            )
            for cells, _ in export.cells()
        ]
    text = pd.concat(blocks, ignore_index=True)
    table = text.apply(pd.to_numeric, errors="coerce")
    for name, words in CODES.items():
        codes = (
            text[name]
            .astype(str)
            .str.strip()
            .str.lower()
            .map({w: i for i, w in enumerate(words, 1)})
        )
        table[name] = table[name].fillna(codes)
    table["killed"] = table[deaths].sum(axis=1, min_count=1)
    usable = table["Report Year"].between(*YEARS) & table["Temperature"].between(*FAHRENHEIT)
    table = table[usable].drop(columns=deaths).dropna()
    if table.empty:
        raise InputError(f"{path} has no complete record from {YEARS[0]} to {YEARS[1]}.")
    remark = (
        f"{len(table)} of {len(text)} records in {path.name} are usable. SHA-256: "
        f"{file_digest(path)}."
    )
    return Dataset(
        {view: table[columns].to_numpy(float) for view, columns in VIEWS.items()},
        table.index.to_numpy(),
        labels=np.where(table["killed"] > 0, "fatal", "not fatal"),
        features=VIEWS,
        notes={"remarks": [remark]},
    )


def build(
    files: dict[str, Path], seed: int, *, file: str | None = None, per_class: int = 500
) -> Dataset:
    """`file` is a CSV from the portal or Kaggle, in place of the download."""
    records = Stored(files["accidents"]).read()
    return records.rows(draw(records.labels, ["fatal", "not fatal"], per_class, seed))
