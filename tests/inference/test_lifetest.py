import numpy as np
from numpy.testing import assert_array_equal

from survcpm.inference.lifetest import lifetest_quantile

TIMES = np.array([2.0, 4.0, 8.0, 9.0])
SURVIVAL = np.array([0.8, 0.5, 0.3, 0.25])
BAND = np.array([0.6, 0.3, 0.1, 0.05]), np.array([0.9, 0.7, 0.48, 0.52])


def test_a_flat_gives_its_middle_only_if_the_curve_falls_again():
    estimates = [lifetest_quantile(q, TIMES, SURVIVAL, *BAND)[0] for q in (0.1, 0.5, 0.6, 0.75)]

    assert_array_equal(estimates, [2, 6, 8, np.nan])


def test_limits_end_at_the_event_after_the_last_interval_that_covers_the_level():
    assert lifetest_quantile(0.35, TIMES, SURVIVAL, *BAND)[1:] == (2, 8)
    # The band leaves 1/2 at 8, but covers it again at 9, the last event.
    assert_array_equal(lifetest_quantile(0.5, TIMES, SURVIVAL, *BAND)[1:], [4, np.nan])


def test_a_band_that_jumps_over_the_level_gives_no_limits():
    assert_array_equal(lifetest_quantile(0.05, TIMES, SURVIVAL, *BAND), [2, np.nan, np.nan])
