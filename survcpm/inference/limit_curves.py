"""Predictions from a fit with infinite slopes, as the limit along them."""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inference.curves import Curves
from survcpm.inference.limit import Limit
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
        limit: Limit,
        baseline: Baseline,
        covariance: Covariance,
        x: Floats,
        eta: Floats,
        strata: Ints,
    ) -> None:
        self._limit, self._strata = limit, strata
        self.n_groups, self.link = len(eta), baseline.link
        self._tied, self._dead_from, self._unknown_from = limit.place(x, strata)
        self.finite = RegressionCurves(
            baseline, covariance, x[:, limit.separation.kept], eta, np.maximum(self._tied, 0)
        )

    @property
    def n_parameters(self) -> int:
        return self.finite.n_parameters

    def families(self) -> list[Ints]:
        return split_by(np.where(self._tied < 0, -1 - self._strata, self._tied))

    def axis(self, group: int) -> Axis:
        axis = self._limit.axes[self._strata[group]]
        if axis.smooth or axis.lows is None:
            return axis
        own = self.finite.axis(group)
        both = axis if self._tied[group] < 0 else union([axis, own])
        return replace(both, end=axis.end, gaps=axis.gaps, last=axis.last, rough=own.rough)

    def counts(self, group: int) -> tuple[RiskTable, int] | None:
        return None if self._limit.table is None else (self._limit.table, self._strata[group])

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
