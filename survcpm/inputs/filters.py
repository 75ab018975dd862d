"""Conditions that choose rows, such as a trial's population."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.syntax import check_computable, parse_expression
from survcpm.inputs.tables import open_table


def filter_columns(expression: str) -> tuple[str, ...]:
    """List the columns that a row filter reads."""
    return check_computable(parse_expression(expression)).columns


def select_rows(expression: str, data: Any) -> Bools:
    """Flag the rows in which a condition such as ``ITTFL == "Y"`` holds. Unknown is False."""
    condition = check_computable(parse_expression(expression))
    if not condition.columns:
        raise FormulaError(f"The condition {expression!r} names no column.")
    with np.errstate(all="ignore"):
        scope = Scope(open_table(data))
        truth = scope.truth(condition)
        scope.keep(None)
    return truth.values.copy() if truth.missing is None else truth.values & ~truth.missing


def rows_where(table: pd.DataFrame, conditions: Iterable[str]) -> pd.DataFrame:
    """The rows that meet every condition. To leave none is an error."""
    chosen = np.ones(len(table), dtype=bool)
    for condition in conditions:
        chosen &= select_rows(condition, table)
        if not chosen.any():
            raise DataError(f"No row is left after the condition {condition!r}.")
    return table if chosen.all() else table[chosen]


def with_quoting_hint(error: FormulaError, conditions: Iterable[str]) -> FormulaError:
    """A shell takes the inner quotes out of "ITTFL == "Y"", which leaves Y as a column's name."""
    for condition in conditions:
        for found in re.finditer(r"([\w.]+)\s*([=!]=)\s*([^\W\d][\w.]*)", condition):
            if f"no column {found[3]!r}" in str(error):
                quoted = f"\"{found[1]} {found[2]} '{found[3]}'\""
                return FormulaError(f"{error} If {found[3]} is a value, quote it: {quoted}.")
    return error
