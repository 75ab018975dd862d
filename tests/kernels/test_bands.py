import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.inference.curves import link_limits
from survcpm.kernels import bands
from survcpm.likelihoods.links import LINKS


def band(scale, survival, cdf, se):
    found = np.empty((3, len(survival)))
    bands.fill_band(bands.SCALES.index(scale), *map(np.array, (survival, cdf, se)), 2.0, found)
    return found


@pytest.mark.parametrize("spread", [0.0, 0.01, 0.3, 50.0])
def test_limits_equal_their_formulas_in_both_tails(spread):
    odds = 10.0 ** np.linspace(-12, 12, 41)
    survival, cdf = odds / (1 + odds), 1 / (1 + odds)
    se = spread * survival * cdf
    factor = np.exp(2 * se / survival)
    expected = {
        "loglog": link_limits(LINKS["loglog"], survival, cdf, 2 * se),
        "log": (survival / factor, survival * factor),
        "plain": (survival - 2 * se, survival + 2 * se),
    }
    for scale, limits in expected.items():
        assert_allclose(band(scale, survival, cdf, se), [se, *np.clip(limits, 0, 1)], rtol=1e-12)


@pytest.mark.parametrize("scale", bands.SCALES)
def test_a_curve_at_one_is_certain_and_one_at_zero_has_no_limits(scale):
    found = band(scale, [1.0, 0.0, np.nan, 0.5], [0.0, 1.0, np.nan, 0.5], [0.0, 0.0, 0.1, np.nan])
    assert_array_equal(found[:, 0], [0, 1, 1])
    assert np.isnan(found[:, 1:]).all()


@given(st.integers(0, 10_000), st.booleans())
def test_a_crossing_is_the_first_value_at_or_under_the_level(seed, falling):
    rng = np.random.default_rng(seed)
    starts = np.array([0, *np.sort(rng.integers(0, 21, 3)), 20], dtype=np.int32)
    heights, values = rng.integers(0, 6, 20) / 5, rng.normal(size=20)
    if falling:
        heights[::-1].sort()
    else:
        heights[rng.random(20) < 0.2] = np.nan
    strata, levels = rng.integers(0, 4, (5, 1)), rng.integers(-1, 6, (rng.choice([1, 5]), 6)) / 5
    found = np.empty((5, 6))
    bands.fill_crossings(heights, falling, values, starts, strata, levels, found)

    for (row, column), level in np.ndenumerate(np.broadcast_to(levels, found.shape)):
        own = slice(*starts[strata[row, 0] :][:2])
        assert_array_equal(found[row, column], [*values[own][heights[own] <= level], np.nan][0])
