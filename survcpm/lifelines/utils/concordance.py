"""Harrell's C of any scores."""

from typing import Any

import numpy as np

from survcpm.inference.concordance import concordance_of_scores
from survcpm.lifelines.checks import as_events, as_floats, check_aligned, rows_of


def concordance_index(event_times: Any, predicted_scores: Any, event_observed: Any = None) -> float:
    """The share of comparable pairs in which the longer survivor has the higher score.

    A tie in the scores counts half. Pass a risk score, such as a partial hazard, negated.
    """
    given = {
        "event_times": event_times,
        "predicted_scores": predicted_scores,
        "event_observed": event_observed,
    }
    check_aligned(**given)
    columns = {
        name: as_floats(values, name) for name, values in given.items() if values is not None
    }
    times = columns["event_times"]
    for name, values in columns.items():
        if len(values) != len(times):
            raise ValueError(f"event_times and {name} must have the same shape.")
        if (missing := np.isnan(values)).any():
            raise ValueError(
                f"NaNs detected in {name}, in {rows_of(given[name], missing)}. Drop these rows."
            )
    events = as_events(columns.get("event_observed"), "event_observed", len(times))
    found = concordance_of_scores(times, columns["predicted_scores"], events).estimate
    if np.isnan(found):
        raise ZeroDivisionError("No admissable pairs in the dataset: no event is outlived.")
    return np.float64(found)


def somers_d(event_times: Any, x: Any, event_observed: Any = None) -> float:
    """Somers' D, which is 2 C - 1."""
    return 2 * concordance_index(event_times, x, event_observed) - 1
