"""Knots and bases of regression splines, equal to those of R's rms::rcs and splines::bs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats

_HEAP = 0.05  # The share of the rows at which one value counts as a heap.


@dataclass(frozen=True, eq=False)
class Tally:
    """A sample as its distinct values, increasing, and the number of rows at each."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, x: Floats, repeats: Floats | None) -> "Tally":
        """Tally `x`, in which each row stands for a whole number of `repeats`."""
        if repeats is None:
            values, counts = np.unique(x, return_counts=True)
            return cls(values, counts.astype(np.float64))
        values, places = np.unique(x, return_inverse=True)
        return cls(values, np.bincount(places, repeats).astype(np.float64))

    @property
    def size(self) -> float:
        """The number of rows."""
        return float(self.counts.sum())

    def at_rank(self, ranks: Floats) -> Floats:
        """Return order statistics, counted from 0."""
        places = np.searchsorted(np.cumsum(self.counts), ranks, side="right")
        return self.values[np.minimum(places, len(self.values) - 1)]

    def quantiles(self, shares: Sequence[float] | Floats) -> Floats:
        """Return the quantiles of Hyndman and Fan's (1996) type 7, the default of R and NumPy."""
        ranks = (self.size - 1) * np.asarray(shares)
        whole = np.floor(ranks + 1e-9)  # A rank that should be whole gives a value of the data.
        below, above = self.at_rank(np.array([whole, whole + 1]))
        return below + np.where(ranks - whole < 1e-9, 0, ranks - whole) * (above - below)


def rcs_knots(tally: Tally, wanted: int) -> tuple[float, ...]:
    """Place knots by the rules of rms, which docs/formulas.md lists.

    Ties can leave fewer than `wanted`. With fewer than three there is no spline.
    """
    values, counts = tally.values, tally.counts
    if tally.size < 6:
        return ()
    if len(values) <= wanted + 2:
        return tuple(values[1:-1].tolist())
    heaps = counts / tally.size >= _HEAP
    at_floor, at_ceiling = heaps[[0, -1]] & ~heaps[1:-1].any()
    pinned = [values[1]] * int(at_floor) + [values[-2]] * int(at_ceiling)
    inside = slice(2 if at_floor else 0, -2 if at_ceiling else None)
    rest, n_free = Tally(values[inside], counts[inside]), wanted - len(pinned)
    if n_free == 1:
        return _distinct([*pinned, *rest.quantiles([0.5])])
    tail = 0.1 if wanted == 3 else 0.05 if wanted < 7 else 0.025
    free = rest.quantiles(np.linspace(0.5 if n_free == 2 else tail, 1 - tail, n_free))
    if len(set(free)) < min(n_free, 3):
        free = rest.quantiles(np.linspace(tail, 1 - tail, 2 * n_free))
        if len(set(free)) < 3:
            return ()
    if 5 <= rest.size < 100:
        fifth = rest.at_rank(np.array([4, rest.size - 5]))
        if not at_floor:
            free[0] = fifth[0]
        if not at_ceiling:
            free[n_free - 1] = fifth[1]
    return _distinct([*pinned, *free])


def _distinct(knots: Sequence[float]) -> tuple[float, ...]:
    return tuple(sorted(set(map(float, knots))))


def rcs_basis(x: Floats, knots: Sequence[float]) -> list[Floats]:
    """Return x and its k - 2 restricted cubics, each divided by the knots' range squared.

    Harrell (2015), Regression Modeling Strategies, section 2.4.5.
    """
    span = knots[-1] - knots[0]
    scaled = (x - knots[0]) / span  # The knots now run from 0 to 1.
    inner = (knots[-2] - knots[0]) / span
    # Past the last knot the cubes cancel to a line, which is added as such to keep its digits.
    within, beyond = np.minimum(scaled, 1), np.maximum(scaled - 1, 0)
    closing = _cube(within - inner) / (1 - inner)
    basis = [x]
    for knot in knots[:-2]:
        start = (knot - knots[0]) / span
        cubic = _cube(within - start) - closing * (1 - start)
        basis.append(span * (cubic + 3 * (1 - start) * (inner - start) * beyond))
    return basis


def _cube(x: Floats) -> Floats:
    positive = np.maximum(x, 0)
    return positive * positive * positive


def bs_knots(tally: Tally, df: int, degree: int) -> tuple[float, ...]:
    """Return the least value, df - degree quantiles, and the greatest value.

    Returns nothing if ties leave no room for the knots.
    """
    least, most = float(tally.values[0]), float(tally.values[-1])
    inner = tally.quantiles(np.linspace(0, 1, df - degree + 2)[1:-1])
    for edge in (least, most):
        on_edge = inner == edge
        if on_edge.any():
            if on_edge.all():
                return ()
            # As in R, such knots move an eighth of the way to the nearest other one.
            gaps = inner[~on_edge] - edge
            inner[on_edge] += gaps[np.argmin(np.abs(gaps))] / 8
    return (least, *inner.tolist(), most) if least < most else ()


def bs_basis(x: Floats, knots: Sequence[float], degree: int) -> list[Floats]:
    """Return the B-splines but the first, by the recurrence of de Boor (1972).

    Outside the boundary knots the outer polynomial pieces go on.
    """
    padded = np.array([knots[0]] * degree + list(knots) + [knots[-1]] * degree)
    piece = np.searchsorted(knots[1:-1], x, side="right")
    active = [np.ones_like(x)]  # The B-splines that are not zero on each row's piece.
    for order in range(1, degree + 1):
        raised, carried = [], np.zeros_like(x)
        for place, lower in enumerate(active):
            right = padded[piece + (degree + 1 + place)]
            left = padded[piece + (degree + 1 + place - order)]
            share = lower / (right - left)
            raised.append(carried + (right - x) * share)
            carried = (x - left) * share
        active = [*raised, carried]
    basis = np.zeros((len(knots) + degree - 1, len(x)))
    rows = np.arange(len(x))
    for place, values in enumerate(active):
        basis[piece + place, rows] = values
    return list(basis[1:])
