"""The elastic net on the standardised slopes, with its own two strengths for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.kernels.lasso import Quadratic
from survcpm.likelihoods.information import NotPositiveDefinite, solve_positive

# A strength or curvature that no data can overcome. Infinity would make NaN of 0 × it.
RIGID = 1e100

# From rows of gradients and slopes, and their strengths, to the best changes d and each d' H d.
Stepper = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """Σ lasso[j] |b[j]| + ridge[j] b[j]² / 2, as a `SlopePenalty`."""

    lasso: Floats
    ridge: Floats

    @cached_property
    def exempt(self) -> Bools:
        return (self.lasso == 0) & (self.ridge == 0)

    @cached_property
    def _has_lasso(self) -> bool:
        return bool(self.lasso.any())

    def value(self, slopes: Floats) -> float:
        return float(self.lasso @ np.abs(slopes) + self.ridge @ (slopes * slopes) / 2)

    def rise(self, slopes: Floats, change: Floats) -> float:
        """The ridge counts only to first order, as the likelihood does in a step's gain.

        Its square could otherwise cancel the gain where the likelihood is not concave.
        """
        smooth = float(self.ridge @ (change * slopes))
        if not self._has_lasso:
            return smooth
        moved = slopes + change
        longer = np.where(
            slopes * moved > 0, np.sign(slopes) * change, np.abs(moved) - np.abs(slopes)
        )
        return float(self.lasso @ longer) + smooth

    def best_change(self, slopes: Floats, gradient: Floats, information: Floats) -> Floats:
        if not self._has_lasso:
            return solve_positive(information + np.diag(self.ridge), gradient - self.ridge * slopes)
        return self.stepper(information, 1.0)(gradient[None], slopes[None], np.ones(1))[0][0]

    def stepper(self, information: Floats, strength: float) -> Stepper:
        """`best_change` under many multiples of this penalty, all near `strength` times it."""
        quadratic = Quadratic(np.ascontiguousarray(information), self.lasso, self.ridge, strength)

        def steps(gradients: Floats, slopes: Floats, strengths: Floats) -> tuple[Floats, Floats]:
            changes, squares = np.empty((len(strengths), len(self.lasso))), np.empty(len(strengths))
            if not quadratic.fill_best_changes(gradients, slopes, strengths, changes, squares):
                raise NotPositiveDefinite
            return changes, squares

        return steps

    def curvature(self, slopes: Floats) -> Floats:
        """A slope that the lasso holds at zero does not respond to small changes in the data."""
        return np.where((slopes == 0) & (self.lasso > 0), RIGID, self.ridge)

    def with_columns(self, columns: Ints) -> "Shrinkage":
        return Shrinkage(self.lasso[columns], self.ridge[columns])

    def scaled(self, factor: float) -> "Shrinkage":
        return Shrinkage(factor * self.lasso, factor * self.ridge)
