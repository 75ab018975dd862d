"""What a fit has learnt about its right side, and how that turns rows into columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.columns import Column
from survcpm.inputs.comparisons import find_levels
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.groups import Groups, cross_groups, distinct_values
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.splines import bs_basis, rcs_basis
from survcpm.inputs.syntax import Expression, column_expression, parse_expression
from survcpm.inputs.tables import open_table

MAX_CELLS = 1_000_000_000

# A column is a product of parts, each (position of a component, its level or basis function).
Recipe = tuple[tuple[int, int], ...]


class Component(NamedTuple):
    """One variable of the model, with what was learnt from the fitted rows.

    Attributes
    ----------
    expression
        The text that gives its values, without C(), rcs() or bs().
    labels
        The names of a factor's levels or of a spline's basis functions.
    reference
        The position of the reference in `levels`.
    """

    name: str
    kind: Literal["numeric", "factor", "rcs", "bs"]
    expression: str
    labels: tuple[str, ...] = ()
    levels: tuple[Any, ...] = ()
    reference: int = 0
    knots: tuple[float, ...] = ()
    degree: int = 3
    quartiles: tuple[float, float] | None = None

    def basis(self, x: Floats) -> list[Floats]:
        """Return the columns of a number or a spline."""
        if self.kind == "rcs":
            return rcs_basis(x, self.knots)
        return bs_basis(x, self.knots, self.degree) if self.kind == "bs" else [x]


@dataclass(frozen=True)
class Term:
    """One term of the formula.

    Attributes
    ----------
    columns
        The positions of its coefficients.
    variables
        The data columns that it reads.
    factors
        The names of its components; more than one makes an interaction.
    nonlinear
        Those of `columns` without which the term is linear in its restricted cubic splines.
        A B-spline basis has no such subset.
    quartiles, quartile_contrast
        For a spline's main effect: the quartiles of its argument, and the basis at the upper
        minus the basis at the lower.
    """

    name: str
    columns: tuple[int, ...]
    variables: tuple[str, ...]
    factors: tuple[str, ...]
    kind: Literal["numeric", "factor", "spline", "interaction"]
    nonlinear: tuple[int, ...] = ()
    quartiles: tuple[float, float] | None = None
    quartile_contrast: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Encoded:
    """New rows as the model sees them. The columns may be views of the user's data."""

    columns: tuple[Floats, ...]
    offset: Floats | None
    strata: Ints | None
    n_rows: int


@dataclass(frozen=True)
class Encoder:
    """The recipe for a model's columns: plain data, with no rows.

    Attributes
    ----------
    names
        The names of the coefficients.
    variables
        The data columns that `encode` needs.
    recipes
        How each coefficient's column is made from `components`.
    strata, strata_cells
        The stratifying variables and, if several, each stratum as positions in their levels.
    compared
        Name, levels and orderedness of each column that an expression compares with text.
    centred
        The text, mean and divisor of each call such as ``scale(age)``.
    """

    names: tuple[str, ...] = ()
    terms: tuple[Term, ...] = ()
    variables: tuple[str, ...] = ()
    components: tuple[Component, ...] = ()
    recipes: tuple[Recipe, ...] = ()
    offsets: tuple[str, ...] = ()
    strata: tuple[Component, ...] = ()
    strata_cells: tuple[tuple[int, ...], ...] = ()
    compared: tuple[tuple[str, tuple[Any, ...], bool], ...] = ()
    centred: tuple[tuple[str, float, float], ...] = ()

    @property
    def levels(self) -> dict[str, tuple[Any, ...]]:
        """The levels of each factor, the reference among them."""
        return {c.name: c.levels for c in self.components if c.kind == "factor"}

    @property
    def references(self) -> dict[str, object]:
        """The reference level of each factor."""
        return {c.name: c.levels[c.reference] for c in self.components if c.kind == "factor"}

    def in_spline(self, column: int) -> bool:
        """Whether a coefficient is that of a basis function, which means nothing alone."""
        return any(self.components[place].knots for place, _ in self.recipes[column])

    def encode(self, newdata: Any) -> Encoded:
        """Encode new rows: a table, or a dict of arrays or single values."""
        with np.errstate(all="ignore"):
            offsets = [parse_expression(text) for text in self.offsets]
            needed = [parse_expression(c.expression) for c in (*self.components, *self.strata)]
            scope = self._open(newdata, [*needed, *offsets])
            columns = self._columns(scope, self.recipes)
            strata = self._strata(scope) if self.strata else None
            return Encoded(columns, add_offsets(scope, offsets), strata, len(scope.labels))

    def encode_terms(self, newdata: Any, terms: Iterable[Term]) -> dict[int, Floats]:
        """Encode only these terms, from only their variables, by position of the coefficient."""
        positions = [position for term in terms for position in term.columns]
        recipes = [self.recipes[position] for position in positions]
        used = sorted({place for recipe in recipes for place, _ in recipe})
        with np.errstate(all="ignore"):
            needed = [parse_expression(self.components[place].expression) for place in used]
            columns = self._columns(self._open(newdata, needed), recipes)
        return dict(zip(positions, columns, strict=True))

    def _open(self, newdata: Any, expressions: list[Expression]) -> Scope:
        scope = Scope(open_table(newdata), fitting=False)
        scope.centred = {text: (mean, spread) for text, mean, spread in self.centred}
        names = dict.fromkeys(name for part in expressions for name in part.columns)
        if absent := [name for name in names if name not in scope.table.positions]:
            raise FormulaError(
                f"The new data lack {name_values(absent)}, which the model needs."
                f"{suggest(absent[0], scope.table.positions.keys() - names)}"
            )
        for name, levels, ordered in self.compared:
            if name in names:
                source = column_expression(name)
                codes = _match_levels(scope, source, levels)
                missing = scope.evaluate(source).missing
                scope.supply(source, Column(codes, missing, levels, True, ordered))
        for expression in expressions:
            if (missing := scope.evaluate(expression).missing) is not None:
                raise DataError(
                    f"{expression.subject} is missing in {scope.rows(missing)} of the new data. "
                    "Fill in or drop these rows."
                )
        scope.keep(None)
        return scope

    def _columns(self, scope: Scope, recipes: Sequence[Recipe]) -> tuple[Floats, ...]:
        values: dict[int, Any] = {}
        for place in sorted({place for recipe in recipes for place, _ in recipe}):
            component = self.components[place]
            expression = parse_expression(component.expression)
            if component.kind == "factor":
                values[place] = _match_levels(scope, expression, component.levels)
            else:
                values[place] = scope.floats(expression)
        return build_columns(scope, self.components, recipes, values)

    def _strata(self, scope: Scope) -> Ints:
        parts = [
            Groups(c.name, _match_levels(scope, parse_expression(c.expression), c.levels), c.levels)
            for c in self.strata
        ]
        found, cells = cross_groups(parts)
        if len(parts) == 1:
            return found.codes
        fitted = {cell: code for code, cell in enumerate(self.strata_cells)}
        codes = np.array([fitted.get(cell, -1) for cell in cells], dtype=np.intp)[found.codes]
        if (codes < 0).any():
            raise DataError(
                f"The fit has no stratum {found.labels[found.codes[codes.argmin()]]!r}. Correct or "
                f"drop the {scope.rows(codes < 0)} of the new data whose stratum was not fitted."
            )
        return codes


