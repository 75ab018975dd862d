import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from survcpm.lifelines import KaplanMeierFitter, NelsonAalenFitter, WeibullFitter, plotting

T, E = [1, 2, 2, 4, 5], [1, 1, 0, 0, 1]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def kmf():
    return KaplanMeierFitter(label="arm").fit(T, E)


def test_a_curve_is_a_step_line_with_a_band_and_marks(ax, kmf):
    assert kmf.plot(ax=ax, show_censors=True, censor_styles={"markersize": 4}, c="red") is ax
    marks, line = ax.lines
    assert_allclose(marks.get_xydata(), [[2, 0.6], [4, 0.6]])
    assert_allclose(line.get_ydata(), [1, 0.8, 0.6, 0.6, 0])
    assert (line.get_drawstyle(), line.get_color(), line.get_label()) == (
        "steps-post",
        "red",
        "arm",
    )
    assert (len(ax.collections), ax.get_xlabel()) == (1, "timeline")


@pytest.mark.parametrize(("from_start", "counts"), [(False, "5 2 2 0"), (True, "5 4 2 0")])
def test_numbers_at_risk_are_right_between_and_after_the_times(ax, kmf, from_start, counts):
    plotting.add_at_risk_counts(
        kmf,
        ax=kmf.plot(ax=ax),
        fig=ax.figure,
        xticks=[0, 2, 3, 6],
        rows_to_show=["At risk"],
        at_risk_count_from_start_of_period=from_start,
    )
    table = ax.figure.axes[1]
    assert " ".join(text.get_text().split()[-1] for text in table.get_xticklabels()) == counts
    ax.set_xlim(0, 4)
    assert table.get_xlim() == (0, 4)
    assert ax.figure.gca() is ax


def test_model_checks_draw_the_model_against_the_data(ax):
    model = WeibullFitter().fit(T, E)
    points = plotting.qq_plot(model, ax=ax).collections[0].get_offsets()
    assert_allclose(points, np.transpose([model.percentile([0.8, 0.6]), [1, 2]]))
    labels = [line.get_label() for line in plotting.cdf_plot(model, ax=Figure().subplots()).lines]
    assert labels == ["empirical CDF", "fitted weibull"]


def test_areas_and_log_log_curves(ax, kmf):
    assert plotting.rmst_plot(kmf, t=3, ax=ax).texts[0].get_text() == "RMST=2.400"
    both = plotting.rmst_plot(kmf, KaplanMeierFitter().fit([1]), t=3, ax=Figure().subplots())
    assert both.texts[0].get_text().endswith("=1.400")
    line = kmf.plot_loglogs(ax=Figure().subplots()).lines[0]
    assert_allclose(line.get_xydata()[2], [np.log(2), np.log(-np.log(0.6))])


def test_lifetimes_run_from_entry_and_mark_only_events(ax):
    plotting.plot_lifetimes([3, 1], [1, 0], entry=[2, 0], ax=ax)
    assert_allclose(ax.collections[0].get_segments(), [[[0, 0], [1, 0]], [[2, 1], [3, 1]]])
    assert_allclose(ax.collections[1].get_offsets(), [[3, 1]])
    other = plotting.plot_interval_censored_lifetimes([1, 2], [np.inf, 4], ax=Figure().subplots())
    assert [len(marks.get_offsets()) for marks in other.collections[1:]] == [0, 1, 1]


def test_a_smoothed_hazard_needs_a_bandwidth(ax):
    naf = NelsonAalenFitter().fit(T, E)
    with pytest.raises(ValueError, match="bandwidth"):
        naf.plot_hazard(ax=ax)
    line = naf.plot_hazard(bandwidth=2, ax=ax).lines[0]
    assert line.get_ydata()[0] == pytest.approx(0.75 * 0.75 / 5 / 2)
