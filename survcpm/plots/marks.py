"""Lines, bands and points, thinned to what can be seen."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survcpm.arrays import Floats, Ints

_LINE_BINS = 1500
_POINT_BINS = 300


def finite_column(frame: pd.DataFrame, name: str) -> Floats:
    """Give a column as floats, with nan, which Matplotlib leaves out, for infinities."""
    values = frame[name].to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def thin_line(frame: pd.DataFrame, xlim: tuple[float, float] | None = None) -> pd.DataFrame:
    """Sort a line by `at`, and keep the ends and extremes of each narrow stretch."""
    at = finite_column(frame, "at")
    order = np.argsort(at, kind="stable")[: np.count_nonzero(~np.isnan(at))]
    if len(order) <= 4 * _LINE_BINS:
        return frame.iloc[order]
    at, estimate = at[order], finite_column(frame, "estimate")[order]

    # Stretches hold few rows as well as little width, so that a log axis or a zoom looks right.
    starts = np.zeros(len(at), dtype=bool)
    starts[:: len(at) // _LINE_BINS] = True
    left, right = xlim or (at[0], at[-1])
    edges = np.linspace(left, right, _LINE_BINS)
    starts[np.searchsorted(at, edges).clip(max=len(at) - 1)] = True
    for name in frame.columns.intersection(["estimate", "lower", "upper"]):
        starts[1:] |= np.diff(np.isnan(finite_column(frame, name)[order]))
    first, stretch = np.flatnonzero(starts), np.cumsum(starts) - 1

    kept = [first, first[1:] - 1, np.array([len(at) - 1])]
    for extreme in (np.minimum, np.maximum):
        rows = np.flatnonzero(estimate == extreme.reduceat(estimate, first)[stretch])
        kept.append(rows[np.diff(stretch[rows], prepend=-1) > 0])
    return frame.iloc[order[np.unique(np.concatenate(kept))]]


def draw_band(ax: Axes, line: pd.DataFrame, colour: str, *, step: bool, alpha: float) -> None:
    """Shade between `lower` and `upper`, where the line has them."""
    if "lower" not in line or "upper" not in line:
        return
    at, lower, upper = (finite_column(line, name) for name in ("at", "lower", "upper"))
    if step:  # Matplotlib's own steps would drop the last one before a nan.
        at, lower, upper = at.repeat(2)[1:], lower.repeat(2)[:-1], upper.repeat(2)[:-1]
    ax.fill_between(at, lower, upper, color=colour, alpha=alpha, linewidth=0)


def draw_points(ax: Axes, points: pd.DataFrame, **style: Any) -> None:
    """Mark `estimate` against `at`, leaving out points that others would hide."""
    x, y = finite_column(points, "at"), finite_column(points, "estimate")
    across, up = ax.transScale.transform(np.column_stack([x, y])).T
    rows = np.flatnonzero(np.isfinite(across) & np.isfinite(up))
    if len(rows) > 10 * _POINT_BINS:
        cells = _bin(across[rows]) * (_POINT_BINS + 1) + _bin(up[rows])
        rows = rows[~pd.Index(cells).duplicated()]
    # A vector file with many thousands of markers is slow to open.
    ax.plot(x[rows], y[rows], linestyle="none", rasterized=len(rows) > 5000, **style)


def _bin(values: Floats) -> Ints:
    return ((values - values.min()) / (np.ptp(values) or 1) * _POINT_BINS).astype(np.int64)
