"""An accelerated failure time fit whose penalty or constraint is on the scale of log time.

The engine's slopes are the log time ratios divided by the scale, so its own penalties are others.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import ConvergenceError, DataError
from survcpm.estimation.newton import Newton
from survcpm.estimation.problem import Problem, Solution, finish
from survcpm.inference.dense_covariance import DenseCovariance
from survcpm.inference.estimate import Estimate, lost_freedom
from survcpm.inference.variance import Covariance
from survcpm.likelihoods.information import Information
from survcpm.likelihoods.located import LocatedLikelihood
from survcpm.likelihoods.parametric import ParametricLikelihood
from survcpm.likelihoods.shrinkage import RIGID, Shrinkage

# Less information than this for each unit of weight: the ascent has run off along a flat.
_COLLAPSED = 1e-10


def estimate_located(
    problem: Problem, penalty: Shrinkage, origin: Floats | None
) -> "LocatedEstimate":
    """`penalty` acts on the standardised log time ratios and then the log scale.

    `origin` is as in `LocatedLikelihood`. The problem's own penalty is not used.
    """
    plain = problem.family(problem.rows)
    assert isinstance(plain, ParametricLikelihood)
    likelihood = LocatedLikelihood(plain, origin)
    ascent = finish(Newton(likelihood, penalty), likelihood.start())
    phi, evaluation = ascent.theta, likelihood.evaluate(ascent.theta)
    slopes, information = phi[likelihood.n_baseline :], evaluation.information
    curvature = penalty.curvature(slopes)
    theta, jacobian = likelihood.to_theta(phi)
    stiffened = Information(information.block, information.corner + np.diag(curvature))
    if np.linalg.eigvalsh(stiffened.schur[np.ix_(penalty.exempt, penalty.exempt)]).min(
        initial=np.inf
    ) < _COLLAPSED * problem.rows.total_weight * np.exp(-2 * max(phi[-1], 0.0)):
        raise ConvergenceError(
            "A coefficient with no penalty has no finite estimate, as when a group has no events. "
            "Penalise it, or merge sparse levels."
        )
    settled = replace(problem, penalty=_Settled(penalty.value(slopes), curvature[:-1] == RIGID))
    return LocatedEstimate(
        Solution(settled, settled, plain, theta, plain.evaluate(theta), ascent.steps),
        inverse=jacobian @ stiffened.solve(jacobian.T),
        freedom=len(phi) - lost_freedom(information.schur, curvature),
    )


@dataclass(frozen=True, eq=False)
class LocatedEstimate(Estimate):
    """`inverse` stands for the inverse of the information in theta; `freedom` is the fit's df."""

    inverse: Floats = field(kw_only=True)
    freedom: float = field(kw_only=True)

    @cached_property
    def covariance(self) -> Covariance:
        evaluation, matrix = self.solution.evaluation, self.inverse
        if self.robust:
            influence = evaluation.scores.along(matrix)
            matrix = influence @ influence.T
        return DenseCovariance((matrix + matrix.T) / 2, len(evaluation.information.corner))

    @property
    def n_parameters(self) -> float:
        return self.freedom


@dataclass(frozen=True, eq=False)
class _Settled:
    """What the penalty came to at the estimate. A refit, which would need more, is refused."""

    cost: float
    held: Bools

    @property
    def exempt(self) -> Bools:
        return np.zeros(len(self.held), dtype=bool)

    def value(self, slopes: Floats) -> float:
        return self.cost

    def curvature(self, slopes: Floats) -> Floats:
        return np.where(self.held, RIGID, 0.0)

    def with_columns(self, columns: Ints) -> "_Settled":
        return replace(self, held=self.held[columns])

    def best_change(self, *_: Floats, **__: Floats) -> NoReturn:
        raise DataError(
            "This fit's penalty or missing intercept is on the scale of log time, which the native "
            "refits cannot keep. Use Wald's tests and limits, or fit with sc.aft(penalty=...)."
        )

    rise = best_change
