"""Evaluate and check the four kinds of outcome."""

import re

import numpy as np

from survcpm.arrays import Bools, Floats
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.columns import Column, any_or_none
from survcpm.inputs.comparisons import compare, find_levels
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.formula import LeftSide
from survcpm.inputs.groups import Groups, distinct_values, read_groups
from survcpm.inputs.messages import name_values
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.syntax import Expression
from survcpm.inputs.texts import fold, to_numbers
from survcpm.inputs.timeline import same_value
from survcpm.kernels import scans

_CENSORING_NAMES = frozenset(("cnsr", "censor", "censored", "is_censored"))
_MOST_CODES = 20
_EVENT_WORDS = re.compile(r"dead|death|died|deceased|event|yes|y|true")


def unknown_outcomes(scope: Scope, left: LeftSide) -> list[tuple[Expression, Bools]]:
    """List the parts of the outcome that are missing somewhere, with their rows."""
    found = []
    for role, part in left.parts.items():
        if (missing := scope.evaluate(part).missing) is not None and role not in ("low", "high"):
            found.append((part, missing))
    if left.kind == "interval":  # One open bound is censoring; two say nothing.
        low, high = left.parts["low"], left.parts["high"]
        open_below = _bound(scope, low, scope.evaluate(low), -np.inf) == -np.inf
        if open_below.any():
            open_above = _bound(scope, high, scope.evaluate(high), np.inf) == np.inf
            if (missing := any_or_none(open_below & open_above)) is not None:
                found += [(low, missing), (high, missing)]
    return found


def read_outcome(scope: Scope, left: LeftSide, nominal: bool = False) -> Outcome:
    """Read the outcome in the rows in use. If `nominal`, levels need no order."""
    if left.kind == "survival":
        return _survival(scope, left, _events(scope, left))
    if left.kind == "interval":
        return _interval(scope, left)
    return _assay(scope, left) if left.kind == "assay" else _observed(scope, left, nominal)


def read_causes(scope: Scope, left: LeftSide, censored: object) -> tuple[Outcome, Groups]:
    """Read Surv(time, cause), in which every code but `censored` is an event."""
    if left.kind != "survival":
        raise FormulaError(f"Competing risks need Surv(time, cause) on the left, not {left.text}.")
    cause = left.parts["event"]
    column = scope.kept(cause)
    causes = read_groups(scope, cause, column)
    place = find_levels(causes.labels, [censored])[0]
    declared = column.declared and censored in (column.levels or ())
    has_text = any(isinstance(label, str) for label in (censored, *causes.labels))
    if place < 0 and has_text and not declared:
        raise DataError(
            f"{cause.subject} never holds {censored!r}, the code for censoring. Set censored= to "
            f"one of its values: {name_values(causes.labels, 12)}."
        )
    return _survival(scope, left, causes.codes != place), causes


def check_informative(outcome: Outcome, left: LeftSide) -> None:
    """Refuse an outcome from which a regression can learn nothing."""
    n_exact = np.count_nonzero(outcome.exact)
    low, high = outcome.low, outcome.high
    if n_exact == 0 and outcome.kind == "survival":
        raise DataError(
            f"{left.parts['event'].subject} shows no event in the {len(low):,} rows used, and a "
            "regression needs some. Check how the event is coded."
        )
    if n_exact == 0 and (high is None or np.isneginf(low).all()):
        raise DataError(
            f"{left.text} is censored on the same side in all {len(low):,} rows used, so it has "
            "no events to fit. Check its bounds."
        )
    # Two rows that differ spare nearly every sample the passes for its range.
    may_be_constant = n_exact == len(low) and abs(low[0] - low[-1]) <= 1e-9 * abs(low[0])
    if may_be_constant and same_value(low.min(), low.max()):
        value = outcome.levels[0] if outcome.levels else float(low[0])
        raise DataError(
            f"The outcome {outcome.name!r} is {value!r} in every row used. A regression needs "
            "at least two values."
        )


def _observed(scope: Scope, left: LeftSide, nominal: bool) -> Outcome:
    y = left.parts["y"]
    column = scope.kept(y)
    exact = np.ones(len(column.values), dtype=bool)
    labelled = column.values.dtype.kind == "b" or column.ordered
    if column.levels is not None and not labelled:
        labels = distinct_values(column)[1]
        n_numbers = np.count_nonzero(~np.isnan(to_numbers(labels)))
        labelled = len(labels) <= 2 and (n_numbers == 0 or column.declared)
        named = n_numbers == 0 or (column.declared and n_numbers < len(labels))
        if nominal and named and not labelled:
            groups = read_groups(scope, y, column)
            positions, levels = groups.codes.astype(np.float64), groups.labels
            return Outcome(
                "observed", left.text, y.name, positions, exact, levels=levels, ordered=False
            )
        if not labelled and n_numbers == 0:
            raise DataError(
                f"{y.subject} holds text with no order: {name_values(labels)}. Give the order "
                "with pd.Categorical(values, [lowest, ..., highest], ordered=True), or compare "
                f"it with one value, as in {y.text} == {labels[-1]!r}."
            )
    if not labelled:
        return Outcome("observed", left.text, y.name, scope.floats(y, column), exact)
    groups = read_groups(scope, y, column)
    positions = groups.codes.astype(np.float64)
    return Outcome("observed", left.text, y.name, positions, exact, levels=groups.labels)


