"""The Nelson-Aalen estimate with tied events taken in turn, and a hazard smoothed from it."""

import numpy as np
from numpy.polynomial import polynomial

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.inference.wald import critical_value
from survcpm.likelihoods.risk_table import RiskTable


def hazard_steps(table: RiskTable, split_ties: bool) -> tuple[Floats, Floats]:
    """The cumulative hazard's step at each position, and the step's variance.

    Unsplit, d events among n add d/n, with a binomial variance. Split, they add 1/n + 1/(n - 1)
    + ... (Fleming and Harrington, 1984). Whole weights are copies of a row; with others, tied
    rows take their turns with their mean weight, as in R's ``survfit(ctype=2)``.
    """
    events, at_risk = table.events, table.events + table.survivors
    inverse = np.divide(1.0, at_risk, out=np.zeros(len(events)), where=at_risk > 0)
    steps = events * inverse
    if not split_ties:
        return steps, steps * table.survivors * inverse**2
    variances, turns, weights = steps * inverse, events, table.weights
    if weights is not None and (weights != np.rint(weights)).any():
        counted = table.timeline.exact & (weights > 0)
        turns = np.bincount(table.timeline.low, counted, len(events)).astype(float)
    tied = np.flatnonzero(turns > 1)
    unit = events[tied] / turns[tied]
    before, after = at_risk[tied] / unit + 1, table.survivors[tied] / unit + 1
    steps[tied] = special.digamma(before) - special.digamma(after)
    variances[tied] = (special.zeta(2, after) - special.zeta(2, before)) / unit
    return steps, variances


@np.errstate(all="ignore")
def hazard_limits(values: Floats, variances: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Limits for a hazard or its sum, symmetric on the log scale. Those of 0 are 0."""
    factor = np.exp(critical_value(alpha) * np.sqrt(variances) / np.where(values, values, 1))
    return values / factor, values * factor


def smooth_steps(times: Floats, steps: Floats, bandwidth: float, power: int = 1) -> Floats:
    """At each of the increasing times t, the sum of (K((t - s) / b) / b)^power × the step at s.

    K is Epanechnikov's kernel (Ramlau-Hansen, 1983). With the steps of a cumulative hazard this
    is the hazard; with their variances and a power of 2, its variance. No boundary is corrected.
    """
    if not 0 < bandwidth < np.inf:
        raise ValueError(f"bandwidth={bandwidth!r} must be a positive length of time.")
    # K is a polynomial, so running sums of moments give every window in linear time. Moments are
    # taken within cells one bandwidth wide, where their powers cannot swamp one another.
    scaled = (times - times[0]) / bandwidth
    cell, place = np.divmod(scaled, 1.0)
    moments = np.zeros((2 * power + 1, len(times) + 1))
    np.cumsum(polynomial.polyvander(place, 2 * power).T * steps, axis=1, out=moments[:, 1:])
    first, stop = scaled.searchsorted(scaled - 1, "right"), scaled.searchsorted(scaled + 1)
    own_first, own_stop = cell.searchsorted(cell), cell.searchsorted(cell, "right")
    total = np.zeros(len(times))
    for shift, a, b in ((1, first, own_first), (0, own_first, own_stop), (-1, own_stop, stop)):
        x, sums = place + shift, moments[:, b] - moments[:, a]
        constant, slope = 1 - x * x, 2 * x
        for _ in range(power):  # Each pass multiplies the summand by 1 - (x - place)^2.
            sums = constant * sums[:-2] + slope * sums[1:-1] - sums[2:]
        total += sums[0]
    return np.maximum(total, 0.0) * (0.75 / bandwidth) ** power
