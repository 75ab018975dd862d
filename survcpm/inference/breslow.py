"""Breslow's (1972) baseline at the slopes of any partial likelihood, and curves drawn from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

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
    def at(self, times: Floats, given: Floats | None = None, survival: bool = False) -> Floats:
        """H(times), or else exp(-H), for each row: (G, len(times))."""
        result, parts = np.empty((len(self._strata), len(times))), list(self._parts(len(times)))

        @np.errstate(all="ignore")  # Each thread has its own setting.
        def fill(first: int, stop: int) -> None:
            for rows, curves in parts[first:stop]:
                rise = curves.rise(times[None, :], None if given is None else given[rows, None])
                result[rows] = np.exp(np.negative(rise, out=rise), out=rise) if survival else rise

        # The curves of a limit share what they have worked out, so they keep to one thread.
        plain = self._estimate.solution.separation is None
        in_pieces(fill, len(parts), plain * 4 * result.size // max(len(parts), 1))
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
            baseline = _Line(knots, np.exp(log_hazard - top))
            risk = np.exp(np.minimum(top - eta[family], 700.0))
            for part in batches(len(family), 32 * width):
                yield family[part], _Proportional(baseline, risk[part, None])


@dataclass(frozen=True, eq=False)
class _Line:
    """0 before the first knot, and from there on straight between `heights` at the knots."""

    knots: Floats
    heights: Floats

    @property
    def first(self) -> float:
        """The line is continuous but for its first knot, so only there do near ties matter."""
        return self.knots[0] - TIE_TOLERANCE * abs(self.knots[0])

    def at(self, times: Floats) -> Floats:
        return np.where(times < self.first, 0.0, np.interp(times, self.knots, self.heights))

    @cached_property
    def pieces(self) -> tuple[Floats, Floats, Floats, Ints]:
        """As `fill_rises` takes them."""
        knots, heights = self.knots, self.heights
        edges = np.concatenate([[-np.inf, self.first], knots[1:], [np.inf]])
        slopes = np.concatenate([[0.0], np.diff(heights) / np.diff(knots), [0.0]])
        guide = edges.searchsorted(np.linspace(edges[1], edges[-2], 8 * len(knots)), "right") - 1
        return edges, np.append(0.0, heights), slopes, guide.astype(np.int32)


@dataclass(frozen=True, eq=False)
class _Proportional:
    """H is `baseline` times each row's `risk`."""

    baseline: _Line
    risk: Floats

    def step(self, passed: Ints) -> Floats:
        """H after this many knots."""
        return np.append(0.0, self.baseline.heights)[passed] * self.risk

    def rise(self, times: Floats, start: Floats | None) -> Floats:
        """The joined H(start + times) - H(start). `times` is one row for all, or one column."""
        line = self.baseline
        if start is None:
            return line.at(times) * self.risk
        # The kernel's guide does not repay its cost for a few values.
        if len(times) > 1 or len(start) * times.size < min(len(line.knots), 1000):
            return np.maximum(line.at(start + times) - line.at(start), 0.0) * self.risk
        rises = np.empty((len(start), times.size))
        fill_rises(*line.pieces, times.ravel(), start.ravel(), self.risk.ravel(), rises)
        return rises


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
