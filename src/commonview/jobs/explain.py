"""Test and explain a model of all of a user's rows."""

from dataclasses import fields

from commonview.datasets.store import Stored
from commonview.evaluation.explanation import explain_samples
from commonview.evaluation.samples import Samples
from commonview.files import atomic
from commonview.jobs.devices import device_for
from commonview.methods.covariates import Covariates
from commonview.methods.storage import load
from commonview.study import paths

MAX_ROWS = 100_000


def run(spec: dict, options: dict) -> None:
    model, data = load(spec["model"]), Stored(spec["data"]).read(max_rows=MAX_ROWS)
    covariates = Covariates(data.covariates) if data.covariates else None
    samples = Samples.of(list(data.views.values()), data.groups, covariates, model.scaling)
    variables = [(*key.partition(":")[::2], x) for key, x in data.related.items()]
    with device_for(options) as device:
        model.set_params(**{"device": device} if options["deep"] else {})
        found = explain_samples(model, samples, variables, spec["permutations"], spec["bootstrap"])
    found.significance["status"] = "collapsed" if getattr(model, "collapsed_", None) else "ok"
    for table in fields(found):
        with atomic(paths.explanation_file(spec["key"], table.name)) as scratch:
            getattr(found, table.name).to_parquet(scratch)
