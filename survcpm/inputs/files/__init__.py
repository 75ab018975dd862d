"""Read the columns that an analysis needs from a data file of any format."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.columns import number_label
from survcpm.inputs.files.layout import find_layout
from survcpm.inputs.files.names import find_columns
from survcpm.inputs.files.sheets import choose_sheet, sheet_texts
from survcpm.inputs.files.text import plain_lines, read_delimited, to_utf8
from survcpm.inputs.files.typed import Columns, read_parquet, read_readstat
from survcpm.inputs.files.values import read_cells, read_texts

# How each format starts, and what to call it.
_FORMATS = {
    "workbook": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "an Excel workbook"),
    "xport": (rb"HEADER RECORD\*{7}LIB", "a SAS transport file"),
    "sas7bdat": (rb"\0{12}\xc2\xea\x81\x60", "a SAS data set"),
    "dta": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "a Stata file"),
    "sav": (rb"\$FL[23]", "an SPSS file"),
    "parquet": (rb"PAR1[\0-\x08\x15]", "a parquet file"),
}
_OTHER_FORMATS = {
    b"\x1f\x8b": "a compressed file. Unpack it first",
    b"%PDF-": "a PDF document. Save the table as CSV",
    b"**COMPRESSED**": "from SAS's PROC CPORT, which only SAS reads. Use LIBNAME XPORT",
}


def read_table(
    path: str | os.PathLike[str],
    columns: Sequence[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    optional: Sequence[str] = (),
) -> pd.DataFrame:
    """Read the named columns of a data file.

    Parameters
    ----------
    path
        Delimited text, a workbook, or a SAS, Stata, SPSS or parquet file. The content tells
        which, and not the name.
    columns
        The names to look for, whatever their letter case and spacing in the file. They identify
        the sheet, the header row and the separator.
    encoding
        Needed unless the file records it, or is UTF-8, UTF-16 with a byte-order mark, or
        Windows-1252.
    optional
        Further columns, such as identifiers, to read as plain text if the file has them.

    Returns
    -------
    DataFrame
        The columns under the names asked for, as numbers, booleans, dates or levels, indexed by
        each row's line or number. ``attrs`` names the "encoding" or the "sheet" that was found.

    Raises
    ------
    DataError
        If the file cannot be read, or can be read in more than one way.
    FormulaError
        If the file lacks one of the columns.
    """
    path, columns = Path(path), list(dict.fromkeys(columns))
    raw, encoding = _read_bytes(path), _known_encoding(encoding)
    kind = next((kind for kind, (start, _) in _FORMATS.items() if re.match(start, raw)), None)
    if kind is None:
        raw, encoding = to_utf8(path, raw, encoding)
        table = read_delimited(find_layout(plain_lines(path, raw), columns, optional))
        table.attrs["encoding"] = encoding
    elif kind == "workbook":
        with _reading(path, kind):
            texts = sheet_texts(raw)
        sheet, layout = choose_sheet(texts, columns, optional)
        table = read_delimited(layout)
        table.attrs["sheet"] = sheet
    else:
        table = _read_typed(path, kind, raw, columns, optional, encoding)
    return table


def _read_bytes(path: Path) -> bytes:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read '{path}': {error.strerror}.") from None
    for signature, advice in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise DataError(f"'{path}' is {advice}.")
    return raw


def _known_encoding(encoding: str | None) -> str | None:
    try:
        return codecs.lookup(encoding).name if encoding else None
    except LookupError:
        raise DataError(
            f"Unknown encoding '{encoding}'. Give --encoding a name such as utf-8 or cp1250."
        ) from None


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """Say in the user's terms why a format's library failed."""
    called = _FORMATS[kind][1]
    try:
        yield
    except (DataError, FormulaError, MemoryError):
        raise
    except ImportError as error:
        raise DataError(
            f"'{path}' is {called}, which needs {error.name or 'another library'}: "
            "pip install 'survcpm[files]'."
        ) from None
    except BaseException as error:  # Damage brings errors of every type, and Rust's panics too.
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        detail = " ".join(str(error).split())[:200].rstrip(".")
        fix = "Copy or export it again"
        if kind == "workbook":
            fix += ", with no password. If it is a zip archive, unpack it first"
        elif re.search("encoding|codec", detail):
            fix = "Name its encoding with --encoding, or export it again"
        raise DataError(
            f"'{path}' starts as {called}, but cannot be read ({detail}). {fix}."
        ) from None


def _read_typed(
    path: Path,
    kind: str,
    raw: bytes,
    columns: list[str],
    optional: Sequence[str],
    encoding: str | None,
) -> pd.DataFrame:
    choose = partial(find_columns, columns=columns, optional=optional)
    with _reading(path, kind):
        if kind == "parquet":
            stored = read_parquet(raw, choose)
        else:
            # A transport file records no encoding. Latin-1 keeps its bytes, to be decoded below.
            stored = read_readstat(kind, raw, choose, "iso-8859-1" if kind == "xport" else encoding)
    attrs = {"encoding": _decode_in_place(path, stored, encoding)} if kind == "xport" else {}
    rows = pd.RangeIndex(1, max(map(len, stored.values()), default=0) + 1, name="row")
    if rows.empty:
        raise DataError(f"'{path}' has no rows of data. Export the table again.")
    for name, column in stored.items():
        column.index = rows
        if name not in columns:
            stored[name] = read_texts(name, column.astype(object).map(_spell, na_action="ignore"))
        elif _holds_text(column):
            stored[name] = read_cells(name, column, None, trust_points=True)
    table = pd.DataFrame(stored, copy=False)
    table.attrs |= attrs
    return table


def _holds_text(column: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(column) == "string"


def _spell(value: object) -> str:
    return str(number_label(value) if isinstance(value, float) else value)


def _decode_in_place(path: Path, stored: Columns, encoding: str | None) -> str:
    names = [name for name, column in stored.items() if _holds_text(column)]
    cells = list({cell: None for name in names for cell in stored[name].dropna().unique()})
    text, encoding = to_utf8(path, "\0".join([*cells, ""]).encode("latin-1"), encoding)
    decoded = dict(zip(cells, text.decode().split("\0"), strict=False))
    for name in names:
        stored[name] = stored[name].map(decoded)
    return encoding
