"""The information when a random intercept ties together all the rows of a cluster.

It is what it would be with the random intercepts known, less the posterior covariance of the
scores. The first part is tridiagonal, or nearly, and preconditions conjugate gradients.
"""

from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.likelihoods.chain import Chain
from survcpm.likelihoods.implicit import COLUMNS, ImplicitBlock
from survcpm.likelihoods.information import BaselineBlock, NotPositiveDefinite
from survcpm.likelihoods.linked import LinkedBlock
from survcpm.likelihoods.quadrature import Posterior

_LARGEST_FACTOR = 200
_ANCHORS = 48


class ClusteredBlock(ImplicitBlock):
    """T for the cuts. `known` is that first part; `border` has sd's column before the slopes'."""

    def __init__(self, known: LinkedBlock, posterior: Posterior, border: Floats) -> None:
        self.size, self.tolerance = known.size, known.tolerance
        self._known, self._posterior, self._border = known, posterior, border
        self.cuts_by_cluster = known.upper[posterior.members], known.lower[posterior.members]

    @property
    def border(self) -> Floats:
        return self._border

    @property
    def preconditioner(self) -> Chain:
        return self._known.preconditioner

    @property
    def factoring_pays(self) -> bool:
        return self.size <= _LARGEST_FACTOR

    def multiply(self, columns: Floats, out: Floats | None = None) -> Floats:
        product = self._known.multiply(columns, out)
        self._posterior.scores.subtract_product(*self.cuts_by_cluster, columns, product)
        return product

    def upper_triangle(self) -> Floats:
        matrix = self._known.upper_triangle()
        self._posterior.scores.subtract_matrix(*self.cuts_by_cluster, matrix)
        return matrix

    def damped(self, amount: float) -> "ClusteredBlock":
        return ClusteredBlock(self._known.damped(amount), self._posterior, self.border)

    def merged(self, kept: Bools) -> "ClusteredBlock":
        if kept.all():
            return self
        border = np.add.reduceat(self.border, np.flatnonzero(kept))
        return ClusteredBlock(self._known.merged(kept), self._posterior, border)

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        if self.has_inverse:
            return self.inverse[i, j]
        i, j = np.broadcast_arrays(i, j)
        if len(np.unique(j)) <= _ANCHORS:
            return self.solved_entries(i, j)
        entries = np.array(self._known.inverse_entries(i, j))
        for column in self._added_root:
            entries += column[i] * column[j]
        return entries

    @cached_property
    def _added_root(self) -> Floats:
        """R, with R'R about what not knowing the random intercepts adds to T⁻¹.

        That is smooth along each stratum, so a few of its columns give it (Nyström's method).
        One solve for every entry would take quadratic time.
        """
        starts = self._known.part_starts
        shares = (1 - np.cos(np.linspace(0, np.pi, max(_ANCHORS // (len(starts) - 1), 12)))) / 2
        places = starts[:-1, None] + shares * (np.diff(starts)[:, None] - 1)
        anchors = np.unique(np.rint(places).astype(int))
        added = np.empty((len(anchors), self.size))
        for start in range(0, len(anchors), COLUMNS):
            some = anchors[start : start + COLUMNS]
            difference = self.inverse_columns(some) - self._known.inverse_columns(some)
            added[start : start + COLUMNS] = difference.T
        sizes, axes = np.linalg.eigh(added[:, anchors])
        kept = sizes > max(1e-7 * sizes[-1], 0.0)
        return (axes[:, kept] / np.sqrt(sizes[kept])).T @ added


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
    def _remainder(self) -> Floats:
        """What is left of `edge` once the inner block is eliminated."""
        remainder = self.edge - self.inner.explained[0]
        if not remainder[0] > 0:
            raise NotPositiveDefinite
        return remainder

    @cached_property
    def explained(self) -> Floats:
        pivot, ties = self._remainder[0], self._remainder[1:]
        return self.inner.explained[1:, 1:] + np.outer(ties, ties / pivot)

    def reduce(self, target: Floats) -> Floats:
        pivot, ties, reduced = (
            self._remainder[0],
            self._remainder[1:],
            self.inner.reduce(target[:-1]),
        )
        return reduced[1:] + np.multiply.outer(ties / pivot, target[-1] - reduced[0])

    def expand(self, target: Floats, slopes: Floats) -> Floats:
        pivot, ties, reduced = (
            self._remainder[0],
            self._remainder[1:],
            self.inner.reduce(target[:-1]),
        )
        sd = (target[-1:] - reduced[:1] - ties @ slopes) / pivot
        return np.concatenate([self.inner.expand(target[:-1], np.concatenate([sd, slopes])), sd])

    @cached_property
    def _tilt(self) -> Floats:
        """T⁻¹ is the inner inverse, with zeros for sd, plus tilt tilt'."""
        return np.append(-self.inner.solved_border[:, 0], 1.0) / np.sqrt(self._remainder[0])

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
