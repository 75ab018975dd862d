"""Plots that judge a model: a smooth line over points, and the intercepts' shape."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survcpm.plots.canvas import COLOURS, REFERENCE_LINE, label_log_axis, make_room, prepare_axes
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
    """Draw a line and its band: smoothed residuals, or the partial effect of a spline.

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
