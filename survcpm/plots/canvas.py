"""The look that all plots share, and the room that their labels need."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import GridSpecFromSubplotSpec, SubplotSpec
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

# Okabe and Ito's colours for colour-blind readers, without the yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
REFERENCE_LINE: dict[str, Any] = {"color": "0.35", "linewidth": 0.8, "linestyle": (0, (4, 3))}
# Without these, Matplotlib reads the text between two dollar signs as mathematics.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
SMALL_FONT = 9.0
POINTS_PER_INCH = 72


def prepare_axes(ax: Axes | None, size: tuple[float, float], xlabel: str, ylabel: str) -> Axes:
    """Label the user's axes, or those of a new figure of `size` inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel(xlabel, **PLAIN_TEXT)
    ax.set_ylabel(wrap(ylabel, 45), **PLAIN_TEXT)
    return ax


def wrap(label: object, width: int) -> str:
    """Break a label into lines of at most `width` characters."""
    return textwrap.fill(str(label), width)


def text_width(text: str) -> float:
    """Measure the longest line of a text in the small font, in points."""
    font = FontProperties(size=SMALL_FONT)
    lines = text.replace(" ", ".").split("\n")  # Leading spaces have no ink to measure.
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines]
    return 1.05 * max(widths)  # Hinting widens text at low resolutions.


def size_in_points(ax: Axes) -> tuple[float, float]:
    """Give the width and height of the axes as they now stand."""
    scale = POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


class _RatioLocator(Locator):
    """Ticks at round numbers on a log axis, as many as fit, whatever the range."""

    def __call__(self) -> Any:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        room = max(3, min(self.axis.get_tick_space(), 9))
        if high / low < 5:
            return [
                t for t in MaxNLocator(room - 1, steps=[1, 2, 5]).tick_values(low, high) if t > 0
            ]
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            decades = LogLocator(subs=multiples, numticks=99).tick_values(low, high)
            if len(ticks := [t for t in decades if low <= t <= high]) <= room:
                return ticks
        return LogLocator(numticks=room).tick_values(low, high)


def label_log_axis(axis: Axis) -> None:
    """Write 0.5, 1, 2 on a log axis, in place of powers of ten."""
    axis.set_major_locator(_RatioLocator())
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def name_ticks(ax: Axes, names: Mapping[float, object]) -> None:
    """Label increasing places on the x axis: slanted where crowded, and none on top of another."""
    left, right = sorted(ax.get_xlim())
    scale = 0.8 * size_in_points(ax)[0] / (right - left)
    shown = [at for at in names if left <= at <= right]
    places: list[float] = []
    for at in shown[:: len(shown) // 20 + 1]:
        if not places or (at - places[-1]) * scale > 1.5 * SMALL_FONT:
            places.append(at)
    labels = [wrap(names[at], 16) for at in places]
    widths = np.array([text_width(label) for label in labels])
    crowded = (widths[1:] + widths[:-1] > 1.8 * scale * np.diff(places)).any()
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, labels, **(slant if crowded else {}), **PLAIN_TEXT)


def make_room(ax: Axes) -> None:
    """Shrink the axes until all their text clears the figure's edge and the other axes."""
    figure = ax.figure.figure
    if figure.get_constrained_layout():
        return
    free, start = _free_space(ax), ax.bbox.frozen()
    for _ in range(3):  # Shrinking changes the ticks, and so the room that their labels need.
        used, box = ax.get_tightbbox(for_layout_only=True) or ax.bbox, ax.bbox
        fitted = Bbox.from_extents(
            box.x0 + max(free.x0 - used.x0, 0),
            box.y0 + max(free.y0 - used.y0, 0),
            box.x1 - max(used.x1 - free.x1, 0),
            box.y1 - max(used.y1 - free.y1, 0),
        )
        unchanged = fitted.width > box.width - 0.5 and fitted.height > box.height - 0.5
        if unchanged or fitted.width < start.width / 10 or fitted.height < start.height / 10:
            return
        if (spec := _own_spec(ax)) is None:
            ax.set_position(fitted.transformed(ax.figure.transSubfigure.inverted()))
        else:
            ax.set_subplotspec(_Inset(spec, _slot(ax), fitted)[1, 1])


class _Inset(GridSpecFromSubplotSpec):
    """Margins inside a subplot's slot. Unlike set_position, they survive a later tight_layout."""

    def __init__(self, spec: SubplotSpec, slot: Bbox, inner: Bbox) -> None:
        widths = np.diff([slot.x0, inner.x0, inner.x1, slot.x1]).clip(min=0)
        heights = (-np.diff([slot.y1, inner.y1, inner.y0, slot.y0])).clip(min=0)
        super().__init__(3, 3, spec, 0, 0, height_ratios=heights, width_ratios=widths)
        self.whole = spec


def _own_spec(ax: Axes) -> SubplotSpec | None:
    spec = ax.get_subplotspec()
    grid = spec.get_gridspec() if spec is not None else None
    return grid.whole if isinstance(grid, _Inset) else spec


def _free_space(ax: Axes) -> Bbox:
    """Find the part of the figure that belongs to these axes, in pixels."""
    margin = 6 * ax.figure.dpi / POINTS_PER_INCH
    left, bottom, right, top = ax.figure.bbox.padded(-margin).extents
    own = _slot(ax)
    # A gap between columns is for the y labels to its right; one between rows is shared.
    for other in map(_slot, ax.figure.axes):
        if other.y0 < own.y1 and other.y1 > own.y0:
            if other.x1 <= own.x0:
                left = max(left, other.x1 + margin)
            elif other.x0 >= own.x1:
                right = min(right, own.x1 + margin / 2)
        elif other.x0 < own.x1 and other.x1 > own.x0:
            if other.y1 <= own.y0:
                bottom = max(bottom, (other.y1 + own.y0) / 2 + margin)
            else:
                top = min(top, (other.y0 + own.y1) / 2)
    return Bbox.from_extents(left, bottom, right, top)


def _slot(ax: Axes) -> Bbox:
    """Find where a subplot stood before it was shrunk."""
    spec = _own_spec(ax)
    if spec is None:
        return ax.bbox
    return spec.get_position(ax.figure).transformed(ax.figure.transSubfigure)  # type: ignore[arg-type]
