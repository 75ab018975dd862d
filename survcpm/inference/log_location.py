"""The Weibull, log-normal and log-logistic distributions in closed form."""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.inference.location_scale import LocationScale
from survcpm.inputs.outcome import Outcome
from survcpm.likelihoods.links import Link


@dataclass(frozen=True, eq=False)
class LogLocation:
    """S(t) = F((location - log t) / scale), for the loglog, probit or logit link.

    `location` may be infinite, and broadcasts against the times. Callers turn NumPy's
    floating-point warnings off.
    """

    link: Link
    location: Floats
    scale: float

    @classmethod
    def of(cls, form: LocationScale, x: Floats) -> "LogLocation":
        """The distributions of standardised rows, of shape (p, n); NaN for an incomplete row."""
        estimate, scale = form.estimate, float(np.exp(form.log_scale()[0][0]))
        solution, basis = estimate.solution, form.baseline.basis
        if solution.separation is None:
            u = solution.theta[0] + solution.slopes @ x
        else:
            u, known = np.full(x.shape[1], np.nan), np.flatnonzero(~np.isnan(x).any(axis=0))
            if len(known):
                curves = estimate.curves(x.T[known], None, np.zeros(len(known), dtype=np.intp))
                centre = basis.from_t(np.zeros((1, 1)))
                for family in curves.families():
                    u[known[family]] = curves.link_scale(family[:, None], centre)[:, 0]
        return cls(form.baseline.link, basis.centre + scale * u, scale)

    def _link_scale(self, t: Floats) -> Floats:
        u = self.location / self.scale - np.log(np.maximum(t, 0.0)) * (1 / self.scale)
        if np.isinf(self.location).any():  # Even then, S(0) = 1 and S(inf) = 0.
            return np.where(t <= 0, np.inf, np.where(t == np.inf, -np.inf, u))
        return u

    def cumulative_hazard(self, t: Floats) -> Floats:
        u = self._link_scale(t)
        if self.link.name == "logit":  # Several times faster than SciPy's log_expit.
            return np.log1p(np.exp(-np.abs(u))) - np.minimum(u, 0.0)
        return 0.0 - self.link.log_cdf(u)

    def survival(self, t: Floats) -> Floats:
        return self.link.cdf(self._link_scale(t))

    def hazard(self, t: Floats) -> Floats:
        u = self._link_scale(t)
        if self.link.name == "probit":
            rate = np.sqrt(2 / np.pi) / special.erfcx(u / -np.sqrt(2)) / (self.scale * t)
        else:
            rate = (np.exp(-u) if self.link.name == "loglog" else 1 / (1 + np.exp(u))) / (
                self.scale * t
            )
        if (t > 0).all():
            return rate
        at_zero = np.power(0.0, 1 / self.scale - 1) * np.exp(-self.location / self.scale)
        return np.where(t > 0, rate, np.where((t < 0) | (self.link.name == "probit"), 0.0, at_zero))

    def time_of(self, hazard: Floats) -> Floats:
        """The time at which the cumulative hazard has this value."""
        if self.link.name == "loglog":
            u = -np.log(hazard)
        elif self.link.name == "probit":
            u = special.ndtri_exp(-hazard)
        else:
            u = -hazard - np.log(-np.expm1(-hazard))
        return np.exp(self.location - self.scale * u)

    def mean(self) -> Floats:
        if self.link.name == "loglog":
            factor = float(special.gamma(1 + self.scale))
        elif self.link.name == "probit":
            factor = np.exp(self.scale**2 / 2)
        else:
            factor = np.inf if self.scale >= 1 else 1 / np.sinc(self.scale)
        return np.exp(self.location) * factor

    def log_likelihoods(self, outcome: Outcome) -> Floats:
        """Each row's term, with one location for each row."""
        reached = self.cumulative_hazard(outcome.low)
        ending = np.zeros(1)
        if outcome.high is not None:
            across = self.cumulative_hazard(outcome.high) - reached
            ending = np.where(outcome.high == np.inf, 0.0, np.log(-np.expm1(-across)))
        terms = np.where(outcome.exact, np.log(self.hazard(outcome.low)), ending) - reached
        terms = np.where(reached == np.inf, -np.inf, terms)
        return terms if outcome.entry is None else terms + self.cumulative_hazard(outcome.entry)
