"""Wald, likelihood-ratio and score tests that constraints @ slopes = 0.

`constraints` has m independent rows, on the standardised scale. Each function gives a χ² with m
degrees of freedom, or NaN where the data cannot give one.
"""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import linalg
from survcpm.errors import ConvergenceError
from survcpm.estimation.newton import Ascent
from survcpm.estimation.problem import Solution, solve
from survcpm.estimation.restricted import ascend_along, moved, split_directions, with_directions
from survcpm.inference.estimate import Estimate
from survcpm.inference.variance import ModelCovariance, SandwichCovariance
from survcpm.inputs.rows import Rows
from survcpm.likelihoods.information import Information, NotPositiveDefinite, solve_positive
from survcpm.likelihoods.protocol import Evaluation

# A sandwich is singular where it is under this share of the model's variance, for unit weights.
_SINGULAR = 1e-10
# Information under this, for each unit of weight, is rounding.
_FLAT = 1e-10
# Up to this Wald statistic for each unit of weight, the quadratic gives a better start than zero.
_NEAR = 0.1


def wald_statistic(estimate: Estimate, constraints: Floats) -> float:
    """NaN if the hypothesis involves an infinite estimate, or the sandwich is singular in it."""
    tested = split_directions(constraints)[0]
    values = estimate.combine(tested)[0]
    if not np.isfinite(values).all():
        return np.nan
    tested = tested[:, estimate.solution.columns]
    covariance = tested @ estimate.covariance.slopes @ tested.T
    if not estimate.robust:
        return float(values @ solve_positive(covariance, values))
    model = tested @ ModelCovariance(estimate.information).slopes @ tested.T
    return _sandwich_form(estimate, values, covariance, model)


def likelihood_ratio(estimate: Estimate, constraints: Floats) -> float:
    """Twice the fall in the maximum. Firth's penalty stays that of the whole model."""
    solution, free = estimate.solution, split_directions(constraints)[1]
    if solution.separation is None:
        restricted = _restrict(solution, constraints).evaluation
    else:
        restricted = solve(with_directions(solution.problem, free)).evaluation
    return max(2 * (solution.objective - restricted.value), 0.0)


def score_statistic(estimate: Estimate, constraints: Floats) -> float:
    """With observed information; or, for a robust estimate, Boos's (1992) generalised test.

    NaN where the likelihood is not concave at the hypothesis, or the sandwich is singular.
    """
    solution, (tested, free) = estimate.solution, split_directions(constraints)
    try:
        if solution.separation is None:
            rows, evaluation = solution.problem.rows, _restrict(solution, constraints).evaluation
        else:
            rows, evaluation, tested = _evaluate_at_limit(solution, tested, free)
        information = evaluation.information
        inverse = ModelCovariance(information).slopes
        step = tested @ inverse @ information.reduce(evaluation.gradient)
    except NotPositiveDefinite:
        return np.nan
    model = tested @ inverse @ tested.T
    if not estimate.robust or not len(step):
        return float(step @ solve_positive(model, step))
    clusters = estimate.clusters_of(rows)
    sandwich = SandwichCovariance(information, evaluation.scores, rows.n_rows, clusters)
    return _sandwich_form(estimate, step, tested @ sandwich.slopes @ tested.T, model)


def _sandwich_form(estimate: Estimate, values: Floats, sandwich: Floats, model: Floats) -> float:
    """values' sandwich⁻¹ values"""
    rows, clusters = estimate.solution.problem.rows, estimate.clusters
    if len(values) >= (rows.n_rows if clusters is None else clusters.max() + 1):
        return np.nan
    ratios, axes = linalg.eigh(sandwich, model)
    if ratios[0] <= _SINGULAR * max(ratios[-1], rows.total_weight / rows.n_rows):
        return np.nan
    return float((values @ axes) ** 2 @ (1 / ratios))


def _restrict(solution: Solution, constraints: Floats) -> Ascent:
    """The maximum under the hypothesis. It is finite, since the whole model's is."""
    free, slopes = split_directions(constraints)[1], solution.finite_slopes
    schur = solution.evaluation.information.schur
    change = _projection(free, schur, slopes) - slopes
    if change @ schur @ change < _NEAR * solution.problem.rows.total_weight:
        start = moved(solution.likelihood, solution.theta, solution.evaluation, change)
        if not (ascent := ascend_along(solution, free, start)).failure:
            return ascent
    ascent = ascend_along(solution, free, solution.likelihood.start())
    if ascent.failure:
        raise ConvergenceError(
            f"No maximum was found without the tested coefficients: {ascent.failure}. "
            "Use test='wald', which needs no further fit."
        )
    return ascent


def _projection(free: Floats, metric: Floats, slopes: Floats) -> Floats:
    return solve_positive(free @ metric @ free.T, free @ metric @ slopes) @ free


def _evaluate_at_limit(
    solution: Solution, tested: Floats, free: Floats
) -> tuple[Rows, Evaluation, Floats]:
    """Fit under the hypothesis, where estimates may still be infinite, and add the tested columns.

    Returns the rows, their evaluation, and the tested directions about which the limit still
    holds any information.
    """
    problem = solution.problem
    restricted = solve(with_directions(problem, free))
    rows, n_free = restricted.solved.rows, len(restricted.columns)
    places = np.empty(rows.timeline.order.max() + 1, dtype=np.intp)
    places[problem.rows.timeline.order] = np.arange(rows.n_rows)
    added = (tested @ problem.rows.x).take(places[rows.timeline.order], axis=1)

    def evaluate(added: Floats) -> Evaluation:
        likelihood = problem.family(replace(rows, x=np.vstack([rows.x, added])))
        return likelihood.evaluate(np.concatenate([restricted.theta, np.zeros(len(added))]))

    sizes, axes = np.linalg.eigh(_information_beyond(evaluate(added).information, n_free))
    added = axes.T[np.abs(sizes) > _FLAT * rows.total_weight] @ added
    return rows, evaluate(added), np.eye(n_free + len(added))[n_free:]


def _information_beyond(information: Information, n_free: int) -> Floats:
    """The information in the last slopes, when the first `n_free` are estimated too."""
    schur, cross = information.schur, information.schur[:n_free, n_free:]
    return schur[n_free:, n_free:] - cross.T @ solve_positive(schur[:n_free, :n_free], cross)
