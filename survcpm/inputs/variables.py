"""One variable on the right side, with the function around it: C(), rcs(), bs() and the like."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from survcpm.errors import FormulaError
from survcpm.inputs.messages import shorten
from survcpm.inputs.syntax import Expression, check_computable, parse_expression

MAX_SPLINE_SIZE = 50

Role = Literal["plain", "factor", "rcs", "bs", "offset", "strata"]


@dataclass(frozen=True)
class Variable:
    """What the formula asks for. Two spellings of one request are equal.

    Attributes
    ----------
    role
        "plain" leaves it to the data whether this is a number or a factor.
    key
        The standard spelling of the expressions.
    size
        The number of knots of ``rcs``, or the degrees of freedom of ``bs``.
    bounds
        The boundary knots of ``bs``; None stands for the data's own end.
    """

    role: Role
    key: str
    name: str = field(compare=False)
    expressions: tuple[Expression, ...] = field(compare=False)
    reference: object = None
    levels: tuple[object, ...] | None = None
    size: int = 0
    knots: tuple[float, ...] | None = None
    degree: int = 3
    bounds: tuple[float | None, float | None] = (None, None)

    @property
    def expression(self) -> Expression:
        """The values to use. Only strata() has more than one."""
        return self.expressions[0]

    @property
    def is_bare(self) -> bool:
        """Whether this is only the name of a column."""
        return self.role == "plain" and self.expression.operation == "column"


def read_variable(written: str) -> Variable:
    """Read one factor of a term."""
    call = parse_expression(written)
    if call.calls("C", "factor", "as.factor"):
        return _read_factor(call)
    if call.calls("rcs"):
        return _read_rcs(call)
    if call.calls("bs"):
        return _read_bs(call)
    if call.calls("offset"):
        return _variable(
            "offset", call.text, bind_arguments(call, ("x",), ("x",), "offset(x)")["x"]
        )
    if call.calls("strata"):
        if not call.arguments or call.keywords:
            raise _misused(call, "strata(site) or strata(site, sex)")
        parts = [_read_factor(p).expression if p.calls("C") else p for p in call.arguments]
        return _variable("strata", call.text, *parts)
    if call.calls("cluster"):
        raise FormulaError("cluster() is not a term. Pass the column's name as cluster='id'.")
    return _variable("plain", call.value if call.operation == "column" else written, call)


def bind_arguments(
    call: Expression, names: tuple[str, ...], required: tuple[str, ...], usage: str
) -> dict[str, Expression]:
    """Match a call's arguments to `names`, by position and then by keyword."""
    bound = dict(zip(names, call.arguments, strict=False))
    unexpected = call.keywords.keys() - names[len(bound) :]
    bound |= call.keywords
    if len(call.arguments) > len(names) or unexpected or not bound.keys() >= set(required):
        raise _misused(call, usage)
    return bound


def _misused(call: Expression, usage: str) -> FormulaError:
    return FormulaError(f"Cannot read {shorten(call.text, 200)}. Write {usage}.")


def _variable(role: Role, name: str, *expressions: Expression, **options: Any) -> Variable:
    for expression in expressions:
        if not check_computable(expression).columns:
            raise FormulaError(
                f"The term {shorten(expression.text)} names no column. Arithmetic goes inside "
                "I(), as in I(2 * dose), and an odd name in `backticks`, not in quotes."
            )
    return Variable(role, ", ".join(e.text for e in expressions), name, expressions, **options)


def _read_factor(call: Expression) -> Variable:
    usage = "C(arm), C(arm, reference='Placebo') or C(arm, levels=['Placebo', 'Drug'])"
    given = bind_arguments(call, ("x", "reference", "levels"), ("x",), usage)
    reference, levels = given.get("reference"), given.get("levels")
    if reference and reference.calls("Treatment"):  # As patsy and formulaic spell it.
        reference = bind_arguments(reference, ("reference",), (), usage).get("reference")
    if reference and reference.operation != "constant":
        raise _misused(call, usage)
    if levels and (levels.operation != "list" or len(set(levels.value)) < len(levels.value)):
        raise _misused(call, usage)
    return _variable(
        "factor",
        given["x"].name,
        given["x"],
        reference=reference.value if reference else None,
        levels=levels.value if levels else None,
    )


def _read_rcs(call: Expression) -> Variable:
    usage = f"rcs(x, k) with 3 to {MAX_SPLINE_SIZE} knots, or list them: rcs(x, [40, 55, 70])"
    given = bind_arguments(call, ("x", "k", "knots"), ("x",), usage)
    choice = given.get("k") or given.get("knots")
    if len(given) > 2:
        raise _misused(call, usage)
    if choice is None or choice.operation != "list":
        size = _whole_number(call, choice, 5, 3, usage)
        return _variable("rcs", call.text, given["x"], size=size)
    knots = _listed_knots(call, choice, 3, usage)
    return _variable("rcs", call.text, given["x"], size=len(knots), knots=knots)


def _listed_knots(call: Expression, given: Expression, least: int, usage: str) -> tuple[float, ...]:
    listed = given.value if given.operation == "list" else ()
    if any(isinstance(knot, str) or not math.isfinite(knot) for knot in listed):
        raise _misused(call, usage)
    knots = tuple(sorted(set(map(float, listed))))
    if not least <= len(knots) == len(listed) <= MAX_SPLINE_SIZE:
        raise _misused(call, usage)
    return knots


def _read_bs(call: Expression) -> Variable:
    usage = f"bs(x, df) or bs(x, df, degree=3), with 1 <= degree <= df <= {MAX_SPLINE_SIZE}"
    usage += "; lower_bound= and upper_bound= take numbers; knots=[40, 60] can stand for df"
    names = ("x", "df", "degree", "lower_bound", "upper_bound", "knots")
    given = bind_arguments(call, names, ("x",), usage)
    ends = [given.get("lower_bound"), given.get("upper_bound")]
    for end in filter(None, ends):
        if end.operation != "constant" or isinstance(end.value, str) or math.isinf(end.value):
            raise _misused(call, usage)
    lower, upper = (float(end.value) if end else None for end in ends)
    degree = _whole_number(call, given.get("degree"), 3, 1, usage)
    size = _whole_number(call, given.get("df"), degree, degree, usage)
    knots = _listed_knots(call, given["knots"], 1, usage) if "knots" in given else None
    if knots and "df" in given:
        raise _misused(call, usage)
    options = {"size": size + len(knots or ()), "degree": degree, "bounds": (lower, upper)}
    return _variable("bs", call.text, given["x"], knots=knots, **options)


def _whole_number(
    call: Expression, given: Expression | None, default: int, least: int, usage: str
) -> int:
    if given is None:
        return default
    if given.operation != "constant" or given.value not in range(least, MAX_SPLINE_SIZE + 1):
        raise _misused(call, usage)
    return int(given.value)
