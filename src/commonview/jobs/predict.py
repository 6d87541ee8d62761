"""Assess a predictor of a user's labels or outcome, and fit it on all rows."""

from pathlib import Path

from commonview.datasets.store import Stored
from commonview.evaluation.assessment import assess_predictor
from commonview.evaluation.predictor import Predictor
from commonview.jobs.fit import covariates_of, unfitted
from commonview.limits import predictor_rows
from commonview.reporting.tables import write_csv
from commonview.study.specs import Predict


def run(spec: Predict, data: Path, output: list[Path]) -> None:
    model_file, scores, held_out = output
    stored = Stored(data)
    rows = stored.read(max_rows=predictor_rows(sum(stored.widths.values())))
    methods = {title: unfitted(fit, stored) for title, fit in spec.methods.items()}
    predictor = Predictor(methods, next((m.scaling for m in methods.values()), "auto"))
    y = rows.labels if spec.target == "labels" else rows.outcome
    given = {"groups": rows.groups, "covariates": covariates_of(rows)}
    found = assess_predictor(predictor, rows.views, y, **given)
    predictor.fit(rows.views, y, **given)
    predictor.scaler_.id_column_ = rows.notes.get("id")
    predictor.scaler_.feature_names_ = [rows.features[name] for name in rows.views]
    predictor.save(model_file)
    write_csv(found.scores, scores)
    table = found.held_out.rename(columns={"row": "id"})
    write_csv(table.assign(id=rows.ids[table["id"].to_numpy(int)]), held_out)
