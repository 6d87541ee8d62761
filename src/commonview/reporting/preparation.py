"""What was done to a user's views and samples, in plain words."""

from collections import defaultdict
from collections.abc import Iterable

from commonview.errors import some
from commonview.methods.kinds import SCALINGS
from commonview.reporting.results import Results


def scaling_remarks(results: Results) -> list[str]:
    """Of the models of all rows. A method is named only where they differ."""
    table = results.answer("variance").drop_duplicates(["method", "view"])
    lines = []
    for view, rows in table.groupby("view", sort=False):
        users = defaultdict(list)
        for method, scaling in rows[["method", "scaling"]].to_numpy():
            users[scaling].append(method)
        for scaling, methods in users.items():
            who = f", for {_titles(results, methods)}" * (len(users) > 1)
            lines.append(f"Scaling of {view}{who}: {SCALINGS[scaling]}.")
    return lines


def incomplete_remarks(results: Results) -> list[str]:
    samples, kinds = results.data().samples, results.study.kinds
    if not (count := samples.notes.get("incomplete")):
        return []
    line = f"Samples that lack a view ({count:,} of {len(samples):,}) are kept."
    if needy := [label for label, kind in kinds.items() if not kind.incomplete]:
        line += f" Trained on the complete samples alone: {_titles(results, needy)}."
    return [
        f"{line} Every method embeds all samples from the views that they have, and is scored on "
        "the same rows."
    ]


def _titles(results: Results, labels: Iterable[str]) -> str:
    return some(map(results.title, labels), 50)
