"""The calibration plot: observed against predicted probabilities."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survcpm.arrays import Floats
from survcpm.plots.canvas import COLOURS, REFERENCE_LINE, SMALL_FONT, make_room, prepare_axes, wrap

_BINS = 60


def plot_calibration(
    curve: pd.DataFrame,
    predicted: Floats,
    weights: Floats | None,
    event: str,
    *,
    ax: Axes | None = None,
) -> Axes:
    """`curve` has `predicted`, `apparent` and `corrected`. A histogram shows the predictions."""
    ax = prepare_axes(ax, (5.0, 5.0), wrap(f"Predicted {event}", 50), f"Observed {event}")
    shown = curve[["predicted", "apparent", "corrected"]].to_numpy()
    least, most = np.nanmin(shown), np.nanmax(shown)
    margin = max(0.1 * (most - least), 1e-3)
    limits = max(least - margin, 0.0), min(most + margin, 1.0)
    counts, edges = np.histogram(predicted, _BINS, limits, weights=weights)
    heights = 0.08 * counts / counts.max()
    ax.stairs(heights, edges, fill=True, color="0.78", transform=ax.get_xaxis_transform())
    ax.plot(limits, limits, label="Ideal", **REFERENCE_LINE)
    marker = "o" if len(curve) <= 12 else None
    for column, label, colour, width in (
        ("apparent", "Apparent", COLOURS[1], 1.1),
        ("corrected", "Corrected for optimism", COLOURS[0], 2.0),
    ):
        ax.plot(
            curve["predicted"], curve[column], color=colour, lw=width, marker=marker, label=label
        )
    ax.set(xlim=limits, ylim=limits)
    ax.legend(frameon=False, fontsize=SMALL_FONT, loc="upper left")
    make_room(ax)
    return ax
