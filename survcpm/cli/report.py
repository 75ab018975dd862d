"""``survcpm report``: from a trial's data file to its time-to-event report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from survcpm.cli.console import say
from survcpm.cli.reading import encoding_option, sheet_option, where_option

_Command = Callable[..., None]
_UNITS = click.Choice(["days", "weeks", "months", "years"], case_sensitive=False)
_PATH = click.Path(path_type=Path)


def _joined(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str:
    return ",".join(values)


def _list_option(name: str, metavar: str, text: str) -> Callable[[_Command], _Command]:
    """A list with commas. Given twice, it adds to the list, and does not replace it."""
    return click.option(name, metavar=metavar, multiple=True, callback=_joined, help=text)


@click.command()
@click.argument("file", type=_PATH)
@click.option("--arm", required=True, metavar="COL", help="The column of treatment arms.")
@click.option("--reference", required=True, metavar="LEVEL", help="The arm to compare with.")
@click.option(
    "--time",
    default="AVAL",
    show_default=True,
    metavar="COL",
    help='A column, or a difference of dates such as "ADT - STARTDT + 1".',
)
@click.option(
    "--event",
    default="CNSR == 0",
    show_default=True,
    metavar="EXPR",
    help="A 0/1 column, or the condition under which a row is an event.",
)
@click.option("--competing", metavar="EXPR", help="The condition for a competing event.")
@click.option("--param", metavar="PARAMCD", help="The endpoint, if the file has several.")
@where_option
@click.option("--subject", metavar="COL", help="The patients' identifier; by default USUBJID.")
@_list_option("--strata", "A,B", "The stratification factors.")
@_list_option("--covariates", "A,B", "What the adjusted models allow for; C(x) for codes.")
@_list_option("--subgroups", "A,B", 'Columns, or comparisons such as "AGE >= 65".')
@_list_option("--landmarks", "T,T", "The times of the event-free rates; by default round times.")
@click.option(
    "--tau",
    type=float,
    metavar="T",
    help="The end of the restricted mean; by default the shortest of the arms' longest times.",
)
@click.option("--unit", type=_UNITS, help="The unit of the report, its landmarks and tau.")
@click.option("--time-unit", type=_UNITS, help="The unit of --time, if the file does not give it.")
@click.option(
    "--convention",
    type=click.Choice(["r", "sas"], case_sensitive=False),
    default="r",
    show_default=True,
    help="r: Efron's ties and log limits. sas: Breslow's, log-log limits and SAS's percentiles.",
)
@click.option("--alpha", default=0.05, show_default=True, metavar="A", help="Limits cover 1 - A.")
@click.option("--title", help="The heading of the report.")
@encoding_option
@sheet_option
@click.option("--out", required=True, type=_PATH, help="The report: .html, or .docx for Word.")
@click.option("--results", type=_PATH, help="A .csv file for every number, unrounded.")
def report(file: Path, out: Path, results: Path | None, **options: Any) -> None:
    """Write the time-to-event report of a trial.

    \b
    survcpm report adtte.csv --arm TRTP --reference Placebo --out report.html
    """
    from survcpm.report.assemble import PAGE_SUFFIXES, check_outputs, trial_report

    tables = [results] if results else []
    check_outputs([out], [file], PAGE_SUFFIXES)
    check_outputs(tables, [file], [".csv"])
    made = trial_report(file, **options)
    made.save(out, *tables)
    say(f"{made}\nWrote {' and '.join(map(str, [out, *tables]))}")
