"""A link averaged over a normal random intercept: G(u) = E F(u + sd Z)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from survcpm.arrays import Bools, Floats
from survcpm.likelihoods.bisection import first_true
from survcpm.likelihoods.links import Link

# The trapezoidal rule converges geometrically here. With nodes this far apart on the link's scale
# and on Z's, out to ±_REACH, G is right to about 1e-8.
_LINK_SPACING, _SPACING, _REACH = 1 / 3, 0.6, 10.0
_BATCH = 1 << 16


@dataclass(frozen=True, eq=False)
class MixedLink(Link):
    """`by_sd` is the derivative of G(u) in sd."""

    by_sd: Callable[[Floats], Floats]


def mixed_link(link: Link, sd: float) -> MixedLink:
    count = int(_REACH * max(sd / _LINK_SPACING, 1 / _SPACING))
    z = np.linspace(-_REACH, _REACH, 2 * count + 1)
    weights = np.exp(-0.5 * z**2)
    weights /= weights.sum()
    above, below, density = (
        partial(_average, function, sd * z, weights)
        for function in (link.cdf, link.complement, link.density)
    )

    def cdf(u: Floats) -> Floats:
        return np.where(u == np.inf, 1.0, np.minimum(above(u), 1.0))

    def complement(u: Floats) -> Floats:
        return np.where(u == -np.inf, 1.0, np.minimum(below(u), 1.0))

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

    by_sd = partial(_average, link.density, sd * z, weights * z)
    spread = float(np.hypot(link.spread, sd))
    return MixedLink(link.name, cdf, complement, log_cdf, density, quantile, spread, by_sd)


def _average(
    function: Callable[[Floats], Floats], shifts: Floats, weights: Floats, u: Floats
) -> Floats:
    flat, size = np.ravel(u), max(_BATCH // len(shifts), 1)
    result = np.empty(len(flat))
    for start in range(0, len(flat), size):
        part = slice(start, start + size)
        result[part] = np.einsum("uz,z", function(flat[part, None] + shifts), weights)
    return result.reshape(np.shape(u))
