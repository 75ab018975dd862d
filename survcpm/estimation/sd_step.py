"""Newton's step when theta has the standard deviation of a random intercept.

For a given sd most of these likelihoods are concave. In sd itself they are convex far above the
maximum, and near 0 unless that is the maximum.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.newton import Maximiser, Step, StepRule
from survcpm.likelihoods.clustered import SdBlock
from survcpm.likelihoods.information import Information, NotPositiveDefinite
from survcpm.likelihoods.protocol import Evaluation, Likelihood
from survcpm.likelihoods.quadrature import TOO_ROUGH
from survcpm.likelihoods.random_intercept import RandomEvaluation, RandomLikelihood

_STIFFENINGS = (0.0, *(4.0**power for power in range(-7, 3)))
# Under this sd the gradient is too faint to lead away from 0, and a step of `_LEAP` is tried.
_NEAR_ZERO, _LEAP = 0.02, 0.2
# Clusters of more weight than this tell smaller values of sd from 0, so both of those shrink.
_SMALL_CLUSTER = 100


@dataclass(frozen=True)
class SdRule:
    """A step rule that damps sd alone, as far as needed, within each of `rule`'s quadratics."""

    rule: StepRule

    def __call__(
        self, likelihood: Likelihood, theta: Floats, evaluation: Evaluation, maximise: Maximiser
    ) -> Step:
        block = evaluation.information.block
        assert isinstance(likelihood, RandomLikelihood)
        assert isinstance(evaluation, RandomEvaluation)
        assert isinstance(block, SdBlock)
        sd, direction = likelihood.sd(theta), np.zeros(len(theta))
        if likelihood.family.nodes is None and evaluation.posterior.mean_error > 30 * TOO_ROUGH:
            return Step(direction, np.nan)  # sd has run off, past all that the nodes can follow.
        size = likelihood.rows.total_weight / len(evaluation.posterior.nodes)
        unit = min(1.0, math.sqrt(_SMALL_CLUSTER / size))
        if sd < unit * _NEAR_ZERO and block.edge[0] < 0:
            direction[likelihood.n_baseline - 1] = unit * _LEAP
            return Step(direction, -block.edge[0] * unit**2 * _LEAP * _NEAR_ZERO)
        bounded = partial(_bounded, maximise, sd + _LEAP)
        return self.rule(likelihood, theta, evaluation, bounded)


def _bounded(maximise: Maximiser, reach: float, information: Information, gradient: Floats) -> Step:
    """The least damped step that moves sd by no more than `reach`."""
    block = information.block
    assert isinstance(block, SdBlock)

    def step_at(amount: float) -> Step:
        return maximise(Information(block.stiffened(amount), information.corner), gradient)

    stiffest = None
    for amount in _STIFFENINGS:
        with suppress(NotPositiveDefinite):
            step = step_at(amount) if amount else maximise(information, gradient)
            if abs(step.direction[block.size - 1]) <= reach:
                return step
        # If the fault is not in sd, this raises, and the other parameters are damped too.
        stiffest = stiffest or step_at(_STIFFENINGS[-1])
    assert stiffest is not None
    return stiffest
