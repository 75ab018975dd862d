"""The functions of y that a parametric baseline combines: 1, t, and a spline's bends in t."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats

_ARCS = 64


@dataclass(frozen=True, eq=False)
class Basis:
    """t is (y - centre) / scale, or the same of log y.

    Attributes
    ----------
    knots
        Those of a natural cubic spline in t, the two ends included; empty for a straight line.
        Each bend is the spline that is 1 at one inner knot and 0 at all the others.
    unit_scale
        Whether α falls by exactly 1 for each unit of log y, as in the exponential model.
    """

    logarithmic: bool
    centre: float
    scale: float
    knots: tuple[float, ...] = ()
    unit_scale: bool = False

    @property
    def size(self) -> int:
        return max(len(self.knots), 2)

    def to_t(self, y: Floats) -> Floats:
        """-inf at and under 0, for a logarithmic basis."""
        if self.logarithmic:
            with np.errstate(divide="ignore"):
                y = np.log(np.maximum(y, 0.0))
        return (y - self.centre) / self.scale

    def from_t(self, t: Floats) -> Floats:
        with np.errstate(over="ignore"):
            y = self.centre + self.scale * t
            return np.exp(y) if self.logarithmic else y

    def values(self, t: Floats) -> Floats:
        """The functions at finite t: (size, *t.shape)."""
        result = np.empty((self.size, *t.shape))
        result[0], result[1] = 1.0, t
        if self.size > 2:
            inside = np.clip(t, self.knots[0], self.knots[-1])
            result[2:] = self._bends(inside, 0)
            if (outside := inside != t).any():
                result[2:, outside] += self._bends(inside[outside], 1) * (t - inside)[outside]
        return result

    def slopes(self, t: Floats) -> Floats:
        """Their derivatives in t."""
        result = np.empty((self.size, *t.shape))
        result[0], result[1] = 0.0, 1.0
        if self.size > 2:
            result[2:] = self._bends(np.clip(t, self.knots[0], self.knots[-1]), 1)
        return result

    @cached_property
    def slope_bounds(self) -> Floats:
        """Combinations that enclose every value of `slopes`: (size, m).

        The slopes are parabolas between knots, and each short arc lies within the corners of its
        Bézier polygon.
        """
        count = len(self.knots)
        grid = np.interp(np.arange(_ARCS * (count - 1) + 1) / _ARCS, np.arange(count), self.knots)
        ends, middles = self.slopes(grid), self.slopes((grid[:-1] + grid[1:]) / 2)
        return np.hstack([ends[:, [0, -1]], 2 * middles - (ends[:, :-1] + ends[:, 1:]) / 2])

    def _bends(self, t: Floats, derivative: int) -> Floats:
        knots = np.array(self.knots)
        piece = np.searchsorted(knots[1:-1], t)
        d = t - knots[piece]
        c0, c1, c2, c3 = self._pieces
        bends = np.empty((len(c0), *t.shape))
        for j in range(len(bends)):
            if derivative:
                bends[j] = c1[j][piece] + d * (2 * c2[j][piece] + 3 * d * c3[j][piece])
            else:
                bends[j] = c0[j][piece] + d * (c1[j][piece] + d * (c2[j][piece] + d * c3[j][piece]))
        return bends

    @cached_property
    def _pieces(self) -> Floats:
        """Each bend's cubic on each piece, about its left knot: (4, bends, pieces)."""
        widths, heights = np.diff(self.knots), np.eye(len(self.knots))[1:-1]
        chords = np.diff(heights) / widths
        # The second derivatives vanish at the ends, and make the first derivative continuous.
        system = np.diag(2 * (widths[:-1] + widths[1:]))
        system += np.diag(widths[1:-1], 1) + np.diag(widths[1:-1], -1)
        second = np.pad(np.linalg.solve(system, 6 * np.diff(chords).T).T, ((0, 0), (1, 1)))
        left, right = second[:, :-1], second[:, 1:]
        first = chords - widths * (2 * left + right) / 6
        return np.array([heights[:, :-1], first, left / 2, (right - left) / (6 * widths)])
