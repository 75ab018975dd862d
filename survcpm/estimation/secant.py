"""Newton's step for Firth's objective, whose penalty has a gradient but no Hessian.

In small samples the penalty curves as much as the likelihood, and plain steps swing to and fro.
The last few changes in the gradient supply what is missing (L-BFGS: Nocedal, 1980).
"""

from collections import deque

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.newton import Maximiser, Step, StepRule, inner
from survcpm.likelihoods.firth import FirthEvaluation, FirthLikelihood, support_of, with_gradient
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
        plain, at, gradient = likelihood.plain, evaluation.plain, evaluation.theta_gradient
        self._remember(plain, theta, gradient)
        step = self._rule(plain, theta, with_gradient(at, gradient), maximise)
        if not self._pairs:
            return step
        rest, shares = gradient, []
        for moved, fall, curvature in reversed(self._pairs):
            shares.append(inner(moved, rest) / curvature)
            rest = rest - shares[-1] * fall
        direction = self._rule(plain, theta, with_gradient(at, rest), maximise).direction
        for moved, fall, curvature in self._pairs:
            direction = direction + (shares.pop() - inner(fall, direction) / curvature) * moved
        gain = inner(direction, gradient)
        ends = (plain.advance(theta, each, 1.0) for each in (direction, step.direction))
        if gain > step.gain / 100 and all(_same_support(plain, theta, end) for end in ends):
            return Step(direction, gain)
        self._pairs.clear()
        return step

    def _remember(self, plain: Likelihood, theta: Floats, gradient: Floats) -> None:
        if self._last is not None and theta is not self._last[0]:
            before, fall = self._last[0], self._last[1] - gradient
            moved = np.where(theta == before, 0.0, theta - before)
            # A step longer than a standard error says little about the curvature here.
            if 0 < (curvature := inner(moved, fall)) < 1 and _same_support(plain, theta, before):
                self._pairs.append((moved, fall, curvature))
            else:
                self._pairs.clear()
        self._last = theta, gradient


def _same_support(likelihood: Likelihood, theta: Floats, other: Floats | None) -> bool:
    """The correction knows no bounds, so it holds only while no cell fills or empties."""
    if other is None:
        return False
    support = support_of(likelihood, theta)
    return support is None or bool((support == support_of(likelihood, other)).all())
