"""Who is at risk along the outcome's axis, and the product-limit curve that follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.timeline import Timeline, count_passed
from survcpm.kernels import risk_sets
from survcpm.likelihoods.axis import Axis


@dataclass(frozen=True, eq=False)
class RiskTable:
    """Weighted counts at each position of a timeline of exact and right-censored rows.

    `survivors` are those at risk who outlast the position, those censored at it included.
    """

    timeline: Timeline
    weights: Floats | None
    events: Floats
    survivors: Floats

    @classmethod
    def of(cls, timeline: Timeline, weights: Floats | None) -> "RiskTable":
        events, survivors = np.empty((2, len(timeline.values)))
        risk_sets.fill_risk_table(
            timeline.low, timeline.exact.view(np.uint8), weights, timeline.starts, events, survivors
        )
        return cls(timeline, weights, events, survivors)

    @cached_property
    def censored(self) -> Floats:
        inexact = ~self.timeline.exact
        weights = inexact if self.weights is None else self.weights * inexact
        return np.bincount(self.timeline.low, weights, len(self.events)).astype(float, copy=False)

    def positions(self, stratum: int) -> slice:
        return slice(*self.timeline.starts[stratum : stratum + 2].tolist())

    def product_limit(self) -> tuple[Floats, Floats]:
        """S and 1 - S just after each position."""
        survival, cdf = np.empty((2, len(self.events)))
        risk_sets.fill_product_limit(
            self.events, self.survivors, self.timeline.starts, survival, cdf
        )
        return survival, cdf

    def running_sum(self, terms: Floats) -> Floats:
        """The sum of one term for each position, up to each position of its stratum."""
        sums = np.empty(len(terms))
        risk_sets.fill_running_sums(terms, self.timeline.starts, sums)
        return sums

    def log_likelihood(self, stratum: int | None = None) -> float:
        """That of the product-limit curve, in one stratum or in all."""
        where = slice(None) if stratum is None else self.positions(stratum)
        both = (self.events[where] > 0) & (self.survivors[where] > 0)
        events, survivors = self.events[where][both], self.survivors[where][both]
        return -float(
            (events * np.log1p(survivors / events) + survivors * np.log1p(events / survivors)).sum()
        )

    def at_risk(self, stratum: int, at: Floats) -> Floats:
        """The weight of the rows with Y >= at, as far as is known."""
        where = self.positions(stratum)
        following = count_passed(self.timeline.values[where], at, inclusive=False)
        counts = self.events[where].take(following, mode="clip")
        counts += self.survivors[where].take(following, mode="clip")
        return np.where(following < where.stop - where.start, counts, 0.0)

    def event_positions(self, stratum: int) -> Ints:
        where = self.positions(stratum)
        return np.flatnonzero(self.events[where] > 0) + where.start

    def axis(self, stratum: int) -> Axis:
        if stratum not in self._axes:
            self._axes[stratum] = self._find_axis(stratum)
        return self._axes[stratum]

    @cached_property
    def _axes(self) -> dict[int, Axis]:
        return {}

    def _find_axis(self, stratum: int) -> Axis:
        timeline = self.timeline
        steps = timeline.values.take(self.event_positions(stratum))
        first_row, stop_row = timeline.row_starts[stratum : stratum + 2]
        if first_row == stop_row:
            return Axis(steps, -np.inf)
        last = timeline.low[stop_row - 1]
        return Axis(steps, float(timeline.values[last]) if self.survivors[last] > 0 else np.inf)
