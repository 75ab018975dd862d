"""Decode a CSV or TSV file, and read its columns."""

import codecs
import io
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inputs.files.layout import Layout
from survcpm.inputs.files.values import MISSING, decimal_mark, is_number, read_cells, read_texts

# Before 3.1, pandas' default parser can miss a float's last digits.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
)
# With fewer rows than this, a value can well equal the sum of those above it by chance.
_ROWS_TO_KNOW_A_SUM = 8


def read_delimited(layout: Layout) -> pd.DataFrame:
    table = pd.DataFrame(_read_columns(layout), copy=False)
    _refuse_row_of_sums(table)
    return table


def to_utf8(path: Path, raw: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text as UTF-8, and the encoding it had."""
    from charset_normalizer import from_bytes

    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    # Any bytes pass for cp1252, so the order decides: best() can prefer it to valid UTF-8.
    matches = from_bytes(raw, cp_isolation=candidates, threshold=math.inf)
    match = max(matches, key=lambda match: match.encoding != "cp1252", default=None)
    if match is None:
        raise DataError(
            f"'{path}' is not text in {' or '.join(candidates)}. Save the table as CSV, or name "
            "its encoding with --encoding (utf-8 also reads a byte-order mark)."
        )
    return raw if match.encoding == "utf_8" else str(match).encode(), match.encoding


def plain_lines(path: Path, text: bytes) -> bytes:
    """End each line of a UTF-8 text in a line feed."""
    if not text.isascii():  # Files joined end to end have byte-order marks in the middle too.
        text = text.replace(codecs.BOM_UTF8, b"")
    if not text or text.isspace():
        raise DataError(f"'{path}' is empty. Export the table again.")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (position := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, position) + 1
        raise DataError(
            f"'{path}' is not plain text: line {line} holds a NUL byte. Save the table as CSV, "
            "or name its encoding with --encoding (such as utf-16-le)."
        )
    return text if text.endswith(b"\n") else text + b"\n"


def _read_columns(layout: Layout) -> dict[str, "pd.Series[Any]"]:
    """Let pandas convert plain numbers, and judge every other column by its distinct cells."""
    samples = [set(cells) - MISSING for cells in zip(*layout.first_rows, strict=True)]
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


def _parse(
    layout: Layout, positions: set[int], *, as_text: set[int], decimal: str
) -> dict[int, "pd.Series[Any]"]:
    source = io.BytesIO(layout.text)
    source.seek(layout.offset)
    with warnings.catch_warnings():
        # A column of mixed types is read again, as text.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(
            source,
            sep=layout.separator,
            header=None,
            usecols=sorted(positions),
            dtype=dict.fromkeys(as_text, object),
            decimal=decimal,
            na_values=sorted(MISSING),
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            **_EXACT_FLOATS,
        )
    frame.index = layout.lines
    return {j: frame[j] for j in positions}


def _refuse_row_of_sums(table: pd.DataFrame) -> None:
    """Catch a total row that has no label, or one in a language that we do not know."""
    for name, column in table.select_dtypes("number").items():
        values = column.to_numpy(dtype=float)
        above, last = values[:-1], values[-1]
        # fmax and fmin pass over missing values.
        if not (len(above) and math.inf > last > np.fmax.reduce(above) >= 0):
            continue
        if np.fmin.reduce(above) < 0 or (above > 0).sum() < _ROWS_TO_KNOW_A_SUM:
            continue
        if math.isclose(np.nansum(above / last), 1, rel_tol=1e-9):
            raise DataError(
                f"Line {table.index[-1]} looks like a total row: its '{name}' is the sum of the "
                "rows above. Delete it or, if it is data, move it up."
            )
