"""Turn `Distributions` into the tidy frames that the plotting layer draws."""

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference import probabilities
from survcpm.inference.curves import Curves
from survcpm.inference.reading import Readout, read_groups
from survcpm.inputs.timeline import TIE_TOLERANCE
from survcpm.likelihoods.axis import Axis
from survcpm.plots.curves import plot_curves
from survcpm.results.description import Description

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from survcpm.results.distributions import Distributions

MAX_CURVES = 2_000
# More points than a printed figure can show.
_POINTS = 1_500
_TIMES = ("survival", "interval")
_KINDS = ("survival", "cdf", "cumulative_hazard", "hazard")


def plot_distributions(
    distributions: "Distributions",
    kind: str,
    ax: "Axes | None",
    alpha: float | None,
    at_risk: bool | None,
    censored: bool,
    ends: tuple[float | None, float | None] | None,
) -> "Axes":
    if kind not in _KINDS:
        raise ValueError(f"kind={kind!r} is not one of {', '.join(map(repr, _KINDS))}.")
    curves, description = distributions._curves, distributions._description
    groups = distributions.groups
    if len(groups) > MAX_CURVES:
        raise DataError(f"{len(groups):,} curves are past the limit of {MAX_CURVES:,} in one plot.")
    if kind == "cumulative_hazard":
        curves = curves.for_cumulative_hazard()
    counted = curves.by_group and description.kind == "survival" and curves.counts(0) is not None
    origins = entries = [_origin(curves, description, group) for group in range(len(groups))]
    if (start := distributions._start) is not None:
        origins = [max(entry, start) for entry in entries]
    xlim = None if ends is None else _read_xlim(ends, curves, origins)
    lines, marks, boxes = [], [], []
    for group, origin in enumerate(origins):
        axis, one = curves.axis(group), np.array([group])
        at = _grid(axis, origin, xlim)
        at = at[at > axis.start] if kind == "hazard" else at
        lines.append(_frame(curves, kind, one, at, alpha if len(groups) <= 12 else None, groups))
        if not axis.smooth and len(at):
            # Start from the curve's height just before its first value.
            first = _frame(curves, kind, one, np.array([-np.inf]), alpha, groups)
            lines.insert(-1, first.assign(at=at[0]))
        if axis.lows is not None and len(groups) <= 12:
            boxes.append(_cells(curves, kind, one, groups))
        if counted and censored and (found := curves.counts(group)):
            where = found[0].positions(found[1])
            at = _thin(found[0].timeline.values[where][found[0].censored[where] > 0], xlim)
            marks.append(_frame(curves, kind, one, at, None, groups))
    levels = description.levels

    def count_at_risk(ticks: Floats) -> pd.DataFrame:
        # A row is at risk only after its entry, so nobody is at the first entry itself.
        first = description.has_entry & np.isin(ticks, entries)
        at = np.where(first, ticks * (1 + 10 * TIE_TOLERANCE) + 1e-300, ticks)
        counts = distributions.at_risk(at)
        return counts.assign(at=np.tile(np.sort(ticks), len(groups)))

    return plot_curves(
        pd.concat(lines, ignore_index=True),
        ax=ax,
        censored=pd.concat(marks, ignore_index=True) if marks else None,
        undetermined=pd.concat(boxes, ignore_index=True) if boxes else None,
        at_risk=count_at_risk if (counted if at_risk is None else at_risk) else None,
        step=not curves.axis(0).smooth,
        xlabel="Time" if description.kind == "interval" else description.outcome_name,
        ylabel=_y_label(kind, description),
        legend_title=None if len(groups) == 1 else str(groups.name or "row"),
        probability=kind in ("survival", "cdf"),
        tick_labels=None if levels is None else dict(enumerate(levels)),
        xlim=xlim,
    )


def _y_label(kind: str, description: Description) -> str:
    times, cause = description.kind in _TIMES, description.cause
    if cause is not None and kind in ("survival", "cdf"):
        label = "Cumulative incidence" if kind == "cdf" else "1 − cumulative incidence"
        return label if "(" in cause else f"{label} of {cause}"  # An expression is too long.
    if kind == "survival":
        return "Survival probability" if times else f"P({description.outcome_name} > value)"
    if kind == "cdf":
        return "Cumulative incidence" if times else "Cumulative probability"
    return kind.replace("_", " ").capitalize()


