"""A covariance that is small enough to hold whole."""

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.variance import Covariance


class DenseCovariance(Covariance):
    """`matrix` is that of a parametric baseline and the slopes, or of the slopes alone."""

    def __init__(self, matrix: Floats, n_slopes: int) -> None:
        self._matrix, self.size, self.n_baseline = matrix, len(matrix), len(matrix) - n_slopes

    @property
    def slopes(self) -> Floats:
        return self._matrix[self.n_baseline :, self.n_baseline :]

    def baseline_pairs(self, i: Ints, j: Ints) -> Floats:
        return self._matrix[i, j]

    def with_slopes(self, i: Ints) -> Floats:
        return self._matrix[i, self.n_baseline :]

    def between(self, first: Floats, second: Floats) -> Floats:
        return np.einsum("rq,rq->r", first @ self._matrix, second)
