"""Estimates and their limits, one to a row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survcpm.arrays import Floats
from survcpm.plots.canvas import (
    COLOURS,
    PLAIN_TEXT,
    POINTS_PER_INCH,
    REFERENCE_LINE,
    SMALL_FONT,
    label_log_axis,
    make_room,
    prepare_axes,
    size_in_points,
    text_width,
    wrap,
)

_GUTTER = 14.0
_LINE_HEIGHT = 1.25 * SMALL_FONT
_BOLD_WIDTH = 1.15


def plot_forest(
    frame: pd.DataFrame,
    *,
    ax: Axes | None = None,
    xlabel: str,
    ratio: bool = True,
    columns: Sequence[str] = (),
    estimates: bool = True,
    alpha: float = 0.05,
    xlim: tuple[float, float] | None = None,
) -> Axes:
    """Draw a forest plot, with the numbers at its right.

    Parameters
    ----------
    frame
        `estimate`, `lower`, `upper`, indexed by label. What is infinite, missing, or a ratio of
        0 shows as NE. An optional boolean column `heading` marks rows that title those below.
    ratio
        Ratios get a log axis and a reference line at 1; differences a line at 0.
    columns
        Columns of `frame` to print at the right, as they are, under their names.
    estimates
        Whether the estimates and their limits are printed, before `columns`.
    alpha
        The limits' error rate, for the title of the numbers.
    xlim
        Limits beyond it end in an arrow. By default only very wide ones do.
    """
    values = frame[["estimate", "lower", "upper"]].to_numpy(dtype=float, na_value=np.nan)
    known = np.isfinite(values) & ((values > 0) | (not ratio))
    heading = np.zeros(len(frame), dtype=bool)
    if "heading" in frame:
        heading = frame["heading"].to_numpy(dtype=bool, na_value=False)
    drawn = known[:, 0] & ~heading

    label_length = 40 if ax is None else int(np.clip(size_in_points(ax)[0] / 14, 16, 40))
    labels = [wrap(label, label_length) for label in frame.index]
    for i in np.flatnonzero(~heading & (np.cumsum(heading) > 0)):
        labels[i] = "   " + labels[i].replace("\n", "\n   ")
    numbers = [
        "" if is_heading else _format_row(row, ratio)
        for row, is_heading in zip(np.where(known, values, np.nan), heading, strict=True)
    ]
    table = [[f"Estimate ({100 * (1 - alpha):g}% CI)", *numbers]] if estimates else []
    table += [[name, *("" if pd.isna(x) else str(x) for x in frame[name])] for name in columns]
    widths = [max(text_width(cells[0]) * _BOLD_WIDTH, *map(text_width, cells)) for cells in table]
    label_width = max(
        (text_width(s) * (_BOLD_WIDTH if h else 1) for s, h in zip(labels, heading, strict=True)),
        default=0,
    )

    heights = np.array([label.count("\n") + 1.6 for label in labels])
    y, total = np.cumsum(heights) - heights / 2, max(heights.sum(), 1)
    text_room = label_width + sum(widths) + _GUTTER * (len(widths) + 1)
    size = (3.2 + text_room / POINTS_PER_INCH, 0.9 + total * _LINE_HEIGHT / POINTS_PER_INCH)
    ax = prepare_axes(ax, size, wrap(xlabel, 42), "")

    if ratio:
        ax.set_xscale("log")
        label_log_axis(ax.xaxis)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    ax.set_xlim(xlim or _x_range(np.where(known, values, np.nan)[drawn], ratio))
    ax.set_ylim(total, 0)
    ax.axvline(1 if ratio else 0, **REFERENCE_LINE)
    _draw_intervals(ax, values[drawn], y[drawn])

    ax.spines["left"].set_visible(False)
    ax.set_yticks(y, labels, ha="left", va="center", fontsize=SMALL_FONT, **PLAIN_TEXT)
    ax.tick_params(axis="y", length=0, pad=label_width + _GUTTER)
    for text, is_heading in zip(ax.get_yticklabels(), heading, strict=False):
        text.set_fontweight("bold" if is_heading else "normal")
    _write_table(ax, table, widths, y)
    make_room(ax)
    return ax


def _format_row(row: Floats, ratio: bool) -> str:
    """Show two decimals, or as many as it takes to tell the limits apart."""
    estimate, lower, upper = row.tolist()
    if math.isnan(estimate):
        return "NE"
    if lower == upper == (1 if ratio else 0):
        return "Reference"
    decimals = max(2, 1 - math.floor(math.log10(upper - lower))) if upper > lower else 2

    def show(value: float) -> str:
        if math.isnan(value):
            return "NE"
        extreme = abs(value) >= 1e5 or (ratio and value < 10**-decimals)
        return (f"{value:.2g}" if extreme else f"{value:.{decimals}f}").replace("-", "−")

    return f"{show(estimate)} ({show(lower)} to {show(upper)})"


def _x_range(values: Floats, ratio: bool) -> tuple[float, float]:
    """Cover every estimate and the reference, but let no wild limit squash the other rows."""
    scaled = np.log(values) if ratio else values
    low, high = scaled[:, 0].min(initial=0), scaled[:, 0].max(initial=0)
    widths = scaled[:, 2] - scaled[:, 1]
    widths = np.sort(widths[widths > 0])
    reach = max(high - low, 2 * widths[(len(widths) - 1) // 2] if len(widths) else 0)
    low = max(np.nanmin(scaled, initial=0), low - reach)
    high = min(np.nanmax(scaled, initial=0), high + reach)
    margin = 0.06 * (high - low) or 1
    ends = np.array([low - margin, high + margin])
    left, right = np.exp(ends.clip(-300, 300)) if ratio else ends
    return left, right


def _draw_intervals(ax: Axes, values: Floats, y: Floats) -> None:
    estimate, lower, upper = values.T
    left, right = ax.get_xlim()
    ax.hlines(y, lower.clip(left, right), upper.clip(left, right), color=COLOURS[0], linewidth=1.3)
    style: dict[str, Any] = {"color": COLOURS[0], "linestyle": "none", "markersize": 5.5}
    ax.plot(estimate, y, marker="s", **style)
    for edge, beyond, arrow in ((left, lower < left, "<"), (right, upper > right, ">")):
        if beyond.any():
            ax.plot(np.full(beyond.sum(), edge), y[beyond], marker=arrow, clip_on=False, **style)


def _write_table(ax: Axes, table: list[list[str]], widths: list[float], y: Floats) -> None:
    shift = _GUTTER
    for cells, width in zip(table, widths, strict=True):
        for row, (cell, height) in enumerate(zip(cells, [0, *y], strict=True)):
            ax.annotate(
                cell,
                (1, height),
                xycoords=("axes fraction", "data"),
                xytext=(shift, 0),
                textcoords="offset points",
                annotation_clip=False,
                va="center" if row else "bottom",
                fontweight="normal" if row else "bold",
                fontsize=SMALL_FONT,
                **PLAIN_TEXT,
            )
        shift += width + _GUTTER
