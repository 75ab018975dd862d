"""The limit of a likelihood that levels off along slopes which do not order the outcomes.

That takes delayed entry. A group may be at risk only where the cells can be empty; and under
some links the hazard of late entrants has a ceiling, which their slope can only approach. No
linear programme describes these directions, but the information shows them once it is flat.
"""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError
from survcpm.estimation.newton import Ascent
from survcpm.estimation.problem import Problem, Solution, solve
from survcpm.estimation.separation import Separation, spared_columns
from survcpm.likelihoods.information import NotPositiveDefinite

# For each unit of weight: the most information in a flat direction, and the least real change
# in the log-likelihood.
_FLAT, _GAIN = 1e-6, 1e-9
# Less than this is the rounding in a flat direction.
_ZERO = 1e-3
_STEPS = 300


def solve_levelled(problem: Problem, ascent: Ascent) -> Solution | None:
    """Hold the flat directions where `ascent` left them, which is their limit to rounding.

    None if there are none, if the likelihood still rises along them, or if the rest has no
    maximum either.
    """
    rows = problem.rows
    try:
        sizes, axes = np.linalg.eigh(ascent.evaluation.information.schur)
    except (NotPositiveDefinite, np.linalg.LinAlgError):
        return None
    flat = axes[:, np.abs(sizes) < _FLAT * rows.total_weight]
    flat[np.abs(flat).max(axis=1, initial=0.0) < _ZERO] = 0.0
    if not flat.size:
        return None
    baseline, slopes = np.split(ascent.theta, [len(ascent.theta) - rows.n_columns])
    kept = spared_columns(flat)
    dropped = np.delete(np.arange(rows.n_columns), kept)
    held = flat @ np.linalg.solve(flat[dropped], slopes[dropped])
    limit = problem.with_added_offset(rows.combination(held)).with_columns(kept)
    try:
        solution = solve(limit, np.concatenate([baseline, (slopes - held)[kept]]))
    except ConvergenceError:
        return None
    gained = solution.log_likelihood - ascent.evaluation.value
    if solution.separation is not None or abs(gained) > 100 * _GAIN * rows.total_weight:
        return None
    limits = np.zeros(rows.n_columns)
    for column in np.flatnonzero(flat.any(axis=1)).tolist():
        needed = (
            _height_without(problem, column) < solution.log_likelihood - _GAIN * rows.total_weight
        )
        limits[column] = np.copysign(np.inf, slopes[column]) if needed else np.nan
    direction = held / (np.abs(held).max() or 1.0)
    # The cone's own edges are not known, so it counts as all the flat directions.
    one_way = flat.shape[1] == 1 and not np.isnan(limits).any()
    edges: Floats = direction[None] if one_way else np.vstack([flat.T, -flat.T])
    separation = Separation(edges, direction, limits, kept, held)
    return replace(solution, problem=problem, separation=separation)


def _height_without(problem: Problem, column: int) -> float:
    newton = problem.with_columns(np.delete(np.arange(problem.rows.n_columns), column)).newton()
    return newton.ascend(newton.likelihood.start(), _STEPS).evaluation.value
