"""A formula and a table to the checked rows that a model or a test works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats
from survcpm.errors import DataError, DroppedRowsWarning, FormulaError, warn
from survcpm.inputs.columns import any_or_none
from survcpm.inputs.design import MAX_LEVELS, Design, build_design, read_strata
from survcpm.inputs.encoder import Encoder
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.formula import Formula, formula_columns, parse_formula
from survcpm.inputs.groups import (
    Groups,
    cross_groups,
    find_reference,
    put_first,
    read_groups,
    refuse_numbers_as_text,
)
from survcpm.inputs.left_side import check_informative, read_causes, read_outcome, unknown_outcomes
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.syntax import Expression, column_expression
from survcpm.inputs.tables import open_table

__all__ = [
    "Groups",
    "Sample",
    "formula_columns",
    "grouped_sample",
    "regression_sample",
]

_NO_LABELS = pd.RangeIndex(0)
_NO_COLUMNS = Encoder()


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows in use: those with a weight above 0 and no missing value, in the data's order.

    Attributes
    ----------
    weights
        All above 0, or None. It may be a view of the user's data.
    whole_weights
        Whether every weight is a whole number; True without weights.
    groups
        The groups of a `grouped_sample`.
    labels, dropped
        The labels of the rows in use, and of those left out for a missing value. They are
        positions unless the data are a pandas frame.
    n_zero_weight
        The number of rows left out for a weight of 0.
    causes
        With ``censored=``, the code of each row, that of censoring among them. `outcome.exact`
        then marks an event of any cause.
    random
        The clusters of a random intercept.
    """

    formula: str
    outcome: Outcome
    design: Design
    weights: Floats | None
    weights_name: str | None
    whole_weights: bool
    clusters: Groups | None
    strata: Groups | None
    groups: Groups | None
    labels: pd.Index
    dropped: pd.Index
    n_zero_weight: int
    causes: Groups | None = None
    random: Groups | None = None


def regression_sample(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    cluster: str | None = None,
    missing: str = "drop",
    censored: object = None,
) -> Sample:
    """Read a regression. With `censored`, every other code in Surv(time, cause) is a cause."""
    with np.errstate(all="ignore"):
        return _read(parse_formula(formula), data, weights, cluster, missing, censored, False)


def grouped_sample(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    cluster: str | None = None,
    missing: str = "drop",
    censored: object = None,
    nominal: bool = False,
) -> Sample:
    """Read an outcome by group: the combinations of the right side's variables that occur.

    If `nominal`, the outcome's levels need no order.
    """
    parsed = parse_formula(formula)
    if parsed.offsets or any(variable.size for variable in parsed.variables):
        raise FormulaError(
            f"The right side of {formula!r} names groups, so a spline or an offset has no meaning "
            "there. Use a regression, or group with a comparison such as I(age > 65)."
        )
    with np.errstate(all="ignore"):
        return _read(parsed, data, weights, cluster, missing, censored, True, nominal)


def _read(
    formula: Formula,
    data: Any,
    weights_name: str | None,
    cluster_name: str | None,
    missing: str,
    censored: object,
    grouped: bool,
    nominal: bool = False,
) -> Sample:
    if missing not in ("drop", "raise"):
        raise ValueError(f"missing must be 'drop' or 'raise', not {missing!r}.")
    if formula.random and (grouped or censored is not None):
        raise FormulaError(
            f"The random intercept in {formula.text!r} is offered only by cpm, aft and cox. "
            "Remove it, or use one of those."
        )
    scope, left = Scope(open_table(data)), formula.left
    weight, cluster = _named_column("weights", weights_name), _named_column("cluster", cluster_name)
    dropped, n_zero_weight = _choose_rows(scope, formula, weight, cluster, missing)

    weights = scope.floats(weight) if weight else None
    whole = weights is None or bool(np.all(weights == np.rint(weights)))
    causes = groups = strata = None
    if censored is None:
        outcome = read_outcome(scope, left, nominal)
    else:
        outcome, causes = read_causes(scope, left, censored)
    if grouped:
        design, groups = Design((), None, _NO_COLUMNS, {}), _read_grouping(scope, formula)
        strata = read_strata(scope, formula)[0] if formula.strata else None
    else:
        check_informative(outcome, left)
        design, strata = build_design(scope, formula, weights if whole else None)
    return Sample(
        formula.text,
        outcome,
        design,
        weights,
        weights_name,
        whole,
        read_groups(scope, cluster, identifiers=True) if cluster else None,
        strata,
        groups,
        scope.labels,
        dropped,
        n_zero_weight,
        causes,
        read_groups(scope, formula.random, identifiers=True) if formula.random else None,
    )


