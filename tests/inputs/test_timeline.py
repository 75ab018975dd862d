import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import count_passed, make_timeline, rank_values, same_value


def assert_ranked_as_by_a_plain_loop(values, strata=None):
    codes = np.zeros(len(values), dtype=int) if strata is None else strata
    expected_order = np.lexsort((values, codes))
    firsts, expected_positions = [], []
    for row in expected_order:
        if not (firsts and codes[firsts[-1]] == codes[row]) or not same_value(
            values[firsts[-1]], values[row]
        ):
            firsts.append(row)
        expected_positions.append(len(firsts) - 1)

    order, positions, distinct, starts = rank_values(values, strata)

    assert_array_equal(order, expected_order)
    assert_array_equal(positions, expected_positions)
    assert_array_equal(distinct, values[firsts])
    assert_array_equal(starts, np.searchsorted(codes[firsts], np.arange(codes.max() + 2)))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.floats(allow_nan=False), st.integers(0, 4)), min_size=1), st.booleans()
)
def test_any_floats_are_sorted_stably_within_strata(rows, stratified):
    values, strata = map(np.array, zip(*rows, strict=True))

    assert_ranked_as_by_a_plain_loop(values, strata if stratified else None)


@pytest.mark.parametrize("spread", [200, 10**5])
def test_values_that_share_their_leading_bits_are_still_sorted(spread):
    # The far values leave the keys too few bits to tell the others apart.
    close = 2.0**52 + np.random.default_rng(0).integers(0, spread, 3000)

    assert_ranked_as_by_a_plain_loop(np.r_[close, -1e300, 1e300])


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1, 1e9])
def test_rounding_noise_merges_in_any_unit_and_real_differences_do_not(unit):
    values = unit * np.array([1 / 3, (1 + 1e-13) / 3, (1 + 1e-9) / 3])

    assert rank_values(values)[1].tolist() == [0, 0, 1]


def test_whole_numbers_never_merge():
    assert rank_values(np.array([1e15, 1e15 + 1, 1e15 + 2]))[1].tolist() == [0, 1, 2]


def test_a_chain_of_near_ties_does_not_merge_distant_values():
    assert rank_values(0.5 * (1 + 6e-11 * np.arange(5)))[1].tolist() == [0, 0, 1, 1, 2]


def test_a_query_meets_the_value_that_it_differs_from_by_noise():
    values, at = np.array([0.1, 0.3, 0.5]), np.array([0, 0.7 - 0.4, 0.3, 0.1 + 0.2, 0.4, np.inf])

    assert count_passed(values, at).tolist() == [0, 2, 2, 2, 2, 3]
    assert count_passed(values, at, inclusive=False).tolist() == [0, 1, 1, 1, 2, 3]


def test_every_bound_becomes_a_position_on_its_stratums_axis():
    low, high, entry = np.array([[3, 1, 2, 1], [np.inf, 2, 2, 5], [1, 0, 0, 0.5]])
    outcome = Outcome("interval", "y", "y", low, low == high, high, entry)

    timeline = make_timeline(outcome, np.array([0, 1, 0, 1]))

    assert timeline.order.tolist() == [2, 0, 1, 3]
    assert timeline.values.tolist() == [0, 1, 2, 3, np.inf, 0, 0.5, 1, 2, 5]
    assert timeline.row_strata().tolist() == [0, 0, 1, 1]
    for positions, bound in ((timeline.low, low), (timeline.high, high), (timeline.entry, entry)):
        assert_array_equal(timeline.values[positions], bound[timeline.order])
