"""A Weibull, log-normal or log-logistic fit with no covariates: its curves and their errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import exp, log
from statistics import NormalDist
from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.inference.estimate import Estimate
from survcpm.inference.location_scale import LocationScale
from survcpm.inference.log_location import LogLocation
from survcpm.inference.means import RestrictedMean
from survcpm.inference.one_curve import ONLY_GROUP
from survcpm.inference.wald import root, wald_limits
from survcpm.likelihoods.smooth_baseline import SmoothBaseline


@dataclass(frozen=True, eq=False)
class LogTime:
    """A `curve` is "survival", "cdf", "cumulative_hazard", "hazard" or "density".

    `covariance` is that of the location and the log of the scale.
    """

    estimate: Estimate
    distribution: LogLocation
    covariance: Floats

    @classmethod
    def of(cls, estimate: Estimate) -> "LogTime":
        assert isinstance(estimate.baseline, SmoothBaseline)
        form = LocationScale(estimate, estimate.baseline)
        location, on_location = form.location(np.zeros((1, 0)), np.zeros(1))
        log_scale, on_log_scale = form.log_scale()
        covariance = form.covariance(np.vstack([on_location, on_log_scale]))
        scale = 1.0 if form.baseline.basis.unit_scale else float(np.exp(log_scale[0]))
        return cls(estimate, LogLocation(form.baseline.link, location[0], scale), covariance)

    def parameters(self) -> tuple[Floats, Floats]:
        """The usual pair and its covariance: the mean and SD of log T if that is normal, and
        otherwise the scale exp(location) and the shape 1 / scale."""
        location, scale = self.distribution.location, self.distribution.scale
        if self.distribution.link.name == "probit":
            values, slopes = np.array([location, scale]), np.array([1.0, scale])
        else:
            values = np.array([np.exp(location), 1 / scale])
            slopes = values * [1, -1]
        return values, self.covariance * np.outer(slopes, slopes)

    @np.errstate(all="ignore")
    def times_at(self, survival: Floats) -> Floats:
        """The time at which S falls to each level."""
        return self.distribution.time_at(survival)

    @cached_property
    def time_at(self) -> Callable[[float], float]:
        """The same for one level inside (0, 1), which NumPy takes ten times as long over."""
        location, scale = float(self.distribution.location), self.distribution.scale
        normal = NormalDist().inv_cdf
        return {
            "loglog": lambda p: exp(location + scale * log(-log(p))),
            "logit": lambda p: exp(location + scale * log((1 - p) / p)),
            "probit": lambda p: exp(location - scale * normal(p)),
        }[self.distribution.link.name]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "time_at"}

    @np.errstate(all="ignore")
    def value(self, curve: str, times: Floats) -> Floats:
        return getattr(self.distribution, curve)(times)

    def survival(self, times: Floats) -> Floats:
        return self.value("survival", times)

    @np.errstate(all="ignore")
    def error(self, times: Floats, curve: str = "survival") -> Floats:
        """The standard error of `value`, by the delta method."""
        link, u = self.distribution.link, self.distribution.link_scale(times)
        rate, direct = self.distribution.rate(u), np.zeros(len(u))
        if curve in ("hazard", "density"):
            values = self.value(curve, times)
            slope: Any = {"loglog": -1.0, "probit": -u - rate, "logit": rate - 1.0}[link.name]
            on_u, direct = values * (slope + rate * (curve == "density")), -values
        else:
            on_u = rate if curve == "cumulative_hazard" else link.density(u)
        gradients = np.array([on_u / self.distribution.scale, direct - on_u * u])
        errors = root(((self.covariance @ gradients) * gradients).sum(axis=0))
        at_start = self.value(curve, times[times <= 0])
        # A hazard that starts at a finite, positive level is exp(-location).
        errors[times <= 0] = at_start * (curve != "survival") * np.sqrt(self.covariance[0, 0])
        return errors

    def limits(self, times: Floats, alpha: float, curve: str) -> tuple[Floats, Floats]:
        """Symmetric on the curve's own scale."""
        return wald_limits(self.value(curve, times), self.error(times, curve), alpha)

    @np.errstate(all="ignore")
    def area(self, end: float, variance: bool) -> tuple[float, float]:
        """The area under S from 0 to `end`, and its variance if wanted."""
        curves = self.estimate.curves(np.zeros((1, 0)), np.zeros(1), ONLY_GROUP[0])
        mean = RestrictedMean(np.array([end]), 0.0)
        area = mean.estimate(curves, ONLY_GROUP)
        if not variance:
            return area[0, 0], np.nan
        return area[0, 0], mean.interval(curves, ONLY_GROUP, area, 0.05).se[0, 0] ** 2
