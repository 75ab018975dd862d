"""`kernels.refits` against a plain NumPy twin, which visits each risk set in turn."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from survcpm.kernels import refits

N = 60
METHODS = [refits.BRESLOW, refits.EFRON, refits.FULL]


def rows(times):
    """Two strata of `times` positions each; a third of the rows have no weight."""
    rng = np.random.default_rng(times)
    return {
        "time": np.sort(rng.integers(2 * times, size=N)).astype(np.int32),
        "event": rng.random(N) < 0.7,
        "x": rng.normal(size=(2, N)),
        "weights": rng.integers(3, size=N) * rng.uniform(0.5, 2, N),
        "offset": rng.normal(0, 0.2, N),
        "starts": np.array([0, times, 2 * times], dtype=np.int32),
    }


def full_term(weights, risk, survivors):
    if not survivors:
        return 0.0, np.inf
    jump = optimize.brentq(
        lambda h: weights @ (risk / np.expm1(h * risk)) - survivors, 1e-9, 40, xtol=1e-15
    )
    return weights @ np.log(-np.expm1(-jump * risk)) - jump * survivors, jump


def twin(method, slopes, time, event, x, weights, offset, starts):
    """The log-likelihood, and each stratum's cumulative hazard from 0 on."""
    risk, value, hazards = np.exp(-(slopes @ x + offset)), 0.0, []
    for first, stop in pairwise(starts):
        hazards.append(0.0)
        for position in range(first, stop):
            failing = (time == position) & event & (weights > 0)
            survivors = (weights * risk)[(time >= position) & (time < stop) & ~failing].sum()
            own, count, term, jump = weights[failing], failing.sum(), 0.0, 0.0
            if count and method == refits.FULL:
                term, jump = full_term(own, risk[failing], survivors)
            elif count:
                shares = 1 - np.arange(count) / count * (method == refits.EFRON)
                sums = survivors + shares * (own @ risk[failing])
                term = own @ np.log(risk[failing]) - own.mean() * np.log(sums).sum()
                jump = own.mean() * (1 / sums).sum()
            value += term
            hazards.append(hazards[-1] + jump)
    return value, hazards


def climb(method, time, event, x, weights, offset, starts):
    sample = refits.HazardSample(
        method,
        np.lexsort((~event, time)).astype(np.int32),
        time,
        event.view(np.uint8),
        time.searchsorted(starts).astype(np.int32),
        weights,
        offset,
        np.empty((3, N + 1), dtype=np.int32),
        np.empty((5, N)),
        np.empty((2, len(starts)), dtype=np.int32),
    )
    slopes, hazards = np.zeros(2), np.empty(starts[-1] + 2)
    workspace = np.empty(refits.workspace_size(N, 2))
    value = sample.climb(x, slopes, np.eye(2) / weights[event].sum(), 1e-10, workspace)
    if not np.isnan(value):
        sample.fill_hazards(workspace, starts, hazards)
    return slopes, value, hazards, sample.null_value(workspace)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("times", [3, 12, 200])
def test_the_climb_ends_at_the_twins_maximum_with_its_value_and_hazards(method, times):
    data = rows(times)
    slopes, value, hazards, null = climb(method, **data)
    expected_value, expected_hazards = twin(method, slopes, **data)
    assert_allclose(value, expected_value, rtol=1e-9)
    assert_allclose(hazards, expected_hazards, rtol=1e-8)
    assert_allclose(null, twin(method, np.zeros(2), **data)[0], rtol=1e-9)
    for step in 1e-5 * np.eye(2):
        above, below = (twin(method, slopes + side * step, **data)[0] for side in (1, -1))
        assert abs(above - below) / 2e-5 < 1e-6


@pytest.mark.parametrize("method", METHODS)
def test_a_stratum_with_no_weight_has_no_hazard(method):
    data = rows(12)
    data["weights"][data["time"] < 12] = 0
    hazards = climb(method, **data)[2]
    assert np.isnan(hazards[:13]).all()
    assert not np.isnan(hazards[13:]).any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("column", ["redundant", "separating"])
def test_the_climb_gives_up_without_a_single_finite_maximum(method, column):
    data = rows(200)
    data["x"][1] = 2 * data["x"][0] if column == "redundant" else data["time"] / 100
    assert np.isnan(climb(method, **data)[1])
