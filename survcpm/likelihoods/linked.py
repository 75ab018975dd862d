"""The information between intercepts when a row may link two that are not neighbours.

Few intercepts are factored densely. Many are solved by conjugate gradients, with the tridiagonal
part as preconditioner: the long links act on a rough vector as their diagonal does, so about ten
iterations suffice at any size.
"""

from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.deferred import lapack
from survcpm.kernels import supports
from survcpm.kernels.censored import COUPLING, LOWER_MASS, UPPER_MASS, BoundedRows
from survcpm.likelihoods.chain import Chain, border_of, damp_derivatives
from survcpm.likelihoods.information import BaselineBlock, NotPositiveDefinite

_MOST_ITERATIONS = 2_000
# Up to this size, the whole inverse is formed for predictions.
_LARGEST_INVERSE = 2_500
# Past that size each variance takes a solve. When those would visit more rows than this, the
# variances are interpolated between a few.
_MOST_VISITS, _ANCHORS = 100_000_000, 256


def sum_at(upper: Ints, lower: Ints, at_upper: Floats, at_lower: Floats, size: int) -> Floats:
    """Add each row's two terms at its two cuts."""
    sums = np.zeros(size + 1)
    supports.add_at_cuts(upper, lower, at_upper, at_lower, sums)
    return sums[1:]


def relabel(cuts: Ints, labels: Ints) -> Ints:
    """labels[cuts], where -1 stays -1."""
    result = np.empty(len(cuts), dtype=np.int32)
    supports.fill_labels(cuts, np.append(np.int32(-1), labels), result)
    return result


