"""Fine and Gray's (1999) pseudo-likelihood: Breslow's, with longer risk sets.

A row with a competing event at T stays at risk at each later time t, with the weight
G(t-)/G(T-), where G is Kaplan and Meier's estimate of remaining uncensored. That weight is a
product of a factor for the row and one for the time, so running sums replace an expanded table.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.inputs.timeline import rank_values
from survcpm.kernels import partial
from survcpm.likelihoods.hazards import Hazards
from survcpm.likelihoods.partial import PartialLikelihood
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.risk_sums import EventTimes, RiskSums


@dataclass(frozen=True, eq=False)
class Subdistribution:
    """The family. Its arrays are in the sample's order; a competing event is not `exact`.

    Attributes
    ----------
    strata
        The groups that each have a G of their own. The rows' strata may divide them further.
    copies
        Whether a weight counts independent rows, so that a sandwich must not square it.
    """

    competing: Bools
    strata: Ints | None = None
    copies: bool = False

    def __call__(self, rows: Rows) -> "SubdistributionLikelihood":
        return SubdistributionLikelihood(rows, self)


class _RunningShares:
    """Running sums of exp(logs) within strata, held as shares so that nothing overflows."""

    def __init__(self, logs: Floats, starts: Ints) -> None:
        self.log_totals, self._retained, self._fresh = np.empty((3, len(logs)))
        partial.fill_log_cumulative(logs, starts, self.log_totals, self._retained, self._fresh)

    def means(self, values: Floats) -> Floats:
        """The weighted mean of values[:, :j + 1] for each j."""
        sums = np.multiply(values.T, self._fresh[:, None], order="C")
        partial.carry_in_place(self._retained, sums)
        return sums.T

    def share_out(self, values: Floats) -> Floats:
        """The transpose of `means`: each term's part of the values at and after it."""
        sums = np.array(values.T[::-1], order="C")
        partial.carry_in_place(np.roll(self._retained[::-1], 1), sums)
        return np.asarray(sums[::-1].T * self._fresh)


def running_sums(terms: Floats | Ints, starts: Ints) -> Floats:
    """Cumulative sums that begin again at each of `starts`."""
    retained, sums = np.ones(len(terms)), terms[:, None].astype(float, order="C")
    retained[starts[starts < len(terms)]] = 0.0
    partial.carry_in_place(retained, sums)
    return sums.ravel()


class _Censoring:
    """G, on its own axis of `places`. A row with an event is still at risk of a tied censoring."""

    def __init__(self, rows: Rows, censored: Bools, strata: Ints | None) -> None:
        timeline, self.censored = rows.timeline, censored
        self.weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
        if timeline.n_strata == 1:
            self.places, self.starts = timeline.low, timeline.starts
        else:
            order, places, _, self.starts = rank_values(timeline.values[timeline.low], strata)
            self.places = np.empty_like(places)
            self.places[order] = places
        self._size = size = int(self.starts[-1])
        totals = np.bincount(self.places, self.weights, size)
        # Summed from the end of each stratum, so that small weights keep their digits.
        at_risk = running_sums(totals[::-1], size - self.starts[::-1])[::-1]
        self.at_risk = np.where(at_risk > 0, at_risk, 1.0)
        self.hazard = np.bincount(self.places, self.weights * censored, size) / self.at_risk
        falls = np.log1p(-np.where(self.hazard < 1, self.hazard, 0.0))
        self.log_before = running_sums(falls, self.starts) - falls

    def influence(self, opening: Ints, opened: Floats, closing: Ints, closed: Floats) -> Floats:
        """Each row's influence, through G, on a sum of terms that hold G(t-)/G(T-): their ψ.

        The terms add up to `opened` by the places of T, and to `closed` by those of t.
        """
        net = np.bincount(opening, opened, self._size) - np.bincount(closing, closed, self._size)
        spanning = (running_sums(net, self.starts) - net) / self.at_risk
        expected = running_sums(spanning * self.hazard, self.starts)
        return self.weights * (expected[self.places] - self.censored * spanning[self.places])


class _LongerTimes(EventTimes):
    """The event times, with the rows that stay at risk after a competing event.

    Attributes
    ----------
    stayers, stayer_starts
        Those rows, and where each stratum's begin among them.
    reached, latest
        The times that come after some such row of their stratum, and the last one before each.
    """

    def __init__(self, rows: Rows, family: Subdistribution) -> None:
        super().__init__(rows.timeline, rows.weights)
        timeline = rows.timeline
        competing = family.competing[timeline.order]
        strata = None if family.strata is None else family.strata[timeline.order]
        self.censoring = censoring = _Censoring(rows, ~competing & ~timeline.exact, strata)
        self.stayers = np.flatnonzero(competing)
        positions = timeline.low[self.stayers]
        self.stayer_starts = positions.searchsorted(timeline.starts).astype(np.int32)
        latest = positions.searchsorted(self.positions) - 1
        self.reached = np.flatnonzero(
            latest >= self.stayer_starts[:-1].repeat(np.diff(self.starts))
        )
        self.latest = latest[self.reached]
        self.stayer_places = censoring.places[self.stayers]
        first_rows = timeline.low.searchsorted(self.positions[self.reached])
        self.reached_places = censoring.places[first_rows]
        self.row_logs = -censoring.log_before[self.stayer_places]
        if rows.weights is not None:
            self.row_logs += np.log(rows.weights[self.stayers])
        self.time_logs = censoring.log_before[self.reached_places]

    def risk_sums(self, log_risk: Floats) -> "LongerSums":
        return LongerSums(self, super().risk_sums(log_risk), log_risk)


