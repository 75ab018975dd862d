"""The four kinds of outcome, and the coding faults that users report."""

import numpy as np
import pandas as pd
import pytest
from numpy import inf
from numpy.testing import assert_array_equal

from survcpm.errors import DataError, DroppedRowsWarning
from survcpm.inputs.sample import grouped_sample, regression_sample

DAYS = [4, 0, 7, 2]


def outcome(left, **columns):
    return grouped_sample(f"{left} ~ 1", columns).outcome


@pytest.mark.parametrize(
    ("event", "values"),
    [
        ("s", [1, 0, 1, 0]),
        ("s", [1.0, 0.0, 1.0, 0.0]),
        ("s", [True, False, True, False]),
        ("s", ["1", "0", "1", "0"]),
        ("s", pd.Categorical([1, 0, 1, 0], [1, 0])),
        ("event=s", [1, 0, 1, 0]),
        ("s == 2", [2, 1, 2, 1]),
        ("s == 0", [0, 1, 0, 2]),
        ("s == 'Dead'", ["Dead", "Alive", "Dead", "Lost"]),
    ],
)
def test_ways_to_write_the_event(event, values):
    found = outcome(f"Surv(days, {event})", days=DAYS, s=values)
    assert_array_equal(found.exact, np.array([True, False, True, False]), strict=True)
    assert_array_equal(found.low, DAYS)


@pytest.mark.parametrize(
    ("values", "fix"),
    [
        ([1, 2, 2, 1], "status == 2"),
        ([0, 1, 2, 1], "status == 1"),
        ([0, 1, -1, 1], "status == 1"),
        ([0, 1, 0.5, 1], "status == 1"),
        (["Dead", "Alive", "Lost", "Dead"], "status == 'Dead'"),
    ],
)
def test_event_codes_other_than_0_and_1_are_refused_with_the_comparison_to_write(values, fix):
    with pytest.raises(DataError, match=rf"'status' holds .* Surv\(days, {fix}\)"):
        outcome("Surv(days, status)", days=DAYS, status=values)


@pytest.mark.parametrize("name", ["CNSR", "censor", "Censored"])
def test_a_bare_censoring_flag_is_refused(name):
    with pytest.raises(DataError, match=rf"Surv\(days, {name} == 0\)"):
        outcome(f"Surv(days, {name})", days=DAYS, **{name: [0, 1, 0, 1]})


def test_one_minus_a_flag_with_two_censoring_reasons_is_refused():
    with pytest.raises(DataError, match="1 - CNSR holds -1, 0, 1"):
        outcome("Surv(days, 1 - CNSR)", days=DAYS, CNSR=[0, 1, 2, 0])


@pytest.mark.parametrize(("bad", "word"), [(-3, "negative"), (inf, "infinite"), ("?", "not a num")])
def test_a_bad_time_is_named_by_column_and_row_label(bad, word):
    frame = pd.DataFrame({"days": [1, bad, 2], "dead": 1}, index=[14, 87, 3])
    with pytest.raises(DataError, match=rf"'days' is {word}.* in 1 row \(87\)"):
        grouped_sample("Surv(days, dead) ~ 1", frame)


@pytest.mark.parametrize(("joined", "days"), [(5, 5), (6, 5), (0.3, 0.1 + 0.2), (0, 0)])
def test_entry_must_come_before_exit(joined, days):
    with pytest.raises(DataError, match=r"'joined' is not before 'days' in 1 row \(1\)"):
        outcome("Surv(joined, days, 1)", joined=[0, joined], days=[1, days])


@pytest.mark.parametrize(("joined", "days"), [(1e15, 1e15 + 1), (1e-20, 2e-20)])
def test_units_do_not_make_entry_and_exit_equal(joined, days):
    assert_array_equal(outcome("Surv(a, b, 1)", a=[joined], b=[days]).entry, [joined])


@pytest.mark.parametrize(
    ("left", "message"),
    [
        ("Surv(days, none)", "'none' shows no event"),
        ("same", "'same' is 0.3.* in every row"),
        ("Surv(same, 1)", "in every row"),
        ("days > 99", "is False in every row"),
        ("Interval(days, unknown)", "same side"),
        ("Interval(unknown, days)", "same side"),
    ],
)
def test_only_a_regression_needs_events_and_two_values(left, message):
    data = {"days": DAYS, "none": [0] * 4, "same": [0.3, 0.1 + 0.2] * 2, "unknown": [None] * 4}
    assert len(grouped_sample(f"{left} ~ 1", data).labels) == 4
    with pytest.raises(DataError, match=message):
        regression_sample(f"{left} ~ 1", data)


