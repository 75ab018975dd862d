"""Draw one estimate with its band and censoring marks, and the table of counts under it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from survcpm.inputs.timeline import count_passed, same_value

_ROWS = ("At risk", "Censored", "Events")


def current_axes(ax: Any) -> Any:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def take_color(ax: Any, style: dict[str, Any]) -> Any:
    """Remove the colour from `style`; without one, take the next that the Axes would use."""
    given = [color for name in ("c", "color") if (color := style.pop(name, None)) is not None]
    return given[0] if given else ax._get_lines.get_next_color()


def draw_estimate(
    fitter: Any,
    estimate: pd.DataFrame,
    limits: pd.DataFrame | None,
    *,
    loc: slice | None = None,
    iloc: slice | None = None,
    show_censors: bool = False,
    censor_styles: dict[str, Any] | None = None,
    ci_legend: bool = False,
    ci_force_lines: bool = False,
    ci_only_lines: bool = False,
    ci_no_lines: bool = False,
    ci_alpha: float = 0.25,
    ci_show: bool = True,
    at_risk_counts: bool = False,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Other keywords, such as `logx`, `title` and line styles, go to ``DataFrame.plot``."""
    shown = part_shown(estimate, loc, iloc)
    ax = current_axes(ax)
    color = take_color(ax, style)
    drawstyle = style.setdefault("drawstyle", fitter._drawstyle)
    label = style.pop("label", fitter._label)
    if show_censors:
        marks = {"marker": "+", "ms": 12, "mew": 1, "linestyle": "None", "color": color}
        _mark_censoring(fitter, shown, ax, drawstyle, marks, censor_styles or {})
    if shown.shape[1] == 1:
        shown = shown.set_axis([label], axis=1)
    shown.plot(ax=ax, color=color, **style)
    if ci_show and limits is not None:
        band = part_shown(limits, loc, iloc)
        if ci_force_lines or ci_only_lines:
            for name, limit in band.items():
                name = name if ci_legend else f"_{name}"
                ax.plot(limit, color=color, lw=1, alpha=0.6, drawstyle=drawstyle, label=name)
            if ci_legend and style.get("legend", True):
                ax.legend()
        else:
            step = (drawstyle[6:] or "pre") if drawstyle.startswith("steps") else None
            width = 0.0 if ci_no_lines else 1.0
            ax.fill_between(
                band.index, *band.to_numpy().T, alpha=ci_alpha, color=color, lw=width, step=step
            )
    if at_risk_counts:
        add_at_risk_counts(fitter, labels=[label], ax=ax)
        if ax.figure.get_layout_engine() is None:
            ax.figure.tight_layout()
    return ax


def part_shown(frame: pd.DataFrame, loc: slice | None, iloc: slice | None) -> pd.DataFrame:
    if loc is not None and iloc is not None:
        raise ValueError("Cannot set both loc and iloc: choose times or positions.")
    if loc is not None:
        return frame.loc[loc]
    return frame if iloc is None else frame.iloc[iloc]


def _mark_censoring(
    fitter: Any, shown: pd.DataFrame, ax: Any, drawstyle: str, *styles: dict[str, Any]
) -> None:
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    table = _event_table(fitter)
    times, heights = shown.index.to_numpy(float), shown.to_numpy()[:, 0]
    at = table.index.to_numpy(float)[table["censored"].to_numpy() > 0]
    at = at[(at >= times.min(initial=np.inf)) & (at <= times.max(initial=-np.inf))]
    if len(at):
        stepped = drawstyle == "steps-post"
        on_curve = (
            heights[count_passed(times, at) - 1] if stepped else np.interp(at, times, heights)
        )
        style = {k: v for given in styles for k, v in normalize_kwargs(given, Line2D).items()}
        ax.plot(at, on_curve, **style)


def _event_table(fitter: Any) -> pd.DataFrame:
    table = getattr(fitter, "event_table", None)
    if table is None:
        raise ValueError(f"{fitter!r} has no event table: it must be fitted to durations first.")
    return table


