"""Durations to tables of counts, and back."""

from typing import Any

import numpy as np
import pandas as pd

from survcpm.inputs.timeline import count_passed
from survcpm.lifelines.checks import as_groups, as_numbers, check_aligned
from survcpm.lifelines.event_counts import COLUMNS, EventCounts


def survival_table_from_events(
    death_times: Any,
    event_observed: Any,
    birth_times: Any = None,
    columns: Any = COLUMNS,
    weights: Any = None,
    collapse: bool = False,
    intervals: Any = None,
) -> pd.DataFrame:
    """A fitter's `event_table`, with `columns` as the names of its five columns.

    With `collapse` or `intervals`, counts are summed between the edges in `intervals` (by default
    Freedman and Diaconis's), and `at_risk` is its largest value there.
    """
    counts = EventCounts.read(death_times, event_observed, birth_times, weights)
    if len(columns) != len(COLUMNS):
        raise ValueError(f"columns must give a name for each of {', '.join(COLUMNS)}.")
    if not collapse and intervals is None:
        return counts.frame(names=columns)
    times = counts.times
    if intervals is None:
        lower, upper = np.percentile(times, [25, 75])
        width = 2 * (upper - lower) / len(times) ** (1 / 3) or 1.0
        intervals = np.arange(min(times[0], 0.0), max(times[-1], width) + width, width)
    bins, edges = pd.cut(times, intervals, include_lowest=True, retbins=True)
    codes, size = bins.codes + 1, len(bins.categories) + 1  # Row 0 takes the times left out.
    table = np.zeros((4, size))
    table[:3] = [np.bincount(codes, column, size) for column in counts.columns[:3]]
    # A bin that holds no time still has those who remained at its left edge.
    remaining = np.append(0.0, counts.columns[4] - counts.columns[0])
    table[3, 1:] = remaining[count_passed(times, edges[:-1].astype(float))]
    np.maximum.at(table[3], codes, counts.columns[4])
    every_bin = pd.Categorical.from_codes(np.arange(size - 1), dtype=bins.dtype)
    index = pd.CategoricalIndex(every_bin, name="event_at")
    return counts.frame(table[:, 1:], [*columns[:3], columns[4]], index)


def group_survival_table_from_events(
    groups: Any,
    durations: Any,
    event_observed: Any,
    birth_times: Any = None,
    weights: Any = None,
    limit: float = -1,
) -> tuple[Any, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The groups in order of appearance, and tables of the removed, observed and censored.

    Each table has a column for each group, such as ``removed:A``, and its times end at `limit`.
    """
    check_aligned(groups=groups, durations=durations, event_observed=event_observed)
    counts = EventCounts.read(durations, event_observed, birth_times, weights)
    codes, labels = as_groups(groups, len(counts.events), sort=False)
    table = counts.table
    timeline = table.timeline
    cells = codes.take(timeline.order) * len(timeline.values) + timeline.low
    last = np.inf if limit == -1 else limit
    shown = slice(*count_passed(timeline.values, np.array([-np.inf, last])))
    index, frames = counts.index(timeline.values[shown]), []
    for name, chosen in zip(
        COLUMNS, (np.ones_like(timeline.exact), timeline.exact, ~timeline.exact), strict=False
    ):
        amounts = chosen * (np.ones(len(cells)) if table.weights is None else table.weights)
        sums = np.bincount(cells, amounts, len(labels) * len(timeline.values))
        names = [f"{name}:{label}" for label in labels]
        frames.append(
            pd.DataFrame(sums.reshape(len(labels), -1).T[shown], index, names, copy=False)
        )
    return labels, frames[0], frames[1], frames[2]


def survival_events_from_table(
    survival_table: pd.DataFrame,
    observed_deaths_col: str = "observed",
    censored_col: str = "censored",
) -> tuple[Any, Any, Any]:
    """Durations, events and weights that give this table, whose index holds the times."""
    columns = [survival_table[name] for name in (observed_deaths_col, censored_col)]
    for column in columns:
        if (as_numbers(column, f"Column {column.name!r}") < 0).any():
            raise ValueError(f"Column {column.name!r} holds counts, which cannot be negative.")
    counts = np.column_stack([column.to_numpy() for column in columns])
    rows, censored = np.nonzero(counts)
    return survival_table.index.to_numpy()[rows], 1 - censored, counts[rows, censored]