def test_an_ordered_outcome_is_coded_by_the_levels_that_occur():
    grade = pd.Categorical(["severe", "none"], ["none", "mild", "severe"], ordered=True)
    found = outcome("grade", grade=grade)
    assert found.levels == ("none", "severe")
    assert_array_equal(found.low, [1, 0])


def test_text_is_an_outcome_only_with_two_values():
    assert outcome("y", y=["yes", "no", "yes"]).levels == ("no", "yes")
    assert outcome("y", y=[True, False]).levels == (False, True)
    assert_array_equal(outcome("y", y=["10", "-9"]).low, [10, -9])
    with pytest.raises(DataError, match="'grade' holds text with no order"):
        outcome("grade", grade=["severe", "none", "mild"])
    with pytest.raises(DataError, match="letter case"):
        outcome("y", y=["yes", "Yes"])
    with pytest.raises(DataError, match=r"Assay\(\)"):
        outcome("y", y=["1", "2", "<0.5"])


def test_interval_bounds_are_open_where_missing_or_infinite():
    low, high = [None, -inf, -2, 0.3, 4, 5, None], [1, 2, 3, 0.1 + 0.2, None, inf, None]
    with pytest.warns(DroppedRowsWarning, match=r"1 row \(6\)"):
        found = outcome("Interval(low, high)", low=low, high=high)
    assert_array_equal(found.low, [-inf, -inf, -2, 0.3, 4, 5])
    assert_array_equal(found.high, [1, 2, 3, 0.3, inf, inf])
    assert_array_equal(found.exact, [0, 0, 0, 1, 0, 0])


def test_intervals_that_are_exact_or_right_censored_need_no_upper_bound():
    assert outcome("Interval(low, high)", low=[1, 2], high=[1, None]).high is None


@pytest.mark.parametrize(("low", "high"), [(9, 3), (inf, inf), (-inf, -inf)])
def test_a_reversed_interval_is_refused(low, high):
    with pytest.raises(DataError, match=r"'clear' is not below 'seen' in 1 row \(1\)"):
        outcome("Interval(clear, seen)", clear=[0, low], seen=[1, high])


def test_an_open_lower_bound_rises_to_the_entry_and_a_stated_one_does_not():
    left = "Interval(low, high, entry=start)"
    assert_array_equal(outcome(left, low=[None, 0, 3], high=[5] * 3, start=2).low, [2, 2, 3])
    with pytest.raises(DataError, match="'start' is after 'low'"):
        outcome(left, low=[1], high=[5], start=2)
    with pytest.raises(DataError, match="'start' is not before 'high'"):
        outcome(left, low=[2], high=[2], start=2)


def test_an_assay_reads_several_limits_among_numbers():
    found = outcome("Assay(y)", y=["<0.5", 1.5, " > 100", "-2", "< 1e-1"])
    assert_array_equal(found.low, [-inf, 1.5, 100, -2, -inf])
    assert_array_equal(found.high, [0.5, 1.5, inf, -2, 0.1])
    assert_array_equal(found.exact, [0, 1, 0, 1, 0])


@pytest.mark.parametrize("entry", ["<LOD", "BLQ", "<=0.5", "0,5", "<", "<inf"])
def test_an_assay_refuses_any_other_text(entry):
    with pytest.raises(DataError, match=rf"1 row \(1\): '{entry}'"):
        outcome("Assay(y)", y=["1", entry])


def test_competing_causes_take_any_codes():
    data = {"days": DAYS, "cause": ["relapse", "alive", "death", "relapse"]}
    sample = grouped_sample("Surv(days, cause) ~ 1", data, censored="alive")
    assert sample.causes.labels == ("alive", "death", "relapse")
    assert_array_equal(sample.causes.codes, [2, 0, 1, 2])
    assert_array_equal(sample.outcome.exact, [1, 0, 1, 1])
    with pytest.raises(DataError, match="never holds 0"):
        grouped_sample("Surv(days, cause) ~ 1", data, censored=0)
    uncensored = grouped_sample("Surv(days, cause) ~ 1", data | {"cause": [1, 2] * 2}, censored=0)
    assert uncensored.outcome.exact.all()
