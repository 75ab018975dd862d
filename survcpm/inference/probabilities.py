"""Readouts of a curve at given values: probabilities, and the hazard."""

from abc import abstractmethod

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference.curves import Curves, link_limits
from survcpm.inference.reading import GradientReadout, Interval, Readout
from survcpm.inference.rough_band import WIDENING
from survcpm.inference.wald import critical_value
from survcpm.likelihoods.axis import Axis, is_past
from survcpm.likelihoods.links import LINKS


class PointReadout(Readout):
    """A function of S at a few values.

    It is NaN under a detection limit, and past the axis's end unless `extend`. A group with no rows
    has no curve to extend.
    """

    widest_difference = 1.0
    rough_factor = WIDENING
    mixes_families = True

    def __init__(self, at: Floats, extend: bool = False) -> None:
        self.at, self.extend = at, extend
        self._row = at[None, :]

    @abstractmethod
    def value(self, curves: Curves, groups: Ints) -> Floats: ...

    @abstractmethod
    def points(self, curves: Curves, groups: Ints) -> list[tuple[Floats, Floats | float]]:
        """The values at which S matters, each with the derivative in S there."""

    def estimate(self, curves: Curves, groups: Ints) -> Floats:
        values = curves.hide(groups, self._row, self.value(curves, groups))
        end = curves.end(groups)
        unknown = end == -np.inf if self.extend else is_past(self._row, end)
        return np.where(unknown, np.nan, values) if np.count_nonzero(unknown) else values

    def passes_end(self, curves: Curves, groups: Ints) -> bool:
        return bool(curves.axis(groups[0, 0]).is_past_end(self.at).any())

    def covariance(self, curves: Curves, groups: Ints, others: Ints) -> Floats:
        first, second = self.points(curves, groups), self.points(curves, others)
        terms = [
            a * b * curves.covariance(groups, s, others, t) for s, a in first for t, b in second
        ]
        return sum(terms[1:], terms[0])


class Survival(PointReadout):
    def _where(self, curves: Curves, groups: Ints) -> Floats:
        return self._row

    def value(self, curves: Curves, groups: Ints) -> Floats:
        return curves.survival(groups, self._where(curves, groups))

    def points(self, curves: Curves, groups: Ints) -> list[tuple[Floats, Floats | float]]:
        return [(self._where(curves, groups), 1.0)]

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        return Interval(estimate, *curves.valid_band(groups, self._where(curves, groups), alpha))


class Exceedance(Survival):
    mixes_families = False

    def _where(self, curves: Curves, groups: Ints) -> Floats:
        axis = curves.axis(groups[0, 0])
        before = axis.just_before(self._row)
        # Between steps the value itself serves, and says whether it lies inside a cell.
        between = axis.rough and axis.passed(before) == axis.passed(self._row)
        return np.where(between, self._row, before) if axis.rough else before


class Cdf(PointReadout):
    def value(self, curves: Curves, groups: Ints) -> Floats:
        return curves.cdf(groups, self._row)

    def points(self, curves: Curves, groups: Ints) -> list[tuple[Floats, Floats | float]]:
        return [(self._row, -1.0)]

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        se, lower, upper = curves.valid_band(groups, self._row, alpha)
        return Interval(
            estimate, se, np.minimum(1 - upper, estimate), np.maximum(1 - lower, estimate)
        )


