"""How well slopes fitted without some rows explain those rows.

A fold scores ℓ(all rows) - ℓ(training rows) at the training slopes, each with its best baseline
(Verweij and van Houwelingen, 1993). So a held-out row needs no risk set or intercept of its own.
"""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.path import Path
from survcpm.estimation.problem import finish
from survcpm.inference.path_trace import PathTrace
from survcpm.likelihoods.many_slopes import ManySlopes
from survcpm.likelihoods.partial import PartialLikelihood


class WholeSample:
    """The log-likelihood of all the rows at given slopes, each with its best baseline."""

    def __init__(self, path: Path) -> None:
        self.problem, likelihood = path.problem, path.top.likelihood
        self._bare = replace(path.problem.with_columns([]), penalty=None)
        self._baseline = path.top.theta[: likelihood.n_baseline]
        self._many = None
        if isinstance(likelihood, PartialLikelihood):
            self._many = ManySlopes(likelihood, path.problem.rows.n_columns)

    def gains(self, training: Path, strengths: Floats) -> Floats:
        """One fold's score at each strength, less its score with the exempt columns alone."""
        # The likelihood shrinks with the rows, so the same balance needs a weaker penalty.
        share = training.problem.rows.total_weight / self.problem.rows.total_weight
        trace = PathTrace(training, share * strengths, with_freedom=False)
        moved = trace.slopes[:, ~training.unit.exempt].any(axis=1)
        values = self._values(np.vstack([training.top_slopes(), trace.slopes[moved]]))
        gains = np.zeros(len(strengths))
        gains[moved] = values[1:] - trace.log_likelihoods[moved]
        gains[moved] -= values[0] - training.top.log_likelihood
        return gains

    def _values(self, slopes: Floats) -> Floats:
        if self._many is None:
            return self._profiled(slopes)
        values, x = np.empty(len(slopes)), self.problem.rows.x
        for start in range(0, len(slopes), size := min(self._many.most, 32)):
            some = slopes[start : start + size]
            used = some.any(axis=0)
            used[0] = True
            own = (x, some) if used.mean() > 0.5 else (x[used], some.compress(used, axis=1))
            values[start : start + size] = self._many.score(*own)[0]
        return values

    def _profiled(self, slopes: Floats) -> Floats:
        values, baseline = np.empty(len(slopes)), self._baseline
        for row, own in enumerate(slopes):
            newton = self._bare.with_added_offset(self.problem.rows.combination(own)).newton()
            ascent = finish(newton, baseline, tolerance=1e-10)  # Only the value is needed.
            values[row], baseline = ascent.evaluation.value, ascent.theta
        return values


def total_gain(gains: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The sum over folds (the rows of `gains`), and its error from their spread."""
    total, shares = gains.sum(axis=0), weights / weights.sum()
    variance = shares @ (gains / shares[:, None] - total) ** 2 / (len(gains) - 1)
    return total, np.sqrt(variance)
