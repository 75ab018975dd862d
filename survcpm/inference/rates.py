"""Limits for event rates and their ratios: exact for counts, robust for fractional weights."""

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.inference.wald import critical_value, wald_p


def poisson_limits(events: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Exact limits for the mean of each count (Garwood, 1936)."""
    lower = np.where(events > 0, special.gammaincinv(events, alpha / 2), 0.0)
    return lower, np.asarray(special.gammainccinv(events + 1, alpha / 2))


def count_ratio_limits(events: Floats, base: float, alpha: float) -> tuple[Floats, Floats]:
    """Exact limits for the ratio of two counts' means: given their sum, the first is binomial."""

    def least(first: Floats | float, second: Floats | float) -> Floats:
        share = special.betaincinv(first, second + 1, alpha / 2)
        return np.where(first > 0, share / special.betainccinv(second + 1, first, alpha / 2), 0.0)

    return least(events, base), 1 / least(base, events)


def count_ratio_p(events: Floats, base: float, ratio: Floats) -> Floats:
    """Twice the smaller tail when the means have this ratio, so that p agrees with the limits."""
    at_least = np.where(events > 0, special.betainc(events, base + 1, ratio / (1 + ratio)), 1.0)
    at_most = np.where(base > 0, special.betainc(base, events + 1, 1 / (1 + ratio)), 1.0)
    return np.minimum(2 * np.minimum(at_least, at_most), 1.0)


def log_wald(estimate: Floats, log_se: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
    """Limits that are symmetric on the log scale, and the p-value for a true value of 1."""
    factor = np.exp(critical_value(alpha) * log_se)
    return estimate / factor, estimate * factor, wald_p(np.log(estimate), log_se)
