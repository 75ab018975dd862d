"""The error and warning classes."""

import sys
import warnings
from types import FrameType


class DataError(ValueError):
    """The data cannot mean one thing. The message names the column, the rows and the fix."""


class FormulaError(ValueError):
    """The formula cannot be read, or names a column or function that does not exist."""


class ConvergenceError(RuntimeError):
    """The maximum of the likelihood was not found."""


class UndeterminedError(DataError, ConvergenceError):
    """The likelihood has no maximum, for a reason in the data that the message names."""


class DroppedRowsWarning(UserWarning):
    """Rows with missing values were left out."""


class InfiniteEstimateWarning(UserWarning):
    """A coefficient has no finite estimate."""


class ResamplingWarning(UserWarning):
    """Some resamples gave no finite estimate."""


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the user's line, however deep in the package we are."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("survcpm."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