def _events(scope: Scope, left: LeftSide) -> Bools:
    event = left.parts["event"]
    column = scope.kept(event)
    if event.operation == "column" and event.value.strip().lower() in _CENSORING_NAMES:
        raise DataError(
            f"{event.subject} may mark censoring or the event with its 1. Say which rows are "
            f"events: {_rewrite(left, 0)} if 1 means censored, as in CDISC ADTTE, or "
            f"{_rewrite(left, 1)} if it means the event."
        )
    values = column.values
    if column.levels is not None:
        values = to_numbers(column.levels)[values]
    kind = values.dtype.kind
    if kind == "b":
        return np.ascontiguousarray(values)
    if kind in "iu":
        flags = np.empty(len(values), dtype=np.uint8)
        if scans.fill_flags(np.ascontiguousarray(values, dtype=np.int64), flags):
            return flags.view(bool)
    if kind == "M":
        raise DataError(f"{event.subject} holds dates, but an event is 0/1 or a comparison.")
    happened, censored = values == 1, values == 0
    if np.count_nonzero(happened) + np.count_nonzero(censored) == len(values):
        return happened
    labels = distinct_values(column)[1]
    if len(labels) > _MOST_CODES and column.levels is None:
        raise DataError(
            f"{event.subject} holds {len(labels):,} different numbers, such as "
            f"{name_values(labels)}, but an event is 0/1 or a comparison. The event comes last in "
            "Surv(), after the time."
        )
    likely = [label for label in labels if _EVENT_WORDS.fullmatch(fold(str(label)))]
    # With codes 0, 1 and 2, either of the last two may be death.
    examples = likely[:1] or (labels[1:3] if labels[0] == 0 and 1 in labels else labels[-1:])
    ways = " or ".join(_rewrite(left, example) for example in examples)
    raise DataError(
        f"{event.subject} holds {name_values(labels)}, and so is neither 0 nor 1 in "
        f"{scope.rows(~(happened | censored))}. Say which value is the event, as in "
        f"{ways}. The event comes last in Surv()."
    )


def _rewrite(left: LeftSide, event_value: object) -> str:
    times = [left.parts[role].text for role in ("entry", "time") if role in left.parts]
    return f"Surv({', '.join(times)}, {left.parts['event'].text} == {event_value!r})"


def _times(scope: Scope, expression: Expression) -> Floats:
    times = scope.floats(expression)
    if times[times.argmin()] < 0:  # Quicker than min(), on short arrays and on long ones.
        raise DataError(
            f"{expression.subject} is negative in {scope.rows(times < 0)}. Times must be 0 or "
            "more: correct or drop these rows."
        )
    return times


def _survival(scope: Scope, left: LeftSide, events: Bools) -> Outcome:
    time, entry = left.parts["time"], None
    times = _times(scope, time)
    if "entry" in left.parts:
        entry = _times(scope, left.parts["entry"])
        _check_entry(scope, left.parts["entry"], time, compare(">=", entry, times))
    return Outcome("survival", left.text, time.name, times, events, entry=entry)


def _check_entry(scope: Scope, entry: Expression, exit_: Expression, late: Bools) -> None:
    if late.any():
        raise DataError(
            f"{entry.subject} is not before {exit_.name!r} in {scope.rows(late)}. A row is at risk "
            "only after its entry, so these have no time at risk: correct or drop them."
        )


def _bound(scope: Scope, expression: Expression, column: Column, open_end: float) -> Floats:
    values = np.ascontiguousarray(scope.as_numbers(expression, column).values, dtype=np.float64)
    return values if column.missing is None else np.where(column.missing, open_end, values)


def _interval(scope: Scope, left: LeftSide) -> Outcome:
    lower, upper = left.parts["low"], left.parts["high"]
    low = _bound(scope, lower, scope.kept(lower), -np.inf)
    high = _bound(scope, upper, scope.kept(upper), np.inf)
    exact = same_value(low, high) & np.isfinite(low) & np.isfinite(high)
    if (reversed_ := ~(exact | (low < high))).any():
        raise DataError(
            f"{lower.subject} is not below {upper.name!r} in {scope.rows(reversed_)}. "
            "Interval(low, high) means low < Y <= high: swap or correct these bounds, and leave "
            "an open one missing."
        )
    high = np.where(exact, low, high)
    entry = None
    if start := left.parts.get("entry"):
        entry = scope.floats(start)
        _check_entry(scope, start, upper, compare(">=", entry, high))
        # Y > entry is known, so a lower bound that is open, or the time origin, rises to it.
        late = compare(">", entry, low) & np.isfinite(low) & (low != 0)
        if late.any():
            raise DataError(
                f"{start.subject} is after {lower.name!r} in {scope.rows(late)}. A row is known "
                "to be event-free at its entry: raise the lower bound to it, or correct the entry."
            )
        low = np.maximum(low, entry)
    return Outcome("interval", left.text, left.text, low, exact, _if_needed(high, exact), entry)


def _if_needed(high: Floats, exact: Bools) -> Floats | None:
    return None if np.all(exact | (high == np.inf)) else high


def _assay(scope: Scope, left: LeftSide) -> Outcome:
    y = left.parts["y"]
    column = scope.kept(y)
    if column.levels is None:
        values = scope.floats(y, column)
        return Outcome("assay", left.text, y.name, values, np.ones(len(values), dtype=bool))
    texts = [str(level).strip() for level in column.levels]
    below = np.array([text[0] == "<" for text in texts])[column.values]
    above = np.array([text[0] == ">" for text in texts])[column.values]
    values = to_numbers([text[text[0] in "<>" :] for text in texts])[column.values]
    scope.refuse_unread(
        y,
        column,
        ~np.isfinite(values),
        "a number or a limit such as '<0.5' or '>100'",
        "Write each limit with its number and a decimal point. Limits are strict: for 'at most', "
        "use Interval(low, high).",
    )
    exact = ~(below | above)
    high = _if_needed(np.where(above, np.inf, values), exact)
    return Outcome("assay", left.text, y.name, np.where(below, -np.inf, values), exact, high)
