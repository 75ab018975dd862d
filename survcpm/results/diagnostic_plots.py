"""The frames behind the two plots of parallelism."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference import schoenfeld
from survcpm.inference.parallelism import transformed
from survcpm.inference.wald import critical_value
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.term_names import find_columns
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.results.diagnostic_limits import check_transform
from survcpm.results.fitted import Fitted
from survcpm.results.period_effects import name_ranges
from survcpm.results.text import data_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_VALUES = 6
_LINK_SCALES = {
    "loglog": "log(−log {})",
    "cloglog": "log(−log(1 − {}))",
    "logit": "Log odds of {}",
    "probit": "Probit of {}",
    "cauchit": "Cauchit of {}",
}


def plot_schoenfeld(
    fitted: Fitted, term: str, transform: str | None, ax: "Axes | None", alpha: float, points: bool
) -> "Axes":
    from survcpm.plots.canvas import make_room, name_ticks
    from survcpm.plots.diagnostics import plot_smooth

    estimate, z = fitted.estimate, critical_value(alpha)
    transform = check_transform(fitted, transform)
    values, reference, ylabel = _term_residuals(fitted, term)
    rows = estimate.solution.problem.rows
    timeline = rows.timeline
    times, sources = timeline.values[timeline.low[timeline.exact]], timeline.order[timeline.exact]
    at = transformed(timeline, transform, times)
    weights = np.ones(len(at)) if rows.weights is None else rows.weights[timeline.exact]
    clusters = sources if estimate.clusters is None else estimate.clusters[sources]
    grid = np.linspace(at.min(), at.max(), 200)
    line, se = schoenfeld.smooth(at, values, weights, clusters if estimate.robust else None, grid)
    ax = plot_smooth(
        pd.DataFrame(
            {"at": grid, "estimate": line, "lower": line - z * se, "upper": line + z * se}
        ),
        ax=ax,
        points=pd.DataFrame({"at": at, "estimate": values}) if points else None,
        reference=reference,
        xlabel=fitted.description.outcome_name,
        ylabel=ylabel,
    )
    if transform != "identity" or fitted.description.levels is not None:
        name_ticks(ax, _time_ticks(fitted, np.sort(at), np.sort(times)))
        make_room(ax)
    return ax


def _term_residuals(fitted: Fitted, term: str) -> tuple[Floats, float, str]:
    """The points, their level under the model, and what they estimate."""
    columns, proportional = find_columns(fitted.encoder, term), fitted.model.link.name == "loglog"
    departures, scaling = schoenfeld.departures(fitted.estimate)
    slopes = fitted.estimate.solution.slopes[columns]
    if len(columns) > 1:
        # Several columns are read together, as a multiple of the term's fitted effect.
        direction = np.linalg.pinv(scaling[np.ix_(columns, columns)]) @ slopes
        multiple = direction @ departures[columns] / (direction @ slopes)
        if proportional:
            return 1 + multiple, 1.0, f"Multiple of the fitted effect of {term}"
        return multiple, 0.0, f"Unexplained share of the effect of {term}"
    (j,), scale = columns, fitted.scaling.scales[columns[0]]
    name = fitted.encoder.names[j]
    if proportional:
        return -(slopes + departures[j]) / scale, -slopes[0] / scale, f"Log hazard ratio, {name}"
    return -departures[j] / scale, 0.0, f"Unexplained log hazard ratio, {name}"


def _time_ticks(fitted: Fitted, at: Floats, times: Floats) -> dict[float, str]:
    """Evenly spread places on the transformed axis, moved to round values of the outcome."""
    wanted = times[np.searchsorted(at, np.linspace(at[0], at[-1], 13)[1::2])]
    if fitted.description.levels is not None:
        wanted = np.unique(np.append(wanted, times[[0, -1]]))
        labels = [str(level) for level in fitted.description.from_axis(wanted)]
    else:
        for digits in range(2, 11):
            rounded = np.unique([float(f"{time:.{digits}g}") for time in wanted])
            if len(rounded) == len(np.unique(wanted)):
                break
        wanted = rounded[(rounded >= times[0]) & (rounded <= times[-1])]
        labels = [data_value(time, digits) for time in wanted]
    return dict(zip(np.interp(wanted, times, at).tolist(), labels, strict=True))


def plot_parallelism(fitted: Fitted, column: str, ax: "Axes | None") -> "Axes":
    from survcpm.plots.canvas import label_log_axis, prepare_axes
    from survcpm.plots.curves import plot_curves

    rows, link = fitted.estimate.solution.problem.rows, fitted.model.link
    description = fitted.description
    codes, labels = _groups(fitted, column)
    grouped = rows.with_columns([]).regrouped(codes)
    table = RiskTable.of(grouped.timeline, grouped.weights)
    with np.errstate(all="ignore"):
        heights = link.quantile(*table.product_limit()) * (-1 if link.name == "loglog" else 1)
    values, lines = table.timeline.values, []
    for group in np.unique(codes).tolist():
        own = np.append(table.event_positions(group), table.positions(group).stop - 1)
        lines.append(
            pd.DataFrame({"group": labels[group], "at": values[own], "estimate": heights[own]})
        )
    curves = pd.concat(lines, ignore_index=True)
    ylabel = _LINK_SCALES[link.name].format(
        "S(t)" if description.kind == "survival" else "P(Y > y)"
    )
    ax = prepare_axes(ax, (8.0, 4.4), description.outcome_name, ylabel)
    if description.kind == "survival" and curves["at"].min() > 0:
        ax.set_xscale("log")
        label_log_axis(ax.xaxis)
    return plot_curves(
        curves,
        ax=ax,
        xlabel=description.outcome_name,
        ylabel=ylabel,
        legend_title=column,
        step=description.levels is None,
        probability=False,
        tick_labels=dict(enumerate(description.levels or ())),
    )


def _groups(fitted: Fitted, column: str) -> tuple[Ints, list[str]]:
    """Each sorted row's group, and the groups' names."""
    variables = fitted.encoder.variables
    if column not in variables:
        raise DataError(
            f"The model reads no column {column!r}.{suggest(str(column), variables)} "
            f"It reads {name_values(variables, 12) or 'none'}."
        )
    values, levels = fitted.data()[column], fitted.values_of(column)
    factors = {c.name for c in (*fitted.encoder.components, *fitted.encoder.strata) if c.levels}
    if column in factors or values.dtype.kind not in "iuf":
        return pd.Index(levels).get_indexer(pd.Index(values)), [str(level) for level in levels]
    numbers = np.array(levels, dtype=float)
    codes = np.searchsorted((numbers[1:] + numbers[:-1]) / 2, values)
    if len(levels) <= _MOST_VALUES:
        return codes, [data_value(level, 10) for level in numbers]
    quartiles = np.quantile(codes, [0.25, 0.5, 0.75], method="lower").astype(int)
    cuts = np.unique(np.minimum(quartiles, len(levels) - 2))
    return np.searchsorted(cuts, codes), name_ranges([data_value(end, 5) for end in numbers[cuts]])
