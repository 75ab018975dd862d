"""Add `(1 | id)` to a problem, refusing what would mislead; and judge the maximum."""

from contextlib import suppress
from dataclasses import replace
from numbers import Integral

import numpy as np

from survcpm.errors import ConvergenceError, DataError, warn
from survcpm.estimation.active_set import ActiveSet
from survcpm.estimation.newton import StepRule, plain_step
from survcpm.estimation.problem import Problem, Solution, solve
from survcpm.estimation.sd_step import SdRule
from survcpm.inference.nesting import observations
from survcpm.inference.random_sd import RandomSd
from survcpm.inputs.groups import Groups
from survcpm.inputs.sample import Sample
from survcpm.kernels.node_scores import MOST_NODES
from survcpm.likelihoods.intervals import Intervals
from survcpm.likelihoods.parametric import Parametric
from survcpm.likelihoods.quadrature import LEAST_NODES, TOO_ROUGH
from survcpm.likelihoods.random_free import FreeRandom, choose_random_set
from survcpm.likelihoods.random_intercept import RandomIntercept
from survcpm.likelihoods.random_parametric import ParametricRandom
from survcpm.results.fitted import Model

# Rounding moved the errors of curves by 0.05% at twice this, and by a third at 200 times it.
MAX_CLUSTER_SIZE = 10_000_000
MAX_PARAMETRIC_STRATA = 50
# An sd whose error is this many times 1 + sd is not determined at all.
_UNDETERMINED = 1e3


def add_random_intercept(problem: Problem, sample: Sample, model: Model) -> Problem:
    groups, nodes = sample.random, model.nodes
    if groups is None:
        if nodes is not None:
            raise ValueError("nodes= belongs to a random intercept: add (1 | id) to the formula.")
        return problem
    if nodes is not None and not (
        isinstance(nodes, Integral) and LEAST_NODES <= nodes <= MOST_NODES
    ):
        raise ValueError(
            f"nodes={nodes!r} is not a whole number from {LEAST_NODES} to {MOST_NODES}. Leave it "
            "out to give each cluster as many as it needs."
        )
    _refuse_options(problem, sample, model, f"(1 | {groups.name})")
    _refuse_clusters(problem, sample, groups)
    rule: StepRule = plain_step
    if isinstance(problem.family, Parametric):
        family = RandomIntercept(ParametricRandom, problem.family, groups.codes, nodes)
    else:
        family = RandomIntercept(FreeRandom, Intervals(model.link), groups.codes, nodes)
        rule = ActiveSet(choose_random_set)
    stricter = None if problem.stricter is None else replace(family, fixed=problem.stricter)
    return replace(problem, family=family, rule=SdRule(rule), stricter=stricter)


def _refuse_options(problem: Problem, sample: Sample, model: Model, term: str) -> None:
    timeline = problem.rows.timeline
    if model.is_partial:
        raise DataError(
            f"{term} needs a full likelihood, and method={model.method!r} is a partial one. Use "
            "method='full', or drop the term and pass cluster= for sandwich errors."
        )
    if problem.firth:
        raise DataError(f"Firth's penalty is not offered with {term}. Use sc.Ridge(lam).")
    if not sample.whole_weights:
        raise DataError(
            f"With {term}, a weight counts copies of a row within its cluster, and "
            f"{sample.weights_name!r} has fractions. For sampling or propensity weights, drop the "
            "term and pass cluster=."
        )
    if model.baseline != "free" and timeline.n_strata > MAX_PARAMETRIC_STRATA:
        raise DataError(
            f"With {term}, a parametric baseline can have {MAX_PARAMETRIC_STRATA} strata, and "
            f"there are {timeline.n_strata:,}. Merge some."
        )


def _refuse_clusters(problem: Problem, sample: Sample, groups: Groups) -> None:
    name, codes, count = repr(groups.name), groups.codes, len(groups.labels)
    if (sizes := np.bincount(codes, sample.weights)).max() > MAX_CLUSTER_SIZE:
        raise DataError(
            f"The cluster {name} = {groups.labels[sizes.argmax()]!r} counts as {sizes.max():,.0f} "
            f"rows, past the limit of {MAX_CLUSTER_SIZE:,}. Clusters so large fix their own "
            f"intercepts: use C({groups.name}), or cluster= for sampling weights."
        )
    if count < 2:
        raise DataError(
            f"Column {name} has one value, and a random intercept needs several clusters. Name "
            "the column that identifies patients or sites."
        )
    if sizes.max() < 2:
        raise DataError(
            f"Column {name} has another value in every row, so a random intercept cannot be told "
            f"from the rows' own variation. Remove (1 | {groups.name}) from the formula."
        )
    one_row = np.empty(count, dtype=np.intp)
    one_row[codes] = np.arange(len(codes))
    outcomes = observations(problem.rows)
    if (outcomes == outcomes[:, one_row[codes]]).all():
        raise DataError(
            f"{sample.outcome.text} never differs within a value of {name}, so the random "
            "intercept's variance would be infinite. Keep one row for each, and remove the term."
        )
    if sample.clusters is not None:
        outer = sample.clusters.codes
        if (outer != outer[one_row[codes]]).any():
            raise DataError(
                f"cluster={sample.clusters.name!r} splits rows that share a value of {name}. With "
                f"a random intercept, sandwich errors need cluster={name} or wider groups."
            )


def solve_random(problem: Problem, name: str, model: Model) -> Solution:
    """As `solve`, but the standard deviation must be finite and the quadrature good enough."""
    found, nodes = None, model.nodes
    with suppress(ConvergenceError):
        sd = RandomSd(solve(problem)).or_higher()
        if sd.error < _UNDETERMINED * (1 + sd.estimate) or not sd.estimate:
            found = sd
    rough = found is not None and found.posterior.mean_error > TOO_ROUGH
    if found is None or (rough and nodes is None):
        too_few = "" if nodes is None else f"nodes={nodes} may be too few. Or "
        raise ConvergenceError(
            f"No maximum of the likelihood was found with (1 | {name}). {too_few}"
            f"{'the' if too_few else 'The'} variance may be infinite, as when the clusters and "
            "covariates reproduce the outcome, or the data may be too few to determine it. Try "
            f"fewer terms or another link, or drop the term and pass cluster={name!r}."
        )
    if model.link.name == "cauchit":
        _refuse_several_peaks(found, name)
    if rough:
        warn(
            f"nodes={nodes} is too few for these clusters: the estimates may be wrong in their "
            "second or third digit. Leave nodes= out to give each cluster as many as it needs.",
            UserWarning,
        )
    return found.solution


def _refuse_several_peaks(found: RandomSd, name: str) -> None:
    """Nodes follow one peak of a cluster's posterior. A fresh search must find the same ones."""
    solution, posterior = found.solution, found.posterior
    with np.errstate(all="ignore"):
        gap = abs(solution.likelihood.evaluate(solution.theta).value - solution.log_likelihood)
    if not gap <= 10 * max(TOO_ROUGH, posterior.mean_error) * len(posterior.nodes):
        raise ConvergenceError(
            f"Under the cauchit link, the intercept of some value of {name!r} has several likely "
            "values far apart, which the quadrature cannot follow. Use another link."
        )
