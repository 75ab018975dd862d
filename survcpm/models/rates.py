"""Events per person-time."""

from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError, FormulaError
from survcpm.inference import rates
from survcpm.inference.wald import critical_value
from survcpm.inputs.comparisons import find_versus
from survcpm.inputs.messages import name_values
from survcpm.inputs.sample import Groups, Sample, grouped_sample


def event_rates(
    formula: str,
    data: Any,
    *,
    per: float = 1,
    alpha: float = 0.05,
    weights: str | None = None,
    versus: Any = None,
    missing: str = "drop",
) -> pd.DataFrame:
    """Events per person-time in each group, with exact Poisson limits.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, event) ~ arm"``. With delayed entry, time counts from the entry.
    per
        The amount of person-time, in the unit of the data: 36525 days is 100 person-years.
    weights
        The column of case weights. When they are not whole numbers there is no count to be exact
        about: errors are robust, and limits are symmetric on the log scale.
    versus
        A group's label. Give each other group's rate ratio to it, with exact limits, and `p`.
    missing : {"drop", "raise"}

    Returns
    -------
    DataFrame
        `group`, `events`, `person_time`, `estimate`, `se`, `lower` and `upper`.
    """
    critical_value(alpha)
    if not 0 < per < np.inf:
        raise ValueError(f"per={per!r} must be an amount of person-time above 0.")
    sample = grouped_sample(formula, data, weights=weights, missing=missing)
    groups = sample.groups
    assert groups is not None
    if sample.outcome.kind != "survival":
        raise FormulaError(
            f"event_rates needs Surv(time, event) on the left, not {sample.outcome.text!r}."
        )
    if sample.strata is not None:
        raise FormulaError("Each group has its own rate: list the variables without strata().")
    with np.errstate(all="ignore"):
        events, time, log_variance = _totals(sample, groups)
        if versus is None:
            estimate, log_se = per * events / time, np.sqrt(log_variance)
            exact = [per * limit / time for limit in rates.poisson_limits(events, alpha)]
        else:
            base = find_versus(groups.labels, versus)
            exposure = time / time[base]
            estimate = events / events[base] / exposure
            log_se = np.sqrt(log_variance + log_variance[base])
            limits = rates.count_ratio_limits(events, events[base], alpha)
            exact = [limit / exposure for limit in limits]
            exact.append(rates.count_ratio_p(events, events[base], exposure))
        found = exact if sample.whole_weights else rates.log_wald(estimate, log_se, alpha)
        columns = {"events": events, "person_time": time, "estimate": estimate}
        columns["se"] = estimate * log_se
    columns |= zip(("lower", "upper", "p")[: len(exact)], found, strict=False)
    frame = pd.DataFrame({"group": pd.Index(groups.labels, tupleize_cols=False), **columns})
    return frame if versus is None else frame.drop(index=base).reset_index(drop=True)


def _totals(sample: Sample, groups: Groups) -> tuple[Floats, Floats, Floats]:
    """Each group's events, its person-time, and the variance of its rate's logarithm."""
    outcome, codes = sample.outcome, groups.codes
    weights = 1.0 if sample.weights is None else sample.weights
    followed = outcome.low if outcome.entry is None else outcome.low - outcome.entry
    happened, followed = weights * outcome.exact, weights * followed
    events, time = (np.bincount(codes, values).astype(float) for values in (happened, followed))
    if not time.all():
        empty = [groups.labels[group] for group in np.flatnonzero(time == 0)]
        raise DataError(
            f"{outcome.name!r} is 0 in every row of the group {name_values(empty)}, which so has "
            "no person-time and no rate. Correct or drop these rows."
        )
    if sample.whole_weights:
        return events, time, 1 / events
    scores = happened - (events / time)[codes] * followed
    return events, time, np.bincount(codes, scores**2) / events**2
