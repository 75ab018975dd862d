"""Maxima under linear constraints on the slopes, for tests and profile limits."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.estimation.newton import Ascent, Failure, Newton
from survcpm.estimation.problem import Problem, Solution
from survcpm.likelihoods.information import NotPositiveDefinite, solve_positive
from survcpm.likelihoods.protocol import Evaluation, Likelihood

_MOST_STEPS = 200


def split_directions(constraints: Floats) -> tuple[Floats, Floats]:
    """Orthonormal rows that span m independent constraints, and rows for what they leave free."""
    m, p = constraints.shape
    if np.count_nonzero(constraints) == m:  # Whole columns stay whole, and so keep their ties.
        tested = constraints.any(axis=0)
        return np.eye(p)[tested], np.eye(p)[~tested]
    basis = np.linalg.qr(constraints.T, mode="complete")[0].T
    return basis[:m], basis[m:]


def with_directions(problem: Problem, directions: Floats) -> Problem:
    """The problem whose columns are these combinations of its own."""
    return replace(problem, rows=replace(problem.rows, x=directions @ problem.rows.x))


@dataclass(frozen=True, eq=False)
class _Confined:
    """A penalty of 0 along the `free` directions, which allows no step across them."""

    free: Floats

    @property
    def exempt(self) -> Bools:
        return np.zeros(self.free.shape[1], dtype=bool)

    def value(self, slopes: Floats) -> float:
        return 0.0

    def rise(self, slopes: Floats, change: Floats) -> float:
        return 0.0

    def best_change(self, slopes: Floats, gradient: Floats, information: Floats) -> Floats:
        free = self.free
        return solve_positive(free @ information @ free.T, free @ gradient) @ free

    def curvature(self, slopes: Floats) -> Floats:
        return np.zeros(len(slopes))

    def with_columns(self, columns: Ints) -> "_Confined":
        return _Confined(self.free[:, columns])


def ascend_along(solution: Solution, free: Floats, start: Floats) -> Ascent:
    """Maximise the solution's objective from `start`, moving the slopes only along `free`.

    The likelihood keeps all its columns, as Firth's penalty and the score test need.
    """
    problem = solution.solved
    newton = problem.newton() if problem.firth else Newton(solution.likelihood, rule=problem.rule)
    ascent = replace(newton, penalty=_Confined(free)).ascend(start, _MOST_STEPS)
    # Far from the estimate, some rows' probabilities can be 1 to rounding. The height is known.
    return replace(ascent, failure=None) if ascent.failure is Failure.FLAT else ascent


def moved(likelihood: Likelihood, theta: Floats, at: Evaluation, change: Floats) -> Floats:
    """theta with `change` added to its slopes. Its baseline follows to first order, if it can."""
    with np.errstate(all="ignore"), suppress(NotPositiveDefinite):
        step = at.information.expand(np.zeros(len(at.gradient)), change)
        if (start := likelihood.advance(theta, step, 1.0)) is not None:
            return start
    return theta + np.pad(change, (likelihood.n_baseline, 0))
