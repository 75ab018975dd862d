import matplotlib
import matplotlib.pyplot as plt
import pytest
from matplotlib.text import Annotation

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _leave_no_figure_and_no_setting_behind():
    before = dict(matplotlib.rcParams)
    yield
    plt.close("all")
    assert dict(matplotlib.rcParams) == before


@pytest.fixture
def assert_legible():
    def check(figure):
        """No annotation, axis label or legend is cut off or lies on another."""
        figure.canvas.draw()
        boxes = []
        for ax in figure.axes:
            artists = [*ax.findobj(Annotation), ax.xaxis.label, ax.yaxis.label, ax.get_legend()]
            boxes += [artist.get_window_extent() for artist in artists if artist is not None]
        boxes = [box.padded(-0.5) for box in boxes if box.width > 1]
        for i, box in enumerate(boxes):
            assert figure.bbox.contains(*box.min)
            assert figure.bbox.contains(*box.max)
            assert box.count_overlaps(boxes[:i]) == 0

    return check
