"""The kinds of table that users pass, behind one way to fetch a column by name."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.columns import Column, read_column
from survcpm.inputs.messages import name_values, suggest


@dataclass(slots=True, eq=False)
class Table:
    """Column names, row labels, and a function from a column's position to its array."""

    names: list[Any]
    labels: pd.Index
    fetch: Callable[[int], Any]
    positions: dict[str, int]

    def column(self, name: str) -> Column:
        """Read the one column with this name."""
        position = self.positions.get(name)
        if position is None:
            raise FormulaError(self._describe_unknown(name))
        if len(self.positions) < len(self.names) and list(map(str, self.names)).count(name) > 1:
            raise DataError(f"Several columns are named {name!r}. Rename or drop all but one.")
        return read_column(self.fetch(position), name)

    def _describe_unknown(self, name: str) -> str:
        if name in self.labels.names:
            return f"{name!r} is the table's index, not a column. Call reset_index() first."
        nearest = suggest(name, self.positions)
        listed = f" The columns are {name_values(list(self.positions), 20)}."
        return f"The data have no column {name!r}.{nearest or listed}"


def open_table(data: Any) -> Table:
    """Wrap a pandas, polars or pyarrow table, or a dict of arrays or single values."""
    if isinstance(data, pd.DataFrame):
        return _table(data.columns.tolist(), data.index, _pandas_fetcher(data))
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pd.Series):  # One row of a frame.
        return _from_mapping(data.to_dict())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return open_table(pd.DataFrame(data))
    library = type(data).__module__.partition(".")[0]
    if library == "polars" and hasattr(data, "to_series"):
        return _table(data.columns, _numbered(data.height), data.to_series)
    if library == "pyarrow" and hasattr(data, "column_names"):
        return _table(data.column_names, _numbered(data.num_rows), data.column)
    raise DataError(
        "The data must be a pandas, polars or pyarrow table, or a dict of arrays, not "
        f"{type(data).__name__}." + (" Call collect() first." if hasattr(data, "collect") else "")
    )


def _table(names: list[Any], labels: pd.Index, fetch: Callable[[int], Any]) -> Table:
    return Table(names, labels, fetch, dict(zip(map(str, names), count(), strict=False)))


def _numbered(n_rows: int) -> pd.Index:
    return pd.RangeIndex.from_range(range(n_rows))


def _pandas_fetcher(frame: pd.DataFrame) -> Callable[[int], Any]:
    # Building a Series for each column would take most of the time of a small fit. The private
    # method is in pandas 2 and 3; the public way stands by in case it goes.
    direct = getattr(type(frame), "_get_column_array", None)
    if direct is None:
        return lambda position: frame.iloc[:, position]
    return direct.__get__(frame)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    names, sources = list(data), list(data.values())
    lengths = {name: len(source) for name, source in data.items() if _is_array(source)}
    first, n_rows = next(iter(lengths.items()), (None, 1))
    for name, length in lengths.items():
        if length != n_rows:
            raise DataError(
                f"Column {name!r} has {length:,} values, but {first!r} has {n_rows:,}. "
                "Give every column one value for each row."
            )
    indexed = [name for name in lengths if isinstance(data[name], pd.Series)]
    for name in indexed[1:]:
        if not data[name].index.equals(data[indexed[0]].index):
            raise DataError(
                f"The Series {indexed[0]!r} and {name!r} have different row labels. Align them "
                "with pd.DataFrame(data), or pass arrays to match them by position."
            )

    def fetch(position: int) -> Any:
        source = sources[position]
        if names[position] in lengths:
            return source
        single = source[()] if isinstance(source, np.ndarray) else source
        return np.fromiter([single], dtype=object).repeat(n_rows)

    return _table(names, _numbered(n_rows), fetch)


def _is_array(source: object) -> bool:
    if isinstance(source, np.ndarray):
        return source.ndim > 0
    return isinstance(source, Sized) and not isinstance(source, str | bytes | Mapping | set)
