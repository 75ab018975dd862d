"""Read the columns of a delimited text, once its layout is known."""

import io
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inputs.files.layout import Layout
from survcpm.inputs.files.values import MISSING, decimal_mark, is_number, read_cells, read_texts
from survcpm.kernels.threads import in_pieces

_PANDAS_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_SMALL_EXPONENT = re.compile(rb"[-+]0\d\D")
# Which digit it is has no bearing on how a number is spelled, unless it is a leading zero.
_ONE_DIGIT = bytes.maketrans(b"23456789", b"11111111")
# With fewer rows than this, a value can well equal the sum of those above it by chance.
_ROWS_TO_KNOW_A_SUM = 8


def read_delimited(layout: Layout) -> pd.DataFrame:
    columns = _read_columns(layout)
    _refuse_row_of_sums(columns)
    return pd.DataFrame(columns, copy=False)


def _read_columns(layout: Layout) -> dict[str, "pd.Series[Any]"]:
    """Let pandas convert plain numbers, and judge every other column by its distinct cells."""
    samples = list(map(_spellings, zip(*layout.first_rows, strict=True)))
    proven = [decimal_mark(cells) for cells in samples]
    marks = {mark for mark in proven if mark}
    usual_mark = next(iter(marks)) if len(marks) == 1 else None
    # Where commas separate the fields, a point is a decimal point unless the file shows otherwise.
    trusted = "." if layout.separator == "," and not marks else usual_mark
    decimal = "," if usual_mark == "," else "."

    wanted = set(layout.positions.values())
    numeric = {j for j in wanted if all(is_number(cell, decimal) for cell in samples[j])}
    labels = set(layout.optional.values())
    numeric -= labels
    parsed = _parse(layout, wanted | labels, as_text=(wanted | labels) - numeric, decimal=decimal)
    # pandas takes 1.234 for a fraction, which needs evidence from this column or the others.
    doubtful = {
        j
        for j in numeric
        if parsed[j].dtype.kind not in ("if" if decimal in (trusted, proven[j]) else "i")
    }
    if doubtful:
        parsed |= _parse(layout, doubtful, as_text=doubtful, decimal=decimal)
    columns = {}
    for name, j in layout.positions.items():
        if j in numeric - doubtful:
            columns[name] = parsed[j]
        else:
            columns[name] = read_cells(name, parsed[j], usual_mark, trust_points=trusted == ".")
    return columns | {name: read_texts(name, parsed[j]) for name, j in layout.optional.items()}


def _spellings(cells: tuple[str, ...]) -> set[str]:
    """A few cells that show every way in which these write a number."""
    shapes = "\0".join(cells).encode().translate(_ONE_DIGIT).decode().split("\0")
    return set(map(str.strip, set(shapes))) - MISSING


def _parse(
    layout: Layout, positions: set[int], *, as_text: set[int], decimal: str
) -> dict[int, "pd.Series[Any]"]:
    def parse_rows(start: int, stop: int) -> pd.DataFrame:
        text = layout.text[layout.starts[start] : layout.starts[stop]]
        careful = not _PANDAS_IS_EXACT and _has_long_numbers(text, decimal)
        precision: dict[str, Any] = {"float_precision": "round_trip"} if careful else {}
        return pd.read_csv(
            io.BytesIO(text),
            sep=layout.separator,
            header=None,
            usecols=sorted(positions),
            dtype=dict.fromkeys(as_text, object) or None,
            decimal=decimal,
            na_values=sorted(MISSING),
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **precision,
        )

    rows = len(layout.lines)
    # A call of pandas' parser costs much, so a piece has megabytes.
    pieces = in_pieces(parse_rows, rows, len(layout.text) // (8 * rows) + 1)
    columns = {}
    for j in positions:
        columns[j] = pd.concat([piece[j] for piece in pieces]) if pieces[1:] else pieces[0][j]
        columns[j].index = layout.lines
    return columns


def _has_long_numbers(text: bytes, decimal: str) -> bool:
    """Tell whether a number may have 15 characters or more, or an exponent past 9.

    Before pandas 3.1, those need a parser that takes twice as long: the usual one rounds them
    wrongly, and reads 0.00000000000000000123 as 0.
    """
    codes = np.frombuffer(text, dtype=np.uint8)
    figures = (codes - ord("0") < 10) | (codes == ord(decimal))
    # Any 15 characters in a row cover three aligned groups of four.
    groups = figures[: len(codes) // 4 * 4].view(np.uint32) == 0x01010101
    if (groups[:-2] & groups[1:-1] & groups[2:]).any():
        return True
    exponents = np.flatnonzero(figures[:-1] & (codes[1:] | 0x20 == ord("e"))) + 2
    return not all(_SMALL_EXPONENT.match(text, place) for place in exponents.tolist())


def _refuse_row_of_sums(columns: dict[str, "pd.Series[Any]"]) -> None:
    """Catch a total row that has no label, or one in a language that we do not know."""
    for name, column in columns.items():
        if column.dtype.kind not in "if":
            continue
        values = column.to_numpy(dtype=float)
        above, last = values[:-1], values[-1]
        # fmax and fmin pass over missing values.
        if not (len(above) and math.inf > last > np.fmax.reduce(above) >= 0):
            continue
        if np.fmin.reduce(above) < 0 or (above > 0).sum() < _ROWS_TO_KNOW_A_SUM:
            continue
        if math.isclose(np.nansum(above / last), 1, rel_tol=1e-9):
            raise DataError(
                f"Line {column.index[-1]} looks like a total row: its '{name}' is the sum of the "
                "rows above. Delete it or, if it is data, move it up."
            )
