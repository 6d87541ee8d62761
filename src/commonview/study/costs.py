"""Rough, generous estimates of what a job needs, from the size of its data."""

import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from commonview.registry import Data
from commonview.study.config import Choice

SHORT_SECONDS = 120
_CPU_FLOPS, _GPU_FLOPS = 3e10, 1e12
_MAX_MINUTES = 24 * 60
Shape = tuple[float, float]


@dataclass(frozen=True)
class Cost:
    megabytes: float = 1000
    seconds: float = 10
    threads: int = 1
    group: str | None = None
    whole_gpu: bool = False

    @property
    def minutes(self) -> int:
        return min(math.ceil(1 + 2 * self.seconds / 60), _MAX_MINUTES)


def shape(data: Data, parameters: dict[str, Any], files: list[str]) -> Shape:
    """Samples and features. A user's files are not opened, so their size stands in."""
    rows, features = data.shape
    if not rows:
        sizes = (
            Path(f).stat().st_size * (3 if f.endswith((".gz", ".xlsx", ".npz", ".mat")) else 1)
            for f in files
        )
        cells = sum(sizes) / 4
        return max(cells / 1000, 200), min(max(cells / 200, 10), 1000)
    return rows if data.plugin else parameters.get("n_samples", rows), features


def of_data(shape: Shape) -> Cost:
    cells = math.prod(shape)
    seconds = 20 + cells / 1e6
    return Cost(1000 + 24e-6 * cells, seconds, group="data" if seconds < SHORT_SECONDS else None)


def of_fit(shape: Shape, method: Choice, on_gpu: bool, repeats: int = 1) -> Cost:
    rows, features = shape
    megabytes = 1000 + 12e-6 * rows * features + 64e-6 * min(shape) ** 2
    p = method.signature.defaults | method.parameters
    if method.kind.plugin and not (
        method.kind.deep and p.keys() >= {"hidden", "epochs", "batch_size"}
    ):
        # Nothing is known of it, so allow for a kernel method.
        side = min(rows, 20_000)
        return Cost(
            megabytes + 1500 + 64e-6 * side**2,
            repeats * (60 + 20 * side**2 * (side + features) / _CPU_FLOPS),
        )
    if not method.kind.deep:
        seconds = repeats * (10 + rows * features * (min(shape) / _CPU_FLOPS + 2e-7))
        short = seconds < SHORT_SECONDS
        return Cost(
            megabytes, seconds, 1 if short or repeats > 1 else 4, "short" if short else None
        )
    hidden = list(p["hidden"]) or [1]
    inner = sum(a * b for a, b in pairwise(hidden))
    channelwise = "encoders" not in p
    weights = features * (hidden[0] + inner) if channelwise else features * hidden[0] + 2 * inner
    units = sum(hidden) * (features if channelwise else 2)
    if p.get("image_shape"):
        weights, units = (
            weights + features * sum(p["filters"]) ** 2 / 10,
            units + features * sum(p["filters"]) / 4,
        )
    networks = 2 if "reconstruction" in p else 1
    batch = min(p["batch_size"] or rows, rows)
    flops = 6 * networks * weights * rows * p["epochs"] * repeats
    seconds = (
        20
        + flops / (_GPU_FLOPS if on_gpu else _CPU_FLOPS)
        + 3e-3 * repeats * p["epochs"] * rows / batch
    )
    working = networks * (40e-6 * weights + 16e-6 * batch * (units + features))
    short = seconds < SHORT_SECONDS
    return Cost(
        megabytes + 1500 + working,
        seconds,
        4 if flops > 1e14 else 1,
        "short_deep" if short else None,
        working > 1000,
    )


def of_prediction(shape: Shape, n_methods: int) -> Cost:
    """Six fits of each method, and a few decompositions for each."""
    rows, features = min(shape[0], 20_000), shape[1]
    seconds = 20 + 6 * (n_methods + 3) * rows * features * (min(rows, features) / _CPU_FLOPS + 4e-7)
    return Cost(1000 + 60e-6 * rows * features + 100e-6 * min(rows, features) ** 2, seconds)


def of_score(shape: Shape, fit: Cost) -> Cost:
    """Scoring follows a long fit alone, since a group would wait for it."""
    rows, features = shape
    seconds = 10 + rows / 200
    short = fit.group is not None and seconds < SHORT_SECONDS
    return Cost(
        1000 + 32e-6 * min(rows, 120_000) * features, seconds, group="short" if short else None
    )
