"""What a result remembers of its sample: names and counts, but nothing of the user's table."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats
from survcpm.errors import DataError
from survcpm.inputs.messages import name_values
from survcpm.inputs.outcome import OutcomeKind
from survcpm.inputs.sample import Sample
from survcpm.inputs.timeline import count_passed, same_value


@dataclass(frozen=True, eq=False)
class Description:
    """The fields are those of `Sample` and its `Outcome`, but for the counts.

    Attributes
    ----------
    n_events
        The rows whose outcome is not right-censored.
    total_weight, event_weight
        The same two counts, weighted.
    cause, n_competing
        For a model of one cause's incidence: the cause in words, and the rows that end in another.
    """

    formula: str
    kind: OutcomeKind
    outcome_text: str
    outcome_name: str
    levels: tuple[object, ...] | None
    has_entry: bool
    labels: pd.Index
    dropped: pd.Index
    n_zero_weight: int
    n_events: int
    n_exact: int
    weights_name: str | None
    total_weight: float
    event_weight: float
    cause: str | None = None
    n_competing: int = 0

    @classmethod
    def of(cls, sample: Sample) -> "Description":
        outcome, weights = sample.outcome, sample.weights
        events = outcome.exact if outcome.high is None else outcome.high < np.inf
        n_events = int(np.count_nonzero(events))
        return cls(
            sample.formula,
            outcome.kind,
            outcome.text,
            outcome.name,
            outcome.levels,
            outcome.entry is not None,
            sample.labels,
            sample.dropped,
            sample.n_zero_weight,
            n_events,
            n_events if outcome.high is None else int(np.count_nonzero(outcome.exact)),
            sample.weights_name,
            float(len(events) if weights is None else weights.sum()),
            float(n_events if weights is None else weights.sum(where=events)),
        )

    def of_cause(self, name: str, ends_in_it: Bools) -> "Description":
        """Of these events of any cause, count the flagged rows' apart from the competing ones."""
        count = int(np.count_nonzero(ends_in_it))
        return replace(self, cause=name, n_events=count, n_competing=self.n_events - count)

    @property
    def nobs(self) -> int:
        return len(self.labels)

    def to_axis(self, values: Any) -> Floats:
        """Read one value of the outcome, or a list: numbers, timedeltas as days, or levels."""
        if self.levels is None:
            return to_numbers(values, f"A value of {self.outcome_name!r}")
        listed = [values] if np.ndim(values) == 0 else list(values)
        places = np.array([self._place(value) for value in listed], dtype=float)
        if unknown := [
            value for value, place in zip(listed, places, strict=True) if np.isnan(place)
        ]:
            raise DataError(
                f"{name_values(unknown)} is not a level of {self.outcome_name!r}. "
                f"The levels are {name_values(self.levels, 12)}."
            )
        return places

    def in_order(self, values: Any) -> tuple[Floats, Any]:
        """The values on the axis, increasing, and as they are to be shown."""
        at = self.to_axis(values)
        if self.levels is None:
            at.sort()
            return at, at
        order = np.argsort(at, kind="stable")
        shown = pd.Series([values] if np.ndim(values) == 0 else list(values)).to_numpy()
        return at[order], shown[order]

    @cached_property
    def _places(self) -> dict[object, int]:
        return {level: place for place, level in enumerate(self.levels or ())}

    def _place(self, value: Any) -> float:
        """A level's position. Among levels that are increasing numbers, any number has one."""
        if value in self._places:
            return self._places[value]
        numbers = [level for level in self._places if isinstance(level, float | int)]
        if not isinstance(value, Real) or np.isnan(float(value)) or not numbers:
            return np.nan
        if any(a >= b for a, b in pairwise(numbers)):
            return np.nan
        under = int(count_passed(np.array(numbers, dtype=float), np.array([value], dtype=float))[0])
        if not under:
            return self._places[numbers[0]] - 0.5
        return self._places[numbers[under - 1]] + 0.5 * (
            not same_value(numbers[under - 1], float(value))
        )

    def from_axis(self, values: Floats) -> Any:
        """Show values of the outcome: a level by its label."""
        if self.levels is None:
            return values
        labels = np.array([*self.levels, np.nan], dtype=object)
        found = labels[np.where(np.isfinite(values), values, -1).astype(int)]
        return pd.Series(found).infer_objects().to_numpy()


def to_numbers(values: Any, subject: str) -> Floats:
    """One number or a list of them, as our own flat array; a timedelta counts days."""
    array = np.array(values, ndmin=1)
    if array.dtype.kind in "mO" and pd.api.types.infer_dtype(array).startswith("timedelta"):
        array = np.asarray(pd.to_timedelta(array.ravel()) / pd.Timedelta(days=1))
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError
        numbers = array.astype(float, copy=False).ravel()
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if np.count_nonzero(np.isnan(numbers)):
        raise DataError(f"{subject} must be a number or a list of numbers, none of them missing.")
    return numbers
