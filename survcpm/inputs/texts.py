"""What the entries of a text column look like: numbers, dates, or one label typed two ways."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats

_NUMBER_LIKE = re.compile(r"\s*[<>≤≥]?=?\s*[-+−]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?\s*%?\s*")
_DATE_LIKE = re.compile(r"\s*\d{1,4}(?:([-/.])\d\d?\1|[- ]?[A-Za-z]{3}[- ]?)\d{2,4}\b")
_MISSING_MARKS = frozenset(
    (".", "-", "--", "?", "na", "n/a", "n.a", "#n/a", "<na>", "nan", "null", "none", "nd")
)
_MOST_NUMBER_CODES = 10


class ValueLabel(str):
    """A level from Stata or SPSS. It shows as its label, and is its code where a number is due."""

    code: float

    @classmethod
    def of(cls, label: str, code: float) -> "ValueLabel":
        level = cls(label)
        level.code = float(code)
        return level


def to_numbers(levels: Sequence[object]) -> Floats:
    """Read each level as a number, or as NaN where it is none."""
    return np.fromiter(map(_to_number, levels), dtype=np.float64, count=len(levels))


def _to_number(level: object) -> float:
    if isinstance(level, ValueLabel):
        return level.code
    if isinstance(level, int | float):
        return float(level)
    if not isinstance(level, str) or "_" in level:  # Python would read 1_2 as twelve.
        return np.nan
    try:
        return float(level.replace("−", "-"))
    except ValueError:
        return np.nan


def to_dates(levels: Sequence[object]) -> NDArray[Any]:
    """Read each level as an ISO date, the one form with no doubt about day and month, or as NaT."""
    return np.array([_to_date(str(level).strip()) for level in levels], dtype="datetime64[us]")


def _to_date(text: str) -> datetime.datetime | None:
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return None
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment


def look_like_dates(levels: Sequence[object]) -> bool:
    """Whether these are mostly dates, in any usual form, and too many to be labels of periods."""
    if len(levels) <= _MOST_NUMBER_CODES:
        return False
    return 2 * sum(bool(_DATE_LIKE.match(str(level))) for level in levels) > len(levels)


def fold(text: str) -> str:
    """Reduce a text to what is left when letter case, spaces and a final stop do not count."""
    folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.removesuffix(".") or folded


def find_lookalikes(levels: Sequence[object], ignore_case: bool = True) -> tuple[int, int] | None:
    """Return the positions of two texts that differ only by spaces or letter case, if any."""
    reduce = fold if ignore_case else str.strip
    seen: dict[str, int] = {}
    for place, level in enumerate(levels):
        if isinstance(level, str) and (first := seen.setdefault(reduce(level), place)) != place:
            return first, place
    return None


def find_strays(levels: Sequence[str]) -> list[int] | None:
    """If these look like measurements held as text, list the levels that are not numbers.

    Returns None for what looks like labels, which includes a few whole-number codes.
    """
    alike = [bool(_NUMBER_LIKE.fullmatch(level)) for level in levels]
    if not any(alike):
        return None
    numbers = to_numbers(levels)
    strays = np.flatnonzero(np.isnan(numbers)).tolist()
    if not strays:
        codes = len(levels) <= _MOST_NUMBER_CODES and bool(np.all(numbers == np.rint(numbers)))
        return None if codes or len(levels) == 2 else []
    if all(fold(levels[place]) in _MISSING_MARKS for place in strays):
        return strays
    return strays if sum(alike) >= 3 and 2 * sum(alike) > len(levels) else None
