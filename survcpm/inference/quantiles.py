"""Quantiles, whose limits invert those of a probability."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves
from survcpm.inference.probabilities import hazard
from survcpm.inference.reading import Interval, Readout
from survcpm.inference.wald import critical_value, root, wald_p

# A curve is flat at a level when it is within this share of it: fits are not exact to the last bit.
FLAT = 1e-9


class InvertedReadout(Readout):
    """The value at which some probability reaches a level.

    `covariance` is that of the probabilities there, not of the values.
    """

    needs_estimate = False

    @abstractmethod
    def interval(
        self, curves: Curves, groups: Ints, estimate: Floats, alpha: float
    ) -> Interval: ...

    def against(
        self, curves: Curves, groups: Ints, reference: Ints, ratio: bool, alpha: float
    ) -> tuple[Interval, Floats]:
        """Recover each side's variance from its own limits (Zou and Donner, 2008).

        The p-value comes from the 95% limit on the side of no difference, so the two agree.
        """
        spread = self.standard_error(curves, groups) * self.standard_error(curves, reference)
        correlation: Floats | float = 0.0
        if not curves.no_delta_method:
            shared = self.covariance(curves, groups, reference)
            correlation = np.where(spread > 0, shared / spread, 0.0)

        def margins(level: float) -> tuple[Floats, Floats, Floats]:
            own, base = (
                np.array(
                    np.broadcast_arrays(*self.interval(curves, g, self.estimate(curves, g), level))
                )
                for g in (groups, reference)
            )
            if ratio:
                own, base = np.log(own), np.log(base)
            down, up = (own[0] - own[2], base[3] - base[0]), (own[3] - own[0], base[0] - base[2])
            below, above = (root(a * a + b * b - 2 * correlation * a * b) for a, b in (down, up))
            return own[0] - base[0], below, above

        value, below, above = usual = margins(0.05)
        p = wald_p(value, np.where(value > 0, below, above) / critical_value(0.05))
        value, below, above = usual if alpha == 0.05 else margins(alpha)
        se = (below + above) / (2 * critical_value(alpha))
        if ratio:
            value = np.exp(value)
            return Interval(value, value * se, value / np.exp(below), value * np.exp(above)), p
        return Interval(value, se, value - below, value + above), p


class Quantile(InvertedReadout):
    """With `midpoint`, a step function that is flat at the level gives the middle of the flat.

    A quantile under a detection limit is NaN; with `cells`, it is the step of that limit's cell.
    """

    mixes_families = True

    def __init__(self, at: Floats, midpoint: bool = True, cells: bool = False) -> None:
        if not ((at >= 0) & (at <= 1)).all():
            raise ValueError("A quantile's q must lie between 0 and 1: 0.5 is the median.")
        self.at, self.midpoint, self.cells = at, midpoint, cells
        self._level = np.minimum(1.0 - at[None, :], 1 - 1e-15)
        slack = FLAT * np.minimum(self._level, 1 - self._level)
        self._either_side = (self._level.T + slack.T * [1.0, -1.0]).reshape(1, -1)

    def _invert(self, curves: Curves, groups: Ints, crossing: Callable[[Floats], Floats]) -> Floats:
        """`crossing` may stack several answers along a new first axis."""
        axis, end = curves.axis(groups[0, 0]), curves.end(groups)
        if axis.smooth:
            return crossing(self._level)
        found = crossing(self._either_side if self.midpoint else self._either_side[:, ::2])
        first = found[..., ::2] if self.midpoint else found
        first = np.where(first > end, np.nan, first)
        hidden = axis.is_cell(first)
        if self.midpoint and (flat := (past := found[..., 1::2]) != first).any():
            flat &= ~(hidden | axis.is_cell(past))
            # As in R, a flat that lasts to the end of follow-up ends there.
            past = np.where(past <= end, past, np.where(end < np.inf, end, first))
            first = np.where(flat, (first + past) / 2, first)
        if not self.cells:
            first[hidden] = np.nan
        return first

    def estimate(self, curves: Curves, groups: Ints) -> Floats:
        return self._invert(curves, groups, partial(curves.crossing, groups))

    @np.errstate(all="ignore")
    def passes_end(self, curves: Curves, groups: Ints) -> bool:
        return bool(np.isnan(self.estimate(curves, groups)).any())

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        """A step function has no density, so its quantile has limits but no standard error."""
        axis = curves.axis(groups[0, 0])
        lower, upper = self._invert(
            curves, groups, lambda level: np.array(curves.band_crossings(groups, level, alpha))
        )
        se = np.full(estimate.shape, np.nan)
        if axis.smooth:
            density = hazard(curves, groups, estimate) * self._level
            se = self.standard_error(curves, groups) / density
        return Interval(estimate, se, lower, upper)

    def covariance(self, curves: Curves, groups: Ints, others: Ints) -> Floats:
        at = self.estimate(curves, groups)
        other_at = at if others is groups else self.estimate(curves, others)
        return curves.covariance(groups, at, others, other_at)
