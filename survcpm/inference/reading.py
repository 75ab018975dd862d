"""Reading a quantity off curves: for each group, or against one of them."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError, warn
from survcpm.inference.curves import Curves, batches
from survcpm.inference.wald import critical_value, root, wald_p
from survcpm.likelihoods.axis import Axis

MAX_READOUT = 200_000_000


class Interval(NamedTuple):
    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats


class Readout(ABC):
    """A quantity of a distribution, at m arguments. Arrays are as in `Curves`."""

    at: Floats
    # The values that a difference of two of these can take.
    widest_difference: float = np.inf
    # Whether limits mean nothing where the estimate is NaN.
    needs_estimate = True
    # Whether it reads neither an axis's steps nor a gradient, and so can take all groups at once.
    mixes_families = False
    # For a curve estimated from intervals alone: what the delta method's error must be multiplied
    # by to give valid limits. NaN if no such number is known.
    rough_factor = np.nan

    def for_all(self, curves: Curves, *, errors: bool) -> "Readout":
        """Itself, or one that has done the work that all these groups share."""
        return self

    def passes_end(self, curves: Curves, groups: Ints) -> bool:
        """Whether some estimate is NaN because it needs the curve past its axis's end."""
        return False

    def cost(self, curves: Curves, axis: Axis) -> int:
        """About the number of working entries for one group."""
        return 8 * len(self.at)

    @abstractmethod
    def estimate(self, curves: Curves, groups: Ints) -> Floats: ...

    @abstractmethod
    def covariance(self, curves: Curves, groups: Ints, others: Ints) -> Floats:
        """Between the estimates in `groups` and in `others`, by the delta method."""

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        se = self.standard_error(curves, groups)
        margin = critical_value(alpha) * se
        return Interval(estimate, se, estimate - margin, estimate + margin)

    def standard_error(self, curves: Curves, groups: Ints) -> Floats:
        if self.lacks_errors(curves):
            return np.full((len(groups), len(self.at)), np.nan)
        return self._factor(curves) * root(self.covariance(curves, groups, groups))

    def _factor(self, curves: Curves) -> float:
        return self.rough_factor if curves.no_delta_method else 1.0

    def lacks_errors(self, curves: Curves) -> bool:
        return math.isnan(self._factor(curves))

    def against(
        self, curves: Curves, groups: Ints, reference: Ints, ratio: bool, alpha: float
    ) -> tuple[Interval, Floats]:
        """The differences from the reference, or the ratios to it, and their p-values."""
        own, base = self.estimate(curves, groups), self.estimate(curves, reference)
        on_own, on_base = (1 / own, 1 / base) if ratio else (1.0, 1.0)
        variance = (on_own * self.standard_error(curves, groups)) ** 2
        variance += (on_base * self.standard_error(curves, reference)) ** 2
        if not self.lacks_errors(curves):
            shared = self._factor(curves) ** 2 * self.covariance(curves, groups, reference)
            variance -= 2 * on_own * on_base * shared
        se = root(variance)
        margin = critical_value(alpha) * se
        if ratio:
            value = own / base
            se, margin = (np.where(value > 0, v, np.nan) for v in (se, margin))
            limits = value * np.exp(-margin), value * np.exp(margin)
            return Interval(value, value * se, *limits), wald_p(np.log(value), se)
        value, widest = own - base, self.widest_difference
        limits = np.maximum(value - margin, -widest), np.minimum(value + margin, widest)
        return Interval(value, se, *limits), wald_p(value, se)


class GradientReadout(Readout):
    """A readout that depends on a curve at many values, or too finely for their covariances."""

    @abstractmethod
    def gradient(self, curves: Curves, groups: Ints, column: int) -> Floats:
        """That of the estimate at at[column], in the curves' parameters."""

    def covariance(self, curves: Curves, groups: Ints, others: Ints) -> Floats:
        result = np.empty((len(groups), len(self.at)))
        for column in range(len(self.at)):
            first = second = self.gradient(curves, groups, column)
            if others is not groups:
                second = np.broadcast_to(self.gradient(curves, others, column), first.shape)
            result[:, column] = curves.gradient_covariance(first, second)
        return result


