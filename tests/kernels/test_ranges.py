import numpy as np
import pytest
from numpy.testing import assert_array_equal

from survcpm.kernels.ranges import fill_best_in_ranges


@pytest.mark.parametrize("size", [1, 2, 7, 16, 37])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_best_row_of_every_range_is_found(size, shuffled):
    rng = np.random.default_rng(size)
    score, place = rng.normal(size=30), rng.integers(-1, size, 30, dtype=np.int32)
    ranges = np.array(np.triu_indices(size + 1), dtype=np.int32).T
    first, stop = (rng.permutation(ranges) if shuffled else ranges).T.copy()
    best = np.empty(len(first), dtype=np.int32)

    fill_best_in_ranges(score, place, first, stop, np.empty(2 * size, dtype=np.int32), best)

    inside = (first[:, None] <= place) & (place < stop[:, None])
    expected = np.where(inside.any(axis=1), np.where(inside, score, -np.inf).argmax(axis=1), -1)
    assert_array_equal(best, expected)
