"""Kaplan-Meier curves, and the Nelson-Aalen curves that go with them."""

from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves, add_by_row
from survcpm.inference.jackknife import Influence, Jackknife
from survcpm.inference.wald import critical_value, root
from survcpm.inputs.timeline import count_passed
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.risk_table import RiskTable

SCALES = ("loglog", "log", "plain")


class ProductLimit(Curves):
    """One curve for each stratum of a risk table.

    The parameters are the heights of the curves at each position. Their errors are Greenwood's
    (1926), or with `robust` the infinitesimal jackknife's, which squares the weights. A curve
    ends where its risk set first empties.
    """

    by_group = True
    _last_band: tuple[tuple[int, float], Floats] | None = None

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

    def counts(self, group: int) -> tuple[RiskTable, int]:
        return self.counted, group

    def for_cumulative_hazard(self) -> "NelsonAalen":
        return NelsonAalen(self.counted, robust=self.robust)

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        return self.table.product_limit()

    @cached_property
    def _step_variances(self) -> Floats:
        """Greenwood's terms; 0 where the curve falls to 0, and has no error left."""
        events, survivors = self.table.events, self.table.survivors
        terms = events + survivors
        terms *= survivors
        return np.divide(events, terms, out=terms, where=terms > 0)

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
        """The last position at or under each value, or -1."""
        where = self.table.positions(groups[0, 0])
        passed = count_passed(self.table.timeline.values[where], at)
        position = np.where(passed > 0, where.start + passed - 1, -1)
        return np.broadcast_to(position, np.broadcast_shapes(groups.shape, at.shape))

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return _read(self._tails[0], self._position(groups, at), 1.0)

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        position = self._position(groups, at)
        survival = _read(self._tails[0], position, 1.0)
        return np.where(survival > 0.9, _read(self._tails[1], position, 0.0), 1.0 - survival)

    def covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        i = self._position(groups, at)
        j = i if others is groups and other_at is at else self._position(others, other_at)
        if groups[0, 0] != others[0, 0]:
            return np.zeros(np.broadcast_shapes(i.shape, j.shape))
        if self._jackknife is not None:
            return self._jackknife.covariance(np.minimum(i, j), np.maximum(i, j))
        logs = _read(self._log_variance, np.minimum(i, j), 0.0)
        return logs * _read(self._tails[0], i, 1.0) * _read(self._tails[0], j, 1.0)

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        position, where = self._position(groups, at), self.table.positions(groups[0, 0])
        amounts = weights * (position >= 0)
        return add_by_row(np.maximum(position, where.start), amounts, self.n_parameters)

    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        result = np.zeros(len(first))
        for row, (a, b) in enumerate(zip(first, second, strict=True)):
            # Each gradient lies within one group, and groups are independent.
            where, other = self._span(a), self._span(b)
            if where != other:
                continue
            if self._jackknife is not None:
                result[row] = self._jackknife.sum_covariance(a, b)
                continue
            a, b = (np.cumsum((g[where] * self._tails[0][where])[::-1])[::-1] for g in (a, b))
            result[row] = (a * b) @ self._step_variances[where]
        return result

    def _span(self, gradient: Floats) -> slice:
        first = (gradient != 0).argmax()
        return self.table.positions(
            int(self.table.timeline.starts.searchsorted(first, "right")) - 1
        )

    def limits(
        self, survival: Floats, cdf: Floats, se: Floats, alpha: float
    ) -> tuple[Floats, Floats, Floats]:
        # As in R, a curve that has fallen to 0 has no error and no limits.
        se = np.where(survival > 0, se, np.nan)
        margin = critical_value(alpha) * se
        if self.scale == "plain":
            return se, np.maximum(survival - margin, 0.0), np.minimum(survival + margin, 1.0)
        if self.scale == "log":
            factor = np.exp(margin / survival)
            return se, survival / factor, np.minimum(survival * factor, 1.0)
        _, lower, upper = super().limits(survival, cdf, se, alpha)
        return se, np.where(survival > 0, lower, np.nan), np.where(survival > 0, upper, np.nan)

    def crossing(self, groups: Ints, level: Floats) -> Floats:
        where = self.table.positions(groups[0, 0])
        falling = self._tails[0][where]
        above = len(falling) - np.searchsorted(falling[::-1], level, side="right")
        values = self.table.timeline.values[where]
        found = np.where(above < len(values), values.take(above, mode="clip"), np.nan)
        return np.broadcast_to(found, np.broadcast_shapes(groups.shape, level.shape))

    def band_crossing(self, groups: Ints, level: Floats, alpha: float, upper: bool) -> Floats:
        # The band can rise again where few are left, so bisection might miss its first crossing.
        first = np.searchsorted(self._lowest_limits(groups[0, 0], alpha)[int(upper)], -level)
        values = self.table.timeline.values[self.table.positions(groups[0, 0])]
        found = np.append(values, np.nan)[first]
        return np.broadcast_to(found, np.broadcast_shapes(groups.shape, level.shape))

    def _lowest_limits(self, group: int, alpha: float) -> Floats:
        """Minus the running minimum of each limit. A quantile asks four times, so it is kept."""
        if (last := self._last_band) is not None and last[0] == (group, alpha):
            return last[1]
        where = self.table.positions(group)
        survival, cdf = self._tails[0][where], self._tails[1][where]
        if self._jackknife is None:
            se = survival * np.sqrt(self._log_variance[where])
        else:
            se = root(self._jackknife.variance[where])
        limits = np.fmin(self.limits(survival, cdf, se, alpha)[1:], 1.0)
        lowest: Floats = -np.minimum.accumulate(limits, axis=1)
        self._last_band = (group, alpha), lowest
        return lowest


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
