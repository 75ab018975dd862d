import mpmath
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.inference.wald import wald_p


def test_p_values_keep_their_digits_far_into_the_tail():
    z = np.array([[0.0, -1e-9, 1.96], [-5.0, 20.0, 37.0]]).T
    exact = [[float(2 * mpmath.ncdf(-abs(value))) for value in row] for row in z]

    assert_allclose(wald_p(2 * z, 2.0), exact, rtol=1e-12)


def test_an_error_of_zero_gives_no_warning():
    assert_array_equal(wald_p(np.array([1.0, 0.0]), np.zeros(2)), [0, np.nan])
