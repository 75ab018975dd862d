"""Evaluate expressions on a table, keeping track of missing values and of the rows in use."""

from functools import reduce

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import DataError
from survcpm.inputs.columns import Column, any_or_none, either
from survcpm.inputs.comparisons import compare, compare_levels
from survcpm.inputs.functions import CENTRING, CHOOSING, DOMAINS, OPERATIONS
from survcpm.inputs.messages import name_rows, name_values
from survcpm.inputs.syntax import COMPARISONS, Expression
from survcpm.inputs.tables import Table
from survcpm.inputs.texts import to_dates, to_numbers


class Scope:
    """The expressions of one call on one table. Use it under ``np.errstate(all="ignore")``.

    First `evaluate` each expression on all rows, to learn which are missing. Then `keep` the
    rows to use, and read them with `kept` and `floats`.

    Attributes
    ----------
    labels
        The labels of the rows in use.
    compared
        The text columns that were compared with a value, by name.
    centred
        The mean and the divisor of each call such as ``scale(age)``, by its text.
    """

    def __init__(self, table: Table, fitting: bool = True) -> None:
        self.table = table
        self.fitting = fitting
        self.labels: pd.Index = table.labels
        self.compared: dict[str, Column] = {}
        self.centred: dict[str, tuple[float, float]] = {}
        self._rows: Ints | None = None
        self._columns: dict[str, Column] = {}
        self._undefined: list[tuple[Expression, Bools]] = []

    def keep(self, flags: Bools | None) -> None:
        """Use only the flagged rows, or all. An undefined value in one of them is refused."""
        for expression, undefined in self._undefined:
            used = undefined if flags is None else undefined & flags
            if used.any():
                operation = expression.value or expression.operation
                raise DataError(
                    f"{expression.subject} has no finite value in {self.rows(used)}. "
                    f"{DOMAINS.get(operation, 'The result must be a finite number')}: correct "
                    "or drop these rows, or change the expression."
                )
        if flags is not None:
            self._rows = np.flatnonzero(flags)
            self.labels = self.labels[self._rows]

    def rows(self, flagged: Bools) -> str:
        """Name the flagged ones among the rows in use."""
        return name_rows(self.labels, flagged)

    def kept(self, expression: Expression) -> Column:
        """Return the values in the rows in use."""
        column = self.evaluate(expression)
        return column if self._rows is None else column.take(self._rows)

    def floats(self, expression: Expression, column: Column | None = None) -> Floats:
        """Return finite numbers for the rows in use; `column` is its `kept`, if at hand."""
        column = self.as_numbers(expression, column or self.kept(expression))
        values = np.ascontiguousarray(column.values, dtype=np.float64)
        if not column.finite and not np.isfinite(values).all():
            raise DataError(
                f"{expression.subject} is infinite in {self.rows(np.isinf(values))}. "
                "Correct these values, or set them to missing."
            )
        return values

    def as_numbers(self, expression: Expression, column: Column) -> Column:
        """Refuse dates, and text that is not a number."""
        if column.levels is None:
            if column.values.dtype.kind == "M":
                raise DataError(
                    f"{expression.subject} holds dates, where a number is needed. Subtract "
                    "another date to get days, as in Surv(end - start, event) or I(end - start)."
                )
            return column
        values = np.append(to_numbers(column.levels), np.nan)[column.values]
        self.refuse_unread(
            expression,
            column,
            np.isnan(values),
            "a number",
            "Correct these entries or set them to missing. Decimals take a point, and an outcome "
            "with limits such as '<0.5' goes in Assay().",
        )
        return Column(values, column.missing, finite=False)

    def refuse_unread(
        self, expression: Expression, column: Column, unread: Bools, wanted: str, fix: str
    ) -> None:
        """Refuse the flagged entries of a text column, unless they are missing."""
        unread = unread & (column.values >= 0)
        if column.levels is not None and unread.any():
            entries = [column.levels[code] for code in pd.unique(column.values[unread])[:6]]
            raise DataError(
                f"{expression.subject} is not {wanted} in {self.rows(unread)}: "
                f"{name_values(entries)}. {fix}"
            )

    def supply(self, expression: Expression, column: Column) -> None:
        """Stand `column` in for an expression."""
        self._columns[expression.text] = column

    def evaluate(self, expression: Expression) -> Column:
        """Return the values in all rows."""
        column = self._columns.get(expression.text)
        if column is None:
            column = self._columns[expression.text] = self._compute(expression)
        return column

    def truth(self, expression: Expression) -> Column:
        """Evaluate a condition: booleans, or 0 and 1."""
        column = self.evaluate(expression)
        if column.values.dtype.kind == "b":
            return column
        if column.levels is None and column.values.dtype.kind != "M":
            valid = either((column.values == 0) | (column.values == 1), column.missing)
            if np.all(valid):
                return Column(column.values == 1, column.missing)
        raise DataError(
            f"{expression.subject} is used as a condition, but is not true/false or 0/1. "
            f"Compare it with a value, as in {expression.text} == ..."
        )

    def _compute(self, expression: Expression) -> Column:
        operation, parts = expression.operation, expression.arguments
        if operation == "column":
            return self.table.column(expression.value)
        if operation == "constant":
            value, shape = expression.value, len(self.table.labels)
            if isinstance(value, str):
                return Column(np.broadcast_to(0, shape), levels=[value])
            return Column(np.broadcast_to(value, shape), finite=bool(np.isfinite(value)))
        if operation in COMPARISONS:
            return self._compare(expression)
        if operation == "not":
            inner = self.truth(parts[0])
            return Column(~inner.values, inner.missing)
        if operation in ("and", "or"):
            decisive = operation == "or"
            return reduce(lambda a, b: _join(a, b, decisive), map(self.truth, parts))
        if expression.value == "I":
            return self.evaluate(parts[0])
        if expression.calls(*CENTRING):
            return self._centre(expression)
        if expression.calls(*CHOOSING):
            return self._choose(expression)
        return self._calculate(expression)

    def _numbers(self, expression: Expression) -> Column:
        return self.as_numbers(expression, self.evaluate(expression))

    def _centre(self, call: Expression) -> Column:
        """As in R, the mean and SD are those of every row that has a value, in use or not."""
        column = self._numbers(call.arguments[0])
        values = np.asarray(column.values, np.float64)
        if call.text not in self.centred:
            known = values if column.missing is None else values[~column.missing]
            known, lost = known[np.isfinite(known)], CENTRING[call.value]
            varies = len(known) > 1 and known.min() < known.max()
            spread = float(known.std(ddof=lost)) if varies and lost is not None else 1.0
            self.centred[call.text] = float(known.mean()) if len(known) else 0.0, spread
        mean, spread = self.centred[call.text]
        return Column((values - mean) / spread, column.missing, finite=False)

    def _choose(self, call: Expression) -> Column:
        """A branch may be missing or undefined in the rows that take the other."""
        test, branches = self.truth(call.arguments[0]), []
        missing = test.missing
        for part, taken in zip(call.arguments[1:], (test.values, ~test.values), strict=True):
            own = Scope(self.table, self.fitting)
            own.compared, own.centred = self.compared, self.centred
            own._columns = {k: v for k, v in self._columns.items() if v.levels is not None}
            column = own._numbers(part)
            self._undefined += [(inner, flags & taken) for inner, flags in own._undefined]
            missing = either(missing, None if column.missing is None else column.missing & taken)
            branches.append(np.asarray(column.values, np.float64))
        missing = None if missing is None else any_or_none(missing)
        return Column(np.where(test.values, branches[0], branches[1]), missing, finite=False)

    def _calculate(self, expression: Expression) -> Column:
        parts = expression.arguments
        columns = [self.evaluate(part) for part in parts]
        missing = reduce(either, [column.missing for column in columns])
        if expression.operation == "-" and all(map(_may_be_dates, columns)):
            end, start = map(self._as_dates, parts, columns)
            return Column((end.values - start.values) / np.timedelta64(1, "D"), missing)
        numbers = [np.asarray(c.values, np.float64) for c in map(self.as_numbers, parts, columns)]
        values = OPERATIONS[expression.value or expression.operation](*numbers)
        if np.isfinite(np.add.reduce(values)):
            return Column(values, missing)
        # An infinity that came in may go out, as the open bound of an interval does.
        came_in = reduce(np.logical_or, map(np.isinf, numbers))
        undefined = np.isnan(values) | (np.isinf(values) & ~came_in)
        self._undefined.append((expression, undefined if missing is None else undefined & ~missing))
        return Column(values, missing, finite=False)

    def _as_dates(self, expression: Expression, column: Column) -> Column:
        if column.levels is None:
            return column
        dates = np.append(to_dates(column.levels), np.datetime64("NaT", "us"))[column.values]
        self.refuse_unread(
            expression,
            column,
            np.isnat(dates),
            "a number or a date of the form 2024-01-31",
            "Other forms may be day-first or month-first: convert the column with "
            "pd.to_datetime(..., format=...).",
        )
        return Column(dates, column.missing)

    def _compare(self, expression: Expression) -> Column:
        sign, (left, right) = expression.operation, expression.arguments
        if left.operation == "constant" and right.operation not in ("constant", "list"):
            sign, left, right = sign.translate(str.maketrans("<>", "><")), right, left
        column = self.evaluate(left)
        if right.operation not in ("constant", "list"):
            return self._compare_columns(sign, left, right)
        targets = right.value if right.operation == "list" else (right.value,)
        sign = {"in": "==", "not in": "!="}.get(sign, sign)
        has_text = any(isinstance(target, str) for target in targets)
        if column.levels is not None and (has_text or sign in ("==", "!=")):
            if left.operation == "column" and has_text and (column.ordered or sign in ("==", "!=")):
                self.compared[left.value] = column
            holds = compare_levels(sign, left, column, targets, self.fitting)
            return Column(np.append(holds, False)[column.values], column.missing)
        if column.values.dtype.kind == "M":
            values, wanted = column.values, to_dates(targets)
            if np.isnat(wanted).any():
                raise DataError(
                    f"{left.subject} holds dates: compare it with one like '2024-01-31'."
                )
        else:
            values = self.as_numbers(left, column).values
            wanted = to_numbers(targets) if has_text else np.array(targets)
            all_missing = column.missing is not None and column.missing.all()
            if np.isnan(wanted).any() and not all_missing:
                raise DataError(
                    f"{left.subject} holds {name_values(np.unique(values).tolist())}, not text, "
                    f"so it is never {name_values(targets)}. Compare it with one of its values."
                )
        results = [compare(sign, values, target) for target in wanted]
        return Column(
            reduce(np.logical_and if sign == "!=" else np.logical_or, results), column.missing
        )

    def _compare_columns(self, sign: str, left: Expression, right: Expression) -> Column:
        first, second = self.evaluate(left), self.evaluate(right)
        missing = either(first.missing, second.missing)
        if first.levels is not None and second.levels is not None and sign in ("==", "!="):
            equal = first.to_array() == second.to_array()
            return Column(equal if sign == "==" else ~equal, missing)
        dated = _may_be_dates(first) and _may_be_dates(second)
        convert = self._as_dates if dated else self.as_numbers
        values = compare(sign, convert(left, first).values, convert(right, second).values)
        return Column(values, missing)


def _may_be_dates(column: Column) -> bool:
    if column.levels is None:
        return column.values.dtype.kind == "M"
    return bool(np.isnan(to_numbers(column.levels[:20])).all())


def _join(first: Column, second: Column, decisive: bool) -> Column:
    """Three-valued logic, as in R and SQL: False and unknown is False, True or unknown is True."""
    decided = np.zeros(len(first.values), dtype=bool)
    for column in (first, second):
        settles = column.values == decisive
        decided |= settles if column.missing is None else settles & ~column.missing
    unknown = either(first.missing, second.missing)
    return Column(decided == decisive, None if unknown is None else any_or_none(unknown & ~decided))
