"""Write each sheet of a workbook as CSV, so that one set of rules finds and reads its table."""

import csv
import datetime
import io
import math
from collections.abc import Sequence
from typing import Any

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.files.layout import Layout, find_layout
from survcpm.inputs.files.names import fold_name
from survcpm.inputs.messages import name_values, suggest

MAX_CELLS = 25_000_000


def sheet_texts(raw: bytes, wanted: str | None) -> dict[str, bytes]:
    """The sheets that may hold the table, by name. Line n of a text is the sheet's row n."""
    import python_calamine as calamine

    book, texts = calamine.CalamineWorkbook.from_filelike(io.BytesIO(raw)), {}
    # OpenDocument says what it is at the start, and the library cannot read its merged cells.
    knows_merges = b"opendocument" not in raw[:100]
    visible = {
        about.name: about.visible == calamine.SheetVisibleEnum.Visible
        for about in book.sheets_metadata
        if about.typ == calamine.SheetTypeEnum.WorkSheet
    }
    for name in filter(visible.get, visible) if wanted is None else _named(wanted, list(visible)):
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
        except calamine.CalamineError as error:
            if "Cell limit" in str(error):  # The library's own, which is above ours.
                raise _too_large(name) from None
            raise
        if math.prod(last + 1 for last in sheet.end or ()) > MAX_CELLS:
            raise _too_large(name)
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = [list(map(_spell, row)) for row in cells]
        if not any(map(any, rows)):
            if wanted is not None:
                raise DataError(f"Sheet {name!r} is empty. Name another with --sheet.")
            continue
        # A value merged down a column shows in each of those rows, but is stored in the first.
        for (top, left), (bottom, right) in sheet.merged_cell_ranges if knows_merges else ():
            for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else ():
                row[left] = rows[top][left]
        _shorten_footnotes(rows)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        texts[name] = text.getvalue().encode(errors="replace")
    return texts


def _named(wanted: str, names: list[str]) -> list[str]:
    alike = [name for name in names if fold_name(name) == fold_name(wanted)]
    if not alike:
        raise DataError(
            f"The workbook has no sheet {wanted!r}.{suggest(wanted, names)} Its sheets are "
            f"{name_values(names, 12)}."
        )
    return [wanted] if wanted in names else alike


def _too_large(name: str) -> DataError:
    return DataError(
        f"Sheet {name!r} spans more than {MAX_CELLS:,} cells, which is the limit. Delete any stray "
        "cell far from the table, name another sheet with --sheet, or save the table as CSV."
    )


def _spell(cell: Any) -> str:
    if isinstance(cell, str):
        return " ".join(cell.replace("\0", "").split())
    if isinstance(cell, datetime.timedelta):
        cell /= datetime.timedelta(days=1)
    if not isinstance(cell, float):
        return str(getattr(cell, "value", cell))  # An error cell's value is such as "#DIV/0!".
    text = repr(cell).removesuffix(".0")
    # With a fourth decimal, the point cannot pass for a thousands separator.
    return text + "0" if text[-4:-3] == "." else text


def _shorten_footnotes(rows: list[list[str]]) -> None:
    """A sentence alone in a row under the table is one field, as it would be if typed."""
    for row in reversed(rows):
        filled = [cell for cell in row if cell]
        if len(row) == 1 or len(filled) > 1 or (filled and " " not in filled[0]):
            break
        row[:] = filled


def choose_sheet(
    texts: dict[str, bytes], columns: list[str], optional: Sequence[str]
) -> tuple[str, Layout]:
    """Find the one sheet that has all the columns."""
    found: dict[str, Layout | DataError] = {}
    lacking: dict[str, FormulaError] = {}
    for name, text in texts.items():
        try:
            found[name] = find_layout(text, columns, optional, separators=",")
        except FormulaError as error:
            lacking[name] = error
        except DataError as error:
            found[name] = error
    if not texts:
        raise DataError("The workbook has no visible sheet with data. Save the table again.")
    if not found:
        sought = [name.lower().encode() for name in columns]
        best = max(texts, key=lambda name: sum(map(texts[name].lower().__contains__, sought)))
        raise FormulaError(f"Sheet {best!r} (of {name_values(list(texts), 12)}): {lacking[best]}")
    if len(found) > 1:
        raise DataError(
            f"The sheets {name_values(list(found), 12)} each have the columns sought. Name one "
            "with --sheet."
        )
    ((name, layout),) = found.items()
    if isinstance(layout, DataError):
        raise DataError(f"Sheet {name!r}: {layout}")
    return name, layout
