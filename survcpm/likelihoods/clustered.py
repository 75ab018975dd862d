"""The information when a random intercept ties together all the rows of a cluster.

It is what it would be with the random intercepts known, less the posterior covariance of the
scores. The first part is tridiagonal, or nearly, and preconditions conjugate gradients.
"""

from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.deferred import lapack
from survcpm.likelihoods.chain import damp_derivatives
from survcpm.likelihoods.information import BaselineBlock, NotPositiveDefinite
from survcpm.likelihoods.linked import LinkedBlock, relabel
from survcpm.likelihoods.quadrature import Posterior

# Up to these sizes, T is factored for a solve, and inverted for predictions.
_LARGEST_FACTOR, _LARGEST_INVERSE = 200, 2_500
_ANCHORS = 48


class ClusteredBlock(LinkedBlock):
    """T for the cuts. Its `border`, which the maker sets, has sd's column before the slopes'."""

    def __init__(
        self,
        rows: tuple[Floats, Ints, Ints, Floats | None],
        derivatives: Floats,
        size: int,
        tolerance: float,
        posterior: Posterior,
    ) -> None:
        super().__init__(rows, derivatives, size, tolerance)
        self._posterior = posterior
        self.cuts_by_cluster = self.upper[posterior.members], self.lower[posterior.members]

    def damped(self, amount: float) -> "ClusteredBlock":
        changed = damp_derivatives(self._derivatives, amount, self._weights)
        return self._variant(self.upper, self.lower, changed, self.border)

    def merged(self, kept: Bools) -> "ClusteredBlock":
        if kept.all():
            return self
        labels = kept.cumsum(dtype=np.int32) - 1
        upper, lower = relabel(self.upper, labels), relabel(self.lower, labels)
        border = np.add.reduceat(self.border, np.flatnonzero(kept))
        return self._variant(upper, lower, self._derivatives, border)

    def _variant(
        self, upper: Ints, lower: Ints, derivatives: Floats, border: Floats
    ) -> "ClusteredBlock":
        rows = self._x, upper, lower, self._weights
        block = ClusteredBlock(rows, derivatives, len(border), self._tolerance, self._posterior)
        block.border = border
        return block

    @cached_property
    def _is_chain(self) -> bool:
        return False

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        if self.size <= _LARGEST_INVERSE:
            return self._inverse[i, j]
        i, j = np.broadcast_arrays(i, j)
        if len(np.unique(j)) <= _ANCHORS:
            return self._solved_entries(i, j)
        entries = np.array(self._known.inverse_entries(i, j))
        for column in self._added_root:
            entries += column[i] * column[j]
        return entries

    @cached_property
    def _known(self) -> LinkedBlock:
        rows = self._x, self.upper, self.lower, self._weights
        return LinkedBlock(rows, self._derivatives, self.size, self._tolerance)

    @cached_property
    def _added_root(self) -> Floats:
        """R, with R'R about what not knowing the random intercepts adds to T⁻¹.

        That is smooth along each stratum, so a few of its columns give it (Nyström's method).
        One solve for every entry would take quadratic time.
        """
        starts = self._parts[0]
        shares = (1 - np.cos(np.linspace(0, np.pi, max(_ANCHORS // (len(starts) - 1), 12)))) / 2
        places = starts[:-1, None] + shares * (np.diff(starts)[:, None] - 1)
        anchors = np.unique(np.rint(places).astype(int))
        added = np.empty((len(anchors), self.size))
        for start in range(0, len(anchors), 8):
            units = (np.arange(self.size)[:, None] == anchors[start : start + 8]).astype(float)
            added[start : start + 8] = (self.solve(units) - self._known.solve(units)).T
        sizes, axes = np.linalg.eigh(added[:, anchors])
        kept = sizes > max(1e-7 * sizes[-1], 0.0)
        return (axes[:, kept] / np.sqrt(sizes[kept])).T @ added

    @cached_property
    def _cholesky(self) -> Floats:
        matrix = super()._product(np.eye(self.size))
        self._posterior.scores.subtract_matrix(*self.cuts_by_cluster, matrix)
        factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise NotPositiveDefinite
        return factor

    def _product(self, columns: Floats, out: Floats | None = None) -> Floats:
        product = super()._product(columns, out)
        self._posterior.scores.subtract_product(*self.cuts_by_cluster, columns, product)
        return product

    def _solve(self, target: Floats, guess: Floats | None) -> Floats:
        if not target.size:
            return np.zeros(target.shape)
        if self.size <= _LARGEST_FACTOR:
            return lapack.dpotrs(self._cholesky, target, lower=True)[0]
        columns = np.array(target.reshape(self.size, -1), order="C")
        return self._iterate(columns, guess).reshape(target.shape)


class SdBlock(BaselineBlock):
    """A baseline's block, with the random intercept's sd as one more parameter at its end.

    The first column of `inner`'s border is sd's. `edge` has sd's information with itself and
    then with each slope. `stiffness` is a positive number of the size of the first.
    """

    def __init__(self, inner: BaselineBlock, edge: Floats, stiffness: float) -> None:
        self.size, self.inner, self.edge, self.stiffness = inner.size + 1, inner, edge, stiffness

    @cached_property
    def border(self) -> Floats:
        return np.vstack([self.inner.border[:, 1:], self.edge[1:]])

    @cached_property
    def _tilt(self) -> Floats:
        """T⁻¹ is the inner inverse, with zeros for sd, plus tilt tilt'."""
        solved = self.inner.solved_border[:, 0]
        pivot = self.edge[0] - np.einsum("k,k", self.inner.border[:, 0], solved)
        if not pivot > 0:
            raise NotPositiveDefinite
        return np.append(-solved, 1.0) / np.sqrt(pivot)

    def _completed(self, target: Floats, inner_solution: Floats) -> Floats:
        solution = np.multiply.outer(self._tilt, np.einsum("k,k...", self._tilt, target))
        solution[:-1] += inner_solution
        return solution

    def solve(self, target: Floats) -> Floats:
        return self._completed(target, self.inner.solve(target[:-1]))

    @cached_property
    def solved_border(self) -> Floats:
        return self._completed(self.border, self.inner.solved_border[:, 1:])

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        i, j = np.broadcast_arrays(i, j)
        entries, inside = np.array(self._tilt[i] * self._tilt[j]), np.maximum(i, j) < self.size - 1
        if inside.any():
            entries[inside] += self.inner.inverse_entries(i[inside], j[inside])
        return entries

    def stiffened(self, amount: float) -> "SdBlock":
        """Damp sd alone, which needs no new solve."""
        edge = self.edge.copy()
        edge[0] += amount * self.stiffness
        return SdBlock(self.inner, edge, self.stiffness)

    def damped(self, amount: float) -> "SdBlock":
        return SdBlock(self.inner.damped(amount), self.edge, self.stiffness).stiffened(amount)

    def times(self, vector: Floats) -> Floats:
        assert isinstance(self.inner, ClusteredBlock)
        own, sd, column = vector[:-1], vector[-1], self.inner.border[:, 0]
        return np.append(self.inner.times(own) + sd * column, column @ own + sd * self.edge[0])

    def merged(self, kept: Bools) -> "SdBlock":
        assert isinstance(self.inner, ClusteredBlock)
        return SdBlock(self.inner.merged(kept[:-1]), self.edge, self.stiffness)
