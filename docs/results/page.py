"""Print docs/results.md: template.md with every number and verdict computed from measured/."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from commonview.evaluation.selection import half_width, select
from commonview.registry import METRICS

HERE = Path(__file__).parent


@cache
def measured(study: str) -> pd.DataFrame:
    return pd.read_parquet(HERE / f"measured/{study}.parquet")


def runs(
    study: str,
    method: str,
    metric: str,
    split: str = "train",
    by: str | None = None,
    tuned: str | None = None,
    **where: Any,
) -> pd.Series:
    """One value per seed, averaged over whatever `where` leaves open. `by` chooses `tuned`."""
    rows = measured(study).query("method == @method and metric == @metric")
    for column, value in where.items():
        rows = rows[rows[column] == value]
    if by:
        axes = [axis for axis in ("n_components", tuned) if axis in rows]
        order = {"metric": metric, "higher_is_better": METRICS[metric].higher_is_better}
        rows = select(rows, axes, order | {"parameters": [tuned], "by": [by]}, split)
    rows = rows[rows["split"] == split]
    if rows.empty:
        raise LookupError(f"{study} has no {metric} of {method} at {where}")
    return rows.groupby("seed")["value"].mean()


def by_set(metric: str) -> pd.DataFrame:
    """Methods × the clustering benchmarks."""
    rows = measured("multiview").query("metric == @metric and view == 'shared'")
    return rows.groupby(["method", "set"])["value"].mean().unstack()


def mean(values: pd.Series) -> str:
    lost = f" ({values.isna().sum()} collapsed)" if values.hasnans else ""
    return f"{values.mean():.3f}{lost}"


def margin(values: pd.Series) -> float:
    return half_width(values.std(), values.count())


def interval(values: pd.Series, digits: int = 3, sign: str = "") -> str:
    lost = f" ({values.isna().sum()} of {len(values)} collapsed)" if values.hasnans else ""
    return f"{values.mean():{sign}.{digits}f} ± {margin(values):.{digits}f}{lost}"


def verdict(gains: pd.Series, digits: int = 3, claimed: float = 0.0) -> str:
    """A paired gain and what it says of a claim that the gain is positive, or about `claimed`."""
    low, high = gains.mean() - margin(gains), gains.mean() + margin(gains)
    word = "holds" if low > 0 else "doesn't" if high <= claimed / 2 else "can't tell"
    return f"**{word}** ({interval(gains, digits, '+')})"


if __name__ == "__main__":
    environment = Environment(trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    environment.filters |= {"interval": interval, "verdict": verdict}
    print(
        environment.from_string((HERE / "template.md").read_text(encoding="utf-8")).render(
            runs=runs, measured=measured, by_set=by_set, mean=mean
        )
    )
