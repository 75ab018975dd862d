"""A delimited text as lines, and single rows of it as cells."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from survcpm.errors import DataError

_BLOCK = 2**18


@dataclass(frozen=True)
class Row:
    """The cells on lines[start:stop]; a quoted cell may hold line breaks."""

    cells: list[str]
    start: int
    stop: int


class Lines:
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


def row_reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def read_row(lines: Lines, start: int, separator: str) -> Row:
    """Read one row. Its `stop` lies past the last line if a quotation mark is never closed."""
    source = (lines[i] if i < len(lines) else "" for i in range(start, len(lines) + 1))
    reader = row_reader(source, separator)
    try:
        cells = next(reader)
    except csv.Error:  # The cell has outgrown the csv module's limit.
        return Row([], start, len(lines) + 1)
    return Row([cell.strip() for cell in cells], start, start + reader.line_num)


def unclosed_quote(row: Row) -> DataError:
    return DataError(
        f'A quotation mark (") on line {row.start + 1} is not closed. Remove it or, if the file '
        "was cut off, export it again."
    )
