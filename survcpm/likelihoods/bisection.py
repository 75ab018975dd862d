"""Bisection over all floating-point numbers at once, so that no bracket or unit is needed."""

from collections.abc import Callable

import numpy as np

from survcpm.arrays import Bools, Floats, Ints

_LARGEST = 1e300
_MAGNITUDE = np.int64(2**63 - 1)


def first_true(reached: Callable[[Floats], Bools], shape: tuple[int, ...], start: float) -> Floats:
    """The least value above `start` at which something that stays true is true; else NaN."""
    low = _flip(np.full(shape, max(start, -_LARGEST)).view(np.int64))
    high = never = _flip(np.full(shape, _LARGEST).view(np.int64))
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        found = reached(_flip(middle).view(np.float64))
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    return np.where(high == never, np.nan, _flip(high).view(np.float64))


def _flip(bits: Ints) -> Ints:
    """Turn a float's bits into an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)
