"""The Weibull, log-normal and log-logistic distributions in closed form."""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.inference.curves import batches
from survcpm.inference.location_scale import LocationScale
from survcpm.inputs.outcome import Outcome
from survcpm.kernels.threads import in_pieces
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

    def link_scale(self, t: Floats) -> Floats:
        u = self.location / self.scale - np.log(np.maximum(t, 0.0)) * (1 / self.scale)
        if np.isinf(self.location).any():  # Even then, S(0) = 1 and S(inf) = 0.
            return np.where(t <= 0, np.inf, np.where(t == np.inf, -np.inf, u))
        return u

    def cumulative_hazard(self, t: Floats) -> Floats:
        return 0.0 - self.link.log_cdf(self.link_scale(t))

    def survival(self, t: Floats) -> Floats:
        return self.link.cdf(self.link_scale(t))

    def cdf(self, t: Floats) -> Floats:
        return self.link.complement(self.link_scale(t))

    def rate(self, u: Floats) -> Floats:
        """F'(u) / F(u): the hazard on the link's scale."""
        if self.link.name == "probit":
            return np.sqrt(2 / np.pi) / special.erfcx(u / -np.sqrt(2))
        return np.exp(-u) if self.link.name == "loglog" else 1 / (1 + np.exp(u))

    def hazard(self, t: Floats) -> Floats:
        rate = self.rate(self.link_scale(t)) / (self.scale * t)
        if np.count_nonzero((t > 0) & (t < np.inf)) == t.size:
            return rate
        # Near 0 the hazard is a power of time. Only the Weibull's stays so; the others fall to 0.
        power = t ** (1 / self.scale - 1) * np.exp(-self.location / self.scale) / self.scale
        like_power = {"loglog": t >= 0, "logit": t == 0, "probit": False}[self.link.name]
        return np.where((t <= 0) | (t == np.inf), np.where(like_power, power, 0.0), rate)

    def density(self, t: Floats) -> Floats:
        survival = self.survival(t)
        return np.where(survival == 0, 0.0, self.hazard(t) * survival)

    def time_at(self, survival: Floats, given: Floats | None = None) -> Floats:
        """The time at which S falls to this level, counted from a time `given` to be survived."""
        hazard = 0.0 - np.log(survival)
        if given is not None:
            hazard = hazard + self.cumulative_hazard(given)
        if self.link.name == "loglog":
            u = -np.log(hazard)
        elif self.link.name == "probit":
            u = special.ndtri_exp(-hazard)
        else:
            u = -hazard - np.log(-np.expm1(-hazard))
        times = np.exp(self.location - self.scale * u)
        return times if given is None else times - given

    def table(self, curve: str, times: Floats, given: Floats | None) -> Floats:
        """The "survival", "cumulative_hazard" or "hazard" of each location, at each time.

        Time counts from the location's value in `given`, which has been survived.
        """
        table = np.empty((len(self.location), len(times)))
        parts = batches(len(table), 64 * len(times))  # Small parts stay in the cache.

        @np.errstate(all="ignore")  # Each thread has its own setting.
        def fill(part: slice) -> None:
            own = LogLocation(self.link, self.location[part, None], self.scale)
            if given is None or curve == "hazard":
                at = times if given is None else given[part, None] + times
                table[part] = getattr(own, curve)(at)
            else:
                start = given[part, None]
                fall = own.cumulative_hazard(start + times)
                np.minimum(np.subtract(own.cumulative_hazard(start), fall, out=fall), 0, out=fall)
                (np.exp if curve == "survival" else np.abs)(fall, out=table[part])

        cost = 8 * table.size // max(len(parts), 1)
        in_pieces(lambda first, stop: list(map(fill, parts[first:stop])), len(parts), cost)
        return table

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
