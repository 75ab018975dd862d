"""Find the table in a delimited text: its header, its separator and the lines that hold data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Ints
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.files.names import describe_lacking, find_columns, fold_name
from survcpm.inputs.files.values import is_number
from survcpm.inputs.messages import name_values

# A file of one column gets the first, which leaves its decimal commas whole.
_SEPARATORS = "\t;,|"
_HEADER_LINES = 200
_SAMPLE_LINES = 200
_BLOCK = 2**18
_SUMMARY = "total|totals|grand total|subtotal|sub-total|sum|summe|gesamt|mean|average|median"
_COMMENT = ("#", "```", "\x1a")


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


@dataclass(frozen=True)
class _Row:
    """The cells on lines[start:stop]; a quoted cell may hold line breaks."""

    cells: list[str]
    start: int
    stop: int


class _Lines:
    """The lines of a UTF-8 text, each decoded only when it is asked for."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.bytes = np.frombuffer(text, dtype=np.uint8)
        ends = [  # In blocks that stay in the cache.
            np.flatnonzero(self.bytes[i : i + _BLOCK] == ord("\n")) + (i + 1)
            for i in range(0, len(text), _BLOCK)
        ]
        self.starts = np.concatenate([[0], *ends])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, line: int) -> str:
        return self.text[self.starts[line] : self.starts[line + 1]].decode(errors="replace")


def find_layout(
    text: bytes, columns: list[str], optional: Sequence[str], separators: str = _SEPARATORS
) -> Layout:
    """Locate `columns` in a UTF-8 text whose lines all end in line feeds."""
    lines = _Lines(text)
    separator, header = _find_header(lines, columns, separators)
    found = find_columns(header.cells, columns, optional, f"The header on line {header.start + 1}")
    positions = {name: found.pop(name) for name in columns}
    width = _count_fields(lines, separator, header)

    starts = lines.starts[header.stop :]
    numbers: pd.Index[int] = pd.RangeIndex(header.stop + 1, len(lines) + 1, name="line")
    if unusual := _find_unusual_lines(lines, separator, header, width):
        skipped, continued = _judge_lines(lines, unusual, separator, header, width)
        others = np.array(skipped + continued, dtype=int) - header.stop
        if skipped:
            text, starts = _without_lines(text, starts, np.sort(skipped) - header.stop)
        numbers, starts = numbers.delete(others), np.delete(starts, others)
    if numbers.empty:
        raise DataError(f"There are no rows of data under the header on line {header.start + 1}.")
    sample = text[starts[0] : starts[: _SAMPLE_LINES + 1][-1]].decode(errors="replace")
    try:
        first_rows = list(_reader(io.StringIO(sample), separator))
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


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _read_row(lines: _Lines, start: int, separator: str) -> _Row:
    """Read one row. Its `stop` lies past the last line if a quotation mark is never closed."""
    source = (lines[i] if i < len(lines) else "" for i in range(start, len(lines) + 1))
    reader = _reader(source, separator)
    try:
        cells = next(reader)
    except csv.Error:  # The cell has outgrown the csv module's limit.
        return _Row([], start, len(lines) + 1)
    return _Row([cell.strip() for cell in cells], start, start + reader.line_num)


def _find_header(lines: _Lines, columns: list[str], separators: str) -> tuple[str, _Row]:
    """Find the first line, and the separator, that yield all the names."""
    sought = {fold_name(name) for name in columns}
    closest = (-1, -1), _Row([], 0, 0)
    for start in range(min(len(lines), _HEADER_LINES)):
        rows = {separator: _read_row(lines, start, separator) for separator in separators}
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
        raise _unclosed_quote(closest[1])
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


def _count_fields(lines: _Lines, separator: str, header: _Row) -> int:
    """Count the fields of a data row: the header's, unless only one of them ends in separators."""
    named = max(j + 1 for j, cell in enumerate(header.cells) if cell)
    rows = [_read_row(lines, i, separator).cells for i in range(header.stop, len(lines))[:20]]
    widths = Counter(len(cells) for cells in rows if any(cells))
    if widths and (usual := widths.most_common(1)[0][0]) >= named:
        beyond_header = any(any(cells[len(header.cells) :]) for cells in rows)
        if not beyond_header:
            return usual
    return len(header.cells)


def _find_unusual_lines(lines: _Lines, separator: str, header: _Row, width: int) -> list[int]:
    """List the lines under the header that may not be plain rows, with no loop over the others."""
    mark = separator.encode()
    others = bytes(set(range(256)) - set(mark + b'"\n'))
    outline = lines.text.translate(None, others).replace(b'""', b"")
    if b'"' in outline:  # Quotation marks hide a separator only if they open a field.
        quoted = rb'"(?<![^\n' + mark + rb']")[^"\n]*+(?:""[^"\n]*+)*+"'
        outline = re.sub(quoted, b"", lines.text).translate(None, others).replace(b'""', b"")
    # A plain row is now its separators and a line feed. Widen a lone quotation mark past that.
    unusual = np.diff(_Lines(outline.replace(b'"', mark * width)).starts) != width
    if width > len(header.cells):
        unusual |= lines.bytes[lines.starts[1:] - 2] != ord(separator)

    # Empty rows, repeated headers and totals can have the right number of fields.
    first_name = next(cell for cell in header.cells if cell)
    unusual |= _open_with(lines, ["", first_name, *_SUMMARY.split("|")], mark)
    return (np.flatnonzero(unusual[header.stop :]) + header.stop).tolist()


