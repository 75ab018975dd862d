"""`fine_gray`: regression on the cumulative incidence of one cause."""

from dataclasses import replace
from typing import Any

import numpy as np

from survcpm.arrays import Bools
from survcpm.errors import DataError, FormulaError
from survcpm.estimation.problem import Problem, solve
from survcpm.inference.subdistribution import SubdistributionEstimate
from survcpm.inputs.causes import censoring_code, find_cause
from survcpm.inputs.rows import Rows, Scaling, arrange_rows, refuse_redundant
from survcpm.inputs.sample import Sample, regression_sample
from survcpm.likelihoods.links import named_link
from survcpm.likelihoods.subdistribution import Subdistribution
from survcpm.models.regression import choose_robust, fitted_of, warn_of_infinite
from survcpm.results.fine_gray import FineGrayFit
from survcpm.results.fitted import Model


def fine_gray(
    formula: str,
    data: Any,
    *,
    cause: object,
    censored: object = 0,
    weights: str | None = None,
    cluster: str | None = None,
    missing: str = "drop",
) -> FineGrayFit:
    """Fit proportional subdistribution hazards (Fine and Gray, 1999), as R's cmprsk::crr does.

    Ties are Breslow's. Errors are from a sandwich that allows for the estimated censoring
    distribution, which must not depend on the covariates.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, cause) ~ arm + age"``. With ``strata()``, each stratum has its own
        baseline and its own censoring distribution.
    cause
        The code of the event to model.
    censored
        The code for censoring. Every other code is a competing event.

    The other arguments are those of `cpm`.

    Returns
    -------
    Fit
        A positive coefficient means a higher incidence. ``predict(...).cdf(t)`` is the incidence.
    """
    code = censoring_code(censored)
    sample = regression_sample(
        formula, data, weights=weights, cluster=cluster, missing=missing, censored=code
    )
    return fit_cause(sample, *find_cause(sample, cause, censored))


def fit_cause(
    sample: Sample, name: str, of_cause: Bools, arranged: tuple[Rows, Scaling] | None = None
) -> FineGrayFit:
    """`arranged` is as in `pose_problem`."""
    outcome, strata, clusters = sample.outcome, sample.strata, sample.clusters
    if outcome.entry is not None:
        raise DataError(
            "fine_gray() does not take delayed entry or start-stop rows. Model the cause-specific "
            f"hazard, with cox() and the event {name.replace(' = ', ' == ', 1)}."
        )
    if sample.random is not None:
        raise FormulaError(
            f"fine_gray() has no random intercept. Pass cluster={sample.random.name!r} instead."
        )
    choose_robust(sample, True)
    competing = outcome.exact & ~of_cause
    sample = replace(sample, outcome=replace(outcome, exact=of_cause))
    model = Model("cox", named_link("loglog"), method="breslow")
    rows, scaling = arranged or arrange_rows(sample, model.sign)
    refuse_redundant(rows, sample.design.encoder.names)
    family = Subdistribution(
        competing,
        None if strata is None else strata.codes,
        copies=sample.whole_weights and clusters is None,
    )
    codes = None if clusters is None else clusters.codes
    estimate = SubdistributionEstimate(solve(Problem(rows, family)), True, codes)
    fitted = fitted_of(sample, model, scaling, estimate)
    if estimate.solution.separation is not None:
        warn_of_infinite(fitted.names[~np.isfinite(fitted.coefficients)].tolist(), None)
    described = replace(fitted.description, cause=name, n_competing=int(np.sum(competing)))
    return FineGrayFit(replace(fitted, description=described))
