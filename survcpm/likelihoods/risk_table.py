"""Who is at risk along the outcome's axis, and the product-limit curve that follows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.timeline import Timeline, count_passed, same_value
from survcpm.kernels import risk_sets
from survcpm.likelihoods.axis import Axis


@dataclass(frozen=True, eq=False)
class RiskTable:
    """Weighted counts at each position of a timeline of exact and right-censored rows.

    `survivors` are those at risk who outlast the position, those censored at it included. With
    delayed entry, a row is at risk on (entry, time].
    """

    timeline: Timeline
    weights: Floats | None
    events: Floats
    survivors: Floats
    _axes: dict[int, Axis] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, timeline: Timeline, weights: Floats | None) -> "RiskTable":
        events, survivors = np.empty(len(timeline.values)), np.empty(len(timeline.values))
        risk_sets.fill_risk_table(
            timeline.low, timeline.exact.view(np.uint8), weights, timeline.starts, events, survivors
        )
        if timeline.entry is not None:
            terms = np.ones(len(timeline.low)) if weights is None else weights
            survivors = sum_over_survivors(timeline, terms)
        return cls(timeline, weights, events, survivors)

    def take(self, rows: Ints) -> "RiskTable":
        """The table of these sorted rows alone, on the same positions."""
        weights = None if self.weights is None else self.weights[rows]
        return RiskTable.of(self.timeline.take(rows), weights)

    def rows_from(self, start: float, inclusive: bool) -> Ints:
        """The sorted rows whose time is after `start`, or also at it."""
        values = self.timeline.values
        kept = np.where(same_value(values, start), inclusive, values > start)
        return np.flatnonzero(kept[self.timeline.low])

    @cached_property
    def gaps(self) -> dict[int, Ints]:
        """By stratum, the positions at which the risk set empties although rows enter later."""
        timeline = self.timeline
        if timeline.entry is None:
            return {}
        occupied = (self.events > 0) | (self.survivors > 0)
        carried = (self.survivors[:-1] > 0) & occupied[1:]
        emptied = np.flatnonzero(occupied[:-1] & ~carried)
        strata = timeline.starts.searchsorted(emptied, side="right") - 1
        refilled = emptied < timeline.low[timeline.row_starts[strata + 1] - 1]
        strata, firsts = np.unique(strata[refilled], return_index=True)
        return dict(zip(strata.tolist(), np.split(emptied[refilled], firsts)[1:], strict=True))

    def until_gaps(self) -> "RiskTable":
        """The table with nobody at risk past each stratum's first gap."""
        if not self.gaps:
            return self
        events, survivors = self.events.copy(), self.survivors.copy()
        for stratum, positions in self.gaps.items():
            later = slice(positions[0] + 1, self.timeline.starts[stratum + 1])
            events[later] = survivors[later] = 0.0
        return RiskTable(self.timeline, self.weights, events, survivors)

    @cached_property
    def censored(self) -> Floats:
        return self.count(~self.timeline.exact)

    def count(self, chosen: Bools) -> Floats:
        """At each position, the weight of the chosen sorted rows that end there."""
        weights = chosen if self.weights is None else self.weights * chosen
        return np.bincount(self.timeline.low, weights, len(self.events)).astype(float, copy=False)

    def just_before(self, values: Floats, first: float) -> Floats:
        """Each position's value at the position before it, and `first` where a stratum starts."""
        before = np.empty(len(values) + 1)
        before[1:] = values
        before[self.timeline.starts] = first
        return before[:-1]

    def positions(self, stratum: int) -> slice:
        starts = self.timeline.starts
        return slice(starts.item(stratum), starts.item(stratum + 1))

    def product_limit(self) -> tuple[Floats, Floats]:
        """S and 1 - S just after each position."""
        survival, cdf = np.empty(len(self.events)), np.empty(len(self.events))
        risk_sets.fill_product_limit(
            self.events, self.survivors, self.timeline.starts, survival, cdf
        )
        return survival, cdf

    def running_sum(self, terms: Floats) -> Floats:
        """The sum of one term for each position, up to each position of its stratum."""
        sums = np.empty(len(terms))
        risk_sets.fill_running_sums(terms, self.timeline.starts, sums)
        return sums

    def remaining_sum(self, terms: Floats) -> Floats:
        """The same from each position to the end of its stratum."""
        sums, starts = np.empty(len(terms)), self.timeline.starts
        risk_sets.fill_running_sums(terms[::-1].copy(), starts[-1] - starts[::-1], sums)
        return sums[::-1]

    def log_likelihood(self, stratum: int | None = None) -> float:
        """That of the product-limit curve, in one stratum or in all."""
        where = slice(None) if stratum is None else self.positions(stratum)
        both = (self.events[where] > 0) & (self.survivors[where] > 0)
        events, survivors = self.events[where][both], self.survivors[where][both]
        return -float(
            (events * np.log1p(survivors / events) + survivors * np.log1p(events / survivors)).sum()
        )

    def at_risk(self, stratum: int, at: Floats) -> Floats:
        """The weight of the rows with entry < at <= time."""
        where = self.positions(stratum)
        following = count_passed(self.timeline.values[where], at, inclusive=False)
        counts = self.events[where].take(following, mode="clip")
        counts += self.survivors[where].take(following, mode="clip")
        return np.where(following < where.stop - where.start, counts, 0.0)

    def event_positions(self, stratum: int) -> Ints:
        where = self.positions(stratum)
        return np.flatnonzero(self.events[where] > 0) + where.start

    def event_values(self, stratum: int) -> Floats:
        where = self.positions(stratum)
        steps = np.empty(where.stop - where.start)
        values = self.timeline.values
        return steps[: risk_sets.fill_steps(values, self.events, where.start, where.stop, steps)]

    @cached_property
    def ends(self) -> Floats:
        """The `end` of each stratum's axis: its first gap, if it has one."""
        values, starts = self.timeline.values, self.timeline.starts
        ends = np.empty(len(starts) - 1)
        risk_sets.fill_ends(values, self.events, self.survivors, starts, ends)
        for stratum, positions in self.gaps.items():
            ends[stratum] = values[positions[0]]
        return ends

    def axis(self, stratum: int) -> Axis:
        """That of the product-limit curve."""
        if stratum not in self._axes:
            steps, end = self.event_values(stratum), self.ends.item(stratum)
            self._axes[stratum] = Axis(steps[steps <= end] if stratum in self.gaps else steps, end)
        return self._axes[stratum]


def sum_over_survivors(timeline: Timeline, terms: Floats) -> Floats:
    """At each position, the sum of one term for each sorted row at risk that outlasts it."""
    exact, size = timeline.exact.view(np.uint8), len(timeline.values)
    sums = np.empty(size)
    if timeline.entry is None:
        risk_sets.fill_risk_table(timeline.low, exact, terms, timeline.starts, np.empty(size), sums)
    else:
        room = np.zeros((size, 3))
        risk_sets.fill_survivor_sums(timeline.entry, timeline.low, exact, terms, room, sums)
    return sums
