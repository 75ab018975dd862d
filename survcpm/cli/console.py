"""What every command shares: results on stdout, and warnings and errors as lines on stderr."""

import io
import re
import sys
import warnings
from typing import Any

import click

from survcpm.errors import ConvergenceError, DroppedRowsWarning, InfiniteEstimateWarning

# A terminal would obey these if they came in a file's labels.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NAMED_ROWS = re.compile(r"(\d (?:row(s?))) \((?=\d)")


class BadInput(click.ClickException):
    exit_code = 2


def say(result: object, *, err: bool = False) -> None:
    click.echo(_CONTROL.sub(_escaped, str(result)), err=err)


def _escaped(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def _with_lines(message: object) -> str:
    """The rows of a file are labelled by their lines, so say that these are what is listed."""
    return _CONTROL.sub(_escaped, _NAMED_ROWS.sub(r"\1 (line\2 ", str(message)))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    say(f"Warning: {_with_lines(message)}", err=True)


class PlainGroup(click.Group):
    """Commands that end with one message, not a traceback, when the input is at fault."""

    def main(self, *args: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            for category in (DroppedRowsWarning, InfiniteEstimateWarning):
                warnings.simplefilter("default", category)
            try:
                return super().invoke(ctx)
            except ValueError as error:
                raise BadInput(_with_lines(error)) from None
            except ConvergenceError as error:
                raise click.ClickException(str(error)) from None
            except MemoryError:
                raise click.ClickException("The analysis ran out of memory.") from None
