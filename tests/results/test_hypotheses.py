from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, minimize_scalar

import survcpm as sc

CHI2_95 = 3.841458820694124
VETERAN = sc.datasets.veteran().assign(
    entry=lambda d: d["time"] // 4,
    low=lambda d: d["time"] // 30 * 30,
    high=lambda d: np.where(d["event"], d["time"] // 30 * 30 + 30 + d.index % 3 * 15, np.inf),
    spared=lambda d: (d["event"] == 0) & (d["time"] > 100),
)
MODELS = {
    "full": ("Surv(time, event)", sc.cox),
    "probit": ("Surv(time, event)", sc.aft),
    "entry": ("Surv(entry, time, event)", sc.cox),
    "efron": ("Surv(entry, time, event)", partial(sc.cox, method="efron")),
    "weibull": ("Surv(time, event)", partial(sc.aft, link="loglog", baseline="log")),
    "spline": ("Interval(low, high)", partial(sc.aft, baseline=sc.Spline(2))),
    "interval": ("Interval(low, high)", sc.cox),
}


@pytest.fixture(params=MODELS)
def fit_of(request):
    left, model = MODELS[request.param]
    return lambda right, data=VETERAN: model(f"{left} ~ {right}", data)


def two_by_two(a, b, c, d, **options):
    """a of the exposed have the outcome and b do not; c of the others have it and d do not."""
    table = {"y": [1, 0, 1, 0], "x": [1, 1, 0, 0], "n": [a, b, c, d]}
    return sc.cpm("y ~ x", table, weights="n", **options)


def test_a_two_by_two_table_gives_the_g_test_pearsons_and_woolfs():
    fit, seen = two_by_two(6, 4, 2, 8), np.array([6, 4, 2, 8])
    expected = np.array([4, 6, 4, 6])
    statistics = {
        "lr": 2 * seen @ np.log(seen / expected),
        "score": ((seen - expected) ** 2 / expected).sum(),
        "wald": np.log(6 * 8 / (4 * 2)) ** 2 / (1 / seen).sum(),
    }
    for test, statistic in statistics.items():
        table = fit.anova(test)
        assert_allclose(table["statistic"], statistic, rtol=1e-6)
        assert table.attrs["test"] == test
    assert_allclose(fit.anova("wald").loc["x", "p"], fit.pvalues["x"])


def test_likelihood_ratios_agree_with_orm():
    table = sc.cox("Surv(time, event) ~ karno + age + trt", VETERAN).anova()
    assert table.columns.name == "likelihood-ratio test"
    assert_allclose(table.loc[["karno", "total"], "statistic"], [43.4953412937, 44.1635444342])


def test_each_row_equals_the_refit_without_its_part(fit_of):
    without = {
        "rcs(karno, 3)": "arm + bs(age, 4)",
        "rcs(karno, 3): interactions": "rcs(karno, 3) + arm + bs(age, 4)",
        "rcs(karno, 3): nonlinear": "karno * arm + bs(age, 4)",
        "arm": "rcs(karno, 3) + bs(age, 4)",
        "arm: interactions": "rcs(karno, 3) + arm + bs(age, 4)",
        "rcs(karno, 3):arm": "rcs(karno, 3) + arm + bs(age, 4)",
        "rcs(karno, 3):arm: nonlinear": "rcs(karno, 3) + arm + I(karno * trt) + bs(age, 4)",
        "bs(age, 4)": "rcs(karno, 3) * arm",
        "bs(age, 4): nonlinear": "rcs(karno, 3) * arm + age",
        "total: interactions": "rcs(karno, 3) + arm + bs(age, 4)",
        "total: nonlinear": "karno * arm + age",
        "total": "1",
    }
    fit = fit_of("rcs(karno, 3) * arm + bs(age, 4)")
    table, smaller = fit.anova(), [fit_of(right) for right in without.values()]

    assert table.index.tolist() == list(without)
    assert_allclose(table["statistic"], [2 * (fit.llf - s.llf) for s in smaller], atol=1e-7)
    assert table["df"].tolist() == [len(fit.params) - len(s.params) for s in smaller]


def test_the_three_tests_agree_near_the_hypothesis(fit_of):
    fitted = fit_of("karno + age")
    # An offset that holds all but a twentieth of a standard error leaves a χ² of 1/400.
    known = (fitted.params["age"] - fitted.bse["age"] / 20) * VETERAN["age"]
    fit = fit_of("karno + age + offset(known)", VETERAN.assign(known=known))
    for test in ("lr", "wald", "score"):
        assert_allclose(fit.anova(test).loc["age", "statistic"], 1 / 400, rtol=0.01)


@pytest.mark.parametrize("test", ["lr", "wald", "score"])
def test_two_bases_of_one_space_give_the_same_tests(test):
    powers = sc.cox("Surv(time, event) ~ age + I(age ** 2)", VETERAN).anova(test)
    spline = sc.cox("Surv(time, event) ~ bs(age, 2, degree=2)", VETERAN).anova(test)
    assert_allclose(spline.iloc[1], powers.iloc[1], rtol=1e-6)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_crossed_b_splines_are_tested_against_crossed_lines(degree):
    data = sc.datasets.ozone()
    fit = sc.cpm(f"y ~ bs(x1, 3, degree={degree}) * bs(x2, 3, degree={degree})", data)
    gain = fit.llf - sc.cpm("y ~ x1 * x2", data).llf
    assert_allclose(fit.anova().loc["total: nonlinear", ["statistic", "df"]], [2 * gain, 12])


def test_a_column_called_total_keeps_its_row():
    table = sc.cox("Surv(time, event) ~ total + age", VETERAN.assign(total=VETERAN.karno)).anova()
    assert table["df"].to_dict() == {"`total`": 1, "age": 1, "total": 2}


def test_sandwich_errors_bring_walds_test_and_say_so():
    fit = sc.cpm("y ~ x1 + x2", sc.datasets.wine(), cluster="id")
    table = fit.anova()
    assert (table.attrs["test"], table.columns.name) == ("wald", "sandwich Wald test")
    assert_allclose(table["p"].iloc[:2], fit.pvalues)
    with pytest.warns(UserWarning, match="Wald's test"):
        pd.testing.assert_frame_equal(fit.anova("lr"), table)
    with pytest.warns(UserWarning, match="Wald's limits"):
        pd.testing.assert_frame_equal(fit.conf_int(method="profile"), fit.conf_int())


def test_the_sandwich_score_test_of_pairs_is_mcnemars():
    # 5 pairs change from 0 to 1 and 1 from 1 to 0: (5 - 1)² / (5 + 1).
    pairs = [(0, 1)] * 5 + [(1, 0)] + [(0, 0), (1, 1)] * 3
    data = {"y": np.ravel(pairs), "after": [0, 1] * 12, "id": np.repeat(range(12), 2)}
    table = sc.cpm("y ~ after", data, cluster="id").anova("score")
    assert_allclose(table["statistic"], 16 / 6)


@pytest.mark.parametrize("test", ["wald", "score"])
def test_too_few_clusters_give_no_statistic(test):
    data = VETERAN.assign(centre=VETERAN.index % 3)
    fit = sc.cox("Surv(time, event) ~ karno + age + trt", data, cluster="centre")
    with pytest.warns(UserWarning, match="nan for 'total'.*singular"):
        assert fit.anova(test)["p"].isna().tolist() == [False, False, False, True]


def test_an_infinite_estimate_keeps_its_likelihood_ratio_and_score_tests():
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = two_by_two(5, 0, 5, 10)
    # The expected counts are 2.5, 2.5, 7.5, 7.5.
    g = 2 * (5 * np.log(2) + 5 * np.log(2 / 3) + 10 * np.log(4 / 3))
    assert_allclose(fit.anova()["statistic"], g)
    assert_allclose(fit.anova("score")["statistic"], 2 * 2.5 + 2 * 2.5 / 3)
    with pytest.warns(UserWarning, match="infinite"):
        assert fit.anova("wald")["p"].isna().all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("test", ["lr", "wald", "score"])
def test_other_terms_are_tested_in_the_limit(fit_of, test):
    # In the limit the spared rows have probability 1, and so drop out.
    limit = fit_of("karno + age + spared").anova(test)
    rest = fit_of("karno + age", VETERAN[~VETERAN["spared"]]).anova(test)
    assert_allclose(limit.iloc[:2], rest.iloc[:2], rtol=1e-5)


def firth_objective(counts, slope):
    """The profile of the logistic model's log-likelihood plus half the log determinant."""
    a, b, c, d = counts

    def loss(intercept):
        p, q = 1 / (1 + np.exp([-intercept - slope, -intercept]))
        return -np.log([p, 1 - p, q, 1 - q]) @ np.add([a, b, c, d], 0.5)

    return -minimize_scalar(loss, bounds=(-20, 20), options={"xatol": 1e-10}).fun


def test_firth_fits_are_tested_and_profiled_with_the_whole_penalty():
    counts = 5, 0, 5, 10
    fit = two_by_two(*counts, penalty=sc.Firth())
    top = firth_objective(counts, np.log(5.5 * 10.5 / (0.5 * 5.5)))

    assert_allclose(fit.anova()["statistic"], 2 * (top - firth_objective(counts, 0)), rtol=1e-6)
    for limit in fit.conf_int(method="profile").loc["x"]:
        assert_allclose(2 * (top - firth_objective(counts, limit)), CHI2_95, rtol=1e-5)


def test_shrunken_fits_get_only_what_is_valid():
    fit_with = partial(sc.cpm, "y ~ x1 + x2", sc.datasets.wine())
    ridge, lasso = fit_with(penalty=sc.Ridge(2)), fit_with(penalty=sc.ElasticNet(2, 1))
    assert_allclose(ridge.anova()["p"].iloc[:2], ridge.pvalues)
    for refused in (
        partial(ridge.anova, "lr"),
        partial(ridge.conf_int, method="profile"),
        lasso.anova,
        partial(fit_with(penalty=sc.Firth()).anova, "score"),
    ):
        with pytest.raises(sc.DataError, match="penalty"):
            refused()


def test_profile_limits_agree_with_clm():
    limits = sc.cpm("y ~ x1 + x2", sc.datasets.wine()).conf_int(method="profile")
    assert_allclose(limits, [[1.5097483, 3.5951882], [0.6157868, 2.4923923]], rtol=1e-4)


@pytest.mark.filterwarnings("ignore::survcpm.InfiniteEstimateWarning")
@pytest.mark.parametrize("terms", [("karno", "trt"), ("karno", "spared")])
def test_at_a_profile_limit_the_likelihood_ratio_is_critical(fit_of, terms):
    fit = fit_of(" + ".join(terms))
    limits = fit.conf_int(method="profile")
    assert ((limits["lower"] <= fit.params) & (fit.params <= limits["upper"])).all()
    assert np.isinf(limits.to_numpy()).sum() == ("spared" in terms)
    for held, other in (terms, terms[::-1]):
        for limit in filter(np.isfinite, limits.loc[held]):
            refit = fit_of(f"{other} + offset(held)", VETERAN.assign(held=limit * VETERAN[held]))
            assert_allclose(2 * (fit.llf - refit.llf), CHI2_95, rtol=1e-6)


def test_an_arm_with_no_events_has_one_limit():
    # One event, in the control, with both at risk: the partial likelihood is 1 / (1 + ratio).
    data = {"time": [1, 2], "dead": [1, 0], "drug": [0, 1]}
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.cox("Surv(time, dead) ~ drug", data, method="efron")
    upper = brentq(lambda b: 2 * np.log1p(np.exp(b)) - CHI2_95, 0, 9)
    assert_allclose(fit.conf_int(method="profile"), [[-np.inf, upper]])


def test_a_profile_passes_where_the_likelihood_is_flat_to_rounding():
    data = {
        "y": [1, 0, 1, 1, 0, 0, 0, 1],
        "a": [0, 1, 1, 0, 0, 1, 1, 0],
        "b": [0.83, 0.3, -0.54, -0.31, 1.51, -0.58, -0.23, -0.72],
        "g": [0, 0, 0, 1, 0, 0, 0, 0],
    }
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.cpm("y ~ a + b + g", data, link="probit")
    limits = fit.conf_int(method="profile")
    assert np.isfinite(limits.loc[["a", "b"]].to_numpy()).all()


def test_a_contrast_is_the_first_setting_minus_the_second():
    fit = sc.cox("Surv(time, event) ~ karno * arm + rcs(age, 4)", VETERAN)
    found = fit.contrast({"karno": 80, "arm": "test"}, {"karno": 50, "arm": "standard"})
    weights = pd.Series({"karno": 30, "arm[T.test]": 1, "karno:arm[T.test]": 80})
    weights = weights.reindex(fit.params.index, fill_value=0)

    assert found.columns.tolist() == ["estimate", "se", "lower", "upper", "p"]
    assert_allclose(found["estimate"], weights @ fit.params)
    assert_allclose(found["se"] ** 2, weights @ fit.cov_params() @ weights)
    quartiles = fit.contrast({"age": 66}, {"age": 51})
    assert_allclose(np.exp(quartiles["upper"]), fit.effects().loc["rcs(age, 4)", "upper"])


@pytest.mark.parametrize(
    ("a", "b", "error", "words"),
    [
        ({"karno": 80}, {"karno": 50}, sc.DataError, "karno:arm.*'arm'"),
        ({"age": 70, "karno": 80}, {"age": 50}, sc.DataError, "Only one.*'karno'"),
        ({"agee": 70}, {"agee": 50}, sc.FormulaError, "Did you mean 'age'"),
        ({"age": [60, 70]}, {"age": 50}, sc.DataError, "one value"),
        ({"age": np.nan}, {"age": 50}, sc.DataError, "missing"),
        ({"site": "large"}, {"site": "adeno"}, sc.DataError, "strata"),
        ({"arm": "new", "karno": 1}, {"arm": "test", "karno": 1}, sc.DataError, "'new'"),
    ],
)
def test_a_contrast_that_is_not_determined_is_refused(a, b, error, words):
    fit = sc.cox("Surv(time, event) ~ karno * arm + age + strata(site)", VETERAN)
    with pytest.raises(error, match=words):
        fit.contrast(a, b)
