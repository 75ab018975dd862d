"""The standard deviation of a random intercept: its estimate, its test and its profile limits."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.errors import ConvergenceError
from survcpm.estimation.problem import Solution, solve
from survcpm.inference.profile import crossing
from survcpm.inference.variance import ModelCovariance
from survcpm.likelihoods.quadrature import TOO_ROUGH, Posterior
from survcpm.likelihoods.random_intercept import RandomEvaluation, RandomLikelihood

# Newton's method approaches a maximum at 0 cubically, and leaves far less than this.
_ZERO = 1e-6
_MOST_STEPS = 100
# A profile needs only the height of each maximum, whose error is about this for each row.
_HEIGHT_TOLERANCE = 1e-12


def boundary_p(statistic: Floats, df: Floats) -> Floats:
    """When one of `df` tested parameters is a variance: ½χ²(df - 1) + ½χ²(df) (Self and Liang)."""
    fewer = np.where(df > 1, special.chdtrc(np.maximum(df - 1, 1), statistic), statistic <= 0)
    return (fewer + special.chdtrc(df, statistic)) / 2


@dataclass(frozen=True, eq=False)
class RandomSd:
    """For the solution of a problem with a random intercept."""

    solution: Solution

    @property
    def _likelihood(self) -> RandomLikelihood:
        assert isinstance(self.solution.likelihood, RandomLikelihood)
        return self.solution.likelihood

    @property
    def posterior(self) -> Posterior:
        assert isinstance(self.solution.evaluation, RandomEvaluation)
        return self.solution.evaluation.posterior

    @property
    def estimate(self) -> float:
        sd = self._likelihood.sd(self.solution.theta)
        return sd if sd > _ZERO else 0.0

    @cached_property
    def node_range(self) -> tuple[int, int]:
        return int(self.posterior.nodes.min()), int(self.posterior.nodes.max())

    def or_higher(self) -> "RandomSd":
        """0 can be a local maximum under a higher one, so climb once more from a large sd."""
        solution, likelihood = self.solution, self._likelihood
        if self.estimate or solution.separation is not None:
            return self
        start = likelihood.stretched(solution.theta, 1.5 * likelihood.link.spread)
        ascent = solution.solved.newton().ascend(start, _MOST_STEPS, 1e-8)
        if ascent.failure or likelihood.sd(ascent.theta) < 0.05:
            return self
        other = solve(solution.problem, ascent.theta)
        return RandomSd(other) if other.objective > solution.objective else self

    @cached_property
    def error(self) -> float:
        """From the information, with the slopes estimated too. It only guides the profile."""
        information = self.solution.evaluation.information
        if self.solution.solved.penalty is not None:
            curvature = self.solution.solved.penalty.curvature(self.solution.finite_slopes)
            information = replace(information, corner=information.corner + np.diag(curvature))
        place = np.array(information.block.size - 1)
        return math.sqrt(ModelCovariance(information).baseline_pairs(place, place))

    @cached_property
    def statistic(self) -> float:
        """The likelihood ratio against a variance of 0."""
        return _Profile(self.solution, self._likelihood).root_at(0.0) ** 2 if self.estimate else 0.0

    def limits(self, z: float) -> tuple[float, float]:
        """Where the profile has fallen by z²/2. The upper is NaN if it is too far out to find."""
        sd, lower, upper = self.estimate, 0.0, math.nan
        reach = min(z * self.error, 1 + sd)
        if self.statistic > z * z:
            # Under 0 the even profile would rise again.
            path = _Profile(self.solution, self._likelihood)
            lower = crossing(
                lambda at: path.root_at(max(at, 0.0)) - min(at, 0.0),
                z,
                sd,
                0.0,
                -min(reach, sd / 2),
            )
        with suppress(ConvergenceError):
            upper = crossing(_Profile(self.solution, self._likelihood).root_at, z, sd, 0.0, reach)
        return lower, upper


class _Profile:
    """The maxima as sd is moved. Each starts from the last."""

    def __init__(self, solution: Solution, likelihood: RandomLikelihood) -> None:
        self._top, self._likelihood, self._theta = solution.objective, likelihood, solution.theta
        self._problem = replace(solution.solved, family=replace(likelihood.family, held=True))
        self._newton = self._problem.newton()

    def root_at(self, sd: float) -> float:
        likelihood, penalty = self._likelihood, self._problem.penalty
        start = likelihood.stretched(self._theta, sd)
        ascent = self._newton.ascend(start, _MOST_STEPS, _HEIGHT_TOLERANCE)
        if ascent.failure and not sd:
            fallback = solve(self._problem, likelihood.with_sd(likelihood.fixed.start(), 0.0))
            return math.sqrt(2 * max(self._top - fallback.objective, 0.0))
        assert isinstance(ascent.evaluation, RandomEvaluation)
        rough = (
            likelihood.family.nodes is None and ascent.evaluation.posterior.mean_error > TOO_ROUGH
        )
        if ascent.failure or rough:
            raise ConvergenceError(f"The fit with the random intercept's SD at {sd:.3g} failed.")
        self._theta, height = ascent.theta, ascent.evaluation.value
        if penalty is not None:
            height = self._newton.likelihood.evaluate(ascent.theta).value
            height -= penalty.value(ascent.theta[likelihood.n_baseline :])
        return math.sqrt(2 * max(self._top - height, 0.0))
