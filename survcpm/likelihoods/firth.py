"""Firth's (1993) penalty, ½ log det of the observed information, around any likelihood.

With one intercept in a stratum, as for a binary outcome, that is the whole information. With
more it is the slopes' Schur complement: the whole would grow as neighbouring intercepts meet.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.deferred import lapack
from survcpm.likelihoods.information import Information, NotPositiveDefinite
from survcpm.likelihoods.intervals import IntervalEvaluation, IntervalLikelihood
from survcpm.likelihoods.protocol import Baseline, Evaluation, Likelihood
from survcpm.likelihoods.third_derivatives import trace_gradient

_SOLVE_ERROR = 1e-11


@dataclass(frozen=True, eq=False, kw_only=True)
class FirthEvaluation(Evaluation):
    """The value and gradients include the penalty. The information and scores do not.

    `theta_gradient` spans all of theta, the intercepts of empty cells too.
    """

    plain: Evaluation
    theta_gradient: Floats


class FirthLikelihood:
    """Where cells may be empty, the complement is that of the cuts in `support`.

    On the current support it would jump each time that a cell filled or emptied.
    """

    def __init__(self, plain: Likelihood, support: Bools | None = None) -> None:
        self.plain, self.rows, self.n_baseline = plain, plain.rows, plain.n_baseline
        self._support, self._whole = support, _has_lone_intercepts(plain)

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
        value, gradient = -math.inf, _theta_gradient(plain)
        if math.isfinite(plain.value):
            try:
                penalty, directions = self._whiten(plain)
                rise = trace_gradient(self.plain, theta, plain, directions, _theta_gradient)
                gradient = gradient + rise / 2
                value = plain.value + penalty
            except NotPositiveDefinite:
                pass  # There is no determinant to take the log of, so this theta is impossible.
        return FirthEvaluation(
            value,
            with_gradient(plain, gradient).gradient,
            plain.information,
            plain.scores,
            plain.workspace,
            plain=plain,
            theta_gradient=gradient,
        )

    def _whiten(self, at: Evaluation) -> tuple[float, Floats]:
        """The penalty, and directions of theta along which its matrix is the identity."""
        k, p, information, labels = self.n_baseline, self.rows.n_columns, at.information, None
        if self._support is not None:
            assert isinstance(at, IntervalEvaluation)
            fixed = at.likelihood.block(at.derivatives, self._support, _SOLVE_ERROR)
            information = Information(fixed, information.corner)
            labels = at.likelihood.labels(self._support)
        penalty, directions = 0.0, np.zeros((0, k + p))
        if p:
            factor, failed = lapack.dpotrf(information.schur)
            if failed or not np.isfinite(factor).all():
                raise NotPositiveDefinite
            slopes = lapack.dtrtri(factor)[0]
            baseline = information.block.solved_border @ -slopes
            if labels is not None:
                baseline = np.vstack([baseline, np.zeros(p)])[labels]
            penalty = float(np.log(factor.diagonal()).sum())
            directions = np.vstack([baseline, slopes]).T
        if self._whole:
            variances = information.block.solve(np.ones(k))
            penalty -= float(np.log(variances).sum()) / 2
            directions = np.vstack([directions, np.eye(k, k + p) * np.sqrt(variances)[:, None]])
        return penalty, directions


def support_of(likelihood: Likelihood, theta: Floats) -> Bools | None:
    """The cuts whose cells have mass; None if all must."""
    if isinstance(likelihood, IntervalLikelihood) and likelihood.may_empty:
        return likelihood.gaps(theta[: likelihood.n_baseline]) > 0
    return None


def with_gradient(evaluation: Evaluation, theta_gradient: Floats) -> Evaluation:
    """The same evaluation with another gradient, given for all of theta."""
    if not isinstance(evaluation, IntervalEvaluation):
        return replace(evaluation, gradient=theta_gradient)
    at_cuts, slopes = np.split(theta_gradient, [len(evaluation.at_cuts)])
    gradient = np.concatenate([np.add.reduceat(at_cuts, evaluation.support), slopes])
    return replace(evaluation, gradient=gradient, at_cuts=at_cuts)


def _theta_gradient(evaluation: Evaluation) -> Floats:
    if not isinstance(evaluation, IntervalEvaluation):
        return evaluation.gradient
    return np.concatenate([evaluation.at_cuts, evaluation.gradient[len(evaluation.support) :]])


def _has_lone_intercepts(likelihood: Likelihood) -> bool:
    """Whether the baseline has parameters, but no two in one stratum."""
    k = likelihood.n_baseline
    if not 0 < k <= likelihood.rows.timeline.n_strata:
        return False
    if k == 1:
        return True
    block = likelihood.evaluate(likelihood.start()).information.block.damped(1.0)
    return block.size == k and not block.inverse_entries(np.arange(k - 1), np.arange(1, k)).any()
