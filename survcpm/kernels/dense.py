"""Positive definite matrices. Small ones do without LAPACK, whose import outlasts their fit."""

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import lapack
from survcpm.kernels.cholesky import fill_factor, solve_in_place

SMALL = 32


def cholesky(matrix: Floats) -> tuple[Floats, int]:
    """The upper factor, and 0 or the size of the first leading block that has none."""
    if len(matrix) > SMALL:
        return lapack.dpotrf(matrix)
    lower = np.zeros(matrix.shape)
    return lower.T, fill_factor(matrix, lower)


def exceeds(matrix: Floats, least: float) -> bool:
    """Whether every eigenvalue is above `least`."""
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] -= least
    return not cholesky(shifted)[1]


def cholesky_solve(matrix: Floats, target: Floats) -> Floats | None:
    """Solve for a target of shape (p,) or (p, m). None if the matrix is not positive definite."""
    if len(matrix) > SMALL or target.size > SMALL**2:
        _, solution, failed = lapack.dposv(matrix, target)
        return None if failed else solution
    lower = np.empty(matrix.shape)
    if fill_factor(matrix, lower):
        return None
    solution = target.astype(float, order="C")
    solve_in_place(lower, solution if solution.ndim == 2 else solution[:, None])
    return solution
