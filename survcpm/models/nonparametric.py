"""Distributions by group, with no covariates: the model's closed forms."""

from typing import Any

from survcpm.errors import FormulaError
from survcpm.inference.product_limit import ProductLimit
from survcpm.inputs.sample import Sample, grouped_sample
from survcpm.inputs.timeline import make_timeline
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.results.description import Description
from survcpm.results.distributions import Distributions


def kaplan_meier(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    ci: str = "loglog",
    missing: str = "drop",
) -> Distributions:
    """The product-limit estimate of survival in each group (Kaplan and Meier, 1958).

    Parameters
    ----------
    formula
        ``"Surv(time, event) ~ 1"``, or with the variables whose combinations form the groups.
    weights
        The column of case weights. Errors are Greenwood's, but robust when the weights are not
        whole numbers.
    ci : {"loglog", "log", "plain"}
        The scale on which limits are symmetric. R's default is "log", and SAS's "loglog".
    missing : {"drop", "raise"}
    """
    sample = grouped_sample(formula, data, weights=weights, missing=missing)
    if sample.outcome.kind != "survival":
        other = "ecdf" if sample.outcome.kind == "observed" else "turnbull"
        raise FormulaError(
            f"kaplan_meier needs Surv(time, event) on the left, not {sample.outcome.text!r}. "
            f"For that outcome, use {other}."
        )
    return _product_limit(sample, "Kaplan-Meier estimate", ci)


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


def _product_limit(sample: Sample, title: str, ci: str) -> Distributions:
    groups = sample.groups
    assert groups is not None
    if sample.strata is not None:
        raise FormulaError("Each group has its own curve: list the variables without strata().")
    timeline = make_timeline(sample.outcome, groups.codes if len(groups.labels) > 1 else None)
    weights = None if sample.weights is None else sample.weights.take(timeline.order)
    table = RiskTable.of(timeline, weights)
    return Distributions(
        ProductLimit(table, ci, robust=not sample.whole_weights),
        groups.labels,
        Description.of(sample),
        title,
        table.log_likelihood,
        group_name=groups.name,
    )
