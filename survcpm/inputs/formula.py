"""The text of a formula to its left side, terms, offsets and strata. No data are involved."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal

from survcpm.deferred import load
from survcpm.errors import FormulaError
from survcpm.inputs.messages import shorten
from survcpm.inputs.outcome import OutcomeKind
from survcpm.inputs.syntax import (
    MAX_DEPTH,
    QUOTED,
    Expression,
    check_computable,
    check_length,
    parse_expression,
)
from survcpm.inputs.variables import Variable, bind_arguments, read_variable

MAX_COLUMNS = 5_000

# Terms in order of appearance: each as a set, which ignores a:b against b:a, and as written.
_Terms = dict[frozenset[Variable], tuple[Variable, ...]]
_INTERCEPT: frozenset[Variable] = frozenset()
# A name, or a call with at most one more inside it.
_INSIDE = r"[\w ,=.<>!&*/^-]"
_PLAIN_TERM = re.compile(rf" *(1|[A-Za-z_][\w.]*(\((?:{_INSIDE}|\({_INSIDE}*\))*\))?) *", re.ASCII)


@dataclass(frozen=True, eq=False)
class LeftSide:
    """The outcome as written: `parts` maps "time", "event", "low" and so on to expressions."""

    kind: OutcomeKind
    text: str
    parts: dict[str, Expression]


@dataclass(frozen=True, eq=False)
class Formula:
    """A parsed formula. Each term lists positions in `variables`."""

    text: str
    left: LeftSide
    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]
    offsets: tuple[Expression, ...]
    strata: tuple[Expression, ...]
    right: tuple[Expression, ...]  # Every expression on the right side.
    sources: tuple[str, ...]  # The columns that appear in anything but a bare main effect.
    random: Expression | None = None  # The column of (1 | id).


def formula_columns(formula: str) -> tuple[str, ...]:
    """List the columns that a formula reads, left side first."""
    parsed = parse_formula(formula)
    expressions = (*parsed.left.parts.values(), *parsed.right, parsed.random)
    return tuple(dict.fromkeys(name for part in expressions if part for name in part.columns))


def parse_formula(text: str) -> Formula:
    """Parse a formula, or fetch it from the cache."""
    check_length(text)
    return _parse(text)


@lru_cache(maxsize=256)
def _parse(text: str) -> Formula:
    # Quoted parts are blanked, letter for letter, so that no sign in them is taken for syntax.
    masked = re.sub(QUOTED, lambda match: "_" * len(match[0]), text, flags=re.DOTALL)
    if re.search("[`'\"]", masked):
        raise _unreadable(text, "A quote or backtick is not closed.")
    depths = list(accumulate((sign in "([") - (sign in ")]") for sign in masked))
    if depths and (depths[-1] or min(depths) < 0):
        raise _unreadable(text, "Its brackets do not match.")
    if max(depths, default=0) > MAX_DEPTH:
        raise _unreadable(text, f"It nests more than {MAX_DEPTH} brackets, which is the limit.")
    left, _, right = masked.partition("~")
    if not left.strip() or not right.strip() or "~" in right:
        raise _unreadable(
            text,
            "It needs one ~, with the outcome before it and the terms or 1 after it, such as "
            "'Surv(time, event) ~ arm'.",
        )
    outcome = _read_left_side(text[: len(left)].strip())
    random, right = _take_random(text[len(left) + 1 :], right)
    written = _expand(text[len(left) + 1 :], right)

    special: dict[str, list[Expression]] = {"offset": [], "strata": []}
    terms = []
    for term in written:
        if any(variable.role in special for variable in term) and len(term) > 1:
            raise _unreadable(
                text,
                "offset() and strata() cannot be part of an interaction. For an effect that "
                "differs by stratum, write x + x:C(site) + strata(site).",
            )
        if term[0].role in special:
            special[term[0].role] += term[0].expressions
        else:
            terms.append(term)
    places = {v: place for place, v in enumerate(dict.fromkeys(v for term in terms for v in term))}
    strata = tuple({part.text: part for part in special["strata"]}.values())
    offsets = tuple(special["offset"])
    derived = [v.expression for term in terms for v in term if len(term) > 1 or not v.is_bare]
    return Formula(
        text,
        outcome,
        tuple(places),
        tuple(tuple(places[variable] for variable in term) for term in terms),
        offsets,
        strata,
        (*(variable.expression for variable in places), *offsets, *strata),
        tuple(dict.fromkeys(n for part in (*derived, *offsets, *strata) for n in part.columns)),
        random,
    )


def _take_random(text: str, masked: str) -> tuple[Expression | None, str]:
    """The column of a term (1 | id), and the masked right side with a plain 1 in its place."""
    for found in re.finditer(r"(?:^|(?<=\+))\s*\(\s*1\s*\|([^()|:/]+)\)\s*(?=$|[+-])", masked):
        before = masked[: found.start()]
        if before.count("(") == before.count(")"):
            column = parse_expression(text[slice(*found.span(1))].strip())
            if column.operation == "column":
                return column, before + "1".ljust(len(found[0])) + masked[found.end() :]
    return None, masked


def _unreadable(text: str, reason: str) -> FormulaError:
    return FormulaError(f"Cannot read the formula {shorten(text.strip(), 200)!r}. {reason}")


def _read_left_side(text: str) -> LeftSide:
    call = parse_expression(text)
    kind: Literal["observed", "survival", "interval", "assay"]
    if call.calls("Surv"):
        kind, usage = "survival", "Surv(time, event) or Surv(entry, time, event)"
        if "type" in call.keywords:
            usage += ", with no type=; left- and interval-censored times go in Interval(low, high)"
        delayed = len(call.arguments) + ("event" in call.keywords) > 2
        names = ("entry", "time", "event") if delayed else ("time", "event", "entry")
        parts = bind_arguments(call, names, ("time", "event"), usage)
    elif call.calls("Interval"):
        kind, usage = "interval", "Interval(low, high) or Interval(low, high, entry=start)"
        parts = bind_arguments(call, ("low", "high", "entry"), ("low", "high"), usage)
    elif call.calls("Assay"):
        kind, parts = "assay", bind_arguments(call, ("y",), ("y",), "Assay(y)")
    else:
        kind, parts = "observed", {"y": call}
    for part in parts.values():
        check_computable(part)
    if not call.columns:
        raise _unreadable(text, "The outcome names no column. Put an odd name in `backticks`.")
    return LeftSide(kind, text, parts)


def _expand(text: str, masked: str) -> list[tuple[Variable, ...]]:
    """Multiply out the right side.

    formulaic builds the tree. Its own expansion is not used, because it has no bound on its work
    and passes over slips such as ``age^2`` in silence. A plain sum needs no tree, which spares
    most scripts a tenth of a second for the import.
    """
    if all(map(_PLAIN_TERM.fullmatch, pieces := masked.split("+"))):
        terms: _Terms = {}
        for piece, stop in zip(pieces, accumulate(len(p) + 1 for p in pieces), strict=True):
            if piece.strip() != "1":
                variable = read_variable(text[stop - 1 - len(piece) : stop - 1].strip())
                _add(text, terms, {frozenset([variable]): (variable,)})
        return list(terms.values())

    resolver = load("formulaic.parser").DefaultOperatorResolver()
    tokenize = load("formulaic.parser.algos.tokenize").tokenize
    tokens_to_ast = load("formulaic.parser.algos.tokens_to_ast").tokens_to_ast
    masked = re.sub(r"(?<=\w)\s+\(", lambda match: "(".rjust(len(match[0]), "_"), masked)
    try:
        tokens = list(tokenize(masked))
        for token in tokens:
            _check_token(text, token)
        tree = tokens_to_ast(tokens, resolver)
    except load("formulaic.errors").FormulaParsingError:
        raise _unreadable(
            text,
            "Join terms with +, : or *, and put a name that has spaces or signs in `backticks`.",
        ) from None
    if tree is None:
        raise _unreadable(text, "It has no terms. Write 1 for a model without covariates.")
    return [term for term in _terms_of(text, tree).values() if term]


def _check_token(text: str, token: Any) -> None:
    sign = token.token
    if token.kind.value != "operator":
        if sign == ".":
            raise _unreadable(text, "A dot for all other columns is not offered: name each term.")
        if sign in ("[", "]"):
            raise _unreadable(text, "Group terms with round brackets.")
    elif "|" in sign:
        raise _unreadable(
            text,
            "The only random effect offered is one intercept for one column, added as + (1 | id): "
            "no slopes, and no nested or crossed terms. A logical 'or' goes inside I().",
        )
    elif set(sign) - set("+-*:^"):
        raise _unreadable(
            text,
            f"{sign!r} does not join terms. Arithmetic and comparisons go inside I(), as in "
            "I(age / 10) or I(age > 65), and a name that has signs in `backticks`.",
        )


def _terms_of(text: str, node: Any) -> _Terms:
    # A long sum leans to the left, so that side is a loop and only brackets recurse.
    pending = []
    while len(getattr(node, "args", ())) == 2:
        pending.append(node)
        node = node.args[0]
    terms = _single_term(text, node)
    for step in reversed(pending):
        sign, operand = step.operator.symbol, step.args[1]
        if sign in ("^", "**"):
            terms = _power(text, terms, getattr(operand, "token", ""))
            continue
        other = _terms_of(text, operand)
        if sign == "+":
            _add(text, terms, other)
        elif sign == "-":
            _remove(text, terms, other)
        elif len(terms) == 1 and terms.keys() == other.keys():
            raise _unreadable(text, "A term is crossed with itself. For a square, write I(x^2).")
        else:
            crossed = _cross(text, terms, other)
            terms = _add(text, _add(text, terms, other), crossed) if sign == "*" else crossed
    return terms


def _single_term(text: str, node: Any) -> _Terms:
    if hasattr(node, "args"):
        sign = 1
        while len(getattr(node, "args", ())) == 1:
            sign, node = -sign if node.operator.symbol == "-" else sign, node.args[0]
        terms = _terms_of(text, node)
        return terms if sign > 0 else _remove(text, {}, terms)
    if node.token == "1":
        return {_INTERCEPT: ()}
    if node.token == "0":
        return _remove(text, {}, {_INTERCEPT: ()})
    written = text[node.source_start : node.source_end + 1]
    variable = read_variable(written)
    return {frozenset([variable]): (variable,)}


def _add(text: str, terms: _Terms, other: _Terms) -> _Terms:
    for key, term in other.items():
        terms.setdefault(key, term)
    _check_count(text, len(terms))
    return terms


def _remove(text: str, terms: _Terms, other: _Terms) -> _Terms:
    if _INTERCEPT in other:
        raise _unreadable(text, "Every model has its intercepts: leave out '- 1' or '0 +'.")
    # Removing a whole sum or product may take out terms that were never there, but not only those.
    if not other.keys() & terms.keys():
        raise _unreadable(
            text,
            "'-' removes a term, but that term is not in the model. For a difference write "
            "I(a - b), and put a name that has a hyphen in `backticks`.",
        )
    for key in other:
        terms.pop(key, None)
    return terms


def _cross(text: str, terms: _Terms, other: _Terms) -> _Terms:
    _check_count(text, len(terms) * len(other) // 20)  # Bounds the work; many pairs may coincide.
    crossed: _Terms = {}
    for key, term in terms.items():
        for other_key, other_term in other.items():
            crossed.setdefault(key | other_key, tuple(dict.fromkeys(term + other_term)))
    _check_count(text, len(crossed))
    return crossed


def _power(text: str, terms: _Terms, exponent: str) -> _Terms:
    if len(terms) < 2 or not re.fullmatch("[1-9][0-9]?", exponent):
        raise _unreadable(
            text, "Between terms, ^ crosses a sum, as in (a + b + c)^2. For a power, write I(x^2)."
        )
    powered = dict(terms)
    for _ in range(min(int(exponent), len(terms)) - 1):
        _add(text, powered, _cross(text, powered, terms))
    return powered


def _check_count(text: str, n_terms: int) -> None:
    if n_terms > MAX_COLUMNS:
        raise _unreadable(text, f"It expands to more than {MAX_COLUMNS:,} terms, the limit.")
