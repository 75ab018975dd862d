"""Quantiles and the pseudomedian, whose limits invert those of a probability."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves
from survcpm.inference.means import refuse_undetermined
from survcpm.inference.probabilities import hazard
from survcpm.inference.reading import Interval, Readout
from survcpm.inference.wald import critical_value, root, wald_p
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.bisection import first_true

# A curve is flat at a level when it is within this share of it: fits are not exact to the last bit.
_FLAT = 1e-9
_MOST_SECANTS = 50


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
        slack = _FLAT * np.minimum(self._level, 1 - self._level)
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


class Pseudomedian(InvertedReadout):
    """The median of the mean of two independent draws (Hodges and Lehmann, 1963).

    Its limits are Woodruff's: the quantiles of that mean at 1/2 ± z standard errors.
    """

    at = np.array([np.nan])
    # A smooth curve is summed over these probabilities, evenly spaced on the logit scale.
    _SHARES = 1 / (1 + np.exp(-np.arange(-24.0, 24.1, 0.5)[None, :]))
    _MASSES = 0.5 * _SHARES * (1 - _SHARES)

    def cost(self, curves: Curves, axis: Axis) -> int:
        return 8 * (self._SHARES.size if axis.smooth else len(axis.steps)) + curves.n_parameters

    def _atoms(self, curves: Curves, groups: Ints) -> tuple[Floats, Floats]:
        axis = curves.axis(groups[0, 0])
        if axis.smooth:
            return curves.crossing(groups, 1 - self._SHARES), self._MASSES
        refuse_undetermined(curves, groups)
        values = axis.steps[None, :]
        return values, np.diff(curves.cdf(groups, values), prepend=0.0)

    def _quantile(self, curves: Curves, groups: Ints, share: Floats | float) -> Floats:
        axis, shape = curves.axis(groups[0, 0]), (len(groups), 1)
        if axis.smooth:

            def smooth_cdf(mean: Floats) -> Floats:
                # Summing over the smaller draw alone keeps the integrand smooth.
                under = curves.cdf(groups, mean)
                smaller = np.fmin(curves.crossing(groups, 1 - under * self._SHARES), mean)
                both = self._MASSES * curves.cdf(groups, 2 * mean - smaller)
                return under * (2 * both.sum(axis=1, keepdims=True) - under)

            # With u = P(Y ≤ m), P(mean ≤ m) lies between u² and 1 - (1 - u)², and is nearly
            # straight in u: the secant method needs few steps, where each is costly.
            share = np.broadcast_to(np.clip(share, _FLAT, 1 - _FLAT), shape)
            least, most = 1 - np.sqrt(1 - share), np.sqrt(share)
            u, slope, last = share, np.ones(shape), None
            for _ in range(_MOST_SECANTS):
                mean = curves.crossing(groups, 1 - u)
                excess = smooth_cdf(mean) - share
                if not (unsettled := np.abs(excess) > 1e-12).any():
                    break
                if last is not None:
                    slope = (excess - last[1]) / (u - last[0])
                least, most = np.where(excess < 0, u, least), np.where(excess > 0, u, most)
                last, moved = (u, excess), u - excess / slope
                moved = np.where((least < moved) & (moved < most), moved, (least + most) / 2)
                u = np.where(unsettled, moved, u)
            return np.where(np.isnan(excess), np.nan, mean)
        values, masses = self._atoms(curves, groups)
        cdf = np.hstack([np.zeros(shape), masses.cumsum(axis=1)])
        row_starts = cdf.shape[1] * np.arange(len(cdf))[:, None]

        def step_cdf(mean: Floats) -> Floats:
            partners = values[0].searchsorted(2 * mean - values, "right")
            return (masses * cdf.take(partners + row_starts)).sum(axis=1, keepdims=True)

        def crossing(level: Floats | float) -> Floats:
            return first_true(lambda mean: step_cdf(mean) >= level, shape, -np.inf)

        def snapped(mean: Floats) -> Floats:
            # Rounding leaves this within a few bits of the mean of some pair: take that.
            rests = 2 * mean - values
            slack = 4e-16 * (np.abs(mean) + np.abs(values))
            partners = np.searchsorted(values[0], rests + slack, side="right") - 1
            means = np.where(partners >= 0, (values + values[0, partners]) / 2, -np.inf)
            return np.where(np.isnan(mean), np.nan, means.max(axis=1, keepdims=True))

        share = np.clip(share, 2 * _FLAT, 1 - 2 * _FLAT)
        first = past = crossing(share - _FLAT)
        if not (step_cdf(first) >= share + _FLAT).all():
            past = crossing(share + _FLAT)
        return (snapped(first) + snapped(past)) / 2

    def estimate(self, curves: Curves, groups: Ints) -> Floats:
        return self._quantile(curves, groups, 0.5)

    def _gradient(self, curves: Curves, groups: Ints) -> Floats:
        values, masses = self._atoms(curves, groups)
        return curves.gradient(groups, 2 * self.estimate(curves, groups) - values, 2 * masses)

    def covariance(self, curves: Curves, groups: Ints, others: Ints) -> Floats:
        first = self._gradient(curves, groups)
        second = first if others is groups else self._gradient(curves, others)
        return curves.gradient_covariance(first, np.broadcast_to(second, first.shape))[:, None]

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        z = critical_value(alpha)
        margin = z * self.standard_error(curves, groups)
        if curves.no_delta_method:
            return Interval(estimate, margin, margin, margin)
        lower, upper = (self._quantile(curves, groups, 0.5 + side * margin) for side in (-1, 1))
        return Interval(estimate, (upper - lower) / (2 * z), lower, upper)
