"""Read the columns that an analysis needs from a data file of any format."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from survcpm.errors import DataError
from survcpm.inputs.files.delimited import read_delimited
from survcpm.inputs.files.formats import explaining_failure, open_file
from survcpm.inputs.files.layout import find_layout
from survcpm.inputs.files.sheets import choose_sheet, sheet_texts
from survcpm.inputs.files.text import known_encoding, plain_lines, to_utf8
from survcpm.inputs.files.typed import read_typed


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
    sheet
        A workbook's sheet, which may be hidden. Needed if several visible ones have the columns.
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
    (raw, kind), encoding = open_file(path), known_encoding(encoding)
    if sheet is not None and kind != "workbook":
        raise DataError(f"'{path}' is not a workbook, so it has no sheets. Leave out --sheet.")
    if kind == "text":
        raw, encoding = to_utf8(path, raw, encoding)
        table = read_delimited(find_layout(plain_lines(path, raw), columns, optional))
        table.attrs["encoding"] = encoding
    elif kind == "workbook":
        with explaining_failure(path, kind):
            texts = sheet_texts(raw, sheet)
        sheet, layout = choose_sheet(texts, columns, optional)
        table = read_delimited(layout)
        table.attrs["sheet"] = sheet
    else:
        table = read_typed(path, kind, raw, columns, optional, encoding)
    return table
