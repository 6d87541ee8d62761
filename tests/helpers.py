"""Data with a known answer, and a way to run the workflow in a scratch folder."""

import html
import inspect
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.io import savemat

from commonview import read_views
from commonview.plugins import locate

ROOT = Path(__file__).parents[1]


def planted(n=200, widths=(6, 5), k=2, noise=0.5, seed=0):
    """Views that share k factors, and those factors."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, k))
    return [z @ rng.normal(size=(k, p)) + noise * rng.normal(size=(n, p)) for p in widths], z


def without_views(views, share, seed=0):
    """About that share of the samples lose one view."""
    rng, n = np.random.default_rng(seed), len(views[0])
    lost = np.where(rng.random(n) < share, rng.integers(len(views), size=n), -1)
    return [np.where((lost == v)[:, None], np.nan, x) for v, x in enumerate(views)]


class PairedAxes:
    """A plug-in that owes commonview nothing: partial least squares of two views."""

    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit(self, views):
        left, _, right = np.linalg.svd(views[0].T @ views[1], full_matrices=False)
        self.axes = left[:, : self.n_components], right[: self.n_components].T

    def transform(self, views):
        return [x @ axes for x, axes in zip(views, self.axes, strict=True)]


def defaults(target):
    found = inspect.signature(locate(target)).parameters
    return {name: p.default for name, p in found.items() if p.kind is p.KEYWORD_ONLY}


def write_tables(folder, n=100, widths=(8, 6), seed=0):
    """CSV files with ids, in different row orders, and labels that follow the first factor."""
    views, z = planted(n, widths, seed=seed)
    ids = pd.Index([f"{i:03}" for i in range(n)], name="sample")
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, x) in enumerate(zip("abc", views, strict=False)):
        table = pd.DataFrame(x, ids, [f"{name}{j}" for j in range(x.shape[1])])
        table.sample(frac=1, random_state=number).to_csv(folder / f"{name}.csv")
    meta = {"kind": np.where(z[:, 0] > 0, "up", "down"), "patient": np.arange(n) // 2}
    pd.DataFrame(meta, ids).to_csv(folder / "meta.csv")
    files = {name: f"{name}.csv" for name in "abc"[: len(widths)]}
    labels = {"file": "meta.csv", "column": "kind"}
    return {"name": "tables", "views": files, "id": "sample", "labels": labels}


def write_xrmb(folder, sizes=(3000, 600, 600), n_phones=5):
    """Files with XRMB's names, variables and widths, in which both views follow the phone."""
    rng = np.random.default_rng(0)
    centres = [rng.normal(size=(n_phones, width)) for width in (273, 112)]
    files = [{}, {}]
    for split, prefix, n in zip(("train", "tune", "test"), ("X", "XV", "XTe"), sizes, strict=True):
        labels = rng.integers(n_phones, size=n)
        for number, (variables, centre) in enumerate(zip(files, centres, strict=True), 1):
            noise = 2 * rng.standard_normal((n, centre.shape[1]), np.float32)
            variables[f"{prefix}{number}"] = noise + centre.astype(np.float32)[labels]
        files[1] |= {f"{split}Label": labels[:, None], f"{split}ID": rng.integers(9, size=(n, 1))}
    (folder / "xrmb").mkdir(parents=True)
    for number, variables in enumerate(files, 1):
        savemat(folder / f"xrmb/XRMBf2KALDI_window7_single{number}.mat", variables)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


class Project:
    def __init__(self, folder):
        self.folder, self.root = folder, ROOT
        folder.mkdir(parents=True, exist_ok=True)

    def use_own_code(self):
        """Run a copy of the checkout, which a test may edit."""
        self.root = self.folder.parent / "checkout"
        for name in ("src", "workflow", "config", "profiles", "envs"):
            shutil.copytree(ROOT / name, self.root / name)
        shutil.copy(ROOT / "Snakefile", self.root)

    def configure(self, config):
        text = config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False)
        (self.folder / "config.yaml").write_text(text)

    def command(self, *options):
        start = [sys.executable, "-m", "snakemake", "--configfile", "config.yaml"]
        cores = [] if "--profile" in options else ["--cores", "2"]
        return [*start, "--snakefile", str(self.root / "Snakefile"), *cores, *map(str, options)]

    def run(self, *options, ok=True, env=None):
        """Snakemake's output."""
        done = subprocess.run(
            self.command(*options),
            cwd=self.folder,
            env=os.environ | (env or {}),
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
        )
        assert (done.returncode == 0) == ok, done.stdout[-6000:]
        return done.stdout

    def pending(self, *options):
        """How many jobs of each rule a run would start, and the fits' methods."""
        output = self.run("--dry-run", *options)
        rules = Counter(re.findall(r"^ *(?:local)?rule (\w+):", output, re.MULTILINE))
        fits = re.findall(r"output: results/fits/(\S+)/model", output)
        return rules, sorted(re.search(r"/[0-9a-f]{8}/(\w+)/", fit)[1] for fit in fits)

    def metrics(self, study):
        return pd.read_parquet(self.folder / f"results/tables/{study}/metrics.parquet")

    def table(self, study, name):
        return pd.read_csv(self.folder / f"results/tables/{study}/{name}.csv")

    def report(self):
        """The page's words."""
        page = (self.folder / "results/report.html").read_text()
        return html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", "", page))

    def files(self, pattern):
        return sorted((self.folder / "results").rglob(pattern))


def command(project, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "commonview", *arguments],
        cwd=project.folder,
        text=True,
        capture_output=True,
    )


def noise_table(prefix, n=30, width=3, seed=0, counts=False):
    """Independent features of the samples S000, S001 and so on."""
    rng = np.random.default_rng([seed, ord(prefix)])
    x = rng.normal(10, 2, (n, width)).round(2)
    if counts:
        x = rng.poisson(rng.lognormal(5, 2, width) * rng.lognormal(0, 0.3, (n, 1)))
    ids = pd.Index([f"S{i:03}" for i in range(n)], name="sample")
    return pd.DataFrame(x, ids, [f"{prefix}{j}" for j in range(width)])


def read_pair(a=None, b=None, **options):
    """`read_views` of a.csv and b.csv, with these options for each."""
    views = {"a": {"file": "a.csv"} | (a or {}), "b": {"file": "b.csv"} | (b or {})}
    return read_views(views, **options)


def assert_views(data, *expected):
    for found, table in zip(data.views.values(), expected, strict=True):
        assert list(found.index) == list(map(str, table.index)), data.remarks
        assert list(found) == list(map(str, table)), data.remarks
        np.testing.assert_allclose(found, table.astype(float), rtol=1e-12)
