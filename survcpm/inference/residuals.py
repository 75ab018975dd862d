"""Residuals for each row of the solved problem, in its sorted order.

After separation they are the limits, in which rows are compared only with those that they tie.
"""

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.inference.estimate import Estimate
from survcpm.inference.variance import ModelCovariance
from survcpm.likelihoods.free import CutScores, StepBaseline
from survcpm.likelihoods.partial import PartialLikelihood, PartialScores


def martingale(estimate: Estimate) -> Floats:
    """Observed less expected events.

    Under a full likelihood an event takes the mean cumulative hazard across its cell, as in
    Farrington (2000). That is 1 - H(y) for a smooth baseline, and finite in a last cell.
    """
    solution = estimate.solution
    rows, likelihood = solution.solved.rows, solution.likelihood
    if isinstance(likelihood, PartialLikelihood):
        expected = likelihood.hazards(solution.theta).expected
        return rows.timeline.exact - _unweighted(estimate, expected)
    before, across = _cumulative_hazards(estimate)
    return rows.timeline.exact / special.exprel(across) - before


def deviance(estimate: Estimate) -> Floats:
    """The martingale residual, made more nearly symmetric (Therneau and others, 1990)."""
    excess, exact = martingale(estimate), estimate.solution.solved.rows.timeline.exact
    halves = -excess - special.xlog1py(exact, -excess)
    return np.sign(excess) * np.sqrt(2 * np.maximum(halves, 0.0))


def probability(estimate: Estimate) -> Floats:
    """P(Y < the row's outcome) - P(Y > it), given its entry (Shepherd, Li and Liu, 2016)."""
    before, across = _cumulative_hazards(estimate)
    return -np.expm1(-before) - np.exp(-before - across)


def score(estimate: Estimate) -> Floats:
    """The slopes' scores (p, n) for one unit of weight, less their part that the baseline explains.

    Without that, they would depend on where each column has its zero.
    """
    return _unweighted(estimate, _efficient_scores(estimate))


def influence(estimate: Estimate) -> Floats:
    """To first order, the slopes less those that would be found without each row: (p, n)."""
    return ModelCovariance(estimate.information).slopes @ _efficient_scores(estimate)


def _efficient_scores(estimate: Estimate) -> Floats:
    solution = estimate.solution
    likelihood, p = solution.likelihood, len(solution.finite_slopes)
    if isinstance(likelihood, PartialLikelihood):  # With no baseline, it needs no information.
        return PartialScores(likelihood, solution.theta).along(np.eye(p))
    # The solution's own evaluation is from before the last step, which moves the seventh digit.
    evaluation = likelihood.evaluate(solution.theta)
    directions = evaluation.information.expand(np.zeros((len(evaluation.gradient), p)), np.eye(p))
    return evaluation.scores.along(np.ascontiguousarray(directions.T))


def _unweighted(estimate: Estimate, values: Floats) -> Floats:
    weights = estimate.solution.solved.rows.weights
    return values if weights is None else values / weights


def _cumulative_hazards(estimate: Estimate) -> tuple[Floats, Floats]:
    """-log S from each row's entry up to the cell or interval that holds it, and across that."""
    solution = estimate.solution
    rows, likelihood = solution.solved.rows, solution.likelihood
    timeline = rows.timeline
    if isinstance(likelihood, PartialLikelihood):
        hazards = likelihood.hazards(solution.theta)
        whole = hazards.sums.while_at_risk(hazards.jumps[None])[0]
        across = hazards.sums.event_risk * np.append(0.0, hazards.jumps)[likelihood.times.stop]
        before = _unweighted(estimate, whole - across)
        return before, np.where(timeline.exact, _unweighted(estimate, across), np.inf)
    link, eta = estimate.baseline.link, rows.linear_predictor(solution.finite_slopes)
    with np.errstate(all="ignore"):
        entered, reached, passed = link.log_cdf(bounding_intercepts(estimate) + eta)
        return entered - reached, reached - passed


def bounding_intercepts(estimate: Estimate) -> Floats:
    """Under a full likelihood: α at each row's entry, just under its outcome, and above it."""
    timeline, baseline = estimate.solution.solved.rows.timeline, estimate.baseline
    scores, n = estimate.solution.evaluation.scores, len(timeline.low)
    bounds = np.repeat([[np.inf], [np.inf], [-np.inf]], n, axis=1)
    if isinstance(baseline, StepBaseline) and isinstance(scores, CutScores):
        upper = np.append(baseline.intercepts, np.inf)[scores.upper]
        bounds[1], bounds[2] = upper[:n], np.append(baseline.intercepts, -np.inf)[scores.lower[:n]]
        if scores.entered is not None:
            bounds[0, scores.entered] = upper[n:]
        return bounds
    alpha = np.where(timeline.values > 0, -np.inf, np.inf)
    for stratum in range(timeline.n_strata):
        own = np.arange(*timeline.starts[stratum : stratum + 2])
        own = own[np.isfinite(timeline.values[own])]
        with np.errstate(all="ignore"):
            alpha[own] = baseline.alpha(stratum, timeline.values[own])
    if timeline.entry is not None:
        bounds[0] = alpha[timeline.entry]
    bounds[1] = alpha[timeline.low]
    if timeline.high is None:
        bounds[2, timeline.exact] = bounds[1, timeline.exact]
    else:
        bounds[2] = alpha[timeline.high]
    return bounds
