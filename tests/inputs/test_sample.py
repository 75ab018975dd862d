"""Which rows are used, their weights, and their groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survcpm.errors import DataError, DroppedRowsWarning, FormulaError
from survcpm.inputs.sample import grouped_sample, regression_sample

TRIAL = pd.DataFrame(
    {
        "y": [3.0, 1, 4, 1, 5, 9],
        "age": [50, np.nan, 61, 70, np.nan, 44],
        "arm": ["B", "A", "C", "A", "B", "A"],
        "sex": ["M", "F", "F", "M", "M", "F"],
        "dose": [10, 2, 2, 10, 2, 2],
        "w": [1, 2, 0, 3, 0, 1],
        "unused": None,
    },
    index=[7, 7, 5, 3, 2, 9],
)


def test_missing_rows_are_left_out_by_label_with_a_warning_at_the_callers_line():
    with pytest.warns(DroppedRowsWarning, match=r"2 rows \(7, 2\) of 6: 'age' in 2") as issued:
        sample = regression_sample("y ~ log(age)", TRIAL)
    assert issued[0].filename == __file__
    assert list(sample.dropped) == [7, 2]
    assert list(sample.labels) == [7, 5, 3, 9]


def test_missing_rows_can_be_an_error():
    with pytest.raises(DataError, match="'age' in 2"):
        regression_sample("y ~ age", TRIAL, missing="raise")
    with pytest.raises(DataError, match=r"'unused' in 6.*no row is complete"):
        regression_sample("y ~ unused", TRIAL)
    with pytest.raises(ValueError, match="'drop' or 'raise'"):
        regression_sample("y ~ age", TRIAL, missing="omit")


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("strata(age)", {}),
        ("offset(age)", {}),
        ("1", {"weights": "age"}),
        ("1", {"cluster": "age"}),
    ],
)
def test_every_column_that_is_used_can_drop_a_row(right, options):
    with pytest.warns(DroppedRowsWarning, match="'age'"):
        assert list(regression_sample(f"y ~ {right}", TRIAL, **options).dropped) == [7, 2]


def test_a_row_with_no_group_is_in_none():
    with pytest.warns(DroppedRowsWarning, match="'arm'"):
        groups = grouped_sample("y ~ arm", {"y": [1, 2, 3], "arm": ["A", None, "B"]}).groups
    assert (groups.labels, list(groups.codes)) == (("A", "B"), [0, 1])


def test_zero_weights_remove_rows_and_their_levels_without_counting_as_dropped():
    with pytest.warns(DroppedRowsWarning, match=r"1 row \(7\)"):
        sample = regression_sample("y ~ arm + age", TRIAL, weights="w")
    assert (list(sample.dropped), sample.n_zero_weight) == ([7], 2)
    assert sample.design.encoder.levels == {"arm": ("A", "B")}
    assert_array_equal(sample.weights, [1, 3, 1])
    assert sample.whole_weights


def test_fractional_weights_are_flagged():
    assert not regression_sample("y ~ 1", TRIAL.assign(w=0.5), weights="w").whole_weights


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -2], r"negative in 1 row \(1\)"), ([1, np.inf], "infinite"), ([0, 0], "0 in every row")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(DataError, match=f"'copies' is {message}"):
        grouped_sample("y ~ 1", {"y": [1, 2], "copies": weights}, weights="copies")


def test_weights_are_named_and_not_passed():
    with pytest.raises(FormulaError, match="name of a column"):
        regression_sample("y ~ 1", TRIAL, weights=TRIAL.w)


@pytest.mark.parametrize(
    ("right", "labels", "codes"),
    [
        ("1", ("all",), [0] * 6),
        ("dose", (2, 10), [1, 0, 0, 1, 0, 0]),
        ("I(y > 3)", (False, True), [0, 0, 1, 0, 1, 1]),
        ("C(arm, reference='B')", ("B", "A", "C"), [0, 1, 2, 1, 0, 1]),
        ("sex * dose", ("sex=F, dose=2", "sex=M, dose=2", "sex=M, dose=10"), [2, 0, 0, 2, 1, 0]),
    ],
)
def test_groups_are_the_combinations_that_occur(right, labels, codes):
    sample = grouped_sample(f"y ~ {right}", TRIAL)
    assert (sample.groups.labels, list(sample.groups.codes)) == (labels, codes)
    assert sample.design.columns == ()


def test_strata_are_not_groups():
    sample = grouped_sample("y ~ sex + strata(arm) + strata(dose)", TRIAL)
    assert sample.groups.labels == ("F", "M")
    assert sample.strata.labels[:2] == ("arm=A, dose=2", "arm=A, dose=10")


def test_rounding_noise_makes_no_group():
    assert grouped_sample("y ~ x", {"y": [1, 2], "x": [0.3, 0.1 + 0.2]}).groups.labels == (0.3,)


def test_a_spline_is_no_group():
    with pytest.raises(FormulaError, match="names groups"):
        grouped_sample("y ~ rcs(y, 3)", TRIAL)


def test_letter_case_tells_cluster_identifiers_apart_and_spaces_do_not():
    data = {"y": [1, 2], "id": ["aB", "Ab"]}
    assert len(regression_sample("y ~ 1", data, cluster="id").clusters.labels) == 2
    with pytest.raises(DataError, match="spaces"):
        regression_sample("y ~ 1", data | {"id": ["aB", "aB "]}, cluster="id")
