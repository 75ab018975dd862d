"""Text files, workbooks and XPT files. One that is not spoilt must give its table back."""

import csv
import datetime
import io
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inputs.files import read_table

LEVELS = ["A", "Drug 10 mg", "São Paulo", "a, b", "x;y", 'say "no"', "None", "=A1", "<65", None]
WORDS = """1.5 1,5 1,234 1.234,5 1'000 1e999 inf NA . .A - #N/A #DIV/0! <5 5% TRUE é ١٢ ² = " time
    2020-01-31 31/01/2020 01/02/03 0001-01-01 9999-12-31 31JAN2020 12:30 2020-02-30 Total
    2020-01-31T10:00:00+02:00"""
TEXTS = [*WORDS.split(), "", " ", "9" * 30, "a\nb", "# note"]
CELLS = [
    *TEXTS,
    *[True, 1e308, -0.0, 10**18, 5e-324, datetime.time(12), datetime.timedelta(hours=36)],
    *[datetime.date(1900, 1, 1), datetime.date(2024, 5, 1), datetime.datetime(9999, 12, 31, 1)],
]
SAS_FORMATS = ["DATE9.", "DATETIME20.", "TIME8.", "BEST12.", "$CHAR5.", "8.2"]


@dataclass(frozen=True)
class File:
    """`rows` holds each true id, time and arm, or is None if the file was spoilt."""

    rows: list | None
    content: bytes = field(repr=False)
    written: object


def random_rows(rng):
    digits, size = rng.choice([0, 1, 2, 4, 9, 17]), rng.choice([1, 30, 5000])
    rows = [
        [
            f"{i:03}",
            rng.choice([round(rng.random() * size, digits)] * 9 + [None]),
            rng.choice(LEVELS),
        ]
        for i in range(rng.choice([0, 1, 2, 5, 12, 12, 230]))
    ]
    return [["first", 0.5, "B"], *rows]


def dressed(rows, rng, strays):
    """The rows as someone might lay them out, with some cells replaced by `strays`."""
    header = rng.choice([["id", "time", "arm"], ["ID", " Time ", "ARM"]])
    order = rng.sample(range(3), 3)
    lines = [[row[j] for j in order] for row in [header, *rows]]
    for _ in range(rng.randint(1, 4) if strays else 0):
        rng.choice(lines[1:])[rng.randrange(3)] = rng.choice(strays)
    if strays and rng.random() < 0.3:
        few = rng.sample(strays, 2)
        for line in lines[1:]:
            line[order.index(1)] = rng.choice(few)
    for _ in range(rng.choice([0, 0, 2])):
        lines.insert(rng.randint(1, len(lines)), rng.choice([[], [None] * 3, lines[0]]))
    above = rng.choice([[], [], [["A title"], []], [["Trial 7", None, "Cut-off: May"]]])
    return [*above, *lines, *rng.choice([[], [], [[], ["Source: the registry"]]])]


def as_text(rows, rng, spoil):
    separator, mark = rng.choice([",.", ",.", ";,", ";.", "\t.", "\t,", "|.", ",,"])
    lines = [
        [repr(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in line]
        for line in dressed(rows, rng, TEXTS * spoil)
    ]
    text = io.StringIO()
    quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows(lines)
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return text.getvalue().encode(encoding, "replace"), (encoding, text.getvalue())


def as_workbook(rows, rng, spoil):
    book, file = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet("Data") if rng.random() < 0.5 else book.active
    margin, lines = [None] * rng.choice([0, 0, 2]), dressed(rows, rng, CELLS * spoil)
    for line in lines:
        sheet.append(margin + line)
    for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    if spoil and rng.random() < 0.3:
        sheet.merge_cells(rng.choice(["A1:C1", "B2:B4", "A2:C3", "C3:C400", "H2:H3"]))
    book.save(file)
    return file.getvalue(), lines


def as_transport(rows, rng, spoil):
    table = pd.DataFrame(rows, columns=["ID", "TIME", "ARM"]).fillna({"ARM": ""})
    formats = {}
    if spoil:
        table.loc[rng.randrange(len(rows)), "TIME"] = rng.choice([1e70, -1e12, 1e-70, -0.0, 2e9])
        formats = {rng.choice(list(table)): rng.choice(SAS_FORMATS)}
        if rng.random() < 0.5:
            table[rng.choice(list(table))] = rng.choices(rng.sample(TEXTS, 3), k=len(rows))
    with tempfile.TemporaryDirectory() as folder:
        path, version = Path(folder, "data"), rng.choice([5, 8])
        pyreadstat.write_xport(table, path, file_format_version=version, variable_format=formats)
        return path.read_bytes(), (formats, table.to_numpy().tolist())


def make_file(write, rng):
    rows, spoil, damage = random_rows(rng), rng.random() < 0.4, rng.random() < 0.3
    content, written = write(rows, rng, spoil)
    if damage:
        start = rng.randrange(len(content))
        noise = rng.choice([rng.randbytes(rng.randint(1, 3)), b'"', b"\n", b"\0", b"9"])
        content = content[:start] + rng.choice([b"", *[noise + content[start + len(noise) :]] * 4])
    return File(None if spoil or damage else rows, content, written)


def read_file(file):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        path.write_bytes(file.content)
        try:
            table = read_table(path, ["time", "arm"], optional=["id"])
        except (sc.DataError, sc.FormulaError) as error:
            if file.rows is not None:
                raise AssertionError("A sound file was refused.") from error
            raise
    if file.rows is not None:
        ids, times, arms = zip(*file.rows, strict=True)
        assert table["id"].tolist() == list(ids)
        assert table["arm"].fillna("").tolist() == [arm or "" for arm in arms]
        # A workbook keeps 16 digits.
        assert_allclose(table["time"], np.array(times, float), rtol=1e-15)


TARGETS = {
    name: (partial(make_file, write), read_file)
    for name, write in {"text": as_text, "workbooks": as_workbook, "xpt": as_transport}.items()
}
