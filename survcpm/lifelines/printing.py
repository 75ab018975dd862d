"""The table of coefficients, and summaries printed as text, HTML or LaTeX."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.wald import wald_limits, wald_p
from survcpm.lifelines.checks import open_alpha
from survcpm.results.frames import frame_of, index_of
from survcpm.results.text import percent

Facts = Sequence[tuple[str, Any]]

_TEST_COLUMNS = ("cmp to", "z", "p", "-log2(p)")
_COLUMNS_IN_ONE_BLOCK = 7
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def surprisal(p: Any) -> Floats:
    """-log2(p), in bits. As in lifelines, a p too small for a float's full precision gives inf."""
    with np.errstate(divide="ignore"):
        return -np.log2(np.where(p < sys.float_info.min, 0.0, p))


def coefficient_table(
    coef: Floats, se: Floats, index: pd.Index, alpha: float, *, exp: bool = True, null: Any = 0.0
) -> pd.DataFrame:
    """A fitter's ``summary``; `null` is the value that each coefficient is compared to."""
    level = percent(alpha)
    with np.errstate(all="ignore"):
        lower, upper = wald_limits(coef, se, open_alpha(alpha))
        p = wald_p(coef - null, se)
        columns = {
            "coef": coef,
            "exp(coef)": np.exp(coef),
            "se(coef)": se,
            f"coef lower {level}": lower,
            f"coef upper {level}": upper,
            f"exp(coef) lower {level}": np.exp(lower),
            f"exp(coef) upper {level}": np.exp(upper),
            "cmp to": np.zeros(len(coef)) + null,
            "z": (coef - null) / se,
            "p": p,
            "-log2(p)": surprisal(p),
        }
    names = tuple(name for name in columns if exp or not name.startswith("exp"))
    return frame_of(index_of(names), [np.array([columns[name] for name in names])], index)


