"""The maxima of one problem under weaker and weaker shrinkage, each started from the last."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.estimation.newton import Maximiser, Step
from survcpm.estimation.problem import Problem, Solution, finish, solve
from survcpm.likelihoods.information import NotPositiveDefinite
from survcpm.likelihoods.protocol import Evaluation, Likelihood
from survcpm.likelihoods.shrinkage import Shrinkage

# On the Newton decrement. The step that is then still taken leaves errors near 1e-8.
_TOLERANCE = 1e-7
# So few columns cost less than choosing among them.
_FEW_COLUMNS = 32
# A quadratic is trusted for changes up to this in the standardised slopes.
_NEAR = 0.25


@dataclass(frozen=True, eq=False)
class Point:
    """One maximum. `slopes` covers all the columns, and `evaluation` only `columns`."""

    slopes: Floats
    log_likelihood: float
    columns: Ints
    evaluation: Evaluation


class Path:
    """`problem.penalty` is the shrinkage at a strength of 1.

    Attributes
    ----------
    top
        The fit of the exempt columns alone. The path can be followed only if that is finite.
    """

    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.penalty, Shrinkage)
        self.problem, self.unit = problem, problem.penalty
        exempt = np.flatnonzero(self.unit.exempt)
        self.top: Solution = solve(replace(problem.with_columns(exempt), penalty=None))

    def top_slopes(self) -> Floats:
        slopes = np.zeros(self.problem.rows.n_columns)
        slopes[self.unit.exempt] = self.top.slopes
        return slopes

    def pulls(self, evaluation: Evaluation) -> Floats:
        """The size of the gradient in every slope, those left out of the evaluation too."""
        return np.abs(self.problem.rows.x @ evaluation.scores.by_predictor())

    def follow(self, strengths: Floats) -> Iterator[Point]:
        """Fit only the columns that the strong rule (Tibshirani et al., 2012) lets through.

        The others are checked afterwards, so each point is the maximum over all of them.
        """
        lasso, k = self.unit.lasso, self.top.likelihood.n_baseline
        theta = before = np.concatenate([self.top.theta[:k], self.top_slopes()])
        pulls = self.pulls(self.top.evaluation)
        working = _WorkingSet(self.problem, (lasso == 0) | (len(lasso) <= _FEW_COLUMNS))
        for index, strength in enumerate(strengths):
            last, older = strengths[max(index - 1, 0)], strengths[max(index - 2, 0)]
            reach = min((last - strength) / (older - last), 1.0) if older > last else 0.0
            start = working.predict(strength)
            if start is None:
                start = working.extrapolate(theta, before, reach)
            before = theta
            bar = lasso * max(2 * strength - last, 0.5 * strength)
            while True:
                if (~working.chosen & (pulls > bar)).any():
                    # Taking a few more now saves rebuilding at the next points.
                    needed = (pulls >= 0.9 * bar) | (start[k:] != 0) | (theta[k:] != 0)
                    needed |= needed.mean() > 0.8
                    working = _WorkingSet(self.problem, needed)
                theta, point = working.climb(start, strength)
                if working.chosen.all():
                    break
                # The pulls are from before the last small step, so the bar has a margin.
                start, pulls, bar = theta, self.pulls(point.evaluation), lasso * (0.95 * strength)
                if not (~working.chosen & (pulls > bar)).any():
                    break
            yield point


class _WorkingSet:
    """The problem on the chosen columns. Its methods take and give theta with all the slopes."""

    def __init__(self, problem: Problem, chosen: Bools) -> None:
        self.chosen, self._columns = chosen, np.flatnonzero(chosen)
        problem = problem if chosen.all() else problem.with_columns(self._columns)
        self._newton = problem.newton()
        self._k = k = self._newton.likelihood.n_baseline
        assert isinstance(problem.penalty, Shrinkage)
        self._unit = problem.penalty
        self._last: tuple[Floats, Evaluation] | None = None
        self._places = np.concatenate([np.arange(k), k + self._columns])

    def _widen(self, theta: Floats) -> Floats:
        whole = np.zeros(self._k + len(self.chosen))
        whole[self._places] = theta
        return whole

    def predict(self, strength: float) -> Floats | None:
        """The maximum of the last quadratic at this strength, if near and there is no baseline.

        It foresees slopes that enter or leave, so one evaluation for each point mostly suffices.
        """
        if self._last is None or self._k:
            return None
        slopes, evaluation = self._last
        try:
            change = self._unit.scaled(strength).best_change(
                slopes, evaluation.gradient, evaluation.information.schur
            )
        except NotPositiveDefinite:
            return None
        return self._widen(slopes + change) if (np.abs(change) < _NEAR).all() else None

    def extrapolate(self, theta: Floats, before: Floats, reach: float) -> Floats:
        """Go on as the path was going, but take no slope through zero."""
        k, own = self._k, theta[self._places]
        if not np.isfinite([theta, before]).all():
            return theta
        ahead = self._newton.likelihood.advance(own, own - before[self._places], reach)
        if ahead is None:
            return theta
        ahead[k:] *= ahead[k:] * own[k:] > 0
        return self._widen(ahead)

    def climb(self, start: Floats, strength: float) -> tuple[Floats, Point]:
        newton, last_rise = self._newton, 0.0
        penalty, k = self._unit.scaled(strength), self._k

        def rule(
            likelihood: Likelihood, theta: Floats, evaluation: Evaluation, maximise: Maximiser
        ) -> Step:
            # The last step is not evaluated, but the quadratic tells what it does to the value.
            nonlocal last_rise
            self._last = theta, evaluation
            step = newton.rule(likelihood, theta, evaluation, maximise)
            last_rise = step.gain / 2 + penalty.rise(theta[k:], step.direction[k:])
            return step

        scaled = replace(newton, penalty=penalty, rule=rule)
        ascent = finish(scaled, start[self._places], tolerance=_TOLERANCE)
        theta, evaluation = self._widen(ascent.theta), ascent.evaluation
        point = Point(theta[self._k :], evaluation.value + last_rise, self._columns, evaluation)
        return theta, point
