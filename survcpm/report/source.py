"""From a file or a table to the rows of one endpoint: one for each patient."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.files import read_table
from survcpm.inputs.filters import filter_columns, rows_where, with_quoting_hint
from survcpm.inputs.messages import name_rows, name_values
from survcpm.inputs.tables import Table, open_table
from survcpm.inputs.texts import find_lookalikes, fold
from survcpm.report.options import Options, as_term, term_columns, time_spellings

_ADTTE_LABELS = ("USUBJID", "SUBJID", "PARAMCD", "PARAM", "AVALU", "EVNTDESC")


@dataclass(frozen=True, eq=False)
class Source:
    """The chosen rows. `time` is the time as an expression; `facts` identify the input."""

    rows: pd.DataFrame
    time: str
    path: Path | None
    facts: dict[str, str]


def read_source(data: Any, options: Options) -> Source:
    source = _read_either(data, options, time_spellings(options.time))
    rows = _one_endpoint(source.rows, options)
    _refuse_repeated_subjects(rows, options.subject)
    counted = f"{len(source.rows):,} read, {len(rows):,} selected"
    return replace(source, rows=rows, facts=source.facts | {"Rows": counted})


def _read_either(data: Any, options: Options, times: list[str]) -> Source:
    try:
        return _read(data, options, times[0])
    except FormulaError as error:
        if times[1:]:  # No column has this name, so it is arithmetic.
            return _read_either(data, options, times[1:])
        if not re.search("no column.* '(AVAL|CNSR)'", str(error).partition(".")[0]):
            conditions = [options.event, options.competing or "", *options.where]
            raise with_quoting_hint(error, conditions) from None
        hint = "Unless the data are CDISC ADTTE, name the outcome with --time and --event."
        raise FormulaError(f"{error} {hint}") from None


def _read(data: Any, options: Options, time: str) -> Source:
    conditions = [time, options.event, *options.where, *filter(None, [options.competing])]
    variables = [options.arm, *options.strata, *options.covariates, *options.subgroups]
    columns = [name for condition in conditions for name in filter_columns(condition)]
    columns += [name for text in variables for name in term_columns(as_term(text))]
    columns += ["PARAMCD"] * (options.param is not None) + list(filter(None, [options.subject]))
    if not isinstance(data, str | os.PathLike):
        rows = _to_frame(open_table(data), columns)
        return Source(rows, time, None, {"Input": "A table in memory", **_digest(rows)})
    path = Path(data)
    rows = read_table(
        path, columns, encoding=options.encoding, sheet=options.sheet, optional=_ADTTE_LABELS
    )
    facts = {"Input": path.name}
    if sheet := rows.attrs.get("sheet"):
        facts["Sheet"] = str(sheet)
    if path.is_file():
        with path.open("rb") as file:
            facts["SHA-256"] = hashlib.file_digest(file, "sha256").hexdigest()
    else:  # A pipe cannot be read twice.
        facts |= _digest(rows)
    if encoding := rows.attrs.get("encoding"):
        facts["Encoding"] = str(encoding).replace("_", "-")
    return Source(rows, time, path.absolute(), facts)


def _digest(rows: pd.DataFrame) -> dict[str, str]:
    text = rows.to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")
    return {"SHA-256": f"{hashlib.sha256(text).hexdigest()} (of the columns used, as CSV)"}


def _to_frame(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """Copy out the columns in use. As in a file, the letter case of their names does not count."""
    by_folded = {fold(name): name for name in table.positions}
    copied: dict[str, Any] = {}
    for name in dict.fromkeys([*columns, *_ADTTE_LABELS]):
        own = name if name in table.positions else by_folded.get(fold(name), name)
        if name not in columns and own not in table.positions:
            continue
        column = table.column(own)
        if column.declared:
            copied[name] = pd.Categorical(column.to_array(), column.levels, column.ordered)
        elif np.asarray(table.fetch(table.positions[own])[:1]).dtype.kind == "m":
            copied[name] = pd.to_timedelta(column.to_array(), unit="D")
        else:
            copied[name] = column.to_array()
    return pd.DataFrame(copied, table.labels if table.labels.is_unique else None)


def labels_in(rows: pd.DataFrame, name: str) -> list[Any]:
    """The distinct values of a column that may be absent."""
    return rows[name].dropna().drop_duplicates().tolist() if name in rows else []


def _one_endpoint(rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    if rows.empty:
        raise DataError("The data have no rows.")
    conditions = [] if options.param is None else [f"PARAMCD == {options.param!r}"]
    rows = rows_where(rows, [*conditions, *options.where])
    if len(endpoints := labels_in(rows, "PARAMCD")) > 1:
        fix = f"A report is of one: choose it, as in --param {endpoints[0]}."
        if find_lookalikes(endpoints):
            fix = "Some differ only by letter case, spaces or a final stop: spell them one way."
        raise DataError(
            f"Column 'PARAMCD' holds {len(endpoints):,} endpoints: {name_values(endpoints, 12)}. "
            f"{fix}"
        )
    return rows


def _refuse_repeated_subjects(rows: pd.DataFrame, name: str | None) -> None:
    name = name or next((n for n in ("USUBJID", "SUBJID") if n in rows), None)
    if name is None:
        return
    subjects = rows[name].dropna().astype(str).str.strip()
    repeated = subjects.duplicated(keep=False).to_numpy()
    if repeated.any():
        names = subjects[repeated].unique().tolist()
        raise DataError(
            f"Column {name!r} holds {name_values(names)} more than once, in "
            f"{name_rows(subjects.index, repeated)}. A report needs one row for each subject: "
            "delete the repeats, or select with --where, as in \"ANL01FL == 'Y'\"."
        )
