"""Curves and tests by group against stored values, each of which names its source.

The small invented tables each hold a trap that has caught users of other packages.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

CASES = json.loads(Path(__file__).with_name("group_references.json").read_text("utf-8"))
PLAIN, BY_ARM = "Surv(days, dead) ~ 1", "Surv(days, dead) ~ arm"
LATE = "Surv(joined, days, dead) ~ 1"


def table(name):
    return pd.DataFrame(CASES[name]["data"])


def assert_stored(name, *values):
    expected = np.array(CASES[name]["expect"], dtype=float)
    assert_allclose(np.concatenate([np.ravel(part) for part in values]), expected, rtol=1e-9)


def heights(curve, times=(6, 12, 20)):
    return curve.survival(times).estimate


def curve_of(name, formula=PLAIN, **options):
    return sc.kaplan_meier(formula, table(name), **options)


@pytest.mark.parametrize(
    ("name", "formula", "weights", "times"),
    [
        ("cnsr_comparison", "Surv(AVAL, CNSR == 0) ~ TRTP", None, [6, 12, 20]),
        ("event_at_zero_curve", PLAIN, None, [0, 6, 12]),
        ("fractional_weights_curve", PLAIN, "copies", [6, 12, 20]),
        ("entry_tie_curve", LATE, None, [6, 12, 20]),
        ("near_ties_curve", "Surv(age_out - age_in, dead) ~ 1", None, [0.35, 0.55, 0.75]),
    ],
)
def test_a_trap_gives_the_right_curve(name, formula, weights, times):
    assert_stored(name, heights(curve_of(name, formula, weights=weights), times))


@pytest.mark.parametrize(
    ("name", "formula", "weights", "column"),
    [
        ("extra_code_refused", "Surv(days, pt_status) ~ 1", None, "pt_status"),
        ("cnsr_refused", "Surv(AVAL, CNSR) ~ TRTP", None, "CNSR"),
        ("negative_time", PLAIN, None, "days"),
        ("negative_weight", PLAIN, "copies", "copies"),
        ("entry_equals_exit", LATE, None, "joined"),
    ],
)
def test_data_that_cannot_mean_one_thing_are_refused_by_column(name, formula, weights, column):
    with pytest.raises(sc.DataError, match=column):
        curve_of(name, formula, weights=weights)


def test_rows_with_a_missing_group_or_status_are_left_out():
    with pytest.warns(sc.DroppedRowsWarning, match="arm"):
        test = sc.logrank(BY_ARM, table("missing_group"))
    with pytest.warns(sc.DroppedRowsWarning, match="pt_status"):
        curve = curve_of("missing_status_comparison", "Surv(days, pt_status == 2) ~ 1")
    assert_stored("missing_group", test.statistic, test.df)
    assert_stored("missing_status_comparison", heights(curve))


def test_without_events_a_curve_stays_at_one_and_a_group_can_still_be_tested():
    curve = curve_of("no_events_curve")
    assert_stored("no_events_curve", heights(curve, [3, 28]), curve.median().estimate)
    name = "all_censored_group"
    curve, test = curve_of(name, BY_ARM), sc.logrank(BY_ARM, table(name))
    assert_stored(name, heights(curve), curve.median().estimate, test.statistic)


def test_an_event_at_zero_does_not_shift_the_log_rank_weights():
    name = "event_at_zero_weighted_logrank"
    assert_stored(name, sc.logrank(BY_ARM, table(name), rho=1).statistic)


def test_the_unit_of_time_does_not_matter():
    curve = curve_of("tiny_times_curve", "Surv(days * 1e-9, dead) ~ 1")
    area = curve.rmst(20.5e-9).estimate
    assert_stored("tiny_times_curve", curve.median().estimate * 1e9, area * 1e9)
    data = table("timedelta_times").assign(days=lambda d: pd.to_timedelta(d.hours, unit="h"))
    curve = sc.kaplan_meier(PLAIN, data)
    assert_stored("timedelta_times", heights(curve), curve.rmst(20).estimate)


def test_medians_and_restricted_means_of_small_samples():
    assert_stored("median_on_a_flat", curve_of("median_on_a_flat").median().estimate)
    limits = curve_of("median_limits").median()[["estimate", "lower", "upper"]]
    assert_stored("median_limits", limits)
    assert_stored("rmst_error", curve_of("rmst_error").rmst(20)[["estimate", "se"]])


def test_rows_are_not_at_risk_before_they_enter():
    name = "at_risk_late_entry"
    assert_stored(name, curve_of(name, LATE).at_risk([3.5, 8.5, 20.5]).estimate)
    curve = sc.kaplan_meier("Surv(start, stop, event) ~ 1", sc.datasets.heart())
    assert_stored("delayed_entry_kaplan_meier", curve.survival([21, 69])[["estimate", "se"]])


def test_incidence_keeps_tied_events_and_those_at_zero():
    found = sc.cumulative_incidence("Surv(days, cause) ~ 1", table("incidence_with_ties"))
    assert_stored("incidence_with_ties", found[1].cdf([0, 2, 5]).estimate)


def test_competing_risks_in_a_real_cohort():
    formula, data = "Surv(time, cause) ~ arm", sc.datasets.mgus2()
    found = sc.cumulative_incidence(formula, data)[1].cdf([60, 180])
    assert_stored("aalen_johansen", found.estimate)
    assert_stored("gray", sc.gray_test(formula, data, cause=1).statistic)
