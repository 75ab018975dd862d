import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.kernels.joined import fill_rises


@pytest.mark.parametrize("guided", [True, False])
@pytest.mark.parametrize("size", [1, 2, 9, 200])
def test_rises_equal_numpys_interpolation_in_any_order_whatever_the_guide(size, guided):
    rng = np.random.default_rng(size)
    knots, heights = rng.random((2, size)).cumsum(axis=1)
    starts = np.append([0, knots[0], 999], rng.uniform(0, knots[-1], 20))
    factors = np.append(rng.random(22), np.nan)
    times = np.concatenate([knots, rng.uniform(-5, size, 50), [np.inf, -np.inf]])
    slopes = np.concatenate([[0], np.diff(heights) / np.diff(knots), [0]])
    edges = np.concatenate([[-np.inf], knots, [np.inf]])
    found = np.empty((len(starts), len(times)))
    grid = np.linspace(knots[0], knots[-1], 50) if guided else rng.uniform(-1, size, 50)
    guide = knots.searchsorted(grid, "right").astype(np.int32)
    fill_rises(edges, np.append(0, heights), slopes, guide, times, starts, factors, found)
    at_start, later = (np.interp(starts[:, None] + t, knots, heights, left=0) for t in (0, times))
    assert_allclose(found, factors[:, None] * np.maximum(later - at_start, 0), atol=1e-12)
