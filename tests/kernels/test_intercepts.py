import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.kernels.intercepts import fill_advanced

STARTS = np.array([0, 6, 6, 7, 12], dtype=np.int32)
ALPHA = np.array([3, 2, 1.9, 0, -1, -4, 0.5, 2, 1, 0.99, -1, -2])
STEP = np.random.default_rng(0).normal(size=12)


def advanced(length):
    moved = np.empty(12)
    assert fill_advanced(ALPHA, STEP, length, STARTS, None, moved)
    return moved


@pytest.mark.parametrize("length", [0.01, 1, 100])
def test_each_gap_changes_by_its_rule_and_stays_positive(length):
    within = np.delete(np.arange(11), [5, 6])
    gaps = -np.diff(ALPHA)[within]
    share = -length * np.diff(STEP)[within] / gaps

    expected = gaps * np.where(share < 0.5, 1 / (1 - share), 1 + 2 * share)
    assert_allclose(-np.diff(advanced(length))[within], expected, rtol=1e-7)


def test_the_path_sets_out_along_the_step():
    assert_allclose((advanced(1e-8) - ALPHA) / 1e-8, STEP, atol=1e-4)


def test_an_optional_gap_changes_linearly_and_can_close():
    alpha, step = np.array([3.0, 2, 1, 0]), np.array([0, 0.25, 1.25, 1.25])
    starts, optional, moved = np.int32([0, 4]), np.uint8([0, 1, 1, 0]), np.empty(4)

    assert fill_advanced(alpha, step, 1, starts, optional, moved)
    assert_allclose(-np.diff(moved), [0.75, 0, 1])
