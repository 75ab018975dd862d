"""The power and size of a two-arm trial under proportional hazards (Freedman, 1982)."""

import math

from survcpm.deferred import special
from survcpm.inference.wald import critical_value


def logrank_power(events: float, ratio: float, hazard_ratio: float, alpha: float = 0.05) -> float:
    """The power of a two-sided log-rank test; `ratio` is treated to control patients."""
    if not events >= 0:
        raise ValueError(f"The expected number of events, {events!r}, must be 0 or more.")
    shift = math.sqrt(events) * _shift_per_event(ratio, hazard_ratio)
    return float(special.ndtr(shift - critical_value(alpha)))


def logrank_events(power: float, ratio: float, hazard_ratio: float, alpha: float = 0.05) -> float:
    """The number of events that gives this power."""
    z = critical_value(alpha)
    if not alpha / 2 < power < 1:
        raise ValueError(f"power={power!r} must lie between alpha / 2 and 1, such as 0.8.")
    if hazard_ratio == 1:
        raise ValueError("No trial can detect a hazard ratio of 1: give the effect to detect.")
    return ((z + float(special.ndtri(power))) / _shift_per_event(ratio, hazard_ratio)) ** 2


def _shift_per_event(ratio: float, hazard_ratio: float) -> float:
    if not (0 < ratio < math.inf and 0 < hazard_ratio < math.inf):
        raise ValueError("The hazard ratio and the ratio of the arms' sizes must be positive.")
    return math.sqrt(ratio) * abs(hazard_ratio - 1) / (ratio * hazard_ratio + 1)
