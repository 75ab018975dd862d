"""Predictions from a fit with infinite slopes, as the limit along them.

A row that ties with some fitted rows along the direction follows their stratum of the limiting
problem. Whoever outscores a row seen alive is alive, and whoever a dead row outscores is dead.
Where neither holds the limit depends on the path, and the curve is NaN.
"""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.estimation.problem import Solution
from survcpm.estimation.separation import SCORE_TOLERANCE
from survcpm.inference.curves import Curves
from survcpm.inference.regression_curves import RegressionCurves, split_by
from survcpm.inference.variance import Covariance
from survcpm.inputs.timeline import same_value
from survcpm.likelihoods.axis import Axis, union
from survcpm.likelihoods.protocol import Baseline
from survcpm.likelihoods.risk_table import RiskTable


class LimitCurves(Curves):
    """`x` is (G, p) with all the problem's columns; `eta` is the finite part of the predictor."""

    def __init__(
        self,
        solution: Solution,
        baseline: Baseline,
        covariance: Covariance,
        x: Floats,
        eta: Floats,
        strata: Ints,
    ) -> None:
        separation, rows = solution.separation, solution.problem.rows
        assert separation is not None
        likelihood = solution.problem.family(rows)
        # With intervals, the limit may put mass in cells that the start leaves empty.
        start = getattr(likelihood, "everywhere", likelihood.start)()
        # Of this baseline, only the axes and the counts are used.
        self._whole = likelihood.baseline(start, likelihood.evaluate(start))
        self._falls_to_zero = likelihood.n_baseline > 0  # A partial likelihood's curve does not.
        self.n_groups, self.link, self._strata = len(eta), baseline.link, strata
        self._dead_from = np.full(len(eta), -np.inf)
        self._unknown_from = np.full(len(eta), np.inf)
        for edge in separation.edges:
            # These directions lie just inside the cone: only what all of them say is known.
            direction = edge + 1e-3 * separation.direction
            self._narrow(solution, rows.combination(direction), x @ direction)
        self._tied = _tied_strata(solution, x @ separation.direction, strata)
        self.finite = RegressionCurves(
            baseline, covariance, x[:, separation.kept], eta, np.maximum(self._tied, 0)
        )

    def _narrow(self, solution: Solution, fitted_scores: Floats, scores: Floats) -> None:
        timeline = solution.problem.rows.timeline
        lows = timeline.values[timeline.low]
        if timeline.high is None:
            highs = np.where(timeline.exact, lows, np.inf)
        else:
            highs = timeline.values[timeline.high]
        for groups in split_by(self._strata):
            stratum = self._strata[groups[0]]
            axis = self._whole.axis(stratum)
            first, stop = timeline.row_starts[stratum : stratum + 2]
            rows = first + np.argsort(fitted_scores[first:stop])
            outscored = np.searchsorted(fitted_scores[rows], scores[groups] + SCORE_TOLERANCE)
            dead = np.minimum.accumulate(np.append(highs[rows], np.inf)[::-1])[::-1][outscored]
            if axis.smooth:
                dead = np.where(np.isfinite(dead), -np.inf, np.inf)
                alive = np.append(False, np.logical_or.accumulate(lows[rows] > axis.start))
                unknown = np.where(alive[outscored], np.inf, -np.inf)
            else:
                exact = timeline.exact[rows]
                passed = axis.passed(np.where(exact, axis.just_before(lows[rows]), lows[rows]))
                passed = np.maximum.accumulate(np.append(0, passed))[outscored]
                unknown = np.append(axis.steps, np.inf)[passed]
                if axis.end == np.inf and self._falls_to_zero:
                    dead = np.minimum(dead, axis.steps[-1])
            if not self._falls_to_zero:
                # Along a direction, each of its hazard increments is 0, finite or infinite.
                unknown = dead
            self._dead_from[groups] = np.maximum(self._dead_from[groups], dead)
            self._unknown_from[groups] = np.minimum(self._unknown_from[groups], unknown)

    @property
    def n_parameters(self) -> int:
        return self.finite.n_parameters

    def families(self) -> list[Ints]:
        return split_by(np.where(self._tied < 0, -1 - self._strata, self._tied))

    def axis(self, group: int) -> Axis:
        axis = self._whole.axis(self._strata[group])
        if axis.smooth or axis.lows is None:
            return axis
        own = self.finite.axis(group)
        both = axis if self._tied[group] < 0 else union([axis, own])
        return replace(both, end=axis.end, gaps=axis.gaps, last=axis.last, rough=own.rough)

    def counts(self, group: int) -> tuple[RiskTable, int] | None:
        return None if self._whole.table is None else (self._whole.table, self._strata[group])

    def _settle(
        self, groups: Ints, at: Floats, finite: Floats, alive: float, dead: float
    ) -> Floats:
        """Put the limit's own values in place of the finite part's."""
        values = np.where(self._tied[groups] < 0, alive, finite)
        # A stratum's curve that has fallen to 0 stays there.
        ended = (self._tied[groups] >= 0) & (self.finite.survival(groups, at) == 0)
        values = np.where(_reached(at, self._unknown_from[groups]) & ~ended, np.nan, values)
        return np.where(_reached(at, self._dead_from[groups]), dead, values)

    def link_scale(self, groups: Ints, at: Floats) -> Floats:
        return self._settle(groups, at, self.finite.link_scale(groups, at), np.inf, -np.inf)

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return self.link.cdf(self.link_scale(groups, at))

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return self.link.complement(self.link_scale(groups, at))

    def _varies(self, groups: Ints, at: Floats) -> Floats:
        return self._settle(groups, at, np.ones(1), 0.0, 0.0)

    def covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        varies = self._varies(groups, at) * self._varies(others, other_at)
        return varies * self.finite.covariance(groups, at, others, other_at)

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        return self.finite.gradient(groups, at, weights * self._varies(groups, at))

    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        return self.finite.gradient_covariance(first, second)

    def band(self, groups: Ints, at: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        # A 0 or 1 that rests on an infinite estimate is no certainty: it gets no Wald limits.
        axis = self.axis(groups[0, 0])
        passed = axis.passed(at)
        inside = axis.smooth | ((passed > 0) & ((passed < len(axis.steps)) | (axis.end < np.inf)))
        unsure = inside & np.isinf(self.link_scale(groups, at))
        se, lower, upper = (np.where(unsure, np.nan, v) for v in super().band(groups, at, alpha))
        return se, lower, upper

    def valid_band(self, groups: Ints, at: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        if not self.finite.axis(groups[0, 0]).rough:
            return self.band(groups, at, alpha)
        varies = self._varies(groups, at) == 1
        se, lower, upper = np.where(varies, self.finite.valid_band(groups, at, alpha), np.nan)
        return se, lower, upper

    def crossing(self, groups: Ints, level: Floats) -> Floats:
        found = self._first(groups, level, lambda at: ~(self.survival(groups, at) > level))
        return np.where(np.isnan(self.survival(groups, found)), np.nan, found)


def _reached(at: Floats, moments: Floats) -> Bools:
    return (at >= moments) | same_value(at, moments)


def _tied_strata(solution: Solution, scores: Floats, strata: Ints) -> Ints:
    """The limiting problem's stratum with each score, within the given stratum; else -1."""
    assert solution.separation is not None
    rows, limit = solution.problem.rows, solution.solved.rows.timeline
    sorted_row = np.empty(rows.timeline.order.max() + 1, dtype=np.intp)
    sorted_row[rows.timeline.order] = np.arange(rows.n_rows)
    members = sorted_row[limit.order[limit.row_starts[:-1]]]
    levels = rows.combination(solution.separation.direction)[members]
    parents = rows.timeline.row_strata()[members]
    tied = np.full(len(scores), -1)
    for groups in split_by(strata):
        first, stop = np.searchsorted(parents, strata[groups[0]] + np.arange(2))
        nearest = first + np.searchsorted(
            levels[first : stop - 1], scores[groups] - SCORE_TOLERANCE
        )
        tied[groups] = np.where(
            abs(levels[nearest] - scores[groups]) <= SCORE_TOLERANCE, nearest, -1
        )
    return tied
