"""Competing risks by group: cumulative incidence, and Gray's test."""

from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from survcpm.errors import DataError
from survcpm.inference.gray import compare_incidence
from survcpm.inference.incidence import AalenJohansen
from survcpm.inputs.causes import censoring_code, find_cause, list_causes
from survcpm.inputs.sample import Sample, grouped_sample
from survcpm.models.fine_gray import fit_cause
from survcpm.models.group_model import compared_groups, postpone
from survcpm.models.logrank import comparison_test
from survcpm.models.nonparametric import condition_of, sample_table, table_by_group
from survcpm.results.classical import ClassicalTest
from survcpm.results.description import Description
from survcpm.results.incidence import CumulativeIncidence, Incidence


def cumulative_incidence(
    formula: str,
    data: Any,
    censored: object = 0,
    *,
    weights: str | None = None,
    ci: str = "loglog",
    start: Any = None,
    missing: str = "drop",
) -> CumulativeIncidence:
    """The probability of each cause by time t in each group (Aalen and Johansen, 1978).

    Parameters
    ----------
    formula
        Such as ``"Surv(time, cause) ~ arm"``; delayed entry is allowed.
    censored
        The code for censoring. Every other code is a cause.

    The other arguments are those of `kaplan_meier`.

    Returns
    -------
    CumulativeIncidence
        Indexing it by a cause gives a `Distributions`, whose `cdf` is the incidence.
    """
    sample = _read(formula, data, censored, weights, missing)
    assert sample.causes is not None
    assert sample.groups is not None
    table, start = table_by_group(sample, start)
    condition = condition_of(start)
    codes, description = sample.causes.codes.take(table.timeline.order), Description.of(sample)
    curves = {
        label: Incidence(
            AalenJohansen(table, codes == code, ci, robust=not sample.whole_weights),
            sample.groups.labels,
            description.of_cause(f"{sample.causes.name} = {label}", codes == code),
            f"Cumulative incidence of {sample.causes.name} = {label}{condition}",
            _no_likelihood,
            group_name=sample.groups.name,
            shown="cdf",
            start=start,
        )
        for label, code in list_causes(sample, censored).items()
    }
    return CumulativeIncidence(
        f"Cumulative incidence (Aalen-Johansen){condition}", description, curves
    )


def gray_test(
    formula: str,
    data: Any,
    cause: object,
    *,
    censored: object = 0,
    rho: float = 0.0,
    weights: str | None = None,
    missing: str = "drop",
) -> ClassicalTest:
    """Test that groups have one cumulative incidence of `cause` (Gray, 1988), as R's cmprsk does.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, cause) ~ arm + strata(site)"``.
    censored
        The code for censoring. Every other code is a cause.
    rho
        Weigh each time by (1 - F)^rho, where F is the pooled incidence just before it.
    weights
        The column of whole numbers of copies of each row.
    missing : {"drop", "raise"}
    """
    if not 0 <= rho < np.inf:
        raise ValueError(f"rho={rho!r} must be a number, 0 or more.")
    sample = _read(formula, data, censored, weights, missing)
    groups, (named, of_cause) = compared_groups(sample), find_cause(sample, cause, censored)
    if sample.outcome.entry is not None:
        raise DataError(
            "Gray's test is not defined with delayed entry. Compare the incidence at a time, with "
            "cumulative_incidence(...)[cause].cdf(t, versus=...)."
        )
    if not sample.whole_weights:
        raise DataError(
            f"Column {weights!r} holds fractions, but Gray's test takes whole numbers of copies. "
            "Compare the incidence at a time, with cumulative_incidence(...)[cause].cdf(t, "
            "versus=...)."
        )
    table = sample_table(sample, sample.strata)
    found = compare_incidence(table, of_cause, groups.codes, len(groups.labels), rho)
    name = f"Gray's test for {named}" + (f" (rho={rho:g})" if rho else "")
    fit_model = postpone(sample, partial(fit_cause, name=named, of_cause=of_cause))
    test = comparison_test(name, sample, found, fit_model, [])
    return replace(test, _description=test._description.of_cause(named, of_cause))


def _read(formula: str, data: Any, censored: object, weights: str | None, missing: str) -> Sample:
    code = censoring_code(censored)
    return grouped_sample(formula, data, weights=weights, missing=missing, censored=code)


def _no_likelihood() -> NoReturn:
    raise DataError("One cause's incidence has no log-likelihood of its own.")
