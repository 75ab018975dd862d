"""The ``survcpm`` command: arguments in, messages out."""

import click

from survcpm.cli.console import PlainGroup
from survcpm.cli.demo import demo
from survcpm.cli.fit import fit
from survcpm.cli.report import report
from survcpm.cli.validate import validate


@click.group(
    cls=PlainGroup,
    commands=[demo, fit, report, validate],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="survcpm")
def main() -> None:
    """Survival analysis and ordinal regression from one model."""
