"""The quick refits of `kernels.refits` against the general solver."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference.bootstrap import Recorder
from survcpm.inference.horizon import Horizon
from survcpm.inference.optimism import Indexes
from survcpm.inference.resamples import Failure, Resampler


def both_ways(fit, at):
    fitted = fit._fitted
    resampler = Resampler.of(fitted.estimate)
    horizon = Horizon.of(resampler.problem.rows.timeline, at, False)
    quick = Indexes.of(resampler, fitted.estimate, fitted.model.link, horizon)
    return resampler, quick, replace(quick, quick=None)


def assert_same_records(fit, resampler, weights):
    quick = Recorder.of(resampler, fit._fitted.estimate, baselines=True)
    with np.errstate(all="ignore"):
        found, expected = quick(weights), replace(quick, quick=None)(weights)
    if isinstance(expected, Failure):
        assert found is expected
        return
    assert found.infinite == expected.infinite
    assert_allclose(found.slopes, expected.slopes, atol=1e-8)
    if not expected.infinite:
        assert_allclose(found.baseline, expected.baseline, atol=1e-7)


def table(rng, n, days):
    a, b = rng.normal(size=(2, n))
    time = rng.exponential(size=n) * np.exp(0.7 * a - 0.3 * b)
    return pd.DataFrame(
        {
            "time": np.ceil(time * days) / days,
            "event": rng.random(n) < 0.75,
            "a": a,
            "b": b,
            "o": rng.normal(0, 0.2, n),
            "site": np.arange(n) % 3,
            "w": rng.uniform(0.3, 3, n),
        }
    )


@pytest.mark.parametrize("method", ["efron", "breslow", "full"])
@pytest.mark.parametrize("days", [2, 20, 1e9])
@pytest.mark.parametrize("extras", [False, True])
def test_quick_refits_equal_general_ones(method, days, extras):
    rng = np.random.default_rng(1)
    formula = "Surv(time, event) ~ a + b" + " + offset(o) + strata(site)" * extras
    fit = sc.cox(formula, table(rng, 450, days), method=method, weights="w" if extras else None)
    resampler, quick, general = both_ways(fit, 1.0)
    for _ in range(8):
        weights = resampler.weights(rng)
        assert quick.quick_trial(weights) is not None
        assert_allclose(quick(weights), general(weights), atol=2e-5)
        assert_same_records(fit, resampler, weights)


@pytest.mark.parametrize("method", ["efron", "full"])
def test_quick_refits_leave_every_degenerate_resample_to_the_general_solver(method):
    rng, seen = np.random.default_rng(2), set()
    data = table(rng, 24, 5).assign(rare=np.arange(24) < 3, site=np.arange(24) > 21)
    data.loc[:2, "event"] = [True, True, False]
    fit = sc.cox("Surv(time, event) ~ a + rare + strata(site)", data, method=method)
    resampler, quick, general = both_ways(fit, 0.6)
    for _ in range(150):
        weights = resampler.weights(rng)
        assert_same_records(fit, resampler, weights)
        with np.errstate(all="ignore"):
            found, expected = quick(weights), general(weights)
        if isinstance(expected, Failure):
            assert found is expected
            seen.add(expected)
        else:
            assert_allclose(found, expected, atol=1e-4)
    assert {Failure.INFINITE, Failure.REDUNDANT} <= seen
