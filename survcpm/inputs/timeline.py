"""The outcome's axis: rows in order, and the rule for values that count as one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.outcome import Outcome
from survcpm.kernels import ordering, scans

# Values that differ by less than this share of their size are rounding noise around one value.
TIE_TOLERANCE = 1e-10


def same_value(a: ArrayLike, b: ArrayLike) -> Bools:
    """Whether a and b count as one value. Two whole numbers never merge."""
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if a.shape != b.shape:
        a, b = np.broadcast_arrays(a, b)
    same = np.empty(a.size, dtype=bool)
    ordering.fill_same(a.reshape(-1), b.reshape(-1), TIE_TOLERANCE, same.view(np.uint8))
    return same.reshape(a.shape)


def count_passed(values: Floats, at: Floats, *, inclusive: bool = True) -> Ints:
    """How many of the increasing `values` are <= each of `at` (or < it), near ties included."""
    at = np.asarray(at, dtype=float)
    counts = np.empty(at.size, dtype=np.intp)
    ordering.fill_passed(np.ascontiguousarray(values), at.ravel(), inclusive, TIE_TOLERANCE, counts)
    return counts.reshape(at.shape)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows sorted by stratum and then by `low`, with every bound replaced by a position.

    The strata's axes lie end to end, so a position names a stratum and a value.

    Attributes
    ----------
    order
        The sample's row for each sorted row.
    values
        The value at each position: increasing within a stratum, and infinite for an open bound.
    starts
        Stratum s has the positions from starts[s] up to starts[s + 1].
    low, exact, high, entry
        As in `Outcome`, for the sorted rows.
    strict_high
        Whether an inexact row has Y < high, as in an assay, and not Y <= high.
    """

    order: Ints
    values: Floats
    starts: Ints
    low: Ints
    exact: Bools
    high: Ints | None = None
    entry: Ints | None = None
    strict_high: bool = False

    @property
    def n_strata(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def row_starts(self) -> Ints:
        """Stratum s has the sorted rows from row_starts[s] up to row_starts[s + 1]."""
        return self.low.searchsorted(self.starts)

    def row_strata(self) -> Ints:
        return np.repeat(np.arange(self.n_strata, dtype=np.int32), np.diff(self.row_starts))

    def reached(self, strata: Ints, at: Floats) -> Ints:
        """The last position at or under each value, or -1: (G, 1) with (1, m) or (G, m)."""
        found = np.empty((max(len(strata), len(at)), at.shape[1]), dtype=np.intp)
        strata, at = np.asarray(strata, dtype=np.intp), np.ascontiguousarray(at, dtype=float)
        ordering.fill_reached(self.values, self.starts, strata, at, TIE_TOLERANCE, found)
        return found

    def take(self, rows: Ints) -> "Timeline":
        """Keep these rows, given in increasing order. Positions keep their meaning."""
        return replace(
            self,
            order=self.order[rows],
            low=self.low[rows],
            exact=self.exact[rows],
            high=None if self.high is None else self.high[rows],
            entry=None if self.entry is None else self.entry[rows],
        )

    def regrouped(self, strata: Ints | None) -> "Timeline":
        """Sort again with other strata. The result's `order` counts this timeline's rows."""
        high, entry = (None if at is None else self.values[at] for at in (self.high, self.entry))
        return _arrange(self.values[self.low], self.exact, high, entry, strata, self.strict_high)


def make_timeline(outcome: Outcome, strata: Ints | None = None) -> Timeline:
    strict_high = outcome.kind == "assay"
    return _arrange(outcome.low, outcome.exact, outcome.high, outcome.entry, strata, strict_high)


def _arrange(
    low: Floats,
    exact: Bools,
    high: Floats | None,
    entry: Floats | None,
    strata: Ints | None,
    strict_high: bool,
) -> Timeline:
    if high is None and entry is None:
        order, positions, values, starts = rank_values(low, strata)
        alike = np.count_nonzero(exact) == len(exact)
        return Timeline(
            order, values, starts, positions, exact.copy() if alike else exact.take(order)
        )
    bounds = [bound for bound in (low, high, entry) if bound is not None]
    repeated = None if strata is None else np.tile(strata, len(bounds))
    order, positions, values, starts = rank_values(np.concatenate(bounds), repeated)
    unsorted = np.empty_like(positions)
    unsorted[order] = positions
    order = order.compress(order < len(low))
    placed = unsorted.reshape(len(bounds), -1).take(order, axis=1)
    return Timeline(
        order,
        values,
        starts,
        placed[0],
        exact.take(order),
        None if high is None else placed[1],
        None if entry is None else placed[-1],
        strict_high,
    )


def rank_values(values: Floats, strata: Ints | None = None) -> tuple[Ints, Ints, Floats, Ints]:
    """Sort by stratum and value, keeping equal values in their order.

    Returns the order, each sorted value's position, the value at each position, and the first
    position of each stratum.
    """
    n = len(values)
    codes = None if strata is None else np.ascontiguousarray(strata, dtype=np.int64)
    last = 0 if codes is None else scans.least_and_most(codes)[1]
    stratum_bits, index_bits = last.bit_length(), n.bit_length()
    keys = np.empty(n, dtype=np.uint64)
    ordering.fill_sort_keys(values, codes, stratum_bits, index_bits, keys)
    keys.sort()
    order, ordered = np.empty(n, dtype=np.int32), np.empty(n)
    if not ordering.fill_sorted(keys, values, index_bits, order, ordered):
        order[:] = np.lexsort((values,) if codes is None else (values, codes))
        values.take(order, out=ordered)
    positions, starts = np.empty(n, dtype=np.int32), np.empty(last + 2, dtype=np.int32)
    ordering.fill_positions(ordered, keys, stratum_bits, TIE_TOLERANCE, positions, starts)
    del keys
    distinct = ordered[: starts[-1]]
    return order, positions, distinct if 2 * len(distinct) > n else distinct.copy(), starts
