"""A straight parametric baseline in survreg's parameters, where a penalty can act on them."""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.likelihoods.information import DenseBlock, Information
from survcpm.likelihoods.parametric import ParametricLikelihood
from survcpm.likelihoods.protocol import Baseline, Evaluation, Scores


class LocatedLikelihood:
    """g(y) = m + x·b + exp(l) × error, for one stratum. Its parameters are phi = (m, b, l).

    The "slopes" are b and l. With an `origin`, a standardised row at which the location must be
    0, m follows from b and is left out of phi.
    """

    def __init__(self, plain: ParametricLikelihood, origin: Floats | None) -> None:
        self.plain, self.rows = plain, plain.rows
        self.n_baseline = int(origin is None)
        p = self.rows.n_columns
        # The plain theta is exp(-l) (linear @ phi[:-1] + constant).
        self._linear = np.delete(np.eye(p + 2), 1, axis=1)
        if origin is not None:
            self._linear = self._linear[:, 1:]
            self._linear[0] = -origin
        self._constant = np.append([-plain.basis.centre, -plain.basis.scale], np.zeros(p))

    def to_theta(self, phi: Floats) -> tuple[Floats, Floats]:
        """The plain likelihood's parameters, and their derivatives in phi."""
        precision = np.exp(-phi[-1])
        theta = precision * (self._linear @ phi[:-1] + self._constant)
        return theta, np.column_stack([precision * self._linear, -theta])

    def start(self) -> Floats:
        basis, (level, fall) = self.plain.basis, self.plain.start()[:2]
        scale = -basis.scale / fall
        phi = np.zeros(self.n_baseline + self.rows.n_columns + 1)
        location = basis.centre + scale * level
        phi[: self.n_baseline] = location
        phi[-1] = np.log(scale if self.n_baseline else np.hypot(scale, location))
        return phi

    def start_near(self, other: "LocatedLikelihood", theta: Floats) -> Floats:
        return theta

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        plain_theta, jacobian = self.to_theta(theta)
        plain = self.plain.evaluate(plain_theta)
        block = plain.information.block
        assert isinstance(block, DenseBlock)
        whole = np.block(
            [[block._matrix, block.border], [block.border.T, plain.information.corner]]
        )
        gradient, matrix = plain.gradient @ jacobian, jacobian.T @ whole @ jacobian
        # The derivative in l of each column of the jacobian is minus that column.
        matrix[-1] += gradient
        matrix[:-1, -1] += gradient[:-1]
        k = self.n_baseline
        own = DenseBlock(matrix[:k, :k], matrix[:k, k:], self.rows.total_weight * np.eye(k))
        information = Information(own, matrix[k:, k:])
        return Evaluation(plain.value, gradient, information, _Scores(plain.scores, jacobian))

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        return theta + length * step

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return self.plain.rivals(score)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> Baseline:
        plain_theta = self.to_theta(theta)[0]
        return self.plain.baseline(plain_theta, self.plain.evaluate(plain_theta))


@dataclass(frozen=True, eq=False)
class _Scores:
    plain: Scores
    jacobian: Floats

    def along(self, directions: Floats) -> Floats:
        return self.plain.along(directions @ self.jacobian.T)

    def by_predictor(self) -> Floats:
        return self.plain.by_predictor()
