from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

import survcpm as sc
from survcpm.results.frames import column_of, frame_of, index_of, tiled

LABELS = [
    ("a", "b"),
    (1, 2),
    (1.0, 2.0),
    (False, True),
    (1, "b"),
    ((1, 2), (3, 4)),
    tuple(pd.to_datetime(["2020-01-01", "2021-01-01"])),
    tuple(pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True)),
    tuple(pd.to_timedelta([1, 2], "D")),
]


@pytest.mark.parametrize("labels", LABELS)
def test_a_frame_equals_that_of_pandas_constructor(labels):
    groups, numbers = pd.Index(labels, tupleize_cols=False), np.arange(8.0).reshape(2, 4)
    at = np.array(["low", "high"], dtype=object)
    parts = [column_of(index_of(labels)).repeat(2), tiled(at, 2), numbers.copy()]

    expected = {"group": groups.repeat(2), "at": np.tile(at, 2), "x": numbers[0], "y": numbers[1]}
    assert_frame_equal(frame_of(index_of(tuple(expected)), parts), pd.DataFrame(expected))


def test_equal_labels_of_other_types_keep_their_own_index():
    for labels in [(0, 1), (False, True), (0.0, 1.0)]:
        assert_index_equal(index_of(labels), pd.Index(labels), exact=True)


def test_changing_a_readout_changes_no_later_one():
    data = {"t": [1.0, 2, 3, 4], "e": [1, 1, 1, 0], "g": list("abab")}
    curves = sc.kaplan_meier("Surv(t, e) ~ g", data)
    for read in (lambda: curves.survival([1, 2]), curves.median, curves.table):
        first = read()
        expected = first.copy(deep=True)
        first.iloc[:, 1:], first.loc[:, "group"] = -1.0, "z"
        first.columns.name = first.index.name = "changed"
        first["added"] = 1
        assert_frame_equal(read(), expected)


def test_writing_into_the_labels_of_one_result_renames_no_later_one():
    data = {"t": [1.0, 2, 3, 4], "e": [1, 1, 1, 0], "g": list("abab")}
    curves = sc.kaplan_meier("Surv(t, e) ~ g", data)
    with suppress(ValueError):  # pandas 3 refuses; pandas 2 allows it, and scripts do it.
        curves.median().columns.values[2] = curves.groups.values[0] = "renamed"

    later = sc.kaplan_meier("Surv(t, e) ~ g", data).median()
    assert later.columns[2] == "estimate"
    assert later["group"].tolist() == ["a", "b"]


def test_equal_moments_keep_their_own_time_zone():
    moment = pd.Timestamp("2020-01-01", tz="UTC")
    for labels in [(moment,), (moment.tz_convert("+02:00"),)]:
        assert index_of(labels).dtype == pd.Index(labels).dtype
