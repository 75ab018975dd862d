"""Printed results and messages say what the numbers are, to someone who comes from R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import survcpm as sc
from survcpm.inputs.messages import suggest
from survcpm.results.text import with_limits

VETERAN = sc.datasets.veteran().assign(old=lambda d: np.where(d["age"] > 60, "yes", "no"))


def cox(right):
    return sc.cox(f"Surv(time, event) ~ {right}", VETERAN, method="efron")


@pytest.mark.parametrize(
    ("right", "term", "words", "a", "b"),
    [
        ("arm + arm:karno", "arm[test]:karno", "per 1 within test", ("test", 1), ("test", 0)),
        (
            "old + arm:old",
            "arm[T.test]:old[yes]",
            "test vs standard within yes",
            ("test", "yes"),
            ("standard", "yes"),
        ),
        (
            "arm:old",
            "arm[test]:old[yes]",
            "(test, yes) vs (standard, no)",
            ("test", "yes"),
            ("standard", "no"),
        ),
    ],
)
def test_a_nested_effect_is_described_as_the_contrast_that_it_is(right, term, words, a, b):
    fit, names = cox(right), ["arm", right.rpartition(":")[2]]
    assert fit.effects().attrs["comparisons"][term] == words
    contrast = fit.contrast(*(dict(zip(names, own, strict=True)) for own in (a, b)))
    assert_allclose(np.exp(contrast["estimate"]), fit.effects().loc[term, "estimate"])


def test_a_ratio_of_ratios_is_an_interaction():
    assert (
        cox("arm * old").effects().attrs["comparisons"]["arm[T.test]:old[T.yes]"] == "interaction"
    )


def test_a_slope_in_each_arm_takes_a_unit():
    fit = cox("arm + arm:karno")
    ratio = fit.effects(per={"karno": 10}).loc["arm[test]:karno", "estimate"]
    assert_allclose(ratio, np.exp(10 * fit.params["arm[test]:karno"]))


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((1.0000105, 0.999939, 1.000082), ["1.00001", "0.99994 to 1.00008"]),
        ((1.0183, 1.0024, 1.0347), ["1.018", "1.002 to 1.035"]),
        ((2.1616, 1.3178, 3.5457), ["2.16", "1.32 to 3.55"]),
        ((-250.04, -250.31, -249.77), ["-250.04", "-250.31 to -249.77"]),
        ((np.inf, np.nan, np.nan), ["inf", "NE"]),
        ((0.0, -1.5, 1.5), ["0", "-1.50 to 1.50"]),
    ],
)
def test_limits_have_the_digits_that_tell_them_apart(values, texts):
    assert with_limits(*values) == texts


def test_a_summary_says_when_its_coefficient_is_not_the_log_of_its_ratio():
    formula = "Surv(time, event) ~ karno"
    assert "divided by exp(log_scale)" in repr(sc.aft(formula, VETERAN, baseline="log").summary())
    assert "minus the log hazard" in repr(sc.cpm(formula, VETERAN, link="loglog").summary())
    assert "Coef. is" not in repr(cox("karno").summary())


def test_one_cause_counts_its_own_events_apart_from_the_competing_ones():
    rows = {"t": [1, 2, 3, 4, 5, 6, 7], "cause": [1, 2, 0, 1, 2, 2, 0], "arm": list("abababa")}
    formula = "Surv(t, cause) ~ arm"
    incidence = sc.cumulative_incidence(formula, rows)
    assert "5 events, 2 censored" in repr(incidence)
    for result in (incidence[1], sc.gray_test(formula, rows, 1)):
        assert "2 events (cause = 1), 3 competing events, 2 censored" in repr(result)


def test_a_variable_names_its_term():
    fit = cox("log(karno) + rcs(age, 3)")
    by_term = fit.effects_by_period([60], "rcs(age, 3)")
    assert_frame_equal(fit.effects_by_period([60], "age"), by_term)
    assert_frame_equal(fit.effects_by_period([60], "rcs(age, 3)[2]"), by_term)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("Surv(time, event) ~ pspline(age)", r"Write rcs\(x, 4\)"),
        ("Surv(time, event) ~ relevel(arm, ref='test')", "reference="),
        ("Surv(time, event) ~ age + frailty(site)", r"\(1 \| id\)"),
        ("factor(karno) ~ age", "ordinal as it is"),
        ("Surv(time, time, type='interval2') ~ age", r"Interval\(low, high\)"),
    ],
)
def test_what_r_would_take_is_answered_with_what_to_write(formula, words):
    with pytest.raises(sc.FormulaError, match=words):
        sc.cpm(formula, VETERAN)


def test_three_status_codes_are_not_guessed_at():
    with pytest.raises(sc.DataError, match=r"Surv\(t, s == 1\) or Surv\(t, s == 2\)"):
        sc.kaplan_meier("Surv(t, s) ~ 1", {"t": [1, 2, 3], "s": [0, 1, 2]})


def test_only_a_near_name_is_suggested():
    assert not suggest("is.na", ["sin", "cos"])
    assert suggest("age", ["sex", "age_at_entry"]) == " Did you mean 'age_at_entry'?"


def test_arms_coded_as_numbers_are_called_arms_in_a_report():
    report = sc.trial_report(VETERAN, arm="trt", reference=1, time="time", event="event")
    assert "Arm 2 versus Arm 1" in repr(report)
    assert "Differences are from Arm 1" in report.to_html()


def test_years_and_ranges_have_no_thousands_separator():
    rows = VETERAN.assign(year=2020 - VETERAN["age"], hours=24 * VETERAN["time"])
    fit = sc.cox("Surv(hours, event) ~ rcs(year, 3)", rows)
    assert fit.effects().attrs["comparisons"] == {"rcs(year, 3)": "1969 vs 1954"}
    assert fit.effects_by_period([1000, 2000]).index[1][1] == "(1000, 2000]"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sc.cox("Surv(event, time) ~ age", VETERAN), "comes last in Surv.., after the"),
        (lambda: cox("age").partial_effect("age", at=[40, 50]), r"at=\{'age': "),
        (lambda: cox("age").partial_effect("age", reference="old"), "is text"),
        (lambda: cox("age").effects_by_period([60], [["age"]]), "no term"),
    ],
)
def test_a_slip_in_a_call_is_named(call, words):
    with pytest.raises(sc.DataError, match=words):
        call()
