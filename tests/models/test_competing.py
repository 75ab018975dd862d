import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

# time  at risk  free before  cause 1          cause 2
#   1      6         1        1/6              1/6
#   3      3        2/3       1/6 + 2/9 = 7/18           (one is censored at 2)
#   4      2        4/9                        1/6 + 2/9
#   5      1        2/9       7/18 + 2/9
SIX = pd.DataFrame({"t": [1, 1, 2, 3, 4, 5], "cause": [1, 2, 0, 1, 2, 1], "arm": list("ababab")})
FORMULA = "Surv(t, cause) ~ 1"


def test_each_event_takes_its_share_of_those_free_of_every_cause():
    found = sc.cumulative_incidence(FORMULA, SIX)
    assert list(found) == [1, 2]
    assert_allclose(found[1].cdf([0, 1, 3, 5, 9]).estimate, np.array([0, 3, 7, 11, 11]) / 18)
    assert_allclose(found[2].cdf([1, 3, 4]).estimate, np.array([3, 3, 7]) / 18)


def test_without_censoring_the_incidence_is_a_proportion():
    found = sc.cumulative_incidence(FORMULA, SIX[SIX.cause > 0], ci="plain")[1].cdf([0, 3, 5])
    assert_allclose(found.se**2, [0, 0.4 * 0.6 / 5, 0.6 * 0.4 / 5])
    assert_allclose(found.upper, [0, 0.4 + 1.959963985 * 0.048**0.5, 1])


def test_with_one_cause_the_incidence_is_one_minus_kaplan_meier():
    data = SIX.assign(cause=SIX.cause.clip(0, 1))
    ours = sc.cumulative_incidence(FORMULA, data)[1].survival([1, 3, 4, 5])
    wanted = sc.kaplan_meier(FORMULA, data).survival([1, 3, 4, 5]).fillna(0)
    assert_allclose(ours[["estimate", "se"]], wanted[["estimate", "se"]])


def test_given_conditions_on_being_free_of_every_cause():
    assert_allclose(sc.cumulative_incidence(FORMULA, SIX)[1].cdf(3, given=1).estimate, 1 / 3)


def test_the_cumulative_hazard_is_cause_specific():
    found = sc.cumulative_incidence(FORMULA, SIX)[2].cumulative_hazard(4)
    assert_allclose(found.estimate, 1 / 6 + 1 / 2)


def test_the_restricted_mean_is_tau_minus_the_time_lost_and_there_is_no_mean():
    curve = sc.cumulative_incidence(FORMULA, SIX)[1]
    found = curve.rmst(20).iloc[0]
    assert_allclose(20 - found.estimate, (2 * 3 + 2 * 7 + 15 * 11) / 18)
    assert_allclose(found.upper - found.estimate, 1.959963985 * found.se)
    with pytest.raises(sc.DataError, match="rmst"):
        curve.mean()


def test_the_table_gives_the_incidence_and_counts_other_causes_apart():
    table = sc.cumulative_incidence(FORMULA, SIX)[2].table()
    assert table.events.tolist() == [1, 0, 0, 1, 0]
    assert table.competing.tolist() == [1, 0, 1, 0, 1]
    assert_allclose(table.estimate, np.array([3, 3, 3, 7, 7]) / 18)
    assert (table.lower < table.estimate).all()


def test_groups_compare_and_causes_may_be_text():
    data = SIX.assign(cause=SIX.cause.map({0: "alive", 1: "relapse", 2: "death"}))
    found = sc.cumulative_incidence("Surv(t, cause) ~ arm", data, censored="alive")
    assert_allclose(found["relapse"].cdf(1, versus="b").estimate, 1 / 3)
    assert "cause relapse" in repr(found)
    with pytest.raises(KeyError, match="'death', 'relapse'"):
        found["alive"]


def test_the_incidence_is_not_determined_past_a_gap():
    with pytest.warns(UserWarning, match="start="):
        found = sc.cumulative_incidence("Surv(a, t, cause) ~ 1", SIX.assign(a=[0, 0, 0, 2.5, 3, 3]))
    assert_allclose(found[1].cdf([2, 3]).estimate, [1 / 3, np.nan])


def test_gray_s_risk_sets_keep_those_with_a_competing_event():
    # With no censoring, a has 3, 2, 2 without cause 1 at its times 1, 3, 5; and b has 3, 3, 2.
    data = SIX.assign(cause=[1, 2, 2, 1, 2, 1], t=[1, 6, 2, 3, 7, 5])
    table = sc.gray_test("Surv(t, cause) ~ arm", data, cause=1).table()
    assert_allclose(table.observed, [1, 2])
    assert_allclose(table.expected["a"], 1 / 2 + 2 / 5 + 1 / 2)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(t, cause) ~ arm", {"cause": 0}, "not among the events"),
        ("Surv(a, t, cause) ~ arm", {"cause": 1}, "delayed entry"),
        ("Surv(t, cause) ~ arm", {"cause": 1, "weights": "a"}, "fractions"),
        ("Surv(t, none) ~ arm", {"cause": 1}, "no events"),
    ],
)
def test_gray_s_test_refuses_what_it_is_not_defined_for(formula, options, message):
    with pytest.raises(sc.DataError, match=message):
        sc.gray_test(formula, SIX.assign(a=0.5, none=0), **options)
