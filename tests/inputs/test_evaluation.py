"""Arithmetic, comparisons, dates and row filters."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.errors import DataError, DroppedRowsWarning
from survcpm.inputs.filters import filter_columns, select_rows
from survcpm.inputs.sample import grouped_sample, regression_sample

X = np.array([1.0, 2, 4, 8])
DATA = {"y": X, "x": X, "k": [0, 1, 2, 1], "arm": ["A", "B", "C", "A"]}


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x^2)", [1, 4, 16, 64]),
        ("I(2*x^2 + 1)", [3, 9, 33, 129]),
        ("I(-x^2)", [-1, -4, -16, -64]),
        ("I(x^-1)", [1, 0.5, 0.25, 0.125]),
        ("I((k + 1)^40)", [1, 2.0**40, 3.0**40, 2.0**40]),
        ("log2(x)", [0, 1, 2, 3]),
        ("log10(10^x)", X),
        ("np.log(exp(x))", X),
        ("log1p(x - 1)", np.log(X)),
        ("sqrt(abs(-x * x))", X),
        ("I(x > 1 & k == 1)", [0, 1, 0, 1]),
        ("I(x > 4 | k == 0 & arm == 'A')", [1, 0, 0, 1]),
        ("I(not x > 1 or arm != 'A')", [1, 1, 1, 0]),
        ("I(!(x > 1))", [1, 0, 0, 0]),
        ("I(2 <= x < 8)", [0, 1, 1, 0]),
        ("I(k in [0, 2])", [1, 0, 1, 0]),
        ("I(arm %in% c('A', 'C'))", [1, 0, 1, 1]),
        ("I(arm not in ('A', 'C'))", [0, 1, 0, 0]),
        ("I((x > 2) * (x - 2))", [0, 0, 2, 6]),
        ("I(x / 10 + 0.2 == 0.3)", [1, 0, 0, 0]),
        ("I(x / 10 + 0.2 > 0.3)", [0, 1, 1, 1]),
    ],
)
def test_expression_values(term, expected):
    assert_allclose(regression_sample(f"y ~ {term}", DATA).design.columns[0], expected, rtol=1e-14)


@pytest.mark.parametrize("term", ["log(k)", "I(log(k) > 0)", "sqrt(k - 1)", "I(1 / k)"])
def test_an_undefined_value_is_an_error_and_not_a_dropped_row(term):
    with pytest.raises(DataError, match=r"no finite value in 1 row \(0\)"):
        regression_sample(f"y ~ {term}", DATA)


def test_an_undefined_value_in_a_row_that_is_not_used_does_no_harm():
    assert len(regression_sample("y ~ log(k)", DATA, weights="k").labels) == 3


def test_a_comparison_with_a_missing_value_is_missing():
    with pytest.warns(DroppedRowsWarning, match="'status' in 1"):
        sample = grouped_sample("Surv(y, status == 2) ~ 1", DATA | {"status": [1, None, 2, 2]})
    assert_array_equal(sample.outcome.exact, [False, True, True])


def test_a_survivor_needs_no_cause_of_death():
    data = DATA | {"dead": [0, 1, 1, 1], "cause": [None, "cancer", "other", None]}
    with pytest.warns(DroppedRowsWarning):
        sample = grouped_sample("Surv(y, dead == 1 & cause == 'cancer') ~ 1", data)
    assert list(sample.dropped) == [3]
    assert_array_equal(sample.outcome.exact, [False, True, False])


@pytest.mark.parametrize(
    ("status", "condition", "message"),
    [
        (["Dead", "Alive"], "s == 'dead'", "never holds 'dead'. Did you mean 'Dead'"),
        (["Dead", "Alive"], "s != 'alive'", "'Alive', 'Dead'"),
        (["Dead", "Alive"], "s == 1", "never holds 1"),
        (["Dead", "dead "], "s == 'Dead'", "letter case or spaces"),
        (["Dead", "Alive"], "s > 'Alive'", "no order"),
        (["1", "?"], "s == 1", "also holds '\\?'"),
        ([1, 2], "s == 'Dead'", "holds 1, 2, not text"),
        ([1, 2], "not s", "used as a condition"),
    ],
)
def test_a_comparison_that_cannot_be_meant_is_refused(status, condition, message):
    with pytest.raises(DataError, match=message):
        select_rows(condition, {"s": status})


def test_an_ordered_categorical_compares_by_rank_in_new_data_too():
    grade = pd.Categorical(["low", "high", "mid", "low"], ["low", "mid", "high"], ordered=True)
    design = regression_sample("y ~ I(grade >= 'mid')", DATA | {"grade": grade}).design
    assert_array_equal(design.columns[0], [0, 1, 1, 0])
    assert_array_equal(design.encoder.encode({"grade": ["high", "low"]}).columns[0], [1, 0])


@pytest.mark.parametrize(
    "convert",
    [
        list,
        pd.to_datetime,
        lambda texts: pd.to_datetime(texts).tz_localize("Asia/Tokyo"),
        lambda texts: [datetime.date.fromisoformat(text) for text in texts],
    ],
)
def test_a_difference_of_dates_is_in_days(convert):
    data = {"a": convert(["2020-02-28", "2021-01-01"]), "b": convert(["2020-03-01", "2021-01-31"])}
    assert_array_equal(grouped_sample("Surv(b - a + 1, 1) ~ 1", data).outcome.low, [3, 31])
    assert_array_equal(select_rows("a > '2020-06-30'", data), [False, True])


def test_a_date_that_may_be_day_first_or_month_first_is_refused():
    with pytest.raises(DataError, match="day-first or month-first"):
        grouped_sample("Surv(b - a, 1) ~ 1", {"a": ["01/02/2020"], "b": ["03/04/2020"]})


def test_a_date_is_not_a_time():
    with pytest.raises(DataError, match="'a' holds dates"):
        grouped_sample("Surv(a, 1) ~ 1", {"a": pd.to_datetime(["2020-01-01"])})


def test_a_filter_leaves_out_rows_where_it_is_unknown():
    data = {"ITTFL": ["Y", "N", None, "Y"], "AGE": [70, 70, 70, 50]}
    assert_array_equal(select_rows('ITTFL != "N" and AGE >= 65', data), [1, 0, 0, 0])
    assert filter_columns('ITTFL != "N" and AGE >= 65') == ("ITTFL", "AGE")
