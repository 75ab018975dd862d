"""Newton's step when linear combinations of the baseline's parameters must stay positive."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import optimize
from survcpm.estimation.newton import Maximiser, Step, StepRule, inner
from survcpm.kernels.dense import cholesky
from survcpm.likelihoods.information import Information, NotPositiveDefinite
from survcpm.likelihoods.protocol import Evaluation, Likelihood

# How far inside its bound a step aims, so that rounding cannot cross it.
_MARGIN = 1e-7


@runtime_checkable
class Bounded(Protocol):
    @property
    def constraints(self) -> Floats:
        """Rows whose products with the first parameters must be positive."""


@dataclass(frozen=True)
class Constrained:
    """A step rule that keeps each of `rule`'s quadratics within the bounds. It takes no lasso."""

    rule: StepRule

    def __call__(
        self, likelihood: Likelihood, theta: Floats, evaluation: Evaluation, maximise: Maximiser
    ) -> Step:
        assert isinstance(likelihood, Bounded)
        constraints = likelihood.constraints
        room = np.maximum(constraints @ theta[: constraints.shape[1]] - _MARGIN, 0.0)
        return self.rule(
            likelihood, theta, evaluation, partial(_within, maximise, constraints, room)
        )


def _within(
    maximise: Maximiser,
    constraints: Floats,
    room: Floats,
    information: Information,
    gradient: Floats,
) -> Step:
    """The nearest allowed step to the free one, by least distance (Lawson and Hanson, 1974)."""
    free, k = maximise(information, gradient), constraints.shape[1]
    excess = -(constraints @ free.direction[:k] + room)
    if not (excess > 0).any():
        return free
    responses = [maximise(information, unit).direction[:k] for unit in np.eye(k, len(gradient))]
    root, failed = cholesky(np.array(responses))
    system = np.vstack([root @ constraints.T, excess])
    if failed or not np.isfinite(system).all():
        raise NotPositiveDefinite
    # In these units the distance is at least 1, and each constraint has a length of 1.
    lengths = np.linalg.norm(system[:-1], axis=0)
    system /= lengths
    system[-1] /= (reach := system[-1].max())
    try:
        weights, miss = optimize.nnls(system, np.eye(k + 1)[-1])
    except RuntimeError:
        raise NotPositiveDefinite from None
    push = np.zeros(len(gradient))
    push[:k] = (reach * weights / lengths) @ constraints / miss**2
    direction = maximise(information, gradient + push).direction
    return Step(direction, inner(direction, gradient))
