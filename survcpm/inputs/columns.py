"""One column of any array library, as a NumPy array with its missing rows marked."""

import datetime
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from survcpm.arrays import Bools, Ints
from survcpm.errors import DataError
from survcpm.kernels import scans


@dataclass(slots=True, eq=False)
class Column:
    """The values of a column or an expression. They may be a view of the user's data.

    Attributes
    ----------
    values
        Booleans, integers, float64 (durations are days) or datetime64; with `levels`, positions
        in it. Arbitrary where `missing`, but always a valid position or -1.
    missing
        None when no row is missing.
    levels
        The distinct values of a text or categorical column.
    declared
        Whether `levels` is the list of a categorical, whose order is the user's choice.
    ordered
        Whether that order is a ranking.
    finite
        True when the values that are not missing are known to be finite.
    verbatim
        Whether each level stands as it is, even if it is blank or looks like another.
    """

    values: NDArray[Any]
    missing: Bools | None = None
    levels: Sequence[Any] | None = None
    declared: bool = False
    ordered: bool = False
    finite: bool = True
    verbatim: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Column":
        """Return the given rows, as a copy."""
        missing = None if self.missing is None else any_or_none(self.missing[rows])
        return replace(self, values=self.values[rows], missing=missing)

    def to_array(self) -> NDArray[Any]:
        """Return a copy that `read_column` reads back as the same values."""
        if self.levels is not None:
            return np.fromiter([*self.levels, None], dtype=object)[self.values]
        if self.missing is None:
            return self.values.copy()
        blank = np.datetime64("NaT", "s") if self.values.dtype.kind == "M" else np.nan
        return np.where(self.missing, blank, self.values)


def any_or_none(flags: Bools) -> Bools | None:
    """Return the flags, or None if none is set."""
    return flags if np.count_nonzero(flags) else None


def either(first: Bools | None, second: Bools | None) -> Bools | None:
    """Join two sets of flags, where None stands for no flag set."""
    if first is None or second is None:
        return second if first is None else first
    return first | second


def read_column(source: Any, name: str) -> Column:
    """Read a NumPy, pandas, polars or Arrow array, or a list."""
    if type(source) is np.ndarray:
        return _from_numpy(source, name)
    if isinstance(source, Column):
        return source
    if isinstance(source, pd.Series | pd.Index):
        source = source.array
    if isinstance(source, pd.api.extensions.ExtensionArray):
        return _from_pandas(source, name)
    library = type(source).__module__.partition(".")[0]
    if library == "polars":
        return _from_polars(source, name)
    if library == "pyarrow":
        return _from_arrow(source, name)
    if isinstance(source, np.ma.MaskedArray):
        source = source.tolist()
    if hasattr(source, "__array__"):
        return _from_numpy(np.asarray(source), name)
    # np.asarray would turn the numbers and NaN of a mixed list into text.
    return _from_objects(np.fromiter(source, dtype=object), name)


def verbatim_factor(source: Any, name: str) -> Column:
    """Read each distinct value as a level, as pandas does: numbers and blank text too."""
    coded = pd.Categorical(source)
    levels = [_label(level, name) for level in coded.categories.tolist()]
    missing = any_or_none(coded.codes < 0)
    return Column(coded.codes, missing, levels, True, bool(coded.ordered), verbatim=True)


def _from_numpy(values: NDArray[Any], name: str) -> Column:
    if values.ndim != 1:
        raise DataError(
            f"Column {name!r} has shape {values.shape}. Give each variable as one flat column."
        )
    kind = values.dtype.kind
    if kind == "f":
        values = np.ascontiguousarray(values, dtype=np.float64)
        if scans.all_finite(values):
            return Column(values)
        return Column(values, any_or_none(np.isnan(values)), finite=False)
    if kind in "iub":
        return Column(values if values.dtype.isnative else values.astype(np.int64))
    if kind == "m":
        if np.datetime_data(values.dtype)[0] in ("M", "Y"):
            raise DataError(
                f"Column {name!r} is a duration in months or years, which have no fixed number of "
                "days. Convert it to plain numbers."
            )
        return _from_numpy(values / np.timedelta64(1, "D"), name)
    if kind == "M":
        return Column(values, any_or_none(np.isnat(values)))
    return _from_objects(values.astype(object, copy=False), name)


