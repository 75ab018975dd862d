"""The pseudomedian of a curve, and its limits."""

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves
from survcpm.inference.means import refuse_undetermined
from survcpm.inference.quantiles import FLAT, InvertedReadout
from survcpm.inference.reading import Interval
from survcpm.inference.wald import critical_value
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.bisection import first_true

_MOST_SECANTS = 50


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
            share = np.broadcast_to(np.clip(share, FLAT, 1 - FLAT), shape)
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
        if not values.size:
            return np.full(shape, np.nan)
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

        share = np.clip(share, 2 * FLAT, 1 - 2 * FLAT)
        first = past = crossing(share - FLAT)
        if not (step_cdf(first) >= share + FLAT).all():
            past = crossing(share + FLAT)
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
