import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from survcpm.plots.forest import plot_forest


def effects(*rows, index=None):
    return pd.DataFrame(rows, columns=["estimate", "lower", "upper"], index=index)


def test_numbers_are_printed_with_ne_for_what_is_not_estimable():
    rows = [(0.5, 0.25, 1), (0.998, 0.996, 0.9995), (2, 1, np.inf), (np.inf, 1, 2), (0, 0, np.nan)]
    ax = plot_forest(effects(*rows), xlabel="Hazard ratio", alpha=0.1)

    assert ax.get_xscale() == "log"
    assert [text.get_text() for text in ax.texts] == [
        "Estimate (90% CI)",
        "0.50 (0.25 to 1.00)",
        "0.9980 (0.9960 to 0.9995)",
        "2.00 (1.00 to NE)",
        "NE",
        "NE",
    ]


def test_differences_have_a_linear_axis_and_a_reference_at_zero():
    ax = plot_forest(effects((-2, -3, -1)), xlabel="Shift", ratio=False)

    assert ax.get_xscale() == "linear"
    assert list(ax.lines[0].get_xdata()) == [0, 0]
    assert ax.get_xlim()[0] < -3 < 0 < ax.get_xlim()[1]


def test_a_wild_limit_ends_in_an_arrow():
    ax = plot_forest(effects((0.5, 0.3, 0.9), (2, 1, 1e9)), xlabel="Odds ratio")

    (arrow,) = [line for line in ax.lines if line.get_marker() in ("<", ">")]
    assert arrow.get_marker() == ">"
    assert arrow.get_xdata()[0] == ax.get_xlim()[1] < 100


def test_a_frame_with_no_estimate_still_draws(assert_legible):
    assert_legible(plot_forest(effects((np.inf, np.nan, np.nan)), xlabel="Odds ratio").figure)


@pytest.mark.parametrize("own_axes", [False, True])
def test_subgroups_get_headings_and_text_columns(assert_legible, own_axes):
    labels = [r"$\income$", "Under the median of the region at entry to the trial", "_other"]
    frame = effects((np.nan,) * 3, (0.5, 0.3, 0.9), (1, 0.5, 2), index=labels)
    frame = frame.assign(heading=[True, False, False], Events=[None, "9/20", r"$\x$"])
    ax = plt.subplots()[1] if own_axes else None
    ax = plot_forest(frame, ax=ax, xlabel="Hazard ratio", columns=["Events"])

    assert_legible(ax.figure)
    assert ax.texts[1].get_text() == ""
    assert [text.get_text() for text in ax.texts[4:]] == ["Events", "", "9/20", r"$\x$"]
    assert [text.get_fontweight() for text in ax.get_yticklabels()] == ["bold", "normal", "normal"]
