"""The log-rank test."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError, FormulaError
from survcpm.inference.logrank import GroupComparison, compare_groups, fleming_harrington
from survcpm.inputs.formula import parse_formula
from survcpm.inputs.left_side import check_informative
from survcpm.inputs.sample import Groups, Sample, grouped_sample
from survcpm.likelihoods.links import named_link
from survcpm.models.group_model import compared_groups, group_frame, postpone_fit
from survcpm.models.nonparametric import sample_table
from survcpm.results.classical import ClassicalTest
from survcpm.results.description import Description
from survcpm.results.fit import Fit
from survcpm.results.fitted import Model

_FULL = Model("cox", named_link("loglog"))
_STRATIFIED = Model("cox", named_link("loglog"), method="efron")


def logrank(
    formula: str,
    data: Any,
    *,
    rho: float = 0.0,
    gamma: float = 0.0,
    weights: str | None = None,
    missing: str = "drop",
) -> ClassicalTest:
    """Test that groups have one survival curve (Mantel, 1966). `.fit` is the model of `cox`.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, event) ~ arm + strata(site)"``; delayed entry is allowed. For an
        ``Interval`` or ``Assay`` outcome the test is the score test of the loglog model.
    rho, gamma
        Weigh each time by S^rho (1 - S)^gamma, where S is the stratum's pooled curve just before
        it (Fleming and Harrington, 1991). rho stresses early differences, and gamma late ones.
    weights
        The column of case weights. The variance is robust when they are not whole numbers.
    missing : {"drop", "raise"}
    """
    sample = grouped_sample(formula, data, weights=weights, missing=missing)
    groups, outcome = compared_groups(sample), sample.outcome
    if outcome.kind == "observed":
        raise FormulaError(f"logrank needs Surv(time, event) on the left, not {outcome.text!r}.")
    check_informative(outcome, parse_formula(formula).left)
    stratified = sample.strata is not None and outcome.kind == "survival"
    fit_model = postpone_fit(sample, _STRATIFIED if stratified else _FULL)
    if outcome.kind != "survival":
        if rho or gamma:
            raise DataError(f"rho= and gamma= need Surv(time, event), not {outcome.text}.")
        return _score_test(sample, groups, fit_model())

    table = sample_table(sample, sample.strata)
    emphasis, robust = fleming_harrington(table, rho, gamma), not sample.whole_weights
    found = compare_groups(table, groups.codes, len(groups.labels), emphasis, robust)
    name, notes = "Log-rank test", []
    if emphasis is not None:
        name = f"Weighted log-rank test (rho={rho:g}, gamma={gamma:g})"
        notes.append("Observed and expected events are weighted by time; the model is not.")
    if robust:
        notes.append("The variance is robust, as the weights are not whole numbers.")
    return comparison_test(name, sample, found, fit_model, notes)


def comparison_test(
    name: str,
    sample: Sample,
    found: GroupComparison,
    fit_model: Callable[[], Fit] | None,
    notes: list[str],
) -> ClassicalTest:
    """Present observed against expected events, or say why they cannot be compared."""
    groups = compared_groups(sample)
    if not found.df:
        where = "" if sample.strata is None else f" within a stratum of {sample.strata.name!r}"
        raise DataError(
            f"No event tells the groups of {groups.name!r} apart: two are never at risk together"
            f"{where} at an event that someone outlasts and that has weight. Check the groups, "
            "strata and times."
        )
    if np.isnan(found.statistic):
        raise DataError(
            f"The events are too few to estimate the variance of {len(groups.labels):,} groups' "
            f"differences. Merge some levels of {groups.name!r}."
        )
    if found.df < len(groups.labels) - 1:
        notes = [*notes, "Some groups are never at risk together at an event, which lowers df."]
    return ClassicalTest(
        name,
        found.statistic,
        found.df,
        found.pvalue,
        Description.of(sample),
        _counts(sample, groups, observed=found.observed, expected=found.expected),
        fit_model,
        notes,
    )


def _score_test(sample: Sample, groups: Groups, fit: Fit) -> ClassicalTest:
    statistic, df, p = fit.anova("score").iloc[-1]
    note = "With censoring other than on the right, the log-rank test is the model's score test."
    return ClassicalTest(
        "Log-rank test",
        float(statistic),
        int(df),
        float(p),
        Description.of(sample),
        _counts(sample, groups),
        partial(Fit, fit._fitted),
        [note],
    )


def _counts(sample: Sample, groups: Groups, **events: Floats) -> Callable[[], pd.DataFrame]:
    return partial(group_frame, groups, {"n": np.bincount(groups.codes, sample.weights), **events})
