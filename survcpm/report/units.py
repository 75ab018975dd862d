"""Units of time, and round times in them."""

import re

import numpy as np

from survcpm.arrays import Floats

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_SHORT = {
    "days": ("d", "dy"),
    "weeks": ("w", "wk", "wks"),
    "months": ("mo", "mon", "mos", "mth", "mths"),
    "years": ("y", "yr", "yrs"),
}
_SPELLINGS = {word: unit for unit in DAYS_IN for word in (unit, unit[:-1], *_SHORT[unit])}
_CALENDAR_STEPS = {
    "days": (1, 2, 7, 14, 30, 60, 90, 180, 365, 730, 1825, 3650),
    "weeks": (1, 2, 4, 8, 12, 26, 52, 104, 260),
    "months": (1, 2, 3, 6, 12, 24, 60, 120),
}


def named_unit(text: str) -> str | None:
    """The unit that a text such as "DAYS" or "Month(s)" names."""
    return _SPELLINGS.get(re.sub(r"\W", "", text).lower())


def unit_in_name(column: str) -> str | None:
    """The unit in a column's name such as os_days or "Time (months)"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column)
    units = {named_unit(word) for word in words if len(word) > 2} - {None}
    return units.pop() if len(units) == 1 else None


def round_times(end: float, unit: str | None, most: int) -> Floats:
    """Up to `most` evenly spaced round times in (0, end]."""
    if not end > 0:
        return np.empty(0)
    power = 10.0 ** np.floor(np.log10(end / most))
    calendar = _CALENDAR_STEPS.get(unit or "", ()) if end >= 3 else ()
    step = next(
        s for s in (*calendar, *(power * np.array([1, 2, 5, 10]))) if end / s < most + 1 - 1e-9
    )
    return np.array([float(f"{step * k:.12g}") for k in range(1, int(end / step + 1e-9) + 1)])
