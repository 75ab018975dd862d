import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

# time  at risk a, b  events  expected in a  variance
#   1       3, 3        a         1/2          1/4
#   2       2, 3       a, b       4/5          2 * 3/4 * 6/25 = 9/25
#   4       1, 1        b         1/2          1/4
SIX = pd.DataFrame({"t": [1, 2, 5, 2, 3, 4], "e": [1, 1, 0, 1, 0, 1], "arm": list("aaabbb")})
FORMULA = "Surv(t, e) ~ arm"


def test_the_statistic_compares_observed_with_expected_events():
    test = sc.logrank(FORMULA, SIX)
    assert_allclose(test.table(), [[3, 2, 1.8], [3, 2, 2.2]])
    assert_allclose([test.statistic, test.df], [0.2**2 / 0.86, 1])
    assert_allclose(test.pvalue, 0.8292, atol=5e-5)


def test_rho_weighs_by_the_pooled_curve_just_before_each_time():
    weights, differences = np.array([1, 5 / 6, 1 / 2]), np.array([1 / 2, 1 / 5, -1 / 2])
    wanted = (weights @ differences) ** 2 / (weights**2 @ [1 / 4, 9 / 25, 1 / 4])
    assert_allclose(sc.logrank(FORMULA, SIX, rho=1).statistic, wanted)


def test_strata_add_their_sums_and_have_their_own_weights():
    data = pd.concat([SIX.assign(site=1), SIX.assign(site=2, t=SIX.t + 0.5)])
    both = sc.logrank(f"{FORMULA} + strata(site)", data, rho=1, gamma=1)
    assert_allclose(both.statistic, 2 * sc.logrank(FORMULA, SIX, rho=1, gamma=1).statistic)
    assert both.fit.method == "efron"


def test_fractional_weights_give_the_variance_of_the_rows_scores():
    # Each row's sum over its times at risk of (in a - share of a) * (event - hazard).
    scores = np.array([250, 166, -344, -94, 146, -4]) / 600
    for scale in (0.5, 123.4):
        test = sc.logrank(FORMULA, SIX.assign(w=scale), weights="w")
        assert_allclose(test.statistic, 0.2**2 / (scores @ scores))


def test_a_group_that_is_never_at_risk_costs_no_degree_of_freedom():
    data = pd.concat([SIX, pd.DataFrame({"t": [0.5], "e": [0], "arm": ["A early"]})])
    test = sc.logrank(FORMULA, data)
    assert_allclose([test.statistic, test.df], [0.2**2 / 0.86, 1])


def test_the_fit_is_cox_s_and_does_not_see_later_changes_to_the_data():
    data = {"t": SIX.t.to_numpy(float), "e": SIX.e.to_numpy() == 1, "w": np.arange(1.0, 7.0)}
    data["arm"] = np.array([0, 0, 0, 1, 1, 1])
    wanted = sc.cox("Surv(t, e) ~ C(arm)", data, weights="w")
    test = sc.logrank(FORMULA, data, weights="w")
    for column in data.values():
        column[:] = 1
    pd.testing.assert_series_equal(test.fit.params, wanted.params)
    assert_allclose(test.table().n, [6, 15])
    ours, theirs = (fit.predict({"arm": [1]}).survival(2) for fit in (test.fit, wanted))
    pd.testing.assert_frame_equal(ours, theirs)


def test_the_summary_gives_the_model_s_tests_and_the_hazard_ratio():
    test = sc.logrank("Surv(t, e) ~ C(arm, reference='b')", SIX.replace("a", "<i>"))
    for words in ("0.04651", "score test", "likelihood-ratio test", "Hazard ratio", "<i> vs b"):
        assert words in repr(test)
    assert "<i>" not in test._repr_html_()


def test_an_interval_outcome_gives_the_model_s_score_test():
    data = {
        "low": [0, 1, 2, 0, 1, 3, 2, 2],
        "high": [2, 3, 4, 1, 2, None, 3, None],
        "x": [0, 1] * 4,
    }
    data = pd.DataFrame(data).assign(x=[0, 1, 1, 0, 1, 0, 0, 1])
    wanted = sc.cox("Interval(low, high) ~ x", data).anova("score").loc["total"]
    test = sc.logrank("Interval(low, high) ~ x", data)
    assert_allclose([test.statistic, test.df, test.pvalue], wanted)
    with pytest.raises(sc.DataError, match="rho="):
        sc.logrank("Interval(low, high) ~ x", data, rho=1)


@pytest.mark.parametrize(
    ("formula", "changes", "options", "message"),
    [
        ("Surv(t, e) ~ 1", {}, {}, "no groups"),
        ("t ~ arm", {}, {}, "needs Surv"),
        (FORMULA, {"arm": "a"}, {}, "two groups"),
        (FORMULA, {"e": 0}, {}, "no event"),
        (FORMULA, {}, {"rho": -1}, "0 or more"),
        (f"{FORMULA} + strata(site)", {"site": SIX.arm}, {}, "never at risk together"),
        ("Surv(a, t, e) ~ arm", {"a": [0, 1, 1, 1, 1, 1]}, {"rho": 1}, "at risk at 1 has"),
    ],
)
def test_what_cannot_be_tested_is_refused_with_its_cause(formula, changes, options, message):
    with pytest.raises(ValueError, match=message):
        sc.logrank(formula, SIX.assign(**changes), **options)


def test_a_measurement_given_as_groups_is_refused():
    with pytest.raises(sc.DataError, match="limit of 2,000"):
        sc.logrank("Surv(t, e) ~ t", {"t": np.arange(4002) // 2, "e": np.ones(4002)})
