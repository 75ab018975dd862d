"""A frame and the names of its special columns, to the sample that the native models fit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats
from survcpm.errors import FormulaError
from survcpm.inputs.design import build_design
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.formula import parse_formula
from survcpm.inputs.groups import Groups
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.sample import Sample
from survcpm.inputs.syntax import column_expression
from survcpm.inputs.tables import open_table
from survcpm.inputs.timeline import same_value
from survcpm.lifelines.checks import are_whole, as_events, as_numbers, rows_of
from survcpm.lifelines.regression.terms import Terms, column, complete_column, native_name


@dataclass(frozen=True)
class Roles:
    """The columns that are not covariates. With interval censoring, `duration` is the lower end."""

    duration: Hashable
    event: Hashable = None
    entry: Hashable = None
    weights: Hashable = None
    cluster: Hashable = None
    upper: Hashable = None
    censoring: Literal["right", "left", "interval"] = "right"

    @property
    def used(self) -> list[Hashable]:
        named = (self.duration, self.event, self.entry, self.weights, self.cluster, self.upper)
        return [label for label in named if label is not None]

    def refuse_as_covariates(self, labels: Sequence[Hashable]) -> None:
        """Only (start, stop] rows can hold a term that changes with time."""
        outcome = (self.event, self.upper, self.duration if self.entry is None else None)
        if own := [label for label in labels if label is not None and label in outcome]:
            raise FormulaError(
                f"Column {own[0]!r} is part of the outcome, so it cannot be a covariate. For an "
                "effect that changes with time, use utils.to_episodic_format and "
                "CoxTimeVaryingFitter."
            )

    def read(self, df: Any, *, positive: bool = False) -> "Observed":
        """Check the outcome and weights. `positive` refuses times that have no logarithm."""
        if not isinstance(df, pd.DataFrame):
            raise TypeError(f"df must be a pandas DataFrame, not {type(df).__name__}.")
        if self.duration is None:
            raise TypeError("duration_col cannot be None: name the column of times.")
        if not len(df):
            raise ValueError("The DataFrame has no rows.")
        time, upper = _numbers(df, self.duration), None
        flags = None if self.event is None else column(df, self.event)
        event = as_events(flags, f"Column {self.event!r}", len(df))
        if self.censoring == "interval":
            upper = _numbers(df, self.upper, inf=True)
            _refuse(df, upper < time, "upper_bound < lower_bound", "Correct or swap the bounds.")
            if flags is not None:
                _refuse(
                    df,
                    event != (time == upper),
                    "the event flag does not say whether lower_bound == upper_bound",
                    "It must be 1 just for times that were seen exactly; or leave out event_col.",
                )
            event = time == upper
        last = time if upper is None else upper
        if positive:
            fix = "This model takes logarithms of times: correct or drop these rows."
            _refuse(df, (time < 0) | (last <= 0), "a duration is non-positive", fix)
        entry = None if self.entry is None else _numbers(df, self.entry)
        if entry is not None:
            late = (entry >= last) | same_value(entry, last)
            _refuse(df, late, "entry >= duration", "They are never at risk: correct or drop them.")
        weights = None if self.weights is None else _numbers(df, self.weights)
        if weights is not None:
            _refuse(df, weights <= 0, "the weight is not above 0", "Weights must be positive.")
        return Observed(self, df.index, time, event, upper, entry, weights)


@dataclass(frozen=True, eq=False)
class Observed:
    """Our own copies of those columns, in the frame's order."""

    roles: Roles
    index: pd.Index
    time: Floats
    event: Bools
    upper: Floats | None
    entry: Floats | None
    weights: Floats | None

    @property
    def counts(self) -> Floats:
        return np.ones(len(self.time)) if self.weights is None else self.weights

    @property
    def is_one_sided(self) -> bool:
        """Whether no row has an upper bound, or none has a lower one beyond its entry."""
        if self.upper is None or self.event.any():
            return not self.event.any()
        start = 0.0 if self.entry is None else self.entry
        return bool(np.isinf(self.upper).all() or (self.time <= start).all())

    def equals(self, other: "Observed") -> bool:
        return self.index.equals(other.index) and all(
            np.array_equal(getattr(self, name), getattr(other, name))
            for name in ("time", "event", "upper", "entry", "weights")
        )

    def until(self, end: float, df: pd.DataFrame) -> tuple[pd.DataFrame, "Observed"]:
        """The rows that have entered by `end`, censored there."""
        kept = np.ones(len(df), dtype=bool) if self.entry is None else self.entry < end
        return df[kept], replace(
            self,
            index=self.index[kept],
            time=np.minimum(self.time, end)[kept],
            event=(self.event & (self.time <= end))[kept],
            entry=None if self.entry is None else self.entry[kept],
            weights=None if self.weights is None else self.weights[kept],
        )

    def outcome(self) -> Outcome:
        roles = self.roles
        time, event, entry, upper = (
            column_expression(native_name(label)).text
            for label in (roles.duration, roles.event, roles.entry, roles.upper)
        )
        name, event = str(roles.duration), "True" if roles.event is None else event
        entry = "" if roles.entry is None else f", entry={entry}"
        if roles.censoring == "right":
            text = f"Surv({time}, {event}{entry})"
            return Outcome("survival", text, name, self.time, self.event, None, self.entry)
        if self.upper is None:
            low, high = np.where(self.event, self.time, 0.0), self.time
            text = f"Interval({time} * {event}, {time}{entry})"
        else:
            low, high, text = self.time, self.upper, f"Interval({time}, {upper}{entry})"
        if self.entry is not None:
            low = np.maximum(low, self.entry)
        return Outcome("interval", text, name, low, self.event, high, self.entry)

    def sample(self, terms: Terms, table: dict[str, Any], clusters: Groups | None) -> Sample:
        """The native reader is passed by for the outcome: lifelines allows negative times."""
        outcome, weights = self.outcome(), self.weights
        formula = parse_formula(f"{outcome.text} ~ {terms.right_side}")
        scope = Scope(open_table(table or {"": self.time}))
        scope.labels = self.index
        with np.errstate(all="ignore"):
            for expression in formula.right:
                scope.evaluate(expression)
            scope.keep(None)
            design, strata = build_design(scope, formula, None)
        return Sample(
            formula=formula.text,
            outcome=outcome,
            design=design,
            weights=weights,
            weights_name=None if weights is None else str(self.roles.weights),
            whole_weights=are_whole(weights),
            clusters=clusters,
            strata=strata,
            groups=None,
            labels=self.index,
            dropped=self.index[:0],
            n_zero_weight=0,
        )


def read_clusters(df: pd.DataFrame, label: Hashable) -> Groups | None:
    if label is None:
        return None
    codes, values = pd.factorize(complete_column(df, label))
    if len(values) < 2:
        raise ValueError(f"Column {label!r} has one value, and robust errors need many clusters.")
    return Groups(str(label), codes, tuple(values.tolist()))


def _numbers(df: pd.DataFrame, label: Hashable, inf: bool = False) -> Floats:
    return as_numbers(column(df, label), f"Column {label!r}", inf=inf)


def _refuse(df: pd.DataFrame, flagged: Bools, fault: str, fix: str) -> None:
    if flagged.any():
        raise ValueError(f"In {rows_of(df, flagged)}, {fault}. {fix}")
