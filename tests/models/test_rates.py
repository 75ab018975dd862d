import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

# One event in 10 units of time in a, and none in 20 in b.
DATA = pd.DataFrame({"t": [4, 6, 5, 15], "e": [1, 0, 0, 0], "arm": list("aabb")})
FORMULA = "Surv(t, e) ~ arm"


def test_the_limits_leave_each_poisson_tail_its_share():
    found = sc.event_rates(FORMULA, DATA, per=10)
    assert_allclose(found.estimate, [1, 0])
    assert_allclose(found.lower, [-np.log(0.975), 0])
    assert_allclose(np.exp(-found.upper[0]) * (1 + found.upper[0]), 0.025)
    assert_allclose(np.exp(-2 * found.upper[1]), 0.025)


def test_a_ratio_s_limits_and_p_come_from_the_binomial_share_of_the_events():
    # The one event falls in a with the probability 1 / (1 + 2 × ratio).
    found = sc.event_rates(FORMULA, DATA, versus="a").iloc[0]
    assert found.group == "b"
    assert_allclose([found.estimate, found.lower, found.upper, found.p], [0, 0, 19.5, 2 / 3])
    found = sc.event_rates(FORMULA, DATA, versus="b").iloc[0]
    assert_allclose([found.estimate, found.lower, found.upper], [np.inf, 1 / 19.5, np.inf])


def test_time_counts_from_entry_and_whole_weights_are_copies():
    found = sc.event_rates("Surv(a, t, e) ~ arm", DATA.assign(a=1, w=[3, 1, 1, 0]), weights="w")
    assert_allclose(found[["events", "person_time"]], [[3, 14], [0, 4]])


@pytest.mark.parametrize("scale", [0.5, 70.1])
def test_fractional_weights_give_robust_limits_whatever_their_scale(scale):
    found = sc.event_rates(FORMULA, DATA.assign(w=scale), weights="w").iloc[0]
    assert_allclose(found.upper, 0.1 * np.exp(1.959963985 * np.hypot(1 - 0.4, -0.6)))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"t": [0, 0, 1, 2]}, {}, "no person-time"),
        ({}, {"versus": "c"}, "not a group"),
        ({}, {"per": 0}, "per="),
    ],
)
def test_a_rate_that_has_no_meaning_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        sc.event_rates(FORMULA, DATA.assign(**changes), **options)
