"""Population-averaged curves: S(y) = E F(α(y) + η + sd Z), over the random intercept."""

from dataclasses import replace
from typing import Any

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.likelihoods.mixed_link import MixedLink, mixed_link


class MarginalCurves(RegressionCurves):
    """Its link is the mixed one, on whose scale the error of sd is one more shift."""

    link: MixedLink
    has_quadratic_variance = False

    @property
    def _place(self) -> Ints:
        return np.array(self.parameter_covariance.n_baseline - 1)

    def _shift(self, groups: Ints, at: Floats) -> Floats:
        """The change on the link's scale that moves S as one unit of sd does."""
        u = self.link_scale(groups, at)
        density = self.link.density(u)
        return np.where(density > 0, self.link.by_sd(u) / density, 0.0)

    def _with_sd(self, groups: Ints, at: Floats) -> Floats:
        """Cov(α(at) + η, sd)"""
        covariance = self.parameter_covariance
        places, slopes = self.baseline.jacobian(self.strata[groups[0, 0]], at)
        own = (slopes * covariance.baseline_pairs(places, self._place)).sum(axis=-1)
        return own + self.x[groups] @ covariance.with_slopes(self._place)

    def link_covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        first = second = self._shift(groups, at), self._with_sd(groups, at)
        if others is not groups or other_at is not at:
            second = self._shift(others, other_at), self._with_sd(others, other_at)
        variance = self.parameter_covariance.baseline_pairs(self._place, self._place)
        added = first[0] * (second[1] + second[0] * variance) + second[0] * first[1]
        return super().link_covariance(groups, at, others, other_at) + added

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        gradient = super().gradient(groups, at, weights)
        gradient[:, self._place] = (weights * self.link.by_sd(self.link_scale(groups, at))).sum(1)
        return gradient


def marginal_curves(
    curves: RegressionCurves | LimitCurves, sd: float
) -> RegressionCurves | LimitCurves:
    """Average new conditional curves over the random intercept. It may change `curves`."""
    if isinstance(curves, LimitCurves):
        curves.finite = _averaged(curves.finite, sd)
        curves.link = curves.finite.link
        return curves
    return _averaged(curves, sd)


def _averaged(curves: RegressionCurves, sd: float) -> MarginalCurves:
    baseline: Any = curves.baseline  # Each kind is a dataclass.
    baseline = replace(baseline, link=mixed_link(curves.link, sd))
    return MarginalCurves(
        baseline, curves.parameter_covariance, curves.x, curves.eta, curves.strata
    )
