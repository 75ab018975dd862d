"""The univariate fitters' rows, passed to the native estimators."""

from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.inputs.sample import grouped_sample, regression_sample
from survcpm.inputs.timeline import same_value
from survcpm.lifelines.event_counts import EventCounts
from survcpm.models.competing import cumulative_incidence
from survcpm.models.nonparametric import kaplan_meier
from survcpm.models.regression import choose_model, fit_sample
from survcpm.models.turnbull import turnbull
from survcpm.results.distributions import Distributions
from survcpm.results.fit import Fit


def product_limit(counts: EventCounts) -> Distributions:
    time, event, entry, weights = _ever_at_risk(counts, counts.events)
    if (time if entry is None else entry).min() >= 0:
        return _call(kaplan_meier, "Surv", weights, time=time, event=event, entry=entry)
    # Surv() takes no negative time, but Turnbull's estimate is the same curve.
    entry = None if entry is None else np.where(np.isinf(entry), time.min() - 1, entry)
    high = np.where(event, time, np.inf)
    return _call(turnbull, "Interval", weights, low=time, high=high, entry=entry)


def left_censored(counts: EventCounts) -> Distributions:
    times, events = counts.durations, counts.events
    high = np.where(events, times, _just_under(times, np.unique(times)))
    low = np.where(events, times, -np.inf)
    return _call(turnbull, "Interval", counts.weights, low=low, high=high)


def closed_intervals(low: Floats, high: Floats, ends: Floats, weights: Any) -> Distributions:
    """`ends` are the bounds' distinct values."""
    opened = np.where(low < high, _just_under(low, ends), low)
    return _call(turnbull, "Interval", weights, low=opened, high=high)


def incidence(counts: EventCounts, codes: Floats, cause: int) -> Distributions:
    time, event, entry, weights = _ever_at_risk(counts, codes)
    if entry is not None and entry.min() == -np.inf and time.min() > 0:
        entry = np.maximum(entry, 0.0)
    return _call(cumulative_incidence, "Surv", weights, time=time, event=event, entry=entry)[cause]


def parametric(
    low: Floats, high: Floats, entry: Any, weights: Any, link: str, baseline: str
) -> Fit:
    if entry is not None and (entry > 0).any():
        # A density is defined at the moment of entry too, so such a row enters just before.
        entry = np.where(same_value(entry, high), high * (1 - 1e-9), np.maximum(entry, 0.0))
        low = np.maximum(low, np.where(high < np.inf, entry, entry * (1 + 1e-9)))
    else:
        entry = None
    events = low == high
    # Unlike a regression, an exponential can be fitted to times that are all the same.
    read = grouped_sample if baseline == "exponential" and events.all() else regression_sample
    if (events | (high == np.inf)).all() and low.min() > 0:
        sample = _call(read, "Surv", weights, time=low, event=events, entry=entry)
    else:
        sample = _call(read, "Interval", weights, low=low, high=high, entry=entry)
    return fit_sample(sample, choose_model("aft", sample, link, baseline, None, None), robust=False)


def _call(function: Any, outcome: str, weights: Any, entry: Any = None, **columns: Any) -> Any:
    """Call a native function with a formula such as Surv(time, event) ~ 1."""
    formula = f"{outcome}({', '.join(columns)}{'' if entry is None else ', entry=entry'}) ~ 1"
    columns |= {"entry": entry, "weights": weights}
    data = {name: values for name, values in columns.items() if values is not None}
    return function(formula, data, weights=None if weights is None else "weights")


def _ever_at_risk(counts: EventCounts, codes: Any) -> list[Any]:
    """Times, codes, entries and weights, without the rows that end as they enter."""
    entry = counts.open_entry
    kept = slice(None) if entry is None else ~same_value(entry, counts.durations)
    columns = counts.durations, codes, entry, counts.weights
    return [None if values is None else values[kept] for values in columns]


def _just_under(values: Floats, distinct: Floats) -> Floats:
    """Bounds that exclude no other value: native intervals are (low, high], lifelines' closed."""
    finite = distinct[np.isfinite(distinct)]
    previous = np.append(-np.inf, distinct)[distinct.searchsorted(values)]
    step = 1e-8 * (np.abs(finite).max(initial=0.0) or 1.0)
    return np.maximum(values - step, previous / 2 + values / 2)
