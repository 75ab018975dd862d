"""Readouts: values by hand, and errors against the jackknife of the whole estimator."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survcpm as sc

VETERAN = sc.datasets.veteran()
# S is 4/5 from 2, 3/5 from 4 and 3/10 from 7; the last time, 9, is censored.
SMALL = {"t": [7, 4, 2, 9, 4], "e": [1, 0, 1, 0, 1]}


def test_each_probability_takes_its_own_side_of_a_step():
    curve = sc.kaplan_meier("Surv(t, e) ~ 1", SMALL)
    assert_allclose(curve.survival([4, 0, 9, 10]).estimate, [1, 0.6, 0.3, np.nan])
    assert_allclose(curve.survival(10, extend=True).estimate, 0.3)
    assert_allclose(curve.cdf([4, 5]).estimate, [0.4, 0.4])
    assert_allclose(curve.exceedance([2, 4, 5]).estimate, [1, 0.8, 0.6])
    assert_allclose(curve.probability().estimate, [0.2, 0.2, 0.3])
    assert_allclose(curve.probability(3).estimate, 0)
    assert_allclose(curve.survival([4 - 1e-13, pd.Timedelta(hours=96).days]).estimate, 0.6)
    assert_allclose(curve.survival(pd.Timedelta(hours=100)).estimate, 0.6)


def test_restricted_mean_is_the_area_and_stops_at_the_last_time():
    curve = sc.kaplan_meier("Surv(t, e) ~ 1", SMALL)
    assert_allclose(curve.rmst([1, 8]).estimate, [1, 2 + 1.6 + 1.8 + 0.3])
    # The areas after each event are 3.7, 2.1 and 0.3; Greenwood's terms 1/20, 1/12 and 1/2.
    assert_allclose(curve.rmst(8).se ** 2, 3.7**2 / 20 + 2.1**2 / 12 + 0.3**2 / 2)
    with pytest.raises(sc.DataError, match="extend=True"):
        curve.rmst(10)
    assert_allclose(curve.rmst(10, extend=True).estimate, 6.3)
    for readout in (curve.mean, curve.pseudomedian):
        with pytest.raises(sc.DataError, match="rmst"):
            readout()


def test_given_equals_the_curve_of_those_who_got_that_far():
    whole = sc.kaplan_meier("Surv(time, event) ~ arm", VETERAN)
    later = sc.kaplan_meier("Surv(time, event) ~ arm", VETERAN[VETERAN.time > 30])
    for name, at in [
        ("survival", [10, 100]),
        ("rmst", 300),
        ("quantile", 0.4),
        ("cumulative_hazard", 90),
    ]:
        for versus in (None, "test"):
            got = getattr(whole, name)(at, given=30, versus=versus)
            pd.testing.assert_frame_equal(got, getattr(later, name)(at, versus=versus), rtol=1e-9)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(-20, 20), min_size=1, max_size=15))
def test_the_ecdf_has_the_sample_mean_median_and_pseudomedian(values):
    y = np.array(values) / 10
    curve = sc.ecdf("y ~ 1", {"y": y})
    assert_allclose(
        curve.mean()[["estimate", "se"]].iloc[0], [y.mean(), y.std() / len(y) ** 0.5], atol=1e-12
    )
    assert_allclose(curve.median().estimate, np.median(y), atol=1e-12)
    assert_allclose(curve.pseudomedian().estimate, np.median(np.add.outer(y, y)) / 2, atol=1e-12)


READOUTS = {
    "survival": lambda c, **k: c.survival([0.5, 1.2], **k),
    "conditional": lambda c, **k: c.cdf(1.2, given=0.4, **k),
    "cumulative hazard": lambda c, **k: c.cumulative_hazard(1.0, **k),
    "mean": lambda c, **k: c.mean(**k),
    "conditional rmst": lambda c, **k: c.rmst(1.5, given=0.3, **k),
}


@pytest.mark.parametrize("baseline", ["free", "log"])
def test_sandwich_errors_of_readouts_are_the_infinitesimal_jackknife(baseline):
    rng = np.random.default_rng(2)
    d = pd.DataFrame(
        {"x": rng.normal(size=40), "id": np.arange(40) // 4, "w": rng.uniform(1, 2, 40)}
    )
    d["y"] = np.exp(0.4 * d.x + 0.6 * rng.normal(size=40))

    def read(weights, intervals):
        fit = sc.cpm("y ~ x", d.assign(w=weights), baseline=baseline, weights="w", cluster="id")
        curves = fit.predict({"x": [-0.5, 1.0]})
        options = [{}, {"versus": 0}, {"versus": 1, "scale": "ratio"}]
        return pd.concat(
            f(curves, intervals=intervals, **k) for f in READOUTS.values() for k in options
        )

    changes = [
        np.subtract(*(read(d.w * (1 + h * (d.id == i)), False).estimate for h in (1e-5, -1e-5)))
        / 2e-5
        for i in range(10)
    ]
    assert_allclose(read(d.w, True).se, np.linalg.norm(changes, axis=0), rtol=1e-5)


def test_a_saturated_model_compares_groups_as_their_own_proportions_do():
    # 3 of 10 against 12 of 20: the difference has the variance .21/10 + .24/20.
    d = {"y": [1, 0, 1, 0], "arm": list("aabb"), "n": [3, 7, 12, 8]}
    for curves, first in [
        (sc.cpm("y ~ arm", d, weights="n").predict({"arm": ["a", "b"]}), 0),
        (sc.cpm("y ~ arm", d, weights="n", link="cloglog").standardize("arm"), "a"),
        (sc.ecdf("y ~ arm", d, weights="n"), "a"),
    ]:
        difference = curves.probability(1, versus=first).iloc[0]
        assert_allclose([difference.estimate, difference.se**2], [0.3, 0.033], rtol=1e-6)
        ratio = curves.exceedance(1, versus=first, scale="ratio").iloc[0]
        assert_allclose(ratio.upper, 2 * np.exp(1.959964 * (0.7 / 3 + 0.4 / 12) ** 0.5), rtol=1e-6)


@pytest.mark.parametrize("link", ["logit", "probit", "loglog", "cloglog", "cauchit"])
def test_limits_hold_their_estimate_and_stay_in_range(link):
    curves = sc.cpm("Surv(time, event) ~ karno", VETERAN, link=link).predict(
        {"karno": [-50, 60, 250]}
    )
    times = [0, 1, 2, 100, 991, 999, 2000]
    for frame, most in [
        (curves.survival(times), 1),
        (curves.cdf(times, given=1), 1),
        (curves.probability(), 1),
        (curves.rmst(50), 50),
    ]:
        frame = frame.dropna()
        assert len(frame)
        ordered = np.column_stack(
            [0 * frame.lower, frame.lower, frame.estimate, frame.upper, 0 * frame.upper + most]
        )
        assert (np.diff(ordered) > -1e-12).all()


def test_a_predicted_quantile_inverts_the_band():
    curves = sc.cox("Surv(time, event) ~ karno", VETERAN).predict({"karno": [70]})
    table, median = curves.table(), curves.median().iloc[0]
    for column in ("estimate", "lower", "upper"):
        assert median[column] == table["at"][table[column] <= 0.5].iloc[0]


def test_levels_are_asked_for_and_shown_by_name():
    grade = pd.Categorical(["none", "mild", "mild", "severe"], ["none", "mild", "severe"], True)
    curve = sc.ecdf("grade ~ 1", {"grade": grade})
    assert curve.probability()["at"].tolist() == ["none", "mild", "severe"]
    assert_allclose(curve.exceedance("mild").estimate, 0.75)
    assert curve.quantile([0.25, 0.5]).estimate.tolist() == ["none", "mild"]
    with pytest.raises(sc.DataError, match="not a level"):
        curve.cdf("Mild")
    with pytest.raises(sc.DataError, match="holds levels"):
        curve.mean()


def test_bad_arguments_are_refused():
    curves = sc.kaplan_meier("Surv(time, event) ~ arm", VETERAN)
    with pytest.raises(sc.DataError, match="'standard', 'test'"):
        curves.survival(1, versus="Test")
    with pytest.raises(sc.DataError, match="missing"):
        curves.survival([1, np.nan])
    with pytest.raises(sc.DataError, match="baseline='log'"):
        curves.hazard(1)
    with pytest.raises(ValueError, match="between 0 and 1"):
        curves.quantile(50)
    with pytest.raises(ValueError, match="between 0 and 1"):
        curves.survival(1, alpha=95)
    with pytest.raises(TypeError, match="'vs'"):
        curves.survival(1, vs="test")
