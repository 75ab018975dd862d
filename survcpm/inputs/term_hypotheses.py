"""The hypotheses of an analysis of variance, pooled as in R's rms, as linear constraints."""

from collections.abc import Collection, Sequence

import numpy as np

from survcpm.arrays import Floats
from survcpm.inputs.encoder import Component, Encoder, Term


def term_hypotheses(encoder: Encoder) -> dict[str, Floats]:
    """For each row of the table, independent constraints on the coefficients: shape (m, p).

    A term is tested together with the interactions that contain it, so that no row depends on
    a reference level or on the origin of a number.
    """
    terms, every = encoder.terms, np.eye(len(encoder.names))
    expressions = {term: _expressions(encoder, term) for term in terms}
    found: dict[str, Floats] = {}
    for term in terms:
        name = f"`{term.name}`" if term.name == "total" else term.name
        higher = [other for other in terms if expressions[other] > expressions[term]]
        found[name] = every[_columns([term, *higher])]
        found[f"{name}: interactions"] = every[_columns(higher)]
        found[f"{name}: nonlinear"] = _linearity(encoder, [term, *higher], expressions[term])
    found["total: interactions"] = every[_columns([t for t in terms if t.kind == "interaction"])]
    found["total: nonlinear"] = _linearity(encoder, terms, set().union(*expressions.values()))
    return {name: rows for name, rows in found.items() if len(rows)} | {"total": every}


def _columns(terms: Sequence[Term]) -> list[int]:
    return sorted(column for term in terms for column in term.columns)


def _expressions(encoder: Encoder, term: Term) -> set[str]:
    """What the term is a function of: `age` and `rcs(age, 4)` are one variable."""
    return {c.expression for c in encoder.components if c.name in term.factors}


def _linearity(encoder: Encoder, terms: Sequence[Term], expressions: Collection[str]) -> Floats:
    """The constraints that make these terms linear in the splines of these expressions."""
    lines = {
        place: _line(component)
        for place, component in enumerate(encoder.components)
        if component.knots and component.expression in expressions
    }
    positions = {recipe: column for column, recipe in enumerate(encoder.recipes)}
    constraints = []
    for column in _columns(terms):
        recipe = encoder.recipes[column]
        first = tuple((place, 0 if place in lines else index) for place, index in recipe)
        if first != recipe:
            constraint = np.zeros(len(positions))
            constraint[column] = 1.0
            constraint[positions[first]] -= np.prod([lines[p][i] for p, i in recipe if p in lines])
            constraints.append(constraint)
    return np.array(constraints)


def _line(spline: Component) -> Floats:
    """The coefficients with which a spline is a straight line, scaled so that the first is 1.

    For B-splines they are Greville's abscissae, less that of the basis function left out.
    """
    if spline.kind == "rcs":
        return np.eye(len(spline.labels))[0]
    knots = np.pad(np.subtract(spline.knots[1:], spline.knots[0]), spline.degree - 1, "edge")
    knots[: spline.degree - 1] = 0.0
    abscissae = np.convolve(knots, np.ones(spline.degree), "valid")
    return abscissae / abscissae[0]
