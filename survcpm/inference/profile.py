"""Profile-likelihood limits for the slopes."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError
from survcpm.estimation.problem import Solution, solve
from survcpm.estimation.restricted import ascend_along, moved
from survcpm.inference.variance import ModelCovariance

# The root of twice the fall in the objective, when one slope is held at a value.
SignedRoot = Callable[[float], float]

_TOLERANCE = 1e-7
_MOST_FITS = 80
_MOST_HALVINGS = 8


def profile_limits(solution: Solution, z: float) -> Floats:
    """The values of each slope at which the objective has fallen by z²/2: shape (p, 2).

    An infinite estimate has one finite limit, and one whose sign is open has none.
    """
    slopes = solution.slopes
    limits = np.tile([-np.inf, np.inf], (len(slopes), 1))
    covariance = ModelCovariance(solution.evaluation.information).slopes
    for place, column in enumerate(solution.columns):
        if np.isfinite(slopes[column]):
            reach = z * math.sqrt(covariance[place, place])
            for side, sign in enumerate((-1, 1)):
                path = _Path(solution, place, covariance[place])
                limits[column, side] = crossing(path.root_at, z, slopes[column], 0.0, sign * reach)
    for column in np.flatnonzero(np.isinf(slopes)).tolist():
        root_at, outward = partial(_root_short_of_limit, solution, column), -np.sign(slopes[column])
        at_zero = root_at(0.0)
        stride = outward if at_zero < z else -outward
        limits[column, int(outward > 0)] = crossing(root_at, z, 0.0, at_zero, stride)
    return limits


def crossing(root_at: SignedRoot, z: float, start: float, at_start: float, stride: float) -> float:
    """Where root_at is z, on the side of `start` that `stride` points to.

    The root is nearly straight, so secants find it in a few fits; a bracket keeps them safe.
    """
    near, far = 0.0, math.inf  # In strides from the start.
    last, last_gap, trial = 0.0, at_start - z, 1.0
    for _ in range(_MOST_FITS):
        gap = root_at(start + trial * stride) - z
        if (gap < 0) == (at_start < z):
            near = trial
        else:
            far = trial
        guess = trial - gap * (trial - last) / (gap - last_gap) if gap != last_gap else math.nan
        if abs(guess - trial) < _TOLERANCE * trial and abs(gap) < 1e-3 * z:
            return start + guess * stride
        if far - near < _TOLERANCE * near:
            return start + trial * stride
        if not near < guess < min(far, 3 * trial):
            guess = min((near + far) / 2, 3 * trial)
        last, last_gap, trial = trial, gap, guess
    raise ConvergenceError("A profile limit was not found. Use method='wald'.")


class _Path:
    """The maxima as one finite slope is moved. Each starts from the last."""

    def __init__(self, solution: Solution, place: int, covariances: Floats) -> None:
        self._solution, self._theta, self._at = solution, solution.theta, solution.evaluation
        self._place = solution.likelihood.n_baseline + place
        self._free = np.delete(np.eye(len(covariances)), place, axis=0)
        self._tangent = covariances / covariances[place]

    def root_at(self, slope: float, halvings: int = 0) -> float:
        solution, distance = self._solution, slope - self._theta[self._place]
        start = moved(solution.likelihood, self._theta, self._at, distance * self._tangent)
        if not (ascent := ascend_along(solution, self._free, start)).failure:
            self._theta, self._at = ascent.theta, ascent.evaluation
            return _root(solution, ascent.evaluation.value)
        if halvings == _MOST_HALVINGS:
            raise ConvergenceError("A fit along the profile did not converge. Use method='wald'.")
        self.root_at(slope - distance / 2, halvings + 1)
        return self.root_at(slope, halvings + 1)


def _root_short_of_limit(solution: Solution, column: int, slope: float) -> float:
    """Hold a slope whose estimate is infinite. Others may stay infinite, so each fit is anew."""
    problem = solution.problem
    others = problem.with_columns(np.delete(np.arange(problem.rows.n_columns), column))
    return _root(
        solution, solve(others.with_added_offset(slope * problem.rows.x[column])).objective
    )


def _root(solution: Solution, objective: float) -> float:
    return math.sqrt(2 * max(solution.objective - objective, 0.0))
