"""The cumulative incidence of one of several causes (Aalen and Johansen, 1978)."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats
from survcpm.inference.jackknife import Influence, Jackknife
from survcpm.inference.product_limit import NelsonAalen, ProductLimit
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.risk_table import RiskTable


class AalenJohansen(ProductLimit):
    """1 - F, where F adds S(t-) × this cause's events / at risk, and S is free of every cause.

    The table counts every cause as an event; `of_cause` marks the sorted rows with this one.
    Errors are the infinitesimal jackknife's, and limits are symmetric on the scale's function of F.
    """

    def __init__(
        self, table: RiskTable, of_cause: Bools, scale: str = "loglog", robust: bool = False
    ) -> None:
        super().__init__(table, scale, robust)
        self.of_cause = of_cause
        self._axes: dict[int, Axis] = {}

    def axis(self, group: int) -> Axis:
        if group not in self._axes:
            whole, where = super().axis(group), self.table.positions(group)
            steps = self.table.timeline.values[where][self._hazards[where] > 0]
            if whole.end == np.inf:  # Tables and plots go on to the last event of any cause.
                steps = np.union1d(steps, whole.steps[-1:])
            self._axes[group] = replace(whole, steps=steps)
        return self._axes[group]

    def after(self, given: float) -> "AalenJohansen":
        """The incidence among those who are free of every cause past this time."""
        rows = self.counted.rows_from(given, inclusive=False)
        return AalenJohansen(self.counted.take(rows), self.of_cause[rows], self.scale, self.robust)

    def for_cumulative_hazard(self) -> NelsonAalen:
        """The cause-specific hazard, for which the other causes are censoring."""
        timeline = replace(self.counted.timeline, exact=self.of_cause)
        return NelsonAalen(RiskTable.of(timeline, self.counted.weights), robust=self.robust)

    @cached_property
    def _hazards(self) -> Floats:
        return self.table.count(self.of_cause) * self._inverse_at_risk

    @cached_property
    def _free_before(self) -> Floats:
        return self.table.just_before(self.table.product_limit()[0], 1.0)

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        incidence = self.table.running_sum(self._free_before * self._hazards)
        # Where this cause alone has taken everyone, rounding must not leave F short of 1.
        others = self.table.count(self.table.timeline.exact & ~self.of_cause)
        others = self.table.running_sum(self._free_before * others * self._inverse_at_risk)
        incidence[(others == 0) & (incidence > 1 - 1e-12)] = 1.0
        return 1.0 - incidence, incidence

    @cached_property
    def _jackknife(self) -> Jackknife:
        # A step of log S at s changes F(t) by F(t) - F(s): a part that waits for t, and the rest.
        incidence, low, logs = self._tails[1], self.table.timeline.low, self._log_influence()
        unit = self._free_before * self._inverse_at_risk
        on_survivor = -unit * self._hazards
        on_event = unit[low] * self.of_cause + on_survivor[low] * self.table.timeline.exact
        settled = Influence(
            on_survivor - incidence * logs.on_survivor, on_event - incidence[low] * logs.on_event
        )
        terms = [(np.ones(len(unit)), settled), (incidence, logs)]
        return Jackknife(self.table, terms, squared=self.robust)

    def limits(
        self, survival: Floats, cdf: Floats, se: Floats, alpha: float
    ) -> tuple[Floats, Floats, Floats]:
        certain = (cdf == 0) | (survival == 0)
        se = np.where(certain, 0.0, se)
        _, lower, upper = super().limits(cdf, survival, se, alpha)
        return se, np.where(certain, survival, 1 - upper), np.where(certain, survival, 1 - lower)
