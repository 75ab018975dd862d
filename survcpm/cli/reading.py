"""The options that say how to read a data file."""

import click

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
sheet_option = click.option(
    "--sheet", metavar="NAME", help="A workbook's sheet; needed only if several have the columns."
)
