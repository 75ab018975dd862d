"""The event Y > t: who is known to have had it, and what a fit predicts for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import DataError
from survcpm.estimation.problem import Solution
from survcpm.inputs.timeline import Timeline, rank_values, same_value
from survcpm.likelihoods.risk_table import RiskTable


@dataclass(frozen=True, eq=False)
class Horizon:
    """Y > `at`, or Y >= `at` if `inclusive`, for the sorted rows of a timeline with no entry.

    A row that is neither `above` nor `below` was censored too early to tell.
    """

    timeline: Timeline
    at: float
    inclusive: bool
    above: Bools
    below: Bools

    @classmethod
    def of(cls, timeline: Timeline, at: float, inclusive: bool) -> "Horizon":
        values, exact = timeline.values, timeline.exact
        sides = np.where(same_value(values, at), 0, np.sign(values - at))
        low = sides[timeline.low]
        above = (low > 0) | ((low == 0) & (inclusive | ~exact))
        below = exact & ~above
        if timeline.high is not None:
            high = sides[timeline.high]
            below |= ~exact & ((high < 0) | ((high == 0) & (timeline.strict_high or not inclusive)))
        return cls(timeline, at, inclusive, above, below)

    @cached_property
    def is_known(self) -> bool:
        return bool((self.above | self.below).all())

    @cached_property
    def _strata(self) -> Ints:
        return self.timeline.row_strata()

    def alpha(self, solution: Solution) -> Floats:
        """Each stratum's intercept here in a fit to some of the rows; NaN where it has none."""
        baseline = solution.likelihood.baseline(solution.theta, solution.evaluation)
        at, alpha = np.array([self.at]), np.full(self.timeline.n_strata, np.nan)
        for stratum in np.flatnonzero(np.diff(solution.solved.rows.timeline.row_starts)).tolist():
            where = baseline.axis(stratum).just_before(at) if self.inclusive else at
            try:
                alpha[stratum] = baseline.alpha(stratum, where)[0]
            except DataError:  # This spline baseline is no survival curve.
                break
        return alpha

    def link_scale(self, alpha: Floats, predictor: Floats) -> Floats:
        return predictor + (alpha[0] if len(alpha) == 1 else alpha[self._strata])

    @cached_property
    def _places(self) -> tuple[Ints, int]:
        """2j + 1 for a row censored at the j-th value of all strata, and 2j for an event there.

        The rows above share one last place, which is returned too.
        """
        order, ranks, _, _ = rank_values(self.timeline.values[self.timeline.low])
        places = np.empty(len(order), dtype=np.intp)
        places[order] = 2 * ranks
        places += ~self.below
        last = 2 * (int(places[~self.above].max(initial=0)) // 2 + 1)
        places[self.above] = last
        return places, last

    def censoring_weights(self, weights: Floats) -> Floats:
        """Each row's weight over its chance of still being followed; 0 if it was lost.

        That chance is the Kaplan–Meier curve of censoring, in which an event comes before a
        censoring at the same time (Graf and others, 1999). The result adds up to 1, or is NaN if
        everyone was lost.
        """
        if self.is_known:
            return weights / weights.sum()
        places, last = self._places
        sums = np.bincount(places, weights, last + 1)
        onward = sums[::-1].cumsum()[::-1]
        if not sums[-1] and np.flatnonzero(sums)[-1] % 2:
            return np.full(len(weights), np.nan)
        factors = np.zeros(last + 1)
        factors[0] = 1 / onward[0]
        np.divide(onward[1:-1:2], onward[2::2], out=factors[2::2], where=onward[2::2] > 0)
        factors[::2] = factors[::2].cumprod()
        return weights * factors[places]


def middle_value(timeline: Timeline, weights: Floats | None, inclusive: bool) -> float:
    """The median of the observed values, moved if need be so that some rows lie on each side."""
    table = RiskTable.of(timeline, weights)
    seen = table.events > 0
    values, places = np.unique(timeline.values[seen], return_inverse=True)
    totals = np.bincount(places, table.events[seen]).cumsum()
    middle = int(totals.searchsorted(totals[-1] / 2))
    if inclusive:
        middle = min(max(middle, 1), len(values) - 1)
    elif middle and not Horizon.of(timeline, values[middle], False).above.any():
        middle -= 1
    return float(values[middle])