def read(curves: Curves, readout: Readout, alpha: float | None) -> Floats:
    """Estimate, se, lower and upper, as (4, groups, m); only the first if `alpha` is None."""
    _check_size(curves, readout)
    readout = readout.for_all(curves, errors=alpha is not None)
    families = _families(curves, readout)
    if len(families) == 1:
        return read_groups(curves, readout, families[0], alpha)
    result = np.empty((1 if alpha is None else 4, curves.n_groups, len(readout.at)))
    for family in families:
        result[:, family] = read_groups(curves, readout, family, alpha)
    return result


@np.errstate(all="ignore")
def read_groups(curves: Curves, readout: Readout, family: Ints, alpha: float | None) -> Floats:
    """As `read`, for some groups of one family."""
    if curves.n_draws:
        from survcpm.inference.draw_reading import read_draws

        return read_draws(curves, readout, family, alpha)
    result = np.empty((1 if alpha is None else 4, len(family), len(readout.at)))
    for part in _batches(curves, readout, family):
        groups = family[part, None]
        result[0, part] = estimate = readout.estimate(curves, groups)
        if alpha is not None:
            found = readout.interval(curves, groups, estimate, alpha)
            result[1, part], result[2, part], result[3, part] = found[1:]
    if alpha is not None and readout.needs_estimate:
        finite = np.isfinite(result[0])
        if np.count_nonzero(finite) < finite.size:
            result[1:, ~finite] = np.nan
    return result


@np.errstate(all="ignore")
def read_against(
    curves: Curves, readout: Readout, reference: int, ratio: bool, alpha: float | None
) -> Floats:
    """As `read`, with p as a fifth, for each group against the reference, which is left out."""
    if curves.n_draws:
        from survcpm.inference.draw_reading import read_draws_against

        _check_size(curves, readout)
        return read_draws_against(curves, readout, reference, ratio, alpha)
    if alpha is None:
        values = read(curves, readout, None)
        result = values / values[:, [reference]] if ratio else values - values[:, [reference]]
    else:
        _check_size(curves, readout)
        result, base = np.empty((5, curves.n_groups, len(readout.at))), np.array([[reference]])
        for family in _families(curves, readout):
            for part in _batches(curves, readout, family):
                interval, p = readout.against(curves, family[part, None], base, ratio, alpha)
                result[:, family[part]] = np.broadcast_arrays(*interval, p)
        result[1:, ~np.isfinite(result[0])] = np.nan
    return np.delete(result, reference, axis=1)


def warn_of_gaps(curves: Curves, readout: Readout) -> None:
    """Say so when a gap in the risk set is why some estimates are NaN."""
    for family in curves.families():
        gaps = curves.axis(family[0]).gaps
        if gaps is not None and readout.passes_end(curves, family[:, None]):
            warn(
                f"The risk set empties at {gaps[0, 0]:.8g} (the next entry is at "
                f"{gaps[0, 1]:.10g}). The data do not determine the curve past such a gap, so it "
                "is NaN there. To condition on surviving beyond every gap, pass "
                f"given={gaps[-1, 1]:.10g}.",
                UserWarning,
            )
            return


def _check_size(curves: Curves, readout: Readout) -> None:
    if curves.n_groups * len(readout.at) > MAX_READOUT:
        raise DataError(
            f"{curves.n_groups:,} groups at {len(readout.at):,} values is past the limit of "
            f"{MAX_READOUT:,} rows in one readout. Ask for fewer of either."
        )


def _families(curves: Curves, readout: Readout) -> list[Ints]:
    if curves.mixes_families and readout.mixes_families:
        return [np.arange(curves.n_groups)]
    return curves.families()


def _batches(curves: Curves, readout: Readout, family: Ints) -> list[slice]:
    if not len(readout.at):
        return []
    if len(family) == 1 or (curves.mixes_families and len(family) * len(readout.at) <= 1000):
        return [slice(None)]
    return batches(len(family), readout.cost(curves, curves.axis(family[0])))
