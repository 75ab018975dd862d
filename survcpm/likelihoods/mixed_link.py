"""A link averaged over a normal random intercept: G(u) = E F(u + sd Z)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats
from survcpm.likelihoods.bisection import first_true
from survcpm.likelihoods.links import Link

# The trapezoidal rule converges geometrically here. With nodes this far apart on the link's scale
# and on Z's, out to ±_REACH, G is right to about 1e-8.
_LINK_SPACING, _SPACING, _REACH = 1 / 3, 0.6, 10.0
_BATCH = 1 << 16
_TABULATED_FROM, _TABLE_REACH, _TABLE_SPACING = 4096, 12.0, 1 / 512


@dataclass(frozen=True, eq=False)
class MixedLink(Link):
    """`by_sd` is the derivative of G(u) in sd."""

    by_sd: Callable[[Floats], Floats]


def mixed_link(link: Link, sd: float) -> MixedLink:
    count = int(_REACH * max(sd / _LINK_SPACING, 1 / _SPACING))
    z = np.linspace(-_REACH, _REACH, 2 * count + 1)
    weights = np.exp(-0.5 * z**2)
    weights /= weights.sum()
    spread = float(np.hypot(link.spread, sd))
    above, below, slope = (
        _Average(function, sd * z, weights, spread)
        for function in (link.cdf, link.complement, link.density)
    )

    def cdf(u: Floats) -> Floats:
        return np.where(u == np.inf, 1.0, np.clip(above(u), 0.0, 1.0))

    def complement(u: Floats) -> Floats:
        return np.where(u == -np.inf, 1.0, np.clip(below(u), 0.0, 1.0))

    def density(u: Floats) -> Floats:
        return np.maximum(slope(u), 0.0)

    def log_cdf(u: Floats) -> Floats:
        p = cdf(u)
        with np.errstate(divide="ignore"):
            return np.where(p < 0.5, np.log(p), np.log1p(-complement(u)))

    def quantile(p: Floats, rest: Floats) -> Floats:
        p, rest = np.broadcast_arrays(p, rest)
        small = p < 0.5

        def reached(u: Floats) -> Bools:
            found = np.empty(p.shape, dtype=bool)
            found[small], found[~small] = (
                above(u[small]) >= p[small],
                below(u[~small]) <= rest[~small],
            )
            return found

        inner = first_true(reached, p.shape, -np.inf)
        return np.select([p == 0, rest == 0], [-np.inf, np.inf], inner)

    by_sd = _Average(link.density, sd * z, weights * z, spread)
    return MixedLink(link.name, cdf, complement, log_cdf, density, quantile, spread, by_sd)


@dataclass(frozen=True, eq=False)
class _Average:
    """The weighted sum of function(u + shift). Many values are read from a table instead."""

    function: Callable[[Floats], Floats]
    shifts: Floats
    weights: Floats
    spread: float

    def __call__(self, u: Floats) -> Floats:
        flat = np.ravel(u)
        if len(flat) < _TABULATED_FROM:
            return self._summed(flat).reshape(np.shape(u))
        places = (np.arcsinh(flat / self.spread) + _TABLE_REACH) / _TABLE_SPACING
        outside = ~((places >= 0) & (places < self._cubics.shape[1]))
        places[outside] = 0.0
        cells = places.astype(np.intp)
        places -= cells
        result = self._cubics[3].take(cells)
        for coefficients in self._cubics[2::-1]:
            result *= places
            result += coefficients.take(cells)
        distinct, positions = np.unique(flat[outside], return_inverse=True)
        result[outside] = self._summed(distinct)[positions]
        return result.reshape(u.shape)

    def _summed(self, u: Floats) -> Floats:
        result, size = np.empty(len(u)), max(_BATCH // len(self.shifts), 1)
        for start in range(0, len(u), size):
            values = self.function(u[start : start + size, None] + self.shifts)
            result[start : start + size] = np.einsum("uz,z", values, self.weights)
        return result

    @cached_property
    def _cubics(self) -> Floats:
        """For each cell of a grid in asinh(u / spread), the cubic through its four neighbours."""
        steps = np.arange(-1, round(2 * _TABLE_REACH / _TABLE_SPACING) + 2)
        values = self._summed(self.spread * np.sinh(steps * _TABLE_SPACING - _TABLE_REACH))
        neighbours = np.lib.stride_tricks.sliding_window_view(values, 4).T
        return np.linalg.inv(np.vander([-1.0, 0.0, 1.0, 2.0], increasing=True)) @ neighbours
