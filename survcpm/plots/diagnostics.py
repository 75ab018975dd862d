"""Plots that judge a model: a smooth line, partial effects, and the intercepts' shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survcpm.plots.canvas import COLOURS, REFERENCE_LINE, label_log_axis, make_room, prepare_axes
from survcpm.plots.curves import plot_curves
from survcpm.plots.marks import draw_band, draw_points, finite_column, thin_line

_SIZE = (6.0, 4.0)


def plot_smooth(
    line: pd.DataFrame,
    *,
    ax: Axes | None = None,
    points: pd.DataFrame | None = None,
    reference: float | None = None,
    xlabel: str,
    ylabel: str,
    log_y: bool = False,
) -> Axes:
    """Draw a line and its band, such as smoothed residuals.

    Parameters
    ----------
    line
        `at`, `estimate` and optionally `lower`, `upper`.
    points
        `at`, `estimate`: scattered behind the line.
    reference
        The height of a dashed line, such as the fitted coefficient or a ratio of 1.
    log_y
        Whether the estimates are ratios, to be drawn on a log axis.
    """
    ax = prepare_axes(ax, _SIZE, xlabel, ylabel)
    if log_y:
        ax.set_yscale("log", nonpositive="mask")
        label_log_axis(ax.yaxis)
    if points is not None:
        draw_points(ax, points, marker="o", ms=3, mew=0, color="0.55", alpha=0.6, zorder=0.5)
    line = thin_line(line)
    draw_band(ax, line, COLOURS[0], step=False, alpha=0.22)
    if reference is not None:
        ax.axhline(reference, **REFERENCE_LINE)
    ax.plot(finite_column(line, "at"), finite_column(line, "estimate"), color=COLOURS[0], lw=1.8)
    make_room(ax)
    return ax


def plot_effect_curves(
    curves: pd.DataFrame,
    *,
    ax: Axes | None = None,
    xlabel: str,
    ylabel: str,
    legend_title: str | None,
    ratio: bool,
) -> Axes:
    """Draw a partial effect for each `group`: ratios on a log axis, or differences."""
    ax = _plot_lines(curves, ax, xlabel, ylabel, legend_title)
    if ratio:
        ax.set_yscale("log", nonpositive="mask")
        label_log_axis(ax.yaxis)
    ax.axhline(1 if ratio else 0, zorder=0.5, **REFERENCE_LINE)
    make_room(ax)
    return ax


def plot_intercept_panels(
    points: pd.DataFrame,
    log_axes: Sequence[bool],
    *,
    ax: Axes | None = None,
    xlabel: str,
    ylabel: str,
    legend_title: str | None,
) -> Any:
    """Draw intercepts on one axes or two, side by side. Each `group`, if several, is a line."""
    stratified = points["group"].nunique() > 1
    panels = [ax]
    if ax is None:
        import matplotlib.pyplot as plt

        size = (4.6 * len(log_axes) + 2 * stratified, _SIZE[1])
        figure = plt.figure(figsize=size, layout="constrained")
        panels = list(figure.subplots(1, len(log_axes), squeeze=False)[0])
    for panel, log_x in zip(panels, log_axes, strict=True):
        assert panel is not None
        label = f"{xlabel} (log scale)" if log_x else xlabel
        if not stratified:
            plot_intercepts(points, ax=panel, xlabel=label, ylabel=ylabel, log_x=log_x)
            continue
        if log_x:
            panel.set_xscale("log", nonpositive="mask")
            label_log_axis(panel.xaxis)
        _plot_lines(points, panel, label, ylabel, legend_title)
        if panel is not panels[-1] and (legend := panel.get_legend()):
            legend.remove()
    return panels[0] if len(panels) == 1 else np.array(panels)


def _plot_lines(
    lines: pd.DataFrame, ax: Axes | None, xlabel: str, ylabel: str, legend_title: str | None
) -> Axes:
    return plot_curves(
        lines,
        ax=ax,
        step=False,
        xlabel=xlabel,
        ylabel=ylabel,
        legend_title=legend_title,
        probability=False,
    )


def plot_intercepts(
    points: pd.DataFrame, *, ax: Axes | None = None, xlabel: str, ylabel: str, log_x: bool = False
) -> Axes:
    """Draw intercepts against y or log y; where they lie straight, that baseline suits.

    As in a quantile plot, the dashed line joins the points a quarter of the way in from each end.

    Parameters
    ----------
    points
        `at` (the value of y) and `estimate` (its intercept).
    log_x
        Whether y goes on a log axis, which leaves out values of 0 or less.
    """
    ax = prepare_axes(ax, _SIZE, xlabel, ylabel)
    at, estimate = finite_column(points, "at"), finite_column(points, "estimate")
    rows = np.flatnonzero((at > (0 if log_x else -np.inf)) & ~np.isnan(estimate))
    rows = rows[np.argsort(at[rows])]
    if log_x:
        ax.set_xscale("log")
        label_log_axis(ax.xaxis)
    draw_points(ax, points.iloc[rows], marker="o", ms=3.5, mew=0, color=COLOURS[0])
    if len(rows) > 1:
        a, b = rows[len(rows) // 4], rows[-1 - len(rows) // 4]
        ax.axline((at[a], estimate[a]), (at[b], estimate[b]), **REFERENCE_LINE)
    make_room(ax)
    return ax
