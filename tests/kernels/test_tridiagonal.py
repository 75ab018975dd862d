import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.kernels import tridiagonal


@pytest.mark.parametrize("size", [1, 2, 40])
def test_solves_and_the_inverse_diagonal_are_those_of_the_dense_matrix(size):
    rng = np.random.default_rng(size)
    chain = rng.uniform(0.1, 2, (2, size))
    chain[0, [size // 2, -1]] = 0  # A stratum ends in the middle.
    couplings = np.diag(chain[0, :-1], 1) + np.diag(chain[0, :-1], -1)
    inverse = np.linalg.inv(np.diag(chain[1] + couplings.sum(axis=1)) - couplings)
    targets = rng.normal(size=(size, 3))
    vector, columns, diagonal = targets[:, 0].copy(), targets.copy(), np.empty(size)

    assert tridiagonal.factor_in_place(chain)
    tridiagonal.solve_in_place(chain, vector)
    tridiagonal.solve_columns_in_place(chain, columns)
    tridiagonal.fill_inverse_diagonal(chain, diagonal)

    assert_allclose(vector, inverse @ targets[:, 0], atol=1e-13)
    assert_allclose(columns, inverse @ targets, atol=1e-13)
    assert_allclose(diagonal, inverse.diagonal(), rtol=1e-13)


def test_row_sums_survive_couplings_that_swamp_them():
    # T times ones is the row sums, which a diagonal of 1e18 would have rounded away.
    rng = np.random.default_rng(0)
    chain = rng.uniform(1, 2, (2, 100_000)) * [[1e18], [1]]
    chain[0, -1] = 0
    vector = chain[1].copy()

    assert tridiagonal.factor_in_place(chain)
    tridiagonal.solve_in_place(chain, vector)

    assert_allclose(vector, 1, rtol=1e-10)


@pytest.mark.parametrize("row_sums", [(0, 0), (-3, 1), (np.nan, 1)])
def test_a_matrix_that_is_not_positive_definite_is_reported(row_sums):
    assert not tridiagonal.factor_in_place(np.array([(1.0, 0.0), row_sums]))


@pytest.mark.parametrize(("k", "p"), [(0, 2), (1, 1), (7, 3)])
def test_a_bordered_system_is_solved_unless_its_corner_is_too_small(k, p):
    rng = np.random.default_rng(k)
    chain, border, target = rng.uniform(1, 2, (2, k)), rng.normal(size=(k, p)), rng.random(k + p)
    chain[0, -1:] = 0.0
    couplings = np.diag(chain[0], 1)[:k, :k] + np.diag(chain[0], -1)[:k, :k]
    block = np.diag(chain[1] + couplings.sum(axis=1)) - couplings
    corner = border.T @ np.linalg.solve(block, border) + np.eye(p) + 0.5
    tridiagonal.factor_in_place(chain)
    room, found = np.empty((k + 2 * p, p)), np.empty(k + p)

    assert tridiagonal.fill_bordered_solution(chain, border, corner, target, room, found)
    assert_allclose(np.block([[block, border], [border.T, corner]]) @ found, target, atol=1e-12)
    assert not tridiagonal.fill_bordered_solution(chain, border, corner - 2, target, room, found)
