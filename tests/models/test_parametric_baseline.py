"""Parametric models as users call them. Values for the veteran trial are R's survreg (3.8)."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special

import survcpm as sc

VETERAN = sc.datasets.veteran()
FORMULA = "Surv(time, event) ~ karno + age + trt"


@pytest.mark.parametrize(
    ("link", "estimates"),
    [
        (
            "probit",
            [1.33143482323, 0.0407687419708, 0.0111589177795, -0.140238000183, 0.104939979956],
        ),
        (
            "logit",
            [1.43715638043, 0.0397928549464, 0.00830564185964, -0.0543731875989, -0.480283470808],
        ),
        (
            "loglog",
            [2.76915974482, 0.0354158018935, 0.000729837587417, -0.128840101071, 0.0206394323944],
        ),
    ],
)
def test_log_baseline_is_survreg_and_its_effects_are_time_ratios(link, estimates):
    fit = sc.aft(FORMULA, VETERAN, link=link, baseline="log")
    form, effects = fit.location_scale(), fit.effects()
    assert_allclose(form.estimate, estimates, rtol=1e-6)
    assert effects.columns.name == "time ratio"
    assert_allclose(np.log(effects.upper), (form.estimate + 1.959964 * form.se)[1:4], rtol=1e-6)


def test_exponential_rate_is_events_over_time_at_risk():
    # Arm a: 2 events in 10 days; arm b: 3 in 30. Var(log rate) = 1 / events.
    d = {"t": [2, 3, 5, 4, 6, 20], "e": [1, 1, 0, 1, 1, 1], "arm": list("aaabbb")}
    fit = sc.aft("Surv(t, e) ~ arm", d, link="loglog", baseline="exponential")
    assert_allclose(fit.location_scale().estimate, [np.log(5), np.log(2), 0], atol=1e-12)
    assert_allclose(fit.location_scale().se, np.sqrt([1 / 2, 1 / 2 + 1 / 3, 0]), rtol=1e-7)
    assert_allclose(fit.llf, 2 * np.log(0.2) + 3 * np.log(0.1) - 5)
    assert_allclose(fit.aic, 4 - 2 * fit.llf)
    curves = fit.predict({"arm": ["a", "b"]})
    assert_allclose(curves.hazard([0, 7]).estimate, [0.2, 0.2, 0.1, 0.1], rtol=1e-8)
    assert_allclose(
        curves.mean()[["estimate", "se"]], [[5, 5 / 2**0.5], [10, 10 / 3**0.5]], rtol=1e-7
    )
    assert_allclose(curves.mean(given=3).estimate, [8, 13])
    assert_allclose(curves.rmst(5).estimate[0], 5 * (1 - np.exp(-1)))
    # The mean of two draws is a gamma of shape 2.
    assert_allclose(curves.pseudomedian().estimate[0], 2.5 * special.gammaincinv(2, 0.5), rtol=1e-8)


def test_linear_probit_is_least_squares():
    # y = 1, 2, 6 at x = 0, 1, 2: the line is 0.5 + 2.5 x, and the residuals are 0.5, -1, 0.5.
    fit = sc.cpm("y ~ x", {"y": [1, 2, 6], "x": [0, 1, 2]}, link="probit", baseline="linear")
    assert_allclose(fit.location_scale().estimate, [0.5, 2.5, np.log(0.5) / 2])
    assert_allclose(fit.location_scale().se, np.sqrt([0.5 * 5 / 6, 0.5 / 2, 1 / 6]), rtol=1e-6)
    assert_allclose(fit.predict({"x": [10]}).mean().estimate, 25.5)


@pytest.mark.parametrize("link", ["probit", "logit", "loglog"])
def test_means_and_quantiles_have_their_closed_forms(link):
    fit = sc.aft(FORMULA, VETERAN, link=link, baseline="log")
    form = fit.location_scale().estimate.to_numpy()
    location, scale = form[:4] @ [1, 60, 69, 1], np.exp(form[4])
    factor, median = {
        "probit": (np.exp(scale**2 / 2), 1.0),
        "logit": (1 / np.sinc(scale), 1.0),
        "loglog": (special.gamma(1 + scale), np.log(2) ** scale),
    }[link]
    curves = fit.predict(VETERAN.head(1))
    assert_allclose(curves.mean().estimate, np.exp(location) * factor, rtol=1e-8)
    assert_allclose(curves.median().estimate, np.exp(location) * median, rtol=1e-12)


def test_a_heavy_tail_has_an_infinite_mean_but_a_restricted_one():
    d = {"t": np.exp(2 * np.random.default_rng(1).logistic(size=200))}
    for link in ("logit", "cauchit"):
        curves = sc.aft("t ~ 1", d, link=link, baseline="log").predict({"t": [1]})
        assert curves.mean().estimate[0] == np.inf
        area = integrate.quad(
            lambda s, c=curves: np.exp(s) * c.survival(np.exp(s), intervals=False).estimate[0],
            -30,
            2,
        )[0]
        assert_allclose(curves.rmst(np.exp(2)).estimate, area, rtol=1e-7)


def test_spline_curves_are_consistent_inside_and_outside_the_knots():
    fit = sc.aft(FORMULA, VETERAN, link="loglog", baseline=sc.Spline(4))
    curves = pickle.loads(pickle.dumps(fit)).predict(VETERAN.head(1))
    shares = [1e-5, 0.1, 0.5, 0.9, 1 - 1e-9]
    assert_allclose(curves.cdf(curves.quantile(shares).estimate).estimate, shares, rtol=1e-9)
    grid = np.linspace(50, 200, 601)
    area = integrate.simpson(curves.hazard(grid, intervals=False).estimate, x=grid)
    assert_allclose(area, curves.cumulative_hazard(200, given=50).estimate, rtol=1e-7)
    assert "Knots:" in str(fit.summary())


def test_a_spline_with_one_df_is_the_log_baseline():
    spline, log = (sc.aft(FORMULA, VETERAN, baseline=b) for b in (sc.Spline(1), "log"))
    assert_allclose([*spline.params, spline.llf], [*log.params, log.llf])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1.0, 1e9]))
def test_weights_are_repeated_rows_and_units_do_not_matter(seed, unit):
    d = VETERAN.assign(w=np.random.default_rng(seed).integers(0, 4, len(VETERAN)))
    weighted = sc.aft(FORMULA, d, baseline=sc.Spline(2), weights="w")
    repeated = d.loc[d.index.repeat(d.w)].assign(time=lambda r: r.time * unit)
    fit = sc.aft(FORMULA, repeated, baseline=sc.Spline(2))
    assert_allclose(
        [*fit.params, *fit.bse], [*weighted.params, *weighted.bse], rtol=1e-6, atol=1e-10
    )
    assert_allclose(fit.llf + repeated.event.sum() * np.log(unit), weighted.llf)


def test_an_arm_without_events_has_an_infinite_time_ratio():
    d = VETERAN.assign(event=VETERAN.event * (VETERAN.arm == "standard"))
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.aft("Surv(time, event) ~ arm + karno", d, baseline="log")
    alone = sc.aft("Surv(time, event) ~ karno", d[d.arm == "standard"], baseline="log")
    form = fit.location_scale()
    assert_allclose(form.drop("arm[T.test]"), alone.location_scale(), rtol=1e-6)
    assert_allclose(form.loc["arm[T.test]"], [np.inf, np.nan])
    assert fit.effects().estimate.iloc[0] == np.inf
    new = pd.DataFrame({"arm": ["standard", "test"], "karno": 60})
    expected = [alone.predict(new).survival(100).estimate[0], 1]
    assert_allclose(fit.predict(new).survival(100).estimate, expected, rtol=1e-7)


def test_zero_is_an_open_lower_bound_but_no_event_time():
    d = VETERAN.copy()
    d.loc[9, "time"] = 0  # Censored.
    fit = sc.aft(FORMULA, d, baseline="log")
    assert_allclose(fit.params, sc.aft(FORMULA, d.drop(9), baseline="log").params, rtol=1e-8)
    d.loc[3, "time"] = 0
    with pytest.raises(sc.DataError, match=r"'time' is 0 or less in 1 row \(3\)"):
        sc.aft(FORMULA, d, baseline="log")


def test_what_a_baseline_cannot_give_is_refused_with_the_way_out():
    with pytest.raises(sc.DataError, match="baseline='linear' or 'log'"):
        sc.aft(FORMULA, VETERAN).location_scale()
    with pytest.raises(sc.DataError, match="location_scale"):
        _ = sc.aft(FORMULA, VETERAN, baseline="log").intercepts
    with pytest.raises(ValueError, match="link='loglog'"):
        sc.aft(FORMULA, VETERAN, baseline="exponential")
    with pytest.raises(ValueError, match="'weibull' is not"):
        sc.aft(FORMULA, VETERAN, baseline="weibull")
    with pytest.raises(sc.DataError, match="smaller df"):
        sc.cpm("y ~ x1", sc.datasets.wine(), baseline=sc.Spline(8))
    with pytest.raises(sc.DataError, match="one value 4 agrees"):
        sc.aft("Interval(a, b) ~ 1", {"a": [1, 2, 3], "b": [4, 5, 6]}, baseline="log")
    with pytest.raises(sc.ConvergenceError):
        sc.cpm("y ~ x", {"y": [1, 2, 3], "x": [2, 4, 6]}, link="probit", baseline="linear")


def test_the_summary_says_that_an_offset_is_not_survregs():
    fit = sc.aft("Surv(time, event) ~ karno + offset(trt)", sc.datasets.veteran(), baseline="log")

    assert "offset is on the link's scale" in " ".join(str(fit.summary()).split())


def test_a_spline_with_more_parameters_than_distinct_values_is_refused():
    # The bend would lie under the lowest value, where the likelihood cannot see it.
    table = {"y": ["<2", "<2", "<2", "2", "2", ">3", ">3"], "x": [0, 1, 3, 1, 2, 0, 4]}

    with pytest.raises(sc.DataError, match="only 2 distinct values"):
        sc.cpm("Assay(y) ~ x", table, baseline=sc.Spline(2, knots=[1, 1.5, 2]))
