import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import survcpm as sc

# Shared visits at 1, 2 and 4: each arm is a multinomial sample of 100.
VISITS = pd.DataFrame(
    {
        "low": [0, 1, 2] * 2,
        "high": [1, 2, 4] * 2,
        "arm": [*"aaabbb"],
        "n": [50, 30, 20, 20, 30, 50],
    }
)
CURVES = sc.turnbull("Interval(low, high) ~ arm", VISITS, weights="n")
Z = 1.959963984540054


def test_a_means_limits_span_both_ends_of_the_cells():
    # At the upper ends a's mean is 1.9, with variance (4.9 - 1.9²) / 100; at the lower, 0.7.
    found, se = CURVES.mean().iloc[0], np.sqrt(0.0129)

    assert_allclose(list(found[2:]), [1.9, se, 0.7 - Z * se, 1.9 + Z * se], rtol=1e-6)


def test_a_difference_and_a_ratio_of_means_span_both_ends_too():
    # b's mean is 2.8 at the upper ends, with variance (9.4 - 2.8²) / 100, and 1.3 at the lower.
    difference, se = CURVES.mean(versus="a").iloc[0], np.sqrt(0.0129 + 0.0156)
    ratio = CURVES.mean(versus="a", scale="ratio").iloc[0]
    factor = np.exp(Z * np.sqrt(0.0129 / 1.9**2 + 0.0156 / 2.8**2))

    assert_allclose(list(difference[2:6]), [0.9, se, 0.6 - Z * se, 0.9 + Z * se], rtol=1e-6)
    assert_allclose(list(ratio[4:6]), [2.8 / 1.9 / factor, 1.3 / 0.7 * factor], rtol=1e-6)
    assert CURVES.mean(versus="a", alpha=difference["p"])["lower"].item() == pytest.approx(0)


def test_a_difference_in_survival_takes_the_bands_critical_value():
    found = CURVES.survival(1, versus="a").iloc[0]
    margin = 2.11 * np.sqrt(0.5 * 0.5 / 100 + 0.8 * 0.2 / 100)

    assert_allclose(list(found[4:6]), [0.3 - margin, 0.3 + margin], rtol=1e-6)


@pytest.mark.parametrize("readout", [CURVES.probability, CURVES.pseudomedian])
def test_a_readout_with_no_valid_limits_says_so(readout):
    with pytest.warns(UserWarning, match="no valid limits"):
        assert readout()["lower"].isna().all()
    assert readout(intervals=False)["estimate"].notna().all()


def test_an_interval_is_not_named_after_its_upper_bound():
    fit = sc.cpm("Interval(low, high) ~ arm", VISITS, weights="n")

    assert "higher values of Interval(low, high)" in " ".join(str(fit.summary()).split())
    assert CURVES.plot(ax=Figure().subplots()).get_xlabel() == "Time"