class Probability(PointReadout):
    """P(Y = y), with limits on the logit scale."""

    rough_factor = np.nan
    mixes_families = False

    def _before(self, curves: Curves, groups: Ints) -> Floats:
        axis = curves.axis(groups[0, 0])
        if axis.smooth:
            raise DataError(
                "Under a parametric baseline no single value has any probability: "
                "use cdf() or hazard(), or fit with baseline='free'."
            )
        return axis.just_before(self._row)

    def value(self, curves: Curves, groups: Ints) -> Floats:
        before, axis = self._before(curves, groups)[0], curves.axis(groups[0, 0])
        # Between steps, one value stands for both sides: an average's last bit could part them.
        at = np.where(axis.passed(before) == axis.passed(self.at), before, self.at)
        # Each level's lower side is usually the level under it, so most values serve twice.
        values, places = np.unique(np.append(before, at), return_inverse=True)
        lower, upper = places.reshape(2, -1)
        survival, cdf = curves.survival(groups, values[None]), curves.cdf(groups, values[None])
        above, from_below = survival[:, upper], cdf[:, upper] - cdf[:, lower]
        return np.where(above > 0.5, from_below, survival[:, lower] - above)

    def points(self, curves: Curves, groups: Ints) -> list[tuple[Floats, Floats | float]]:
        return [(self._before(curves, groups), 1.0), (self._row, -1.0)]

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        se = self.standard_error(curves, groups)
        limits = link_limits(LINKS["logit"], estimate, 1 - estimate, critical_value(alpha) * se)
        return Interval(estimate, se, *limits)


class CumulativeHazard(PointReadout):
    widest_difference = np.inf

    def value(self, curves: Curves, groups: Ints) -> Floats:
        return 0.0 - curves.log_survival(groups, self._row)

    def points(self, curves: Curves, groups: Ints) -> list[tuple[Floats, Floats | float]]:
        return [(self._row, -1.0 / curves.survival(groups, self._row))]

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        se, lower, upper = curves.valid_band(groups, self._row, alpha)
        limits = np.minimum(0.0 - np.log(upper), estimate), np.maximum(-np.log(lower), estimate)
        return Interval(estimate, se * np.exp(estimate), *limits)


class Hazard(GradientReadout):
    """The hazard rate of a smooth curve, with limits on the log scale."""

    def __init__(self, at: Floats) -> None:
        self.at = at

    def cost(self, curves: Curves, axis: Axis) -> int:
        return 8 * len(self.at) + curves.n_parameters

    def estimate(self, curves: Curves, groups: Ints) -> Floats:
        return hazard(curves, groups, self.at[None, :])

    def gradient(self, curves: Curves, groups: Ints, column: int) -> Floats:
        left, right = _either_side(curves.axis(groups[0, 0]), self.at[column : column + 1])
        at = np.hstack([left, right])[None, :]
        return curves.gradient(groups, at, [1, -1] / curves.survival(groups, at) / (right - left))

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        se = self.standard_error(curves, groups)
        if curves.axis(groups[0, 0]).start >= 0:
            se = np.where((self.at == 0) & (estimate == 0), np.nan, se)
        factor = np.where(se == 0, 1.0, np.exp(critical_value(alpha) * se / estimate))
        return Interval(estimate, se, estimate / factor, estimate * factor)


def hazard(curves: Curves, groups: Ints, at: Floats) -> Floats:
    """The slope of -log S, by a central difference that is good to about nine digits."""
    rate = _slope(curves, groups, at)
    if curves.axis(groups[0, 0]).start != 0 or not (at == 0).any():
        return rate
    # Near 0 the hazard is a power of time, so its limit is 0 or infinite unless it is level.
    farther = _slope(curves, groups, np.where(at == 0, 1e-50, at))
    level = np.abs(rate - farther) <= 1e-6 * farther
    return np.where((at != 0) | level, rate, np.where(rate > farther, np.inf, 0.0))


def _slope(curves: Curves, groups: Ints, at: Floats) -> Floats:
    left, right = _either_side(curves.axis(groups[0, 0]), at)
    return (curves.log_survival(groups, left) - curves.log_survival(groups, right)) / (right - left)


def _either_side(axis: Axis, at: Floats) -> tuple[Floats, Floats]:
    if not axis.smooth:
        raise DataError(
            "A step function has no hazard rate: use cumulative_hazard(), or fit with "
            "baseline='log' or baseline=sc.Spline(df)."
        )
    least, most = axis.steps[[0, -1]] if len(axis.steps) > 1 else (0.0, abs(axis.start))
    if axis.start < 0:
        step = np.full(at.shape, 1e-5 * (most - least))
    else:
        at = np.where(at == 0, 1e-100, at)
        step = 1e-5 * np.abs(at) * (1 - least / most)
    return np.where(at >= axis.start, np.maximum(at - step, axis.start), at - step), at + step
