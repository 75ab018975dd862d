import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.kernels.dense import cholesky, cholesky_solve


def test_a_system_of_two_is_solved_from_the_upper_triangle():
    # [[4, 2], [2, 10]] = U'U with U = [[2, 1], [0, 3]], and it maps (1, 2) to (8, 22).
    matrix = np.array([[4.0, 2.0], [np.nan, 10.0]])

    assert_array_equal(cholesky(matrix)[0], [[2, 1], [0, 3]])
    assert_array_equal(cholesky_solve(matrix, np.array([8.0, 22.0])), [1, 2])


@pytest.mark.parametrize("size", [1, 7, 32, 33])
@pytest.mark.parametrize("columns", [(), (3,), (200,)])
def test_every_size_and_layout_agrees_with_numpy(size, columns):
    rng = np.random.default_rng(size)
    rows = rng.normal(size=(80, size))
    matrix, target = np.asfortranarray(rows.T @ rows), rng.normal(size=(*columns, size)).T
    matrix.flags.writeable = target.flags.writeable = False

    assert_allclose(cholesky(matrix)[0], np.linalg.cholesky(matrix).T, atol=1e-13)
    assert_allclose(cholesky_solve(matrix, target), np.linalg.solve(matrix, target), atol=1e-13)


@pytest.mark.parametrize("size", [5, 40])
def test_the_first_column_that_follows_from_the_others_is_named(size):
    matrix = np.eye(size)
    matrix[1, 3] = matrix[3, 1] = 1.0

    assert cholesky(matrix)[1] == 4
    assert cholesky_solve(matrix, np.ones(size)) is None
