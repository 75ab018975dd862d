"""What predictions need to know of a fit with infinite slopes, apart from its finite part.

A row that ties with some fitted rows along the direction follows their stratum of the limiting
problem. Whoever outscores a row seen alive is alive, and whoever a dead row outscores is dead.
Where neither holds the limit depends on the path, and the curve is not known.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.estimation.problem import Solution
from survcpm.estimation.separation import SCORE_TOLERANCE, Separation
from survcpm.inference.regression_curves import split_by
from survcpm.inputs.timeline import Timeline
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.protocol import Likelihood
from survcpm.likelihoods.risk_table import RiskTable

_INSIDE = 1e-3
# A curve that moves more slowly than this along a held direction does so only by rounding.
_STILL = 1e-3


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
        if separation.held is not None:
            levels = _steady_levels(solution, likelihood)
            frontiers = [[_known_at((1 + _INSIDE) * level) for level in levels]] * len(
                separation.edges
            )
            return cls(separation, axes, whole.table, frontiers, np.arange(len(axes)), levels)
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
    return separation.edges + _INSIDE * separation.direction


def _steady_levels(solution: Solution, likelihood: Likelihood) -> Floats:
    """In each stratum, the score of the rows whose curve stays still along a held direction.

    NaN if there are none, as when parts of the baseline move at different rates.
    """
    separation, rows = solution.separation, solution.problem.rows
    assert separation is not None
    assert separation.held is not None
    levels, slopes = np.full(rows.timeline.n_strata, np.nan), separation.held.copy()
    if len(separation.edges) > 1:
        return levels
    slopes[separation.kept] += solution.finite_slopes
    theta = np.concatenate([solution.theta[: likelihood.n_baseline], slopes])
    with np.errstate(all="ignore"):
        baseline = likelihood.baseline(theta, likelihood.evaluate(theta))
    falls = baseline.information.block.solved_border @ separation.direction
    scores = rows.combination(separation.direction)
    for stratum, (first, stop) in enumerate(pairwise(rows.timeline.row_starts.tolist())):
        places, derivatives = baseline.jacobian(stratum, baseline.axis(stratum).steps)
        rates = (falls[places] * derivatives).sum(axis=-1)[derivatives.any(axis=-1)]
        if len(rates):
            nearest = scores[first + np.abs(scores[first:stop] - rates[0]).argmin()]
            levels[stratum] = nearest if np.abs(rates - nearest).max() < _STILL else np.nan
    return levels


def _known_at(score: float) -> Floats:
    """The frontier that leaves every curve unknown but those with this score."""
    if np.isnan(score):
        return np.array([[-np.inf], [np.inf], [-np.inf]])
    scores = [-np.inf, score, score + 2 * SCORE_TOLERANCE]
    return np.array([scores, [np.inf] * 3, [-np.inf, np.inf, -np.inf]])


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
