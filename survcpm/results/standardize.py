"""Covariate-adjusted curves: every fitted row is given each value of one column in turn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError, FormulaError
from survcpm.inference.averaged_curves import AveragedCurves
from survcpm.inputs.messages import name_values, suggest
from survcpm.results.fitted import Fitted

MAX_VALUES = 50


def standardized_curves(
    fitted: Fitted, column: str, values: Sequence[Any] | None
) -> tuple[AveragedCurves, list[Any]]:
    data = fitted.data()
    levels = chosen_levels(fitted, data, column, values)
    n = fitted.description.nobs
    settings = (
        fitted.curves(data | {column: repeated(level, n)}, marginal=True) for level in levels
    )
    return AveragedCurves(fitted.estimate, settings), levels


def chosen_levels(
    fitted: Fitted, data: dict[str, Any], column: str, values: Sequence[Any] | None
) -> list[Any]:
    if not isinstance(column, str) or column not in data:
        raise FormulaError(
            f"{column!r} is not on the right side of the formula.{suggest(str(column), data)} "
            f"Its columns are: {name_values(list(data), 12) or 'none'}."
        )
    levels = fitted.values_of(column) if values is None else pd.unique(pd.Series(values)).tolist()
    if not 0 < len(levels) <= MAX_VALUES:
        raise DataError(
            f"Column {column!r} has {len(levels):,} values to standardize at, and the limit is "
            f"{MAX_VALUES}. Choose some, as in standardize({column!r}, values=[...])."
        )
    return levels


def repeated(value: Any, count: int) -> Any:
    if isinstance(value, str):
        return pd.Categorical.from_codes(np.zeros(count, dtype=np.int8), pd.Index([value]))
    return np.full(count, value)
