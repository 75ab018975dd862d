"""Curves given survival past some time: S(y) / S(given)."""

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.risk_table import RiskTable


class ConditionalCurves(Curves):
    """Values keep their origin: the curve is 1 up to `given`. It is NaN where S(given) is 0."""

    def __init__(self, whole: Curves, given: float) -> None:
        self.whole, self.given = whole, given
        self.n_groups, self.n_draws, self.link = whole.n_groups, whole.n_draws, whole.link
        self.no_delta_method = whole.no_delta_method
        self.centre = whole.centre and ConditionalCurves(whole.centre, given)
        self._at_given = np.array([[given]])

    @property
    def n_parameters(self) -> int:
        return self.whole.n_parameters

    def families(self) -> list[Ints]:
        return self.whole.families()

    def axis(self, group: int) -> Axis:
        return self.whole.axis(group).after(self.given)

    def counts(self, group: int) -> tuple[RiskTable, int] | None:
        return self.whole.counts(group)

    def for_cumulative_hazard(self) -> "ConditionalCurves":
        return ConditionalCurves(self.whole.for_cumulative_hazard(), self.given)

    def log_survival(self, groups: Ints, at: Floats) -> Floats:
        later = self.whole.log_survival(groups, np.maximum(at, self.given))
        start = self.whole.log_survival(groups, self._at_given)
        # An average's last bit depends on how many values it is taken at, but this must be 0.
        passed = self.whole.axis(groups[0, 0]).falls_between(self.given, at)
        return np.minimum(np.where(passed, later, start) - start, 0.0)

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return np.exp(self.log_survival(groups, at))

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return 0.0 - np.expm1(self.log_survival(groups, at))

    def _parts(self, groups: Ints, at: Floats) -> list[tuple[Floats, Floats]]:
        """The two values of the whole curve that a value depends on, with its derivatives."""
        survival = self.survival(groups, at)
        inverse = (survival != 1.0) / self.whole.survival(groups, self._at_given)
        return [(np.maximum(at, self.given), inverse), (self._at_given, -survival * inverse)]

    def covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        first, second = self._parts(groups, at), self._parts(others, other_at)
        return np.sum(
            [
                a * b * self.whole.covariance(groups, s, others, t)
                for s, a in first
                for t, b in second
            ],
            axis=0,
        )

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        (later, on_later), (given, on_given) = self._parts(groups, at)
        on_given = (weights * on_given).sum(axis=1, keepdims=True)
        gradient = self.whole.gradient(groups, later, weights * on_later)
        return gradient + self.whole.gradient(groups, given, on_given)

    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        return self.whole.gradient_covariance(first, second)

    def limits(
        self, survival: Floats, cdf: Floats, se: Floats, alpha: float
    ) -> tuple[Floats, Floats, Floats]:
        return self.whole.limits(survival, cdf, se, alpha)

    def crossing(self, groups: Ints, level: Floats) -> Floats:
        reached = self.whole.survival(groups, self._at_given)
        found = np.where(reached > 0, self.whole.crossing(groups, level * reached), np.nan)
        if np.count_nonzero(early := found <= self.given):  # By rounding, at a level near 1.
            axis = self.axis(groups[0, 0])
            found[early] = self.given if axis.smooth else np.append(axis.steps, np.nan)[0]
        return found
