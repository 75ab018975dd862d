"""Firth's (1993) penalty, ½ log det of the observed information, around any likelihood.

With one intercept in a stratum, as for a binary outcome, that is the whole information. With
more it is the slopes' Schur complement: the whole would grow as neighbouring intercepts meet.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack

from survcpm.arrays import Floats, Ints
from survcpm.likelihoods.information import Information, NotPositiveDefinite
from survcpm.likelihoods.protocol import Baseline, Evaluation, Likelihood

# How far a difference moves any row on the link's scale. Its error is near the 4th power / 90.
_REACH = 0.015
# A second derivative from the values at ±1 and ±2, less the value at 0.
_STENCIL = ((2.0, -1 / 12), (-2.0, -1 / 12), (1.0, 4 / 3), (-1.0, 4 / 3))


@dataclass(frozen=True, eq=False)
class FirthEvaluation(Evaluation):
    """The value and gradient include the penalty. The information and scores do not."""

    plain: Evaluation = field(kw_only=True)


class FirthLikelihood:
    def __init__(self, plain: Likelihood) -> None:
        self.plain, self.rows, self.n_baseline = plain, plain.rows, plain.n_baseline
        self._whole = _has_lone_intercepts(plain)

    def start(self) -> Floats:
        return self.plain.start()

    def start_near(self, other: "FirthLikelihood", theta: Floats) -> Floats:
        return self.plain.start_near(other.plain, theta)

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        return self.plain.advance(theta, step, length)

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return self.plain.rivals(score)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> Baseline:
        return self.plain.baseline(theta, evaluation)

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> FirthEvaluation:
        plain = self.plain.evaluate(theta, workspace)
        value, gradient = -math.inf, plain.gradient
        if math.isfinite(plain.value):
            try:
                penalty, directions = self._whiten(plain.information)
                gradient = gradient + self._penalty_gradient(theta, plain, directions)
                value = plain.value + penalty
            except NotPositiveDefinite:
                pass  # There is no determinant to take the log of, so this theta is impossible.
        return FirthEvaluation(
            value, gradient, plain.information, plain.scores, plain.workspace, plain=plain
        )

    def _whiten(self, information: Information) -> tuple[float, Floats]:
        """The penalty, and directions of theta along which its matrix is the identity."""
        block, k, p = information.block, self.n_baseline, self.rows.n_columns
        penalty, directions = 0.0, np.zeros((0, k + p))
        if p:
            factor, failed = lapack.dpotrf(information.schur)
            if failed or not np.isfinite(factor).all():
                raise NotPositiveDefinite
            slopes = lapack.dtrtri(factor)[0]
            penalty = float(np.log(factor.diagonal()).sum())
            directions = np.vstack([block.solved_border @ -slopes, slopes]).T
        if self._whole:
            variances = block.solve(np.ones(k))
            penalty -= float(np.log(variances).sum()) / 2
            directions = np.vstack([directions, np.eye(k, k + p) * np.sqrt(variances)[:, None]])
        return penalty, directions

    def _penalty_gradient(self, theta: Floats, at: Evaluation, directions: Floats) -> Floats:
        """½ Σ v' (∂I/∂theta) v over the directions v.

        Third derivatives are symmetric, so each term is minus the second derivative of the
        likelihood's gradient along v: four evaluations, however many intercepts there are.
        """
        k, total, workspace = self.n_baseline, np.zeros(len(theta)), None
        for direction in directions:
            reach = np.abs(self.rows.combination(direction[k:])).max()
            length = _REACH / (reach + np.abs(direction[:k]).max(initial=0.0))
            # Shifts that theta can take without rounding keep the stencil symmetric.
            grain = 4 * np.spacing(np.abs(theta) + 2 * length * np.abs(direction) + 1e-100)
            shift = np.rint(length * direction / grain) * grain
            for place, weight in _STENCIL:
                shifted = self.plain.evaluate(theta + place * shift, workspace)
                if not math.isfinite(shifted.value):
                    raise NotPositiveDefinite
                total -= weight / (2 * length**2) * (shifted.gradient - at.gradient)
                workspace = shifted.workspace
        return total


def _has_lone_intercepts(likelihood: Likelihood) -> bool:
    """Whether the baseline has parameters, but no two in one stratum."""
    k = likelihood.n_baseline
    if not 0 < k <= likelihood.rows.timeline.n_strata:
        return False
    if k == 1:
        return True
    block = likelihood.evaluate(likelihood.start()).information.block
    return not block.damped(1.0).inverse_entries(np.arange(k - 1), np.arange(1, k)).any()
