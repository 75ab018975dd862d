"""Kaplan-Meier curves, and the Nelson-Aalen curves that go with them."""

from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves, add_by_row
from survcpm.inference.jackknife import Influence, Jackknife
from survcpm.inference.wald import critical_value, root
from survcpm.kernels import bands, risk_sets
from survcpm.kernels.bands import SCALES
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.risk_table import RiskTable


class ProductLimit(Curves):
    """One curve for each stratum of a risk table.

    The parameters are the heights of the curves at each position. Their errors are Greenwood's
    (1926), or with `robust` the infinitesimal jackknife's, which squares the weights. A curve
    ends where its risk set first empties.
    """

    by_group = mixes_families = True
    no_delta_method = None
    _last_band: tuple[float, tuple[Floats, Floats, Floats]] | None = None

    def __init__(self, table: RiskTable, scale: str = "loglog", robust: bool = False) -> None:
        if scale not in SCALES:
            raise ValueError(f"ci={scale!r} is not one of {', '.join(map(repr, SCALES))}.")
        self.counted, self.table = table, table.until_gaps()
        self.scale, self.robust = scale, robust
        self.n_groups = table.timeline.n_strata

    @property
    def n_parameters(self) -> int:
        return len(self.table.events)

    def axis(self, group: int) -> Axis:
        return self.counted.axis(group)

    def end(self, groups: Ints) -> Floats:
        return self.counted.ends[groups]

    def hide(self, groups: Ints, at: Floats, values: Floats) -> Floats:
        return values

    def counts(self, group: int) -> tuple[RiskTable, int]:
        return self.counted, group

    def for_cumulative_hazard(self) -> "NelsonAalen":
        return NelsonAalen(self.counted, robust=self.robust)

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        return self.table.product_limit()

    @cached_property
    def _step_variances(self) -> Floats:
        terms = np.empty(self.n_parameters)
        risk_sets.fill_greenwood_terms(self.table.events, self.table.survivors, terms)
        return terms

    @cached_property
    def _inverse_at_risk(self) -> Floats:
        at_risk = self.table.events + self.table.survivors
        return np.divide(1.0, at_risk, out=at_risk, where=at_risk > 0)

    def _log_influence(self) -> Influence:
        """That of a row on the steps of log S."""
        table = self.table
        on_event = np.where(table.survivors > 0, -self._inverse_at_risk, 0.0)
        return Influence(self._step_variances, on_event[table.timeline.low] * table.timeline.exact)

    @cached_property
    def _jackknife(self) -> Jackknife | None:
        if not self.robust:
            return None
        return Jackknife(self.table, [(self._tails[0], self._log_influence())], squared=True)

    @cached_property
    def _log_variance(self) -> Floats:
        return self.table.running_sum(self._step_variances)

    def _position(self, groups: Ints, at: Floats) -> Ints:
        return self.table.timeline.reached(groups, at)

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return _read(self._tails[0], self._position(groups, at), 1.0)

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        position = self._position(groups, at)
        survival = _read(self._tails[0], position, 1.0)
        return np.where(survival > 0.9, _read(self._tails[1], position, 0.0), 1.0 - survival)

    def covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        i = self._position(groups, at)
        j = i if others is groups and other_at is at else self._position(others, other_at)
        if not np.count_nonzero(same := groups == others):
            return np.zeros(np.broadcast_shapes(i.shape, j.shape))
        j = np.where(same, j, i)
        if self._jackknife is not None:
            found = self._jackknife.covariance(np.minimum(i, j), np.maximum(i, j))
        else:
            found = _read(self._log_variance, np.minimum(i, j), 0.0)
            found *= _read(self._tails[0], i, 1.0) * _read(self._tails[0], j, 1.0)
        return np.where(same, found, 0.0)

    def band(self, groups: Ints, at: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        position = self._position(groups, at)
        survival, cdf, se = self._with_errors(position)
        if np.count_nonzero(early := position < 0):
            survival[early], cdf[early], se[early] = 1.0, 0.0, 0.0
        return self.limits(survival, cdf, se, alpha)

    def _with_errors(self, where: Ints | slice) -> tuple[Floats, Floats, Floats]:
        """S, 1 - S and their standard error at these positions."""
        survival, cdf = self._tails[0][where], self._tails[1][where]
        if self._jackknife is not None:
            return survival, cdf, root(self._jackknife.variance[where])
        return survival, cdf, survival * np.sqrt(self._log_variance[where])

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        position, where = self._position(groups, at), self.table.positions(groups[0, 0])
        amounts = weights * (position >= 0)
        return add_by_row(np.maximum(position, where.start), amounts, self.n_parameters)

    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        pairs = ((a, a) for a in first) if first is second else zip(first, second, strict=True)
        return np.array([self.covariance_by_group(a, b).sum() for a, b in pairs])

    def covariance_by_group(self, first: Floats, second: Floats) -> Floats:
        """That of each group's parts of two weighted sums of heights. Groups are independent."""
        table = self.table
        if self._jackknife is not None:
            terms, starts = self._jackknife.shares(first, second), table.timeline.row_starts
        else:
            a = table.remaining_sum(first * self._tails[0])
            b = a if first is second else table.remaining_sum(second * self._tails[0])
            terms, starts = a * b * self._step_variances, table.timeline.starts
        return np.add.reduceat(np.append(terms, 0.0), starts[:-1]) * (starts[1:] > starts[:-1])

    def limits(
        self, survival: Floats, cdf: Floats, se: Floats, alpha: float
    ) -> tuple[Floats, Floats, Floats]:
        band = np.empty((3, *se.shape))
        parts = survival.ravel(), cdf.ravel(), se.ravel()
        bands.fill_band(
            SCALES.index(self.scale), *parts, critical_value(alpha), band.reshape(3, -1)
        )
        return band[0], band[1], band[2]

    def crossing(self, groups: Ints, level: Floats) -> Floats:
        return self._first_under(self._tails[0], groups, level, falling=True)

    def band_crossings(self, groups: Ints, level: Floats, alpha: float) -> tuple[Floats, Floats]:
        if (last := self._last_band) is None or last[0] != alpha:  # It serves every group.
            last = self._last_band = alpha, self.limits(*self._with_errors(slice(None)), alpha)
        # The band can rise again where few are left, so bisection might miss its first crossing.
        lower, upper = (self._first_under(limit, groups, level, False) for limit in last[1][1:])
        return lower, upper

    def _first_under(self, heights: Floats, groups: Ints, level: Floats, falling: bool) -> Floats:
        timeline, groups = self.table.timeline, np.asarray(groups, dtype=np.intp)
        found = np.empty((max(len(groups), len(level)), level.shape[1]))
        bands.fill_crossings(
            heights, falling, timeline.values, timeline.starts, groups, level, found
        )
        return found


class NelsonAalen(ProductLimit):
    """exp(-H), where H adds events / at risk, with the variance of Aalen (1978)."""

    @cached_property
    def _hazard(self) -> Floats:
        return self.table.running_sum(self.table.events * self._inverse_at_risk)

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        return np.exp(-self._hazard), -np.expm1(-self._hazard)

    def log_survival(self, groups: Ints, at: Floats) -> Floats:
        return -_read(self._hazard, self._position(groups, at), 0.0)

    @cached_property
    def _step_variances(self) -> Floats:
        return self.table.events * self._inverse_at_risk**2

    def _log_influence(self) -> Influence:
        timeline, on_event = self.table.timeline, -self.table.survivors * self._inverse_at_risk**2
        return Influence(self._step_variances, on_event[timeline.low] * timeline.exact)


def _read(values: Floats, position: Ints, before: float) -> Floats:
    return np.where(position >= 0, values[position], before)
