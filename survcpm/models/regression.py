"""`cpm`, `aft` and `cox`: from a formula and a table to a `Fit`."""

from dataclasses import replace
from typing import Any

import numpy as np

from survcpm.errors import ConvergenceError, DataError, InfiniteEstimateWarning, warn
from survcpm.estimation.problem import Problem
from survcpm.estimation.screening import solve_screened
from survcpm.inference.estimate import Estimate
from survcpm.inputs.messages import name_values
from survcpm.inputs.rows import Rows, Scaling
from survcpm.inputs.sample import Sample, regression_sample
from survcpm.likelihoods.links import named_link
from survcpm.models.problems import pose_problem
from survcpm.results.description import Description
from survcpm.results.fit import Fit
from survcpm.results.fitted import Fitted, Model


def cpm(
    formula: str,
    data: Any,
    *,
    link: str = "logit",
    baseline: Any = "free",
    weights: str | None = None,
    cluster: str | None = None,
    robust: bool | None = None,
    missing: str = "drop",
    penalty: Any = None,
    nodes: int | None = None,
) -> Fit:
    """Fit the cumulative probability model P(Y ≥ y | x) = F(α_y + xβ).

    Parameters
    ----------
    formula
        Such as ``"grade ~ arm + rcs(age, 4)"`` or ``"Surv(time, dead) ~ arm"``.
    data
        A pandas, polars or pyarrow table, or a dict of arrays. It is never changed.
    link : {"logit", "probit", "loglog", "cloglog", "cauchit"}
        F. "logit" is proportional odds, and "loglog" proportional hazards.
    baseline : {"free", "linear", "log", "exponential"} or Spline
        One intercept for each distinct value; or α linear in y, linear in log y, the same with
        a scale of 1 (for the loglog link), or a natural spline in log y.
    weights
        The column of case weights. A whole number equals that many copies of the row.
    cluster
        The column within whose values rows may be correlated. It brings sandwich errors.
    robust
        Whether to use sandwich errors. By default they are used with `cluster`, and with
        weights that are not whole numbers.
    missing : {"drop", "raise"}
        What to do about rows with a missing value.
    penalty : Ridge, ElasticNet or Firth
    nodes
        With a random intercept, ``+ (1 | id)``: the number of adaptive Gauss–Hermite nodes. By
        default each cluster gets as many as four or five correct digits need.

    Returns
    -------
    Fit
        A positive coefficient means larger Y.
    """
    sample = regression_sample(formula, data, weights=weights, cluster=cluster, missing=missing)
    model = choose_model("cpm", sample, link, baseline, None, penalty, nodes)
    return fit_sample(sample, model, robust)


def aft(
    formula: str,
    data: Any,
    *,
    link: str = "probit",
    baseline: Any = "free",
    weights: str | None = None,
    cluster: str | None = None,
    robust: bool | None = None,
    missing: str = "drop",
    penalty: Any = None,
    nodes: int | None = None,
) -> Fit:
    """Fit the model of `cpm`, summarised for survival times; the arguments are the same.

    With the free baseline, covariates shift an unknown increasing transformation of time. With
    ``baseline="log"`` this is the log-normal (probit), log-logistic (logit) or Weibull (loglog)
    model, and its effects are time ratios. A positive coefficient means longer survival.
    """
    sample = regression_sample(formula, data, weights=weights, cluster=cluster, missing=missing)
    model = choose_model("aft", sample, link, baseline, None, penalty, nodes)
    return fit_sample(sample, model, robust)


def cox(
    formula: str,
    data: Any,
    *,
    method: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    robust: bool | None = None,
    missing: str = "drop",
    penalty: Any = None,
    nodes: int | None = None,
) -> Fit:
    """Fit a proportional hazards model. Coefficients and an offset are log hazard ratios.

    Parameters
    ----------
    method : {"full", "efron", "breslow"}
        "full" is `cpm` with the loglog link, which estimates the baseline jointly. The others
        are Cox's partial likelihood; "efron" reproduces R and lifelines. The default is "full",
        but "efron" for a ``Surv`` outcome with ``strata()``, where the full likelihood is biased.
        A random intercept, which here is a log-normal shared frailty, always takes "full".

    The other arguments are those of `cpm`.
    """
    sample = regression_sample(formula, data, weights=weights, cluster=cluster, missing=missing)
    model = choose_model("cox", sample, None, None, method, penalty, nodes)
    return fit_sample(sample, model, robust)


