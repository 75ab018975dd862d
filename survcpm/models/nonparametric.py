"""Distributions by group, with no covariates: the model's closed forms."""

from itertools import islice
from typing import Any

import numpy as np

from survcpm.errors import DataError, FormulaError, warn
from survcpm.inference.product_limit import ProductLimit
from survcpm.inputs.sample import Groups, Sample, grouped_sample
from survcpm.inputs.timeline import make_timeline
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.results.description import Description, to_numbers
from survcpm.results.distributions import Distributions

_NAMED_GAPS = 5


def kaplan_meier(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    ci: str = "loglog",
    start: Any = None,
    missing: str = "drop",
) -> Distributions:
    """The product-limit estimate of survival in each group (Kaplan and Meier, 1958).

    Parameters
    ----------
    formula
        ``"Surv(time, event) ~ 1"``, or with the variables whose combinations form the groups.
        With ``Surv(entry, time, event)`` a row is at risk on (entry, time]. If nobody is at risk
        for a while and rows enter later, the curve is NaN past that gap, with a warning.
    weights
        The column of case weights. Errors are Greenwood's, but robust when the weights are not
        whole numbers.
    ci : {"loglog", "log", "plain"}
        The scale on which limits are symmetric. R's default is "log", and SAS's "loglog".
    start
        Condition on surviving to this time. As in R, an event at it still counts.
    missing : {"drop", "raise"}
    """
    sample = grouped_sample(formula, data, weights=weights, missing=missing)
    if sample.outcome.kind != "survival":
        other = "ecdf" if sample.outcome.kind == "observed" else "turnbull"
        raise FormulaError(
            f"kaplan_meier needs Surv(time, event) on the left, not {sample.outcome.text!r}. "
            f"For that outcome, use {other}."
        )
    return _product_limit(sample, "Kaplan-Meier estimate", ci, start)


def ecdf(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    ci: str = "loglog",
    missing: str = "drop",
) -> Distributions:
    """The empirical distribution of a fully observed outcome, as in ``"y ~ 1"`` or ``"y ~ arm"``.

    The other arguments are those of `kaplan_meier`.
    """
    sample = grouped_sample(formula, data, weights=weights, missing=missing)
    if sample.outcome.kind != "observed":
        other = "kaplan_meier" if sample.outcome.kind == "survival" else "turnbull"
        raise FormulaError(
            f"ecdf needs a fully observed outcome, not {sample.outcome.text!r}. Use {other}."
        )
    return _product_limit(sample, "Empirical distribution", ci)


def _product_limit(sample: Sample, title: str, ci: str, start: Any = None) -> Distributions:
    assert sample.groups is not None
    table, start = table_by_group(sample, start)
    return Distributions(
        ProductLimit(table, ci, robust=not sample.whole_weights),
        sample.groups.labels,
        Description.of(sample),
        title + condition_of(start),
        table.log_likelihood,
        group_name=sample.groups.name,
        start=start,
    )


def condition_of(start: float | None) -> str:
    """The words for a title."""
    return "" if start is None else f", given survival to {start:g}"


def table_by_group(sample: Sample, start: Any) -> tuple[RiskTable, float | None]:
    """A risk table with the groups as its strata, and `start` as a number."""
    groups = sample.groups
    assert groups is not None
    if sample.strata is not None:
        raise FormulaError("Each group has its own curve: list the variables without strata().")
    table = sample_table(sample, groups)
    if start is not None:
        if np.ndim(start):
            raise DataError("start= takes one time.")
        start = float(to_numbers(start, "start=")[0])
        rows = table.rows_from(start, inclusive=True)
        if not len(rows):
            raise DataError(
                f"start={start:g} is past {table.timeline.values.max():g}, the last time in "
                f"{sample.outcome.name!r}. Choose an earlier start."
            )
        table = table.take(rows)
    if table.gaps:
        _warn_of_gaps(table, groups)
    return table, start


def sample_table(sample: Sample, strata: Groups | None) -> RiskTable:
    codes = strata.codes if strata is not None and len(strata.labels) > 1 else None
    timeline = make_timeline(sample.outcome, codes)
    weights = None if sample.weights is None else sample.weights.take(timeline.order)
    return RiskTable.of(timeline, weights)


def _warn_of_gaps(table: RiskTable, groups: Groups) -> None:
    values, entry = table.timeline.values, table.timeline.entry
    assert entry is not None
    entries = np.sort(entry)
    refills = {g: values[entries[entries.searchsorted(gaps)]] for g, gaps in table.gaps.items()}
    places = [
        (f"for {groups.name} = {groups.labels[group]!r} " if len(groups.labels) > 1 else "")
        + f"at {values[gaps[0]]:.10g} (the next entry is at {refills[group][0]:.10g})"
        for group, gaps in islice(table.gaps.items(), _NAMED_GAPS)
    ]
    if len(refills) > _NAMED_GAPS:
        places.append(f"and in {len(refills) - _NAMED_GAPS:,} more groups")
    warn(
        f"The risk set empties {'; '.join(places)}. The data do not determine the curve past such "
        "a gap, so it is NaN there. To condition on surviving beyond every gap, pass start= with "
        f"a time after {max(times[-1] for times in refills.values()):.10g}.",
        UserWarning,
    )
