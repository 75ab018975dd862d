"""Residuals, hazard ratios by period, and the fits that diagnostics refuse."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.likelihoods.links import LINKS

VETERAN = sc.datasets.veteran()
FORMULA = "Surv(time, event) ~ karno + trt"
KINDS = ["martingale", "deviance", "probability", "score", "dfbeta", "schoenfeld"]
MODELS = {
    "efron": partial(sc.cox, method="efron"),
    "full": sc.cox,
    "probit": sc.aft,
    "weibull": partial(sc.cpm, link="loglog", baseline="log"),
}


@pytest.mark.parametrize("model", MODELS)
def test_residuals_follow_their_rows_through_shuffling_and_dropping(model):
    shuffled = VETERAN.sample(frac=1, random_state=1).rename(index="p{}".format)
    extra = pd.concat([shuffled.head(1).assign(karno=np.nan).set_axis(["lost"]), shuffled])
    with pytest.warns(sc.DroppedRowsWarning):
        fit = MODELS[model](FORMULA, extra)
    plain = MODELS[model](FORMULA, VETERAN)

    for kind in [*KINDS, "scaled_schoenfeld"]:
        found = fit.residuals(kind)
        rows = shuffled[shuffled["event"] == 1] if "schoenfeld" in kind else shuffled
        assert found.index.equals(rows.index)
        expected = plain.residuals(kind).rename(index="p{}".format).loc[rows.index]
        assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_dfbeta_is_the_derivative_in_a_rows_weight(model):
    data = VETERAN.assign(time=VETERAN["time"] + np.arange(137) / 200, w=1 + np.arange(137) % 3)
    fit = partial(MODELS[model], FORMULA, weights="w")
    up, down = (fit(data.assign(w=data["w"] * (1 + h * (data.index == 5)))) for h in (1e-4, -1e-4))
    plain = fit(data)

    dfbeta = plain.residuals("dfbeta").loc[5]
    assert_allclose(dfbeta, (up.params - down.params) / 2e-4, rtol=1e-5)
    assert_allclose(3 * plain.cov_params() @ plain.residuals("score").loc[5], dfbeta, rtol=1e-6)


def test_residuals_of_three_values_by_hand():
    # S falls 1, 2/3, 1/3, 0. The probability residual is 1 - S(y-) - S(y). An Exp(1) variable
    # whose survival lies between s and t has the mean 1 - (s log s - t log t) / (s - t).
    fit = sc.cpm("y ~ 1", {"y": [3, 1, 2]})
    two, one = 2 * np.log(2 / 3), np.log(1 / 3)

    assert_allclose(fit.residuals("probability"), [2 / 3, -2 / 3, 0], atol=1e-14)
    assert_allclose(fit.residuals("martingale"), [one, -two, two - one], rtol=1e-12)


def test_a_parametric_martingale_residual_counts_the_hazard_from_entry():
    # The exponential rate is 2 events in 3 + 1 + 4 units of time at risk.
    data = {"entry": [0, 1, 2], "time": [3, 2, 6], "event": [1, 0, 1]}
    fit = sc.aft("Surv(entry, time, event) ~ 1", data, link="loglog", baseline="exponential")

    assert_allclose(fit.residuals("martingale"), [1 / 4, -1 / 4, 0], atol=1e-9)
    assert_allclose(fit.residuals("deviance")[1], -(0.5**0.5), rtol=1e-9)
    expected = [1 - 2 * np.exp(-3 / 4), 1 - np.exp(-1 / 4), 1 - 2 * np.exp(-1)]
    assert_allclose(fit.residuals("probability"), expected, rtol=1e-8)


@pytest.mark.parametrize("baseline", ["free", "log"])
def test_an_intervals_probability_residual_is_the_mass_under_it_less_that_above(baseline):
    data = VETERAN.assign(low=VETERAN["time"] // 40 * 40.0).eval("high = low + 40 * trt")
    data.loc[data["high"] > 300, ["low", "high"]] = 240, np.inf
    fit = sc.cpm("Interval(low, high) ~ karno", data, baseline=baseline)

    for row in range(0, 30, 3):
        curve, (low, high) = fit.predict(data.iloc[[row]]), data.loc[row, ["low", "high"]]
        above = curve.survival([low, min(high, 280)], intervals=False)["estimate"]
        expected = 1 - above[0] - (above[1] if high < np.inf else 0)
        assert_allclose(fit.residuals("probability")[row], expected, atol=1e-9)


@pytest.mark.parametrize("link", LINKS)
def test_schoenfeld_residuals_weight_the_risk_set_by_the_links_hazard(link):
    data = VETERAN.eval("entry = (time // 3) * (trt - 1)").assign(w=1 + np.arange(137) % 2)
    fit = sc.aft("Surv(entry, time, event) ~ karno + age", data, link=link, weights="w")
    found, curves = fit.residuals("schoenfeld"), fit.predict(data)

    for row in found.index[:8]:
        time, x = data.loc[row, "time"], data[["karno", "age"]]
        before, after = (
            curves.survival(t, intervals=False)["estimate"] for t in (time - 0.5, time)
        )
        weights = (1 - after / before) * data["w"] * (data["entry"] < time) * (data["time"] >= time)
        assert_allclose(found.loc[row], x.loc[row] - weights @ x / weights.sum(), atol=1e-7)


def test_scaled_schoenfeld_residuals_scatter_about_the_coefficient():
    fit = MODELS["efron"](FORMULA, VETERAN)

    expected = fit.params + fit.n_events * fit.residuals("schoenfeld") @ fit.cov_params()
    assert_allclose(fit.residuals("scaled_schoenfeld"), expected, rtol=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_residuals_beside_an_infinite_estimate_are_those_without_its_rows(model):
    data = VETERAN.eval("safe = event == 0 and karno > 60")
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = MODELS[model](f"{FORMULA} + safe", data)
    rest = MODELS[model](FORMULA, data[~data["safe"]])

    assert (fit.residuals("martingale")[data["safe"]] == 0).all()
    for kind in KINDS:
        expected = pd.DataFrame(rest.residuals(kind))
        found = pd.DataFrame(fit.residuals(kind)).loc[expected.index]
        assert_allclose(found[expected.columns], expected, atol=1e-6)
    assert fit.residuals("dfbeta")["safe"].isna().all()
    with pytest.raises(sc.DataError, match=r"finite.*safe"):
        fit.check_parallelism()


@pytest.mark.parametrize("cluster", [None, "id"])
@pytest.mark.parametrize("method", ["efron", "full"])
def test_ratios_by_period_equal_a_fit_to_rows_split_by_hand(method, cluster):
    heart = sc.datasets.heart()
    early = heart.query("start < 39").eval("event = event * (stop <= 39)")
    early = early.assign(stop=early["stop"].clip(upper=39), late=0)
    late = heart.query("stop > 39").assign(start=lambda d: d["start"].clip(lower=39), late=1)
    split = pd.concat([early, late]).eval("before = age * (1 - late)").eval("after = age * late")
    fit = partial(sc.cox, method=method, cluster=cluster)
    left = "Surv(start, stop, event) ~ surgery + strata(late)"
    by_hand = fit(f"{left} + before + after", split).effects({"before": 10, "after": 10})
    change = fit(f"{left} + age + after", split).anova().loc["after", "p"]

    whole = fit("Surv(start, stop, event) ~ surgery + age", heart)
    found = whole.effects_by_period(39, "age", per={"age": 10})
    assert found.index.tolist() == [("age", "≤ 39"), ("age", "> 39")]
    assert found["events"].tolist() == [early["event"].sum(), late["event"].sum()]
    assert_allclose(found[by_hand.columns], by_hand.tail(2), rtol=1e-6)
    assert_allclose(found["p_equal"], change, rtol=1e-6)


def test_exponential_ratios_by_period_are_ratios_of_rates():
    fit = sc.aft("Surv(time, event) ~ trt", VETERAN, link="loglog", baseline="exponential")
    time, expected = VETERAN["time"], []
    for low, high in [(0, 50), (50, 150), (150, np.inf)]:
        events = VETERAN["event"] * time.between(low, high, "right")
        rates = [v.groupby(VETERAN["trt"]).sum() for v in (events, time.clip(low, high) - low)]
        expected.append(rates[0][2] / rates[1][2] / (rates[0][1] / rates[1][1]))

    assert_allclose(fit.effects_by_period([50, 150])["estimate"], expected, rtol=1e-8)


def test_a_period_in_which_one_arm_has_no_events_gives_an_infinite_ratio():
    data = VETERAN.eval("event = event * (time > 20 or trt == 2)")
    with pytest.warns(sc.InfiniteEstimateWarning, match="trt in ≤ 20"):
        found = MODELS["efron"](FORMULA, data).effects_by_period(20)

    assert found.loc[("trt", "≤ 20"), "estimate"] == np.inf
    assert np.isfinite(found.loc["karno"]).all(axis=None)


INTERVAL = sc.cox("Interval(low, time) ~ karno", VETERAN.eval("low = time // 2"))
EFRON = MODELS["efron"](FORMULA, VETERAN)
RIDGE = sc.cox(FORMULA, VETERAN, penalty=sc.Ridge(5))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (INTERVAL.check_parallelism, r"check_parallelism.*interval.*Interval\(low, time\)"),
        (partial(INTERVAL.residuals, "martingale"), "martingale.*interval"),
        (partial(INTERVAL.residuals, "schoenfeld"), "schoenfeld.*interval"),
        (partial(INTERVAL.effects_by_period, 50), "effects_by_period.*interval"),
        (sc.cpm("event ~ karno", VETERAN).check_parallelism, "'event' is a binary outcome"),
        (sc.cox("Surv(time, event) ~ 1", VETERAN).check_parallelism, "has none"),
        (RIDGE.check_parallelism, "penalty"),
        (partial(RIDGE.effects_by_period, 50), "penalty"),
        (partial(sc.cox(FORMULA, VETERAN).check_parallelism, "rank"), "method='efron'"),
        (partial(sc.aft(FORMULA, VETERAN).effects_by_period, 50), "probit link"),
        (partial(EFRON.check_parallelism, "sqrt"), "'km', 'rank'"),
        (partial(EFRON.residuals, "pearson"), "'martingale'"),
        (partial(EFRON.effects_by_period, [90, 30]), "increasing"),
        (partial(EFRON.effects_by_period, [0, 30]), "No event has time ≤ 0"),
        (partial(EFRON.effects_by_period, 30, "karnoo"), "'karno'"),
    ],
)
def test_what_is_not_defined_is_refused_by_name(call, words):
    with pytest.raises(ValueError, match=words):
        call()
