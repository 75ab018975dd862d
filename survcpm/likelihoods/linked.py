"""The information between intercepts when a row may link two that are not neighbours.

The tridiagonal part preconditions it well: the long links act on a rough vector as their
diagonal does, so about ten iterations suffice at any size.
"""

from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.kernels import supports
from survcpm.kernels.censored import COUPLING, LOWER_MASS, UPPER_MASS, BoundedRows
from survcpm.likelihoods.chain import Chain, border_of, damp_derivatives
from survcpm.likelihoods.coarse_inverse import CoarseInverse, choose_anchors
from survcpm.likelihoods.implicit import ImplicitBlock

# Without the whole inverse, up to this many of its columns are solved for.
_FEW_COLUMNS = 24
_MOST_ANCHORS = 4_000
_KEPT_PARTS = 4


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


class LinkedBlock(ImplicitBlock):
    """T for the rows (x, upper, lower, weights) with these derivatives, on `size` cuts.

    `added` joins the diagonal.
    """

    def __init__(
        self,
        rows: tuple[Floats, Ints, Ints, Floats | None],
        derivatives: Floats,
        size: int,
        tolerance: float,
        added: Floats | None = None,
    ) -> None:
        self.size, self.tolerance, self._added = size, tolerance, added
        self._x, self.upper, self.lower, self._weights = rows
        self._derivatives = derivatives
        self._guess: Floats | None = None
        self._last_parts: dict[int, LinkedBlock] = {}

    @cached_property
    def border(self) -> Floats:
        if not len(self._x):
            return np.zeros((self.size, 0))
        rows = BoundedRows(self._x, self.upper, self.lower, None, None, self.size)
        return border_of(rows, self._derivatives)

    def without_slopes(self, derivatives: Floats, tolerance: float) -> "LinkedBlock":
        """The block of the same cuts with these derivatives, and no border."""
        rows = self._x[:0], self.upper, self.lower, self._weights
        return LinkedBlock(rows, derivatives, self.size, tolerance)

    def damped(self, amount: float) -> "LinkedBlock":
        rows = self._x, self.upper, self.lower, self._weights
        changed = damp_derivatives(self._derivatives, amount, self._weights)
        block = LinkedBlock(rows, changed, self.size, self.tolerance, self._added)
        block.border = self.border
        return block

    def merged(self, kept: Bools) -> "LinkedBlock":
        """The block in which each cut that is not kept moves with the one before it."""
        if kept.all():
            return self
        labels, heads = kept.cumsum(dtype=np.int32) - 1, np.flatnonzero(kept)
        rows = self._x, relabel(self.upper, labels), relabel(self.lower, labels), self._weights
        added = None if self._added is None else np.add.reduceat(self._added, heads)
        block = LinkedBlock(rows, self._derivatives, len(heads), self.tolerance, added)
        block.border = np.add.reduceat(self.border, heads)
        if "solved_border" in vars(self):
            block._guess = self.solved_border[heads]
        return block

    @cached_property
    def is_tridiagonal(self) -> bool:
        few = slice(None, None, 1 + len(self.upper) // 64)
        pairs = (self.upper[few], self.lower[few]), (self.upper, self.lower)
        return not any(((upper >= 0) & (lower > upper + 1)).any() for upper, lower in pairs)

    @cached_property
    def preconditioner(self) -> Chain:
        """The tridiagonal part of T."""
        return Chain(np.array([self._links[0], self._own_diagonal()]))

    def _own_diagonal(self) -> Floats:
        """The diagonal, less the couplings of neighbours."""
        _, ends, strengths = self._links
        first, second = np.ascontiguousarray(ends.T)
        return self._row_sums + sum_at(first, second, strengths, strengths, self.size)

    @property
    def factoring_pays(self) -> bool:
        return self.size**3 < 2e7 + 300 * len(self.upper) * (len(self._x) + 2)

    def multiply(self, columns: Floats, out: Floats | None = None) -> Floats:
        product = np.empty(columns.shape) if out is None else out
        supports.fill_linked_product(self._row_sums, *self._links, columns, product)
        return product

    def upper_triangle(self) -> Floats:
        matrix = np.zeros((self.size, self.size))
        supports.add_links(self.upper, self.lower, self._derivatives[COUPLING], matrix)
        diagonal = self._row_sums + matrix.sum(axis=0) + matrix.sum(axis=1)
        np.negative(matrix, out=matrix)
        matrix.flat[:: self.size + 1] = diagonal
        return matrix

    def solve(self, target: Floats, guess: Floats | None = None) -> Floats:
        if target.size and self.is_tridiagonal:
            return self.preconditioner.solve(target)
        return super().solve(target, guess)

    @cached_property
    def solved_border(self) -> Floats:
        return self.solve(self.border, self._guess)

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        if self.is_tridiagonal:
            return self.preconditioner.inverse_entries(i, j)
        if self.has_inverse:
            return self.inverse[i, j]
        i, j = np.broadcast_arrays(i, j)
        if len(self.part_starts) > 2:
            return self._entries_by_part(i, j)
        if np.count_nonzero(np.bincount(j.ravel())) > _FEW_COLUMNS and self.coarse:
            return self.coarse.entries(i, j)
        return self.solved_entries(i, j)

    @cached_property
    def coarse(self) -> CoarseInverse | None:
        """None if so many couplings of neighbours are weak that it would be too large."""
        own = self._own_diagonal()
        pinned = choose_anchors(self._links[0], own)
        if np.count_nonzero(pinned) > _MOST_ANCHORS:
            return None
        return CoarseInverse(self._row_sums, self._links, own, pinned)

    @cached_property
    def part_starts(self) -> Ints:
        """The starts of the runs of cuts that no link joins, as between strata; then `size`."""
        ones = ((self.upper >= 0) & (self.lower >= 0)).astype(float)
        crossing = sum_at(self.upper, self.lower, ones, -ones, self.size).cumsum()
        return np.append(0, np.flatnonzero(crossing == 0) + 1)

    def part(self, index: int) -> tuple["LinkedBlock", Ints]:
        """One such run's own block, with no border, and its rows."""
        order, row_starts = self._rows_by_part
        own, (first, stop) = (
            order[slice(*row_starts[index : index + 2])],
            self.part_starts[index : index + 2].tolist(),
        )
        upper, lower = (np.maximum(cuts[own] - first, -1) for cuts in (self.upper, self.lower))
        rows = self._x[:0], upper, lower, None
        return LinkedBlock(rows, self._derivatives.take(own, 1), stop - first, self.tolerance), own

    @cached_property
    def _rows_by_part(self) -> tuple[Ints, Ints]:
        cuts = np.maximum(self.upper, self.lower)
        order = np.argsort(cuts, kind="stable")
        return order, cuts[order].searchsorted(self.part_starts)

    @cached_property
    def _row_sums(self) -> Floats:
        masses = self._derivatives[UPPER_MASS], self._derivatives[LOWER_MASS]
        sums = sum_at(self.upper, self.lower, *masses, self.size)
        return sums if self._added is None else sums + self._added

    @cached_property
    def _links(self) -> tuple[Floats, Ints, Floats]:
        """The couplings between neighbours, and the ends and strengths of the long links."""
        n, neighbours = 0 if self.is_tridiagonal else len(self.upper), np.zeros(self.size)
        ends, strengths = np.empty((n, 2), dtype=np.int32), np.empty(n)
        couplings = self._derivatives[COUPLING]
        count = supports.split_links(self.upper, self.lower, couplings, neighbours, ends, strengths)
        return neighbours, ends[:count], strengths[:count]

    def _entries_by_part(self, i: Ints, j: Ints) -> Floats:
        starts = self.part_starts
        parts, others = (starts.searchsorted(cuts, side="right") - 1 for cuts in (i, j))
        entries = np.zeros(i.shape)
        for part in np.unique(parts[parts == others]).tolist():
            block = self._last_parts.pop(part, None) or self.part(part)[0]
            self._last_parts = dict([*self._last_parts.items(), (part, block)][-_KEPT_PARTS:])
            asked, first = (parts == part) & (others == part), starts[part]
            entries[asked] = block.inverse_entries(i[asked] - first, j[asked] - first)
        return entries
