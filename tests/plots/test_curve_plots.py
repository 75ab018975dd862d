import numpy as np
import pandas as pd
import pytest

import survcpm as sc

AGES = {"entry": [50, 50, 55, 60], "exit": [62, 70, 80, 90], "died": [1, 0, 1, 1]}


def by_age():
    return sc.kaplan_meier("Surv(entry, exit, died) ~ 1", AGES)


def test_a_curve_begins_at_the_first_entry_with_those_who_enter_then_at_risk():
    ax = by_age().plot()
    assert ax.lines[0].get_xydata()[0].tolist() == [50, 1]
    assert [text.get_text() for text in ax.texts if text.xy[0] == 50] == ["2"]


def test_an_end_of_the_axis_can_be_left_open():
    assert by_age().plot(xlim=(None, 75)).get_xlim() == (50, 75)
    assert by_age().plot(xlim=(60, None)).get_xlim() == (60, 90)


@pytest.mark.parametrize("xlim", [75, (75, 50), ("a", "b"), (0, 1, 2), (0, float("nan"))])
def test_an_axis_needs_a_lower_and_a_higher_end(xlim):
    with pytest.raises(ValueError, match="xlim="):
        by_age().plot(xlim=xlim)


def test_one_minus_an_incidence_is_not_called_survival():
    curves = sc.cumulative_incidence("Surv(time, cause) ~ 1", sc.datasets.mgus2())[1]
    assert curves.plot().get_ylabel() == "Cumulative incidence of cause = 1"
    assert curves.plot("survival").get_ylabel() == "1 − cumulative incidence of cause = 1"


def test_a_score_has_whole_ticks():
    assert not (sc.ecdf("y ~ x1", sc.datasets.wine()).plot().get_xticks() % 1).any()


def test_a_conditional_curve_begins_at_its_start():
    curves = sc.kaplan_meier("Surv(entry, exit, died) ~ 1", AGES, start=65)
    assert curves.plot().lines[0].get_xydata()[0].tolist() == [65, 1]
    # At 61 four were at risk, but the one who died at 62 has been left out.
    assert curves.at_risk([61, 65])["estimate"].fillna(-1).tolist() == [-1, 3]


def test_the_names_of_rare_levels_do_not_overlap():
    levels = ["hardly ever", "once a month", "every week", "every day"]
    y = pd.Categorical.from_codes(np.repeat([0, 1, 2, 3], [2, 14, 100, 84]), levels, ordered=True)
    ax = sc.cpm("y ~ x", {"y": y, "x": np.arange(200) % 7}).plot_schoenfeld("x")
    ax.figure.canvas.draw()
    assert all(label.get_rotation() == 40 for label in ax.get_xticklabels())
    assert np.diff(ax.get_xticks()).min() > 0.03 * np.ptp(ax.get_xlim())


def test_an_effect_at_one_value_is_drawn_as_a_point():
    fit = sc.cox("Surv(time, event) ~ karno", sc.datasets.veteran())
    assert len(fit.plot_effect("karno", at={"karno": 80}).get_yticklabels()) == 1
