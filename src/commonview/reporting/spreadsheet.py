"""Keeping a spreadsheet from running a user's text as a formula."""

import pandas as pd

_FORMULA = r"^(?![+-][\d.]+$)(?=[=+\-@\t\r])"


def defuse(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that starts like a formula and is not a number."""
    text = table.select_dtypes(exclude=["number", "bool"])
    risky = [name for name in text if text[name].astype(str).str[:1].isin([*"=+-@\t\r"]).any()]
    safe = table.assign(
        **{name: text[name].astype(object).replace(_FORMULA, "'", regex=True) for name in risky}
    )
    return safe.set_axis(
        pd.Series(table.columns, dtype=object).replace(_FORMULA, "'", regex=True), axis=1
    )


def restore(table: pd.DataFrame) -> pd.DataFrame:
    """Take the apostrophes of `defuse` off again."""
    text = table.select_dtypes(exclude=["number", "bool"])
    marked = [name for name in text if text[name].astype(str).str.startswith("'").any()]
    return table.assign(
        **{n: text[n].str.replace(r"^'([=+\-@\t\r])", r"\1", regex=True) for n in marked}
    )
