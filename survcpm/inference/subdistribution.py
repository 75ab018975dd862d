"""The curves of a Fine–Gray model, with errors from each row's influence on them."""

from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.estimate import Estimate
from survcpm.inference.variance import Covariance, SandwichCovariance
from survcpm.inference.whole_sandwich import SplitInfluence, WholeSandwich
from survcpm.likelihoods.subdistribution import SubdistributionScores, running_sums


class SubdistributionEstimate(Estimate):
    """Tsiatis's errors of a curve do not hold here, as the risk sets' weights are estimated."""

    @cached_property
    def curve_covariance(self) -> Covariance:
        rows, scores = self.solution.solved.rows, self.solution.evaluation.scores
        clusters = self.clusters_of(rows)
        return _CurveSandwich(self.baseline.information, scores, rows.n_rows, clusters)


class _CurveSandwich(SandwichCovariance):
    """The baseline's error at known slopes, plus what the slopes' error brings."""

    _scores: SubdistributionScores

    def _row_influence(self, gradients: Floats) -> Floats:
        through_slopes = self.information.solve(gradients.T)[self.n_baseline :].T
        by_row = self._scores.along(through_slopes)
        by_row -= self._scores.on_log_hazards(gradients[:, : self.n_baseline])
        return by_row

    @cached_property
    def whole(self) -> WholeSandwich | None:
        with np.errstate(all="ignore"):
            own = _own_influence(self._scores, self.units)
        if own is None:
            return None
        return _EveryTime(own, self.information.block.solved_border, self.slope_influence)


class _EveryTime(WholeSandwich):
    def __init__(self, own: SplitInfluence, solved_border: Floats, slope_influence: Floats) -> None:
        super().__init__(solved_border, slope_influence)
        self._own = own

    def own_with_slopes(self) -> Floats:
        sums = np.empty((self._own.starts[-1], len(self.slope_influence)))
        for column, influence in enumerate(self.slope_influence):
            sums[:, column] = self._own.weighted_sums(influence)
        return sums

    def own_variances(self) -> Floats:
        return self._own.squares()


def _own_influence(scores: SubdistributionScores, units: Ints) -> SplitInfluence | None:
    """`on_log_hazards`, negated, for each time alone. None if strata share their G.

    With S the risk set's sum, let A and B be the running sums of dH / S and of G dH / S. Until a
    row leaves, it lowers H by its risk times A, and by its weight times what a row that is not
    censored does through G. From then on its influence is a constant and a multiple of B.
    """
    likelihood, hazards = scores.likelihood, scores.hazards
    times, rows = likelihood.times, likelihood.rows
    censoring, places, starts = times.censoring, rows.timeline.low, times.starts
    if not np.array_equal(censoring.starts, rows.timeline.starts):
        return None
    weights, stayers = censoring.weights, times.stayers
    risks = weights * np.exp(-rows.linear_predictor(scores.theta))
    jumps = hazards.jumps * np.exp(-hazards.sums.scales)

    def up_to(where: Ints, terms: Floats) -> tuple[Floats, Floats]:
        """Sums over the places up to each, and over those before it."""
        at_places = np.bincount(where, terms, len(censoring.at_risk))
        sums = running_sums(at_places, censoring.starts)
        return sums, sums - at_places

    positions, uncensored = times.positions, np.exp(censoring.log_before)
    a = up_to(positions, jumps**2 / times.weights)[0]
    b, b_before = up_to(positions, uncensored[positions] * jumps**2 / times.weights)
    staying = np.zeros(rows.n_rows)
    staying[stayers] = risks[stayers] / uncensored[places[stayers]]
    spanning = up_to(places, staying)[1] / censoring.at_risk
    by_b, constant = (
        running_sums(spanning * censoring.hazard * factor, censoring.starts)
        for factor in (1.0, b_before)
    )
    lost = censoring.censored * spanning[places]
    level = risks * a[places] - staying * b[places]
    level -= weights * (constant[places] - lost * b_before[places])
    level[times.event_rows] -= (
        weights[times.event_rows] * (jumps / times.weights)[times.event_times]
    )
    early = np.array([level, staying + weights * (by_b[places] - lost)])
    late = np.array([risks, weights])
    since = np.array([np.ones(times.size), b[positions]])
    until = np.array([a[positions], (by_b * b - constant)[positions]])

    # A row leaves at the first time that is not before its own. Past the last it never does.
    strata, leaves = rows.timeline.row_strata(), positions.searchsorted(places)
    begun, never = starts[strata] < starts[strata + 1], leaves == starts[strata + 1]
    # Such a row is one that leaves at once, with its two later forms as further early ones.
    early, late = np.vstack([early * ~never, late * never]), late * ~never
    leaves = np.where(never, starts[strata], leaves)
    hazard, factors = running_sums(jumps, starts), likelihood.sandwich_factors
    early, late = ((terms * factors)[:, begun] for terms in (early, late))
    since, until = np.vstack([since, until]) / hazard, until / hazard
    return SplitInfluence(starts, units[begun], leaves[begun], early, late, since, until)