def _open_with(lines: _Lines, words: list[str], separator: bytes) -> Bools:
    """Mark the lines whose first filled cell starts with one of the words, in any letter case."""
    padding = np.isin(np.arange(256), list(separator + b' \t"'))
    position = lines.starts[:-1].copy()
    padded = np.flatnonzero(padding[lines.bytes[position]])
    while len(padded):
        position[padded] += 1
        padded = padded[padding[lines.bytes[position[padded]]]]

    found = np.zeros(len(lines), dtype=bool)
    lower = np.frombuffer(bytes(range(256)).lower(), dtype=np.uint8)
    initials = lower[lines.bytes[position]]
    present = np.bincount(initials, minlength=256)
    for word in words:
        spelling = word.encode().lower()
        if not present[initial := (spelling or b"\n")[0]]:
            continue
        rows = np.flatnonzero(initials == initial)
        for i, letter in enumerate(spelling[1:], 1):
            rows = rows[lower[lines.bytes.take(position[rows] + i, mode="clip")] == letter]
        following = lines.bytes.take(position[rows] + len(spelling), mode="clip")
        found[rows[np.isin(following, list(separator + b' ":\n'))]] = True
    return found


def _judge_lines(
    lines: _Lines, unusual: list[int], separator: str, header: _Row, width: int
) -> tuple[list[int], list[int]]:
    """List the lines that hold no data, and those that continue a row. Refuse broken rows."""
    skipped: list[int] = []
    continued: list[int] = []
    misfits: list[_Row] = []
    summaries: list[_Row] = []
    names = [fold_name(cell) for cell in header.cells if cell]
    stop = 0
    for start in unusual:
        if start < stop:
            continue
        row = _read_row(lines, start, separator)
        stop, filled = row.stop, [cell for cell in row.cells if cell]
        if stop > len(lines) or _swallows_rows(lines, row, separator, width):
            raise _unclosed_quote(row)
        if not filled or (
            fold_name(filled[0]) == names[0] and list(map(fold_name, filled)) == names
        ):
            skipped.extend(range(start, stop))
        elif len(row.cells) != width or any(row.cells[len(header.cells) :]):
            misfits.append(row)
        else:
            continued.extend(range(start + 1, stop))
            if re.fullmatch(rf"(?:{_SUMMARY}):?", filled[0], re.IGNORECASE):
                summaries.append(row)

    is_data = np.ones(len(lines), dtype=bool)
    is_data[[*range(header.stop), *skipped, *continued, *(row.start for row in misfits)]] = False
    data_lines = np.flatnonzero(is_data)
    last = data_lines[-1] if len(data_lines) else len(lines)
    gap = next((line for line in skipped if line > last), len(lines))
    broken = [row for row in misfits if not _is_note(row, row.start > last, row.start > gap)]
    if broken:
        raise _ragged(broken, lines, len(header.cells))
    if summaries:
        _refuse_summaries(summaries, _read_row(lines, data_lines[0], separator), data_lines[-3:][0])
    return skipped + [line for row in misfits for line in range(row.start, row.stop)], continued


def _swallows_rows(lines: _Lines, row: _Row, separator: str, width: int) -> bool:
    """Tell whether two stray quotation marks have joined whole rows into one cell."""
    joined = [lines[i] for i in range(row.start, row.stop) if not lines[i].isspace()]
    return len(joined) > 1 and all(line.count(separator) >= width - 1 for line in joined)


def _is_note(row: _Row, under_table: bool, after_gap: bool) -> bool:
    """Tell a comment or a footer, such as "(619 rows)", from a row that was cut off."""
    if len(row.cells) > 1:
        return row.cells[0].startswith("# ")
    text = row.cells[0]
    return (
        text.startswith(_COMMENT) or after_gap or (under_table and bool(re.search(r": |\(", text)))
    )


def _refuse_summaries(rows: list[_Row], first: _Row, near_end: int) -> None:
    """Refuse rows labelled "Total" or the like, unless that reads as a level of its column."""
    label = next(cell for cell in rows[0].cells if cell)
    among_numbers = is_number(first.cells[rows[0].cells.index(label)], ".")
    sparse = all(row.cells.count("") > first.cells.count("") for row in rows)
    if among_numbers or sparse or rows[0].start >= near_end > first.start:
        raise DataError(
            f"Line {rows[0].start + 1} looks like a total row: it starts with '{label}'. Delete "
            "it or, if it is data, reword that value."
        )


def _unclosed_quote(row: _Row) -> DataError:
    return DataError(
        f'A quotation mark (") on line {row.start + 1} is not closed. Remove it or, if the file '
        "was cut off, export it again."
    )


def _ragged(rows: list[_Row], lines: _Lines, width: int) -> DataError:
    row = rows[0]
    others = f" ({len(rows) - 1} more lines do not fit either)" if len(rows) > 1 else ""
    fix = (
        "Complete the row if it was cut off, or delete it if it is a note."
        if len(row.cells) < width
        else "Put quotation marks around values that hold the separator, such as a decimal "
        "comma, and give every column a name, row names too."
    )
    return DataError(
        f"Line {row.start + 1} has {len(row.cells)} field{'s' * (len(row.cells) > 1)}, but the "
        f"header has {width}{others}: {lines[row.start].rstrip()[:80]!r}. {fix}"
    )