def choose_model(
    call: Any,
    sample: Sample,
    link: str | None,
    baseline: Any,
    method: str | None,
    penalty: Any,
    nodes: int | None = None,
) -> Model:
    """The model that the function named `call` fits; None stands for its default."""
    if call not in ("cpm", "aft", "cox"):
        raise ValueError(f"model={call!r} is not 'cox', 'cpm' or 'aft'.")
    if call != "cox":
        if method is not None:
            raise ValueError(f"method= belongs to cox, not to {call}.")
        link = {"cpm": "logit", "aft": "probit"}[call] if link is None else link
        return Model(call, named_link(link), baseline or "free", penalty=penalty, nodes=nodes)
    if link is not None or baseline is not None:
        raise ValueError("link= and baseline= belong to cpm and aft, not to cox.")
    if method is None:
        stratified = sample.strata is not None and sample.outcome.kind == "survival"
        method = "efron" if stratified and sample.random is None else "full"
    return Model(call, named_link("loglog"), method=method, penalty=penalty, nodes=nodes)


def fit_sample(
    sample: Sample,
    model: Model,
    robust: bool | None = None,
    arranged: tuple[Rows, Scaling] | None = None,
) -> Fit:
    robust = choose_robust(sample, robust)
    fitted = solve_sample(sample, model, robust, *pose_problem(sample, model, arranged))
    if fitted.estimate.solution.separation is not None:
        infinite = fitted.names[~np.isfinite(fitted.coefficients)].tolist()
        warn_of_infinite(infinite, "sc.Firth()" if sample.random is None else "sc.Ridge(lam)")
    return Fit(fitted)


def solve_sample(
    sample: Sample, model: Model, robust: bool, problem: Problem, scaling: Scaling
) -> Fitted:
    random = sample.random
    try:
        if random is None:
            solution = solve_screened(problem)
        else:
            from survcpm.models.random_intercept import solve_random

            solution = solve_random(problem, random.name, model)
    except ConvergenceError as error:
        from survcpm.models.no_maximum import limit_or_cause

        solution = limit_or_cause(problem, sample, model, error)
    if sample.outcome.entry is not None and model.baseline != "free":
        from survcpm.models.no_maximum import off_the_plateau

        solution = off_the_plateau(solution, sample, model)
    independent = sample.clusters or random
    estimate = Estimate(solution, robust, None if independent is None else independent.codes)
    return fitted_of(sample, model, scaling, estimate)


def fitted_of(sample: Sample, model: Model, scaling: Scaling, estimate: Estimate) -> Fitted:
    clusters, strata, random = sample.clusters, sample.strata, sample.random
    names = [None if groups is None else groups.name for groups in (clusters, strata, random)]
    if names != [model.cluster, model.strata, model.random]:
        model = replace(model, cluster=names[0], strata=names[1], random=names[2])
    return Fitted(
        model,
        Description.of(sample),
        sample.design.encoder,
        scaling,
        estimate,
        sample.design.sources,
        None if strata is None else strata.labels,
        None if random is None else random.labels,
    )


def choose_robust(sample: Sample, robust: bool | None) -> bool:
    if robust not in (None, True, False):
        raise ValueError(f"robust={robust!r} is not True, False or None.")
    if sample.clusters is None:
        return not sample.whole_weights if robust is None else bool(robust)
    if robust is not None and not robust:
        raise ValueError("cluster= acts only through sandwich errors: drop it, or robust=False.")
    if len(sample.clusters.labels) < 2:
        raise DataError(
            f"Column {sample.clusters.name!r} has one value, and sandwich errors need many "
            "clusters. Name the column that identifies patients or sites."
        )
    return True


def warn_of_infinite(infinite: list[str], penalty: str | None = "sc.Firth()") -> None:
    warn(
        f"No finite estimate exists for {name_values(infinite, 20)}: the outcomes are perfectly "
        "ordered along it, as when a group has no events. It is given as ±inf, or as nan if even "
        "its sign is open, and the other coefficients take their limits. For a finite estimate, "
        f"merge sparse levels{f' or pass penalty={penalty}' if penalty else ''}.",
        InfiniteEstimateWarning,
    )
