"""``survcpm validate``: check this installation against R, lifelines and SciPy."""

from pathlib import Path

import click

from survcpm.cli.console import BadInput, say
from survcpm.inputs.saving import write_whole


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the evidence as a page, such as report.html.",
)
@click.option("--live/--no-live", default=True, help="Also run lifelines, if it is installed.")
def validate(out: Path | None, live: bool) -> None:
    """Check this installation against stored results from R, lifelines and SciPy.

    The exit status is 1 if any check fails.
    """
    from survcpm.selfcheck.cases import CASES
    from survcpm.selfcheck.page import render_page, verdict
    from survcpm.selfcheck.replay import replay
    from survcpm.selfcheck.stored import References

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"Cannot write '{out}': the report is a page, so end its name with .html.")
    references = References.load()
    outcomes = replay(CASES, references, live=live)
    failed = [outcome for outcome in outcomes if outcome.status == "fail"]
    for outcome in failed:
        say(f"FAIL {outcome.number}. {outcome.title}. {outcome.fault}")
    say("\n".join(verdict(outcomes)))
    if out:
        write_whole({out: render_page(outcomes, references).encode()})
        say(f"The report is {out}")
    if failed:
        raise SystemExit(1)
