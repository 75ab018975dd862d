"""Numbers, tables and short reports, as plain text and as HTML."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from numbers import Real

from survcpm.results.description import Description

_WIDTH = 100


def number(value: object, digits: int = 3) -> str:
    """At least this many significant digits; "NE" for a number that could not be estimated."""
    if isinstance(value, bool) or not isinstance(value, (float, Real)):
        return str(value)
    size = abs(float(value))
    if math.isnan(size):
        return "NE"
    if size == 0 or (size < 1e15 and size.is_integer()):
        return f"{int(float(value)):,}"
    if not 1e-4 <= size < 1e9:
        return f"{value:.{digits - 1}e}"
    decimals = max(digits - 1 - math.floor(math.log10(size)), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if digits > 4 and decimals else text


def data_value(value: object, digits: int) -> str:
    """A value of a column, with no commas: it may be a year, or one end of a range."""
    return number(value, digits).replace(",", "")


def with_limits(estimate: float, lower: float, upper: float) -> list[str]:
    """An estimate and its interval, with the digits that it takes to tell them apart."""
    share = (upper - lower) / abs(estimate) if 1e-4 <= abs(estimate) < 1e9 else math.nan
    if 1e-12 < share < 0.01:  # As for one unit of a finely measured covariate.
        decimals = max(1 - math.floor(math.log10(upper - lower)), 0)
        texts = [f"{value:,.{decimals}f}" for value in (estimate, lower, upper)]
    else:
        texts = [number(value, 4 if share < 0.1 else 3) for value in (estimate, lower, upper)]
    return [texts[0], "NE" if math.isnan(lower) else f"{texts[1]} to {texts[2]}"]


def p_value(p: float) -> str:
    if math.isnan(p):
        return "NE"
    return "<0.0001" if p < 1e-4 else f"{p:.4f}" if p < 0.01 else f"{p:.3f}"


def percent(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def describe_rows(description: Description) -> str:
    """Say how many rows and events were used, and how many were left out."""
    nobs, events = description.nobs, description.n_events
    text = f"{nobs:,} rows used"
    if description.cause is not None:
        competing = description.n_competing
        text += f": {events:,} events ({description.cause}), {competing:,} competing events, "
        text += f"{nobs - events - competing:,} censored"
    elif description.kind == "survival":
        text += f": {events:,} events, {nobs - events:,} censored"
    elif description.kind != "observed":
        exact = description.n_exact
        under = "under a limit" if description.kind == "assay" else "left- or interval-censored"
        above = "over a limit" if description.kind == "assay" else "right-censored"
        text += f": {exact:,} exact, {events - exact:,} {under}, {nobs - events:,} {above}"
    if description.weights_name is not None:
        total = number(description.total_weight, 6)
        text += f"; weighted by {description.weights_name} (total {total})"
    if len(description.dropped):
        text += f"; {len(description.dropped):,} left out for missing values"
    if description.n_zero_weight:
        text += f"; {description.n_zero_weight:,} left out for zero weight"
    return text


@dataclass(frozen=True)
class Table:
    """Texts, with the first column aligned left and the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
            for line in lines
        )

    def html(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            sides = ["left", *["right"] * (len(cells) - 1)]
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                    for cell, side in zip(cells, sides, strict=True)
                )
            )

        body = "".join(row(cells, "td") for cells in self.rows)
        return f"<table><thead>{row(self.header, 'th')}</thead><tbody>{body}</tbody></table>"


@dataclass(frozen=True, repr=False)
class Summary:
    """A short report. It prints as text, and shows as tables in a notebook."""

    title: str
    facts: Sequence[tuple[str, str]]
    tables: Sequence[Table]
    notes: Sequence[str]

    def __repr__(self) -> str:
        width = max((len(name) for name, _ in self.facts), default=0) + 2
        facts = [_wrapped(f"{name + ':':<{width}}{fact}", width) for name, fact in self.facts]
        blocks = [
            "\n".join([self.title, *facts]),
            *(table.text() for table in self.tables),
            "\n".join(_wrapped(note) for note in self.notes),
        ]
        return "\n\n".join(block for block in blocks if block)

    def _repr_html_(self) -> str:
        facts = "".join(f"<br><b>{escape(name)}:</b> {escape(fact)}" for name, fact in self.facts)
        tables = "".join(table.html() for table in self.tables)
        notes = "<br>".join(map(escape, self.notes))
        # The classes keep a notebook from reading a user's $ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.title)}</b>{facts}</p>{tables}<p>{notes}</p></div>"
        )


def _wrapped(text: str, indent: int = 0) -> str:
    if len(text) <= _WIDTH and text.isprintable():  # textwrap would take longer than a small fit.
        return text.rstrip(" ")
    from textwrap import fill

    return fill(text, _WIDTH, subsequent_indent=" " * indent)
