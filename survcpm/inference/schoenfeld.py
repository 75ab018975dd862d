"""Schoenfeld's (1982) residuals: each event's columns less their mean among those at risk.

The mean weights each row by its fitted hazard at that value. Everything here has one entry for
each event of the solved problem, in its sorted order, and is on the standardised scale.
"""

from collections.abc import Callable, Iterator

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.estimate import Estimate
from survcpm.inference.residuals import bounding_intercepts
from survcpm.inference.wald import root
from survcpm.inputs.rows import gram
from survcpm.inputs.splines import rcs_basis
from survcpm.kernels import spans
from survcpm.likelihoods.partial import PartialLikelihood
from survcpm.likelihoods.risk_sums import EventTimes

# Across one unit of η, a polynomial through these points gives any link's hazard to 1e-10.
_NODES = (1 - np.cos(np.pi * (np.arange(16) + 0.5) / 16)) / 2
_KNOTS = (0.05, 0.35, 0.65, 0.95)


def schoenfeld(estimate: Estimate) -> Floats:
    """The residuals, of shape (p, events)."""
    solution = estimate.solution
    rows, likelihood = solution.solved.rows, solution.likelihood
    if isinstance(likelihood, PartialLikelihood):
        hazards = likelihood.hazards(solution.theta)
        times, means = likelihood.times, hazards.means(hazards.moments(rows.x))
    else:
        times = EventTimes(rows.timeline, rows.weights)
        means = _hazard_weighted_means(estimate, times)
    residuals = rows.x.take(times.event_rows, axis=1)
    residuals -= means.take(times.event_times, axis=1)
    return residuals


def departures(estimate: Estimate) -> tuple[Floats, Floats]:
    """Grambsch and Therneau's (1994) scaling, and the inverse covariance that it multiplies by.

    Their mean near any time is about the slope that the hazard there needs beyond the model's:
    positive means a lower hazard.
    """
    solution, residuals = estimate.solution, schoenfeld(estimate)
    rows = solution.solved.rows
    exact = rows.timeline.exact
    weights = np.ones(residuals.shape[1]) if rows.weights is None else rows.weights[exact]
    if isinstance(solution.likelihood, PartialLikelihood):
        spread = solution.evaluation.information.schur
    else:
        spread = gram(np.ascontiguousarray(residuals), weights)
    scaling = np.linalg.pinv(spread / weights.sum(), hermitian=True)
    return -scaling @ residuals, scaling


def smooth(
    at: Floats, values: Floats, weights: Floats, clusters: Ints | None, grid: Floats
) -> tuple[Floats, Floats]:
    """A natural spline with up to four knots through the points: its height and error on a grid.

    The error is the sandwich's over `clusters`; without them, a weight counts repeated points.
    """
    distinct = np.unique(at)
    knots = np.quantile(distinct, _KNOTS).tolist()

    def basis(x: Floats) -> Floats:
        bends = rcs_basis(x, knots) if len(distinct) >= 10 else [x]
        return np.array([np.ones(len(x)), *bends])

    design = basis(at)
    inverse = np.linalg.pinv(gram(design, weights), hermitian=True)
    coefficients = inverse @ (design @ (weights * values))
    errors = design * (values - coefficients @ design)
    if clusters is None:
        middle = gram(errors, weights)
    else:
        middle = gram(np.array([np.bincount(clusters, row * weights) for row in errors]))
    shown = basis(grid)
    variances = np.einsum("ag,ag->g", inverse @ middle @ inverse @ shown, shown)
    return coefficients @ shown, root(variances)


def _hazard_weighted_means(estimate: Estimate, times: EventTimes) -> Floats:
    """In linear time: each row's hazard is interpolated from those at a few values of η."""
    rows = estimate.solution.solved.rows
    eta, hazard = rows.linear_predictor(estimate.solution.finite_slopes), _hazard(estimate, times)
    sums, part = np.zeros((2, rows.n_columns + 1, times.size))
    if not times.size:
        return sums[1:]
    scratch = np.empty((times.size + 1, 2))
    order = np.argsort(np.floor(eta), kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(np.floor(eta[order]))) + 1):
        first, stop = times.first[members], times.stop[members]
        values = np.vstack([np.ones(len(members)), rows.x.take(members, axis=1)])
        for node, shares in _interpolation(eta[members]):
            weighted = shares if rows.weights is None else shares * rows.weights[members]
            spans.fill_span_sums(first, stop, weighted, values, scratch, part)
            part *= hazard(node)
            sums += part
    return sums[1:] / sums[0]


def _hazard(estimate: Estimate, times: EventTimes) -> Callable[[float], Floats]:
    """The hazard at each event time as a function of η, up to a factor for each time."""
    link = estimate.baseline.link
    under, at = np.empty((2, times.size))
    _, under[times.event_times], at[times.event_times] = bounding_intercepts(estimate)[
        :, times.event_rows
    ]
    smooth = estimate.baseline.axis(0).smooth

    @np.errstate(all="ignore")
    def hazard(eta: float) -> Floats:
        if smooth:
            found = link.density(at + eta) / link.cdf(at + eta)
        else:
            found = -np.expm1(link.log_cdf(at + eta) - link.log_cdf(under + eta))
        # Where survival to this time is 0 to rounding, no row with this η is still at risk.
        return np.where(np.isfinite(found), found, 0.0)

    return hazard


def _interpolation(eta: Floats) -> Iterator[tuple[float, Floats]]:
    """Nodes, and Lagrange's weight of each for each η. A few distinct values are their own."""
    nodes = np.unique(eta)
    if len(nodes) <= len(_NODES):
        yield from ((node, (eta == node) * 1.0) for node in nodes.tolist())
        return
    places = (eta - nodes[0]) / (width := nodes[-1] - nodes[0])
    for node in _NODES:
        shares = np.ones(len(eta))
        for other in _NODES[node != _NODES]:
            shares *= (places - other) / (node - other)
        yield nodes[0] + width * node, shares
