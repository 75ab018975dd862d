"""Limits and p-values from an estimate and its standard error."""

from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.kernels.normal import two_tails_in_place


def critical_value(alpha: float) -> float:
    """The z of a two-sided 1 - alpha interval."""
    try:
        if 0 < alpha < 1:
            return _upper_quantile(float(alpha) / 2)
    except TypeError:
        pass
    raise ValueError(f"alpha={alpha!r} must lie between 0 and 1: 0.05 gives 95% limits.")


@lru_cache(maxsize=16)
def _upper_quantile(tail: float) -> float:
    return -NormalDist().inv_cdf(tail)


def wald_p(estimate: Any, se: Any) -> Floats:
    """The two-sided p-value for a true value of 0."""
    with np.errstate(all="ignore"):
        p = np.asarray(estimate / se, float, order="C")
    two_tails_in_place(p.reshape(-1))
    return p[()]


def root(variance: Floats) -> Floats:
    """A standard error from a variance that rounding may have left just under 0."""
    return np.sqrt(np.maximum(variance, 0.0))


def wald_limits(estimate: Floats, se: Floats, alpha: float) -> tuple[Floats, Floats]:
    margin = critical_value(alpha) * se
    with np.errstate(invalid="ignore"):
        return estimate - margin, estimate + margin
