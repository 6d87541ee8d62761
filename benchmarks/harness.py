"""Timing two ways of doing one thing, and checking that they agree."""

import gc
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

ROOT = Path(__file__).parents[1]
MIRROR = (
    ROOT / os.environ["COMMONVIEW_DATA"]
    if "COMMONVIEW_DATA" in os.environ
    else ROOT / "results/downloads"
)


def planted(n: int, widths: tuple[int, ...], k: int = 5, seed: int = 0) -> list[np.ndarray]:
    """Standardised views that share k factors."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, k))
    views = [z @ rng.normal(size=(k, p)) + 3 * rng.normal(size=(n, p)) for p in widths]
    return [(x - x.mean(axis=0)) / x.std(axis=0) for x in views]


@contextmanager
def extra_memory() -> Iterator[list[float]]:
    """Yields a list that ends up holding the megabytes added, or those of the largest child."""
    process, done, peak = psutil.Process(), threading.Event(), [0.0]
    before = process.memory_info().rss

    def watch() -> None:
        while not done.wait(0.02):
            with suppress(psutil.Error):
                sizes = [child.memory_info().rss for child in process.children(recursive=True)]
                peak[0] = max(
                    peak[0], (process.memory_info().rss - before) / 1e6, max(sizes, default=0) / 1e6
                )

    (thread := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def compare(
    name: str,
    ours: Callable[[], Any],
    peer: Callable[[], Any],
    answers: Callable[[Any, Any], tuple[float, float]] | None = None,
    tolerance: float = 1e-6,
    repeats: int = 3,
    lower_wins: bool = False,
) -> None:
    """Print one row. `answers` turns the two results into numbers, outside the timing."""
    times: list[list[float]] = [[], []]
    memory, results = [], []
    for repeat in range(repeats):
        for side, work in enumerate((ours, peer)):
            if repeat:
                times[side].append(timed(work)[0])
                continue
            with extra_memory() as peak:
                seconds, result = timed(work)
            times[side].append(seconds)
            memory.append(peak[0])
            results.append(result)
    answer = ""
    if answers:
        a, b = answers(*results)
        agree = (a - b if lower_wins else abs(a - b)) <= tolerance
        answer = f"{a:.5f} / {b:.5f}" + " DISAGREE" * (not agree)
    ratio = statistics.median(b / a for a, b in zip(*times, strict=True))
    mine, theirs = map(statistics.median, times)
    print(
        f"| {name} | {mine:.3g} s | {theirs:.3g} s | {ratio:.3g} | {memory[0]:.0f} / "
        f"{memory[1]:.0f} MB | {answer} |",
        flush=True,
    )


def note(name: str, text: str) -> None:
    print(f"| {name} | {text} | | | | |", flush=True)
