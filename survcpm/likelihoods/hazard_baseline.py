"""The baseline that is estimated after a partial likelihood: S = exp(-H), with Tsiatis's errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.kernels import partial
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.hazards import Hazards
from survcpm.likelihoods.information import BaselineBlock, Information
from survcpm.likelihoods.links import LINKS, Link
from survcpm.likelihoods.risk_table import RiskTable


class CumulativeBlock(BaselineBlock):
    """The information in α = -log H at each event time, where H adds up independent jumps.

    Everything is relative to H, so that nothing overflows: α[j] errs by retained[j] times the
    error of α[j - 1], plus an error of its own with the variance noise[j].
    """

    def __init__(self, alpha: Floats, retained: Floats, noise: Floats, drift: Floats) -> None:
        self.size = len(alpha)
        self._alpha, self._retained, self._noise, self._drift = alpha, retained, noise, drift

    @cached_property
    def solved_border(self) -> Floats:
        return _carried(self._retained, self._drift)

    @property
    def border(self) -> Floats:
        border = self._drift / self._noise[:, None]
        border[:-1] -= self._retained[1:, None] * border[1:]
        return border

    @cached_property
    def explained(self) -> Floats:
        return self._drift.T @ (self._drift / self._noise[:, None])

    def solve(self, target: Floats) -> Floats:
        columns = target[:, None] if target.ndim == 1 else target
        later = _carried(np.roll(self._retained[::-1], 1), columns[::-1])[::-1]
        return _carried(self._retained, self._noise[:, None] * later).reshape(target.shape)

    @cached_property
    def _variances(self) -> Floats:
        return _carried(self._retained**2, self._noise[:, None]).ravel()

    @cached_property
    def _runs(self) -> Ints:
        return np.cumsum(self._retained == 0)

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        earlier, later = np.minimum(i, j), np.maximum(i, j)
        linked = self._runs[earlier] == self._runs[later]
        fall = np.where(linked, self._alpha[later] - self._alpha[earlier], -np.inf)
        return self._variances[earlier] * np.exp(fall)

    def damped(self, amount: float) -> "CumulativeBlock":
        stiffer = self._noise / (1 + amount)
        return CumulativeBlock(self._alpha, self._retained, stiffer, self._drift / (1 + amount))


def _carried(retained: Floats, terms: Floats) -> Floats:
    sums = np.array(terms, order="C")
    partial.carry_in_place(retained, sums)
    return sums


@dataclass(frozen=True, eq=False)
class HazardBaseline:
    """α = -log H as a step function: intercepts[starts[s] + j] holds from step j of stratum s on.

    The curve never reaches 0, and is known only up to the stratum's last time if that is censored.
    """

    link: Link
    information: Information
    table: RiskTable
    intercepts: Floats
    starts: Ints

    @classmethod
    def of(cls, rows: Rows, hazards: Hazards, slope_information: Floats) -> "HazardBaseline":
        starts, jumps = hazards.times.starts, hazards.jumps
        log_jumps = np.log(jumps) - hazards.sums.scales
        alpha, retained, fresh = np.empty((3, len(jumps)))
        partial.fill_log_cumulative(log_jumps, starts, alpha, retained, fresh)
        np.negative(alpha, out=alpha)
        # Each jump's variance, and its derivative in the slopes, relative to H.
        (at_risk, failing), (plain, mixed, _) = hazards.moments(rows.x), hazards.squares
        drift = at_risk * plain if failing is None else at_risk * plain - failing * mixed
        drift *= fresh / jumps
        block = CumulativeBlock(alpha, retained, plain * (fresh / jumps) ** 2, drift.T)
        information = _KnownSchur(block, slope_information)
        table = RiskTable.of(rows.timeline, rows.weights)
        return cls(LINKS["loglog"], information, table, alpha, starts)

    def axis(self, stratum: int) -> Axis:
        axis, table = self.table.axis(stratum), self.table
        if stratum not in table.gaps:
            return axis
        # As in R, the hazard carries on after a time with nobody at risk.
        timeline = table.timeline
        last = timeline.low[timeline.row_starts[stratum + 1] - 1]
        end = float(timeline.values[last]) if table.survivors[last] > 0 else np.inf
        return Axis(table.event_values(stratum), end)

    def alpha(self, stratum: int, at: Floats) -> Floats:
        return np.append(np.inf, self._own(stratum))[self.axis(stratum).passed(at)]

    def crossing(self, stratum: int, alpha: Floats) -> Floats:
        steps = np.append(self.axis(stratum).steps, np.nan)
        return steps[np.searchsorted(-self._own(stratum), -alpha)]

    def jacobian(self, stratum: int, at: Floats) -> tuple[Ints, Floats]:
        passed = self.axis(stratum).passed(at)[..., None]
        begun = passed > 0
        return np.where(begun, self.starts[stratum] - 1 + passed, 0), begun.astype(float)

    def _own(self, stratum: int) -> Floats:
        return self.intercepts[self.starts[stratum] : self.starts[stratum + 1]]


class _KnownSchur(Information):
    def __init__(self, block: BaselineBlock, schur: Floats) -> None:
        with np.errstate(all="ignore"):
            super().__init__(block, schur + block.explained)
        vars(self)["schur"] = schur
