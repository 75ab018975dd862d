import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from survcpm.kernels import scans


@given(st.lists(st.floats(), max_size=40))
def test_only_nan_and_infinity_are_not_finite(values):
    assert scans.all_finite(np.array(values, dtype=float)) == np.isfinite(values).all()


@pytest.mark.parametrize("stray", [-1, 2, 256, 257, -(2**63)])
def test_flags_refuse_a_value_whose_low_byte_would_pass(stray):
    values, flags = np.arange(70) % 2, np.empty(70, dtype=np.uint8)
    assert scans.fill_flags(values, flags)
    assert_array_equal(flags, values)
    values[41] = stray
    assert not scans.fill_flags(values, flags)


@given(st.lists(st.integers(-30, 30), min_size=1, max_size=50), st.sampled_from([0, 2**62]))
def test_ranks_are_those_of_sorting(values, origin):
    values = np.array(values) + origin
    least, most = scans.least_and_most(values)
    room, ranks = np.zeros((2, most - least + 1), dtype=np.int64), np.empty(len(values), np.intp)
    count = scans.fill_ranks(values, least, room, ranks)

    distinct, expected = np.unique(values, return_inverse=True)
    assert_array_equal(room[1, :count], distinct)
    assert_array_equal(ranks, expected)
