"""A block of the information that is known by its products with vectors.

A small one is formed and factored. A large one is solved by conjugate gradients, with a
tridiagonal matrix as preconditioner.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.deferred import lapack
from survcpm.kernels import supports
from survcpm.likelihoods.chain import Chain
from survcpm.likelihoods.information import BaselineBlock, NotPositiveDefinite

_MOST_ITERATIONS = 2_000
# Up to this size, the whole inverse is formed for predictions.
_LARGEST_INVERSE = 2_500
# The columns that one solve takes when there are many.
COLUMNS = 8


class ImplicitBlock(BaselineBlock):
    """`tolerance` is the relative error allowed to an iterative solve."""

    tolerance: float

    @abstractmethod
    def multiply(self, columns: Floats, out: Floats | None = None) -> Floats:
        """T columns, for columns of shape (k, m)."""

    @abstractmethod
    def upper_triangle(self) -> Floats:
        """A new array that has T on and above its diagonal."""

    @property
    @abstractmethod
    def preconditioner(self) -> Chain: ...

    @property
    @abstractmethod
    def factoring_pays(self) -> bool: ...

    @property
    def has_inverse(self) -> bool:
        """Whether `inverse` is small enough to form."""
        return self.size <= _LARGEST_INVERSE

    @cached_property
    def inverse(self) -> Floats:
        return inverse_from(self._cholesky)

    def times(self, vector: Floats) -> Floats:
        return self.multiply(vector[:, None])[:, 0]

    def solve(self, target: Floats, guess: Floats | None = None) -> Floats:
        """A `guess` is spoiled."""
        if not target.size:
            return np.zeros(target.shape)
        if self.factoring_pays:
            return lapack.dpotrs(self._cholesky, target, lower=True)[0]
        columns = np.array(target.reshape(self.size, -1), order="C")
        return self._iterate(columns, guess).reshape(target.shape)

    def inverse_columns(self, columns: Ints) -> Floats:
        """T⁻¹[:, columns]"""
        units = np.zeros((self.size, len(columns)))
        units[columns, np.arange(len(columns))] = 1.0
        return self.solve(units)

    def solved_entries(self, i: Ints, j: Ints) -> Floats:
        """T⁻¹[i, j], by a solve for each distinct j."""
        needed, places = np.unique(j, return_inverse=True)
        places, entries = places.reshape(j.shape), np.empty(j.shape)
        for start in range(0, len(needed), COLUMNS):
            asked = (places >= start) & (places < start + COLUMNS)
            columns = self.inverse_columns(needed[start : start + COLUMNS])
            entries[asked] = columns[i[asked], places[asked] - start]
        return entries

    @cached_property
    def _cholesky(self) -> Floats:
        return upper_cholesky(self.upper_triangle())

    def _iterate(self, residual: Floats, guess: Floats | None) -> Floats:
        """Conjugate gradients on all the columns at once. It spoils `residual`."""
        chain = self.preconditioner
        direction = chain.solve(residual)
        size = _dots(residual, direction)
        enough = self.tolerance**2 * size
        solution = np.zeros(residual.shape) if guess is None else guess
        if guess is not None:
            residual -= self.multiply(guess)
            direction = chain.solve(residual)
            size = _dots(residual, direction)
        spare = np.empty(residual.shape)
        for _ in range(_MOST_ITERATIONS):
            if not (unsettled := size > enough).any():
                return solution
            product = self.multiply(direction, spare)
            curvature = _dots(direction, product)
            if (curvature[unsettled] <= 0).any():
                break
            length = np.divide(size, curvature, out=np.zeros(len(size)), where=unsettled)
            supports.add_scaled(product, -length, residual)
            supports.add_scaled(direction, length, solution)
            following, before = chain.solve(residual, spare), size
            size = _dots(residual, following)
            turn = np.divide(size, before, out=np.zeros(len(size)), where=unsettled)
            supports.add_scaled(direction, turn, following)
            direction, spare = following, direction
        raise NotPositiveDefinite


def upper_cholesky(matrix: Floats) -> Floats:
    """LAPACK's factor of the matrix with this upper triangle, which is spoiled."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise NotPositiveDefinite
    return factor


def inverse_from(factor: Floats) -> Floats:
    lower = np.tril(lapack.dpotri(factor, lower=True)[0])
    return lower + np.tril(lower, -1).T


def _dots(first: Floats, second: Floats) -> Floats:
    dots = np.zeros(first.shape[1])
    supports.add_dots(first, second, dots)
    return dots
