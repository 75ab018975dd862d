"""lifelines' errors and warnings, with the same names and base classes."""


class StatError(Exception):
    """The quantity asked for is not defined for these data or this model."""


class ProportionalHazardAssumptionError(Exception):
    """``check_assumptions(raise_on_fail=True)`` found a departure."""


class ConvergenceError(ValueError):
    """The likelihood has no maximum, or it was not found."""

    def __init__(self, msg: str, original_exception: object = "") -> None:
        super().__init__(f"{msg}{original_exception}")
        self.original_exception = original_exception


class ConvergenceWarning(RuntimeWarning):
    """A fit was returned, but some estimate is not finite or not reliable."""


class StatisticalWarning(RuntimeWarning):
    """A result rests on an assumption that the input does not seem to meet."""


class ApproximationWarning(RuntimeWarning):
    """A result is an approximation."""
