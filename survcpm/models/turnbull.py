"""The nonparametric estimate of a distribution under any censoring: the model with no slopes."""

from functools import partial
from typing import Any

import numpy as np

from survcpm.errors import FormulaError
from survcpm.estimation.problem import solve
from survcpm.inference.estimate import Estimate
from survcpm.inference.regression_curves import CellCurves
from survcpm.inputs.rows import Rows
from survcpm.inputs.sample import grouped_sample
from survcpm.inputs.timeline import make_timeline
from survcpm.likelihoods.links import LINKS
from survcpm.models.free_baseline import free_problem
from survcpm.results.description import Description
from survcpm.results.distributions import Distributions


def turnbull(
    formula: str, data: Any, *, weights: str | None = None, missing: str = "drop"
) -> Distributions:
    """The maximum-likelihood distribution in each group, under any censoring (Turnbull, 1976).

    The data say how much mass lies in each of some cells, but not where in a cell. `table()`
    lists the cells, `plot()` shades them, and the readouts put a cell's mass at its upper end.

    Parameters
    ----------
    formula
        ``"Interval(low, high) ~ 1"`` or ``"Assay(y) ~ 1"``, or with the variables whose
        combinations form the groups.
    weights
        The column of case weights. Limits are robust when they are not whole numbers.
    missing : {"drop", "raise"}
    """
    sample = grouped_sample(formula, data, weights=weights, missing=missing)
    groups = sample.groups
    assert groups is not None
    if sample.strata is not None:
        raise FormulaError("Each group has its own curve: list the variables without strata().")
    timeline = make_timeline(sample.outcome, groups.codes if len(groups.labels) > 1 else None)
    rows = Rows(
        timeline,
        np.empty((0, len(timeline.order))),
        None if sample.weights is None else sample.weights.take(timeline.order),
    )
    # The estimate is the same under every link. This one sets the scale of the limits.
    estimate = Estimate(solve(free_problem(rows, LINKS["loglog"])), not sample.whole_weights)
    return Distributions(
        CellCurves(estimate.baseline, estimate.covariance, timeline.n_strata),
        groups.labels,
        Description.of(sample),
        "Turnbull estimate",
        partial(float, estimate.solution.log_likelihood),
        group_name=groups.name,
    )
