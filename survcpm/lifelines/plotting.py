"""Plots of lifetimes, and of how well a model fits. Each returns its Axes."""

from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats
from survcpm.inference.tabulated import first_crossings
from survcpm.lifelines.checks import as_events, as_numbers, check_aligned
from survcpm.lifelines.drawing import (
    add_at_risk_counts,
    current_axes,
    draw_estimate,
    part_shown,
    take_color,
)
from survcpm.lifelines.event_counts import read_entry, read_intervals
from survcpm.lifelines.utils.restricted_mean import restricted_mean_survival_time

__all__ = [
    "add_at_risk_counts",
    "cdf_plot",
    "loglogs_plot",
    "plot_interval_censored_lifetimes",
    "plot_lifetimes",
    "qq_plot",
    "rmst_plot",
]

_EVENT, _CENSORED = "#A60628", "#348ABD"


def plot_lifetimes(
    durations: Any,
    event_observed: Any = None,
    entry: Any = None,
    left_truncated: bool = False,
    sort_by_duration: bool = True,
    event_observed_color: Any = _EVENT,
    event_censored_color: Any = _CENSORED,
    ax: Any = None,
    **style: Any,
) -> Any:
    """One line for each subject, ending in a dot at an event.

    `left_truncated` adds a dashed line from 0 to each `entry`.
    """
    check_aligned(durations=durations, event_observed=event_observed, entry=entry)
    times = as_numbers(durations, "durations")
    events = as_events(event_observed, "event_observed", len(times))
    order = times.argsort(kind="stable") if sort_by_duration else np.arange(len(times))
    lines = _Lifetimes(current_axes(ax), order, events, event_observed_color, event_censored_color)
    lines.draw(durations, read_entry(entry, times), times, left_truncated, style)
    lines.mark(times, events, "o")
    return lines.ax


def plot_interval_censored_lifetimes(
    lower_bound: Any,
    upper_bound: Any,
    entry: Any = None,
    left_truncated: bool = False,
    sort_by_lower_bound: bool = True,
    event_observed_color: Any = _EVENT,
    event_right_censored_color: Any = _CENSORED,
    ax: Any = None,
    **style: Any,
) -> Any:
    """As `plot_lifetimes`, with arrowheads around the interval that holds each event."""
    low, high, _ = read_intervals(lower_bound, upper_bound, None, None, entry)
    ended = high < np.inf
    order = low.argsort(kind="stable") if sort_by_lower_bound else np.arange(len(low))
    colors = event_observed_color, event_right_censored_color
    lines = _Lifetimes(current_axes(ax), order, ended, *colors)
    ends = np.where(ended, high, low)
    lines.draw(lower_bound, read_entry(entry, high), ends, left_truncated, style)
    lines.mark(high, low == high, "o")
    lines.mark(low, ended & (low < high), ">")
    lines.mark(high, ended & (low < high), "<")
    return lines.ax


class _Lifetimes:
    def __init__(self, ax: Any, order: Any, events: Bools, on_event: Any, otherwise: Any) -> None:
        self.ax, self.order, self.on_event = ax, order, on_event
        self.colors = [on_event if event else otherwise for event in events[order]]

    def draw(self, source: Any, entry: Any, ends: Floats, truncated: bool, style: Any) -> None:
        ax, rows = self.ax, np.arange(len(self.order))
        if "figsize" in style:
            ax.figure.set_size_inches(style.pop("figsize"))
        starts = np.zeros(len(rows)) if entry is None else entry[self.order]
        ax.hlines(rows, starts, ends[self.order], **({"colors": self.colors} | style))
        if truncated:
            ax.hlines(rows, 0, starts, colors=self.colors, lw=1.0, linestyle="--")
        if isinstance(source, pd.Series) and not isinstance(source.index, pd.RangeIndex):
            ax.set_yticks(rows, map(str, source.index[self.order]), parse_math=False)
        else:
            ax.yaxis.get_major_locator().set_params(integer=True)
        ax.set_xlim(left=min(0.0, starts.min(initial=0.0)))
        ax.set_ylim(-0.5, len(rows))

    def mark(self, times: Floats, chosen: Bools, marker: str) -> None:
        rows = np.flatnonzero(chosen[self.order])
        self.ax.scatter(times[self.order][rows], rows, color=self.on_event, marker=marker, s=13)


