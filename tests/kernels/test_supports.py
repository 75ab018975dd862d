import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.kernels import supports

RNG, SIZE = np.random.default_rng(0), 40
FIRST = RNG.integers(-1, SIZE, 300).astype(np.int32)
SECOND = np.where(RNG.random(300) < 0.2, -1, (FIRST + RNG.integers(0, 6, 300)).clip(0, SIZE - 1))
SECOND, STRENGTH = SECOND.astype(np.int32), RNG.random(300)


def link_matrix():
    matrix, real = np.zeros((SIZE, SIZE)), (FIRST >= 0) & (SECOND > FIRST)
    np.add.at(matrix, (FIRST[real], SECOND[real]), STRENGTH[real])
    return matrix


def test_sums_and_labels_keep_open_bounds_apart():
    sums, labels = np.zeros(SIZE + 1), np.empty(300, dtype=np.int32)
    supports.add_at_cuts(FIRST, SECOND, STRENGTH, 2 * STRENGTH, sums)
    supports.fill_labels(FIRST, np.arange(SIZE + 1, dtype=np.int32) * 3, labels)

    expected = np.bincount(np.r_[FIRST, SECOND] + 1, np.r_[STRENGTH, 2 * STRENGTH])
    assert_allclose(sums, expected)
    assert_array_equal(labels, 3 * (FIRST + 1))


def test_dense_and_listed_links_are_the_same_matrix():
    links, dense = link_matrix(), np.zeros((SIZE, SIZE))
    supports.add_links(FIRST, SECOND, STRENGTH, dense)
    assert_allclose(dense, links)

    neighbours, ends, strength = np.zeros(SIZE), np.empty((300, 2), np.int32), np.empty(300)
    count = supports.split_links(FIRST, SECOND, STRENGTH, neighbours, ends, strength)
    row_sums, columns, product = RNG.random(SIZE), RNG.random((SIZE, 3)), np.empty((SIZE, 3))
    supports.fill_linked_product(
        row_sums, neighbours, ends[:count], strength[:count], columns, product
    )
    both = links + links.T
    assert_allclose(product, (np.diag(row_sums + both.sum(axis=0)) - both) @ columns)


def test_column_arithmetic():
    first, second, dots = RNG.random((70, 3)), RNG.random((70, 3)), np.zeros(3)
    supports.add_dots(first, second, dots)
    assert_allclose(dots, (first * second).sum(axis=0))

    expected = second + first * dots
    supports.add_scaled(first, dots, second)
    assert_allclose(second, expected)


def test_the_hitting_set_takes_the_last_cell_of_each_run_that_is_still_missed():
    chosen, room = np.empty(6, dtype=np.uint8), np.empty(6, dtype=np.int32)
    supports.fill_hitting_set(np.int32([0, 1, 2, 4]), np.int32([1, 3, 4, 5]), room, chosen)
    assert_array_equal(chosen, [0, 1, 0, 0, 1, 0])


def test_each_run_of_empty_cells_offers_its_steepest():
    # Minus the sums of the gradient from each cut on: 0, 1, 3, 0, -1.
    alpha, gradient = np.array([2.0, 2, 2, 1, 1]), np.array([1.0, 2, -3, -1, 1])
    chosen = np.zeros(5, dtype=np.uint8)
    supports.fill_candidates(alpha, gradient, np.int32([0, 5]), 1e-9, chosen)
    assert_array_equal(chosen, [0, 0, 1, 0, 0])
