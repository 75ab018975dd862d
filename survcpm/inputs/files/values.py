"""Turn a file's column of text cells into numbers, booleans, dates or levels."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Ints
from survcpm.errors import DataError

MISSING = frozenset(
    ["", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null"]
)
# Among numbers these are missing too: SAS's special missing values, and "NA" however typed.
_MISSING_NUMBER = re.compile(r"\.[a-z_]|n\.?a\.?", re.IGNORECASE)
# Codes such as stages 1, 2, 3 and 4a have no more distinct numbers than this.
_MOST_CODES = 10


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    # A leading < or > is a detection limit.
    return re.compile(rf"(?:[<>≤≥]=? ?)?[+\-\u2212]?(?:{digits}|inf|infinity)", re.IGNORECASE)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("\u2212", "-", ", '\u2019"),
    ",": str.maketrans("\u2212,", "-.", ". '\u2019"),
}
_LIMIT_SIGNS = tuple("<>≤≥")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = rf"""(?: \d{{4}}[-/.]\d\d?[-/.](?P<day>\d\d?)
        | (?: (?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]
            | \d\d?[-/. ]*{_MONTH}[-/ ]?
            | {_MONTH}\ \d\d?,?\  ) (?P<year>\d{{4}}|\d\d) )
    (?: (?:[T:]|,?\ ) (?P<clock>\d\d?:\d\d.*) )?"""


@dataclass(frozen=True, eq=False)
class _Column:
    """A column as its distinct texts, in order of appearance; a code of -1 is missing."""

    name: str
    texts: list[str]
    codes: Ints
    lines: "pd.Index[int]"

    def quote(self, text: str) -> str:
        """Show a value with the first line that holds it."""
        line = self.lines[int(np.argmax(self.codes == self.texts.index(text)))]
        return f"{text[:60]!r} ({self.lines.name} {line})"

    def refuse(self, texts: list[str], reason: str) -> DataError:
        shown = ", ".join(map(self.quote, texts[:3])) + (" and more" if len(texts) > 3 else "")
        return DataError(f"Column '{self.name}' has {shown}{reason}")

    def spread(self, values: Any) -> "pd.Series[Any]":
        """Give each row the value of its text."""
        return pd.Series(values).reindex(self.codes).set_axis(self.lines)


def is_number(cell: str, decimal: str) -> bool:
    """Tell whether a cell is a number or a detection limit, written with this decimal mark."""
    return _NUMBER[decimal].fullmatch(cell) is not None


def decimal_mark(cells: Collection[str]) -> str | None:
    """Find the one decimal mark under which all the cells are numbers, if there is just one."""
    marks = [mark for mark, number in _NUMBER.items() if all(map(number.fullmatch, cells))]
    return marks[0] if len(marks) == 1 else None


def read_cells(
    name: str, cells: "pd.Series[Any]", usual_mark: str | None, *, trust_points: bool
) -> "pd.Series[Any]":
    """Convert a column of text.

    `usual_mark` is the decimal mark of the rest of the file, if it shows one. With
    `trust_points`, 1.234 is a fraction even if it does not.
    """
    column = _distinct(name, cells)
    if not column.texts:
        return pd.Series(np.nan, index=cells.index)
    if all(text.lower() in ("true", "false") for text in column.texts):
        truth = pd.array([text.lower() == "true" for text in column.texts], dtype="boolean")
        flags = column.spread(truth)
        return flags if flags.hasnans else flags.astype(bool)
    if trust_points and not any("," in text for text in column.texts):
        usual_mark = "."
    if (numbers := _read_numbers(column, usual_mark)) is not None:
        return numbers
    if (dates := _read_dates(column)) is not None:
        return dates
    return column.spread(column.texts)


def read_texts(name: str, cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Tidy a column of text, and leave it as text."""
    column = _distinct(name, cells)
    return column.spread(column.texts)


def _distinct(name: str, cells: "pd.Series[Any]") -> _Column:
    raw_codes, raw_texts = pd.factorize(cells)
    code_of: dict[str, int] = {}
    recoded = [
        -1 if text in MISSING else code_of.setdefault(text, len(code_of))
        for text in map(tidy, raw_texts.tolist())
    ]
    return _Column(name, list(code_of), np.array([*recoded, -1])[raw_codes], cells.index)


