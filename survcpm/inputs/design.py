"""The right side of a regression: learn its levels and knots, and build its columns."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from survcpm.arrays import Floats
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.columns import Column
from survcpm.inputs.encoder import Component, Encoded, Encoder, Term, add_offsets, build_columns
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.formula import MAX_COLUMNS, Formula
from survcpm.inputs.groups import (
    Groups,
    cross_groups,
    find_reference,
    read_groups,
    refuse_numbers_as_text,
)
from survcpm.inputs.layout import lay_out
from survcpm.inputs.splines import Tally, bs_knots, rcs_knots
from survcpm.inputs.syntax import Expression, column_expression
from survcpm.inputs.texts import find_strays, look_like_dates
from survcpm.inputs.variables import Variable

__all__ = ["Design", "Encoded", "Encoder", "Term", "build_design", "read_strata"]

MAX_LEVELS = 1_000
_FEW_LEVELS = 10


@dataclass(frozen=True, eq=False)
class Design:
    """The covariates of the rows in use.

    Attributes
    ----------
    columns
        One contiguous array for each coefficient. They may be views of the user's data.
    sources
        Our own copy of each data column that is more than a plain numeric main effect. With
        those main effects added, `encoder.encode` takes it.
    """

    columns: tuple[Floats, ...]
    offset: Floats | None
    encoder: Encoder
    sources: dict[str, NDArray[Any]]


def build_design(
    scope: Scope, formula: Formula, repeats: Floats | None
) -> tuple[Design, Groups | None]:
    """Return the design and the strata. `repeats` holds the weights if they are whole numbers."""
    components, sources = [], {}
    values: dict[int, Any] = {}
    for place, variable in enumerate(formula.variables):
        expression = variable.expression
        column = scope.kept(expression)
        if variable.role in ("rcs", "bs"):
            values[place] = scope.floats(expression, column)
            components.append(_learn_spline(variable, Tally.of(values[place], repeats)))
        elif variable.role == "factor" or column.levels is not None:
            component, values[place] = _learn_factor(scope, formula, variable, column)
            components.append(component)
            if variable.is_bare:
                sources[variable.name] = column.to_array()
        else:
            values[place] = scope.floats(expression, column)
            components.append(_numeric(variable.name, expression.text))
    encoder = lay_out(formula, tuple(components))
    columns = build_columns(scope, components, encoder.recipes, values)
    for name in formula.sources:
        if name not in sources:
            sources[name] = scope.kept(column_expression(name)).to_array()

    strata = None
    if formula.strata:
        strata, parts, cells = read_strata(scope, formula)
        encoder = replace(encoder, strata=parts, strata_cells=cells)
    if compared := tuple(
        (name, tuple(map(str, column.levels or ())), column.ordered)
        for name, column in scope.compared.items()
        if name in formula.sources
    ):
        encoder = replace(encoder, compared=compared)
    if scope.centred:
        encoder = replace(encoder, centred=tuple((k, *v) for k, v in scope.centred.items()))
    return Design(columns, add_offsets(scope, formula.offsets), encoder, sources), strata


@lru_cache(maxsize=2 * MAX_COLUMNS)
def _numeric(name: str, expression: str) -> Component:
    """Equal components are then one object, which `lay_out` finds in its cache at once."""
    return Component(name, "numeric", expression)


def read_strata(
    scope: Scope, formula: Formula
) -> tuple[Groups, tuple[Component, ...], tuple[tuple[int, ...], ...]]:
    """Return the strata, and the `Encoder`'s record of them."""
    parts = [read_groups(scope, expression) for expression in formula.strata]
    strata, cells = cross_groups(parts)
    components = tuple(
        Component(part.name, "factor", expression.text, levels=part.labels)
        for part, expression in zip(parts, formula.strata, strict=True)
    )
    return strata, components, cells


