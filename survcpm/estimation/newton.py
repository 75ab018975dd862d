"""Newton's method with a line search. It knows the likelihood protocol and no model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from survcpm.arrays import Floats
from survcpm.likelihoods.information import Information, NotPositiveDefinite
from survcpm.likelihoods.protocol import Evaluation, Likelihood, SlopePenalty

# Stop when the Newton decrement, g' H⁻¹ g, is this much for each unit of weight. The parameters
# are then within about 3e-8 of the maximum on the link's scale, and the last step squares that.
TOLERANCE = 1e-15
# The most that one step may move a slope on the standardised scale, unless some slope is already
# larger. A rare level's first step can otherwise land where the likelihood is flat to rounding.
_LONGEST_MOVE = 3.0
_HALVINGS = 12
_DAMPINGS = (0.0, *(4.0**power for power in range(-10, 14)))


@dataclass(frozen=True, eq=False)
class Step:
    """A direction, and the rate at which the objective rises along it at first."""

    direction: Floats
    gain: float


# Maximises the quadratic with this information and gradient, under the damping and the penalty
# in force. It raises NotPositiveDefinite when there is no maximum.
Maximiser = Callable[[Information, Floats], Step]
# Chooses the step from theta. A rule for bounded parameters solves several such quadratics.
StepRule = Callable[[Likelihood, Floats, Evaluation, Maximiser], Step]


def plain_step(
    _likelihood: Likelihood, _theta: Floats, evaluation: Evaluation, maximise: Maximiser
) -> Step:
    return maximise(evaluation.information, evaluation.gradient)


class Failure(StrEnum):
    """Why an ascent stopped short of a maximum, in words for a message."""

    OVERFLOW = "the likelihood overflowed"
    FLAT = "the likelihood is flat at its top"
    STUCK = "no step improves the fit"
    UNSETTLED = "the steps did not settle"
    NO_DETERMINANT = "Firth's penalty needs a positive information"


@dataclass(frozen=True, eq=False)
class Ascent:
    """Where the iteration stopped. `failure` says why, unless that is a maximum.

    At a maximum, `evaluation` is from just before the last, negligible step.
    """

    theta: Floats
    evaluation: Evaluation
    steps: int
    failure: Failure | None = None


@dataclass(frozen=True, eq=False)
class Newton:
    likelihood: Likelihood
    penalty: SlopePenalty | None = None
    rule: StepRule = plain_step

    @np.errstate(all="ignore")  # Overflow shows as a value that is not finite.
    def ascend(self, theta: Floats, max_steps: int, tolerance: float = TOLERANCE) -> Ascent:
        """Climb until the decrement vanishes where the information is positive definite."""
        likelihood = self.likelihood
        evaluation = likelihood.evaluate(theta)
        least = level = 0
        nudged = False
        for steps in range(max_steps):
            value = self._objective(theta, evaluation)
            step, level = self._least_damped(theta, evaluation, least, level)
            if step is None or not math.isfinite(value):
                return Ascent(theta, evaluation, steps, Failure.OVERFLOW)
            if step.gain <= tolerance * likelihood.rows.total_weight:
                if level == 0:
                    last = likelihood.advance(theta, step.direction, 1.0)
                    return Ascent(theta if last is None else last, evaluation, steps)
                if least == 0 and not nudged:
                    theta, nudged = self._nudge(theta, evaluation, level), True
                    evaluation = likelihood.evaluate(theta)
                    continue
                if least == 0:
                    return Ascent(theta, evaluation, steps, Failure.FLAT)
            workspace = evaluation.workspace
            value -= evaluation.slack
            del evaluation  # Its other arrays may be as large as the data too.
            theta, evaluation, halvings = self._search(theta, step, value, workspace)
            del step
            # A step that had to be cut hard was aimed by a poor quadratic: damp the next.
            least = max(level + 2, 6) if halvings > _HALVINGS // 2 else max(least - 3, 0)
            if least >= len(_DAMPINGS):
                return Ascent(theta, evaluation, steps, Failure.STUCK)
        return Ascent(theta, evaluation, max_steps, Failure.UNSETTLED)

    def _nudge(self, theta: Floats, evaluation: Evaluation, level: int) -> Floats:
        """Leave what may be a saddle, on which symmetric data can start."""
        maximise = self._maximiser(theta[self.likelihood.n_baseline :], _DAMPINGS[level])
        push = np.sin(np.arange(1, len(evaluation.gradient) + 1))
        try:
            direction = maximise(evaluation.information, push).direction
        except NotPositiveDefinite:
            return theta
        moved = self.likelihood.advance(theta, direction, 0.01 / max(np.abs(direction).max(), 1.0))
        return theta if moved is None else moved

    def _objective(self, theta: Floats, evaluation: Evaluation) -> float:
        if self.penalty is None:
            return evaluation.value
        return evaluation.value - self.penalty.value(theta[self.likelihood.n_baseline :])

    def _least_damped(
        self, theta: Floats, evaluation: Evaluation, least: int, last: int
    ) -> tuple[Step | None, int]:
        """Try the least damping allowed, then more and more from a little under the last."""
        for level in (least, *range(max(last - 2, least + 1), len(_DAMPINGS))):
            maximise = self._maximiser(theta[self.likelihood.n_baseline :], _DAMPINGS[level])
            try:
                step = self.rule(self.likelihood, theta, evaluation, maximise)
            except NotPositiveDefinite:
                continue
            if math.isfinite(step.gain):
                return step, level
        return None, 0

    def _maximiser(self, slopes: Floats, damping: float) -> Maximiser:
        penalty = self.penalty

        def maximise(information: Information, gradient: Floats) -> Step:
            if damping:
                information = information.damped(damping, self.likelihood.rows.total_weight)
            if penalty is None:
                direction = information.solve(gradient)
                return Step(direction, inner(direction, gradient))
            change = penalty.best_change(slopes, information.reduce(gradient), information.schur)
            direction = information.expand(gradient, change)
            return Step(direction, inner(direction, gradient) - penalty.rise(slopes, change))

        return maximise

    def _search(
        self, theta: Floats, step: Step, value: float, workspace: Floats | None
    ) -> tuple[Floats, Evaluation, int]:
        """Halve the step until it gains enough (Armijo's rule), or else stay at theta."""
        likelihood, k = self.likelihood, self.likelihood.n_baseline
        length = 1.0
        if (longest := max(map(abs, step.direction[k:].tolist()), default=0.0)) > _LONGEST_MOVE:
            length = min(1.0, max(_LONGEST_MOVE, float(np.abs(theta[k:]).max())) / longest)
        rounding = 1e-13 * (abs(value) + likelihood.rows.total_weight)
        for halvings in range(_HALVINGS):
            trial = likelihood.advance(theta, step.direction, length)
            if trial is not None:
                evaluation = likelihood.evaluate(trial, workspace)
                gained = self._objective(trial, evaluation) - value
                if 1e-4 * length * step.gain - rounding <= gained < math.inf:
                    return trial, evaluation, halvings
                del evaluation
            length /= 2
        return theta, likelihood.evaluate(theta, workspace), _HALVINGS


def inner(a: Floats, b: Floats) -> float:
    """a·b. On long vectors BLAS would start threads, and its result depends on their number."""
    return float(a.dot(b) if len(a) < 4096 else np.einsum("i,i", a, b))
