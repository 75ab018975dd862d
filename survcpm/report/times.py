"""The unit that a trial's times are in, and their conversion to the report's."""

from typing import Any

import pandas as pd

from survcpm.errors import DataError, warn
from survcpm.inputs.messages import name_rows, name_values
from survcpm.inputs.syntax import Expression, parse_expression
from survcpm.inputs.texts import fold
from survcpm.report.options import Options
from survcpm.report.source import labels_in
from survcpm.report.units import DAYS_IN, named_unit, unit_in_name

_LONGEST_LIFE = 125 * DAYS_IN["years"]


def in_unit(
    times: Any, rows: pd.DataFrame, time: str, options: Options, remarks: list[str]
) -> tuple[str | None, Any]:
    """The report's unit, and the times in it."""
    wanted, told = (named_unit(unit or "") for unit in (options.unit, options.time_unit))
    expression = parse_expression(time)
    stated = _stated_unit(rows, expression)
    if told and stated in DAYS_IN and told != stated:
        raise DataError(f"--time-unit is {told}, but the data give {options.time} in {stated}.")
    own = told or stated or (unit_in_name(expression.name) if not expression.arguments else None)
    if wanted is None or wanted == own:
        return own, times
    if own in DAYS_IN:
        remarks.append(
            f"Times were converted from {own} to {wanted}; a year is 365.25 days and a month is "
            "a twelfth of that."
        )
        return wanted, times * DAYS_IN[own] / DAYS_IN[wanted]
    if own is not None or times.max() * DAYS_IN[wanted] > _LONGEST_LIFE:
        raise DataError(
            f"{options.time} runs to {times.max():g}, and its unit is {own or 'not stated'}, so it "
            f"cannot be shown in {wanted}. Say what it is in, as in --time-unit days."
        )
    remarks.append(f"The data state no unit, so times were taken to be in {wanted} already.")
    warn(f"{remarks[-1]} To convert them, give --time-unit.", UserWarning)
    return wanted, times


def _stated_unit(rows: pd.DataFrame, time: Expression) -> str | None:
    """The unit that the data give the time: AVALU's, or days for dates and durations."""
    if "aval" in map(fold, time.columns):
        found = {named_unit(str(u)) or str(u).strip().lower(): u for u in labels_in(rows, "AVALU")}
        if len(found) > 1:
            units = rows["AVALU"].astype(object)
            rare = units.value_counts().index[-1]
            raise DataError(
                f"Column 'AVALU' mixes the units {name_values(list(found.values()))}: {rare!r} is "
                f"in {name_rows(rows.index, units.isin([rare]).to_numpy())}. Convert AVAL to one "
                "unit."
            )
        return next(iter(found), None) if time.operation == "column" else None
    dated = all(
        rows[name].dtype.kind in "mMO"
        and pd.to_numeric(rows[name].astype(str), "coerce").isna().all()
        for name in time.columns
    )
    return "days" if dated and _only_adds(time) else None


def _only_adds(expression: Expression) -> bool:
    if expression.operation in ("+", "-"):
        return all(map(_only_adds, expression.arguments))
    return expression.operation in ("column", "constant")
