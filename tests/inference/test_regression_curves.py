"""The short cuts of a regression's curves, against the long ways that any curve has."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc
from survcpm.inference.curves import Curves
from survcpm.inference.regression_curves import RegressionCurves


def cohort(n):
    rng = np.random.default_rng(3)
    x = rng.normal(size=n)
    time = 50 * rng.exponential(size=n) * np.exp(x)
    return pd.DataFrame({"x": x, "t": time, "e": rng.random(n) < 0.8, "site": np.arange(n) % 2})


@pytest.mark.parametrize("link", ["logit", "probit", "loglog", "cloglog", "cauchit"])
@pytest.mark.parametrize("right", ["x", "x + strata(site)"])
def test_interpolated_means_equal_those_summed_for_each_row(link, right):
    data = cohort(1500)
    curves = sc.cpm(f"t ~ {right}", data, link=link).predict(data)
    assert curves._curves.condensed() is not None
    few = sc.cpm(f"t ~ {right}", data, link=link).predict(data[:30])
    assert few._curves.condensed() is None
    for read in (lambda c: c.mean(intervals=False), lambda c: c.rmst([9, 80], intervals=False)):
        expected = read(few)["estimate"]
        assert_allclose(read(curves)["estimate"][: len(expected)], expected, rtol=1e-9)


def test_an_interpolated_mean_before_the_first_event_is_exactly_its_horizon():
    data = cohort(1500).eval("t = t + 1")
    found = sc.cox("Surv(t, e) ~ x", data).predict(data).rmst(0.7, intervals=False)
    assert_array_equal(found["estimate"], 0.7)


@pytest.mark.parametrize(
    "options",
    [
        {"baseline": "log"},
        {"baseline": "log", "link": "loglog", "robust": True},
        {"baseline": "linear", "link": "logit"},
        {"baseline": "exponential", "link": "loglog"},
    ],
)
@pytest.mark.parametrize("right", ["1", "x + strata(site)"])
def test_a_straight_baselines_quantile_limits_equal_those_by_bisection(options, right, monkeypatch):
    data = cohort(80)
    curves = sc.aft(f"Surv(t, e) ~ {right}", data, **options).predict(data[:6])
    with monkeypatch.context() as patch:
        patch.setattr(Curves, "band_crossing", None)
        found = curves.quantile([0.01, 0.5, 0.99])
    monkeypatch.setattr(RegressionCurves, "band_crossing", Curves.band_crossing)
    pd.testing.assert_frame_equal(found, curves.quantile([0.01, 0.5, 0.99]), rtol=1e-10)


def test_a_band_that_never_falls_to_the_level_gives_no_limit():
    data = {"t": [1.0, 5.0, 6.0], "e": [1, 0, 0]}
    found = sc.aft("Surv(t, e) ~ 1", data, baseline="log").predict(data).median()
    assert found["upper"].isna().all()