def _named_column(option: str, name: object) -> Expression | None:
    if name is None:
        return None
    if not isinstance(name, str):
        raise FormulaError(
            f"{option}= takes the name of a column, not {type(name).__name__}. "
            "Add the values to the data as a column."
        )
    return column_expression(name)


def _choose_rows(
    scope: Scope,
    formula: Formula,
    weight: Expression | None,
    cluster: Expression | None,
    missing: str,
) -> tuple[pd.Index, int]:
    """Narrow the scope to the rows to use; return the dropped labels and the zeros' count."""
    labels = scope.labels
    if len(labels) == 0:
        raise DataError("The data have no rows.")
    gaps = unknown_outcomes(scope, formula.left)
    for expression in (*formula.right, formula.random, weight, cluster):
        if expression and (flags := scope.evaluate(expression).missing) is not None:
            gaps.append((expression, flags))
    weightless = _zero_weights(scope, weight) if weight else None
    if not gaps and weightless is None:
        scope.keep(None)
        return _NO_LABELS, 0

    counted = np.ones(len(labels), dtype=bool) if weightless is None else ~weightless
    incomplete = np.zeros(len(labels), dtype=bool)
    for _, flags in gaps:
        incomplete |= flags & counted
    used = counted & ~incomplete
    report = _describe_gaps(scope, gaps, incomplete) if incomplete.any() else None
    if report and (missing == "raise" or not used.any()):
        fix = "or pass missing='drop' to leave them out" if used.any() else "as no row is complete"
        raise DataError(f"{report}. Fill them in, {fix}.")
    scope.keep(used)
    if report:
        warn(f"{report}. These rows are left out.", DroppedRowsWarning)
    return labels[incomplete], len(labels) - int(np.count_nonzero(counted))


def _zero_weights(scope: Scope, weight: Expression) -> Bools | None:
    column = scope.as_numbers(weight, scope.evaluate(weight))
    values = column.values if column.missing is None else np.where(column.missing, 1, column.values)
    if values.min() > 0:
        return None
    if (values < 0).any():
        raise DataError(
            f"{weight.subject} is negative in {scope.rows(values < 0)}. Weights must be 0 or more: "
            "correct or drop these rows."
        )
    if not values.any():
        raise DataError(f"{weight.subject} is 0 in every row. Some weights must be above 0.")
    return any_or_none(values == 0)


def _describe_gaps(scope: Scope, gaps: list[tuple[Expression, Bools]], incomplete: Bools) -> str:
    blamed: dict[str, Any] = {}
    for expression, flags in gaps:
        for name in expression.columns:
            own = scope.evaluate(column_expression(name)).missing
            if own is not None or expression.operation == "column":
                blamed[name] = blamed.get(name, False) | (flags if own is None else flags & own)
    counts = {name: np.count_nonzero(flags & incomplete) for name, flags in blamed.items()}
    listed = ", ".join(f"{name!r} in {count:,}" for name, count in counts.items() if count)
    return f"Values are missing in {scope.rows(incomplete)} of {len(incomplete):,}: {listed}"


def _read_grouping(scope: Scope, formula: Formula) -> Groups:
    parts: dict[str, Groups] = {}
    for variable in formula.variables:
        if variable.key not in parts or variable.role == "factor":
            found = read_groups(scope, variable.expression, listed=variable.levels)
            if variable.role == "plain":
                refuse_numbers_as_text(scope, variable.expression, found, only_strays=True)
            found = put_first(found, find_reference(found, variable.reference))
            parts[variable.key] = Groups(variable.name, found.codes, found.labels)
    if not parts:
        return Groups("group", np.zeros(len(scope.labels), dtype=np.intp), ("all",))
    groups = cross_groups(list(parts.values()))[0]
    if len(groups.labels) > max(MAX_LEVELS, len(groups.codes) * 9 // 10):
        raise DataError(
            f"{groups.name!r} makes {len(groups.labels):,} groups, nearly one for each of the "
            f"{len(groups.codes):,} rows and past the limit of {MAX_LEVELS:,}. Leave out an "
            "identifier. Group a measurement, as in I(age > 65), or use a regression."
        )
    return groups
