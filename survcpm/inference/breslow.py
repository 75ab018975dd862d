"""Breslow's (1972) baseline at the slopes of any partial likelihood, and curves drawn from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves, batches
from survcpm.inference.estimate import Estimate
from survcpm.inference.regression_curves import split_by
from survcpm.inputs.timeline import TIE_TOLERANCE, count_passed
from survcpm.kernels.joined import fill_rises
from survcpm.kernels.threads import in_pieces
from survcpm.likelihoods.partial import PartialLikelihood


def with_breslow_hazards(estimate: Estimate) -> Estimate:
    """The same slopes, with curves and martingale residuals from Breslow's increments."""
    solution = estimate.solution
    likelihood = PartialLikelihood(solution.solved.rows, efron=False)
    evaluation = likelihood.evaluate(solution.theta)
    return Estimate(replace(solution, likelihood=likelihood, evaluation=evaluation))


class JoinedHazards:
    """Cumulative hazards of rows, with straight lines between their values at `knots`.

    They are 0 before the first knot and level after the last. The knots increase, and include
    every event time. `x` is standardised, of shape (p, G). `given` has one time for each row, and
    makes a result count time from there, for a row that has survived it.
    """

    def __init__(self, estimate: Estimate, knots: Floats, x: Floats, strata: Ints) -> None:
        self._estimate, self._knots, self._x, self._strata = estimate, knots, x, strata

    @np.errstate(all="ignore")
    def at(self, times: Floats, given: Floats | None = None) -> Floats:
        """H(times) for each row: (G, len(times))."""
        result = np.empty((len(self._strata), len(times)))
        for rows, curves in self._parts(len(times)):
            result[rows] = curves.rise(times[None, :], None if given is None else given[rows, None])
        return result

    @np.errstate(all="ignore")
    def first_reaching(self, survival: float, times: Floats, given: Floats | None = None) -> Floats:
        """The first of the increasing `times` with S <= `survival`; infinity if there is none."""
        result, level = np.empty(len(self._strata)), -np.log(survival)
        padded = np.append(times, np.inf)
        for rows, curves in self._parts(1):
            start = None if given is None else given[rows, None]
            low, high = np.zeros(len(rows), dtype=np.intp), np.full(len(rows), len(times))
            for _ in range(len(times).bit_length()):
                middle = (low + high) // 2
                short = curves.rise(padded[middle, None], start)[:, 0] < level
                low = np.where(short, np.minimum(middle + 1, high), low)
                high = np.where(short, high, middle)
            last = curves.rise(padded[low, None], start)[:, 0]
            result[rows] = np.where(np.isnan(last), np.nan, padded[low])
        return result

    @np.errstate(all="ignore")
    def restricted_mean(self, tau: float, given: Floats | None = None) -> Floats:
        """E min(T, tau), or E(min(T, tau) - given | T > given), under the step function."""
        edges = np.append(self._knots[self._knots < tau], tau)
        places = np.arange(1, len(edges))[None, :]
        result = np.empty(len(self._strata))
        for rows, curves in self._parts(len(edges)):
            hazard, bounds = curves.step(places), edges[None, :]
            if given is not None:
                start = given[rows, None]
                hazard = np.maximum(hazard - curves.step(count_passed(self._knots, start)), 0.0)
                bounds = np.maximum(bounds - start, 0.0)
            survival = np.exp(np.negative(hazard, out=hazard), out=hazard)
            result[rows] = bounds[:, 0] + np.einsum("...k,...k", survival, np.diff(bounds))
        return result

    def _parts(self, width: int) -> Iterator[tuple[Ints, "_Proportional | _Limiting"]]:
        """Rows of one family, few enough to stay in the cache, and their cumulative hazards."""
        estimate, knots = self._estimate, self._knots
        if not len(self._strata):
            return
        if estimate.solution.separation is not None:
            curves = estimate.curves(self._x.T, None, self._strata)
            for family in curves.families():
                for part in batches(len(family), 32 * width):
                    yield family[part], _Limiting(knots, curves, family[part, None])
            return
        eta = estimate.solution.slopes @ self._x
        for family in split_by(self._strata):
            log_hazard = -estimate.baseline.alpha(self._strata[family[0]], knots)
            # Measured from its last value, the baseline cannot overflow.
            top = log_hazard[-1] if np.isfinite(log_hazard[-1]) else 0.0
            baseline = np.exp(log_hazard - top)
            risk = np.exp(np.minimum(top - eta[family], 700.0))
            for part in batches(len(family), 32 * width):
                yield family[part], _Proportional(knots, baseline, risk[part, None])


@dataclass(frozen=True, eq=False)
class _Proportional:
    """H is `baseline` at the knots, times each row's `risk`."""

    knots: Floats
    baseline: Floats
    risk: Floats

    def step(self, passed: Ints) -> Floats:
        """H after this many knots."""
        return np.append(0.0, self.baseline)[passed] * self.risk

    def rise(self, times: Floats, start: Floats | None) -> Floats:
        """The joined H(start + times) - H(start). `times` is one row for all, or one column."""
        knots, baseline = self.knots, self.baseline
        # The line is continuous but for its first knot, so only there do near ties matter.
        first = knots[0] - TIE_TOLERANCE * abs(knots[0])
        if start is None or len(times) > 1:
            return self._plain_rise(times, start, first)
        rises = np.empty((len(start), times.size))
        line = (
            np.concatenate([[-np.inf, first], knots[1:], [np.inf]]),
            np.append(0.0, baseline),
            np.concatenate([[0.0], np.diff(baseline) / np.diff(knots), [0.0]]),
        )
        starts, risks = start.ravel(), self.risk.ravel()
        in_pieces(
            lambda a, b: fill_rises(*line, times.ravel(), starts[a:b], risks[a:b], rises[a:b]),
            len(starts),
            2 * times.size,
        )
        return rises

    def _plain_rise(self, times: Floats, start: Floats | None, first: float) -> Floats:
        def joined(at: Floats) -> Floats:
            return np.where(at < first, 0.0, np.interp(at, self.knots, self.baseline))

        if start is None:
            return joined(times) * self.risk
        return np.maximum(joined(start + times) - joined(start), 0.0) * self.risk


@dataclass(frozen=True, eq=False)
class _Limiting:
    """The same for rows of a fit with infinite slopes, where H may be infinite or unknown."""

    knots: Floats
    curves: Curves
    rows: Ints

    def step(self, passed: Ints) -> Floats:
        return 0.0 - self.curves.log_survival(self.rows, np.append(-np.inf, self.knots)[passed])

    def rise(self, times: Floats, start: Floats | None) -> Floats:
        if start is None:
            return self._joined(times)
        return np.maximum(self._joined(start + times) - self._joined(start), 0.0)

    def _joined(self, times: Floats) -> Floats:
        knots, passed = self.knots, count_passed(self.knots, times)
        later = np.minimum(passed, len(knots) - 1)
        share = (times - knots[passed - 1]) / (knots[later] - knots[passed - 1])
        heights, following = self.step(passed), self.step(later + 1)
        # No line leads to an infinite or unknown height, so there the step stays a step.
        joined = (passed > 0) & (passed < len(knots)) & (share > 0) & np.isfinite(following)
        return np.where(joined, heights + share * (following - heights), heights)
