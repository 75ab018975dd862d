import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc

NAN, INF = np.nan, np.inf
ALL = "Interval(low, high) ~ 1"
ASSAY = {"y": ["<0.5"] * 4 + ["0.5", "0.7", "2", "3", ">100", ">100"]}


def test_a_row_that_spans_two_cells_is_shared_between_them():
    # With m in (0, 1]: m^2 (1 - m) * 1 is greatest at m = 2/3.
    curves = sc.turnbull(ALL, {"low": [0, 0, 2, 0], "high": [1, 1, 3, 3]})
    assert_allclose(curves.table()[["low", "high", "mass"]], [[0, 1, 2 / 3], [2, 3, 1 / 3]])
    assert curves.llf == pytest.approx(np.log(4 / 27))
    assert_allclose(curves.survival([0.5, 1, 2.5, 3]).estimate, [1, 1 / 3, 1 / 3, 0])


def test_one_visit_gives_the_isotonic_regression_and_leaves_a_cell_empty():
    # The event is seen at visits 1, 3 and 4, not at 2, 5 and 6: pooling gives 1/2 throughout.
    data = {"low": [NAN, 2, NAN, NAN, 5, 6], "high": [1, NAN, 3, 4, NAN, NAN]}
    table = sc.turnbull(ALL, data).table()
    assert_allclose(table[["low", "high", "mass"]], [[-INF, 1, 0.5], [6, INF, 0.5]])


def test_visits_that_share_an_end_point_share_no_mass():
    table = sc.turnbull(ALL, {"low": [0, 3], "high": [3, 6]}).table()
    assert_allclose(table[["low", "high", "mass"]], [[0, 3, 0.5], [3, 6, 0.5]])


@pytest.mark.parametrize("outcome", ["Surv(stop, event)", "Surv(start, stop, event)"])
def test_exact_and_right_censored_rows_give_kaplan_meier_with_greenwood_errors(outcome):
    ours, theirs = (
        estimate(f"{outcome} ~ surgery", sc.datasets.heart()).survival([30, 200, 700])
        for estimate in (sc.turnbull, sc.kaplan_meier)
    )
    assert_allclose(ours.iloc[:, 1:], theirs.iloc[:, 1:], rtol=1e-7)


def test_groups_are_fitted_apart_and_whole_weights_are_copies():
    data = sc.datasets.diabetes().assign(w=lambda d: d.index % 3)
    both = sc.turnbull("Interval(low, high) ~ male", data, weights="w").table()
    alone = sc.turnbull(ALL, data.loc[data.index.repeat(data.w * data.male)]).table()
    assert_allclose(both[both.group == 1].iloc[:, 1:], alone.iloc[:, 1:], atol=1e-8)


def test_without_exact_rows_limits_span_a_cell_and_are_wider_than_walds():
    data = {"low": [0, 1, 2], "high": [1, 2, 3], "n": [30, 40, 30]}
    curves = sc.turnbull(ALL, data, weights="n")
    found = curves.survival([0, 1, 1.5, 2])

    hazard = -np.log(0.7)
    margin = 2.11 * np.sqrt(0.3 / 70) / hazard
    assert_allclose(
        found.loc[1, ["lower", "upper"]].astype(float), 0.7 ** np.exp([margin, -margin])
    )
    assert (found.lower[2], found.upper[2]) == (found.lower[3], found.upper[1])
    assert found.lower[0] == 1
    assert found.se.isna().all()
    assert_allclose(curves.median()[["estimate", "lower", "upper"]], [[2, 1, 2]])
    assert "not normal" in repr(curves)


def test_a_quantile_beyond_a_detection_limit_is_a_bound():
    found = sc.turnbull("Assay(y) ~ 1", ASSAY).quantile([0.2, 0.4, 0.45, 0.9])
    assert_array_equal(found.estimate, [NAN, NAN, 0.5, NAN])
    assert found.bound.tolist() == ["<0.5", "<0.5", "", ">100"]
    assert "<0.5" in repr(sc.turnbull("Assay(y) ~ 1", {"y": ["<0.5", "<0.5", "1"]})).split()


@pytest.mark.parametrize("limit", [0.5, 0, -3, 1e12])
def test_under_a_limit_is_kept_apart_from_exactly_at_it(limit):
    curves = sc.turnbull("Assay(y) ~ 1", {"y": [f"<{limit}"] * 2 + [f"{limit}", f"{limit + 1}"]})
    assert_allclose(curves.cdf([limit - 1000, limit]).estimate, [NAN, 0.75])
    assert_allclose(curves.exceedance(limit).estimate, 0.5)
    assert_allclose(curves.probability(limit).estimate, 0.25)
    assert_allclose(curves.probability().estimate, [0.5, 0.25, 0.25])
    assert curves.probability().bound[0].startswith("<")


def test_a_higher_limit_shares_its_mass_among_the_values_under_it():
    table = sc.turnbull("Assay(y) ~ 1", {"y": ["<0.5", "0.7", "<1", "1"]}).table()
    assert_allclose(table[["high", "mass"]], [[0.5, 3 / 8], [0.7, 3 / 8], [1, 1 / 4]])


@pytest.mark.parametrize("readout", [("mean",), ("pseudomedian",), ("rmst", 10)])
def test_an_average_of_values_under_a_limit_is_refused(readout):
    with pytest.raises(sc.DataError, match=r"under the limit 0\.5"):
        getattr(sc.turnbull("Assay(y) ~ 1", ASSAY), readout[0])(*readout[1:])


def test_a_late_entrant_says_nothing_of_the_time_before_its_entry():
    # Hazards: 1 of 3 in (0, 1], then 2 of 4 in (1, 2].
    data = {"entry": [0, 0, 0, 1, 1], "low": [0, 1, 2, 1, 2], "high": [1, 2, INF, 2, INF]}
    curves = sc.turnbull("Interval(low, high, entry=entry) ~ 1", data)
    assert_allclose(curves.table().mass, [1 / 3, 1 / 3, 1 / 3])


def test_the_plot_shades_each_cell():
    from matplotlib.figure import Figure

    curves = sc.turnbull(ALL, {"low": [0, 0, 2, 0], "high": [1, 1, 3, 3]})
    ax = curves.plot(ax=Figure().subplots(), intervals=False)
    boxes = [path.get_extents().extents for path in ax.collections[-1].get_paths()]
    assert_allclose(boxes, [[0, 1 / 3, 1, 1], [2, 0, 3, 1 / 3]])
