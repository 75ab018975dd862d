import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.lifelines import KaplanMeierFitter
from survcpm.lifelines.exceptions import ApproximationWarning, StatError, StatisticalWarning
from survcpm.lifelines.utils import median_survival_times, restricted_mean_survival_time

rows = st.lists(st.tuples(st.integers(-2, 9), st.booleans(), st.integers(1, 3)), min_size=1)


def test_tables_follow_the_hand_calculation():
    # 2: 1 of 5; 4: 1 of 4; 7: 1 of 2. Greenwood's sum at 4 is 1/20 + 1/12.
    kmf = KaplanMeierFitter().fit([7, 4, 2, 9, 4], [1, 0, 1, 0, 1])
    assert_allclose(kmf.survival_function_["KM_estimate"], [1, 0.8, 0.6, 0.3, 0.3])
    assert kmf.survival_function_.index.name == "timeline"
    assert kmf.event_table.loc[4].to_dict() == {
        "removed": 2, "observed": 1, "censored": 1, "entrance": 0, "at_risk": 4,
    }  # fmt: skip
    power = np.exp(1.959963984540054 * np.sqrt(2 / 15) / -np.log(0.6))
    assert_allclose(kmf.confidence_interval_.loc[4], [0.6**power, 0.6 ** (1 / power)])
    assert list(kmf.confidence_interval_) == ["KM_estimate_lower_0.95", "KM_estimate_upper_0.95"]
    assert kmf.predict([5]) == pytest.approx(0.6)
    assert kmf.predict(3, interpolate=True) == pytest.approx(0.7)
    assert kmf.median_survival_time_ == 7
    assert median_survival_times(kmf.confidence_interval_).loc[0.5].tolist() == [2, np.inf]


@given(rows)
@settings(derandomize=True, max_examples=40, deadline=None)
def test_weights_equal_repeated_rows_and_native_agrees(data):
    times, events, weights = map(np.array, zip(*data, strict=True))
    weighted = KaplanMeierFitter().fit(times, events, weights=weights)
    repeated = KaplanMeierFitter().fit(times.repeat(weights), events.repeat(weights))
    for name in ("survival_function_", "confidence_interval_", "event_table"):
        pd.testing.assert_frame_equal(getattr(weighted, name), getattr(repeated, name))
    native = weighted.native_.survival(weighted.timeline, intervals=False)["estimate"]
    assert_allclose(native, weighted.survival_function_.iloc[:, 0], atol=1e-7)


def test_median_is_not_lost_to_rounding():
    for n in range(2, 80, 2):
        kmf = KaplanMeierFitter().fit(np.arange(1, n + 1))
        assert kmf.median_survival_time_ == median_survival_times(kmf.survival_function_) == n / 2


def test_event_codes_other_than_zero_and_one_are_refused():
    with pytest.raises(ValueError, match=r"E == 2 or E > 0"):
        KaplanMeierFitter().fit([1, 2, 3, 4], [2, 1, 2, 1])
    kmf = KaplanMeierFitter().fit([1, 2, 3, 4], np.array([2, 1, 2, 1]) == 2)
    assert kmf.predict(4) == pytest.approx(0.375)


@pytest.mark.parametrize("wrap", [lambda days: days, pd.Series, list, np.array])
def test_timedeltas_need_a_unit(wrap):
    with pytest.raises(TypeError, match="unit"):
        KaplanMeierFitter().fit(wrap(pd.to_timedelta([1, 2, 3], unit="D")))


def test_series_in_another_order_are_refused_and_unrelated_labels_pair_by_position():
    times = pd.Series([1, 2, 3])
    with pytest.raises(ValueError, match="different order"):
        KaplanMeierFitter().fit(times, pd.Series([0, 1, 1], index=[2, 1, 0]))
    assert KaplanMeierFitter().fit(times, pd.Series([0, 1, 1], index=[7, 8, 9])).predict(1) == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"weights": [1, -1, 1]}, ValueError, r"negative in 1 row \(1\)"),
        ({"event_observed": [1, None, 0]}, TypeError, "NaNs"),
        ({"event_observed": pd.array([True, None, False])}, TypeError, "NaNs"),
        ({"event_observed": ["dead", "alive", "dead"]}, ValueError, "not a number"),
        ({"event_observed": [1, 0]}, ValueError, "length 3"),
        ({"entry": [0, 3, 0]}, ValueError, "after the duration"),
        ({"entry": [0, 2, 0]}, ValueError, "at the time of entry"),
        ({"alpha": 95}, ValueError, "alpha"),
        ({"ci_labels": ["one"]}, ValueError, "length 2"),
    ],
)
def test_bad_input_is_refused_and_the_previous_fit_stands(arguments, error, message):
    kmf = KaplanMeierFitter().fit([5, 6])
    with pytest.raises(error, match=message):
        kmf.fit([1, 2, 3], **arguments)
    assert_array_equal(kmf.timeline, [0, 5, 6])


