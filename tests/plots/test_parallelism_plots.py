import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

VETERAN = sc.datasets.veteran()


def test_the_smooth_follows_a_fading_effect_about_the_coefficient():
    fit = sc.cox("Surv(time, event) ~ karno + age", VETERAN, method="efron")
    points, reference, line = fit.plot_schoenfeld("karno").lines

    scaled = fit.residuals("scaled_schoenfeld")["karno"]
    assert_allclose(np.sort(points.get_ydata()), np.sort(scaled))
    assert_allclose(reference.get_ydata(), fit.params["karno"])
    assert line.get_ydata()[0] < fit.params["karno"] < line.get_ydata()[150]


def test_a_term_of_several_columns_scatters_about_one():
    fit = sc.cox("Surv(time, event) ~ site + karno", VETERAN, method="efron")

    assert_allclose(fit.plot_schoenfeld("site").lines[0].get_ydata().mean(), 1)


def test_curves_by_group_are_kaplan_meier_on_the_links_scale():
    line = (
        sc.cox("Surv(time, event) ~ karno + strata(arm)", VETERAN).plot_parallelism("arm").lines[0]
    )
    standard = sc.kaplan_meier("Surv(time, event) ~ 1", VETERAN.query("arm == 'standard'"))

    time, height = line.get_xdata()[:20], line.get_ydata()[:20]
    assert_allclose(np.exp(-np.exp(height)), standard.survival(time)["estimate"])


def test_six_groups_with_long_labels_stay_legible(assert_legible):
    arms = [f"Chemoradiotherapy and then maintenance, at ${i} or ${i + 1} a day" for i in range(6)]
    data = VETERAN.assign(arm=np.resize(arms, 137))
    fit = sc.aft("Surv(time, event) ~ arm + karno", data, link="logit")

    assert_legible(fit.plot_schoenfeld(fit.params.index[0]).figure)
    for column, groups in [("arm", 6), ("karno", 4)]:
        ax = fit.plot_parallelism(column)
        assert len(ax.get_legend().get_texts()) == groups
        assert_legible(ax.figure)


def test_an_unknown_name_is_refused_with_the_nearest():
    fit = sc.cox("Surv(time, event) ~ karno", VETERAN)

    for plot in (fit.plot_schoenfeld, fit.plot_parallelism):
        with pytest.raises(sc.DataError, match="mean 'karno'"):
            plot("Karno")
