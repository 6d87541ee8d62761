"""A few seeded draws of every row of the calibration benchmark."""

import pytest
from scipy import stats

from benchmarks.calibration import FALSE_DRIVERS, rates
from benchmarks.scenarios import SCENARIOS

LEVEL = 0.05


@pytest.mark.parametrize("name", SCENARIOS)
def test_false_findings_are_rare_and_true_ones_common(name, request, monkeypatch):
    scenario = SCENARIOS[name]
    if scenario.real:
        monkeypatch.setattr("benchmarks.scenarios.MIRROR", request.getfixturevalue("real_data"))
    draws = 3 if name == "cells" else 5 if name.startswith(("sparse", "gfa")) else 16
    found = rates(name, range(draws))
    # Counts that a test of the promised level and power would exceed once in a thousand runs.
    most_false = stats.binom.isf(0.001, draws, LEVEL) / draws
    fewest_found = stats.binom.ppf(0.001, draws, scenario.power) / draws
    assert found.flagged <= most_false
    if scenario.shared:
        assert found.found >= fewest_found
    if scenario.outsider is not None:
        assert found.outsider <= most_false and found.members >= fewest_found
    if scenario.drivers and draws == 16:  # in fewer, one draw with one driver decides the share
        assert found.false_drivers <= FALSE_DRIVERS and found.true_drivers > 0
