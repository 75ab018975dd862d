"""The Weibull, log-normal and log-logistic distributions in closed form, with their errors."""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.inference.estimate import Estimate
from survcpm.inference.location_scale import LocationScale
from survcpm.inference.wald import root
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.smooth_baseline import SmoothBaseline

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True, eq=False)
class LogTime:
    """S(t) = F(u), with u = (location - log t) / scale, for the loglog, probit or logit link.

    A `curve` is "survival", "cdf", "cumulative_hazard", "hazard" or "density". `covariance` is
    that of the location and the log of the scale.
    """

    link: Link
    location: float
    scale: float
    covariance: Floats

    @classmethod
    def of(cls, estimate: Estimate, link: Link) -> "LogTime":
        """From a fit with a log baseline and no covariates."""
        assert isinstance(estimate.baseline, SmoothBaseline)
        form = LocationScale(estimate, estimate.baseline)
        location, on_location = form.location(np.zeros((1, 0)), np.zeros(1))
        log_scale, on_log_scale = form.log_scale()
        covariance = form.covariance(np.vstack([on_location, on_log_scale]))
        return cls(link, float(location[0]), float(np.exp(log_scale[0])), covariance)

    def time_at(self, survival: Floats) -> Floats:
        """The time at which S falls to each level."""
        with np.errstate(over="ignore"):
            return np.exp(self.location - self.scale * self.link.quantile(survival, 1 - survival))

    @np.errstate(all="ignore")
    def value(self, curve: str, times: Floats) -> Floats:
        log_times = np.log(np.maximum(times, 0.0))
        u = (self.location - log_times) / self.scale
        if curve == "survival":
            return self.link.cdf(u)
        if curve == "cdf":
            return self.link.complement(u)
        if curve == "cumulative_hazard":
            return 0.0 - self.link.log_cdf(u)
        log_rate = self._log_rate(u) + (self.link.log_cdf(u) if curve == "density" else 0.0)
        values = np.exp(log_rate - log_times) / self.scale
        values[times <= 0] = 0.0
        if self.link.name != "probit" and self.scale > 1 - 1e-12:  # Near 0, t^(1 / scale - 1).
            values[times == 0] = np.inf if self.scale > 1 + 1e-12 else np.exp(-self.location)
        return values

    @np.errstate(all="ignore")
    def error(self, curve: str, times: Floats) -> Floats:
        """The standard error of `value`, by the delta method."""
        u = (self.location - np.log(times)) / self.scale
        rate, direct = np.exp(self._log_rate(u)), np.zeros(len(u))
        if curve in ("hazard", "density"):
            values = self.value(curve, times)
            slope = {"loglog": -1.0, "probit": -u - rate, "logit": rate - 1.0}[self.link.name]
            on_u, direct = values * (slope + rate * (curve == "density")), -values
        else:
            on_u = rate if curve == "cumulative_hazard" else self.link.density(u)
        gradients = np.array([on_u / self.scale, direct - on_u * u])
        errors = root(((self.covariance @ gradients) * gradients).sum(axis=0))
        at_start = self.value(curve, times[times <= 0])
        # A hazard that starts at a finite, positive level is exp(-location).
        errors[times <= 0] = at_start * (curve != "survival") * np.sqrt(self.covariance[0, 0])
        return errors

    def _log_rate(self, u: Floats) -> Floats:
        """log(F'(u) / F(u)): the hazard on the scale of u."""
        if self.link.name == "probit":
            return -0.5 * u * u - _LOG_ROOT_TWO_PI - special.log_ndtr(u)
        return -u if self.link.name == "loglog" else special.log_expit(-u)
