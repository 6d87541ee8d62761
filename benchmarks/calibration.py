"""How often the significance test is wrong: `python -m benchmarks.calibration [PATTERN ...]`."""

import argparse
import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone

from benchmarks.harness import MIRROR
from benchmarks.scenarios import SCENARIOS, Scenario
from commonview import explain
from commonview.limits import LEVEL

FALSE_FINDINGS, FALSE_DRIVERS = 0.075, 0.1  # the targets


@dataclass
class Rates:
    """Shares of the draws; NaN where the question does not arise."""

    flagged: float  # more links than there are, with or without a component for them
    found: float  # all of the true components
    outsider: float  # a view named for a component that it has no part in
    members: float  # all of that component's true views named
    false_drivers: float  # of the features named
    true_drivers: float  # of the features that should be

    def misses(self, scenario: Scenario) -> bool:
        too_many = max(self.flagged, self.outsider) > FALSE_FINDINGS
        return too_many or self.found < scenario.power or self.false_drivers > FALSE_DRIVERS


def one_draw(name: str, seed: int) -> dict[str, float]:
    scenario = SCENARIOS[name]
    data = scenario.draw(np.random.default_rng([seed, *name.encode()]))
    model = clone(scenario.estimator())
    with warnings.catch_warnings(action="ignore"):
        model.fit(data["views"], covariates=data.get("covariates"))
        found = explain(model, **data, n_permutations=199, n_bootstrap=0)
    test = found.significance
    real = test[test["p_value"] <= LEVEL].sort_values("p_value", kind="stable")["component"]
    row = {"flagged": len(real) + test["missed"].notna().any() > scenario.shared}
    if scenario.shared:
        row["found"] = len(real) >= scenario.shared
    if len(data["views"]) > 2 and 0 < scenario.shared <= len(real):
        parts = found.parts[found.parts["component"] == real.iloc[scenario.shared - 1]]
        named = list(parts["p_value"] <= LEVEL)
        if scenario.outsider is not None:
            row["outsider"] = named.pop(scenario.outsider)
        row["members"] = all(named)
    if scenario.drivers and len(real):
        own = found.loadings[found.loadings["component"] == real.iloc[0]]
        true = own.groupby("view").cumcount() < scenario.drivers
        row["false_drivers"] = (own["driver"] & ~true).sum() / max(own["driver"].sum(), 1)
        row["true_drivers"] = own["driver"][true].mean()
    return row


def rates(name: str, seeds: range, n_jobs: int = 1) -> Rates:
    rows = Parallel(n_jobs)(delayed(one_draw)(name, seed) for seed in seeds)
    return Rates(*pd.DataFrame(rows, columns=list(Rates.__annotations__), dtype=float).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[".*"])
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.draws)
    print("| Data | False link | Found | Outsider | Members | False drivers | True drivers |")
    print("|---" * 7 + "|")
    for name, scenario in SCENARIOS.items():
        if not any(re.fullmatch(pattern, name) for pattern in options.patterns):
            continue
        if scenario.real and not (MIRROR / "samples").is_dir():
            print(f"| {scenario.title} | not measured: there is no {MIRROR / 'samples'} |")
            continue
        found = rates(name, seeds, n_jobs=-1)
        cells = " | ".join("" if np.isnan(r) else f"{r:.1%}" for r in vars(found).values())
        print(
            f"| {scenario.title} | {cells} |{' MISSED' * int(found.misses(scenario))}", flush=True
        )


if __name__ == "__main__":
    main()
