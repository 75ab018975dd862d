"""Dates to durations."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats
from survcpm.errors import warn
from survcpm.lifelines.checks import check_aligned, rows_of


def datetimes_to_durations(
    start_times: Any,
    end_times: Any,
    fill_date: Any = None,
    freq: str = "D",
    dayfirst: bool = False,
    na_values: Any = None,
    format: str | None = None,
) -> tuple[Floats, Bools]:
    """Durations in whole units of `freq`, and whether each ended in an event.

    Parameters
    ----------
    fill_date
        The end of follow-up, as one date or one for each row; by default, now. A row whose end
        is missing, empty or later is censored at it.
    freq
        A unit of NumPy's timedelta64, such as "D", "W", "M", "Y" or "h".
    dayfirst, format
        As in ``pandas.to_datetime``.
    na_values
        Other values of `end_times` that mean missing.
    """
    check_aligned(start_times=start_times, end_times=end_times, fill_date=fill_date)
    options = {"dayfirst": dayfirst, "format": format}
    starts = _as_dates(start_times, None, options)
    ends = _as_dates(end_times, na_values, options)
    if fill_date is None:
        fill_date = datetime.now(starts.tz)
    fills = _as_dates(fill_date, None, options)
    if len(ends) != len(starts) or len(fills) not in (1, len(starts)):
        raise ValueError("start_times, end_times and a list of fill_date must have one length.")
    if len({dates.tz is None for dates in (starts, ends, fills) if not dates.isna().all()}) > 1:
        raise TypeError("Some of the dates have a time zone and others none. Give all of them one.")
    start, end, fill = (
        (dates if dates.tz is None else dates.tz_convert(None)).to_numpy()
        for dates in (starts, ends, fills)
    )
    observed = ~np.isnat(end) & ~(end > fill)
    spans = np.where(observed, end, fill) - start
    if (missing := np.isnat(spans)).any():
        raise ValueError(
            "start_times is missing, or both the end and fill_date are, in "
            f"{rows_of(start_times, missing)}. Fill them in or drop these rows."
        )
    durations = spans.astype(f"timedelta64[{freq}]").astype(float)
    if (durations < 0).any():
        warn(
            f"The start is after the end in {rows_of(start_times, durations < 0)}, which gives "
            "negative durations. Check these dates, and dayfirst=.",
            UserWarning,
        )
    return durations, observed


def _as_dates(values: Any, na_values: Any, options: dict[str, Any]) -> pd.DatetimeIndex:
    if isinstance(values, pd.DataFrame):
        values = values.squeeze(axis=1)
    index = pd.Index(values if pd.api.types.is_list_like(values) else [values])
    if na_values is not None:
        marks = na_values if pd.api.types.is_list_like(na_values) else [na_values]
        index = index.where(~index.isin(marks))
    return index if isinstance(index, pd.DatetimeIndex) else pd.to_datetime(index, **options)
