"""The ``survcpm`` command: arguments in, messages out.

A command imports what it needs when it runs, so that the others, and ``--help``, do not wait.
"""

import gc
import os

import click

from survcpm import __version__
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
@click.version_option(__version__)
def main() -> None:
    """Survival analysis and ordinal regression from one model."""


def run() -> None:
    """Run `main` as a process of its own, most of whose life goes on imports."""
    # Idle BLAS threads otherwise spin for 2^28 cycles, from the moment that NumPy is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Imports make some 100,000 objects that never become garbage, so searching them is wasted.
    gc.set_threshold(200_000)
    try:
        main(prog_name="survcpm")
    finally:
        gc.freeze()  # Python would search them once more as it exits.
