"""Checked durations, and the native risk table laid out on lifelines' times."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats
from survcpm.errors import warn
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import make_timeline, same_value
from survcpm.lifelines.checks import (
    are_whole,
    as_events,
    as_numbers,
    as_weights,
    check_aligned,
    holds_integers,
    rows_of,
)
from survcpm.lifelines.exceptions import StatError, StatisticalWarning
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.results.frames import frame_of, index_of

COLUMNS = ("removed", "observed", "censored", "entrance", "at_risk")


@dataclass(frozen=True, eq=False)
class EventCounts:
    """Right-censored rows. Their `times` are every distinct time and entry, from an origin.

    Without entry times the origin is 0, or the least time if that is negative. With them it is
    the first entry, and only a row that ends at the origin is at risk at its own entry.
    """

    durations: Floats
    events: Bools
    entry: Floats | None = None
    weights: Floats | None = None
    integers: frozenset[str] = frozenset()

    @classmethod
    def read(cls, durations: Any, events: Any, entry: Any, weights: Any) -> "EventCounts":
        check_aligned(durations=durations, event_observed=events, entry=entry, weights=weights)
        times = as_numbers(durations, "durations")
        if not len(times):
            raise ValueError("durations is empty, so there is nothing to fit.")
        given = {"durations": durations, "entry": entry, "weights": weights}
        return cls(
            times,
            as_events(events, "event_observed", len(times)),
            read_entry(entry, times),
            as_weights(weights, "weights", len(times)),
            frozenset(name for name, values in given.items() if holds_integers(values)),
        )

    @cached_property
    def open_entry(self) -> Floats | None:
        """The entry times for the rule (entry, time], under which the origin is still at risk."""
        if self.entry is None or not same_value(self.durations.min(), origin := self.entry.min()):
            return self.entry
        return np.where(same_value(self.entry, origin), -np.inf, self.entry)

    @cached_property
    def table(self) -> RiskTable:
        outcome = Outcome("survival", "", "", self.durations, self.events, entry=self.open_entry)
        timeline = make_timeline(outcome)
        weights = None if self.weights is None else self.weights.take(timeline.order)
        return RiskTable.of(timeline, weights)

    @cached_property
    def unbroken(self) -> RiskTable:
        """The table for curves that go on past an empty risk set, where the native ones end."""
        return replace(self.table, timeline=replace(self.table.timeline, entry=None))

    @cached_property
    def times(self) -> Floats:
        return self.lay_out(self.table.timeline.values)

    def lay_out(self, values: Floats, origin: float = 0.0) -> Floats:
        """One value for each of the table's positions, as one for each of `times`."""
        first = self.table.timeline.values[0]
        if self.entry is None and first > 0:
            return np.concatenate([[origin], values])
        return values[1:] if first == -np.inf else values

    def refuse_unseen_events(self, source: Any) -> None:
        """An event at the moment of entry has no risk set to belong to."""
        if self.open_entry is None:
            return
        unseen = self.events & same_value(self.open_entry, self.durations)
        if unseen.any():
            raise ValueError(
                f"The event is at the time of entry in {rows_of(source, unseen)}, but a row is at "
                "risk only after its entry. Drop these rows, or move their entry a little earlier."
            )

    def check_gaps(self) -> None:
        """A risk set that empties and refills is an error early on, and later a warning."""
        if not self.table.gaps:
            return
        gap = self.table.timeline.values[self.table.gaps[0][0]]
        message = (
            f"Nobody who was at risk at {gap:g} remains so after it, yet others enter later, so "
            "the data do not determine the curve past it. Keep the rows that last beyond that "
            "time, to estimate survival given that, or use NelsonAalenFitter."
        )
        removed, _, _, _, at_risk = self.columns[:, : len(self.times) // 2]
        if (at_risk - removed <= 1e-12 * at_risk).any():
            raise StatError(f"There are too few early truncation times. {message}")
        warn(message, StatisticalWarning)

    @cached_property
    def columns(self) -> Floats:
        """The event table's `COLUMNS`, of shape (5, len(times))."""
        table, timeline = self.table, self.table.timeline
        result = np.zeros((len(COLUMNS), len(self.times)))
        removed, observed, censored, entrance, at_risk = result
        observed[:], censored[:] = self.lay_out(table.events), self.lay_out(table.censored)
        np.add(observed, censored, out=removed)
        if timeline.entry is None:
            np.cumsum(removed[::-1], out=at_risk[::-1])
            entrance[0] = at_risk[0]
        else:
            entered = np.bincount(timeline.entry, table.weights, len(table.events)).astype(float)
            entrance[:] = self.lay_out(entered)
            # Unlike the risk set, lifelines' column includes those who enter at this very time.
            at_risk[:] = self.lay_out(table.events + table.survivors) + entrance
            at_risk[0] = entrance[0] = entrance[0] + entered[: len(entered) - len(entrance)].sum()
        return result

    def frame(
        self, columns: Floats | None = None, names: Any = COLUMNS, index: Any = None
    ) -> pd.DataFrame:
        """The event table, or other counts at `times`; of integers unless weights are fractions."""
        counts: Any = self.columns if columns is None else columns
        counts = counts.astype(np.int64 if are_whole(self.weights) else float)
        index = self.index(self.times) if index is None else index
        return frame_of(index_of(tuple(names)), [counts], index)

    def index(self, times: Floats) -> pd.Index:
        """lifelines' times are floats, unless both the durations and the entries were integers."""
        whole = {"durations", "entry"} <= self.integers
        return pd.Index(times.astype(np.int64 if whole else float), name="event_at", copy=False)

    def as_given(self, name: str) -> Any:
        """A copy of "durations", "entry" or "weights", as integers if it came as such."""
        values = getattr(self, name)
        return None if values is None else values.astype(int if name in self.integers else float)


def read_entry(entry: Any, durations: Floats) -> Floats | None:
    """Entry times, of which none may follow its row's duration."""
    if entry is None:
        return None
    times = as_numbers(entry, "entry", len(durations))
    late = times > durations
    if late.any() and (late := late & ~same_value(times, durations)).any():
        raise ValueError(
            f"entry is after the duration in {rows_of(entry, late)}. Both count from the same "
            "origin: correct or drop these rows."
        )
    return times


def read_intervals(
    lower_bound: Any, upper_bound: Any, event_observed: Any, weights: Any, entry: Any
) -> tuple[Floats, Floats, Floats | None]:
    """The bounds and weights of interval-censored rows; equal bounds are an observed event."""
    check_aligned(
        lower_bound=lower_bound,
        upper_bound=upper_bound,
        event_observed=event_observed,
        weights=weights,
        entry=entry,
    )
    low = as_numbers(lower_bound, "lower_bound", inf=True)
    high = as_numbers(upper_bound, "upper_bound", len(low), inf=True)
    if not len(low):
        raise ValueError("lower_bound is empty, so there is nothing to fit.")
    if (wrong := (low > high) | (low == np.inf) | (high == -np.inf)).any():
        raise ValueError(
            f"No time lies from lower_bound to upper_bound in {rows_of(lower_bound, wrong)}. All "
            "upper_bound times must be greater than or equal to lower_bound times."
        )
    if event_observed is not None:
        wrong = as_events(event_observed, "event_observed", len(low)) != (low == high)
        if wrong.any():
            raise ValueError(
                "event_observed must be 1 exactly where lower_bound == upper_bound, which fails in "
                f"{rows_of(lower_bound, wrong)}. Leave it out: the bounds say all that is needed."
            )
    return low, high, as_weights(weights, "weights", len(low))
