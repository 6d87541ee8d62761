"""Test and explain a model of all of a user's rows."""

from pathlib import Path

from commonview.datasets.store import VIEWS_HELD, Stored
from commonview.errors import UnstorableError
from commonview.evaluation.explanation import explain_samples
from commonview.evaluation.samples import Samples
from commonview.files import atomic
from commonview.jobs.devices import device_for
from commonview.jobs.fit import covariates_of, fitted
from commonview.methods.storage import load
from commonview.study.specs import Explain, Running

MAX_ROWS = 100_000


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
    for path in output:
        with atomic(path) as scratch:
            getattr(found, path.stem).to_parquet(scratch)