def test_columns_of_any_shape_give_one_fit():
    for times in (np.array([[1], [2]]), pd.DataFrame({"t": [1, 2]}), pd.array([1, 2]), range(1, 3)):
        assert KaplanMeierFitter().fit(times).predict(1) == 0.5
    with pytest.warns(UserWarning, match="convert"):
        assert KaplanMeierFitter().fit(pd.Series([1, 2], dtype=object)).predict(1) == 0.5


def test_a_row_is_at_risk_only_after_its_entry():
    # The row that enters at 2 is not at risk at 2, and the one censored on entry never is.
    kmf = KaplanMeierFitter().fit([2, 3, 4, 3], [1, 1, 1, 0], entry=[0, 0, 2, 3])
    assert_allclose(kmf.predict([2, 3]), [1 / 2, 1 / 4])
    assert_allclose(kmf.native_.survival([2, 3])["estimate"], [1 / 2, 1 / 4])
    at_origin = KaplanMeierFitter().fit([0, 2, 3], entry=[0, 0, 1])
    assert at_origin.predict(0) == at_origin.native_.survival(0)["estimate"][0] == 0.5


def test_an_emptied_risk_set_is_an_error_early_and_a_warning_late():
    with pytest.raises(StatError, match="at risk at 1"):
        KaplanMeierFitter().fit([1, 3, 4, 5], entry=[0, 2, 2, 2])
    with pytest.warns(StatisticalWarning, match="at risk at 4"):
        KaplanMeierFitter().fit([1, 2, 3, 4, 9], entry=[0, 0, 0, 0, 7])


def test_fractional_weights_warn():
    with pytest.warns(StatisticalWarning, match="not integers"):
        kmf = KaplanMeierFitter().fit([1, 2], weights=[0.5, 1])
    assert kmf.event_table["at_risk"].tolist() == [1.5, 1.5, 1.0]


def test_restricted_mean_comes_with_the_variance_of_its_estimate():
    kmf = KaplanMeierFitter().fit([1, 2, 3, 4])
    assert_allclose(restricted_mean_survival_time(kmf, 4, True), [2.5, 0.3125])
    with pytest.raises(ValueError, match="no variance"):
        restricted_mean_survival_time(kmf.survival_function_, 4, return_variance=True)
    with pytest.warns(ApproximationWarning):
        assert restricted_mean_survival_time(kmf.survival_function_) == pytest.approx(2.0)
    assert restricted_mean_survival_time(KaplanMeierFitter().fit([1, 2], [1, 0])) == np.inf


def test_left_censoring_reverses_time_and_keeps_the_limits_in_order():
    # From the top: 1 of 4 at 4, then 1 of 2 at 2; the row under 3 has left by then.
    kmf = KaplanMeierFitter().fit_left_censoring([1, 2, 3, 4], [1, 1, 0, 1])
    assert_allclose(kmf.cumulative_density_.iloc[:, 0], [0, 3 / 8, 3 / 4, 3 / 4, 1])
    assert_allclose(kmf.native_.cdf([1, 2], intervals=False)["estimate"], [3 / 8, 3 / 4])
    lower, upper = kmf.confidence_interval_.loc[2]
    assert lower < 1 / 4 < upper
    complete = KaplanMeierFitter().fit_left_censoring([1, 2, 3, 4])
    assert_allclose(restricted_mean_survival_time(complete, 4, True), [2.5, 0.3125])
    with pytest.raises(NotImplementedError, match="turnbull"):
        kmf.fit_left_censoring([1, 2], entry=[0, 1])


def test_censoring_intervals_are_closed():
    # [1, 2] and [2, 3] share the point 2, which takes both rows' mass.
    kmf = KaplanMeierFitter().fit_interval_censoring([1, 2, 5], [2, 3, 7])
    assert list(kmf.survival_function_) == ["NPMLE_estimate_upper", "NPMLE_estimate_lower"]
    assert_allclose(3 * kmf.survival_function_.T, [[3, 3, 1, 1, 1], [3, 3, 1, 1, 0]], atol=1e-7)
    assert kmf.median_survival_time_.shape == (1, 2)
    assert not hasattr(kmf, "confidence_interval_")
    with pytest.raises(ValueError, match="lower_bound == upper_bound"):
        kmf.fit_interval_censoring([1, 2], [2, 3], [1, 0])


def test_several_levels_give_a_frame_of_percentiles():
    found = KaplanMeierFitter().fit([1, 2, 3, 4, 5]).percentile([0.7, 0.3])  # S = 0.8, 0.6, ...
    assert found.to_dict() == {"KM_estimate": {0.7: 2.0, 0.3: 4.0}}


def test_integers_and_the_name_of_the_times_are_handed_back():
    model = KaplanMeierFitter().fit([2, 3, 5], entry=[0, 0, 1], weights=[1, 2, 1])
    given = model.durations, model.entry, model.weights, model.event_table.index
    assert [values.dtype.kind for values in given] == ["i"] * 4
    assert model.predict(pd.Series([2, 4], name="day")).index.name == "day"


def test_editing_a_table_changes_no_other_result():
    model = KaplanMeierFitter().fit([1, 2, 3, 4])
    model.survival_function_.iloc[:, 0] = 0.0
    model.survival_function_.columns.name = "edited"
    assert model.predict(1) == 0.75
    assert model.cumulative_density_.columns.name is None