def tidy(cell: str) -> str:
    """Remove the differences that nobody can see: padding, kinds of space, composed accents."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\u200b", "")
    return " ".join(cell.split())


def _read_numbers(column: _Column, usual_mark: str | None) -> "pd.Series[Any] | None":
    """Read numbers, as text if detection limits are among them. None for any other column."""
    point, comma = _NUMBER["."].fullmatch, _NUMBER[","].fullmatch
    numbers = [text for text in column.texts if point(text) or comma(text)]
    if all(text.startswith(_LIMIT_SIGNS) for text in numbers):
        return None  # Groups such as "<65" and ">=65" are levels.
    known = set(numbers)
    strays = [t for t in column.texts if t not in known and not _MISSING_NUMBER.fullmatch(t)]
    if strays:
        if _are_codes(column, numbers, strays):
            return None
        raise column.refuse(
            strays,
            " among numbers. Write a plain number, or leave the cell empty if it is missing. "
            "Delete rows of units, notes or totals. If the values are labels, start each with "
            "a letter.",
        )

    to_python = _TO_PYTHON[_choose_mark(column, numbers, usual_mark)]
    texts = [text.translate(to_python) if text in known else None for text in column.texts]
    if any(text.startswith(_LIMIT_SIGNS) for text in numbers):
        return column.spread(texts)
    if all(text and text.lstrip("+-").isdecimal() and len(text) < 19 for text in texts):
        return column.spread([int(text) for text in texts if text])
    return column.spread([float(text or "nan") for text in texts])


def _are_codes(column: _Column, numbers: list[str], strays: list[str]) -> bool:
    """Tell levels such as 1, 2 and "3+" from measurements with a few spoilt cells."""
    if any(re.fullmatch(r"#.*[!?]|\W+", text) for text in strays):  # "#DIV/0!", "?" or "-"
        return len(strays) > len(numbers)
    hardly_repeated = len(numbers) > max(np.count_nonzero(column.codes >= 0) / 2, len(strays))
    return len(numbers) <= _MOST_CODES and not hardly_repeated


def _choose_mark(column: _Column, numbers: list[str], usual_mark: str | None) -> str:
    if mark := decimal_mark(numbers):
        return mark
    misfits = [next((t for t in numbers if not is_number(t, mark)), None) for mark in _NUMBER]
    if any(misfits):
        raise column.refuse(
            [text for text in misfits if text],
            ", with both a decimal comma and a decimal point. Use one of them throughout.",
        )
    marked = [text for text in numbers if "." in text or "," in text]
    if marked and not usual_mark:
        raise column.refuse(
            marked[:1],
            ", which may hold a decimal mark or a thousands separator, and no other number in "
            "the file tells which. Save it without thousands separators or, if these are "
            "decimals, with four decimal places.",
        )
    return usual_mark or "."


def _read_dates(column: _Column) -> "pd.Series[Any] | None":
    """Read dates, or return None if most of the texts are something else."""
    date = re.compile(_DATE, re.IGNORECASE | re.VERBOSE)
    matches = [match for match in map(date.fullmatch, column.texts) if match]
    if 2 * len(matches) <= len(column.texts):
        return None
    fix = " Write dates as year-month-day, such as 2024-01-31."
    if short := [m[0] for m in matches if m["year"] and len(m["year"]) == 2]:
        raise column.refuse(short[:1], ", whose two-digit year leaves the century open." + fix)

    numeric = [m for m in matches if m["first"]]
    day_first = [m[0] for m in numeric if int(m["first"]) > 12]
    month_first = [m[0] for m in numeric if int(m["second"]) > 12]
    if day_first and month_first:
        raise column.refuse(
            [day_first[0], month_first[0]], ": both day-first and month-first dates." + fix
        )
    either = [m[0] for m in numeric if int(m["first"]) != int(m["second"])]
    if either and not day_first and not month_first:
        raise column.refuse(either[:1], ", which could be day-first or month-first." + fix)

    # A spreadsheet set to the other order swaps day and month where it can, and leaves the rest.
    converted = [m["day"] for m in matches if m["day"]]
    unconverted = day_first or month_first
    if (
        len(converted) > 1
        and max(map(int, converted)) <= 12
        and unconverted
        and len(unconverted) == len(numeric)
    ):
        raise column.refuse(
            unconverted[:1],
            " among year-first dates whose days are all 12 or less, so a spreadsheet may have "
            "swapped their day and month. Check them against the source." + fix,
        )

    month, day = ("second", "first") if day_first else ("first", "second")
    rewritten = {}
    for m in matches:
        if m["first"]:
            rewritten[m[0]] = f"{m['year']}-{m[month]}-{m[day]} {m['clock'] or ''}".strip()
        else:  # SAS puts a colon between the date and the time.
            rewritten[m[0]] = re.sub(r"(?<=[A-Za-z]\d{4}):", " ", m[0])
    texts = pd.Series([rewritten.get(text) for text in column.texts])
    dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True).dt.tz_localize(None)
    if invalid := [text for text, bad in zip(column.texts, dates.isna(), strict=True) if bad]:
        if is_number(invalid[0], "."):
            fix += " If it is a spreadsheet's serial number, format its cell as a date."
        raise column.refuse(invalid, ", which is not a valid date." + fix)
    return column.spread(dates)
