"""The short cuts of a regression's curves, against the long ways that any curve has."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc
from survcpm.inference.curves import Curves
from survcpm.inference.many_means import known_means
from survcpm.inference.means import RestrictedMean
from survcpm.inference.regression_curves import RegressionCurves


def cohort(n):
    rng = np.random.default_rng(3)
    x = rng.normal(size=n)
    time = 50 * rng.exponential(size=n) * np.exp(x)
    return pd.DataFrame({"x": x, "t": time, "e": rng.random(n) < 0.8, "site": np.arange(n) % 2})


def assert_known_means_are_exact(curves, monkeypatch):
    def read():
        return pd.concat([curves.rmst([9, 80]), curves.mean(), curves.rmst(9, intervals=False)])

    with np.errstate(all="ignore"):
        assert known_means(RestrictedMean(np.array([9.0, 80])), curves._curves, True)
    found = read()
    monkeypatch.delattr(RestrictedMean, "for_all")
    expected = read()
    # Each row's own integral of a spline errs by up to 2e-7; a sum over steps is exact.
    error = 5e-7 if curves._curves.axis(0).smooth else 1e-9
    assert_allclose(found["estimate"], expected["estimate"], rtol=error)
    pd.testing.assert_frame_equal(found, expected, rtol=100 * error, atol=1e-7)


@pytest.mark.parametrize("link", ["logit", "probit", "loglog", "cloglog", "cauchit"])
@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("x", {}),
        ("x + I(x * x) + strata(site)", {"robust": True}),
        ("x + strata(site)", {"baseline": sc.Spline(2)}),
    ],
)
def test_known_means_equal_those_summed_for_each_row(link, right, options, monkeypatch):
    data = cohort(900)
    curves = sc.cpm(f"t ~ {right}", data, link=link, **options).predict(data)
    assert_known_means_are_exact(curves, monkeypatch)


def test_so_do_those_averaged_over_a_random_intercept(monkeypatch):
    data = cohort(400).assign(id=np.arange(400) // 8).eval("t = t * (1 + id % 5)")
    curves = sc.cpm("t ~ x + (1 | id)", data).predict(data, marginal=True)
    assert_known_means_are_exact(curves, monkeypatch)


def test_means_that_rise_too_steeply_are_not_interpolated():
    data = cohort(900).eval("t = (t / 50) ** 30")
    fit = sc.aft("t ~ x", data, link="loglog", baseline="log")
    assert_allclose(fit.predict(data).mean().se[:9], fit.predict(data[:9]).mean().se, rtol=1e-12)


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
        patch.setattr(Curves, "band_crossings", None)
        found = curves.quantile([0.01, 0.5, 0.99])
    monkeypatch.setattr(RegressionCurves, "band_crossings", Curves.band_crossings)
    pd.testing.assert_frame_equal(found, curves.quantile([0.01, 0.5, 0.99]), rtol=1e-10)


def test_a_band_that_never_falls_to_the_level_gives_no_limit():
    data = {"t": [1.0, 5.0, 6.0], "e": [1, 0, 0]}
    found = sc.aft("Surv(t, e) ~ 1", data, baseline="log").predict(data).median()
    assert found["upper"].isna().all()


@pytest.mark.parametrize("link", ["logit", "probit", "loglog"])
def test_the_least_value_given_some_value_is_the_next_one(link):
    data = {"y": np.arange(1.0, 41), "x": np.random.default_rng(0).normal(size=40)}
    curves = sc.cpm("y ~ x", data, link=link).predict(data)
    for given in np.arange(30, 39) + 0.5:
        found = curves.quantile(0, given=given, intervals=False)["estimate"]
        assert_array_equal(found, given + 0.5)


@pytest.mark.parametrize("n", [40, 64, 300])
def test_an_average_has_no_probability_at_all_between_its_steps(n):
    rng = np.random.default_rng(1)
    data = {"y": np.arange(1.0, n + 1), "x": rng.normal(size=n), "arm": np.arange(n) % 2}
    curves = sc.cpm("y ~ x + arm", data).standardize("arm")
    for count in range(1, 24):
        found = curves.probability(rng.uniform(n / 2, n / 2 + 9, count))
        assert_array_equal(found[["estimate", "lower", "upper"]], 0.0)
