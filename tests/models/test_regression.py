"""`cpm`, `aft` and `cox` with a free baseline: fits derived by hand, and their invariances."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import survcpm as sc

# F, its inverse and its density.
LINKS = {
    "logit": (special.expit, special.logit, lambda u: 0.25 / np.cosh(u / 2) ** 2),
    "probit": (special.ndtr, special.ndtri, lambda u: np.exp(-u * u / 2) / (2 * np.pi) ** 0.5),
    "loglog": (
        lambda u: np.exp(-np.exp(-u)),
        lambda p: -np.log(-np.log(p)),
        lambda u: np.exp(-u - np.exp(-u)),
    ),
    "cloglog": (
        lambda u: -np.expm1(-np.exp(u)),
        lambda p: np.log(-np.log1p(-p)),
        lambda u: np.exp(u - np.exp(u)),
    ),
    "cauchit": (
        lambda u: 0.5 + np.arctan(u) / np.pi,
        lambda p: np.tan(np.pi * (p - 0.5)),
        lambda u: 1 / np.pi / (1 + u * u),
    ),
}
FORMULA = "Surv(time, event) ~ x + arm"
every_link = pytest.mark.parametrize("link", LINKS)
quickly = settings(derandomize=True, max_examples=15, deadline=None)


def trial(seed, n=60, days=None):
    rng = np.random.default_rng(seed)
    x, arm = rng.normal(size=n), rng.integers(0, 2, n)
    times, censoring = rng.exponential(np.exp(0.5 * x - 0.4 * arm)), rng.exponential(2.5, n)
    time = np.minimum(times, censoring)
    return pd.DataFrame(
        {
            "time": np.ceil(time * days) if days else time,
            "event": times < censoring,
            "x": x,
            "arm": np.array(["A", "B"])[arm],
            "copies": rng.integers(0, 4, n),
        }
    )


trials = st.builds(
    trial, st.integers(0, 10**6), st.integers(40, 90), st.sampled_from([None, 3, 20])
)


def numbers(fit):
    return np.r_[fit.params, fit.bse, fit.llf]


def assert_same_fit(fit, other):
    assert_allclose(numbers(fit), numbers(other), rtol=1e-7, atol=1e-8)


@every_link
def test_a_two_by_two_table_is_fitted_exactly(link):
    # 3 of 10 respond at x = 0 and 6 of 8 at x = 1. Each F⁻¹(p) has variance p(1 - p) / (n f²).
    _, inverse, density = LINKS[link]
    data = {"y": [1] * 3 + [0] * 7 + [1] * 6 + [0] * 2, "x": [0] * 10 + [1] * 8}
    n, p = np.array([10, 8]), np.array([0.3, 0.75])
    error = np.sqrt(np.sum(p * (1 - p) / n / density(inverse(p)) ** 2))
    llf = n @ (p * np.log(p) + (1 - p) * np.log(1 - p))

    fit = sc.cpm("y ~ x", data, link=link)

    assert_allclose(numbers(fit), [inverse(0.75) - inverse(0.3), error, llf], rtol=1e-8)
    assert_allclose(fit.intercepts, [inverse(0.3)], rtol=1e-8)
    assert_allclose([fit.llnull, fit.aic], [18 * np.log(0.5), 4 - 2 * llf], rtol=1e-10)


def test_cox_on_grouped_times_recovers_a_squared_survival_curve():
    # Each day 1/2 of those at risk survive at x = 0, and 1/4 at x = 1: a hazard ratio of 2.
    # A row censored on day 1 is known to have survived it.
    rows = [(1, 1, 0, 8), (1, 0, 0, 4), (2, 1, 0, 2), (2, 0, 0, 2)]
    rows += [(1, 1, 1, 12), (2, 1, 1, 3), (2, 0, 1, 1)]
    data = pd.DataFrame(rows, columns=["time", "event", "x", "n"])

    fit = sc.cox("Surv(time, event) ~ x", data, weights="n")

    assert_allclose(fit.params, [np.log(2)], rtol=1e-8)
    assert_allclose(fit.llf, 20 * np.log(1 / 2) + 15 * np.log(3 / 4) + 5 * np.log(1 / 4))
    survival = fit.predict({"x": [0, 1]}).survival([1, 2])["estimate"]
    assert_allclose(survival, [1 / 2, 1 / 4, 1 / 4, 1 / 16], rtol=1e-8)


def fit_to_exact_probabilities(link, thresholds, slope):
    x = np.array([-1.0, 0, 1, 2])
    alpha = np.r_[np.inf, -np.array(thresholds), -np.inf]
    shares = -np.diff(LINKS[link][0](alpha + slope * x[:, None]))
    data = {"y": np.tile([1, 2, 3, 4], 4), "x": x.repeat(4), "share": shares.ravel()}
    fit = sc.cpm("y ~ x", data, link=link, weights="share")
    assert_allclose([*fit.thresholds, *fit.params], [*thresholds, slope], rtol=1e-7)
    return fit


@every_link
def test_exact_probabilities_give_back_the_thresholds_and_the_slope(link):
    fit = fit_to_exact_probabilities(link, (-1, 0.4, 1.6), 0.6)

    assert fit.thresholds.index.tolist() == [1, 2, 3]
    assert fit.intercepts.to_dict() == pytest.approx({2: 1, 3: -0.4, 4: -1.6})


def test_worked_cumulative_probabilities():
    curves = fit_to_exact_probabilities("logit", (-1, 0.4, 1.6), 0.6).predict({"x": [0, 1]})

    assert_allclose(curves.cdf(2)["estimate"], [0.5987, 0.4502], atol=5e-5)


@pytest.mark.parametrize(
    ("link", "thresholds", "slope", "x", "expected"),
    [
        ("logit", (-1, 0.5, 2), 0.8, 1, [0.1419, 0.2837, 0.3429, 0.2315]),
        ("probit", (-1, 0.4, 1.3), 0.5, 1.2, [0.0548, 0.3659, 0.3373, 0.2420]),
    ],
)
def test_worked_level_probabilities(link, thresholds, slope, x, expected):
    curves = fit_to_exact_probabilities(link, thresholds, slope).predict({"x": [x]})

    # The worked values are differences of cumulative probabilities rounded to four places.
    cumulative = curves.probability()["estimate"].cumsum().round(4)
    assert_allclose(np.diff(cumulative, prepend=0), expected, rtol=1e-12)


@every_link
@quickly
@given(trials)
def test_row_order_does_not_matter(link, data):
    shuffled = data.sample(frac=1, random_state=0)

    assert_same_fit(sc.aft(FORMULA, shuffled, link=link), sc.aft(FORMULA, data, link=link))


@every_link
@quickly
@given(trials, st.sampled_from([np.log1p, np.sqrt, lambda t: t**3 * 1e-30, pd.Series.rank]))
def test_an_increasing_transformation_of_the_outcome_changes_nothing(link, data, transform):
    changed = data.assign(time=transform(data["time"]))

    assert_same_fit(sc.cpm(FORMULA, changed, link=link), sc.cpm(FORMULA, data, link=link))


@every_link
@quickly
@given(trials)
def test_whole_weights_equal_repeated_rows(link, data):
    repeated = sc.cpm(FORMULA, data.loc[data.index.repeat(data["copies"])], link=link)

    assert_same_fit(sc.cpm(FORMULA, data, link=link, weights="copies"), repeated)


@every_link
@quickly
@given(trials)
def test_no_covariates_gives_kaplan_meier_with_greenwoods_error(link, data):
    time, event = data["time"].to_numpy(), data["event"].to_numpy()
    at = np.unique(time[event])[:-1]
    at_risk, events = (time >= at[:, None]).sum(1), ((time == at[:, None]) & event).sum(1)
    survival = np.cumprod(1 - events / at_risk)
    greenwood = survival * np.sqrt(np.cumsum(events / at_risk / (at_risk - events)))

    curve = sc.cpm("Surv(time, event) ~ 1", data, link=link).predict(data.head(1)).survival(at)

    assert_allclose(curve["estimate"], survival, rtol=1e-10)
    assert_allclose(curve["se"], greenwood, rtol=1e-9)


@pytest.mark.parametrize(
    ("link", "mirror"), [("logit", "logit"), ("probit", "probit"), ("loglog", "cloglog")]
)
@quickly
@given(trials)
def test_reversing_the_outcome_mirrors_the_link_and_the_signs(link, mirror, data):
    fit = sc.cpm("time ~ x + arm", data, link=link)
    mirrored = sc.cpm("time ~ x + arm", data.assign(time=-data["time"]), link=mirror)

    assert_allclose(numbers(mirrored) * [-1, -1, 1, 1, 1], numbers(fit), rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("model", [sc.cpm, sc.aft, sc.cox])
def test_an_offset_is_on_the_scale_of_the_coefficients(model):
    data = trial(1).eval("known = 0.7 * x + 5")
    plain, shifted = model(FORMULA, data), model(f"{FORMULA} + offset(known)", data)

    assert_allclose(numbers(shifted), numbers(plain) - [0.7, 0, 0, 0, 0], rtol=1e-7)


@pytest.mark.parametrize("days", [None, 3], ids=["no ties", "heavy ties"])
@pytest.mark.parametrize("link", ["loglog", "cauchit"])
def test_every_bit_is_the_same_on_any_number_of_threads(monkeypatch, link, days):
    data, results = trial(2, 280_000, days), []
    for threads in "125":
        monkeypatch.setenv("SURVCPM_THREADS", threads)
        fit = sc.cpm(FORMULA, data, link=link)
        results.append(np.r_[numbers(fit), fit.intercepts])

    assert_array_equal(results[1], results[0])
    assert_array_equal(results[2], results[0])


@every_link
def test_a_large_fit_equals_the_small_one_of_which_it_holds_copies(link):
    # Large fits take another road: a pilot fit, pieces, and sums over tied runs.
    data = trial(3, 400).assign(copies=200)
    large = sc.cpm(FORMULA, data.loc[data.index.repeat(200)], link=link)

    assert_same_fit(large, sc.cpm(FORMULA, data, link=link, weights="copies"))


def test_every_kind_of_table_gives_the_same_bits():
    import polars
    import pyarrow

    data = trial(4)
    data.loc[7, "x"] = np.nan
    columns = data.to_dict("list")
    with warnings.catch_warnings(action="ignore", category=sc.DroppedRowsWarning):
        expected = sc.cox(FORMULA, data)
        fits = [sc.cox(FORMULA, kind(columns)) for kind in (dict, polars.DataFrame, pyarrow.table)]

    for fit in fits:
        assert_array_equal(numbers(fit), numbers(expected))
        assert (fit.params.index.tolist(), fit.dropped.tolist()) == (["x", "arm[T.B]"], [7])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (sc.cpm, {"link": "logistic"}, "'logit'"),
        (sc.aft, {"baseline": "weibull"}, "baseline"),
        (sc.cox, {"method": "exact"}, "'efron'"),
        (sc.cox, {"missing": "fill"}, "'drop'"),
        (sc.cox, {"cluster": "arm", "robust": False}, "sandwich"),
    ],
)
def test_an_option_that_cannot_be_met_is_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        model(FORMULA, trial(0), **options)
