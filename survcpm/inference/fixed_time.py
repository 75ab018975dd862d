"""Compare two independent survival curves at one time (Klein and others, 2007)."""

import math

from survcpm.errors import DataError


def compare_at_time(first: tuple[float, float], second: tuple[float, float]) -> float:
    """The χ² on 1 df for log(-log S), from each curve's S and the standard error of S."""
    if not (0 < first[0] < 1 and 0 < second[0] < 1):
        raise DataError(
            f"Survival is {first[0]:g} and {second[0]:g} at that time, but the test needs both "
            "strictly between 0 and 1. Choose a time with events before it and survivors after it."
        )
    difference = math.log(math.log(first[0]) / math.log(second[0]))
    return difference**2 / sum((se / (s * math.log(s))) ** 2 for s, se in (first, second))
