"""An outcome in which clinical events override a measurement."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.syntax import check_computable, column_expression, parse_expression
from survcpm.inputs.tables import open_table
from survcpm.inputs.timeline import rank_values


def with_overrides(
    data: Any, value: str, overrides: Mapping[str, str], *, worse: str
) -> "pd.Series[Any]":
    """Rank a measurement together with events that are worse than any value of it.

    Parameters
    ----------
    value
        The column of measurements. It may be missing where an override holds.
    overrides
        A label and a condition for each event, from bad to worst, such as
        ``{"dialysis": "on_dialysis", "death": "status == 'Dead'"}``. The worst that holds counts.
    worse : {"low", "high"}
        Which end of the measurement is bad. The events go beyond that end.

    Returns
    -------
    Series
        An ordered categorical, for the left side of a formula. It is missing where the
        measurement is needed but missing, or where a condition that would count is unknown.
    """
    if worse not in ("low", "high"):
        raise ValueError(f"worse={worse!r} is not 'low' or 'high'.")
    if not all(isinstance(label, str) for label in overrides):
        raise DataError("The overrides' labels must be texts, such as 'death'.")
    with np.errstate(all="ignore"):
        scope, expression = Scope(open_table(data)), column_expression(value)
        index = scope.labels
        column = scope.as_numbers(expression, scope.evaluate(expression))
        measured = np.ones(len(index), dtype=bool) if column.missing is None else ~column.missing
        severity = np.zeros(len(index), dtype=np.intp)  # 0 for no override, and -1 for unknown.
        for place, condition in enumerate(overrides.values(), 1):
            truth = scope.truth(check_computable(parse_expression(condition)))
            severity[truth.values] = place
            if truth.missing is not None:
                severity[truth.missing] = -1
        measured &= severity == 0
        scope.keep(measured)
        values = scope.floats(expression, column.take(np.flatnonzero(measured)))
    codes, distinct = np.full(len(index), -1), []
    if len(values):
        order, ranks, found, _ = rank_values(values)
        codes[np.flatnonzero(measured)[order]] = ranks + len(overrides) * (worse == "low")
        distinct = found.tolist()
    if worse == "low":
        levels, beyond = [*reversed(list(overrides)), *distinct], len(overrides) - severity
    else:
        levels, beyond = [*distinct, *overrides], len(distinct) - 1 + severity
    codes = np.where(severity > 0, beyond, codes)
    outcome = pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object), ordered=True)
    return pd.Series(outcome, index, name=value)
