"""Seeded simulations of 200 runs: false alarms at most 8% at the 5% level, power at least 90%."""

import numpy as np
import pytest

from commonview import CCA, DCCA, MCCA, permutation_test

RUNS = 200


def simulated(seed, widths, k, n=200):
    """Each of k factors shows in a third of each view's features."""
    rng = np.random.default_rng(seed)
    z, views = rng.normal(size=(n, 2)), [rng.normal(size=(n, p)) for p in widths]
    for x in views:
        third = x.shape[1] // 3
        for j in range(k):
            x[:, j * third : (j + 1) * third] += (1.5 - 0.3 * j) * z[:, [j]]
    return views


def flagged(model, widths, k):
    tests = (
        permutation_test(model, simulated(seed, widths, k), random_state=seed)
        for seed in range(RUNS)
    )
    return np.mean([test.p_values <= 0.05 for test in tests], axis=0)


@pytest.mark.parametrize(
    ("model", "widths"),
    [
        (CCA(3), (10, 8)),
        (CCA(3), (600, 300)),
        (MCCA(4), (30, 9, 12)),
        (DCCA(3, hidden=(16,), epochs=40, learning_rate=0.01, score_every=4), (10, 8)),
    ],
    ids=["tall", "wide", "three views", "deep"],
)
def test_absent_components_are_rarely_flagged_and_planted_ones_found(model, widths):
    noise, signal = flagged(model, widths, 0), flagged(model, widths, 2)
    print(noise, signal)
    assert noise[0] <= 0.08
    assert signal[2] <= 0.08
    assert signal[1] >= 0.9


def test_repeated_samples_of_one_patient_are_no_evidence():
    groups, alarms, found = np.repeat(np.arange(40), 5), [], []
    for seed in range(RUNS):
        noise = [np.repeat(x, 5, axis=0) for x in simulated(seed, (4, 4), 0, n=40)]
        alarms.append(
            permutation_test(CCA(2), noise, random_state=seed, groups=groups).n_significant()
        )
        found.append(
            permutation_test(CCA(2), simulated(seed, (10, 8), 2), groups=groups).n_significant()
        )
    assert np.mean(np.array(alarms) > 0) <= 0.08
    assert np.mean(np.array(found) == 2) >= 0.9


def test_p_values_never_fall_and_never_reach_zero():
    p = permutation_test(CCA(5), simulated(0, (10, 8), 2), n_permutations=99).p_values
    assert p[0] == 1 / 100
    assert (np.diff(p) >= 0).all()
