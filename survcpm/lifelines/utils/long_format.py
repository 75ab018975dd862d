"""Build (start, stop] rows for covariates that change over time."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype

from survcpm.arrays import Ints
from survcpm.inputs.timeline import rank_values, same_value
from survcpm.lifelines.checks import as_floats, as_numbers, rows_of

MAX_EPISODES = 100_000_000


def to_long_format(df: pd.DataFrame, duration_col: str) -> pd.DataFrame:
    """The same rows with `start` = 0 and `stop` in place of the duration."""
    columns: dict[Any, Any] = {name: _values(column).copy() for name, column in df.items()}
    columns |= {"start": np.zeros(len(df), np.int64), "stop": columns.pop(duration_col)}
    frame = pd.DataFrame(columns, df.index, copy=False)
    frame.columns.name = df.columns.name
    return frame


def _values(column: pd.Series) -> Any:
    """A column's array; a frame is built fastest from NumPy's own."""
    plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    return column.to_numpy() if plain else column.array


def to_episodic_format(
    df: pd.DataFrame,
    duration_col: str,
    event_col: str,
    id_col: str | None = None,
    time_gaps: float = 1,
) -> pd.DataFrame:
    """Cut each subject's time into rows `time_gaps` long; without `id_col`, `id` is the index."""
    if not 0 < time_gaps < np.inf:
        raise ValueError(f"time_gaps={time_gaps!r} must be a positive length of time.")
    durations = as_numbers(df[duration_col], f"Column {duration_col!r}")
    if (durations < 0).any():
        raise ValueError(f"Column {duration_col!r} is negative in {rows_of(df, durations < 0)}.")
    columns: dict[Any, Any] = {name: df[name].array for name in df if name != duration_col}
    if id_col is None:
        if "id" in columns:
            raise ValueError("The frame has a column 'id' already: pass id_col='id'.")
        columns["id"] = df.index.array
    elif id_col not in columns:
        raise KeyError(id_col)
    sizes = np.ceil(durations / time_gaps)
    sizes = np.maximum(sizes - same_value((sizes - 1) * time_gaps, durations), 1)
    if sizes.sum() > MAX_EPISODES:
        raise ValueError(f"That would pass the limit of {MAX_EPISODES:,} rows. Raise time_gaps.")
    rows, place, last = _expand(sizes.astype(np.intp))
    stop = np.where(last, durations[rows], (place + 1.0) * time_gaps)
    result = {"stop": stop, "start": place * float(time_gaps)}
    for name in sorted(set(columns) - set(result), key=str):
        result[name] = columns[name].take(rows)
    result[event_col] = _only_at(last, result[event_col])
    return pd.DataFrame(result, copy=False)


def _expand(sizes: Ints) -> tuple[Any, Any, Any]:
    """For each piece: its row, its place within the row, and whether it is the row's last."""
    rows = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows]
    return rows, place, place == sizes[rows] - 1


def _only_at(last: Any, events: Any) -> Any:
    events[~last] = False if is_bool_dtype(events) else 0
    return events


