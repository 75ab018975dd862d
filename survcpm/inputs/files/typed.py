"""Read the formats whose columns have types: SAS, Stata, SPSS and parquet."""

import io
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inputs.columns import number_label
from survcpm.inputs.files.formats import explaining_failure
from survcpm.inputs.files.names import find_columns
from survcpm.inputs.files.text import to_utf8
from survcpm.inputs.files.values import read_cells, read_texts, tidy
from survcpm.inputs.texts import ValueLabel, to_numbers

# From a file's names, the position of each column to read.
Chooser = Callable[[list[str]], dict[str, int]]
Columns = dict[str, "pd.Series[Any]"]

_SAS_DATES: list[tuple[str, str, float]] = [
    (r"DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]{4}|(?:[BE]|IS)8601D[TNXZ]|NLDATM|EURDFDT", "1960", 1),
    (
        r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|(?:[BE]|IS)8601DA|WORDDAT|WEEKDAT|NLDATE"
        r"|JULIAN|EURDFD[DE]",
        "1960",
        86_400,
    ),
]
# A number is a date if its display format starts so: the pattern, the origin, and seconds in 1.
_DATE_FORMATS: dict[str, list[tuple[str, str, float]]] = {
    "xport": _SAS_DATES,
    "sas7bdat": _SAS_DATES,
    "dta": [(r"%-?TC", "1960", 0.001), (r"%-?T?D", "1960", 86_400)],
    "sav": [(r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR", "1582-10-14", 1)],
}
_XPORT_RECORD = 80
_MOST_SECONDS = 3e11  # About the year 11,000.


def read_typed(
    path: Path,
    kind: str,
    raw: bytes,
    columns: list[str],
    optional: Sequence[str],
    encoding: str | None,
) -> pd.DataFrame:
    choose = partial(find_columns, columns=columns, optional=optional)
    with explaining_failure(path, kind):
        if kind == "parquet":
            stored = _read_parquet(raw, choose)
        else:
            # A transport file records no encoding. Latin-1 keeps its bytes, to be decoded below.
            stored = _read_readstat(
                kind, raw, choose, "iso-8859-1" if kind == "xport" else encoding
            )
    attrs = {"encoding": _decode_in_place(path, stored, encoding)} if kind == "xport" else {}
    rows = pd.RangeIndex(1, max(map(len, stored.values()), default=0) + 1, name="row")
    if rows.empty:
        raise DataError(f"'{path}' has no rows of data. Export the table again.")
    for name, column in stored.items():
        column.index = rows
        if name not in columns:
            stored[name] = read_texts(name, column.astype(object).map(_spell, na_action="ignore"))
        elif _holds_text(column):
            stored[name] = read_cells(name, column, None, trust_points=True)
    table = pd.DataFrame(stored, copy=False)
    table.attrs |= attrs
    return table


def _holds_text(column: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(column) == "string"


def _spell(value: object) -> str:
    return str(number_label(value) if isinstance(value, float) else value)


def _decode_in_place(path: Path, stored: Columns, encoding: str | None) -> str:
    names = [name for name, column in stored.items() if _holds_text(column)]
    cells = list({cell: None for name in names for cell in stored[name].dropna().unique()})
    text, encoding = to_utf8(path, "\0".join([*cells, ""]).encode("latin-1"), encoding)
    decoded = dict(zip(cells, text.decode().split("\0"), strict=False))
    for name in names:
        stored[name] = stored[name].map(decoded)
    return encoding


def _read_readstat(kind: str, raw: bytes, choose: Chooser, encoding: str | None) -> Columns:
    """Special and user-defined missing values are missing. `kind` names pyreadstat's reader."""
    import pyreadstat

    # The value labels come last, and the reader does not miss them.
    if raw.startswith(b"<stata_dta>") and b"</stata_dta>" not in raw[-100:]:
        raise ValueError("it was cut off")
    read = getattr(pyreadstat, f"read_{kind}")
    names = read(io.BytesIO(raw), metadataonly=True, encoding=encoding)[1].column_names
    own = {name: names[j] for name, j in choose(names).items()}
    frame, about = read(
        io.BytesIO(raw),
        usecols=None if kind == "xport" else list(set(own.values())),
        encoding=encoding,
        disable_datetime_conversion=True,
    )
    if kind == "xport":
        _check_transport(raw, sum(about.variable_storage_width.values()))
    columns = {}
    for name, stored in own.items():
        column, storage = frame[stored], about.readstat_variable_types[stored]
        if storage != "string":
            column = _plain_floats(column.astype("float32" if storage == "float" else float))
            shown = (about.original_variable_types.get(stored) or "").upper()
            for pattern, origin, seconds in _DATE_FORMATS[kind]:
                if re.match(pattern, shown):
                    column = _to_dates(name, column * seconds, origin)
                    break
            else:
                column = _with_labels(column, about.variable_value_labels.get(stored, {}))
        columns[name] = column
    return columns


def _check_transport(raw: bytes, row_size: int) -> None:
    """A transport file does not count its rows, so its reader takes any end for the right one."""
    if len(re.findall(rb"HEADER RECORD\*{7}MEMB", raw)) > 1:
        raise DataError("The transport file holds several data sets. Export one to each file.")
    start = raw.index(b"HEADER RECORD*******OBS") + _XPORT_RECORD
    rest = (len(raw) - start) % row_size
    if len(raw) % _XPORT_RECORD or rest >= _XPORT_RECORD or raw[len(raw) - rest :].strip(b" \0"):
        raise ValueError("it ends in the middle of a row")


def _to_dates(name: str, seconds: "pd.Series[float]", origin: str) -> "pd.Series[Any]":
    if (far := seconds.abs() > _MOST_SECONDS).any():
        raise DataError(
            f"Column '{name}' has a date's format, but its row {np.argmax(far) + 1} holds no "
            "possible date. Correct that value, or the column's format."
        )
    elapsed = (seconds.to_numpy() * 1000).round().astype("timedelta64[ms]")
    return pd.Series(np.datetime64(origin, "ms") + elapsed)


def _plain_floats(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Read single precision as it is displayed: 0.1, and not 0.10000000149."""
    if column.dtype != np.float32:
        return column
    distinct, places = np.unique(column.to_numpy(), return_inverse=True)
    return pd.Series(distinct.astype(str).astype(float)[places])


def _with_labels(column: "pd.Series[float]", labels: Mapping[Any, str]) -> "pd.Series[Any]":
    """Levels in the order of their codes if every value has a label; otherwise the numbers."""
    if not labels:
        return column
    places, codes = pd.factorize(column, sort=True)
    texts = [tidy(labels.get(code, "")) for code in codes]
    if not texts or not all(texts):
        return column
    counts = Counter(texts)
    levels = [t if counts[t] == 1 else f"{t} ({c:g})" for t, c in zip(texts, codes, strict=True)]
    # Where labels are numbers, as after Stata's encode, they are the values and the codes are not.
    if np.isnan(to_numbers(levels)).all():
        levels = list(map(ValueLabel.of, levels, codes))
    categories = pd.Index(levels, dtype=object)
    return pd.Series(pd.Categorical.from_codes(places, categories, ordered=True))


def _read_parquet(raw: bytes, choose: Chooser) -> Columns:
    import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(raw), page_checksum_verification=True)
    schema = file.schema_arrow
    own = {name: schema.names[j] for name, j in choose(schema.names).items()}
    table = file.read(list(set(own.values())))
    table.validate(full=True)
    # Other writers list a dictionary's values as they come, which must not set the reference.
    has_factors = bool({b"pandas", b"r"} & set(schema.metadata or ()))
    columns = {}
    for name, stored in own.items():
        array = table[stored]
        if pa.types.is_dictionary(array.type) and not (array.type.ordered or has_factors):
            array = array.cast(array.type.value_type)
        columns[name] = _plain_floats(array.to_pandas(date_as_object=False))
    return columns
