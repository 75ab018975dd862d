"""What is kept of each bootstrap refit, and the curves that follow from it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.estimation.problem import Solution
from survcpm.inference.averaged_curves import AveragedCurves
from survcpm.inference.curves import Curves
from survcpm.inference.estimate import Estimate
from survcpm.inference.hazard_refits import FINE, HazardRefits
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.regression_curves import RegressionCurves, split_by
from survcpm.inference.repeats import stream
from survcpm.inference.resamples import Failure, Resampler
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.free import StepBaseline
from survcpm.likelihoods.protocol import Baseline
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.likelihoods.smooth_baseline import SmoothBaseline

# Standardised rows: their columns as (G, p), their offset and their strata.
Setting = tuple[Floats, Floats | None, Ints]


class Refit(NamedTuple):
    """`baseline` is α at each of the fit's steps, or each stratum's parameters and place."""

    slopes: Floats
    baseline: tuple[Floats, ...] | None
    infinite: bool = False


@dataclass(frozen=True, eq=False)
class Recorder:
    """Refits a resample, and keeps what `Refit` holds.

    Attributes
    ----------
    axes
        The fit's, or None to keep no baseline.
    ends
        Which of all their steps take the fit's curve to 0. A resample that ends censored falls
        there too.
    quick
        A faster way to the same refits, for the models that have one.
    """

    resampler: Resampler
    axes: list[Axis] | None
    ends: Ints
    quick: HazardRefits | None

    @classmethod
    def of(cls, resampler: Resampler, estimate: Estimate, baselines: bool) -> "Recorder":
        axes = stratum_axes(estimate) if baselines else []
        stops = np.cumsum([len(axis.steps) for axis in axes], dtype=np.intp)
        ends = [
            s
            for s, axis in enumerate(axes)
            if not axis.smooth and np.isneginf(estimate.baseline.alpha(s, axis.steps[-1:])).any()
        ]
        return cls(resampler, axes or None, stops[ends] - 1, HazardRefits.of(estimate.solution))

    def __call__(self, weights: Floats) -> Refit | Failure:
        if self.quick is not None and (refit := self.quick.refit(weights, FINE, self._places)):
            return Refit(refit.slopes, None if refit.alpha is None else self._ended(refit.alpha))
        if isinstance(solution := self.resampler.refit(weights), Failure):
            return solution
        infinite = solution.separation is not None
        baseline = None if infinite or self.axes is None else self._baseline(solution, self.axes)
        return Refit(solution.slopes.copy(), baseline, infinite)

    @cached_property
    def _places(self) -> Ints | None:
        if self.quick is None or self.axes is None:
            return None
        return self.quick.places([axis.steps for axis in self.axes])

    def _ended(self, alpha: Floats) -> tuple[Floats]:
        alpha[self.ends] = -np.inf
        return (alpha,)

    def _baseline(self, solution: Solution, axes: list[Axis]) -> tuple[Floats, ...]:
        baseline = solution.likelihood.baseline(solution.theta, solution.evaluation)
        drawn = np.diff(solution.solved.rows.timeline.row_starts) > 0
        if isinstance(baseline, SmoothBaseline):
            return baseline.gamma, baseline.places.astype(float), baseline.ends.astype(float)
        parts = []
        for stratum, axis in enumerate(axes):
            alpha = np.full(len(axis.steps), np.nan)
            if drawn[stratum]:
                alpha, own = baseline.alpha(stratum, axis.steps), baseline.axis(stratum)
                if own.gaps is not None and axis.gaps is None:
                    alpha[own.is_past_end(axis.steps)] = np.nan
            parts.append(alpha)
        return self._ended(np.concatenate(parts))


def stratum_axes(estimate: Estimate) -> list[Axis]:
    n_strata = estimate.solution.problem.rows.timeline.n_strata
    return [estimate.baseline.axis(stratum) for stratum in range(n_strata)]


@dataclass(frozen=True, eq=False)
class Refits:
    """The refits that have estimates, each under its place in the run."""

    estimate: Estimate
    resampler: Resampler
    seed: int
    refits: dict[int, Refit]
    _limits: dict[int, Estimate] = field(default_factory=dict)

    def predictions(self, centre: Curves, setting: Setting) -> "ResampledCurves":
        return ResampledCurves(centre, [self._curves(index, setting) for index in self.refits])

    def averages(self, centre: Curves, settings: Sequence[Setting]) -> "ResampledCurves":
        """Each refit is averaged over its own resample of the rows in `settings`."""
        draws = []
        for index in self.refits:
            weights = self._weights(index)
            drawn = np.flatnonzero(weights)
            curves = (
                self._curves(index, (x[drawn], None if o is None else o[drawn], strata[drawn]))
                for x, o, strata in settings
            )
            draws.append(AveragedCurves(self.estimate, curves, weights[drawn] / weights.sum()))
        return ResampledCurves(centre, draws)

    def _weights(self, index: int) -> Floats:
        return self.resampler.weights(stream(self.seed, index))

    @np.errstate(all="ignore")
    def _curves(self, index: int, setting: Setting) -> RegressionCurves | LimitCurves:
        refit, (x, offset, strata) = self.refits[index], setting
        if refit.baseline is not None:
            eta = x @ refit.slopes + (0.0 if offset is None else offset)
            baseline = self._baseline(refit.baseline)
            return RegressionCurves(baseline, self.estimate.curve_covariance, x, eta, strata)
        # A limit's curves need its rows, so it is fitted again.
        if index not in self._limits:
            solution = self.resampler.refit(self._weights(index))
            assert isinstance(solution, Solution)
            self._limits[index] = Estimate(solution)
        return self._limits[index].curves(x, offset, strata)

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(len(axis.steps) for axis in stratum_axes(self.estimate))])

    def _baseline(self, kept: tuple[Floats, ...]) -> Baseline:
        own = self.estimate.baseline
        if isinstance(own, SmoothBaseline):
            gamma, places, ends = kept
            return replace(own, gamma=gamma, places=places.astype(np.intp), ends=ends > 0)
        return StepBaseline(own.link, own.information, None, kept[0], self._starts, own.axis)


class ResampledCurves(Curves):
    """The fit's curves with a version for each resample, numbered as in `drawn_curves`."""

    centre: Curves

    def __init__(self, centre: Curves, draws: Sequence[Curves]) -> None:
        self.centre, self._draws = centre, draws
        self.n_groups, self.n_draws, self.link = centre.n_groups, len(draws), centre.link
        self.no_delta_method = None

    @property
    def n_parameters(self) -> int:
        return 0

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> NoReturn:
        raise TypeError("Resampled curves have draws, not gradients.")

    def gradient_covariance(self, first: Floats, second: Floats) -> NoReturn:
        raise TypeError("Resampled curves have draws, not gradients.")

    def families(self) -> list[Ints]:
        return self.centre.families()

    def axis(self, group: int) -> Axis:
        return self.centre.axis(group % self.n_groups)

    def counts(self, group: int) -> tuple[RiskTable, int] | None:
        return self.centre.counts(group % self.n_groups)

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return self._each(groups, at, lambda curves: curves.survival)

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return self._each(groups, at, lambda curves: curves.cdf)

    def log_survival(self, groups: Ints, at: Floats) -> Floats:
        return self._each(groups, at, lambda curves: curves.log_survival)

    def crossing(self, groups: Ints, level: Floats) -> Floats:
        return self._each(groups, level, lambda curves: curves.crossing)

    def _each(
        self, groups: Ints, at: Floats, method: Callable[[Curves], Callable[[Ints, Floats], Floats]]
    ) -> Floats:
        result = np.empty((len(groups), at.shape[1]))
        for curves, members, own in self._parts(groups):
            try:
                result[members] = method(curves)(own, at if len(at) == 1 else at[members])
            except DataError:  # This resample's spline baseline is no survival curve.
                result[members] = np.nan
        return result

    def _parts(self, groups: Ints) -> Iterator[tuple[Curves, Ints, Ints]]:
        """Each draw, with some of the places in `groups` that are its, and their groups there."""
        versions, own = np.divmod(groups[:, 0], self.n_groups)
        for members in split_by(versions):
            curves = self._draws[versions[members[0]] % self.n_draws]
            if not isinstance(curves, LimitCurves):
                yield curves, members, own[members, None]
                continue
            for family in curves.families():  # A limit has finer families than the fit.
                if len(within := members[np.isin(own[members], family)]):
                    yield curves, within, own[within, None]