def covariates_from_event_matrix(df: pd.DataFrame, id_col: str) -> pd.DataFrame:
    """From a column of times for each kind of event, to a row for each subject and `duration`.

    A kind's column is 1 at its time. An event that never happened has the duration inf.
    """
    kinds = sorted((name for name in df.columns if name != id_col), key=str)
    times = np.concatenate([as_floats(df[name], f"Column {name!r}") for name in kinds])
    codes, ids = pd.factorize(_ids(df, id_col), sort=True)
    times[np.isnan(times)] = np.inf
    order, positions, durations, starts = rank_values(times, np.tile(codes, len(kinds)))
    flags = np.zeros((len(kinds), len(durations)))
    flags[order // len(df), positions] = 1.0
    columns = {id_col: ids.repeat(np.diff(starts)), "duration": durations}
    return pd.DataFrame(columns | dict(zip(kinds, flags, strict=True)), copy=False)


def _ids(frame: pd.DataFrame, id_col: str) -> Any:
    ids = frame[id_col]
    if ids.hasnans:
        raise ValueError(f"Column {id_col!r} is missing in {rows_of(ids, ids.isna().to_numpy())}.")
    return ids


def add_covariate_to_timeline(
    long_form_df: pd.DataFrame,
    cv: pd.DataFrame,
    id_col: str,
    duration_col: str,
    event_col: str,
    start_col: str = "start",
    stop_col: str = "stop",
    add_enum: bool = False,
    overwrite: bool = True,
    cumulative_sum: bool = False,
    cumulative_sum_prefix: str = "cumsum_",
    delay: float = 0,
) -> pd.DataFrame:
    """Cut (start, stop] rows wherever a covariate in `cv` changes, and carry its values forward.

    Parameters
    ----------
    cv
        Holds `id_col`, the time of each change in `duration_col`, and the new values. Its rows
        with a missing value are skipped.
    add_enum
        Number each subject's rows in a column `enum`.
    overwrite
        Where both frames give one column a value at one time, take that of `cv`; else their sum.
    cumulative_sum
        Add each subject's running totals, under prefixed names, and not the values.
    delay
        Is added to the times of `cv`.
    """
    if delay < 0:
        raise ValueError("delay must be 0 or more.")
    for name in (id_col, event_col, start_col, stop_col):
        if name not in long_form_df.columns:
            raise IndexError(f"long_form_df has no column {name!r}; to_long_format may help.")
    subject, ids = pd.factorize(_ids(long_form_df, id_col), sort=True)
    start, stop = (as_numbers(long_form_df[c], f"Column {c!r}") for c in (start_col, stop_col))
    changed, times, values = _changes(cv, ids, id_col, duration_col, cumulative_sum)
    if cumulative_sum:
        values = {f"{cumulative_sum_prefix}{name}": column for name, column in values.items()}

    # One increasing key for each subject and time lets a search stand in for a join.
    bounds = np.concatenate([start, stop, times + delay])
    order, ranks, time_of, _ = rank_values(bounds, np.concatenate([subject, subject, changed]))
    keys = np.empty_like(ranks)
    keys[order] = ranks
    opens, closes, changes = np.split(keys, [len(start), 2 * len(start)])
    cuts, in_order = np.unique(changes), opens.argsort(kind="stable")
    first = cuts.searchsorted(opens[in_order], "right")
    pieces, place, last = _expand(np.maximum(cuts.searchsorted(closes[in_order]) - first, 0) + 1)
    rows, cuts, following = in_order[pieces], np.append(cuts, [0]), first[pieces] + place
    begins = np.where(place == 0, opens[rows], cuts[following - 1])
    latest = changes.searchsorted(begins, "right") - 1
    latest[np.append(changed, [-1])[latest] != subject[rows]] = -1

    columns: dict[Any, Any] = {name: c.array.take(rows) for name, c in long_form_df.items()}
    on_time = (latest >= 0) & (np.append(changes, [-1])[latest] == begins)
    for name, column in values.items():
        new = pd.Series(pd.api.extensions.take(_values(pd.Series(column)), latest, allow_fill=True))
        if name in columns:
            old = pd.Series(columns[name])
            both = on_time & (place == 0) & (not overwrite)
            new = new.mask(both, new + old.fillna(0)) if both.any() else new
            new = new.where(on_time | (old.isna() & (latest >= 0)), old)
        columns[name] = new.fillna(0) if cumulative_sum else new
    whole = (
        is_integer_dtype(long_form_df[start_col])
        and is_integer_dtype(cv[duration_col])
        and delay % 1 == 0
    )
    result = {start_col: time_of[begins].astype(np.int64 if whole else float)}
    for name in sorted(set(columns) - {id_col, event_col, start_col, stop_col}, key=str):
        # As in lifelines, integers that were carried into new rows become floats.
        carried = name not in values and len(rows) > len(start) and is_integer_dtype(columns[name])
        result[name] = columns[name].astype(float) if carried else columns[name]
    whole = whole and is_integer_dtype(long_form_df[stop_col])
    result[stop_col] = time_of[np.where(last, closes[rows], cuts[following])].astype(
        np.int64 if whole else float
    )
    result |= {id_col: columns[id_col], event_col: _only_at(last, columns[event_col])}
    if add_enum:
        result["enum"] = _expand(np.bincount(subject[rows]))[1] + 1
    return pd.DataFrame(result, copy=False)


def _changes(
    cv: pd.DataFrame, ids: Any, id_col: str, duration_col: str, running: bool
) -> tuple[Any, Any, dict[Any, Any]]:
    """The subject, time and values of each change, in order of subject and time."""
    subject = ids.get_indexer(cv[id_col])
    times = as_floats(cv[duration_col], f"Column {duration_col!r}")
    kept = np.flatnonzero((subject >= 0) & ~cv.isna().to_numpy().any(axis=1))
    kept = kept[np.lexsort((times[kept], subject[kept]))]
    subject, times = subject[kept], times[kept]
    values = {name: cv[name].array.take(kept) for name in cv if name not in (id_col, duration_col)}
    if running:
        totals = pd.DataFrame(values).groupby(subject).cumsum()
        return subject, times, {name: column.array for name, column in totals.items()}
    differs = np.diff(subject, prepend=-1) != 0
    for column in values.values():
        differs[1:] |= np.asarray(column[1:] != column[:-1])
    return subject[differs], times[differs], {name: c[differs] for name, c in values.items()}
