"""Plots against the penalty's strength: the coefficients, and the cross-validated gain."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from survcpm.plots.canvas import (
    COLOURS,
    PLAIN_TEXT,
    REFERENCE_LINE,
    SMALL_FONT,
    label_log_axis,
    make_room,
    prepare_axes,
    wrap,
)
from survcpm.plots.marks import draw_band


def _strength_axes(ax: Axes | None, ylabel: str) -> Axes:
    ax = prepare_axes(ax, (6.5, 4.0), "Strength of the penalty (lam)", ylabel)
    ax.set_xscale("log")
    label_log_axis(ax.xaxis)
    return ax


def _add_legend(ax: Axes, lines: list[Line2D], labels: list[str]) -> None:
    legend = ax.legend(
        lines,
        [wrap(label, 28) for label in labels],
        frameon=False,
        fontsize=SMALL_FONT,
        loc="upper left",
        bbox_to_anchor=(1.0, 1.0),
    )
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
    make_room(ax)


def plot_coefficients(paths: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """One line for each column, against the index. Those that stay largest are named."""
    ax = _strength_axes(ax, "Coefficient per standard deviation")
    values = paths.to_numpy()
    values = np.where(np.isfinite(values), values, np.nan)
    sizes = np.nansum(np.abs(values), axis=0)
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    named, others = ranked[: len(COLOURS)], ranked[len(COLOURS) :]
    ax.axhline(0.0, **REFERENCE_LINE)
    if len(others):
        ax.plot(paths.index, values[:, others], color="0.75", lw=0.7)
    lines = [
        ax.plot(paths.index, values[:, j], color=colour, lw=1.6)[0]
        for j, colour in zip(named, COLOURS, strict=False)
    ]
    _add_legend(ax, lines, list(paths.columns[named]))
    return ax


def plot_gain(line: pd.DataFrame, marks: Mapping[str, float], *, ax: Axes | None = None) -> Axes:
    """`line` has `at`, `estimate`, `lower` and `upper`; `marks` names strengths to point out."""
    ax = _strength_axes(ax, "Gain in held-out log-likelihood (± 1 SE)")
    draw_band(ax, line, COLOURS[0], step=False, alpha=0.22)
    ax.plot(line["at"], line["estimate"], color=COLOURS[0], lw=1.8)
    # Overfitting can cost far more than the best fit gains, and would flatten the peak.
    floor = -2 * max(line["upper"].max(), 1.0)
    if line["lower"].min() < floor:
        ax.set_ylim(floor, -0.6 * floor)
    lines = [
        ax.axvline(strength, color=colour, lw=1.2, linestyle=dashes)
        for strength, colour, dashes in zip(marks.values(), COLOURS[1:], ("-", "--"), strict=False)
    ]
    _add_legend(ax, lines, [f"{name}: {strength:.3g}" for name, strength in marks.items()])
    return ax
