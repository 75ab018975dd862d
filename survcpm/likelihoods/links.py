"""The five links, for curves and starting values. The likelihood's own are in the kernels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.kernels.links import NAMES


@dataclass(frozen=True, eq=False)
class Link:
    """A distribution function F. Each member keeps its digits in both tails and takes ±inf.

    Attributes
    ----------
    cdf, complement, log_cdf, density
        F(u), 1 - F(u), log F(u) and F'(u).
    quantile
        The u with F(u) = p, given both p and 1 - p.
    spread
        About the standard deviation of F.
    """

    name: str
    cdf: Callable[[Floats], Floats]
    complement: Callable[[Floats], Floats]
    log_cdf: Callable[[Floats], Floats]
    density: Callable[[Floats], Floats]
    quantile: Callable[[Floats, Floats], Floats]
    spread: float

    @property
    def code(self) -> int:
        """The number by which the kernels know it."""
        return NAMES.index(self.name)

    def __reduce__(self) -> tuple[object, ...]:
        return named_link, (self.name,)


def _log(p: Floats, complement: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        # Where p is near 1, the second term puts back what rounding took from it.
        return np.log(p) + ((1.0 - p) - complement) * (p > 0.5)


def _hazard(u: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(-u)


def _loglog_density(u: Floats) -> Floats:
    hazard = np.exp(-np.maximum(u, -700.0))
    return hazard * np.exp(-hazard)


def _loglog_complement(u: Floats) -> Floats:
    return -np.expm1(-_hazard(u))


def _loglog_quantile(p: Floats, complement: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return -np.log(np.abs(_log(p, complement)))


def _logit_cdf(u: Floats) -> Floats:
    """NumPy's exponential is vectorised, and so several times faster than SciPy's expit."""
    return 1.0 / (1.0 + _hazard(u))


def _logit_density(u: Floats) -> Floats:
    odds = _hazard(np.abs(u))
    return odds / (1.0 + odds) ** 2


def _logit_quantile(p: Floats, complement: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.divide(p, complement))


def _cauchit_cdf(u: Floats) -> Floats:
    return np.arctan2(1.0, -u) / np.pi


def _cauchit_quantile(p: Floats, complement: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.copysign(1.0 / np.tan(np.pi * np.minimum(p, complement)), p - complement)


def _squared(u: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return u * u


_ALL = (
    Link(
        "logit",
        _logit_cdf,
        lambda u: _logit_cdf(-u),
        lambda u: np.minimum(u, 0.0) - np.log1p(_hazard(np.abs(u))),
        _logit_density,
        _logit_quantile,
        1.7,
    ),
    Link(
        "probit",
        lambda u: special.ndtr(u),
        lambda u: special.ndtr(-u),
        lambda u: special.log_ndtr(u),
        lambda u: np.exp(-0.5 * _squared(u)) / np.sqrt(2 * np.pi),
        lambda p, q: np.copysign(special.ndtri(np.minimum(p, q)), p - q),
        1.0,
    ),
    Link(
        "loglog",
        lambda u: np.exp(-_hazard(u)),
        _loglog_complement,
        lambda u: -_hazard(u),
        _loglog_density,
        _loglog_quantile,
        1.28,
    ),
    Link(
        "cloglog",
        lambda u: _loglog_complement(-u),
        lambda u: np.exp(-_hazard(-u)),
        lambda u: _log(_loglog_complement(-u), np.exp(-_hazard(-u))),
        lambda u: _loglog_density(-u),
        lambda p, q: -_loglog_quantile(q, p),
        1.28,
    ),
    Link(
        "cauchit",
        _cauchit_cdf,
        lambda u: _cauchit_cdf(-u),
        lambda u: _log(_cauchit_cdf(u), _cauchit_cdf(-u)),
        lambda u: 1.0 / (np.pi * (1.0 + _squared(u))),
        _cauchit_quantile,
        2.0,
    ),
)
LINKS = {link.name: link for link in _ALL}


def named_link(name: str) -> Link:
    if not isinstance(name, str) or name not in LINKS:
        raise ValueError(f"link={name!r} is not one of {', '.join(map(repr, LINKS))}.")
    return LINKS[name]
