"""The link kernels against 120-digit arithmetic."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.kernels.links import NAMES, fill_interval_terms

# F(u), 1 - F(u), the density f(u), and f'(u) / f(u).
EXACT = {
    "logit": lambda u: (
        1 / (1 + mp.exp(-u)),
        1 / (1 + mp.exp(u)),
        mp.sech(u / 2) ** 2 / 4,
        -mp.tanh(u / 2),
    ),
    "probit": lambda u: (mp.ncdf(u), mp.ncdf(-u), mp.npdf(u), -u),
    "loglog": lambda u: (
        mp.exp(-mp.exp(-u)),
        -mp.expm1(-mp.exp(-u)),
        mp.exp(-u - mp.exp(-u)),
        mp.expm1(-u),
    ),
    "cloglog": lambda u: (
        -mp.expm1(-mp.exp(u)),
        mp.exp(-mp.exp(u)),
        mp.exp(u - mp.exp(u)),
        -mp.expm1(u),
    ),
    "cauchit": lambda u: (
        mp.atan2(1, -u) / mp.pi,
        mp.atan2(1, u) / mp.pi,
        1 / (mp.pi * (1 + u * u)),
        -2 * u / (1 + u * u),
    ),
}
MIDDLE = [-8, -3, -1, -0.3, -1e-3, 0, 1e-3, 0.4, 1.5, 4, 9]
TAILS = {
    "logit": [-800, -40, 40, 800],
    "probit": [-100, -38, -15, 15, 38, 100],
    "loglog": [-25, -12, 40, 250, 800],
    "cloglog": [-800, -250, -40, 12, 25],
    "cauchit": [-1e7, -1e3, 1e3, 1e7],
}


def exact_terms(link, upper, lower):
    def at(u):
        return (int(u > 0), int(u < 0), 0, 0) if mp.isinf(u) else EXACT[link](mp.mpf(u))

    (cdf_u, rest_u, f_u, bend_u), (cdf_v, rest_v, f_v, bend_v) = at(upper), at(lower)
    probability = rest_v - rest_u if lower > 0 else cdf_u - cdf_v
    up, down = f_u / probability, -f_v / probability
    masses = up * (up + down - bend_u), down * (up + down - bend_v)
    return [float(term) for term in (mp.log(probability), up, down, -up * down, *masses)]


def kernel_terms(link, upper, lower, width):
    terms = np.empty((6, len(upper)))
    fill_interval_terms(NAMES.index(link), upper, lower, width, terms)
    return terms


def assert_exact(link, cells, width):
    upper, lower = np.array(cells, dtype=float).T.copy()
    got = kernel_terms(link, upper, lower, np.full(len(cells), width))
    want = np.array([exact_terms(link, *cell) for cell in cells]).T
    assert_allclose(got[0], want[0], rtol=1e-12, atol=1e-15)
    assert_allclose(got[1:4], want[1:4], rtol=1e-10, atol=1e-80)
    # A mass is a difference of curvatures, and passes through zero.
    assert_allclose(got[4:], want[4:], rtol=1e-7, atol=1e-14)


@pytest.fixture(autouse=True)
def _many_digits():
    with mp.workdps(120):
        yield


@pytest.mark.parametrize("link", NAMES)
@pytest.mark.parametrize("width", [1e-13, 1e-9, 3e-6, 2e-5, 1e-3, 0.015, 0.025, 0.3, 2.0, 11.0])
def test_a_cell_keeps_its_digits_at_any_width_and_in_both_tails(link, width):
    half = mp.mpf(width) / 2

    assert_exact(link, [(at + half, at - half) for at in MIDDLE + TAILS[link]], width)


@pytest.mark.parametrize("link", NAMES)
def test_an_open_cell_keeps_its_digits_in_both_tails(link):
    places = MIDDLE + TAILS[link]

    assert_exact(link, [(at, -np.inf) for at in places] + [(np.inf, at) for at in places], np.inf)


@pytest.mark.parametrize("link", NAMES)
def test_a_cell_open_at_both_ends_adds_nothing(link):
    endless = np.array([np.inf])

    assert_allclose(kernel_terms(link, endless, -endless, endless), 0, atol=1e-15)


@pytest.mark.parametrize("link", NAMES)
def test_a_row_gets_the_same_terms_in_any_block(link):
    rng = np.random.default_rng(0)
    lower, width = rng.normal(size=1024), rng.exponential(size=1024)
    terms = kernel_terms(link, lower + width, lower, width)

    later = kernel_terms(link, (lower + width)[320:], lower[320:], width[320:])
    assert_array_equal(later, terms[:, 320:])
