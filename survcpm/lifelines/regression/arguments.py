"""The arguments of fits and predictions that are not columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.lifelines.checks import as_levels, as_numbers, not_offered


@dataclass(frozen=True)
class Options:
    """What every `fit` takes.

    Newton's method runs to the maximum, so starting values and step sizes change no result.
    """

    robust: bool
    show_progress: bool = False
    fit_options: Mapping[str, Any] | None = None
    intercept: bool = True

    def check(self) -> None:
        given = self.fit_options or {}
        if min(given.get("max_steps", 2), given.get("maxiter", 2)) < 2 or "bounds" in given:
            raise not_offered(
                "a fit that stops short of the maximum",
                "To hold coefficients fixed, use offset() in a formula of survcpm.cox or aft.",
            )


def read_times(times: Any) -> Floats:
    return as_numbers(times, "times", inf=True)


def read_given(conditional_after: Any, n_rows: int) -> Floats | None:
    """The time that each row has already survived; one number serves for all."""
    if conditional_after is None:
        return None
    given = as_numbers(
        conditional_after, "conditional_after", n_rows if np.ndim(conditional_after) else 1
    )
    return np.broadcast_to(given, n_rows)


def read_levels(p: Any, n_rows: int) -> Floats:
    """Levels of survival: one for all the rows, or one for each."""
    levels = as_levels(p, "p")
    if len(levels) not in (1, n_rows):
        raise ValueError(f"p has {len(levels):,} values. Give one level of survival.")
    return levels
