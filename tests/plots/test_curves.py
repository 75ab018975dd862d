import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survcpm.plots.curves import plot_curves

LABELS = {"xlabel": "Days", "ylabel": "Survival"}
LONG_NAMES = [f"Study drug {dose} mg every three weeks with chemotherapy" for dose in range(6)]


def curves(names):
    rows = [(name, at, 1 - at / 400) for name in names for at in (0, 100, 300)]
    return pd.DataFrame(rows, columns=["group", "at", "estimate"])


def counts(names):
    return lambda times: pd.DataFrame(
        [(name, time, 1000 - time) for name in names for time in times],
        columns=["group", "at", "estimate"],
    )


def test_names_stay_text_in_order_of_appearance():
    names = ["z", "_hidden", r"$\nonsense$"]
    ax = plot_curves(curves(names), at_risk=counts(names), xlabel=names[2], ylabel=names[2])
    ax.figure.canvas.draw()  # Mathematics with an unknown symbol would raise here.

    assert [text.get_text() for text in ax.get_legend().get_texts()] == names


def test_each_count_stands_under_its_tick():
    ax = plt.subplots()[1]
    ax.set_xticks([0, 120, 240])
    plot_curves(curves("a"), ax=ax, at_risk=counts("a"), **LABELS)

    cells = {text.xy[0]: text.get_text() for text in ax.texts if text.xycoords[0] == "data"}
    assert cells == {0: "1,000", 120: "880", 240: "760"}


@pytest.mark.parametrize("names", [["Observation", "Drug"], LONG_NAMES], ids=["two", "six long"])
@pytest.mark.parametrize("place", ["new figure", "own axes", "grid", "tight grid"])
def test_the_risk_table_is_neither_cut_off_nor_overlaid(assert_legible, place, names):
    axes = [None] if place == "new figure" else [plt.subplots()[1]]
    if "grid" in place:
        axes = plt.subplots(2, 2, figsize=(11, 9))[1].flat[:3]
    for ax in axes:
        figure = plot_curves(curves(names), ax=ax, at_risk=counts(names), **LABELS).figure
    if place == "tight grid":
        figure.tight_layout()

    assert_legible(figure)


def test_a_band_covers_the_last_step_that_has_limits():
    frame = curves("a").assign(lower=[0.9, 0.6, np.nan], upper=[1, 0.8, np.nan])
    (outline,) = plot_curves(frame, **LABELS).collections[0].get_paths()

    assert outline.contains_point((299, 0.7))


def test_an_open_turnbull_cell_is_shaded_to_the_edge():
    cell = pd.DataFrame({"group": ["a"], "low": 300, "high": np.inf, "top": 0.25, "bottom": 0})
    ax = plot_curves(curves("a"), undetermined=cell, **LABELS)

    (box,) = ax.collections[0].get_paths()
    assert_array_equal(box.get_extents().extents, [300, 0, ax.get_xlim()[1], 0.25])


def test_a_long_curve_is_thinned_but_keeps_its_ends_and_peaks():
    estimate = np.linspace(1, 0, 200_000)
    estimate[123_457] = 5
    frame = pd.DataFrame({"group": 0, "at": np.arange(200_000), "estimate": estimate})
    line, marks = plot_curves(frame, censored=frame, probability=False, **LABELS).lines

    assert len(line.get_xdata()) < 12_000
    assert {0, 123_457, 199_999} <= set(line.get_xdata())
    assert len(marks.get_xdata()) < 1000


def test_fifty_groups_are_all_drawn_with_no_legend():
    ax = plot_curves(curves(range(50)), at_risk=counts(range(50)), **LABELS)

    assert len(ax.collections[0].get_paths()) == 50
    assert ax.get_legend() is None


def test_ordinal_levels_are_named_on_the_axis():
    names = {0: "None", 100: r"$\mild$", 300: "Severe"}
    ax = plot_curves(curves("a"), tick_labels=names, **LABELS)
    ax.figure.canvas.draw()

    assert {text.get_position()[0]: text.get_text() for text in ax.get_xticklabels()} == names
