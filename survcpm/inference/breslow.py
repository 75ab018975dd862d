"""Breslow's (1972) baseline at the slopes of any partial likelihood, and curves drawn from it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves, batches
from survcpm.inference.estimate import Estimate
from survcpm.inference.regression_curves import split_by
from survcpm.inputs.timeline import count_passed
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
        for rows, steps in self._parts(len(times)):
            result[rows] = self._since(steps, times[None, :], given, rows)
        return result

    @np.errstate(all="ignore")
    def first_reaching(self, level: float, times: Floats, given: Floats | None = None) -> Floats:
        """The first of the increasing `times` at which H >= level; infinity if there is none."""
        result = np.empty(len(self._strata))
        padded = np.append(times, np.inf)
        for rows, steps in self._parts(1):
            low, high = np.zeros(len(rows), dtype=np.intp), np.full(len(rows), len(times))
            for _ in range(len(times).bit_length()):
                middle = (low + high) // 2
                short = self._since(steps, padded[middle, None], given, rows)[:, 0] < level
                low, high = (
                    np.where(short, np.minimum(middle + 1, high), low),
                    np.where(short, high, middle),
                )
            last = self._since(steps, padded[low, None], given, rows)[:, 0]
            result[rows] = np.where(np.isnan(last), np.nan, padded[low])
        return result

    @np.errstate(all="ignore")
    def restricted_mean(self, tau: float, given: Floats | None = None) -> Floats:
        """E min(T, tau), or E(min(T, tau) - given | T > given), under the step function."""
        edges = np.append(self._knots[self._knots < tau], tau)
        places = np.arange(1, len(edges))[None, :]
        result = np.empty(len(self._strata))
        for rows, steps in self._parts(len(edges)):
            hazard, bounds = steps(places), edges[None, :]
            if given is not None:
                start = given[rows, None]
                hazard = np.maximum(hazard - steps(count_passed(self._knots, start)), 0.0)
                bounds = np.maximum(bounds - start, 0.0)
            survival = np.exp(np.negative(hazard, out=hazard), out=hazard)
            result[rows] = bounds[:, 0] + np.einsum("...k,...k", survival, np.diff(bounds))
        return result

    def _since(self, steps: "Steps", times: Floats, given: Floats | None, rows: Ints) -> Floats:
        if given is None:
            return self._joined(steps, times)
        start = given[rows, None]
        return np.maximum(self._joined(steps, start + times) - self._joined(steps, start), 0.0)

    def _joined(self, steps: "Steps", times: Floats) -> Floats:
        knots = self._knots
        passed = count_passed(knots, times)
        following = np.minimum(passed, len(knots) - 1)
        share = (times - knots[passed - 1]) / (knots[following] - knots[passed - 1])
        share = np.where((passed > 0) & (passed < len(knots)), np.maximum(share, 0.0), 0.0)
        return steps(passed, share)

    def _parts(self, width: int) -> Iterator[tuple[Ints, "Steps"]]:
        """Rows of one family, few enough to stay in the cache, and the reader of their steps."""
        estimate, places = self._estimate, np.append(-np.inf, self._knots)
        if estimate.solution.separation is not None:
            curves = estimate.curves(self._x.T, None, self._strata)
            for family in curves.families():
                for part in batches(len(family), 32 * width):
                    yield family[part], partial(_limit_steps, curves, family[part, None], places)
            return
        eta = estimate.solution.slopes @ self._x
        for family in split_by(self._strata):
            log_hazard = -estimate.baseline.alpha(self._strata[family[0]], places)
            # Measured from its last value, the baseline cannot overflow.
            top = log_hazard[-1] if np.isfinite(log_hazard[-1]) else 0.0
            baseline = np.exp(log_hazard - top)
            risk = np.exp(np.minimum(top - eta[family], 700.0))
            for part in batches(len(family), 32 * width):
                yield family[part], partial(_proportional_steps, baseline, risk[part, None])


class Steps(Protocol):
    def __call__(self, passed: Ints, share: Floats | None = None) -> Floats:
        """H after `passed` knots, plus `share` of the step at the next."""


def _proportional_steps(
    baseline: Floats, risk: Floats, passed: Ints, share: Floats | None = None
) -> Floats:
    heights = baseline[passed]
    if share is not None:
        heights += share * (baseline.take(passed + 1, mode="clip") - heights)
    return heights * risk


def _limit_steps(
    curves: Curves, rows: Ints, places: Floats, passed: Ints, share: Floats | None = None
) -> Floats:
    heights = 0.0 - curves.log_survival(rows, places[passed])
    if share is None:
        return heights
    following = _limit_steps(curves, rows, places, np.minimum(passed + 1, len(places) - 1))
    # No line leads to an infinite or unknown height, so there the step stays a step.
    return np.where(np.isfinite(following), heights + share * (following - heights), heights)
