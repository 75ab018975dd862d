"""The table that a command reads."""

from collections.abc import Sequence
from pathlib import Path

import click
import pandas as pd

from survcpm.errors import FormulaError
from survcpm.inputs.evaluation import filter_columns, rows_where, with_quoting_hint
from survcpm.inputs.files import read_table

where_option = click.option(
    "--where",
    metavar="EXPR",
    multiple=True,
    help="Use only the rows in which this holds, such as \"PARAMCD == 'OS'\". May be repeated.",
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    help="Needed unless the file is UTF-8, UTF-16 with a byte-order mark, or Windows-1252. "
    "utf-8 also reads a byte-order mark.",
)


def read_rows(
    file: Path, columns: Sequence[str], where: Sequence[str], encoding: str | None
) -> pd.DataFrame:
    filtered = [name for condition in where for name in filter_columns(condition)]
    try:
        table = read_table(file, [*columns, *filtered], encoding=encoding)
    except FormulaError as error:
        raise with_quoting_hint(error, where) from None
    return rows_where(table, where)
