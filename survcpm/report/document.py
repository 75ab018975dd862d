"""The report as tables, figures and words. The page, the Word file and the results all read it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

KEYS = ("analysis", "arm", "versus", "subgroup", "level", "time")
# A table with more columns than this is continued in another panel, so that it fits the paper.
_MOST_COLUMNS = 5
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Cell:
    """What is printed, and the unrounded numbers behind it, by the name of their statistic."""

    text: str = ""
    numbers: Mapping[str, float] = field(default_factory=dict)
    keys: Record = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    """`keys` apply to all its cells. A lone cell spans the columns."""

    label: str
    cells: Sequence[Cell] = ()
    keys: Record = field(default_factory=dict)
    indent: int = 0

    @property
    def is_heading(self) -> bool:
        return not (self.cells and self.cells[0].text) and not self.indent


@dataclass(frozen=True)
class Table:
    """`name` identifies it in the results. `header` has no entry for the rows' labels."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()

    def panels(self) -> Iterator[tuple[Sequence[str], list[tuple[Row, list[str]]]]]:
        """Each panel's header, and its rows with their texts."""
        width = math.ceil(len(self.header) / math.ceil(len(self.header) / _MOST_COLUMNS))
        for start in range(0, len(self.header), width):
            part = slice(start, start + width)
            yield self.header[part], [(r, [c.text for c in r.cells[part]]) for r in self.rows]

    def footnotes(self) -> list[str]:
        lacking = any(
            not math.isfinite(value)
            for row in self.rows
            for cell in row.cells
            if "NE" in cell.text
            for value in cell.numbers.values()
        )
        return [*dict.fromkeys(self.notes), *["NE: not estimable."] * lacking]


@dataclass(frozen=True)
class Figure:
    """`rows` hold the numbers that only the figure prints."""

    name: str
    title: str
    draw: Callable[[], "Drawing"]
    notes: Sequence[str] = ()
    rows: Sequence[Row] = ()


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Table | Figure]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    summary: Sequence[str]
    remarks: Sequence[str]
    sections: Sequence[Section]
    methods: Mapping[str, str]
    record: Mapping[str, str]

    def items(self) -> list[Table | Figure]:
        return [item for section in self.sections for item in section.items]

    def number(self, item: Table | Figure) -> str:
        """Such as "Table 2"."""
        alike = [id(other) for other in self.items() if type(other) is type(item)]
        return f"{type(item).__name__} {alike.index(id(item)) + 1}"

    def results(self) -> pd.DataFrame:
        records = [
            {"table": item.name, **row.keys, **cell.keys, "statistic": name, "value": value}
            for item in self.items()
            for row in item.rows
            for cell in row.cells
            for name, value in cell.numbers.items()
        ]
        frame = pd.DataFrame(records).reindex(columns=["table", *KEYS, "statistic", "value"])
        texts = {name: frame[name].astype(object).fillna("").astype(str) for name in KEYS[:-1]}
        values = frame["value"].astype(float)
        return frame.assign(**texts, value=values.where(values.abs() < math.inf))


def printable(text: str) -> str:
    """Show control characters as escapes: XML cannot hold them, and some reorder a line."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def fixed(value: float, decimals: int, scale: int = 1) -> str:
    """Round halves away from zero, as SAS and clinical tables do."""
    if not math.isfinite(value):
        return "NE"
    exact, step = Decimal(f"{value * scale:.13g}"), Decimal(10) ** -decimals
    rounded = exact.quantize(step, ROUND_HALF_UP, Context(prec=700))
    return f"{rounded or abs(rounded):f}".replace("-", "−")


def count(value: float, **keys: Any) -> Cell:
    return Cell(fixed(value, 0), {"n": value}, keys)


def share(part: int, whole: int, **keys: Any) -> Cell:
    percent = 100 * part / whole
    return Cell(f"{part} ({fixed(percent, 1)})", {"n": part, "percent": percent}, keys)


def interval(found: Record, decimals: int, scale: int = 1, **keys: Any) -> Cell:
    """An estimate with its limits, and in the results its error, where it has one."""
    numbers = {name: float(found[name]) for name in ("estimate", "lower", "upper")}
    shown = [fixed(value, decimals, scale) for value in numbers.values()]
    if math.isfinite(found.get("se", math.nan)):
        numbers["se"] = float(found["se"])
    text = "NE" if set(shown) == {"NE"} else "{} ({},\u00a0{})".format(*shown)
    return Cell(text, numbers, keys)


def ratio(found: Record, **keys: Any) -> Cell:
    """Two decimals, or more where a limit would show as 0 or could not be told from 1."""
    limits = [found["lower"], found["upper"]]
    decimals = 3 if any(fixed(limit, 2) in ("0.00", "1.00") for limit in limits) else 2
    return interval(found, decimals, **keys)


def probability(p: float, **keys: Any) -> Cell:
    return Cell("<0.0001" if p < 1e-4 else fixed(p, 4), {"p": p}, keys)


def p_equals(text: str) -> str:
    """A p-value's cell, for a sentence."""
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def chi_square(found: Record, **keys: Any) -> Cell:
    statistic, df = float(found["statistic"]), float(found["df"])
    text = f"{fixed(statistic, 2)} ({df:g})" if math.isfinite(statistic) else "NE"
    return Cell(text, {"chi_square": statistic, "df": df}, keys)
