"""The penalties that `cpm`, `aft` and `cox` take."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import DataError, FormulaError
from survcpm.estimation.problem import Problem
from survcpm.inputs.encoder import Encoder
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.rows import refuse_redundant
from survcpm.inputs.sample import Sample
from survcpm.inputs.term_names import columns_by_name
from survcpm.kernels.dense import exceeds
from survcpm.likelihoods.information import NotPositiveDefinite
from survcpm.likelihoods.shrinkage import Shrinkage

Names = str | Sequence[str]
Factors = Mapping[str, float] | Sequence[tuple[str, float]]

# Past this, a strength times a slope could overflow; every slope is 0 to rounding long before.
STRONGEST = 1e40


@dataclass(frozen=True)
class ElasticNet:
    """Subtracts `lam · Σ(l1_ratio·|s β| + (1 − l1_ratio)/2 · (s β)²)` from the log-likelihood.

    s is each column's sample standard deviation. The baseline is never penalised.

    Parameters
    ----------
    lam
        The strength, on the scale of the whole log-likelihood: n times that of lifelines.
    l1_ratio
        1 is the lasso, which sets coefficients to exactly 0, and 0 is `Ridge`.
    exempt
        Terms, variables or coefficients to leave unpenalised, such as the treatment.
    factors
        A multiple of `lam` for some of them, such as ``{"age": 0.5}``.
    """

    lam: float
    l1_ratio: float
    exempt: Names = field(default=(), kw_only=True)
    factors: Factors = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        exempt = self.exempt
        names = (
            tuple(exempt)
            if isinstance(exempt, Iterable) and not isinstance(exempt, str)
            else (exempt,)
        )
        if not all(isinstance(name, str) for name in names):
            raise TypeError(f"exempt={exempt!r} must be a name, or a list of names.")
        try:
            factors = dict(self.factors)
        except (TypeError, ValueError):
            raise TypeError("factors= must map names to numbers, as in {'age': 0.5}.") from None
        checked = {
            "lam": checked_number("lam", self.lam, STRONGEST),
            "l1_ratio": checked_number("l1_ratio", self.l1_ratio, 1.0),
            "exempt": names,
            "factors": tuple(
                (str(name), checked_number(f"factors[{name!r}]", factor, STRONGEST))
                for name, factor in factors.items()
            ),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __str__(self) -> str:
        kind = {0.0: "ridge", 1.0: "lasso"}.get(
            self.l1_ratio, f"elastic net, l1_ratio {self.l1_ratio:g}"
        )
        text = f"{kind}, lam {self.lam:.4g}"
        if self.exempt:
            text += f"; exempt: {name_values(self.exempt)}"
        if self.factors:
            text += f"; own factors for {name_values(list(dict(self.factors)))}"
        return text


class Ridge(ElasticNet):
    """Subtracts lam/2 · Σ(s β)² from the log-likelihood; the arguments are `ElasticNet`'s."""

    def __init__(self, lam: float, *, exempt: Names = (), factors: Factors = ()) -> None:
        super().__init__(lam, 0.0, exempt=exempt, factors=factors)

    def __repr__(self) -> str:
        return super().__repr__().replace(" l1_ratio=0.0,", "", 1)


@dataclass(frozen=True)
class Firth:
    """Adds ½ log det of the information to the log-likelihood.

    Estimates are then finite under separation, as when an arm has no events.
    """

    def __str__(self) -> str:
        return "Firth"


def checked_number(name: str, value: object, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise ValueError(f"{name}={value!r} must be a number from 0 to {most:g}.")
    return float(value)


def apply_penalty(problem: Problem, penalty: object, sample: Sample) -> Problem:
    if isinstance(penalty, Firth):
        _refuse_uninformed(problem, sample.design.encoder.names)
        return replace(problem, firth=True)
    if not isinstance(penalty, ElasticNet):
        raise TypeError(
            f"penalty={penalty!r} is not sc.Ridge(lam), sc.ElasticNet(lam, l1_ratio) or sc.Firth()."
        )
    strengths = penalty.lam * _factors(penalty, sample.design.encoder)
    if not strengths.any():
        return problem
    # The rows are scaled by the population's standard deviation. Whole weights count as copies;
    # weights that average under 1 are no counts, and may not even add up to 1.
    count = max(problem.rows.total_weight, problem.rows.n_rows)
    widening = count / (count - 1)
    shrinkage = Shrinkage(
        strengths * (penalty.l1_ratio * math.sqrt(widening)),
        strengths * ((1 - penalty.l1_ratio) * widening),
    )
    return replace(problem, penalty=shrinkage)


def _refuse_uninformed(problem: Problem, names: Sequence[str]) -> None:
    """Where the likelihood is flat, Firth's penalty is the log of 0."""
    likelihood, least = problem.family(problem.rows), 1e-13 * problem.rows.total_weight
    try:
        with np.errstate(all="ignore"):
            schur = likelihood.evaluate(likelihood.start()).information.schur
            if exceeds(schur, least):
                return
            sizes, directions = np.linalg.eigh(schur)
    except (NotPositiveDefinite, np.linalg.LinAlgError):
        return
    flat = directions[:, np.abs(sizes) < least]
    if flat.size:
        refuse_redundant(problem.rows, names)
        blamed = [names[j] for j in np.flatnonzero(np.abs(flat).max(axis=1) > 1e-5).tolist()]
        raise DataError(
            f"The data hold no information on {name_values(blamed)}, as when all of a group is "
            "censored before the first event, so even Firth's penalty gives no estimate. Remove "
            "a term, merge levels, or use sc.Ridge(lam)."
        )


def _factors(penalty: ElasticNet, encoder: Encoder) -> Floats:
    factors = np.ones(len(encoder.names))
    named = [("factors", *pair) for pair in dict(penalty.factors).items()]
    named += [("exempt", name, 0.0) for name in penalty.exempt]
    known = columns_by_name(encoder) if named else {}
    for option, name, factor in named:
        if name not in known:
            terms = name_values([term.name for term in encoder.terms], 12) or "none"
            raise FormulaError(
                f"{option}= names {name!r}, which is no term or coefficient of the model."
                f"{suggest(name, known)} The terms are: {terms}."
            )
        factors[known[name]] = factor
    return factors
