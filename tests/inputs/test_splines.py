"""Knots and bases. Values marked R were printed by rms 8.1 and by R's splines package."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from survcpm.errors import DataError
from survcpm.inputs.sample import regression_sample
from survcpm.inputs.splines import Tally, bs_basis, bs_knots, rcs_basis, rcs_knots


def count(last):
    return np.arange(1.0, last + 1)


def test_restricted_cubic_by_hand():
    # Knots 0, 1, 3: [x³ - 3/2 (x - 1)³ + 1/2 (x - 3)³] / 3², with negative brackets taken as 0.
    # Past 3 that is (9x - 12) / 9.
    x = np.array([-1, 1, 2, 3, 4, 1e9])
    linear, cubic = rcs_basis(x, [0, 1, 3])
    assert linear is x
    assert_allclose(cubic, np.array([0, 1, 6.5, 15, 24, 9e9 - 12]) / 9, rtol=1e-14)


@pytest.mark.parametrize(
    ("x", "wanted", "knots"),  # R
    [
        (np.arange(1001), 3, [100, 500, 900]),
        (np.arange(1001), 5, [50, 275, 500, 725, 950]),
        (np.arange(1001), 7, [25, 550 / 3, 1025 / 3, 500, 1975 / 3, 2450 / 3, 975]),
        (count(100), 4, [5.95, 35.65, 65.35, 95.05]),
        (count(99), 4, [5, 35.3, 64.7, 95]),
        (count(10), 4, [4.15, 5, 6, 6.85]),
        (count(6), 3, [2, 3.5, 5]),
        (np.tile(count(5), 50), 4, [2, 3, 4]),
        (np.tile(count(7), 50), 4, [1, 3, 5, 7]),
        (np.r_[[0] * 49, count(951)], 4, [1.95, 301.65, 601.35, 901.05]),
        (np.r_[[0] * 50, count(950)], 4, [1, 49.4, 476, 902.6]),
        (np.r_[[0] * 20, count(30)], 4, [1, 3.4, 16, 26]),
        (np.r_[[0] * 300, count(400), [500] * 300], 4, [1, 200.5, 379.15, 400]),
        (np.r_[count(200), [101] * 699], 4, [45.9, 101, 155.1]),
    ],
)
def test_knots_are_those_of_rms(x, wanted, knots):
    assert_allclose(rcs_knots(Tally.of(x.astype(float), None), wanted), knots, rtol=1e-13)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_b_splines_equal_scipys_inside_and_outside_the_knots(degree):
    knots = bs_knots(Tally.of(count(13), None), degree + 2, degree)
    assert_allclose(knots, [1, 5, 9, 13])
    x = np.linspace(-2, 16, 37)
    padded = np.pad(knots, degree, mode="edge")
    expected = BSpline.design_matrix(x, padded, degree, extrapolate=True).toarray().T[1:]
    assert_allclose(bs_basis(x, knots, degree), expected, atol=1e-13)


def test_a_b_spline_knot_on_the_boundary_moves_inside():
    # The tertiles are 0 and 3; the first moves an eighth of the way to the second.
    assert_allclose(bs_knots(Tally.of(np.r_[[0] * 6, count(7)], None), 5, 3), [0, 3 / 8, 3, 7])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.integers(30, 90), st.sampled_from(["rcs(x, 4)", "bs(x, 5)"]))
def test_whole_weights_place_knots_and_quartiles_as_repeated_rows_do(seed, n, term):
    random = np.random.default_rng(seed)
    x, w = random.normal(size=n).round(1), random.integers(0, 4, n)
    weighted = regression_sample(f"x ~ {term}", {"x": x, "w": w}, weights="w").design.encoder
    assert weighted == regression_sample(f"x ~ {term}", {"x": x.repeat(w)}).design.encoder
    assert_allclose(weighted.terms[0].quartiles, np.quantile(x.repeat(w), [0.25, 0.75]), atol=1e-14)


def test_quartile_contrast_by_hand():
    # The quartiles of 0..4 are 1 and 3, where the cubic above is 1/9 and 15/9.
    term = regression_sample("x ~ rcs(x, [0, 1, 3])", {"x": range(5)}).design.encoder.terms[0]
    assert term.quartiles == (1, 3)
    assert_allclose(term.quartile_contrast, [2, 14 / 9], rtol=1e-14)


@pytest.mark.parametrize(
    ("x", "term"),
    [(count(5), "rcs(x, 3)"), ([0, 1, 2] * 9, "rcs(x, 3)"), ([0] * 9 + [1, 2], "bs(x, 4)")],
)
def test_too_few_values_for_a_spline_are_refused(x, term):
    with pytest.raises(DataError, match="'x' has too few distinct values"):
        regression_sample(f"x ~ {term}", {"x": x})
