import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survcpm.plots.diagnostics import plot_intercepts, plot_smooth


def test_a_smooth_is_drawn_in_order_over_its_points_and_reference(assert_legible):
    line = pd.DataFrame({"at": [3, 1, 2], "estimate": [4, 0.5, 1], "lower": 0.2, "upper": 8})
    ax = plot_smooth(line, points=line, reference=1, xlabel="Age", ylabel=r"$\x$", log_y=True)

    points, reference, smooth = ax.lines
    assert len(points.get_xdata()) == 3
    assert list(reference.get_ydata()) == [1, 1]
    assert_array_equal(smooth.get_xydata(), [[1, 0.5], [2, 1], [3, 4]])
    assert_legible(ax.figure)
    assert {"0.5", "1", "2"} <= {text.get_text() for text in ax.get_yticklabels()}


@pytest.mark.parametrize("log_x", [False, True])
def test_only_intercepts_straight_on_that_axis_lie_on_the_reference(log_x):
    y = np.arange(1.0, 21)
    points = pd.DataFrame({"at": [0, *y], "estimate": [5, *(2 - np.log(y))]})
    ax = plot_intercepts(points, xlabel="y", ylabel="Intercept", log_x=log_x)
    ax.figure.canvas.draw()

    dots, reference = (line.get_transform().transform(line.get_xydata()) for line in ax.lines)
    pixels_off = dots[:, 1] - np.polyval(np.polyfit(*reference.T, 1), dots[:, 0])
    assert len(dots) == 21 - log_x
    assert (np.abs(pixels_off).max() < 0.01) == log_x