def _from_pandas(array: Any, name: str) -> Column:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = [_label(level, name) for level in dtype.categories.tolist()]
        return _from_codes(array.codes, levels, declared=True, ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__(), name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _from_numpy(np.asarray(array.tz_convert(None)), name)
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
        values = array.to_numpy(dtype=dtype.numpy_dtype, na_value=0)
        return Column(values, any_or_none(array.isna()))
    if isinstance(array, pd.arrays.FloatingArray):
        return _from_numpy(array.to_numpy(dtype=np.float64, na_value=np.nan), name)
    return _from_numpy(np.asarray(array), name)


def _from_arrow(array: Any, name: str) -> Column:
    from pyarrow import types  # type: ignore[import-untyped, unused-ignore]

    kind = array.type
    if types.is_dictionary(kind):
        codes, levels = _split_dictionary(array)
        return _from_codes(codes, [_label(level, name) for level in levels], True, kind.ordered)
    if types.is_string(kind) or types.is_large_string(kind):
        return _from_codes(*_split_dictionary(array.dictionary_encode()))
    if array.null_count and (types.is_integer(kind) or types.is_boolean(kind)):
        filled = array.fill_null(False if types.is_boolean(kind) else 0)
        return Column(_arrow_to_numpy(filled), _arrow_to_numpy(array.is_null()))
    return _from_numpy(_arrow_to_numpy(array), name)


def _arrow_to_numpy(array: Any) -> NDArray[Any]:
    return array.to_numpy(zero_copy_only=False)


def _split_dictionary(array: Any) -> tuple[NDArray[Any], list[Any]]:
    coded = array.combine_chunks() if hasattr(array, "chunks") else array
    indices = coded.indices.cast("int64").fill_null(-1) if coded.null_count else coded.indices
    return _arrow_to_numpy(indices), coded.dictionary.to_pylist()


def _from_polars(series: Any, name: str) -> Column:
    kind = series.dtype
    if kind.is_float() or (kind.is_integer() and not series.null_count()):
        return _from_numpy(series.to_numpy(), name)
    import polars as pl

    if kind in (pl.String, pl.Categorical, pl.Enum):
        # Only an Enum has an order of its own: a Categorical's depends on what was read before.
        ranked = kind == pl.Enum
        if not ranked:
            series = series.cast(pl.String)
            series = series.cast(pl.Enum(series.unique().drop_nulls()))
        codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return _from_codes(codes, series.dtype.categories.to_list(), ranked, ranked)
    if series.null_count() and (kind.is_integer() or kind == pl.Boolean):
        return Column(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    return _from_numpy(series.to_numpy(), name)


def _from_objects(values: NDArray[Any], name: str) -> Column:
    """Find what a column of Python objects holds, from its distinct values."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        raise DataError(
            f"Column {name!r} holds lists or other containers. Put one value in each row."
        ) from None
    kinds = set(map(type, distinct))
    if kinds == {str}:
        return _from_codes(codes, distinct.tolist())

    def holds(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    if not kinds:
        return Column(np.full(len(codes), np.nan), any_or_none(codes < 0))
    if holds(bool, np.bool_):
        typed = distinct.astype(bool)
    elif holds(datetime.timedelta, np.timedelta64):
        typed = pd.to_timedelta(distinct).to_numpy()
    elif holds(datetime.date, np.datetime64):
        typed = pd.to_datetime(distinct, utc=True).tz_convert(None).to_numpy()
    elif holds(numbers.Integral) and max(map(abs, distinct)) < 2**63:
        typed = distinct.astype(np.int64)
    elif holds(numbers.Real, Decimal, np.bool_):
        typed = np.array([_to_float(value) for value in distinct])
    elif holds(str, bytes, numbers.Real, Decimal, np.bool_, datetime.date):
        # A number and its text, 1 and "1", become one level.
        spelled = [str(_label(value, name)) for value in distinct]
        merged, texts = pd.factorize(np.array(spelled, dtype=object))
        return _from_codes(np.append(merged, [-1])[codes], texts.tolist())
    else:
        raise DataError(
            f"Column {name!r} holds values of type {', '.join(sorted(k.__name__ for k in kinds))}. "
            "Convert it to numbers, text, dates or a categorical."
        )
    column = _from_numpy(typed[codes], name)
    column.missing = either(column.missing, any_or_none(codes < 0))
    return column


def _to_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def number_label(value: float) -> int | float:
    """Name a level 1 and not 1.0: one missing value turns a column of integers into floats."""
    return int(value) if value.is_integer() and abs(value) < 2**63 else value


def _label(value: object, name: str) -> object:
    """Make a level that JSON can hold: the intervals of pd.cut, for one, become text."""
    if isinstance(value, float | Decimal):
        return number_label(float(value))
    if not isinstance(value, bytes):
        return value if value is None or isinstance(value, str | int) else str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise DataError(
            f"Column {name!r} holds bytes that are not UTF-8. Decode it to text first."
        ) from None


def _from_codes(
    codes: NDArray[Any], levels: list[Any], declared: bool = False, ordered: bool = False
) -> Column:
    """Make a coded column in which blank text is missing, as it is in SAS and in spreadsheets."""
    if codes.dtype.kind == "u":
        codes = codes.astype(np.intp)
    filled = [bool(v.strip()) if isinstance(v, str) else v is not None and v == v for v in levels]
    if not all(filled):
        codes = np.append(np.where(filled, np.cumsum(filled) - 1, -1), -1)[codes]
        levels = [level for level, kept in zip(levels, filled, strict=True) if kept]
    return Column(codes, any_or_none(codes < 0), levels, declared, ordered)
