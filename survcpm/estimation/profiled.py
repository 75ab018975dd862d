"""A likelihood at given slopes, with the baseline that is best for them."""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.newton import TOLERANCE, Ascent
from survcpm.estimation.problem import Problem, finish
from survcpm.likelihoods.many_slopes import ManySlopes
from survcpm.likelihoods.partial import PartialLikelihood
from survcpm.likelihoods.protocol import Likelihood


class Profiled:
    """As `ManySlopes`, for any likelihood. Each climb starts from the nearest one known.

    `baseline` is where the first starts. A looser `tolerance` will do for the values alone.
    """

    def __init__(self, problem: Problem, baseline: Floats, tolerance: float = TOLERANCE) -> None:
        self._bare = replace(problem.with_columns([]), penalty=None)
        self._tolerance = tolerance
        self._slopes, self._baselines = np.empty((0, 0)), [baseline]

    def climb(self, x: Floats, slopes: Floats, start: Floats) -> Ascent:
        offset = replace(self._bare.rows, x=x).combination(slopes)
        newton = self._bare.with_added_offset(offset).newton()
        return finish(newton, start, tolerance=self._tolerance)

    def score(self, x: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """The value and `Scores.by_predictor` for each row of slopes."""
        values, scores = np.empty(len(slopes)), np.empty((len(slopes), x.shape[1]))
        known = self._slopes if self._slopes.shape[1] == len(x) else slopes[:0]
        candidates, baselines = np.vstack([known, slopes]), self._baselines[: len(known)]
        for row, own in enumerate(slopes):
            distances = np.square(candidates[: len(baselines)] - own).sum(axis=1)
            start = baselines[distances.argmin()] if baselines else self._baselines[-1]
            ascent = self.climb(x, own, start)
            values[row] = ascent.evaluation.value
            scores[row] = ascent.evaluation.scores.by_predictor()
            baselines.append(ascent.theta)
        self._slopes, self._baselines = slopes, baselines[len(known) :]
        return values, scores

    def baselines(self) -> Floats:
        """Those of the last call to `score`."""
        return np.array(self._baselines)


def scorer_for(
    problem: Problem, likelihood: Likelihood, baseline: Floats, tolerance: float = TOLERANCE
) -> ManySlopes | Profiled:
    """The way to score many sets of slopes. `likelihood` is the problem's, with any columns."""
    if isinstance(likelihood, PartialLikelihood):
        return ManySlopes(likelihood)
    return Profiled(problem, baseline, tolerance)
