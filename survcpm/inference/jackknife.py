"""The infinitesimal jackknife for curves that add up steps over risk sets, in linear time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.likelihoods.risk_table import RiskTable, sum_over_survivors


class Influence(NamedTuple):
    """The change in the steps of a running sum for one more unit of weight on a row.

    Attributes
    ----------
    on_survivor
        For each position: the change in its step, if the row is at risk there and outlasts it.
    on_event
        For each sorted row: the change in the step at its event; 0 if it is censored.
    """

    on_survivor: Floats
    on_event: Floats

    def totals(self, table: RiskTable, factors: Floats) -> Floats:
        """Each sorted row's influence on the sum of factors * steps."""
        timeline, steps = table.timeline, factors * self.on_survivor
        running = table.running_sum(steps)
        totals = running[timeline.low] - steps[timeline.low] * timeline.exact
        if timeline.entry is not None:
            totals -= running[timeline.entry]
        return totals + factors[timeline.low] * self.on_event


class Jackknife:
    """The errors of a curve that a row moves, at position j, by the sum of c[j] * (change in A[j]).

    `terms` holds each c with the influence on the steps of its running sum A. Rows count with
    their weights, as copies would, or with the `squared` weights, as in a sandwich.
    """

    def __init__(
        self, table: RiskTable, terms: Sequence[tuple[Floats, Influence]], squared: bool
    ) -> None:
        self.table, self.terms = table, terms
        weights = np.ones(len(table.timeline.low)) if table.weights is None else table.weights
        self.masses = weights**2 if squared else weights

    @property
    def variance(self) -> Floats:
        """That of the curve at each position."""
        return self._moments[0]

    def covariance(self, first: Ints, last: Ints) -> Floats:
        """Between the curve at two positions of a stratum, first <= last; -1 is before them all."""
        result = np.where(first < 0, 0.0, self.variance[first])
        apart = (first >= 0) & (first < last)
        if not apart.any():
            return result
        # The curve, and so its error, only moves where the last term's factor does.
        heights = self.terms[-1][0]
        adjacent = apart & (heights[first] == heights[last - 1])
        result[adjacent] = self._moments[1][last[adjacent]]
        apart &= ~adjacent
        for position in np.unique(first[apart]):
            unit = np.zeros(len(heights))
            unit[position] = 1.0
            weighted = self.masses * self._totals(unit)
            chosen = apart & (first == position)
            result[chosen] = sum(
                (c * self.table.running_sum(self._with_steps(weighted, steps)))[last[chosen]]
                for c, steps in self.terms
            )
        return result

    def shares(self, first: Floats, second: Floats) -> Floats:
        """Each sorted row's share in the covariance of two weighted sums of the curve's heights."""
        totals = self._totals(first)
        return self.masses * totals * (totals if first is second else self._totals(second))

    def _totals(self, amounts: Floats) -> Floats:
        """Each row's influence on the sum of amounts * heights."""
        totals = np.zeros(len(self.masses))
        for c, steps in self.terms:
            totals += steps.totals(self.table, self.table.remaining_sum(amounts * c))
        return totals

    def _with_steps(self, values: Floats, steps: Influence) -> Floats:
        """At each position, the sum over rows of values * their influence on its step."""
        timeline = self.table.timeline
        sums = sum_over_survivors(timeline, values) * steps.on_survivor
        return sums + np.bincount(timeline.low, values * steps.on_event, len(sums))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """The variance at each position, and the covariance with the position before."""
        table, masses = self.table, self.masses
        low, entry = table.timeline.low, table.timeline.entry
        surviving = sum_over_survivors(table.timeline, masses)
        pairs = list(product(range(len(self.terms)), repeat=2))
        influences = [steps for _, steps in self.terms]
        means = [self._with_steps(masses, steps) for steps in influences]
        running = [table.running_sum(steps.on_survivor) for steps in influences]
        # Cov(A just before j, B's step at j): a row at risk at j outlasted all since its entry.
        lagged = {}
        for a, b in pairs:
            lagged[a, b] = (running[a] - influences[a].on_survivor) * means[b]
            if entry is not None:
                lagged[a, b] -= self._with_steps(masses * running[a][entry], influences[b])
        variance, neighbours = np.zeros((2, len(surviving)))
        for a, b in pairs:
            (c, first), (d, second) = self.terms[a], self.terms[b]
            steps = surviving * first.on_survivor * second.on_survivor
            steps += np.bincount(low, masses * first.on_event * second.on_event, len(steps))
            both = table.running_sum(steps + lagged[a, b] + lagged[b, a])
            variance += c * d * both
            neighbours[1:] += c[:-1] * d[1:] * (both[:-1] + lagged[a, b][1:])
        return variance, neighbours