def add_at_risk_counts(
    *fitters: Any,
    labels: Any = None,
    rows_to_show: Sequence[str] | None = None,
    ypos: float = -0.6,
    xticks: Any = None,
    ax: Any = None,
    at_risk_count_from_start_of_period: bool = False,
    **text_style: Any,
) -> Any:
    """Write the numbers at risk, censored and with events under each tick of the x axis.

    Parameters
    ----------
    labels
        One for each fitter; by default their own, and False for none.
    rows_to_show
        Some of "At risk", "Censored" and "Events".
    ypos
        The table's top, in inches from the x axis.
    at_risk_count_from_start_of_period
        Count those whose time is the tick's own as at risk, as R does.
    """
    rows = list(_ROWS if rows_to_show is None else rows_to_show)
    if not set(rows) <= set(_ROWS):
        raise ValueError(f"rows_to_show={rows_to_show!r} must be among {list(_ROWS)}.")
    if labels is None or isinstance(labels, bool):
        labels = ["" if labels is False else fitter._label for fitter in fitters]
    labels = [str(label) for label in labels]
    if len(labels) != len(fitters):
        raise ValueError(f"There are {len(fitters)} fitters but {len(labels)} labels.")
    text_style.pop("fig", None)  # Older scripts pass it; the Axes know their figure.
    ax = current_axes(ax)
    low, high = sorted(ax.get_xlim())
    if xticks is None:
        xticks = [tick for tick in ax.get_xticks() if low <= tick <= high]
    ticks = np.asarray(xticks, dtype=float)
    counts = [_counts(fitter, ticks, at_risk_count_from_start_of_period) for fitter in fitters]
    columns = np.array([[own[row] for row in rows] for own in counts]).transpose(2, 0, 1)
    texts = [_column_text(column.tolist()) for column in columns]
    if texts:
        texts[0] = _first_text(columns[0].tolist(), labels, rows)
        ax.set_xlim(min(low, ticks.min()), max(high, ticks.max()))
    _write_under(ax, ticks, texts, ypos, {"ha": "right"} | text_style)
    return ax


def _counts(fitter: Any, ticks: Any, from_start: bool) -> dict[str, Any]:
    table = _event_table(fitter)
    times = table.index.to_numpy(float)
    passed = count_passed(times, ticks)

    def read(column: Any) -> Any:
        return np.rint(np.append([0], column)[passed]).astype(int)

    on_time = same_value(times[passed - 1], ticks) & from_start
    remaining = read(table["at_risk"] - table["removed"])
    return {
        "At risk": np.where(on_time, read(table["at_risk"]), remaining),
        "Censored": read(table["censored"].cumsum()),
        "Events": read(table["observed"].cumsum()),
    }


def _column_text(counts: list[list[int]]) -> str:
    between = "\n" if len(counts[0]) == 1 else "\n\n\n"
    return "\n" + between.join("\n".join(map(str, own)) for own in counts)


def _first_text(counts: list[list[int]], labels: list[str], rows: list[str]) -> str:
    """The first tick's counts, with the names of the rows to their left."""
    width = len(str(np.max(counts)))

    def line(name: str, count: int) -> str:
        # In the usual fonts a digit is as wide as two spaces.
        return f"{name:>10}   {'  ' * (width - len(str(count)))}{count}\n"

    if len(rows) == 1:
        return f"{rows[0]}\n" + "".join(map(line, labels, (own[0] for own in counts)))
    blocks = ["".join(map(line, rows, own)) for own in counts]
    return "\n".join(f"{label}\n{block}" for label, block in zip(labels, blocks, strict=True))


def _write_under(ax: Any, ticks: Any, texts: list[str], ypos: float, style: dict[str, Any]) -> None:
    """The table is the tick labels of a twin, so layout engines leave room for it."""
    figure = ax.figure
    current = figure.gca()
    twin = ax.twiny()
    inches = ax.get_position().height * figure.bbox.height / figure.dpi
    for spine in twin.spines.values():
        spine.set_visible(False)
    twin.spines["bottom"].set_position(("axes", ypos / inches))
    twin.xaxis.tick_bottom()
    twin.xaxis.set_label_position("bottom")
    twin.set_xscale(ax.get_xscale())
    twin.set_xticks(ticks, texts, **style)
    twin.set_xticks([], minor=True)
    twin.tick_params(axis="x", length=0)
    twin.grid(False)
    twin.set_xlim(ax.get_xlim())
    # Limits that are set later must move the counts along with the curves.
    ax.callbacks.connect("xlim_changed", lambda moved: twin.set_xlim(moved.get_xlim()))
    figure.sca(current)
