"""Readouts of survival curves that are known only as tables, with a row for each time."""

from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.inputs.timeline import count_passed

# A product such as 5/6 × 4/5 × 3/4 may miss 1/2 by rounding.
_ROUNDING = 1e-11


def read_steps(times: Floats, values: Floats, at: Floats) -> Floats:
    """The row at the last of `times` up to each of `at`; NaN before the first, and for NaN."""
    passed = count_passed(times, at)
    found = values.take(passed - 1, axis=0)
    found[(passed == 0) | (at != at)] = np.nan
    return found


def first_crossings(times: Any, curves: Floats, levels: Floats) -> Any:
    """The first of `times` with curve <= level, by level and then by column of `curves`.

    It is inf where a curve ends above the level. Whole times stay whole if none is inf.
    """
    levels = levels * (1 + _ROUNDING)
    if len(levels) == 1:
        under = curves <= levels[0]
        found, reached = under.argmax(axis=0)[None], under.any(axis=0)
    else:
        lowest = np.fmin.accumulate(np.fmin(curves, np.inf))[::-1]
        found = len(times) - np.array([own.searchsorted(levels, "right") for own in lowest.T]).T
        reached = found < len(times)
    missed = ~reached | (curves[-1] > levels[:, None])
    crossings = times.take(found, mode="clip")
    return np.where(missed, np.inf, crossings) if missed.any() else crossings


def remaining_medians(times: Floats, survival: Floats) -> Floats:
    """The median time that remains to those who have survived to each time."""
    medians = first_crossings(times, survival[:, None], survival / 2)[:, 0]
    with np.errstate(invalid="ignore"):
        return np.where(np.isnan(survival), np.nan, np.maximum(medians - times, 0.0))


def joined_area(times: Floats, survival: Floats, end: float) -> float:
    """The area under straight lines from S(0) = 1 through the points up to `end`."""
    order = times.argsort(kind="stable")
    kept = order[(times[order] >= 0) & (times[order] <= end)]
    return np.trapezoid(np.append(1.0, survival[kept]), np.append(0.0, times[kept]))


def survival_range(lows: Floats, highs: Floats, mass: Floats, at: Floats) -> Floats:
    """The most and the least that P(T >= at) can be, given the mass in each closed cell: (m, 2)."""
    remaining = np.append(mass[::-1].cumsum()[::-1], 0.0) / mass.sum()
    passed = [count_passed(ends, at, inclusive=False) for ends in (highs, lows)]
    return np.minimum(remaining[np.array(passed).T], 1.0)