def _learn_spline(variable: Variable, tally: Tally) -> Component:
    if variable.role == "rcs":
        knots = variable.knots or rcs_knots(tally, variable.size)
        size = len(knots) - 1
    else:
        knots = _with_bounds(variable, _bs_knots(variable, tally))
        size = variable.size
    if len(knots) < (3 if variable.role == "rcs" else 2):
        raise DataError(
            f"{variable.expression.subject} has too few distinct values ({len(tally.values):,} "
            f"in {tally.size:,.0f} rows), or too many ties, to place the knots of {variable.name}. "
            "Use it as it is or in C(), or list the knots, as in rcs(x, [1, 2, 4])."
        )
    lower, upper = tally.quantiles([0.25, 0.75]).tolist()
    return Component(
        variable.name,
        "rcs" if variable.role == "rcs" else "bs",
        variable.expression.text,
        labels=tuple(str(number + 1) for number in range(size)),
        knots=knots,
        degree=variable.degree,
        quartiles=(lower, upper),
    )


def _bs_knots(variable: Variable, tally: Tally) -> tuple[float, ...]:
    if variable.knots is None:
        return bs_knots(tally, variable.size, variable.degree)
    least, most = tally.values[[0, -1]].tolist()
    if not least < variable.knots[0] <= variable.knots[-1] < most:
        raise DataError(
            f"{variable.expression.subject} runs from {least:g} to {most:g}, and the knots of "
            f"{variable.name} must lie between these."
        )
    return (least, *variable.knots, most)


def _with_bounds(variable: Variable, knots: tuple[float, ...]) -> tuple[float, ...]:
    if not knots:
        return knots
    lower, upper = variable.bounds
    lower, upper = knots[0] if lower is None else lower, knots[-1] if upper is None else upper
    if lower > knots[0] or upper < knots[-1]:
        raise DataError(
            f"{variable.expression.subject} runs from {knots[0]:g} to {knots[-1]:g}, past the "
            f"bounds of {variable.name}. Widen them, or leave them out."
        )
    return (lower, *knots[1:-1], upper)


def _learn_factor(
    scope: Scope, formula: Formula, variable: Variable, column: Column
) -> tuple[Component, NDArray[Any]]:
    expression = variable.expression
    # What one C(arm, ...) says holds wherever arm appears.
    requests = [v for v in formula.variables if v.role == "factor" and v.key == variable.key]
    references = {v.reference for v in requests} - {None}
    listings = {v.levels for v in requests} - {None}
    if len(references) > 1 or len(listings) > 1:
        raise FormulaError(f"C({expression.text}) is given different levels or references.")
    _check_level_count(scope, expression, column, asked_for=bool(requests))
    groups = read_groups(scope, expression, column, listed=next(iter(listings), None))
    levels = groups.labels
    if not requests:
        refuse_numbers_as_text(scope, expression, groups)
        if not column.declared and look_like_dates(levels):
            raise DataError(
                f"{expression.subject} holds dates as text, such as {levels[0]!r}. Subtract a date "
                f"to get days, as in I({expression.text} - '2020-01-01'), or write "
                f"C({expression.text}) if each date is a category."
            )
    if len(levels) == 1:
        raise DataError(
            f"{expression.subject} is {levels[0]!r} in every row used, so it has no effect to "
            "estimate. Take it out of the formula."
        )
    reference = find_reference(groups, next(iter(references), None))
    labels = tuple(map(str, levels))
    component = Component(variable.name, "factor", expression.text, labels, levels, reference)
    return component, groups.codes


def _check_level_count(
    scope: Scope, expression: Expression, column: Column, asked_for: bool
) -> None:
    """Refuse an identifier, before any work is spent on each of its values."""
    n_rows = len(column.values)
    most = MAX_LEVELS if asked_for else min(MAX_LEVELS, max(_FEW_LEVELS, n_rows * 9 // 10))
    if (n_rows if column.levels is None else len(column.levels)) <= most:
        return
    n_levels = len(pd.unique(column.values))
    if n_levels <= most:
        return
    fix = "If it identifies patients or sites, use strata() or cluster= instead."
    if column.levels and not asked_for:
        first = [str(level) for level in column.levels[:MAX_LEVELS]]
        if find_strays(first) is not None:
            scope.as_numbers(expression, column)  # Names the stray entries, if there are any.
            fix = f"It holds numbers as text: convert it with pd.to_numeric. {fix}"
    reason = (
        f"past the limit of {MAX_LEVELS:,} for a factor"
        if n_levels > MAX_LEVELS
        else f"nearly one for each of the {n_rows:,} rows"
    )
    raise DataError(f"{expression.subject} has {n_levels:,} levels, {reason}. {fix}")
