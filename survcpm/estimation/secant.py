"""Newton's step for Firth's objective, whose penalty has a gradient but no Hessian.

In small samples the penalty curves as much as the likelihood, and plain steps swing to and fro.
The last few changes in the gradient supply what is missing (L-BFGS: Nocedal, 1980).
"""

from collections import deque
from dataclasses import replace

from survcpm.arrays import Floats
from survcpm.estimation.newton import Maximiser, Step, StepRule, inner
from survcpm.likelihoods.firth import FirthEvaluation, FirthLikelihood
from survcpm.likelihoods.protocol import Evaluation, Likelihood

_MEMORY = 8


class SecantRule:
    """Wraps the plain likelihood's rule. It remembers, so it serves one ascent."""

    def __init__(self, rule: StepRule) -> None:
        self._rule = rule
        self._last: tuple[Floats, Floats] | None = None
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)

    def __call__(
        self, likelihood: Likelihood, theta: Floats, evaluation: Evaluation, maximise: Maximiser
    ) -> Step:
        assert isinstance(likelihood, FirthLikelihood)
        assert isinstance(evaluation, FirthEvaluation)
        plain, at = likelihood.plain, evaluation.plain
        self._remember(theta, evaluation.gradient)
        step = self._rule(plain, theta, replace(at, gradient=evaluation.gradient), maximise)
        if not self._pairs:
            return step
        rest, shares = evaluation.gradient, []
        for moved, fall, curvature in reversed(self._pairs):
            shares.append(inner(moved, rest) / curvature)
            rest = rest - shares[-1] * fall
        direction = self._rule(plain, theta, replace(at, gradient=rest), maximise).direction
        for moved, fall, curvature in self._pairs:
            direction = direction + (shares.pop() - inner(fall, direction) / curvature) * moved
        gain = inner(direction, evaluation.gradient)
        # Bounds on the parameters can spoil the correction.
        if not gain > step.gain / 100 or plain.advance(theta, direction, 1.0) is None:
            self._pairs.clear()
            return step
        return Step(direction, gain)

    def _remember(self, theta: Floats, gradient: Floats) -> None:
        if self._last is not None and theta is not self._last[0]:
            moved, fall = theta - self._last[0], self._last[1] - gradient
            # A step longer than a standard error says little about the curvature here.
            if 0 < (curvature := inner(moved, fall)) < 1:
                self._pairs.append((moved, fall, curvature))
            else:
                self._pairs.clear()
        self._last = theta, gradient
