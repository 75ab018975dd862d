"""A spline's linear part may interact with a factor alone."""

from numpy.testing import assert_allclose

import survcpm as sc


def test_a_spline_stands_in_for_the_main_effect_of_its_argument():
    veteran = sc.datasets.veteran()
    fit = sc.cox("Surv(time, event) ~ rcs(karno, 3) + arm + karno:arm", veteran)
    by_hand = sc.cox("Surv(time, event) ~ rcs(karno, 3) + arm + I(karno * (trt - 1))", veteran)
    assert fit.params.index[-1] == "karno:arm[T.test]"
    assert_allclose(fit.params, by_hand.params)
