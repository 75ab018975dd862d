"""The power and size of a two-arm trial under proportional hazards (Freedman, 1982)."""

import math

from survcpm.deferred import special
from survcpm.inference.wald import critical_value


def logrank_power(
    sizes: tuple[float, float], chances: tuple[float, float], hazard_ratio: float, alpha: float
) -> float:
    """That of a two-sided test. The pairs are the treated and control arms' sizes and chances of
    an event."""
    events = sizes[0] * chances[0] + sizes[1] * chances[1]
    shift = math.sqrt(events) * _shift_per_event(sizes[0] / sizes[1], hazard_ratio)
    return float(special.ndtr(shift - critical_value(alpha)))


def logrank_sizes(
    power: float, ratio: float, chances: tuple[float, float], hazard_ratio: float, alpha: float
) -> tuple[int, int]:
    """The arms' sizes that give this power; `ratio` is treated to control patients."""
    z = critical_value(alpha)
    if not alpha / 2 < power < 1:
        raise ValueError(f"power={power!r} must lie between alpha / 2 and 1, such as 0.8.")
    if hazard_ratio == 1:
        raise ValueError("No trial can detect a hazard ratio of 1: give the effect to detect.")
    events = ((z + float(special.ndtri(power))) / _shift_per_event(ratio, hazard_ratio)) ** 2
    controls = events / (ratio * chances[0] + chances[1])
    return math.ceil(ratio * controls), math.ceil(controls)


def _shift_per_event(ratio: float, hazard_ratio: float) -> float:
    if not (0 < ratio < math.inf and 0 < hazard_ratio < math.inf):
        raise ValueError("The hazard ratio and the ratio of the arms' sizes must be positive.")
    return math.sqrt(ratio) * abs(hazard_ratio - 1) / (ratio * hazard_ratio + 1)
