"""The report's figures, drawn at the width of a printed page."""

import contextlib
import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from survcpm.errors import warn
from survcpm.inputs.messages import shorten
from survcpm.report.document import Figure, Row, printable
from survcpm.report.trial import Trial
from survcpm.results.distributions import Distributions
from survcpm.results.text import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

WIDTH = 6.7  # Inches: A4 or Letter, less the margins.
# Drawn this much larger than they are printed, the figures have type of the tables' size.
_SCALE = 1.1
_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS")


def _blank(height: float) -> "Drawing":
    # A bare figure needs no display, whatever backend is set.
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure as Drawing

    drawing = Drawing(figsize=(_SCALE * WIDTH, height))
    FigureCanvasAgg(drawing)
    return drawing


def draw_curves(
    trial: Trial, curves: Distributions, rising: bool, ticks: Sequence[float], banded: bool
) -> "Drawing":
    """Survival or, if `rising`, cumulative incidence."""
    from matplotlib.ticker import FuncFormatter

    from survcpm.plots.curves import plot_curves

    names = pd.Index([_label(arm) for arm in trial.arms])
    if not names.is_unique:
        names = pd.Index([f"{name} [{place}]" for place, name in enumerate(names, 1)])
    steps = curves.table(alpha=trial.options.alpha, intervals=banded)
    start = pd.DataFrame({"group": curves.groups, "at": 0.0, "estimate": float(not rising)})
    lines = pd.concat([start, steps]).sort_values("group", kind="stable", ignore_index=True)

    def named(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(group=names[frame["group"]])

    legend_lines = sum(len(name) // 70 + 1 for name in names) if max(map(len, names)) > 25 else 1
    drawing = _blank(3.5 + 0.17 * len(names) + 0.19 * legend_lines)
    ax = drawing.add_axes((0.08, 0.1, 0.905, 0.885))
    ax.set_xticks(ticks, [f"{tick:.7g}" for tick in ticks])
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.3g}"))
    if rising:
        top = min(max(1.1 * lines[["estimate", "upper"]].max().max(), 0.05), 1.02)
        ax.set_ylim(-0.02 * top, top)
    end = lines["at"].max() or 1.0
    plot_curves(
        named(lines),
        ax=ax,
        censored=named(lines[lines["censored"] > 0]),
        at_risk=lambda times: named(curves.at_risk(times)),
        xlabel=_label(trial.with_unit("Time")),
        ylabel="Cumulative incidence (%)" if rising else "Event-free (%)",
        legend_above=True,
        dashed=True,
        probability=not rising,
        xlim=(-0.02 * end, 1.02 * end),
    )
    return drawing


def draw_forest(trial: Trial, rows: Sequence[Row]) -> "Drawing":
    """Draw rows of a subgroup table."""
    from survcpm.plots.forest import plot_forest

    ratios, tests = f"Hazard ratio\n({percent(trial.options.alpha)} CI)", "Interaction\np-value"
    frame = pd.DataFrame(
        [
            {
                **dict.fromkeys(("estimate", "lower", "upper"), math.nan),
                **row.cells[2].numbers,
                "heading": not row.cells[2].numbers,
                ratios: row.cells[2].text,
                tests: row.cells[3].text,
            }
            for row in rows
        ],
        [_label(row.label) for row in rows],
    )
    n_lines = sum(len(label) // 22 * 0.6 + 1 for label in frame.index)
    drawing = _blank(min(1.0 + 0.21 * n_lines, 9.2))
    ax = drawing.add_axes((0.1, 0.02, 0.7, 0.96))
    plot_forest(frame, ax=ax, xlabel="Hazard ratio", columns=[ratios, tests], estimates=False)
    return drawing


def _label(text: str) -> str:
    return shorten(printable(" ".join(text.split())), 140)


@contextlib.contextmanager
def _style(fonts: Sequence[str] = ()) -> Iterator[None]:
    """The same figure whatever the user's own settings."""
    import matplotlib as mpl
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    families = [name for name in fonts if name in installed] or ["DejaVu Sans"]
    settings: dict[Any, Any] = {k: v for k, v in mpl.rcParamsDefault.items() if k != "backend"}
    settings |= {"font.family": families, "font.size": 9, "svg.fonttype": "none"}
    with mpl.rc_context(settings | {"svg.hashsalt": "survcpm"}):
        yield


def to_svg(figure: Figure) -> str:
    """An element for a page, whose text is still text: the browser finds fonts for any script."""
    image = io.StringIO()
    with _style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.draw().savefig(image, format="svg", metadata=blank)
    text = image.getvalue()
    # Matplotlib numbers its groups afresh in each figure, but a page's ids must be unique.
    return re.sub(r'<g id="[^"]*">', "<g>", text[text.index("<svg") :])


def to_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    with _style((*_FONTS, *_OTHER_SCRIPTS)), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.draw().savefig(image, format="png", dpi=300)
    if any("Glyph" in str(warning.message) for warning in caught):
        warn(
            "No installed font has every character of the labels, so the Word file's figures show "
            "boxes for some. Install a font such as Noto Sans CJK, or use the HTML page.",
            UserWarning,
        )
    return image.getvalue()
