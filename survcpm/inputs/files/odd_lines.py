"""Find the lines under a header that are not plain rows, and skip or refuse them."""

import re

import numpy as np

from survcpm.arrays import Bools
from survcpm.errors import DataError
from survcpm.inputs.files.lines import Lines, Row, read_row, unclosed_quote
from survcpm.inputs.files.names import fold_name
from survcpm.inputs.files.values import is_number

_SUMMARY = "total|totals|grand total|subtotal|sub-total|sum|summe|gesamt|mean|average|median"
_COMMENT = ("#", "```", "\x1a")


def find_unusual_lines(lines: Lines, separator: str, header: Row, width: int) -> list[int]:
    """List the lines under the header that may not be plain rows, with no loop over the others."""
    mark = separator.encode()
    others = bytes(set(range(256)) - set(mark + b'"\n'))
    outline = lines.text.translate(None, others).replace(b'""', b"")
    if b'"' in outline:  # Quotation marks hide a separator only if they open a field.
        quoted = rb'"(?<![^\n' + mark + rb']")[^"\n]*+(?:""[^"\n]*+)*+"'
        outline = re.sub(quoted, b"", lines.text).translate(None, others).replace(b'""', b"")
    # A plain row is now its separators and a line feed. Widen a lone quotation mark past that.
    unusual = np.diff(Lines(outline.replace(b'"', mark * width)).starts) != width
    if width > len(header.cells):
        unusual |= lines.bytes[lines.starts[1:] - 2] != ord(separator)

    # Empty rows, repeated headers and totals can have the right number of fields.
    first_name = next(cell for cell in header.cells if cell)
    unusual |= _open_with(lines, ["", first_name, *_SUMMARY.split("|")], mark)
    return (np.flatnonzero(unusual[header.stop :]) + header.stop).tolist()


def _open_with(lines: Lines, words: list[str], separator: bytes) -> Bools:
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


def judge_lines(
    lines: Lines, unusual: list[int], separator: str, header: Row, width: int
) -> tuple[list[int], list[int]]:
    """List the lines that hold no data, and those that continue a row. Refuse broken rows."""
    skipped: list[int] = []
    continued: list[int] = []
    misfits: list[Row] = []
    summaries: list[Row] = []
    names = [fold_name(cell) for cell in header.cells if cell]
    stop = 0
    for start in unusual:
        if start < stop:
            continue
        row = read_row(lines, start, separator)
        stop, filled = row.stop, [cell for cell in row.cells if cell]
        if stop > len(lines) or _swallows_rows(lines, row, separator, width):
            raise unclosed_quote(row)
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
        _refuse_summaries(summaries, read_row(lines, data_lines[0], separator), data_lines[-3:][0])
    return skipped + [line for row in misfits for line in range(row.start, row.stop)], continued


def _swallows_rows(lines: Lines, row: Row, separator: str, width: int) -> bool:
    """Tell whether two stray quotation marks have joined whole rows into one cell."""
    joined = [lines[i] for i in range(row.start, row.stop) if not lines[i].isspace()]
    return len(joined) > 1 and all(line.count(separator) >= width - 1 for line in joined)


def _is_note(row: Row, under_table: bool, after_gap: bool) -> bool:
    """Tell a comment or a footer, such as "(619 rows)", from a row that was cut off."""
    if len(row.cells) > 1:
        return row.cells[0].startswith("# ")
    text = row.cells[0]
    return (
        text.startswith(_COMMENT) or after_gap or (under_table and bool(re.search(r": |\(", text)))
    )


def _refuse_summaries(rows: list[Row], first: Row, near_end: int) -> None:
    """Refuse rows labelled "Total" or the like, unless that reads as a level of its column."""
    label = next(cell for cell in rows[0].cells if cell)
    among_numbers = is_number(first.cells[rows[0].cells.index(label)], ".")
    sparse = all(row.cells.count("") > first.cells.count("") for row in rows)
    if among_numbers or sparse or rows[0].start >= near_end > first.start:
        raise DataError(
            f"Line {rows[0].start + 1} looks like a total row: it starts with '{label}'. Delete "
            "it or, if it is data, reword that value."
        )


def _ragged(rows: list[Row], lines: Lines, width: int) -> DataError:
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
