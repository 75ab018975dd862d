"""Newton's step when the baseline's parameters must not rise from one to the next.

Each has a gap: how far it lies under the one before. A step may close gaps and open them, but
leaves none negative. The rule knows the small protocols below, and no model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from survcpm.arrays import Bools, Floats
from survcpm.estimation.newton import Maximiser, Step, inner, plain_step
from survcpm.likelihoods.information import BaselineBlock, Information
from survcpm.likelihoods.protocol import Evaluation, Likelihood


class Mergeable(Protocol):
    @property
    def border(self) -> Floats: ...

    def times(self, vector: Floats) -> Floats: ...

    def merged(self, kept: Bools) -> BaselineBlock:
        """The block in which each parameter that is not kept moves with the one before it."""


class Working(Protocol):
    """The parameters that a step may move apart: those with a gap, and some that want one.

    Only the `optional` gaps can close. `gradient` has the slopes' at its end.
    """

    alpha: Floats
    gaps: Floats
    optional: Bools
    gradient: Floats

    @property
    def block(self) -> Mergeable: ...

    def spread(self, step: Floats) -> Floats:
        """The step of the whole theta."""

    def jump(self) -> tuple[Floats, float]:
        """A step of the whole theta that no quadratic describes, and what it gains."""


@dataclass(frozen=True)
class ActiveSet:
    """A step rule. `choose` gives None where no gap can close."""

    choose: Callable[[Floats, Evaluation], Working | None]

    def __call__(
        self, likelihood: Likelihood, theta: Floats, evaluation: Evaluation, maximise: Maximiser
    ) -> Step:
        working = self.choose(theta, evaluation)
        if working is None:
            return plain_step(likelihood, theta, evaluation, maximise)
        quadratic = _Quadratic(working, evaluation.information.corner, maximise)
        step = quadratic.closing_all() or quadratic.closing_one_by_one()
        direction, gain = working.jump()
        if gain > 0.1 * abs(step.gain):
            return Step(direction, gain)
        return Step(working.spread(step.direction), step.gain)


class _Quadratic:
    def __init__(self, working: Working, corner: Floats, maximise: Maximiser) -> None:
        self._working, self._corner, self._maximise = working, corner, maximise
        self._k = len(working.gaps)

    def closing_all(self) -> Step | None:
        """Close every gap that would be negative, and solve again. None if that gains nothing."""
        working, k = self._working, self._k
        kept = np.ones(k, dtype=bool)
        while True:
            step = self._best(kept)
            negative = kept & working.optional & (self._gaps_after(step) < 0)
            if not negative.any():
                break
            kept &= ~negative
        if not working.gaps[~kept].any():
            return step
        own, slopes = step.direction[:k], step.direction[k:]
        curvature = inner(own, working.block.times(own) + 2 * working.block.border @ slopes)
        curvature += inner(slopes, self._corner @ slopes)
        return step if step.gain > max(curvature / 2, 0.0) else None

    def closing_one_by_one(self) -> Step:
        """Move until the first gap closes, and solve again (Lawson and Hanson, 1974)."""
        gaps, kept = self._working.gaps, np.ones(self._k, dtype=bool)
        first_leg = None
        while True:
            step = self._best(kept)
            aimed = self._gaps_after(step)
            negative = np.flatnonzero(kept & self._working.optional & (aimed < 0))
            if not len(negative):
                # Where the likelihood is not concave, the later legs can lose all that it gained.
                return first_leg if first_leg and step.gain <= 0 else step
            shares = gaps[negative] / (gaps[negative] - aimed[negative])
            share = float(shares.min())
            if share > 0 and not first_leg:
                first_leg = Step(share * step.direction, share * step.gain)
            gaps = np.maximum(gaps + share * (aimed - gaps), 0.0)
            kept[negative[shares == share]] = False

    def _gaps_after(self, step: Step) -> Floats:
        return self._working.gaps - np.diff(step.direction[: self._k], prepend=0.0)

    def _best(self, kept: Bools) -> Step:
        """The quadratic's maximum when the gaps that are not kept are closed."""
        working, k = self._working, self._k
        heads, labels = np.flatnonzero(kept), kept.cumsum() - 1
        closing = np.zeros(len(working.gradient))
        closing[:k] = working.alpha[heads][labels] - working.alpha
        own, slopes = working.gradient[:k], working.gradient[k:]
        if closing.any():
            own = own - working.block.times(closing[:k])
            slopes = slopes - closing[:k] @ working.block.border
        gradient = np.concatenate([np.add.reduceat(own, heads), slopes])
        step = self._maximise(Information(working.block.merged(kept), self._corner), gradient)
        cost = inner(step.direction, gradient) - step.gain
        direction = closing + np.concatenate([step.direction[labels], step.direction[len(heads) :]])
        return Step(direction, inner(direction, working.gradient) - cost)
