"""The observed probability of Y > t, as a smooth function of the predicted one.

The outcome is regressed on a restricted cubic spline of the prediction on the link's scale
(Austin, Harrell and van Klaveren, 2020). It is reduced to which side of t it lies on or, if some
rows were censored before t, followed only as far as t: what happens later plays no part.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError
from survcpm.estimation.problem import Problem, Solution, solve
from survcpm.inference.horizon import Horizon
from survcpm.inference.resamples import Failure, Resampler
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.rows import Rows, gram
from survcpm.inputs.splines import Tally, rcs_basis, rcs_knots
from survcpm.inputs.timeline import Timeline, make_timeline
from survcpm.likelihoods.free import Free
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.shrinkage import Shrinkage

# A ridge as faint as a prior with a standard deviation of 10 keeps a separated smoother finite.
_RIDGE = 0.01


@dataclass(frozen=True, eq=False)
class Smoother:
    """Gives the observed probabilities at `grid`, which holds predictions on the link's scale."""

    resampler: Resampler
    horizon: Horizon
    link: Link
    grid: Floats
    knots: int

    def __call__(self, weights: Floats) -> Floats | Failure:
        """The curve of a refit in its resample, and under it that in the original rows."""
        if isinstance(solution := self.resampler.finite_refit(weights), Failure):
            return solution
        predicted = predictions(self.horizon, self.rows, solution)
        if not np.isfinite(predicted).all():
            return Failure.UNPREDICTED
        try:
            return np.array(self.curves(predicted, [weights, self.rows.weights]))
        except ConvergenceError:
            return Failure.UNSOLVED

    def curves(self, predicted: Floats, weightings: list[Floats | None]) -> list[Floats]:
        timeline = self._stopped
        x, on_grid = self._columns(predicted[timeline.order])
        penalty = Shrinkage(np.zeros(len(x)), np.full(len(x), _RIDGE * self._unit))
        whole, curves = Problem(Rows(timeline, x), Free(self.link), penalty), []
        for weights in weightings:
            problem = whole if weights is None else whole.with_weights(weights[timeline.order])
            # The intercept of the last cut is that of outlasting every event up to t.
            ended = problem.rows.timeline.exact
            if ended[-1] and not self.horizon.above[problem.rows.timeline.order].any():
                curves.append(np.zeros(len(self.grid)))
            elif not ended.any():
                curves.append(np.ones(len(self.grid)))
            else:
                solution = solve(problem)
                alpha = solution.theta[solution.likelihood.n_baseline - 1]
                curves.append(self.link.cdf(alpha + solution.slopes @ on_grid))
        return curves

    @property
    def rows(self) -> Rows:
        return self.resampler.problem.rows

    @cached_property
    def _unit(self) -> float:
        """So that the ridge does not depend on the unit of the weights."""
        return 1.0 if self.rows.weights is None else min(float(self.rows.weights.mean()), 1.0)

    @cached_property
    def _stopped(self) -> Timeline:
        """The rows in one stratum, those above t censored there. Its order counts sorted rows."""
        horizon, timeline = self.horizon, self.rows.timeline
        if horizon.is_known:
            values = horizon.above.astype(float)
        else:
            values = np.where(horizon.above, np.inf, timeline.values[timeline.low])
        return make_timeline(Outcome("survival", "", "", values, horizon.below))

    def _columns(self, predicted: Floats) -> tuple[Floats, Floats]:
        """Uncorrelated columns that span the spline, in the rows and on the grid."""
        knots = rcs_knots(Tally.of(predicted, None), self.knots) if self.knots > 2 else ()
        both = np.concatenate([predicted, self.grid])
        columns, n = np.array(rcs_basis(both, knots) if knots else [both]), len(predicted)
        columns -= columns[:, :n].mean(axis=1, keepdims=True)
        sizes, directions = np.linalg.eigh(gram(np.ascontiguousarray(columns[:, :n])) / n)
        kept = sizes > 1e-12 * max(sizes[-1], 1e-8)
        columns = np.einsum("qr,qi->ri", directions[:, kept] / np.sqrt(sizes[kept]), columns)
        return np.ascontiguousarray(columns[:, :n]), columns[:, n:]


def predictions(horizon: Horizon, rows: Rows, solution: Solution) -> Floats:
    """On the link's scale. A certainty, as in a stratum with no event yet, joins the extreme."""
    predicted = horizon.link_scale(horizon.alpha(solution), rows.linear_predictor(solution.slopes))
    finite = predicted[np.isfinite(predicted)]
    return predicted.clip(finite.min(), finite.max()) if len(finite) else predicted