class LinkedBlock(BaselineBlock):
    """T for the rows (x, upper, lower, weights) with these derivatives, on `size` cuts.

    `tolerance` is the relative error allowed to an iterative solve. `added` joins the diagonal.
    """

    def __init__(
        self,
        rows: tuple[Floats, Ints, Ints, Floats | None],
        derivatives: Floats,
        size: int,
        tolerance: float,
        added: Floats | None = None,
    ) -> None:
        self.size, self._tolerance, self._added = size, tolerance, added
        self._x, self.upper, self.lower, self._weights = rows
        self._derivatives = derivatives
        self._guess: Floats | None = None
        self._last_part: dict[int, LinkedBlock] = {}

    @cached_property
    def border(self) -> Floats:
        if not len(self._x):
            return np.zeros((self.size, 0))
        rows = BoundedRows(self._x, self.upper, self.lower, None, None, self.size)
        return border_of(rows, self._derivatives)

    def damped(self, amount: float) -> "LinkedBlock":
        rows = self._x, self.upper, self.lower, self._weights
        changed = damp_derivatives(self._derivatives, amount, self._weights)
        block = LinkedBlock(rows, changed, self.size, self._tolerance, self._added)
        block.border = self.border
        return block

    def merged(self, kept: Bools) -> "LinkedBlock":
        """The block in which each cut that is not kept moves with the one before it."""
        if kept.all():
            return self
        labels, heads = kept.cumsum(dtype=np.int32) - 1, np.flatnonzero(kept)
        rows = self._x, relabel(self.upper, labels), relabel(self.lower, labels), self._weights
        added = None if self._added is None else np.add.reduceat(self._added, heads)
        block = LinkedBlock(rows, self._derivatives, len(heads), self._tolerance, added)
        block.border = np.add.reduceat(self.border, heads)
        if "solved_border" in vars(self):
            block._guess = self.solved_border[heads]
        return block

    @property
    def chain(self) -> Chain | None:
        """T itself, when it is tridiagonal."""
        return self._chain if self._is_chain else None

    def times(self, vector: Floats) -> Floats:
        return self._product(vector[:, None])[:, 0]

    def solve(self, target: Floats) -> Floats:
        return self._solve(target, None)

    @cached_property
    def solved_border(self) -> Floats:
        return self._solve(self.border, self._guess)

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        if self._is_chain:
            return self._chain.inverse_entries(i, j)
        if self.size <= _LARGEST_INVERSE:
            return self._inverse[i, j]
        i, j = np.broadcast_arrays(i, j)
        if len(self._parts[0]) > 2:
            return self._entries_by_part(i, j)
        if np.array_equal(i, j) and len(np.unique(i)) > max(
            _ANCHORS, _MOST_VISITS // len(self.upper)
        ):
            return self._interpolated_diagonal[i]
        return self._solved_entries(i, j)

    @cached_property
    def _row_sums(self) -> Floats:
        masses = self._derivatives[UPPER_MASS], self._derivatives[LOWER_MASS]
        sums = sum_at(self.upper, self.lower, *masses, self.size)
        return sums if self._added is None else sums + self._added

    @cached_property
    def _links(self) -> tuple[Floats, Ints, Floats]:
        """The couplings between neighbours, and the ends and strengths of the long links."""
        n, neighbours = len(self.upper), np.zeros(self.size)
        ends, strengths = np.empty((n, 2), dtype=np.int32), np.empty(n)
        couplings = self._derivatives[COUPLING]
        count = supports.split_links(self.upper, self.lower, couplings, neighbours, ends, strengths)
        return neighbours, ends[:count], strengths[:count]

    @cached_property
    def _is_chain(self) -> bool:
        few = slice(None, None, 1 + len(self.upper) // 64)
        pairs = (self.upper[few], self.lower[few]), (self.upper, self.lower)
        return not any(((upper >= 0) & (lower > upper + 1)).any() for upper, lower in pairs)

    @cached_property
    def _chain(self) -> Chain:
        """The tridiagonal part of T."""
        neighbours, ends, strengths = self._links
        first, second = np.ascontiguousarray(ends.T)
        held = sum_at(first, second, strengths, strengths, self.size)
        return Chain(np.array([neighbours, self._row_sums + held]))

    @cached_property
    def _cholesky(self) -> Floats:
        matrix = np.zeros((self.size, self.size))
        supports.add_links(self.upper, self.lower, self._derivatives[COUPLING], matrix)
        diagonal = self._row_sums + matrix.sum(axis=0) + matrix.sum(axis=1)
        np.negative(matrix, out=matrix)
        matrix.flat[:: self.size + 1] = diagonal
        factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise NotPositiveDefinite
        return factor

    @cached_property
    def _inverse(self) -> Floats:
        lower = np.tril(lapack.dpotri(self._cholesky, lower=True)[0])
        return lower + np.tril(lower, -1).T

    def _product(self, columns: Floats, out: Floats | None = None) -> Floats:
        product = np.empty(columns.shape) if out is None else out
        supports.fill_linked_product(self._row_sums, *self._links, columns, product)
        return product

    def _solve(self, target: Floats, guess: Floats | None) -> Floats:
        if not target.size:
            return np.zeros(target.shape)
        if self._is_chain:
            return self._chain.solve(target)
        if self.size**3 < 2e7 + 300 * len(self.upper) * (len(self._x) + 2):
            return lapack.dpotrs(self._cholesky, target, lower=True)[0]
        columns = np.array(target.reshape(self.size, -1), order="C")
        return self._iterate(columns, guess).reshape(target.shape)

    def _iterate(self, residual: Floats, guess: Floats | None) -> Floats:
        """Conjugate gradients on all the columns at once. It spoils `residual`."""
        direction = self._chain.solve(residual)
        size = _dots(residual, direction)
        enough = self._tolerance**2 * size
        solution = np.zeros(residual.shape) if guess is None else guess
        if guess is not None:
            residual -= self._product(guess)
            direction = self._chain.solve(residual)
            size = _dots(residual, direction)
        spare = np.empty(residual.shape)
        for _ in range(_MOST_ITERATIONS):
            if not (unsettled := size > enough).any():
                return solution
            product = self._product(direction, spare)
            curvature = _dots(direction, product)
            if (curvature[unsettled] <= 0).any():
                break
            length = np.divide(size, curvature, out=np.zeros(len(size)), where=unsettled)
            supports.add_scaled(product, -length, residual)
            supports.add_scaled(direction, length, solution)
            following, before = self._chain.solve(residual, spare), size
            size = _dots(residual, following)
            turn = np.divide(size, before, out=np.zeros(len(size)), where=unsettled)
            supports.add_scaled(direction, turn, following)
            direction, spare = following, direction
        raise NotPositiveDefinite

    @cached_property
    def _parts(self) -> tuple[Ints, Ints, Ints]:
        """The runs of cuts that no link joins, as between strata: their starts, and their rows."""
        ones = ((self.upper >= 0) & (self.lower >= 0)).astype(float)
        crossing = sum_at(self.upper, self.lower, ones, -ones, self.size).cumsum()
        starts, cuts = (
            np.append(0, np.flatnonzero(crossing == 0) + 1),
            np.maximum(self.upper, self.lower),
        )
        order = np.argsort(cuts, kind="stable")
        return starts, order, cuts[order].searchsorted(starts)

    def _entries_by_part(self, i: Ints, j: Ints) -> Floats:
        starts, order, row_starts = self._parts
        parts, others = (starts.searchsorted(cuts, side="right") - 1 for cuts in (i, j))
        entries = np.zeros(i.shape)
        for part in np.unique(parts[parts == others]).tolist():
            first, stop = starts[part : part + 2].tolist()
            if part not in self._last_part:
                own = order[row_starts[part] : row_starts[part + 1]]
                upper, lower = (np.maximum(c[own] - first, -1) for c in (self.upper, self.lower))
                rows, derivatives = (
                    (self._x[:0], upper, lower, None),
                    self._derivatives.take(own, 1),
                )
                block = LinkedBlock(rows, derivatives, stop - first, self._tolerance)
                self._last_part = {part: block}
            asked = (parts == part) & (others == part)
            entries[asked] = self._last_part[part].inverse_entries(
                i[asked] - first, j[asked] - first
            )
        return entries

    def _solved_entries(self, i: Ints, j: Ints) -> Floats:
        needed, places = np.unique(j, return_inverse=True)
        places, entries = places.reshape(j.shape), np.empty(j.shape)
        for start in range(0, len(needed), 8):
            part = needed[start : start + 8]
            units = np.zeros((self.size, len(part)))
            units[part, np.arange(len(part))] = 1.0
            asked = (places >= start) & (places < start + 8)
            entries[asked] = self.solve(units)[i[asked], places[asked] - start]
        return entries

    @cached_property
    def _interpolated_diagonal(self) -> Floats:
        """One solve for each entry would take quadratic time.

        What the long links add to the inverse of the tridiagonal part changes slowly.
        """
        every = np.arange(self.size)
        shares = (1 - np.cos(np.linspace(0, np.pi, _ANCHORS))) / 2
        anchors = np.unique(np.rint(shares * (self.size - 1)).astype(int))
        rough = self._chain.inverse_entries(every, every)
        excess = self._solved_entries(anchors, anchors) - rough[anchors]
        return rough + np.interp(every, anchors, excess)


def _dots(first: Floats, second: Floats) -> Floats:
    dots = np.zeros(first.shape[1])
    supports.add_dots(first, second, dots)
    return dots
