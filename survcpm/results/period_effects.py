"""Hazard ratios by period, for when one ratio does not hold throughout."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError, InfiniteEstimateWarning, warn
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.estimate import Estimate
from survcpm.inference.linear_tests import likelihood_ratio, wald_statistic
from survcpm.inference.periods import fit_by_period, periods_of
from survcpm.inference.wald import critical_value, root, wald_p
from survcpm.inputs.messages import name_values
from survcpm.inputs.term_names import find_columns
from survcpm.results.effects import effect_contrasts
from survcpm.results.fitted import Fitted
from survcpm.results.text import data_value

_MOST_BREAKS = 50


def effects_by_period(
    fitted: Fitted,
    breaks: Any,
    terms: str | Sequence[str] | None,
    per: Mapping[str, float] | None,
    alpha: float,
) -> pd.DataFrame:
    z, varying = critical_value(alpha), _varying_columns(fitted, terms)
    breaks = _read_breaks(fitted, breaks)
    periods, events = _describe_periods(fitted, breaks)
    labels, _, contrasts = effect_contrasts(fitted, per)
    shown = np.flatnonzero(contrasts[:, varying].any(axis=1))
    labels = [labels[place] for place in shown]
    estimate, places = fit_by_period(fitted.estimate, breaks, varying)

    spread = np.zeros((len(labels), len(periods), estimate.solution.problem.rows.n_columns))
    for period, own in enumerate(places.T):
        spread[:, period, own] = -contrasts[shown] / fitted.scaling.scales
    values, variances = estimate.combine(spread.reshape(-1, spread.shape[-1]))
    errors = root(variances)
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp([values, values - z * errors, values + z * errors])
    equal = [_p_equal(estimate, places[contrast != 0]) for contrast in contrasts[shown]]
    frame = pd.DataFrame(
        {
            "estimate": ratio,
            "lower": lower,
            "upper": upper,
            "p": wald_p(values, errors),
            "events": np.tile(events, len(labels)),
            "p_equal": np.repeat(equal, len(periods)),
        },
        pd.MultiIndex.from_product([labels, periods], names=["term", "period"]),
    )
    frame.columns.name = frame.attrs["measure"] = "hazard ratio"
    if infinite := [" in ".join(key) for key in frame.index[~np.isfinite(values)]]:
        warn(
            f"No finite hazard ratio exists for {name_values(infinite, 12)}, as when a group has "
            "no events in a period. It is given as 0, inf or nan. Use fewer or other breaks.",
            InfiniteEstimateWarning,
        )
    return frame


def _p_equal(estimate: Estimate, places: Ints) -> float:
    """Test that each row of `places` holds equal slopes."""
    if np.isnan(estimate.solution.slopes[places]).any():
        return np.nan
    slopes = np.eye(estimate.solution.problem.rows.n_columns)
    constraints = slopes[places[:, 1:].ravel()] - slopes[places[:, :-1].ravel()]
    test = wald_statistic if estimate.robust else likelihood_ratio
    return float(chi_square_p(test(estimate, constraints), len(constraints)))


def _varying_columns(fitted: Fitted, terms: str | Sequence[str] | None) -> list[int]:
    encoder = fitted.encoder
    every = [term.name for term in encoder.terms]
    names = every if terms is None else [terms] if isinstance(terms, str) else list(terms)
    if not names:
        raise DataError("Hazard ratios by period need at least one term.")
    named = {column for name in names for column in find_columns(encoder, name)}
    return [j for term in encoder.terms if named.intersection(term.columns) for j in term.columns]


def _read_breaks(fitted: Fitted, breaks: Any) -> Floats:
    values = fitted.description.to_axis(breaks)
    if not 0 < len(values) <= _MOST_BREAKS or not (values[1:] > values[:-1]).all():
        raise DataError(
            f"breaks must be 1 to {_MOST_BREAKS} increasing times, at each of which one period "
            "ends and the next begins, such as [90, 365]."
        )
    return values


def name_ranges(ends: list[str]) -> list[str]:
    """The ranges into which these values cut a line. Each includes its upper end."""
    return [f"≤ {ends[0]}", *(f"({a}, {b}]" for a, b in pairwise(ends)), f"> {ends[-1]}"]


def _describe_periods(fitted: Fitted, breaks: Floats) -> tuple[list[str], Ints]:
    """Each period's name and number of events, refusing one with none."""
    rows, description = fitted.estimate.solution.problem.rows, fitted.description
    shown = description.from_axis(breaks)
    ends = [str(end) if description.levels else data_value(end, 10) for end in shown]
    names = name_ranges(ends)
    events = np.bincount(periods_of(rows, breaks)[rows.timeline.exact], minlength=len(names))
    if not events.all():
        raise DataError(
            f"No event has {description.outcome_name} {names[events.argmin()]}, so that period has "
            "no hazard ratio. Give only breaks with events on both sides, without 0 or the end."
        )
    return names, events
