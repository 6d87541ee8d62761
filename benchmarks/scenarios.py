"""Simulated and shuffled data with a known number of shared components."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from benchmarks.harness import MIRROR
from commonview import CCA, DCCA, GFA, MCCA, PARAFAC2, GraphFusion, SparseCCA, read_views

Draw = dict[str, Any]  # the views, and perhaps groups and covariates
Generator = np.random.Generator
NETWORK = DCCA(3, hidden=(16,), epochs=40, learning_rate=0.01, score_every=4)


@dataclass
class Scenario:
    title: str
    draw: Callable[[Generator], Draw]
    shared: int = 0  # the true number of components
    model: Any = None  # CCA(5) by default
    power: float = 0.9  # the least share of draws in which all of them must be found
    outsider: int | None = None  # a view that takes no part in the last component
    drivers: int = 0  # the number of leading features of each view that have the first component
    real: bool = False

    def estimator(self) -> Any:
        return self.model or CCA(5)


def noise(rng: Generator, n: int = 100, widths: tuple[int, ...] = (20, 15)) -> list[np.ndarray]:
    return [rng.normal(size=(n, p)) for p in widths]


def add_factor(
    rng: Generator, views: list[np.ndarray], m: int, a: float, start: int = 0
) -> list[np.ndarray]:
    """Add one factor, with weight ±a, to m features of each view."""
    z = rng.normal(size=(len(views[0]), 1))
    for x in views:
        part = x[:, start : start + m]
        part += a * z * rng.choice([-1, 1], part.shape[1])
    return views


def add_effects(
    rng: Generator, views: list[np.ndarray], levels: np.ndarray, sd: float
) -> list[np.ndarray]:
    return [x + sd * rng.normal(size=(levels.max() + 1, x.shape[1]))[levels] for x in views]


def planted(
    n: int, widths: tuple[int, ...], m: int = 0, *weights: float, own: float = 0
) -> Callable:
    """A shared factor for each weight. `own` is that of three more factors in each view alone."""

    def draw(rng: Generator) -> Draw:
        views = noise(rng, n, widths)
        for j, a in enumerate(weights):
            add_factor(rng, views, m, a, j * m)
        for x in views * 3 * bool(own):
            x += own * rng.normal(size=(n, 1)) * rng.normal(size=x.shape[1])
        return {"views": views}

    return draw


def rows_scaled(count: int, factor: float, widths: tuple[int, ...] = (20, 15)) -> Callable:
    def draw(rng: Generator) -> Draw:
        scale = np.where(rng.permutation(100) < count, factor, 1)[:, None]
        return {"views": [x * scale for x in noise(rng, 100, widths)]}

    return draw


def grouped(sizes: list[int], sd: float = 2, a: float = 0) -> Callable:
    def draw(rng: Generator) -> Draw:
        groups = np.repeat(np.arange(len(sizes)), sizes)
        views = add_factor(rng, noise(rng, len(groups)), 10, a)
        return {"views": add_effects(rng, views, groups, sd), "groups": groups}

    return draw


def batched(widths: tuple[int, ...] = (20, 15), a: float = 0, group_size: int = 0) -> Callable:
    def draw(rng: Generator) -> Draw:
        batch = np.repeat(np.arange(30), 2 * group_size or 5)
        views = add_factor(rng, noise(rng, len(batch), widths), 10, a)
        found = {"views": add_effects(rng, views, batch, 2), "covariates": batch + 1}
        if group_size:
            groups = np.arange(len(batch)) // group_size
            found |= {"views": add_effects(rng, found["views"], groups, 1), "groups": groups}
        return found

    return draw


def aged(rng: Generator) -> Draw:
    covariates = rng.normal(size=(40, 8))
    views = [x + covariates @ rng.normal(size=(8, x.shape[1])) for x in noise(rng, 40, (200, 100))]
    return {"views": views, "covariates": covariates}


def entered_twice(error: float) -> Callable:
    def draw(rng: Generator) -> Draw:
        views = noise(rng, 100, (200, 100))
        for x in views:
            x[-5:] = x[:5] + error * rng.normal(size=x[:5].shape)
        return {"views": views}

    return draw


def heavy_tails(rng: Generator) -> Draw:
    scale = np.sqrt(rng.chisquare(2, (100, 1)) / 2)
    return {"views": [x / scale for x in noise(rng)]}


def skewed(n: int, widths: tuple[int, ...]) -> Callable:
    def draw(rng: Generator) -> Draw:
        views = noise(rng, n, widths)
        return {"views": [np.exp(x + rng.normal(size=(n, 1))) for x in views]}

    return draw


def unequal_classes(rng: Generator) -> Draw:
    return {
        "views": [
            add_effects(rng, [x], (rng.random(100) < 0.1).astype(int), 2)[0] for x in noise(rng)
        ]
    }


def unequal_spread(rng: Generator) -> Draw:
    classes = np.repeat([0, 1, 2], [80, 15, 5])
    views = [x * np.array([1, 2, 4])[classes, None] for x in noise(rng)]
    return {"views": add_effects(rng, views, classes, 2), "covariates": classes}


def batch_sparsity(rng: Generator) -> Draw:
    """Counts whose zeros give their batch away, whatever is done to their means."""
    batch = np.repeat([0, 1], 100)
    rates = [rng.lognormal(-1, 1.5, (2, p))[batch] for p in (60, 12)]
    return {"views": [rng.poisson(r).astype(float) for r in rates], "covariates": batch}


def counted(
    n: int,
    widths: tuple[int, ...],
    mean: float,
    noise_sd: float,
    depth_sd: float = 0.7,
    a: float = 0,
) -> Callable:
    """Poisson counts at one depth in both views. The sd are of logarithms, and so is the weight."""

    def draw(rng: Generator) -> Draw:
        logs = add_factor(rng, [noise_sd * x for x in noise(rng, n, widths)], 10, a)
        depth = mean * rng.lognormal(0, depth_sd, (n, 1))
        rates = [depth * rng.lognormal(-0.5, 1, x.shape[1]) * np.exp(x) for x in logs]
        return {"views": [rng.poisson(r).astype(float) for r in rates]}

    return draw


def lacking(draw: Callable, share: float, sd: float = 0) -> Callable:
    """That share of the samples lack one view. With `sd`, they are batches by which one."""

    def fewer(rng: Generator) -> Draw:
        data = draw(rng)
        n, count = len(data["views"][0]), len(data["views"])
        absent = np.where(rng.random(n) < share, rng.integers(count, size=n), count)
        views = add_effects(rng, data["views"], absent, sd)
        return data | {
            "views": [np.where((absent == v)[:, None], np.nan, x) for v, x in enumerate(views)]
        }

    return fewer


def with_noisy_rows(draw: Callable) -> Callable:
    def noisier(rng: Generator) -> Draw:
        views = draw(rng)["views"]
        for x in views:
            x[:3] += 5 * rng.normal(size=x[:3].shape)
        return {"views": views}

    return noisier


def curved(rng: Generator) -> Draw:
    """One view has a factor and the other its square, so that they are uncorrelated."""
    (x, y), z = noise(rng, 200, (5, 5)), rng.normal(size=(200, 1))
    return {"views": [x + 1.5 * z, y + z**2]}


def third_view(parts: int, width: int = 30) -> Callable:
    """Two views share two factors, and a third has the first `parts` of them."""

    def draw(rng: Generator) -> Draw:
        views = noise(rng, 100, (40, 20, width))
        for j, a in enumerate((1, 0.7)):
            add_factor(rng, views[: 2 + (j < parts)], 10, a, 10 * j)
        return {"views": views}

    return draw


@cache
def _sample(folder: str, *files: str) -> Any:
    root = MIRROR / "samples" / folder
    batch = {"file": root / "meta.csv", "columns": ["batch"]} if folder == "pbmc" else None
    return read_views({file: root / file for file in files}, covariates=batch)


def shuffled(folder: str, *files: str) -> Callable:
    """Real views, the last with its rows shuffled, within each batch if there are batches."""

    def draw(rng: Generator) -> Draw:
        data = _sample(folder, *files)
        views = [view.to_numpy() for view in data.views.values()]
        batch = (
            np.zeros(len(data.ids))
            if data.covariates is None
            else data.covariates["batch"].factorize()[0]
        )
        order = np.empty(len(batch), int)
        order[np.argsort(batch, kind="stable")] = np.lexsort((rng.random(len(batch)), batch))
        return {"views": [*views[:-1], views[-1][order]], "covariates": data.covariates}

    return draw


WIDE, VERY_WIDE, THREE = (500, 200), (5000, 2000), (40, 30, 20)
AUTO, SPARSE = CCA(5, scaling="auto"), SparseCCA(2)
TUMOURS = [f"train_{view}.csv.gz" for view in ("mrna", "mirna", "protein")]
SCENARIOS = {
    "noise": Scenario("100 × (20 + 15), normal", planted(100, (20, 15))),
    "empty": Scenario("40 of the rows empty in both", rows_scaled(40, np.nan)),
    "zeros": Scenario("40 of the rows zero in both", rows_scaled(40, 0)),
    "noisy_rows": Scenario("3 of the rows five times as noisy in both", rows_scaled(3, 5)),
    "noisy_rows_wide": Scenario("The same with 500 + 200 features", rows_scaled(3, 5, WIDE)),
    "groups": Scenario("12 groups of 10, with own effects of sd 2", grouped([10] * 12)),
    "unequal_groups": Scenario(
        "Groups of 60, 30 and 20 × 2, the same", grouped([60, 30] + [2] * 20)
    ),
    "few_groups": Scenario("7 groups of 10, the same", grouped([10] * 7)),
    "batches": Scenario("30 batches of 5 that shift both views, as covariates", batched()),
    "batches_wide": Scenario("The same with 500 + 200 features", batched(WIDE)),
    "groups_in_batches": Scenario("30 batches of 2 groups of 3", batched(group_size=3)),
    "numeric_covariates": Scenario("40 × (200 + 100), driven by 8 numeric covariates", aged),
    "twice": Scenario("5 of 100 samples entered twice, 200 + 100 features", entered_twice(0)),
    "remeasured": Scenario("The same, measured again with errors of sd 0.3", entered_twice(0.3)),
    "heavy_tails": Scenario(
        "Each sample scaled in both views, as t with 2 degrees of freedom", heavy_tails
    ),
    "skewed": Scenario("Log-normal features with a factor in each view", skewed(100, (20, 15))),
    "skewed_tall": Scenario("The same, 1,000 × (6 + 5)", skewed(1000, (6, 5))),
    "classes": Scenario("Each view with its own classes of 90% and 10%", unequal_classes),
    "class_spread": Scenario(
        "Classes of 80, 15 and 5 with sd 1, 2 and 4, as covariates", unequal_spread
    ),
    "n15": Scenario("15 × (20 + 15)", planted(15, (20, 15))),
    "n15_wide": Scenario("15 × (500 + 200)", planted(15, WIDE)),
    "n30": Scenario("30 × (6 + 5)", planted(30, (6, 5))),
    "three": Scenario(
        "Three views, 100 × (200 + 20 + 5), MCCA", planted(100, (200, 20, 5)), model=MCCA(5)
    ),
    "deep": Scenario("DCCA, 200 × (10 + 8)", planted(200, (10, 8)), model=NETWORK),
    "deep_noisy_rows": Scenario("DCCA, 3 noisy rows", rows_scaled(3, 5), model=NETWORK),
    "deep_groups": Scenario("DCCA, 20 groups of 6", grouped([6] * 20), model=NETWORK),
    "deep_batches": Scenario("DCCA, 30 batches of 5", batched(), model=NETWORK),
    "deep_counts": Scenario("DCCA, counts in two batches", batch_sparsity, model=NETWORK),
    "depth": Scenario(
        "Counts of mean 20 that share their depth, 200 × (50 + 30)",
        counted(200, (50, 30), 20, 0),
        model=AUTO,
    ),
    "depth_low": Scenario(
        "The same of mean 1, overdispersed, 400 × (100 + 50)",
        counted(400, (100, 50), 1, 0.5, 1),
        model=AUTO,
    ),
    "depth_heavy": Scenario(
        "The same with a few taxa dominant, 200 × (100 + 60)",
        counted(200, (100, 60), 50, 1.5),
        model=AUTO,
    ),
    "depth_text": Scenario(
        "The same of mean 0.05, like words, 200 × (600 + 400)",
        counted(200, (600, 400), 0.05, 0),
        model=AUTO,
    ),
    "lacking": Scenario(
        "MCCA, 150 × (40 + 30 + 20), each sample lacking a view",
        lacking(planted(150, THREE), 1),
        model=MCCA(5),
    ),
    "cohorts": Scenario(
        "The same for half, in batches by the view that they lack",
        lacking(planted(150, THREE), 0.5, 1),
        model=MCCA(5),
    ),
    "gfa": Scenario(
        "GFA, the same, with three factors in each view",
        lacking(planted(150, THREE, own=0.5), 0.5, 1),
        model=GFA(5),
    ),
    "graph": Scenario(
        "Graph fusion, each view with its own classes", unequal_classes, model=GraphFusion(3)
    ),
    "sparse": Scenario("Sparse CCA, 100 × (5,000 + 2,000)", planted(100, VERY_WIDE), model=SPARSE),
    "sparse_own": Scenario(
        "Sparse CCA, 100 × (500 + 200), three factors in each view",
        planted(100, WIDE, own=0.5),
        model=SPARSE,
    ),
    "sparse_noisy_rows": Scenario(
        "Sparse CCA, 3 noisy rows", rows_scaled(3, 5, WIDE), model=SPARSE
    ),
    "sparse_batches": Scenario("Sparse CCA, 30 batches of 5", batched(WIDE), model=SPARSE),
    "tumours": Scenario(
        "breast_tcga, mRNA and shuffled proteins", shuffled("breast_tcga", *TUMOURS[::2]), real=True
    ),
    "liver": Scenario(
        "liver_toxicity, shuffled",
        shuffled("liver_toxicity", "gene.csv.gz", "clinic.csv"),
        real=True,
    ),
    "mice": Scenario(
        "nutrimouse, shuffled", shuffled("nutrimouse", "gene.csv", "lipid.csv"), real=True
    ),
    "cells": Scenario(
        "pbmc, shuffled within batch, with batch as a covariate",
        shuffled("pbmc", "rna_counts.csv.gz", "adt_counts.csv"),
        real=True,
    ),
    "weak_wide": Scenario(
        "60 × (500 + 200), m = 100, a = 0.2", planted(60, WIDE, 100, 0.2), 1, power=0.8, drivers=100
    ),
    "weak_tall": Scenario(
        "160 × (12 + 9), m = 6, a = 0.35", planted(160, (12, 9), 6, 0.35), 1, drivers=6
    ),
    "small": Scenario(
        "40 × (30 + 20), m = 10, a = 0.6", planted(40, (30, 20), 10, 0.6), 1, drivers=10
    ),
    "own_factors": Scenario(
        "100 × (500 + 200), m = 100, a = 0.5, and three stronger factors in each view",
        planted(100, WIDE, 100, 0.5, own=0.5),
        1,
        drivers=100,
    ),
    "own_factors_two": Scenario(
        "The same with two shared, a = 0.8 and 0.5", planted(100, WIDE, 100, 0.8, 0.5, own=0.5), 2
    ),
    "strong_wide": Scenario(
        "60 × (500 + 200), m = 100, a = 1", planted(60, WIDE, 100, 1), 1, drivers=100
    ),
    "few_drivers": Scenario(
        "150 × (300 + 100), m = 10, a = 1", planted(150, (300, 100), 10, 1), 1, drivers=10
    ),
    "noisy_link": Scenario(
        "100 × (40 + 30), m = 10, a = 0.7, with 3 noisy rows",
        with_noisy_rows(planted(100, (40, 30), 10, 0.7)),
        1,
        drivers=10,
    ),
    "two": Scenario(
        "200 × (10 + 8), m = 3, a = 1.5 and 1.2", planted(200, (10, 8), 3, 1.5, 1.2), 2
    ),
    "groups_link": Scenario(
        "12 groups of 10 with effects of sd 0.5, m = 10, a = 0.6",
        grouped([10] * 12, 0.5, 0.6),
        1,
        drivers=10,
    ),
    "batches_link": Scenario("30 batches of 5, m = 10, a = 0.4", batched(a=0.4), 1, drivers=10),
    "parafac2": Scenario(
        "PARAFAC2, 160 × (12 + 9), m = 6, a = 0.35", planted(160, (12, 9), 6, 0.35), 1, PARAFAC2(5)
    ),
    "outsider": Scenario(
        "Three views, of which two share two factors, MCCA", third_view(0), 2, MCCA(5), outsider=2
    ),
    "half_outsider": Scenario(
        "The same, and the third has the first factor", third_view(1), 2, MCCA(5), outsider=2
    ),
    "one_column": Scenario(
        "The same, and the third is one column", third_view(1, 1), 2, MCCA(5), outsider=2
    ),
    "insider": Scenario("The same, and the third has both factors", third_view(2), 2, MCCA(5)),
    "depth_link": Scenario(
        "Counts of mean 5, 200 × (50 + 30), m = 10, a = 0.3 in logarithms",
        counted(200, (50, 30), 5, 0.3, a=0.3),
        1,
        AUTO,
    ),
    "lacking_link": Scenario(
        "MCCA, each sample lacking a view, m = 10, a = 0.5",
        lacking(planted(150, THREE, 10, 0.5), 1),
        1,
        MCCA(5),
        drivers=10,
    ),
    "gfa_link": Scenario(
        "GFA, half lacking a view, the same with three factors in each view",
        lacking(planted(150, THREE, 10, 0.5, own=0.5), 0.5),
        1,
        GFA(5),
        power=0.8,  # ten factors compete for its five
        drivers=10,
    ),
    "sparse_link": Scenario(
        "Sparse CCA, 100 × (5,000 + 2,000), m = 20, a = 0.6",
        planted(100, VERY_WIDE, 20, 0.6),
        1,
        SPARSE,
        0.8,
        drivers=20,
    ),
    "sparse_pair": Scenario(
        "Sparse CCA, 100 × (500 + 200), m = 1, a = 2", planted(100, WIDE, 1, 2), 1, SPARSE, 0.8
    ),
    "sparse_weak": Scenario(
        "Sparse CCA, 160 × (12 + 9), m = 6, a = 0.35",
        planted(160, (12, 9), 6, 0.35),
        1,
        SPARSE,
        0.8,
    ),
    "sparse_weak_wide": Scenario(
        "Sparse CCA, 60 × (500 + 200), m = 100, a = 0.2",
        planted(60, WIDE, 100, 0.2),
        1,
        SPARSE,
        0.6,
    ),
    "deep_two": Scenario(
        "DCCA, 200 × (10 + 8), m = 3, a = 1.5 and 1.2",
        planted(200, (10, 8), 3, 1.5, 1.2),
        2,
        NETWORK,
    ),
    "deep_weak": Scenario(
        "DCCA, 160 × (12 + 9), m = 6, a = 0.5",
        planted(160, (12, 9), 6, 0.5),
        1,
        NETWORK,
        power=0.7,  # so small a network often fails to learn the link
        drivers=6,
    ),
    "deep_curved": Scenario("DCCA, 200 × (5 + 5), a factor and its square", curved, 1, NETWORK),
}
