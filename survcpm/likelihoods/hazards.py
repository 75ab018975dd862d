"""The hazard at each event time for given risks, and the partial likelihood's derivatives."""

from functools import cached_property

import numpy as np

from survcpm.arrays import Floats
from survcpm.inputs.rows import gram
from survcpm.kernels import partial
from survcpm.likelihoods.risk_sums import RiskSums

_WORKING_ENTRIES = 15_000


class Hazards:
    """Efron's method takes d tied events in d equal steps, with a share f = 0, 1/d, ... of each
    failing row gone from the risk set, whose total risk is then D. Breslow's keeps f at 0.

    Values for the rows have the shape (m, n), and those for the times (m, k).

    Attributes
    ----------
    log_total
        The sum of log D over all the steps, weighted as their events are.
    jumps, spared
        For each time, the weighted sums of 1/D and f/D, in units of exp(-sums.scales).
    squares
        Those of 1/D², f/D² and f²/D².
    """

    def __init__(self, sums: RiskSums, efron: bool) -> None:
        self.sums, self.times = sums, sums.times
        times = sums.times
        self.tied = efron and times.has_ties
        failing = sums.failing(np.ones((1, len(times.stop))))[0] if self.tied else None
        terms = np.zeros((5, times.size))
        self.log_total = partial.fill_efron_terms(
            times.counts, times.weights, sums.total, failing, terms
        ) + float((times.weights * sums.scales).sum())
        self.jumps, self.spared, self.squares = terms[0], terms[2], (terms[1], *terms[3:])

    @cached_property
    def expected(self) -> Floats:
        """Each row's weight times its cumulative hazard."""
        return self.accumulate(np.ones((1, self.times.size))).ravel()

    def accumulate(self, values: Floats) -> Floats:
        """The integral of values for the times over each row's weighted hazard."""
        return self.over_steps(values * self.jumps, values * self.spared if self.tied else None)

    def moments(self, values: Floats) -> tuple[Floats, Floats | None]:
        """Risk-weighted sums over those at risk and, where ties matter, over those who fail."""
        return self.sums.at_risk(values), self.sums.failing(values) if self.tied else None

    def means(self, moments: tuple[Floats, Floats | None]) -> Floats:
        """The risk set's mean at each time, averaged over its steps."""
        at_risk, failing = moments
        means = at_risk * (self.jumps / self.times.weights)
        if failing is not None:
            means -= failing * (self.spared / self.times.weights)
        return means

    def accumulate_means(self, moments: tuple[Floats, Floats | None]) -> Floats:
        """The integral of the risk set's mean, step by step, over each row's weighted hazard."""
        (at_risk, failing), (plain, mixed, square) = moments, self.squares
        if failing is None:
            return self.over_steps(at_risk * plain, None)
        return self.over_steps(
            at_risk * plain - failing * mixed, at_risk * mixed - failing * square
        )

    def mean_products(
        self, moments: tuple[Floats, Floats | None], factors: Floats | float = 1.0
    ) -> Floats:
        """The weighted sum over all steps of mean × mean', times a factor for each time."""
        at_risk, failing = moments
        plain, mixed, square = self.squares
        if failing is None:
            return gram(at_risk, factors * plain)
        share = mixed / plain
        products = gram(at_risk - share * failing, factors * plain)
        return products + gram(failing, factors * (square - share * mixed))

    def information(self, x: Floats) -> Floats:
        """The sum over the events of the covariance of x in the risk set."""
        return gram(x, self.expected) - self.mean_products(self.moments(x))

    def score_residuals(self, values: Floats, factors: Floats | None = None) -> Floats:
        """Each row's weighted integral of (values - mean) over its martingale residual.

        With `factors`, the values are multiplied by one for each time.
        """
        times, (at_risk, failing) = self.times, self.moments(values)
        if factors is None:
            excess = times.observed - self.expected
        else:
            excess = -self.accumulate(factors[None]).ravel()
            excess[times.event_rows] += (
                times.observed[times.event_rows] * factors[times.event_times]
            )
            at_risk *= factors
            failing = None if failing is None else failing * factors
        if not times.size:
            return np.zeros(values.shape)
        residuals, lost = values * excess, -times.observed
        # A few columns at a time keep the temporaries small.
        width = max(_WORKING_ENTRIES // len(excess), 1)
        for start in range(0, len(values), width):
            part = slice(start, start + width)
            moments = at_risk[part], None if failing is None else failing[part]
            drift = self.accumulate_means(moments)
            partial.add_at_events(times.stop, lost, self.means(moments), drift)
            residuals[part] += drift
        return residuals

    def over_steps(self, whole: Floats, spared: Floats | None) -> Floats:
        """Each row's risk times the sum of `whole` over its times, less `spared` at its event."""
        totals = self.sums.while_at_risk(whole)
        if spared is not None:
            partial.add_at_events(self.times.stop, -self.sums.event_risk, spared, totals)
        return totals