class LongerSums(RiskSums):
    """The ordinary risk sets' sums, plus those of the rows that stay after a competing event."""

    times: _LongerTimes

    def __init__(self, times: _LongerTimes, ordinary: RiskSums, log_risk: Floats) -> None:
        self.times, self._ordinary = times, ordinary
        self._shares = _RunningShares(log_risk[times.stayers] + times.row_logs, times.stayer_starts)
        log_stayed = self._shares.log_totals[times.latest] + times.time_logs
        self.scales = ordinary.scales.copy()
        self.scales[times.reached] = np.maximum(self.scales[times.reached], log_stayed)
        with np.errstate(under="ignore"):
            self._rescale = np.exp(ordinary.scales - self.scales)
            self._stayed = np.exp(log_stayed - self.scales[times.reached])
            self.event_risk = ordinary.event_risk.copy()
            self.event_risk[times.event_rows] *= self._rescale[times.event_times]

    def at_risk(self, values: Floats) -> Floats:
        sums = self._ordinary.at_risk(values)
        sums *= self._rescale
        sums[:, self.times.reached] += self._by_time(values[:, self.times.stayers])
        return sums

    def while_at_risk(self, values: Floats) -> Floats:
        totals = self._ordinary.while_at_risk(np.multiply(values, self._rescale, order="C"))
        totals[:, self.times.stayers] += self._by_stayer(values[:, self.times.reached])
        return totals

    def through_censoring(self, for_rows: Floats, for_times: Floats) -> Floats:
        """Each row's influence, through G, on the sum of for_rows' × risks × for_times.

        Their shapes are (m, n) and (m, k), and the sum is over m too.
        """
        times = self.times
        for_rows, for_times = for_rows[:, times.stayers], for_times[:, times.reached]
        return times.censoring.influence(
            times.stayer_places,
            (for_rows * self._by_stayer(for_times)).sum(axis=0),
            times.reached_places,
            (for_times * self._by_time(for_rows)).sum(axis=0),
        )

    def _by_time(self, values: Floats) -> Floats:
        return self._shares.means(values)[:, self.times.latest] * self._stayed

    def _by_stayer(self, values: Floats) -> Floats:
        latest, count = self.times.latest, len(self.times.stayers)
        gathered = [np.bincount(latest, row * self._stayed, count) for row in values]
        return self._shares.share_out(np.array(gathered, float).reshape(len(values), count))


class SubdistributionLikelihood(PartialLikelihood):
    """For right-censored rows with no entry times."""

    times: _LongerTimes

    def __init__(self, rows: Rows, family: Subdistribution) -> None:
        super().__init__(rows, efron=False)
        self.times, self.nested = _LongerTimes(rows, family), None
        copies = rows.weights if family.copies else None
        self.sandwich_factors = 1.0 if copies is None else copies**-0.5

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        plain = super().evaluate(theta)
        scores = SubdistributionScores(self, theta)
        return Evaluation(plain.value, plain.gradient, plain.information, scores)

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        """A row with a competing event outlasts every event of its stratum."""
        lower, higher = super().rivals(score)
        times, strata = self.times, self.rows.timeline.row_strata()
        ranked = times.event_rows[np.argsort(score[times.event_rows])]
        best = np.full(self.rows.timeline.n_strata, -1)
        np.maximum.at(best, strata[ranked], np.arange(len(ranked)))
        stayers = times.stayers[best[strata[times.stayers]] >= 0]
        return np.append(lower, ranked[best[strata[stayers]]]), np.append(higher, stayers)


@dataclass(frozen=True, eq=False)
class SubdistributionScores:
    """Each row's influence on the gradient: Fine and Gray's η + ψ, where ψ comes through G."""

    likelihood: SubdistributionLikelihood
    theta: Floats

    @cached_property
    def hazards(self) -> Hazards:
        return self.likelihood.hazards(self.theta)

    @cached_property
    def _influence(self) -> Floats:
        hazards, x = self.hazards, self.likelihood.rows.x
        assert isinstance(hazards.sums, LongerSums)
        influence, ones = -hazards.score_residuals(x), np.ones(x.shape[1])
        for own, column, means in zip(influence, x, hazards.means(hazards.moments(x)), strict=True):
            for_times = np.array([hazards.jumps, -means * hazards.jumps])
            own += hazards.sums.through_censoring(np.array([column, ones]), for_times)
        return influence * self.likelihood.sandwich_factors

    def along(self, directions: Floats) -> Floats:
        return directions @ self._influence

    def by_predictor(self) -> Floats:
        return self.hazards.expected - self.likelihood.times.observed

    def on_log_hazards(self, amounts: Floats) -> Floats:
        """Each row's influence on sums of amounts × log H(t), at known slopes: (m, k) to (m, n)."""
        sums, times = self.hazards.sums, self.likelihood.times
        assert isinstance(sums, LongerSums)
        on_jumps = self._cumulative.share_out(amounts)
        on_risks, ones = -on_jumps / sums.total, np.ones((1, len(times.stop)))
        influence, events = sums.while_at_risk(on_risks), times.event_rows
        on_events = (on_jumps / times.weights)[:, times.event_times]
        influence[:, events] += times.observed[events] * on_events
        for own, for_times in zip(influence, on_risks, strict=True):
            own += sums.through_censoring(ones, for_times[None])
        return influence * self.likelihood.sandwich_factors

    @cached_property
    def _cumulative(self) -> _RunningShares:
        hazards = self.hazards
        return _RunningShares(np.log(hazards.jumps) - hazards.sums.scales, hazards.times.starts)
