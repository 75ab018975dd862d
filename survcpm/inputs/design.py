"""The right side of a regression: learn its levels and knots, and build its columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.columns import Column
from survcpm.inputs.encoder import Component, Encoded, Encoder, Term, add_offsets, build_columns
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.formula import Formula
from survcpm.inputs.groups import Groups, cross_groups, find_reference, read_groups
from survcpm.inputs.layout import lay_out
from survcpm.inputs.messages import name_values
from survcpm.inputs.splines import Tally, bs_knots, rcs_knots
from survcpm.inputs.syntax import column_expression
from survcpm.inputs.texts import find_strays
from survcpm.inputs.variables import Variable

__all__ = ["Design", "Encoded", "Encoder", "Term", "build_design", "read_strata"]

MAX_LEVELS = 1_000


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
            components.append(Component(variable.name, "numeric", expression.text))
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
    return Design(columns, add_offsets(scope, formula.offsets), encoder, sources), strata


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
        knots = bs_knots(tally, variable.size, variable.degree)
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
    groups = read_groups(scope, expression, column, listed=next(iter(listings), None))
    levels = groups.labels
    if not requests and not column.declared:
        _refuse_numbers_as_text(scope, variable, groups)
    if len(levels) == 1:
        raise DataError(
            f"{expression.subject} is {levels[0]!r} in every row used, so it has no effect to "
            "estimate. Take it out of the formula."
        )
    if len(levels) > MAX_LEVELS:
        raise DataError(
            f"{expression.subject} has {len(levels):,} levels, past the limit of {MAX_LEVELS:,} "
            "for a factor. If it identifies patients or sites, use strata() or cluster= instead."
        )
    reference = find_reference(groups, next(iter(references), None))
    labels = tuple(map(str, levels))
    component = Component(variable.name, "factor", expression.text, labels, levels, reference)
    return component, groups.codes


def _refuse_numbers_as_text(scope: Scope, variable: Variable, groups: Groups) -> None:
    strays = find_strays(groups.labels)
    if strays is None:
        return
    subject, text = variable.expression.subject, variable.expression.text
    if not strays:
        raise DataError(
            f"{subject} holds numbers as text ({name_values(groups.labels)}). Convert it with "
            f"pd.to_numeric, or write C({text}) if they are categories."
        )
    raise DataError(
        f"{subject} looks like numbers, but holds {name_values([groups.labels[s] for s in strays])}"
        f" in {scope.rows(np.isin(groups.codes, strays))}. Correct these or set them to missing, "
        f"and convert it with pd.to_numeric; or write C({text}) if they are categories."
    )
