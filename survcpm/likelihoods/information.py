"""Minus the Hessian, in blocks: [[T, B], [B', C]], where T is the baseline's and C the slopes'."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import ConvergenceError
from survcpm.kernels.dense import SMALL, cholesky_solve


class NotPositiveDefinite(ConvergenceError):
    """The likelihood is flat or convex in some direction, at this point."""

    def __str__(self) -> str:
        return (
            "The likelihood is flat in some direction at this fit, so it has no standard errors. "
            "Try fewer terms, or another link or baseline."
        )


def solve_positive(matrix: Floats, target: Floats) -> Floats:
    """Solve a small positive definite system."""
    if not target.size:
        return np.zeros(target.shape)
    solution = cholesky_solve(matrix, target)
    if solution is None:
        raise NotPositiveDefinite
    return solution


class BaselineBlock(ABC):
    """T, of size k, and the k × p border B. Whatever inverts T may raise NotPositiveDefinite."""

    size: int

    @property
    @abstractmethod
    def border(self) -> Floats: ...

    @abstractmethod
    def solve(self, target: Floats) -> Floats:
        """T⁻¹ target, for a target of shape (k,) or (k, m)."""

    @abstractmethod
    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        """T⁻¹[i, j], for arrays that broadcast."""

    @abstractmethod
    def damped(self, amount: float) -> "BaselineBlock":
        """Stiffen T by about `amount` times the size of the rows' own curvature."""

    @cached_property
    def solved_border(self) -> Floats:
        """T⁻¹ B: minus the change in the best baseline for a unit change in each slope."""
        return self.solve(self.border)

    @cached_property
    def explained(self) -> Floats:
        """B' T⁻¹ B"""
        return self.border.T @ self.solved_border

    def reduce(self, target: Floats) -> Floats:
        """B' T⁻¹ target"""
        return self.solved_border.T @ target

    def expand(self, target: Floats, slopes: Floats) -> Floats:
        """T⁻¹ (target - B slopes)"""
        return self.solve(target - self.border @ slopes)

    def solve_at_once(self, corner: Floats, target: Floats) -> Floats | None:
        """`Information.solve`, where there is a shorter way than by the steps above."""
        return None


class DenseBlock(BaselineBlock):
    """A baseline of few parameters, or none. `metric` is what one unit of damping adds."""

    def __init__(self, matrix: Floats, border: Floats, metric: Floats) -> None:
        self.size = len(matrix)
        self._matrix, self._border, self._metric = matrix, border, metric

    @property
    def border(self) -> Floats:
        return self._border

    def solve(self, target: Floats) -> Floats:
        return solve_positive(self._matrix, target)

    def solve_at_once(self, corner: Floats, target: Floats) -> Floats | None:
        if not self.size or len(target) > SMALL:
            return None
        k, whole = self.size, np.empty((len(target),) * 2)
        whole[:k, :k], whole[k:, k:] = self._matrix, corner
        whole[:k, k:], whole[k:, :k] = self._border, self._border.T
        return solve_positive(whole, target)

    def inverse_entries(self, i: Ints, j: Ints) -> Floats:
        return self.solve(np.eye(self.size))[i, j]

    def damped(self, amount: float) -> "DenseBlock":
        return DenseBlock(self._matrix + amount * self._metric, self._border, self._metric)


@dataclass(frozen=True, eq=False)
class Information:
    block: BaselineBlock
    corner: Floats

    @cached_property
    def schur(self) -> Floats:
        """C - B' T⁻¹ B: the information in the slopes, and the inverse of their covariance."""
        return self.corner - self.block.explained

    def reduce(self, target: Floats) -> Floats:
        """The slopes' right side once the baseline is eliminated; `schur` is its matrix."""
        k = self.block.size
        return target[k:] - self.block.reduce(target[:k])

    def expand(self, target: Floats, slopes: Floats) -> Floats:
        """The whole solution, given its slopes."""
        return np.concatenate([self.block.expand(target[: self.block.size], slopes), slopes])

    def solve(self, target: Floats) -> Floats:
        """Solve for a target of shape (k + p,) or (k + p, m)."""
        if (solution := self.block.solve_at_once(self.corner, target)) is not None:
            return solution
        reduced = self.reduce(target)
        return self.expand(target, solve_positive(self.schur, reduced))

    def damped(self, amount: float, total_weight: float) -> "Information":
        """Levenberg's damping, in the metric of the rows' linear predictors."""
        ridge = amount * total_weight * np.eye(len(self.corner))
        return Information(self.block.damped(amount), self.corner + ridge)