def _match_levels(scope: Scope, expression: Expression, levels: Sequence[object]) -> Ints:
    """Code new rows by the fitted levels, with -1 where missing."""
    column = scope.evaluate(expression)
    present = np.arange(len(column.values))
    if column.missing is not None:
        present = present[~column.missing]
        column = column.take(present)
    own_codes, own_levels = distinct_values(column)
    places = np.array(find_levels(levels, own_levels), dtype=np.intp)
    codes = np.full(len(scope.labels), -1, dtype=np.intp)
    codes[present] = places[own_codes]
    if (places < 0).any():
        unseen = [own_levels[place] for place in np.flatnonzero(places < 0)]
        flagged = np.zeros(len(codes), dtype=bool)
        flagged[present] = places[own_codes] < 0
        raise DataError(
            f"{expression.subject} holds {name_values(unseen)} in {scope.rows(flagged)} of the new "
            f"data, which the fit did not see. Use one of its levels: {name_values(levels, 12)}."
        )
    return codes


def add_offsets(scope: Scope, offsets: Sequence[Expression]) -> Floats | None:
    """Sum the offset terms in the rows in use."""
    total = None
    for offset in offsets:
        total = scope.floats(offset) if total is None else total + scope.floats(offset)
    return total


def build_columns(
    scope: Scope, components: Sequence[Component], recipes: Sequence[Recipe], values: dict[int, Any]
) -> tuple[Floats, ...]:
    """Follow the recipes. `values` holds each component's numbers, or a factor's codes."""
    n_built = sum(len(r) > 1 or components[r[0][0]].kind != "numeric" for r in recipes)
    if n_built * len(scope.labels) > MAX_CELLS:
        raise DataError(
            f"Factors, splines and interactions would fill {n_built:,} columns of "
            f"{len(scope.labels):,} rows, past the limit of {MAX_CELLS:,} values. Use fewer terms "
            "or levels, or move a factor into strata()."
        )
    bases: dict[int, list[Floats]] = {}
    columns = []
    for recipe in recipes:
        product: Any = None
        for place, index in recipe:
            component = components[place]
            if component.kind == "numeric":
                part = values[place]
            elif component.kind == "factor":
                part = values[place] == index
            else:
                if place not in bases:
                    bases[place] = component.basis(values[place])
                part = bases[place][index]
            product = part if product is None else product * part
        if product.dtype.kind == "b":
            product = product.astype(np.float64)
        elif (len(recipe) > 1 or component.knots) and not np.isfinite(product).all():
            name = ":".join(components[place].name for place, _ in recipe)
            raise DataError(
                f"The term {name} overflows in {scope.rows(~np.isfinite(product))}. "
                "Rescale its variables."
            )
        columns.append(product)
    return tuple(columns)