def loglogs_plot(
    cls: Any,
    loc: slice | None = None,
    iloc: slice | None = None,
    show_censors: bool = False,
    censor_styles: dict[str, Any] | None = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """log(-log S) against log time. Under proportional hazards, groups' curves are parallel."""
    curve: Any = part_shown(cls.survival_function_, loc, iloc)
    ax = current_axes(ax)
    color = take_color(ax, style)
    with np.errstate(all="ignore"):
        shown = np.log(-np.log(curve)).set_axis(np.log(curve.index))
        if show_censors:
            table = cls.event_table.loc[curve.index[0] : curve.index[-1]]
            at = table.index[table["censored"] > 0].to_numpy()
            marks = {"marker": "|", "ms": 12, "mew": 1, "ls": "None", "color": color}
            (line,) = ax.plot(np.log(at), np.log(-np.log(cls._curve.survival(at))), **marks)
            line.set(**(censor_styles or {}))
    if "label" in style:
        shown = shown.set_axis([style.pop("label")], axis=1)
    shown.plot(ax=ax, color=color, **({"drawstyle": cls._drawstyle} | style))
    ax.set(xlabel="log(timeline)", ylabel="log(-log(survival_function_))")
    return ax


def rmst_plot(
    model: Any,
    model2: Any = None,
    t: float = np.inf,
    ax: Any = None,
    text_position: tuple[float, float] | None = None,
    **style: Any,
) -> Any:
    """Shade the area under a survival curve up to `t`, or between it and that of `model2`."""
    models = [model] if model2 is None else [model, model2]
    areas = [restricted_mean_survival_time(one, t) for one in models]
    ax = current_axes(ax)
    color = take_color(ax, style)
    for one, own in zip(models, [color, None], strict=False):
        one.plot_survival_function(ax=ax, color=own, **({"ci_show": False} | style))
    times = np.unique(np.concatenate([[0.0, t], *(one.timeline for one in models)]))
    times = times[(times >= 0) & (times <= t) & (times < np.inf)]
    curves = [one._curve.survival(times) for one in models]
    step = "post" if model._drawstyle == "steps-post" else None
    if model2 is None:
        ax.fill_between(times, curves[0], step=step, color=color, alpha=0.25)
        text = f"RMST={areas[0]:.3f}"
    else:
        for curve, hatch in zip(curves, "|-", strict=True):
            lower = np.minimum(*curves)
            ax.fill_between(times, lower, curve, step=step, hatch=hatch, fc="none", ec="grey")
        text = f"RMST({model._label}) -\n   RMST({model2._label})={areas[0] - areas[1]:.3f}"
    ax.text(*(text_position or (np.percentile(model.timeline, 10), 0.15)), text)
    if t < np.inf:
        ax.axvline(t, ls="--", color="k")
    ax.set_ylim(0, 1)
    return ax


def _empirical(model: Any, timeline: Any = None) -> Any:
    """The nonparametric fit to a parametric model's own rows."""
    from survcpm.lifelines.univariate.kaplan_meier import KaplanMeierFitter

    if not hasattr(model, "_distribution"):
        raise TypeError("This plot needs a fitted parametric model, such as a WeibullFitter.")
    fitter = KaplanMeierFitter(model.alpha, "empirical CDF")
    entry = model.entry if model.entry.any() else None
    given = {"timeline": timeline, "entry": entry, "weights": model.weights}
    if model._censoring == "interval":
        return fitter.fit_interval_censoring(model.lower_bound, model.upper_bound, **given)
    fit = fitter.fit_left_censoring if model._censoring == "left" else fitter.fit
    return fit(model.durations, model.event_observed, **given)


def cdf_plot(model: Any, timeline: Any = None, ax: Any = None, **style: Any) -> Any:
    """A parametric model's cumulative distribution over the empirical one."""
    empirical = _empirical(model, model.timeline if timeline is None else timeline)
    ax = empirical.plot_cumulative_density(ax=ax, **style)
    fitted = model.cumulative_density_at_times(empirical.timeline).rename_axis("timeline")
    style = {"label": f"fitted {model._distribution.lower()}"} | style
    return draw_estimate(model, fitted.to_frame(), None, ax=ax, **style)


def qq_plot(model: Any, ax: Any = None, scatter_color: Any = "k", **style: Any) -> Any:
    """The empirical quantiles against a parametric model's; a good fit follows the diagonal."""
    curve = _empirical(model).survival_function_.iloc[:, -1]
    survival = curve.to_numpy()
    levels = np.unique(survival[(survival > 0) & (survival < 1)])[::-1]
    seen = first_crossings(curve.index.to_numpy(float), survival[:, None], levels)[:, 0]
    kept = (seen > 0) & (seen < np.inf)
    if not kept.any():
        raise ValueError("The empirical curve has too few steps for a quantile plot.")
    seen, fitted = seen[kept], model.percentile(levels[kept])
    ax = current_axes(ax)
    rings = {"facecolors": "none", "edgecolors": scatter_color, "s": 20, "linewidths": 0.5}
    ax.scatter(fitted, seen, **(rings | style))
    ends = [min(seen.min(), fitted.min()), max(seen.max(), fitted.max())]
    ax.plot(ends, ends, c="k", ls=":", lw=1.0)
    ax.set(xlabel=f"fitted {model._distribution.lower()} quantiles", ylabel="empirical quantiles")
    return ax
