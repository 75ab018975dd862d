"""Directions in which the slopes can run to infinity without lowering the likelihood.

They form a cone, with one constraint for each pair of rows that the outcome orders. Linear
programmes over the slopes alone search it, adding the broken constraints as they find them.
"""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.deferred import linalg, optimize
from survcpm.errors import ConvergenceError
from survcpm.likelihoods.protocol import Likelihood

# Scores along a direction whose slopes are at most 1 count as equal when they are this close.
SCORE_TOLERANCE = 1e-11
_ZERO = 1e-8


@dataclass(frozen=True, eq=False)
class Separation:
    """The cone, by a few of its directions.

    Attributes
    ----------
    edges : ndarray of shape (m, p)
        Directions that span it.
    direction
        One from its interior: rows that tie along it tie along all.
    limits
        For each slope: 0 if its estimate is finite, ±inf, or NaN if even its sign is open.
    kept
        Columns enough to fit what is left; they include all those with finite estimates.
    held
        None if the direction orders the outcomes. Otherwise the limit keeps the problem's strata,
        and has these slopes, far along the direction, in its offset.
    """

    edges: Floats
    direction: Floats
    limits: Floats
    kept: Ints
    held: Floats | None = None

    def levels(self, score: Floats) -> Ints:
        """Rank the scores along `direction`, with ties."""
        order = np.argsort(score)
        ranks = np.zeros(len(score), dtype=np.intp)
        ranks[order[1:]] = np.cumsum(np.diff(score[order]) > SCORE_TOLERANCE)
        return ranks


def find_separation(likelihood: Likelihood, movable: Bools) -> Separation | None:
    """Search among the `movable` slopes. None means that the estimates are finite."""
    p = len(movable)
    cone, random = _Cone(likelihood, movable), np.random.default_rng(0)
    edges, span = np.zeros((0, p)), np.zeros((p, 0))
    while len(edges) < movable.sum():
        # If the cone leaves the span found so far, a random aim across the span shows it.
        aim = random.standard_normal(p) * movable
        aim -= span @ (span.T @ aim)
        found = (cone.farthest(sign * aim) for sign in (1, -1))
        edge = next((edge for edge in found if edge is not None), None)
        if edge is None:
            break
        edges = np.vstack([edges, edge])
        span = np.linalg.qr(edges.T)[0]
    if not len(edges):
        return None
    limits = np.zeros(p)
    for j in np.flatnonzero(np.abs(edges).max(axis=0) > _ZERO):
        reached = []
        for sign in (1.0, -1.0):
            if not (sign * edges[:, j] > _ZERO).any():
                if (edge := cone.farthest(sign * np.eye(p)[j])) is None:
                    continue
                edges = np.vstack([edges, edge])
            reached.append(sign * np.inf)
        limits[j] = reached[0] if len(reached) == 1 else np.nan
    edges[:, limits == 0] = 0.0
    direction = random.uniform(1, 2, len(edges)) @ edges
    direction /= np.abs(direction).max()
    return Separation(edges, direction, limits, spared_columns(span))


def spared_columns(span: Floats) -> Ints:
    """The columns that are left when one goes for each of the p × m directions in `span`."""
    dropped = linalg.qr(span.T, mode="r", pivoting=True)[1][: span.shape[1]]
    return np.delete(np.arange(len(span)), dropped)


class _Cone:
    def __init__(self, likelihood: Likelihood, movable: Bools) -> None:
        self._likelihood = likelihood
        self._bounds = [(-1.0, 1.0) if free else (0.0, 0.0) for free in movable]
        self._constraints = np.zeros((0, len(movable)))

    def farthest(self, aim: Floats) -> Floats | None:
        """The direction in the cone and the unit box that goes farthest along `aim`, if any."""
        while True:
            result = optimize.linprog(
                -aim,
                A_ub=self._constraints,
                b_ub=np.zeros(len(self._constraints)),
                bounds=self._bounds,
                method="highs-ds",
                options={"primal_feasibility_tolerance": 1e-10},
            )
            if result.x is None:
                raise ConvergenceError(f"The check for infinite estimates failed: {result.message}")
            direction = np.asarray(result.x)
            if aim @ direction < _ZERO:
                return None
            if not self._add_broken(direction):
                return direction

    def _add_broken(self, direction: Floats) -> bool:
        rows = self._likelihood.rows
        score = rows.combination(direction)
        lower, higher = self._likelihood.rivals(score)
        excess = score[lower] - score[higher]
        broken = np.flatnonzero(excess > SCORE_TOLERANCE)
        if not len(broken):
            return False
        # Take the worst, and others spread over the distinct amounts.
        broken = broken[np.unique(-excess[broken], return_index=True)[1]]
        broken = broken[:: 1 + len(broken) // (20 + 4 * len(direction))]
        added = (rows.x[:, lower[broken]] - rows.x[:, higher[broken]]).T
        added /= np.abs(added).max(axis=1, keepdims=True)
        known = len(self._constraints)
        self._constraints = np.unique(np.vstack([self._constraints, added]), axis=0)
        # A constraint that is there already was broken only within the solver's tolerance.
        return len(self._constraints) > known