def _origin(curves: Curves, description: Description, group: int) -> float:
    """Where a curve of times begins: at 0, or at the first entry. NaN for other outcomes."""
    axis = curves.axis(group)
    late = description.has_entry and description.kind == "survival" and not axis.smooth
    if late and (found := curves.counts(group)):
        table, stratum = found
        return float(table.timeline.values[table.positions(stratum).start])
    return 0.0 if description.kind in _TIMES and not (axis.steps[:1] < 0).any() else np.nan


def _read_xlim(xlim: Any, curves: Curves, origins: list[float]) -> tuple[float, float]:
    """As in Matplotlib, None leaves a side where it would be."""
    if np.shape(xlim) == (2,) and all(end is None or isinstance(end, Real) for end in xlim):
        left, right = xlim
        if left is None or right is None:
            at = np.concatenate([_grid(curves.axis(g), o, None) for g, o in enumerate(origins)])
            left, right = at.min() if left is None else left, at.max() if right is None else right
        if -np.inf < left < right < np.inf:
            return left, right
    raise ValueError(f"xlim={xlim!r} is not a lower and a higher end, such as (0, 365).")


def _grid(axis: Axis, origin: float, xlim: tuple[float, float] | None) -> Floats:
    ends = [] if np.isnan(origin) else [origin]
    if axis.smooth:
        least, most = xlim or (min([*ends, axis.steps[0]]), axis.steps[-1])
        return np.linspace(least, most, 400)
    ends += [axis.end] if np.isfinite(axis.end) else []
    if axis.rough and axis.lows is not None:
        # The band widens just inside each cell.
        lows = _thin(axis.lows[np.isfinite(axis.lows)], xlim)
        ends += (lows + 1e-6 * np.ptp(np.append(axis.steps, lows))).tolist() if len(lows) else []
    return np.union1d(_thin(axis.steps, xlim), ends)


def _cells(curves: Curves, kind: str, group: Ints, labels: pd.Index) -> pd.DataFrame:
    """The boxes inside which the curve is not determined."""
    axis = curves.axis(group[0])
    assert axis.lows is not None
    wide = (axis.lows < axis.steps) & (axis.steps <= axis.end)
    lows, highs = axis.lows[wide], axis.steps[wide]
    top, bottom = (
        _frame(curves, kind, group, at, None, labels)["estimate"] for at in (lows, highs)
    )
    boxes = {"group": labels[group].repeat(len(lows)), "low": lows, "high": highs}
    finite = np.isfinite(top) & np.isfinite(bottom)
    return pd.DataFrame(boxes | {"top": top, "bottom": bottom})[finite]


def _thin(values: Floats, xlim: tuple[float, float] | None) -> Floats:
    """Keep values evenly spread both in rank and along the axis, so no visible step is lost."""
    if len(values) <= _POINTS:
        return values
    least, most = xlim or (values[0], values[-1])
    by_value = np.searchsorted(values, np.linspace(least, most, _POINTS // 2))
    by_rank = np.linspace(by_value[0], by_value[-1], _POINTS // 2).astype(int)
    kept = np.concatenate([by_value - 1, by_value, by_rank])
    return values[np.unique(kept.clip(0, len(values) - 1))]


def _frame(
    curves: Curves, kind: str, group: Ints, at: Floats, alpha: float | None, labels: pd.Index
) -> pd.DataFrame:
    readout: Readout = {
        "survival": probabilities.Survival,
        "cdf": probabilities.Cdf,
        "cumulative_hazard": probabilities.CumulativeHazard,
        "hazard": probabilities.Hazard,
    }[kind](at)
    values = read_groups(curves, readout, group, alpha)[:, 0]
    columns = dict(zip(("estimate", "se", "lower", "upper"), values, strict=False))
    return pd.DataFrame({"group": labels[group].repeat(len(at)), "at": at, **columns})
