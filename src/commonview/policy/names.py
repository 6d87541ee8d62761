"""What a name suggests. It only ever supports what the values show, or leads to a question."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from commonview.errors import InputError, nearest

_ID = re.compile(
    r"(?i:(.*[ ._-])?id|(row|cell|case|record|mouse|animal|donor)id"
    r"|(sample|subject|patient|participant|specimen)([ ._-]?(id|name|number|no))?"
    r"|row[ ._]?(names?|number|num|no))|.*[a-z]I[Dd]"
)
# What pandas, R and readr call the row names that they add on saving.
_ADDED = re.compile(r"(?i)|unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|\.\.\.1")
_SUMMARY = (
    r"(?i)(?:^|[ _(])(?:(?:sub|grand)?tota(?:l|ls|le|al)|sum|summe|somme|suma|gesamt|mean|average"
    r"|avg|mittelwert|moyenne|promedio|median|st\.? ?dev|std|итого|合计|合計|平均)(?:$|[ _:(),])"
)
_ANNOTATION = (
    r"(?i)(?:^|[ ._-])(?:entrez\w*|gene[ ._]?(?:id|number)|locus[ ._]?id|length|width|start|end"
    r"|stop|chr|chrom|chromosome|position|strand|m/?z|retention)(?:$|[ ._-])"
)


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def is_added_name(name: str) -> bool:
    return _ADDED.fullmatch(name) is not None


def _rare(marked: Any) -> np.ndarray:
    """A handful of names can stand out. Many that are alike are the table's convention."""
    found = np.asarray(marked, bool)
    return found & (found.sum() <= len(found) * 0.4)


def _contain(names: Any, pattern: str) -> np.ndarray:
    if len(names) < 1000:  # Arrow searches faster, but compiles the pattern anew
        return np.array([bool(m) for m in map(re.compile(pattern).search, names)], bool)
    return pd.Series(names, dtype="string[pyarrow]").str.contains(pattern).to_numpy(bool)


def names_a_summary(names: Any) -> np.ndarray:
    return _rare(_contain(names, _SUMMARY))


def names_an_annotation(names: Any) -> np.ndarray:
    return _rare(_contain(names, _ANNOTATION))


def are_numbered(names: Any) -> np.ndarray:
    return _contain(names, "[0-9]")


def stand_out(names: Any) -> np.ndarray:
    """Words among numbered names. AAAB among A0FJ and A13E is a code like them."""
    numbered = are_numbered(names)
    if numbered.all() or not numbered.any():
        return np.zeros(len(names), bool)
    text = pd.Series(names, dtype="string[pyarrow]")
    code = text.str.isupper() & text.str.len().isin(text[numbered].str.len())
    code &= text[numbered].str.contains(r"\d[A-Z]").any()
    return _rare(~code & ~numbered)


def position(name: str, names: Sequence[str]) -> int | None:
    """Where a name is: as spelled or, failing that, in any letter case."""
    for same in (str, str.casefold):
        wanted = same(name.strip())
        if found := [j for j, other in enumerate(names) if same(other) == wanted]:
            return found[0]
    return None


def positions(wanted: Sequence[str], names: Sequence[str], where: str) -> list[int]:
    exact = {name: j for j, name in enumerate(names)}
    folded = {name.casefold(): j for j, name in enumerate(names)}
    for name in wanted:
        if name.casefold() not in folded:
            raise InputError(f"{where} has no column '{name}'. {nearest(name, names)}")
    return [exact.get(name, folded[name.casefold()]) for name in wanted]


def made_unique(names: Any) -> np.ndarray:
    """A repeated name gets its turn added: G1, G1 (2)."""
    text = pd.Series(names, dtype=object)
    while not text.is_unique:
        turn = text.groupby(text).cumcount() + 1
        text = text.mask(turn > 1, text + " (" + turn.astype(str) + ")")
    return text.to_numpy(object)
