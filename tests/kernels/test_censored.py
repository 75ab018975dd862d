"""`BoundedRows` against a twin that forms every matrix in full."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.kernels import tridiagonal
from survcpm.kernels.censored import BoundedRows
from survcpm.kernels.links import fill_interval_terms

# Rows, cuts, and whether the rows are sorted. A tile has 256 cuts, and a tied run 128 rows.
SHAPES = {
    "one cut": (300, 1, True),
    "tied runs": (1500, 4, True),
    "one full tile": (900, 256, True),
    "many tiles": (1700, 800, True),
    "unsorted": (900, 300, False),
}
P = 3


@pytest.fixture(scope="module", params=[(s, w) for s in SHAPES for w in (False, True)], ids=str)
def case(request):
    (n, k, ordered), weighted = SHAPES[request.param[0]], request.param[1]
    rng = np.random.default_rng(n + k)
    extra = rng.integers(0, k + 1, n - k - 1)
    if k > 256:
        extra[:400] = 256  # A tied run across the edge of a tile.
    cell = np.r_[np.arange(k + 1), extra]
    is_open = np.r_[np.zeros(k + 1, dtype=bool), rng.random(len(extra)) < 0.3] | (cell == k)
    order = np.argsort(cell) if ordered else rng.permutation(n)
    upper, lower = np.array([cell - 1, np.where(is_open, -1, cell)], np.int32).take(order, axis=1)
    x, theta = rng.normal(size=(P, n)), np.r_[np.linspace(2, -2, k), 0.3, -0.2, 0.5]
    weights, offset = (rng.uniform(0.5, 2, n), rng.normal(size=n)) if weighted else (None, None)

    rows = BoundedRows(x, upper, lower, weights, offset, k)
    derivatives, sums = np.empty((5, n)), np.empty((2, 1 + P + P * P))
    rows.fill_derivatives(0, theta, 0, 77, derivatives, sums[0])
    rows.fill_derivatives(0, theta, 77, n, derivatives, sums[1])
    twin = dense_twin(x, upper, lower, weights, offset, theta)
    return SimpleNamespace(rows=rows, k=k, derivatives=derivatives, sums=sums.sum(axis=0), **twin)


def dense_twin(x, upper, lower, weights, offset, theta):
    k = len(theta) - P
    above, below = (np.c_[cut[:, None] == np.arange(k), x.T] for cut in (upper, lower))
    offset = 0 if offset is None else offset
    top = np.where(upper < 0, np.inf, above @ theta + offset)
    bottom = np.where(lower < 0, -np.inf, below @ theta + offset)
    terms = np.empty((6, len(top)))
    fill_interval_terms(0, top, bottom, top - bottom, terms)
    terms *= 1 if weights is None else weights
    parts = zip((above - below, above, below), terms[3:], strict=True)
    return {
        "terms": terms,
        "gradient": terms[1] @ above + terms[2] @ below,
        "information": sum(part.T * curvature @ part for part, curvature in parts),
    }


def cut_sums(case):
    gradient, chain = np.empty(case.k), np.empty((2, case.k))
    for tile in range(case.rows.n_tiles):
        case.rows.fill_cut_sums(case.derivatives, tile, tile + 1, gradient, chain)
    return gradient, chain


def test_each_rows_derivatives_and_their_sums_over_the_slopes(case):
    k = case.k
    expected = [case.terms[0].sum(), *case.gradient[k:], *case.information[k:, k:].ravel()]

    assert_allclose(case.derivatives, case.terms[1:], rtol=1e-11)
    assert_allclose(case.sums, expected, rtol=1e-10)


def test_sums_at_the_cuts(case):
    k, (gradient, chain) = case.k, cut_sums(case)
    block = case.information[:k, :k]

    assert_allclose(gradient, case.gradient[:k], rtol=1e-10, atol=1e-9)
    assert_allclose(chain[0], np.r_[-block.diagonal(1), 0], rtol=1e-11)
    assert_allclose(chain[1], block.sum(axis=1), rtol=1e-12, atol=1e-15 * block.max() * 8)


def test_the_border_and_its_product_with_slopes(case):
    rows, k, border = case.rows, case.k, case.information[: case.k, case.k :]
    slopes, target, remainder = np.array([1.0, -2, 0.5]), np.arange(k) * 1.0, np.empty(k)

    halves = rows.border(case.derivatives, 0, 200), rows.border(case.derivatives, 200, rows.n_rows)
    rows.fill_remainder(case.derivatives, target, slopes, 0, rows.n_tiles, remainder)

    assert_allclose(sum(halves), border, atol=1e-11)
    assert_allclose(remainder, target - border @ slopes, atol=1e-11)


def test_streamed_elimination_of_any_run_of_tiles(case):
    rows, k, factor = case.rows, case.k, cut_sums(case)[1]
    assert tridiagonal.factor_in_place(factor)
    extra, carried, gram = np.cos(np.arange(k)), np.empty(P + 2), np.empty((P + 2, P + 2))

    for start, stop in {(0, rows.n_tiles), (0, 1), (rows.n_tiles // 2, rows.n_tiles)}:
        rows.fill_eliminated(case.derivatives, factor, extra, start, stop, carried, gram)

        cuts = np.arange(k)[256 * start : 256 * stop]
        lower = np.eye(len(cuts)) - np.diag(factor[0, cuts[:-1]], -1)
        z = np.linalg.solve(lower, np.c_[case.information[cuts, k:], extra[cuts], cuts == cuts[0]])
        assert_allclose(gram, z.T * factor[1, cuts] @ z, rtol=1e-9, atol=1e-12)
        assert_allclose(carried, factor[0, cuts[-1]] * z[-1], rtol=1e-9, atol=1e-12)
