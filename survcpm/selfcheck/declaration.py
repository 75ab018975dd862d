"""How a check is declared. The calls are text, so that the report shows exactly what ran."""

import hashlib
from dataclasses import dataclass, field
from inspect import cleandoc


@dataclass(frozen=True)
class Tolerance:
    """Every value must have |ours - reference| ≤ limit × max(|reference|, floor)."""

    limit: float
    reason: str
    floor: float = 0.0


EXACT = Tolerance(1e-10, "A closed form: only rounding differs.")
FITTED = Tolerance(1e-6, "Both sides iterate, and stop at slightly different points.")
RESIDUALS = Tolerance(1e-6, "Both sides iterate, and some of the values are near 0.", floor=0.01)
NUMERICAL = Tolerance(1e-5, "The reference takes its derivatives or integrals numerically.")


@dataclass(frozen=True)
class Source:
    """Where reference values come from. The first package is the one that is credited."""

    language: str
    packages: tuple[str, ...]


SURVIVAL = Source("R", ("survival",))
RMS = Source("R", ("rms", "survival"))
ORDINAL = Source("R", ("ordinal",))
CMPRSK = Source("R", ("cmprsk",))
NLME = Source("R", ("nlme",))
STATS = Source("R", ("stats",))
WRITTEN_OUT = Source("R", ("numDeriv", "survival"))
SCIPY = Source("Python", ("scipy",))
LIFELINES = Source("Python", ("lifelines",))

# For what no package offers, the reference writes out the formula and uses these.
R_PRELUDE = """\
maximise <- function(f, p) {
  p <- optim(p, f, method = "BFGS", control = list(fnscale = -1, maxit = 1000))$par
  for (i in 1:5) p <- p - solve(numDeriv::hessian(f, p), numDeriv::grad(f, p))
  p
}
delta <- function(g, p, V) {
  J <- numDeriv::jacobian(g, p)
  cbind(g(p), sqrt(diag(J %*% V %*% t(J))))
}
wald <- function(b, se) cbind(b, b - qnorm(0.975) * se, b + qnorm(0.975) * se)
root <- function(f, ends) uniroot(f, ends, tol = 1e-12)$root
"""
PYTHON_PRELUDE = """\
import numpy as np
import pandas as pd
BAND = ["estimate", "se", "lower", "upper"]
LIMITS = ["estimate", "lower", "upper"]
"""


@dataclass(frozen=True)
class Check:
    """A claim, and two expressions that give the same numbers if it holds. Tables go by row."""

    claim: str
    ours: str
    theirs: str
    tolerance: Tolerance | None = None  # By default, the case's.
    difference: str = ""  # Why the reference's plain call would give something else.


@dataclass(frozen=True, kw_only=True)
class Case:
    """Checks that share a data set `d`, and the statements that each side runs first."""

    title: str
    data: str
    source: Source
    ours: str = ""
    theirs: str = ""
    tolerance: Tolerance = FITTED
    difference: str = ""
    needs: str = ""  # An optional library, without which our side cannot run.
    checks: list[Check] = field(hash=False)

    def __post_init__(self) -> None:
        for side in ("ours", "theirs"):
            object.__setattr__(self, side, cleandoc(getattr(self, side)))

    def fingerprint(self, check: Check, data: str) -> str:
        """Of all that a reference value depends on, so that a stale one is never used."""
        prelude = R_PRELUDE if self.source.language == "R" else PYTHON_PRELUDE
        parts = [data, *self.source.packages, prelude, self.theirs, check.theirs]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
