"""The information between intercepts when each row touches one of them, or two neighbours."""

from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.kernels import tridiagonal
from survcpm.kernels.censored import LOWER_MASS, LOWER_SLOPE, UPPER_MASS, UPPER_SLOPE, BoundedRows
from survcpm.kernels.threads import in_pieces
from survcpm.likelihoods.information import BaselineBlock, NotPositiveDefinite

_SMALL_WORK = 12_000


def sum_at_cuts(
    rows: BoundedRows, derivatives: Floats, gradient_out: Floats, chain_out: Floats
) -> None:
    """Fill the intercepts' gradient, and their couplings and row sums."""
    in_pieces(
        lambda start, stop: rows.fill_cut_sums(derivatives, start, stop, gradient_out, chain_out),
        rows.n_tiles,
        2 * rows.n_rows // max(rows.n_tiles, 1),
    )


def border_of(rows: BoundedRows, derivatives: Floats) -> Floats:
    # Each piece sums into a border of its own, so pieces pay only when the cuts are few.
    cost = rows.n_columns if 64 * rows.n_cuts < rows.n_rows else 0
    first, *others = in_pieces(
        lambda start, stop: rows.border(derivatives, start, stop), rows.n_rows, cost
    )
    return sum(others, first)


def damp_derivatives(derivatives: Floats, amount: float, weights: Floats | None) -> Floats:
    """Stiffen each bound by its own curvature and squared slope.

    One constant for all would freeze the cauchit's tails, where curvature falls as 1 / α².
    """
    damped = derivatives.copy()
    squared = (derivatives[UPPER_SLOPE] + derivatives[LOWER_SLOPE]) ** 2
    if weights is not None:
        squared /= np.abs(weights)
    for mass, slope in ((UPPER_MASS, UPPER_SLOPE), (LOWER_MASS, LOWER_SLOPE)):
        damped[mass] += amount * (np.abs(damped[mass]) + squared * (damped[slope] != 0))
    return damped


class Chain:
    """A tridiagonal T. `chain` holds each cut's coupling to the next, and its row sum.

    It is factored in place.
    """

    def __init__(self, chain: Floats) -> None:
        self.size, self._chain = chain.shape[1], chain
        self._positive = tridiagonal.factor_in_place(chain)

    @property
    def _factor(self) -> Floats:
        if not self._positive:
            raise NotPositiveDefinite
        return self._chain

    def solve(self, target: Floats, out: Floats | None = None) -> Floats:
        solution = np.empty(target.shape) if out is None else out
        solution[...] = target
        if solution.size == self.size:
            tridiagonal.solve_in_place(self._factor, solution.reshape(-1))
        else:
            tridiagonal.solve_columns_in_place(self._factor, solution)
        return solution

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        # Away from the diagonal, each step multiplies an entry by that step's multiplier.
        lower, higher = np.minimum(i, j), np.maximum(i, j)
        entries = self._inverse_diagonal[higher]
        if np.array_equal(lower, higher):
            return entries
        logs, breaks = self._cumulative_multipliers
        return entries * np.exp(logs[higher] - logs[lower]) * (breaks[higher] == breaks[lower])

    def inverse_factors(self) -> tuple[Ints, Floats, Floats]:
        """(starts, u, v): T⁻¹[i, j] is u[i] v[j] for i <= j in one run, and 0 between runs."""
        logs, breaks = self._cumulative_multipliers
        starts = np.searchsorted(breaks, np.arange(breaks[-1] + 2))
        products = np.exp(logs - logs[starts[breaks]])
        return starts, 1 / products, products * self._inverse_diagonal

    @cached_property
    def _inverse_diagonal(self) -> Floats:
        diagonal = np.empty(self.size)
        tridiagonal.fill_inverse_diagonal(self._factor, diagonal)
        return diagonal

    @cached_property
    def _cumulative_multipliers(self) -> tuple[Floats, Ints]:
        multipliers = np.concatenate([[1.0], self._factor[0, :-1]])
        broken = multipliers <= 0.0
        return np.log(np.where(broken, 1.0, multipliers)).cumsum(), broken.cumsum()


class ChainBlock(Chain, BaselineBlock):
    """A tridiagonal T, with a border that the rows' derivatives give when it is needed."""

    def __init__(self, rows: BoundedRows, derivatives: Floats, chain: Floats) -> None:
        super().__init__(chain)
        self._rows, self._derivatives = rows, derivatives

    def damped(self, amount: float) -> "ChainBlock":
        rows = self._rows
        changed = damp_derivatives(self._derivatives, amount, rows.row_weights)
        chain = np.empty((2, self.size))
        sum_at_cuts(rows, changed, np.empty(self.size), chain)
        return ChainBlock(rows, self._derivatives, chain)

    @cached_property
    def border(self) -> Floats:
        return border_of(self._rows, self._derivatives)

    def solve_at_once(self, corner: Floats, target: Floats) -> Floats | None:
        """In a small fit, NumPy's calls cost more than their arithmetic."""
        k, p = self.size, len(corner)
        if target.ndim > 1 or not 0 < (k + p) * p * p <= _SMALL_WORK:
            return None
        room, solution = np.empty((k + 2 * p, p)), np.empty(k + p)
        target = np.ascontiguousarray(target)
        if not tridiagonal.fill_bordered_solution(
            self._factor, self.border, corner, target, room, solution
        ):
            raise NotPositiveDefinite
        return solution

    def _streams(self, target: Floats) -> bool:
        """Whether to eliminate the border as it is built. With few cuts, storing it is quicker."""
        many_cuts = 64 * self.size >= self._rows.n_rows
        return many_cuts and target.ndim == 1 and "solved_border" not in vars(self)

    def reduce(self, target: Floats) -> Floats:
        if not self._streams(target):
            return super().reduce(target)
        rows, factor, p = self._rows, self._factor, self._rows.n_columns
        target = np.ascontiguousarray(target)

        def piece(start: int, stop: int) -> tuple[Floats, Floats]:
            carried, gram = np.empty(p + 2), np.empty((p + 2, p + 2))
            rows.fill_eliminated(self._derivatives, factor, target, start, stop, carried, gram)
            return carried, gram

        cost = p * rows.n_rows // rows.n_tiles
        (incoming, total), *others = in_pieces(piece, rows.n_tiles, cost)
        for carried, gram in others:
            # A piece's true columns are its own plus `incoming` times its last column.
            cross = np.outer(incoming[:-1], gram[-1, :-1] + 0.5 * gram[-1, -1] * incoming[:-1])
            total[:-1, :-1] += gram[:-1, :-1] + (cross + cross.T)
            incoming = carried + carried[-1] * incoming
        self.explained = total[:p, :p]
        return total[:p, p]

    def expand(self, target: Floats, slopes: Floats) -> Floats:
        if not self._streams(target):
            return super().expand(target, slopes)
        rows, solution = self._rows, np.empty(self.size)
        target, slopes = np.ascontiguousarray(target), np.ascontiguousarray(slopes)
        in_pieces(
            lambda start, stop: rows.fill_remainder(
                self._derivatives, target, slopes, start, stop, solution
            ),
            rows.n_tiles,
            rows.n_columns * rows.n_rows // (2 * rows.n_tiles),
        )
        tridiagonal.solve_in_place(self._factor, solution)
        return solution
