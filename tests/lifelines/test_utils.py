import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survcpm.lifelines import utils


def test_concordance_counts_pairs_and_refuses_what_has_none():
    assert utils.concordance_index([1, 2, 3], [1, 3, 3]) == pytest.approx(2.5 / 3)
    assert utils.concordance_index([1, 2, 3], [9, 1, 2], [0, 1, 1]) == 1
    with pytest.raises(ValueError, match="NaN"):
        utils.concordance_index([1, 2], [1, np.nan])
    with pytest.raises(ZeroDivisionError):
        utils.concordance_index([1, 2], [1, 2], [0, 0])


def test_percentiles_of_few_and_of_many_curves_agree():
    curves = pd.DataFrame(np.linspace(1, np.linspace(0, 0.9, 12), 5), index=[0, 1, 2, 4, 8])
    many = utils.qth_survival_times(0.5, curves)
    assert many.loc[0.5].tolist() == [utils.qth_survival_time(0.5, curves[c]) for c in curves]
    assert many.loc[0.5, [0, 11]].tolist() == [2, np.inf]


def test_event_tables_go_there_and_back():
    table = utils.survival_table_from_events([2, 2, 2, 5], [1, 1, 0, 1])
    assert_array_equal(utils.survival_events_from_table(table), [[2, 2, 5], [1, 0, 1], [2, 1, 1]])
    binned = utils.survival_table_from_events([2, 2, 2, 5], [1, 1, 0, 1], intervals=[0, 3, 6, 9])
    assert_array_equal(binned, [[3, 2, 1, 4], [1, 1, 0, 1], [0, 0, 0, 0]])
    groups, _, observed, _ = utils.group_survival_table_from_events(
        list("bab"), [1, 2, 3], [1, 0, 1]
    )
    assert list(groups) == ["b", "a"]
    assert observed.to_dict("list") == {"observed:b": [1, 0, 1], "observed:a": [0, 0, 0]}


def test_missing_and_late_ends_are_censored_at_the_fill_date():
    ends = ["03/01/2020", "", None, "01/03/2020", "ongoing"]
    found = utils.datetimes_to_durations(
        ["01/01/2020"] * 5, ends, "11/01/2020", dayfirst=True, na_values=["ongoing"]
    )
    assert_array_equal(found, [[2, 10, 10, 10, 10], [1, 0, 0, 0, 0]])
    zoned = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02"], utc=True))
    assert utils.datetimes_to_durations(zoned, [None, zoned[1]])[1].tolist() == [False, True]
    with pytest.raises(ValueError, match=r"1 row \(0\)"):
        utils.datetimes_to_durations([None], ["2020-01-01"])


def test_episodes_have_no_sliver_from_rounding():
    rows = utils.to_episodic_format(pd.DataFrame({"T": [2.1], "E": [True]}), "T", "E", None, 0.3)
    assert list(rows) == ["stop", "start", "E", "id"]
    assert rows["E"].tolist() == [False] * 6 + [True]


def test_changes_cut_rows_and_leave_gaps_and_earlier_events_alone():
    long = pd.DataFrame({"id": ["a", "a", "b"], "start": [2, 6, 0], "stop": [4, 9, 5], "E": 1})
    changes = pd.DataFrame({"id": "a", "t": [0, 3, 3, 7, 9], "dose": [1, 5, 2, 2, 8]})
    before = long.copy()
    rows = utils.add_covariate_to_timeline(long, changes, "id", "t", "E", add_enum=True)
    assert rows.fillna(-1).to_numpy().tolist() == [
        [2, 1, 3, "a", 0, 1],
        [3, 2, 4, "a", 1, 2],
        [6, 2, 9, "a", 1, 3],
        [0, -1, 5, "b", 1, 1],
    ]
    pd.testing.assert_frame_equal(long, before)
    none = utils.add_covariate_to_timeline(long, changes[:0], "id", "t", "E")
    assert none["stop"].tolist() == [4, 9, 5]


def test_an_event_matrix_becomes_running_totals():
    base = utils.to_long_format(pd.DataFrame({"id": [1, 2], "T": [5, 5], "E": [1, 0]}), "T")
    matrix = pd.DataFrame({"id": [1, 2], "moved": [2, np.nan]})
    changes = utils.covariates_from_event_matrix(matrix, "id")
    rows = utils.add_covariate_to_timeline(
        base, changes, "id", "duration", "E", cumulative_sum=True
    )
    assert rows["cumsum_moved"].tolist() == [0, 1, 0]


def test_a_column_in_both_frames_is_overwritten_or_summed():
    long = pd.DataFrame({"id": [1], "start": 0, "stop": 5, "E": 1, "x": 0.5})
    changes = pd.DataFrame({"id": 1, "t": [0, 2], "x": [1.0, 2.0]})
    for overwrite, values in [(True, [1, 2]), (False, [1.5, 2])]:
        rows = utils.add_covariate_to_timeline(long, changes, "id", "t", "E", overwrite=overwrite)
        assert rows["x"].tolist() == values


def test_folds_share_the_events_and_test_each_row_once():
    class Counter:
        def fit(self, df, duration_col, event_col):
            self.seen = set(df["T"])

        def score(self, df, scoring_method):
            assert self.seen | set(df["T"]) == set(range(9))
            return len(self.seen), df["E"].sum()

    frame = pd.DataFrame({"T": range(9), "E": [1, 1, 1] + [0] * 6}, index=[0] * 9)
    assert utils.k_fold_cross_validation(Counter(), frame, "T", "E", k=3, seed=1) == [(6, 1)] * 3


def test_long_format_keeps_the_name_of_the_columns():
    wide = pd.DataFrame({"T": [2], "E": [1]}).rename_axis(columns="variable")
    assert utils.to_long_format(wide, "T").columns.name == "variable"
