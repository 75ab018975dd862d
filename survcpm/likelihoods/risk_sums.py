"""The event times of a partial likelihood, and sums over the rows at risk at each."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.timeline import Timeline
from survcpm.kernels import partial, spans
from survcpm.kernels.threads import in_pieces

# Squares of sums of risks within exp(± this) neither overflow nor vanish.
PLAIN_LOG_RISK = 250.0


class EventTimes:
    """The k distinct event times of all the strata, end to end.

    Attributes
    ----------
    first, stop
        Row i is at risk at the times first[i] <= j < stop[i]. Its event, if any, is at the last.
    starts
        Stratum s has the times from starts[s] up to starts[s + 1].
    counts, weights
        The number of events at each time, and their weight.
    """

    def __init__(self, timeline: Timeline, weights: Floats | None) -> None:
        self.timeline, self.row_weights = timeline, weights
        self._passed = np.empty(len(timeline.values) + 1, dtype=np.int32)
        self.stop = np.empty(len(timeline.low), dtype=np.int32)
        room = min(len(timeline.values), len(timeline.low)) + 1
        counts, event_weights = np.empty(room, dtype=np.int32), np.empty(room)
        self.size = k = partial.fill_event_times(
            timeline.low,
            timeline.exact.view(np.uint8),
            weights,
            self._passed,
            self.stop,
            counts,
            event_weights,
        )
        self.counts, self.weights = counts[:k], event_weights[:k]
        self.has_ties = k < int(np.count_nonzero(timeline.exact))
        self.starts = self._passed.take(timeline.starts)

    @cached_property
    def first(self) -> Ints:
        timeline = self.timeline
        if timeline.entry is None:
            return self.starts[:-1].repeat(timeline.row_starts[1:] - timeline.row_starts[:-1])
        return self._passed[1:][timeline.entry]

    @cached_property
    def positions(self) -> Ints:
        """Each time's position on the timeline."""
        return (self._passed[1:] > self._passed[:-1]).nonzero()[0]

    @cached_property
    def event_rows(self) -> Ints:
        return self.timeline.exact.nonzero()[0]

    @cached_property
    def event_times(self) -> Ints:
        """The time of each of `event_rows`."""
        return self.stop.take(self.event_rows).astype(np.intp) - 1

    @cached_property
    def observed(self) -> Floats:
        """Each row's weight if it ends in an event, and otherwise 0."""
        exact = self.timeline.exact
        return exact.astype(float) if self.row_weights is None else self.row_weights * exact

    def risk_sums(self, log_risk: Floats) -> "RiskSums":
        """Sums in which each row counts for its weight times exp(log_risk)."""
        if self.row_weights is not None:
            log_risk = log_risk + np.log(self.row_weights)
        if not self.size:
            return _PlainSums(self, np.zeros(len(log_risk)))
        if max(log_risk.max(), -log_risk.min()) < PLAIN_LOG_RISK:
            sums = _PlainSums(self, np.exp(log_risk))
            # Their error is about n 2^-106 times the sum of all the risks.
            if sums.total.min() > 1e-20 * len(log_risk) * sums.risk.sum():
                return sums
        return _TreeSums(self, log_risk)


class RiskSums(ABC):
    """Multiplication by the k × n matrix of each row's risk at each time, or by its transpose.

    The risks at time j are in units of exp(scales[j]). `event_risk` is each row's risk at its
    event, or 0.
    """

    times: EventTimes
    scales: Floats
    event_risk: Floats

    @abstractmethod
    def at_risk(self, values: Floats) -> Floats:
        """Sum risk × values over the rows at risk at each time: (m, n) to (m, k)."""

    @abstractmethod
    def while_at_risk(self, values: Floats) -> Floats:
        """Sum risk × values over the times at which each row is at risk: (m, k) to (m, n)."""

    def failing(self, values: Floats) -> Floats:
        """As `at_risk`, over the rows that fail at each time."""
        sums = np.empty((len(values), self.times.size))
        if sums.size:
            partial.fill_event_sums(self.times.stop, self.event_risk, values, sums)
        return sums

    @cached_property
    def total(self) -> Floats:
        """The sum of the risks at each time."""
        return np.ravel(self.at_risk(np.ones((1, len(self.event_risk)))))


class _PlainSums(RiskSums):
    def __init__(self, times: EventTimes, risk: Floats) -> None:
        self.times, self.risk = times, risk
        self.scales, self.event_risk = np.zeros(times.size), risk * times.timeline.exact

    def at_risk(self, values: Floats) -> Floats:
        return self._by_column(values, to_rows=False)

    def while_at_risk(self, values: Floats) -> Floats:
        return self._by_column(values, to_rows=True)

    def _by_column(self, values: Floats, to_rows: bool) -> Floats:
        first, stop, k, n = self.times.first, self.times.stop, self.times.size, len(self.risk)
        fill = spans.fill_span_totals if to_rows else spans.fill_span_sums
        result = np.empty((len(values), n if to_rows else k))

        def piece(start: int, end: int) -> None:
            fill(first, stop, self.risk, values[start:end], np.empty((k + 1, 2)), result[start:end])

        in_pieces(piece, len(values), 2 * n)
        return result


class _TreeSums(RiskSums):
    """For risks of any size, at log(k) times the cost."""

    def __init__(self, times: EventTimes, log_risk: Floats) -> None:
        tree_scales = np.empty(2 * times.size)
        spans.fill_tree_scales(times.first, times.stop, log_risk, tree_scales)
        self._rows = (times.first, times.stop, log_risk, tree_scales)
        self.times, self.scales = times, tree_scales[times.size :]
        self.event_risk = np.zeros(len(log_risk))
        own = log_risk[times.event_rows] - self.scales[times.event_times]
        with np.errstate(under="ignore"):
            self.event_risk[times.event_rows] = np.exp(own)

    def at_risk(self, values: Floats) -> Floats:
        tree = np.zeros((2 * self.times.size, len(values)))
        spans.fill_tree_sums(*self._rows, np.ascontiguousarray(values.T), tree)
        return np.ascontiguousarray(tree[self.times.size :].T)

    def while_at_risk(self, values: Floats) -> Floats:
        tree = np.zeros((2 * self.times.size, len(values)))
        tree[self.times.size :] = values.T
        totals = np.zeros((len(self.event_risk), len(values)))
        spans.fill_tree_totals(*self._rows, tree, totals)
        return np.ascontiguousarray(totals.T)
