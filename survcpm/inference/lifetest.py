"""Quantiles of a Kaplan–Meier curve by the rules of SAS's PROC LIFETEST."""

import math

import numpy as np

from survcpm.arrays import Floats

# A product of fractions is at a level when it is within this of it.
_FLAT = 1e-10


def lifetest_quantile(
    q: float, times: Floats, survival: Floats, lower: Floats, upper: Floats
) -> tuple[float, float, float]:
    """The quantile and its limits, from a curve and its band at each event time.

    Unlike R's, the estimate needs the curve to fall strictly under 1 - q. The limits run from the
    first event time whose interval covers 1 - q, up to the event time after the last such one
    (Brookmeyer and Crowley, 1982). What does not exist is NaN.
    """
    level, times = 1 - q, np.append(times, np.nan)
    reached = np.count_nonzero(survival > level + _FLAT)
    passed = np.count_nonzero(survival >= level - _FLAT)
    estimate = float(times[reached] + times[passed]) / 2
    covering = np.flatnonzero((lower <= level) & (level <= upper))
    if not len(covering):
        return estimate, math.nan, math.nan
    return estimate, float(times[covering[0]]), float(times[covering[-1] + 1])
