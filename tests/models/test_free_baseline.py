"""Regressions on intervals, detection limits and late entrants."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.likelihoods.links import LINKS

HEART = sc.datasets.heart()
START_STOP = "Surv(start, stop, event) ~ age + surgery + transplant"


def visits(n, exact=0.0):
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=n), rng.integers(0, 2, n)
    times = rng.exponential(size=n) * np.exp(-0.5 * x)
    seen = rng.uniform(0, 1, (n, 4)).cumsum(axis=1)
    low = np.where(seen < times[:, None], seen, 0).max(axis=1)
    high = np.where(seen >= times[:, None], seen, np.inf).min(axis=1)
    known = rng.random(n) < exact
    low[known] = high[known] = times[known]
    return pd.DataFrame({"low": low, "high": high, "x": x, "z": z})


def summary(fit):
    return [*fit.params, *fit.bse, fit.llf]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("logit", [0.4012651784826627, -1962.3998155217566]),
        ("probit", [0.22403399523743345, -1962.5912682728704]),
        ("loglog", [0.1402363915363983, -1964.9595969604175]),
    ],
)
def test_the_maximum_is_that_of_a_dense_interior_point_solver(link, expected):
    fit = sc.cpm("Interval(low, high) ~ male", sc.datasets.diabetes(), link=link)
    assert_allclose([*fit.params, fit.llf], expected, atol=1e-5)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("robust", [False, True])
def test_shared_visits_give_the_ordinal_model(link, robust):
    data = sc.datasets.ozone().assign(high=lambda d: np.ceil(d.y / 30), low=lambda d: d.high - 1)
    fits = (
        sc.cpm(f"{outcome} ~ x1 + x2", data, link=link, robust=robust)
        for outcome in ("Interval(low, high)", "high")
    )
    assert_allclose(*map(summary, fits), rtol=1e-6)


def test_one_detection_limit_is_the_lowest_level():
    data = sc.datasets.ozone()
    data["text"] = np.where(data.y < 18, "<18", data.y.astype(str))
    lowest = sc.cpm("y ~ x1 + x2", data.assign(y=data.y.where(data.y >= 18, 0)))
    assert_allclose(summary(sc.cpm("Assay(text) ~ x1 + x2", data)), summary(lowest), rtol=1e-7)


@pytest.mark.parametrize(("n", "exact"), [(300, 0.0), (3000, 0.3)])
def test_the_error_is_the_curvature_of_the_profile_likelihood(n, exact):
    data = visits(n, exact)
    fit, step = sc.cox("Interval(low, high) ~ x + z", data), 1e-4
    sides = [
        sc.cox("Interval(low, high) ~ z + offset(held)", data.assign(held=slope * data.x)).llf
        for slope in fit.params["x"] + np.array([-step, step])
    ]
    assert step / np.sqrt(2 * fit.llf - sum(sides)) == pytest.approx(fit.bse["x"], rel=1e-3)


@pytest.mark.parametrize("entry", ["", ", entry=entry"])
def test_the_sandwich_is_the_infinitesimal_jackknife(entry):
    data = visits(40).assign(entry=lambda d: d.low * (d.index % 3 == 0) / 2, w=1.0)
    formula = f"Interval(low, high{entry}) ~ x"
    fit = sc.cox(formula, data, robust=True)
    moved = [
        sc.cox(formula, data.assign(w=1 + 1e-5 * (data.index == row)), weights="w").params["x"]
        for row in data.index
    ]
    influence = (np.array(moved) - fit.params["x"]) / 1e-5
    assert np.linalg.norm(influence) == pytest.approx(fit.bse["x"], rel=1e-3)


def test_each_stratum_has_its_own_cells():
    data = visits(300)
    fit = sc.cpm("Interval(low, high) ~ x + strata(z)", data)
    data["held"] = fit.params["x"] * data.x
    apart = [sc.cpm("Interval(low, high) ~ offset(held)", part) for _, part in data.groupby("z")]
    assert sum(part.llf for part in apart) == pytest.approx(fit.llf)


def test_start_stop_rows_match_a_person_period_regression():
    fit = sc.cox(START_STOP, HEART)  # The values are those of R's glm with the cloglog link.
    expected = [0.0312943148224, -0.779910500602, 0.0172773411483, -347.072752569]
    assert_allclose([*fit.params, fit.llf], expected, rtol=1e-5)


@pytest.mark.parametrize("link", LINKS)
def test_splitting_follow_up_changes_nothing(link):
    whole = sc.datasets.veteran().assign(start=0.0, id=lambda d: d.index)
    first = whole.assign(time=whole.time / 2, event=0)
    split = pd.concat([first, whole.assign(start=first.time)])
    ours = sc.cpm("Surv(start, time, event) ~ karno", split, link=link, cluster="id")
    theirs = sc.cpm("Surv(time, event) ~ karno", whole, link=link, robust=True)
    assert_allclose(summary(ours), summary(theirs), rtol=1e-6)


@pytest.mark.parametrize("link", ["loglog", "logit"])
@pytest.mark.parametrize("event", [0, 1])
def test_a_gap_in_the_risk_set_leaves_the_slopes_but_not_the_curve(link, event):
    later = HEART.assign(start=HEART.start + 2, stop=HEART.stop + 2)
    gapped = pd.concat([later, later[:1].assign(start=0, stop=1, event=event)])
    fit, plain = (sc.cpm(START_STOP, data, link=link) for data in (gapped, later))
    assert_allclose(summary(fit), summary(plain), rtol=1e-7)

    curves = fit.predict(HEART[:1])
    with pytest.warns(UserWarning, match="risk set empties at 1 .* given=2"):
        assert_allclose(curves.survival([0.5, 100]).estimate, [1, np.nan])
    with pytest.raises(sc.DataError, match="risk set empties"):
        curves.rmst(100)
    expected = plain.predict(HEART[:1]).survival(100)
    assert_allclose(curves.survival(100, given=2), expected, rtol=1e-6)


def test_a_long_succession_of_small_risk_sets_does_not_underflow():
    start = np.arange(3000.0)
    data = {"start": start, "stop": start + 1.5, "x": np.tile([0, 0, 1.0, 1], 750)}
    fit = sc.cox("Surv(start, stop, x >= 0) ~ x", data)
    # Each event is one of two at risk, and both values of x win equally often.
    assert fit.llf == pytest.approx(2999 * np.log(1 / 4), rel=1e-6)


@pytest.mark.parametrize("entry", ["", ", entry=entry"])
def test_an_arm_with_no_events_has_an_infinite_slope_and_drops_out(entry):
    data = visits(200).assign(entry=lambda d: d.low * (d.index % 3 == 0) / 2)
    data["spared"] = np.isinf(data.high) & (data.z == 1)
    with pytest.warns(sc.InfiniteEstimateWarning, match="spared"):
        fit = sc.cox(f"Interval(low, high{entry}) ~ x + spared", data)
    rest = sc.cox(f"Interval(low, high{entry}) ~ x", data[~data.spared])
    assert fit.params["spared"] == -np.inf
    assert_allclose([fit.params["x"], fit.bse["x"], fit.llf], summary(rest), rtol=1e-6)
    curves = fit.predict({"x": [0, 0], "spared": [False, True]}).survival(1)
    assert_allclose(curves[:1], rest.predict({"x": [0]}).survival(1), rtol=1e-5)
    assert curves.estimate[1] == 1
