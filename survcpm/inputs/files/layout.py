"""Find the table in a delimited text: its header, its separator and the lines that hold data."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcpm.arrays import Ints
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.files.lines import Lines, Row, read_row, row_reader, unclosed_quote
from survcpm.inputs.files.names import describe_lacking, find_columns, fold_name
from survcpm.inputs.files.odd_lines import find_unusual_lines, judge_lines
from survcpm.inputs.messages import name_values

# A file of one column gets the first, which leaves its decimal commas whole.
_SEPARATORS = "\t;,|"
_HEADER_LINES = 200
_SAMPLE_LINES = 200


@dataclass(frozen=True, eq=False)
class Layout:
    """The data rows of a file, all with the same number of fields.

    Attributes
    ----------
    text, starts
        Row i is text[starts[i] : starts[i + 1]], in UTF-8.
    lines
        The line of the file on which each row starts, counted from 1.
    positions, optional
        The field that holds each column asked for.
    first_rows
        The cells of the first rows, in every column, perhaps padded.
    """

    separator: str
    text: bytes
    starts: Ints
    lines: "pd.Index[int]"
    positions: dict[str, int]
    optional: dict[str, int]
    first_rows: list[list[str]]


def find_layout(
    text: bytes, columns: list[str], optional: Sequence[str], separators: str = _SEPARATORS
) -> Layout:
    """Locate `columns` in a UTF-8 text whose lines all end in line feeds."""
    lines = Lines(text)
    separator, header = _find_header(lines, columns, separators)
    found = find_columns(header.cells, columns, optional, f"The header on line {header.start + 1}")
    positions = {name: found.pop(name) for name in columns}
    width = _count_fields(lines, separator, header)

    starts = lines.starts[header.stop :]
    numbers: pd.Index[int] = pd.RangeIndex(header.stop + 1, len(lines) + 1, name="line")
    if unusual := find_unusual_lines(lines, separator, header, width):
        skipped, continued = judge_lines(lines, unusual, separator, header, width)
        others = np.array(skipped + continued, dtype=int) - header.stop
        if skipped:
            text, starts = _without_lines(text, starts, np.sort(skipped) - header.stop)
        numbers, starts = numbers.delete(others), np.delete(starts, others)
    if numbers.empty:
        raise DataError(f"There are no rows of data under the header on line {header.start + 1}.")
    sample = text[starts[0] : starts[: _SAMPLE_LINES + 1][-1]].decode(errors="replace")
    try:
        first_rows = list(row_reader(io.StringIO(sample), separator))
    except csv.Error:
        raise DataError(
            f"A cell has over {csv.field_size_limit():,} characters. Shorten it, or delete its "
            "column."
        ) from None
    return Layout(separator, text, starts, numbers, positions, found, first_rows)


def _without_lines(text: bytes, starts: Ints, gaps: Ints) -> tuple[bytes, Ints]:
    """The text from starts[0] on, less some lines, and where each line then starts."""
    spans = zip(starts[[0, *gaps + 1]], starts[[*gaps, -1]], strict=True)
    lengths = np.diff(starts, prepend=starts[0])
    lengths[gaps + 1] = 0
    return b"".join(memoryview(text)[a:b] for a, b in spans), lengths.cumsum()


def _find_header(lines: Lines, columns: list[str], separators: str) -> tuple[str, Row]:
    """Find the first line, and the separator, that yield all the names."""
    sought = {fold_name(name) for name in columns}
    closest = (-1, -1), Row([], 0, 0)
    for start in range(min(len(lines), _HEADER_LINES)):
        rows = {separator: read_row(lines, start, separator) for separator in separators}
        scores = {
            separator: (
                len(sought.intersection(map(fold_name, row.cells))),
                sum(map(bool, row.cells)),
            )
            for separator, row in rows.items()
        }
        best = max(scores, key=scores.__getitem__)
        if scores[best][0] == len(sought) and rows[best].stop <= len(lines):
            return best, rows[best]
        if scores[best] > closest[0]:
            closest = scores[best], rows[best]

    lacking = describe_lacking(closest[1].cells, columns)
    if not lacking:
        raise unclosed_quote(closest[1])
    names = name_values(list(filter(None, closest[1].cells)), 30) or "no names"
    if 2 * closest[0][0] > len(sought):  # This is the header, so only a name is at fault.
        raise FormulaError(f"{lacking} Its columns, on line {closest[1].start + 1}, are {names}.")
    advice = (
        ", with commas, semicolons, tabs or bars between the names. If they look garbled, give "
        "--encoding"
    )
    raise FormulaError(
        f"{lacking} Sought {', '.join(columns)}; the closest header, on line "
        f"{closest[1].start + 1}, has {names}. The header must "
        f"be within the first {_HEADER_LINES} lines{advice * (len(separators) > 1)}."
    )


def _count_fields(lines: Lines, separator: str, header: Row) -> int:
    """Count the fields of a data row: the header's, unless only one of them ends in separators."""
    named = max(j + 1 for j, cell in enumerate(header.cells) if cell)
    rows = [read_row(lines, i, separator).cells for i in range(header.stop, len(lines))[:20]]
    widths = Counter(len(cells) for cells in rows if any(cells))
    if widths and (usual := widths.most_common(1)[0][0]) >= named:
        beyond_header = any(any(cells[len(header.cells) :]) for cells in rows)
        if not beyond_header:
            return usual
    return len(header.cells)
