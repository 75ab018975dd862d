"""Curves by group, with bands, censoring marks and a table of numbers at risk."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from survcpm.arrays import Floats
from survcpm.plots.canvas import (
    COLOURS,
    PLAIN_TEXT,
    POINTS_PER_INCH,
    SMALL_FONT,
    make_room,
    name_ticks,
    prepare_axes,
    size_in_points,
    text_width,
    wrap,
)
from survcpm.plots.marks import draw_band, draw_points, finite_column, thin_line

_MOST_NAMED_GROUPS = 12
_DASHES: tuple[Any, ...] = (
    "solid",
    (0, (5, 1.5)),
    (0, (1, 1)),
    (0, (6, 1.5, 1, 1.5)),
    (0, (2.5, 1.5)),
)
_ROW_HEIGHT = 1.3 * SMALL_FONT


def plot_curves(
    curves: pd.DataFrame,
    *,
    ax: Axes | None = None,
    censored: pd.DataFrame | None = None,
    undetermined: pd.DataFrame | None = None,
    at_risk: Callable[[Floats], pd.DataFrame] | None = None,
    step: bool = True,
    xlabel: str,
    ylabel: str,
    legend_title: str | None = None,
    legend_above: bool = False,
    dashed: bool = False,
    probability: bool = True,
    tick_labels: Mapping[float, object] | None = None,
    xlim: tuple[float, float] | None = None,
) -> Axes:
    """Draw one curve for each group, in order of appearance.

    More than twelve groups are drawn as thin lines of one colour, with nothing else.

    Parameters
    ----------
    curves
        `group`, `at`, `estimate` and optionally `lower`, `upper`; nan leaves a gap. Only these
        points are drawn, so a survival curve needs its starting point (0, 1) among them.
    censored
        `group`, `at`, `estimate`: where to put censoring marks.
    undetermined
        `group`, `low`, `high`, `top`, `bottom`: boxes inside which the curve is not determined.
        An infinite side reaches the edge of the axes.
    at_risk
        Maps the x ticks to a frame of `group`, `at`, `estimate`, shown under the axes. To choose
        the times, set the ticks of `ax` first.
    legend_above
        Whether the legend goes over the axes, which keeps their width and hides no curve.
    dashed
        Whether two curves differ in their dashes, as more do, for printing without colour.
    step
        Whether each estimate holds until the next `at`; otherwise points are joined.
    probability
        Whether the y axis runs from 0 to 1.
    tick_labels
        The names of an ordinal outcome's levels, by position.
    """
    lines = {group: thin_line(line, xlim) for group, line in _split(curves).items()}
    named = len(lines) <= _MOST_NAMED_GROUPS
    names = [str(group) for group in lines] if named else []
    beside = len(names) > 3 or (len(names) > 1 and max(map(text_width, names)) > 130)
    table_rows = len(names) + 1 if at_risk and named else 0
    size = (6.4 + 1.6 * beside, 4.2 + table_rows * _ROW_HEIGHT / POINTS_PER_INCH)
    ax = prepare_axes(ax, size, xlabel, ylabel)

    ax.set_xlim(xlim or _x_range(ax, curves, undetermined))
    if probability:
        ax.set_ylim(-0.02, 1.02)
    if tick_labels:
        name_ticks(ax, tick_labels)
    elif step and isinstance(ticks := ax.xaxis.get_major_locator(), MaxNLocator):
        # A score from 1 to 5 has no 1.5.
        ticks.set_params(integer=not (finite_column(curves, "at") % 1 > 0).any())
    if not named:
        _draw_crowd(ax, list(lines.values()), step)
        make_room(ax)
        return ax

    handles = _draw_groups(ax, lines, _split(censored), _split(undetermined), step, dashed)
    row_names = names
    if at_risk and names and max(map(text_width, names)) > 0.25 * size_in_points(ax)[0]:
        # Long names would squeeze the curves, so the table refers to the legend by number.
        row_names = [f"({i + 1})" for i in range(len(names))]
        names = [f"{key} {name}" for key, name in zip(row_names, names, strict=True)]
    if legend_above:
        _add_legend_above(ax, handles, names)
    elif len(names) > 1 or legend_title or row_names is not names:
        _add_legend(ax, handles, names, legend_title, beside)
    make_room(ax)
    if at_risk and names:
        _add_risk_table(ax, at_risk, dict(zip(lines, row_names, strict=True)))
        make_room(ax)
    return ax


def _split(frame: pd.DataFrame | None) -> dict[Hashable, pd.DataFrame]:
    if frame is None:
        return {}
    return dict(iter(frame.groupby("group", sort=False, observed=True, dropna=False)))


def _x_range(ax: Axes, curves: pd.DataFrame, boxes: pd.DataFrame | None) -> tuple[float, float]:
    at = finite_column(curves, "at")
    if boxes is not None:
        at = np.concatenate([at, finite_column(boxes, "low"), finite_column(boxes, "high")])
    scale = ax.xaxis.get_transform()
    at = scale.transform(at[at > 0] if ax.get_xscale() == "log" else at[~np.isnan(at)])
    if not len(at):
        return ax.get_xlim()
    low, high = at.min(), at.max()
    margin = 0.02 * (high - low) or 0.5
    open_left = boxes is not None and np.isinf(boxes["low"]).any()
    open_right = boxes is not None and np.isinf(boxes["high"]).any()
    ends = [low - margin * (4 if open_left else 1), high + margin * (4 if open_right else 1)]
    left, right = scale.inverted().transform(np.array(ends))
    if ax.lines:  # Keep earlier curves in view.
        return min(left, ax.get_xlim()[0]), max(right, ax.get_xlim()[1])
    return left, right


def _draw_crowd(ax: Axes, lines: list[pd.DataFrame], step: bool) -> None:
    paths = []
    for line in lines:
        at, estimate = finite_column(line, "at"), finite_column(line, "estimate")
        if step:
            at, estimate = at.repeat(2)[1:], estimate.repeat(2)[:-1]
        paths.append(np.column_stack([at, estimate]))
    alpha = max(0.05, 2.5 / len(lines) ** 0.5)
    ax.add_collection(LineCollection(paths, colors=COLOURS[0], linewidths=0.7, alpha=alpha))
    ax.autoscale_view()


def _draw_groups(
    ax: Axes,
    lines: dict[Hashable, pd.DataFrame],
    censored: dict[Hashable, pd.DataFrame],
    undetermined: dict[Hashable, pd.DataFrame],
    step: bool,
    dashed: bool,
) -> list[Line2D]:
    handles = []
    for i, (group, line) in enumerate(lines.items()):
        colour = COLOURS[i % len(COLOURS)]
        draw_band(ax, line, colour, step=step, alpha=0.16 if len(lines) <= 3 else 0.08)
        handles += ax.plot(
            finite_column(line, "at"),
            finite_column(line, "estimate"),
            color=colour,
            linewidth=1.5,
            linestyle=_DASHES[i % len(_DASHES)] if dashed or len(lines) > 2 else "solid",
            drawstyle="steps-post" if step else "default",
            label=str(group),
        )
        if group in censored:
            draw_points(ax, censored[group], color=colour, marker="|", ms=5.5, mew=0.8)
        if group in undetermined:
            _shade_boxes(ax, undetermined[group], colour)
    return handles


def _shade_boxes(ax: Axes, boxes: pd.DataFrame, colour: str) -> None:
    x = boxes[["low", "high", "high", "low"]].to_numpy(dtype=float)
    y = boxes[["bottom", "bottom", "top", "top"]].to_numpy(dtype=float)
    wide = x[:, 1] > x[:, 0]
    left, right = sorted(ax.get_xlim())
    corners = np.stack([x[wide].clip(left, right), y[wide]], axis=-1)
    ax.add_collection(PolyCollection(list(corners), facecolors=colour, alpha=0.3, linewidths=0))


def _add_legend(
    ax: Axes, handles: list[Line2D], names: list[str], title: str | None, beside: bool
) -> None:
    width, height = size_in_points(ax)
    for size in np.arange(SMALL_FONT, 5, -1):  # Smaller type, until it is no taller than the axes.
        length = int(np.clip(0.75 * width / size, 16, 32)) if beside else 40
        labels = [wrap(name, length) for name in names]
        if sum(1.25 * label.count("\n") + 1.6 for label in labels) * size < 0.85 * height:
            break
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
    _place_legend(ax, handles, labels, wrap(title, length) if title else None, size, place)


def _add_legend_above(ax: Axes, handles: list[Line2D], names: list[str]) -> None:
    width = 0.8 * size_in_points(ax)[0]
    labels = [wrap(name, int(width / (0.55 * SMALL_FONT))) for name in names]
    columns = int(np.clip(width // (max(map(text_width, labels)) + 45), 1, len(names)))
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": columns, "borderaxespad": 0}
    _place_legend(ax, handles, labels, None, SMALL_FONT, place)


def _place_legend(
    ax: Axes,
    handles: list[Line2D],
    labels: list[str],
    title: str | None,
    size: float,
    place: dict[str, Any],
) -> None:
    # The names are set afterwards, since Matplotlib may skip those that start with "_".
    legend = ax.legend(
        handles,
        ["name"] * len(labels),
        title=title,
        frameon=False,
        alignment="left",
        handlelength=2.6,
        fontsize=size,
        title_fontsize=size,
        **place,
    )
    legend.get_title().set(fontweight="bold", **PLAIN_TEXT)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN_TEXT)


def _add_risk_table(
    ax: Axes, at_risk: Callable[[Floats], pd.DataFrame], names: dict[Hashable, str]
) -> None:
    times, counts = _choose_times(ax, at_risk)
    ax.xaxis.set_major_locator(FixedLocator(times.tolist()))
    decorations = ax.xaxis.get_tightbbox() or ax.bbox
    top = (decorations.y0 - ax.bbox.y0) * POINTS_PER_INCH / ax.figure.dpi - 2
    first_cells = [cells.get(times[0], "") for cells in counts.values()] if len(times) else []
    indent = -max(map(text_width, first_cells), default=0) / 2 - 10

    def write(text: str, x: float, system: str, shift: float, row: int, **style: Any) -> None:
        ax.annotate(
            text,
            (x, 0),
            xycoords=(system, "axes fraction"),
            xytext=(shift, top - (row + 1) * _ROW_HEIGHT),
            textcoords="offset points",
            annotation_clip=system == "data",
            fontsize=SMALL_FONT,
            **style,
            **PLAIN_TEXT,
        )

    # The name of a lone group, such as "all", says nothing.
    labelled = len(names) > 1 or ax.get_legend() is not None
    left = indent - max(map(text_width, names.values())) * labelled
    write("Number at risk", 0, "axes fraction", left, 0, fontweight="bold")
    for i, (group, name) in enumerate(names.items()):
        if labelled:
            write(name, 0, "axes fraction", left, i + 1, color=COLOURS[i % len(COLOURS)])
        for time, count in counts.get(group, {}).items():
            write(count, time, "data", 0, i + 1, ha="center")


def _choose_times(
    ax: Axes, at_risk: Callable[[Floats], pd.DataFrame]
) -> tuple[Floats, dict[Hashable, dict[float, str]]]:
    """Find ticks far enough apart for the counts under them, and format those counts."""
    low, high = sorted(ax.get_xlim())
    chosen_by_user = isinstance(ax.xaxis.get_major_locator(), FixedLocator)
    ticks = np.asarray(ax.get_xticks(), dtype=float)
    while True:
        times = ticks[(ticks >= low) & (ticks <= high)]
        counts = {
            group: dict(zip(rows["at"], map(_format_count, rows["estimate"]), strict=True))
            for group, rows in _split(at_risk(times)).items()
        }
        widest = max((text_width(c) for row in counts.values() for c in row.values()), default=0)
        # The names at the left have yet to take their share of the width.
        fits = (len(times) - 1) * (widest + 6) <= 0.6 * size_in_points(ax)[0]
        if fits or chosen_by_user or len(times) <= 3:
            return times, counts
        fewer = np.asarray(MaxNLocator(len(times) - 2, steps=[1, 2, 5]).tick_values(low, high))
        ticks = fewer if ax.get_xscale() == "linear" else times[::2]


def _format_count(count: float) -> str:
    """Weights can make a count fractional."""
    return "" if np.isnan(count) else f"{count:,.1f}".removesuffix(".0")
