"""How well fitted slopes describe other rows.

`x` has the shape (p, n) and is on the estimate's scale. It and the weights are in the rows' own
order, not the timeline's. With infinite slopes, each result is the limit along them.
"""

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.separation import SCORE_TOLERANCE
from survcpm.inference.concordance import concordance, score_ranks
from survcpm.inference.estimate import Estimate
from survcpm.inputs.rows import Rows
from survcpm.inputs.timeline import Timeline


def predictor(estimate: Estimate, x: Floats) -> Floats:
    """x·slopes for each row: ±inf, or NaN, where it moves along infinite slopes."""
    if estimate.solution.separation is None:
        return estimate.solution.slopes @ x
    return np.where(np.isnan(x).any(axis=0), np.nan, estimate.combine(x.T)[0])


def held_out_concordance(
    estimate: Estimate, timeline: Timeline, x: Floats, weights: Floats | None
) -> float:
    """Harrell's C; NaN if no pair is comparable."""
    solution, order = estimate.solution, timeline.order
    ranks = score_ranks(timeline, _finite_predictor(estimate, x)[order])
    if (separation := solution.separation) is not None:
        levels = separation.levels((separation.direction @ x)[order])
        ranks = score_ranks(timeline, levels * float(len(order)) + ranks)
    weights = None if weights is None else weights[order]
    return concordance(timeline, ranks, weights, error=False).estimate


def held_out_partial_likelihood(
    estimate: Estimate, timeline: Timeline, x: Floats, weights: Floats | None
) -> float:
    """The log of the rows' partial likelihood, for an estimate from one."""
    solution, order = estimate.solution, timeline.order
    rows = Rows(
        timeline,
        np.empty((0, len(order))),
        None if weights is None else weights[order],
        _finite_predictor(estimate, x)[order],
    )
    if (separation := solution.separation) is not None:
        score = (separation.direction @ x)[order]
        lower, higher = solution.problem.family(rows).rivals(score)
        if (score[lower] > score[higher] + SCORE_TOLERANCE).any():
            return -np.inf
        cells = separation.levels(score) * timeline.n_strata + timeline.row_strata()
        rows = rows.regrouped(np.unique(cells, return_inverse=True)[1])
    return solution.problem.family(rows).evaluate(np.empty(0)).value


def _finite_predictor(estimate: Estimate, x: Floats) -> Floats:
    solution = estimate.solution
    slopes = np.zeros(len(x))
    slopes[solution.columns] = solution.finite_slopes
    return slopes @ x
