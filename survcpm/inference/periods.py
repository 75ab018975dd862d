"""Proportional hazards within periods of time: a refit with each row cut at the breaks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.estimation.problem import solve
from survcpm.inference.estimate import Estimate
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.rows import Rows
from survcpm.inputs.timeline import count_passed, make_timeline
from survcpm.likelihoods.parametric import Parametric

_MOST_CELLS = 250_000_000


def periods_of(rows: Rows, breaks: Floats) -> Ints:
    """The period in which each row ends. A period includes its upper end."""
    return count_passed(breaks, rows.timeline.values, inclusive=False)[rows.timeline.low]


def fit_by_period(
    estimate: Estimate, breaks: Floats, varying: Sequence[int]
) -> tuple[Estimate, Ints]:
    """Give the `varying` columns a slope in each period.

    Returns the new estimate, and the place among its slopes of each column's in each period.
    """
    problem = estimate.solution.problem
    rows, n_periods = problem.rows, len(breaks) + 1
    timeline, last = rows.timeline, periods_of(rows, breaks)
    entered = np.full(rows.n_rows, -np.inf)
    if timeline.entry is not None:
        entered = timeline.values[timeline.entry]
    counts = last - count_passed(breaks, entered) + 1
    if (cells := int(counts.sum()) * (rows.n_columns + len(varying) * len(breaks))) > _MOST_CELLS:
        raise DataError(
            f"Cutting the rows at these breaks would fill {cells:,} values, past the limit of "
            f"{_MOST_CELLS:,}. Use fewer breaks, or name fewer terms."
        )
    source = np.repeat(np.arange(rows.n_rows), counts)
    period = np.arange(len(source)) + np.repeat(last + 1 - counts.cumsum(), counts)
    ends = period == last[source]
    stop = np.where(ends, timeline.values[timeline.low][source], breaks.take(period, mode="clip"))

    # A free baseline starts afresh in each period; a parametric one may only change its level.
    parametric = isinstance(problem.family, Parametric)
    strata: Ints = timeline.row_strata()[source]
    entry = None if timeline.entry is None else entered[source]
    if parametric:
        entry = np.maximum(entered[source], np.append(-np.inf, breaks)[period])
    else:
        strata = np.unique(strata * n_periods + period, return_inverse=True)[1]
    outcome = Outcome("survival", "", "", stop, ends & timeline.exact[source], entry=entry)
    pieces = make_timeline(outcome, strata)
    source, period = source[pieces.order], period[pieces.order]

    places = np.empty((rows.n_columns, n_periods), dtype=np.intp)
    columns: list[Floats] = []
    within = period == np.arange(n_periods)[:, None]
    for j, column in enumerate(rows.x):
        places[j] = len(columns) + np.arange(n_periods) * (j in varying)
        columns += list(column[source] * within) if j in varying else [column[source]]
    x = np.array([*columns, *(within[1:] if parametric else ())], dtype=float)
    weights, offset = (None if v is None else v[source] for v in (rows.weights, rows.offset))
    solution = solve(replace(problem, rows=Rows(pieces, x, weights, offset)))

    clusters = np.empty(len(source), dtype=np.intp)
    owners = estimate.clusters
    clusters[pieces.order] = source if owners is None else owners[timeline.order[source]]
    return Estimate(solution, estimate.robust, clusters), places
