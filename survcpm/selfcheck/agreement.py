"""How closely two lists of numbers agree."""

import math
from dataclasses import dataclass

import numpy as np

from survcpm.selfcheck.declaration import Tolerance
from survcpm.selfcheck.evaluation import Values

MOST_DIGITS = 15


@dataclass(frozen=True, eq=False)
class Agreement:
    """`worst` is the place of the pair with the largest relative `error`."""

    ours: Values
    reference: Values
    worst: int
    error: float
    passed: bool

    @property
    def digits(self) -> int:
        return int(-math.log10(min(max(self.error, 10.0**-MOST_DIGITS), 1.0)))


def compare(ours: Values, reference: Values, tolerance: Tolerance) -> Agreement:
    """NaN and ±inf agree only with themselves. Against an exact 0, the error is absolute."""
    if len(ours) != len(reference):
        raise ValueError(f"There are {len(ours)} values, but the reference has {len(reference)}.")
    finite = np.isfinite(reference)
    if not finite.any():
        raise ValueError("The reference has no finite value, so agreement would prove nothing.")
    size = np.maximum(np.abs(reference), tolerance.floor)
    with np.errstate(all="ignore"):
        errors = np.abs(ours - reference) / np.where(size == 0, 1, size)
    errors[np.isnan(errors)] = np.inf
    errors[(ours == reference) | (np.isnan(ours) & np.isnan(reference))] = 0
    worst = int(np.argmax(errors if errors.any() else finite))
    error = float(errors[worst])
    return Agreement(ours, reference, worst, error, error <= tolerance.limit)
