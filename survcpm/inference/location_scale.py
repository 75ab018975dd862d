"""A straight baseline in the form of R's survreg: y, or log y, is location + scale × error."""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats
from survcpm.inference.estimate import Estimate
from survcpm.inference.variance import ModelCovariance
from survcpm.inference.wald import root
from survcpm.likelihoods.smooth_baseline import SmoothBaseline


@dataclass(frozen=True, eq=False)
class LocationScale:
    """For an estimate with a linear or log baseline and no strata.

    Then α(y) + η = (location - g(y)) / scale. Each method returns values and their gradients
    in theta, which `errors` turns into standard errors.
    """

    estimate: Estimate
    baseline: SmoothBaseline

    def log_scale(self) -> tuple[Floats, Floats]:
        gradient = np.zeros((1, self.estimate.covariance.size))
        if not len(self.baseline.gamma):  # Separation has left no row to fit.
            return np.array([np.nan]), gradient
        fall = self.baseline.gamma[0, 1]
        if not self.baseline.basis.unit_scale:
            gradient[0, 1] = -1 / fall
        return np.log([-self.baseline.basis.scale / fall]), gradient

    def _scaled(self, values: Floats, gradients: Floats) -> tuple[Floats, Floats]:
        log_scale, on_log_scale = self.log_scale()
        finite = np.isfinite(values)
        scale = np.exp(log_scale)
        gradients = gradients + np.where(finite, values, np.nan)[:, None] * on_log_scale
        return np.where(finite, scale * values, values), scale * gradients

    def shifts(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """The change in location for each contrast of the standardised columns."""
        k, columns = self.estimate.covariance.n_baseline, self.estimate.solution.columns
        gradients = np.zeros((len(contrasts), k + len(columns)))
        gradients[:, k:] = contrasts[:, columns]
        if self.estimate.is_shrunk:
            gradients[self.estimate.only_held(contrasts)] = np.nan
        return self._scaled(self.estimate.combine(contrasts)[0], gradients)

    def location(self, x: Floats, offset: Floats) -> tuple[Floats, Floats]:
        """The location at each standardised row of `x`."""
        basis, estimate = self.baseline.basis, self.estimate
        solution, k = estimate.solution, estimate.covariance.n_baseline
        if solution.separation is None and k:
            u = self.baseline.gamma[0, 0] + x @ solution.finite_slopes + offset
        else:
            curves = estimate.curves(x, offset, np.zeros(len(x), dtype=np.intp))
            with np.errstate(all="ignore"):
                at = basis.from_t(np.zeros((1, 1)))
                u = curves.link_scale(np.arange(len(x))[:, None], at)[:, 0]
        gradients = np.zeros((len(x), estimate.covariance.size))
        gradients[:, : min(k, 1)], gradients[:, k:] = 1.0, x[:, solution.columns]
        values, gradients = self._scaled(u, gradients)
        return basis.centre + values, gradients

    def covariance(self, gradients: Floats) -> Floats:
        """Of the values with these gradients; NaN for those that have none."""
        known = np.asarray(np.isfinite(gradients).all(axis=1))
        gradients = np.where(known[:, None], gradients, 0.0)
        covariance = gradients @ self.theta_covariance() @ gradients.T
        return np.where(np.outer(known, known), covariance, np.nan)

    def errors(self, gradients: Floats) -> Floats:
        return root(np.einsum("mq,mq->m", gradients @ self.theta_covariance(), gradients))

    def theta_covariance(self) -> Floats:
        covariance = self.estimate.covariance
        if isinstance(covariance, ModelCovariance):
            return covariance.information.solve(np.eye(covariance.size))
        gamma = np.arange(covariance.n_baseline)
        cross = covariance.with_slopes(gamma)
        own = covariance.baseline_pairs(*np.broadcast_arrays(gamma[:, None], gamma))
        return np.block([[own, cross], [cross.T, covariance.slopes]])
