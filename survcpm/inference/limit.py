"""What predictions need to know of a fit with infinite slopes, apart from its finite part.

A row that ties with some fitted rows along the direction follows their stratum of the limiting
problem. Whoever outscores a row seen alive is alive, and whoever a dead row outscores is dead.
Where neither holds the limit depends on the path, and the curve is not known.
"""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.estimation.problem import Solution
from survcpm.estimation.separation import SCORE_TOLERANCE, Separation
from survcpm.inference.regression_curves import split_by
from survcpm.inputs.timeline import Timeline
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.risk_table import RiskTable


@dataclass(frozen=True, eq=False)
class Limit:
    """
    Attributes
    ----------
    axes, table
        Those of the problem's own strata.
    frontiers
        For each edge of the cone and each stratum, three rows: increasing scores; and for a row
        that reaches each, the value from which it is dead, and that from which it is unknown.
    parents, levels
        For each stratum of the limiting problem: the problem's stratum, and its rows' score.
    """

    separation: Separation
    axes: list[Axis]
    table: RiskTable | None
    frontiers: list[list[Floats]]
    parents: Ints
    levels: Floats

    @classmethod
    def of(cls, solution: Solution) -> "Limit":
        separation, rows = solution.separation, solution.problem.rows
        assert separation is not None
        timeline, likelihood = rows.timeline, solution.problem.family(rows)
        # With intervals, the limit may put mass in cells that the start leaves empty.
        start = getattr(likelihood, "everywhere", likelihood.start)()
        whole = likelihood.baseline(start, likelihood.evaluate(start))
        axes = [whole.axis(stratum) for stratum in range(timeline.n_strata)]
        partial = not likelihood.n_baseline
        frontiers = [
            [
                _frontier(timeline, stratum, axis, scores, partial)
                for stratum, axis in enumerate(axes)
            ]
            for scores in map(rows.combination, _inner_edges(separation))
        ]
        sorted_row = np.empty(timeline.order.max() + 1, dtype=np.intp)
        sorted_row[timeline.order] = np.arange(rows.n_rows)
        limiting = solution.solved.rows.timeline
        members = sorted_row[limiting.order[limiting.row_starts[:-1]]]
        levels = rows.combination(separation.direction)[members]
        return cls(separation, axes, whole.table, frontiers, timeline.row_strata()[members], levels)

    def place(self, x: Floats, strata: Ints) -> tuple[Ints, Floats, Floats]:
        """For new rows: the limiting stratum or -1; from where each is dead; and unknown."""
        tied = np.full(len(x), -1)
        dead, unknown = np.full(len(x), -np.inf), np.full(len(x), np.inf)
        for groups in split_by(strata):
            stratum = strata[groups[0]]
            for edge, frontiers in zip(_inner_edges(self.separation), self.frontiers, strict=True):
                scores, dead_from, unknown_from = frontiers[stratum]
                reached = np.searchsorted(scores, x[groups] @ edge + SCORE_TOLERANCE) - 1
                dead[groups] = np.maximum(dead[groups], dead_from[reached])
                unknown[groups] = np.minimum(unknown[groups], unknown_from[reached])
            first, stop = np.searchsorted(self.parents, stratum + np.arange(2))
            own = x[groups] @ self.separation.direction
            nearest = first + np.searchsorted(self.levels[first : stop - 1], own - SCORE_TOLERANCE)
            tied[groups] = np.where(abs(self.levels[nearest] - own) <= SCORE_TOLERANCE, nearest, -1)
        return tied, dead, unknown


def _inner_edges(separation: Separation) -> Floats:
    """Directions just inside the cone: only what all of them say is known."""
    return separation.edges + 1e-3 * separation.direction


def _frontier(
    timeline: Timeline, stratum: int, axis: Axis, scores: Floats, partial: bool
) -> Floats:
    first, stop = timeline.row_starts[stratum : stratum + 2]
    rows = first + np.argsort(scores[first:stop])
    lows, exact = timeline.values[timeline.low[rows]], timeline.exact[rows]
    if timeline.high is None:
        highs = np.where(exact, lows, np.inf)
    else:
        highs = timeline.values[timeline.high[rows]]
    dead = np.minimum.accumulate(np.append(highs, np.inf)[::-1])[::-1]
    if axis.smooth:
        dead = np.where(np.isfinite(dead), -np.inf, np.inf)
        alive = np.append(False, np.logical_or.accumulate(lows > axis.start))
        unknown = np.where(alive, np.inf, -np.inf)
    elif partial:
        # Its curve does not fall to 0 at the end, and each increment is 0, finite or infinite.
        unknown = dead
    else:
        passed = axis.passed(np.where(exact, axis.just_before(lows), lows))
        unknown = np.append(axis.steps, np.inf)[np.maximum.accumulate(np.append([0], passed))]
        if axis.end == np.inf:
            dead = np.minimum(dead, axis.steps[-1])
    frontier = np.array([np.append(-np.inf, scores[rows]), dead, unknown])
    return frontier[:, np.append(frontier[0, :-1] < frontier[0, 1:], True)]
