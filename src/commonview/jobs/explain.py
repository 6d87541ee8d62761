"""Test and explain a model of all of a user's rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonview.datasets.store import VIEWS_HELD, Stored
from commonview.errors import UnstorableError
from commonview.evaluation.explanation import Explanation, explain_samples
from commonview.evaluation.samples import Samples
from commonview.files import atomic
from commonview.jobs.devices import device_for
from commonview.jobs.fit import covariates_of, fitted
from commonview.limits import HEATMAP_SAMPLES, LEVEL
from commonview.methods.storage import load
from commonview.study.specs import Explain, Running

MAX_ROWS = 100_000
_MOST_BY_VIEW, _TOP_FEATURES = 10, 36


def run(spec: Explain, running: Running, model: Path, data: Path, output: list[Path]) -> None:
    stored, unstored = Stored(data), ""
    with device_for(running) as device:
        try:
            fit = load(model, spec.fit.target)
            vars(fit).update({"device": device} if fit.deep else {})
        except UnstorableError as error:
            fit, unstored = (
                fitted(spec.fit, stored, device, lambda *_: {})[0],
                str(error).partition("model: ")[2],
            )
        rows = stored.read(max_rows=MAX_ROWS)
        samples = Samples.of(fit, list(rows.views.values()), rows.groups, covariates_of(rows))
        variables = [
            (*key.partition(":")[::2], x[samples.used])
            for key, x in rows.related.items()
            if key != VIEWS_HELD
        ]
        found = explain_samples(fit, samples, variables, spec.permutations, spec.bootstrap)
    found.significance["status"] = "collapsed" if fit.collapsed_ else "ok"
    found.significance["unstored"] = unstored
    tables = vars(found) | {
        "samples": _scores(fit._plain(), stored, found.significance["component"].max()),
        "top_features": _top_features(found, samples, rows.ids[samples.used]),
    }
    for path in output:
        with atomic(path) as scratch:
            tables[path.stem].to_parquet(scratch)


def _scores(model: Any, stored: Stored, count: int) -> pd.DataFrame:
    """Every sample's components, and each view's own scores on the first few."""
    parts = []
    for block in stored.blocks():
        for shared, each in model.embed_blocks(list(block.views.values()), covariates_of(block)):
            columns = {f"component_{j}": z for j, z in enumerate(shared.T[:count], 1)}
            for view, own in enumerate(each):
                columns |= {
                    f"view_{view}_{j}": z.astype(np.float32)
                    for j, z in enumerate(own.T[:_MOST_BY_VIEW], 1)
                }
            parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "id", stored.samples.ids)
    return table


def _top_features(found: Explanation, samples: Samples, ids: np.ndarray) -> pd.DataFrame:
    """Each view's features of the largest loadings, standardised: a row each, a column per id."""
    test, rng = found.significance, np.random.default_rng(0)
    real = (test["p_value"] <= LEVEL).to_numpy()
    real = real if real.any() else np.arange(len(real)) == 0
    rows, parts = np.sort(rng.permutation(len(ids))[:HEATMAP_SAMPLES]), {}
    each = zip(found.loadings.groupby("view", sort=False), samples.adjusted, strict=True)
    for (view, own), x in each:
        sizes = own["loading"].abs().to_numpy().reshape(x.shape[1], -1)[:, real]
        # The components take turns, so that a strong one does not fill the map.
        order = dict.fromkeys(np.argsort(-sizes, axis=0, kind="stable")[:_TOP_FEATURES].ravel())
        top = list(order)[: max(_TOP_FEATURES // len(samples.arrays), 2)]
        values = pd.DataFrame(x[:, top], columns=own["feature"].iloc[:: len(real)].iloc[top])
        parts[view] = ((values - values.mean()) / values.std()).iloc[rows].set_axis(ids[rows]).T
    return pd.concat(parts)