@dataclass(frozen=True, eq=False)
class Printout:
    """A title, facts above a table of numbers, the table, and facts under it.

    A float among `footers` is shown with `decimals` places; all else is shown as `str` gives it.
    `notes` follow the `headers`, and `columns` keeps only the named columns that exist.
    """

    title: str
    headers: Facts
    table: pd.DataFrame
    footers: Facts = ()
    decimals: int = 2
    columns: Sequence[str] | None = None
    notes: Mapping[str, Any] | None = None
    model: str | None = None
    """The first row of the HTML form, such as ``lifelines.CoxPHFitter``."""
    width: int | None = None
    """The width to which the headers' names are padded; by default, that of the longest."""

    def show(self, style: str | None = None) -> None:
        """Print in a style; without one, a notebook gets HTML and all else gets text."""
        if style is None and "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
            sys.modules["IPython.display"].display(self)
            return
        styles = {None: self.ascii, "ascii": self.ascii, "html": self.html, "latex": self.latex}
        if style not in styles:
            raise ValueError(f"style={style!r} is not available: use 'ascii', 'html' or 'latex'.")
        print(styles[style]())

    def ascii(self) -> str:
        """Plain text; a wide table is cut into estimates and tests."""
        facts = self._facts()
        width = self.width or max((len(name) for name, _ in facts), default=0)
        lines = [self.title, *(f"{name:>{width}} = {value}" for name, value in facts), "", "---"]
        cells = self._cells()
        blocks = [list(cells)]
        if len(cells) > _COLUMNS_IN_ONE_BLOCK:
            tests = [name for name in cells if name in _TEST_COLUMNS]
            blocks = [[name for name in cells if name not in tests], tests]
        margin = self._margin()
        lines.append("\n\n".join(_align(margin, cells, block) for block in blocks if block))
        if self.footers:
            lines += ["---", *(f"{name} = {value}" for name, value in self._footers()), ""]
        return "\n".join(lines)

    def html(self) -> str:
        """Three HTML tables, in which every text is escaped."""
        first = [] if self.model is None else [("model", self.model)]
        cells, labels = self._cells(), self._labels()
        names = [""] * self.table.index.nlevels + list(cells)
        head = f"  <thead>\n{_html_row(names, [])}  </thead>\n"
        rows = [
            _html_row(label, [column[row] for column in cells.values()])
            for row, label in enumerate(labels)
        ]
        parts = [_html_facts([*first, *self._facts()]), _html_table(rows, head)]
        return "".join(parts + (["<br>", _html_facts(self._footers())] if self.footers else []))

    def latex(self) -> str:
        """The table alone, as a tabular in which every text is escaped."""
        index, cells = self.table.index, self._cells(plain=True)
        rows = [[""] * index.nlevels + list(cells)]
        if any(name is not None for name in index.names):
            rows.append([str(name or "") for name in index.names] + [""] * len(cells))
        for row, label in enumerate(self._labels()):
            rows.append(label + [column[row] for column in cells.values()])
        body = "".join(" & ".join(c.translate(_LATEX) for c in row) + " \\\\\n" for row in rows)
        return (
            f"\\begin{{tabular}}{{{'l' * index.nlevels}{'r' * len(cells)}}}\n{body}"
            "\\end{tabular}\n"
        )

    __repr__ = ascii
    _repr_html_ = html

    def _facts(self) -> Facts:
        return [*self.headers, *(self.notes or {}).items()]

    def _footers(self) -> Facts:
        return [
            (name, f"{value:.{self.decimals}f}" if isinstance(value, float) else value)
            for name, value in self.footers
        ]

    def _cells(self, plain: bool = False) -> dict[str, list[str]]:
        values = self.table.to_numpy().T.tolist()
        return {
            name: [_number(value, "" if plain else name, self.decimals) for value in column]
            for name, column in zip(self.table.columns.tolist(), values, strict=True)
            if self.columns is None or name in self.columns
        }

    def _labels(self) -> list[list[str]]:
        """Each row's labels, blank where an outer level repeats the row above."""
        index = self.table.index
        keys: list[Any] = index.tolist() if index.nlevels > 1 else [(key,) for key in index]
        labels = [[str(part) for part in key] for key in keys]
        for row in range(1, len(keys)):
            for depth in range(1, index.nlevels):
                if keys[row][:depth] == keys[row - 1][:depth]:
                    labels[row][depth - 1] = ""
        return labels

    def _margin(self) -> list[str]:
        """The text left of the numbers, from the line of column names down."""
        index = self.table.index
        if index.nlevels == 1 and index.name is None and isinstance(index, pd.RangeIndex):
            return [""] * (len(index) + 1)
        named = any(name is not None for name in index.names)
        rows = [[""] * index.nlevels] + [[str(name or "") for name in index.names]] * named
        rows += self._labels()
        widths = [max(map(len, level)) for level in zip(*rows, strict=True)]
        return [" ".join(map(str.ljust, row, widths)) + " " for row in rows]


def _number(value: float, column: str, decimals: int) -> str:
    if value != value:
        return "NaN"
    if column == "p" and value < 0.5 * 10.0**-decimals:
        return f"<{0.5 * 10.0**-decimals:.{decimals + 1}f}"
    if column.startswith("exp(") and value >= 1e5:
        return np.format_float_scientific(value, precision=decimals)
    return f"{value:.{decimals}f}"


def _align(margin: list[str], cells: dict[str, list[str]], names: list[str]) -> str:
    columns = []
    for name in names:
        heading = name if name == "p" or name.startswith("exp(") else " " + name
        column = [heading, *[""] * (len(margin) - len(cells[name]) - 1), *cells[name]]
        width = max(4, *map(len, column))
        columns.append([cell.rjust(width) for cell in column])
    return "\n".join(left + " ".join(row) for left, *row in zip(margin, *columns, strict=True))


def _html_row(labels: Sequence[object], values: Sequence[object]) -> str:
    cells = [("th", label) for label in labels] + [("td", value) for value in values]
    inside = "".join(f"      <{tag}>{escape(str(text), False)}</{tag}>\n" for tag, text in cells)
    return f"    <tr>\n{inside}    </tr>\n"


def _html_table(rows: list[str], head: str = "") -> str:
    body = "".join(rows)
    return f'<table border="1" class="dataframe">\n{head}  <tbody>\n{body}  </tbody>\n</table>'


def _html_facts(facts: Facts) -> str:
    return _html_table([_html_row([name], [value]) for name, value in facts])
