import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

VETERAN = sc.datasets.veteran()
LONG = VETERAN.assign(
    arm=[f"Regimen {i % 6}, at $5 or $10 a day, with a very long name" for i in VETERAN.index]
)


def test_the_forest_shows_the_effects(assert_legible):
    fit = sc.cox("Surv(time, event) ~ arm + rcs(karno, 3) + age", LONG)
    ax = fit.plot(per={"age": 10})

    assert_allclose(ax.lines[1].get_xdata(), fit.effects(per={"age": 10})["estimate"])
    assert (ax.get_xlabel(), ax.get_xscale()) == ("Hazard ratio", "log")
    assert ax.get_yticklabels()[-1].get_text() == "age: per 10"
    assert_legible(ax.figure)


def test_a_partial_effect_is_the_contrast_with_the_reference():
    fit = sc.cox("Surv(time, event) ~ rcs(karno, 3) * arm + karno:age + age", VETERAN)
    frame = fit.partial_effect("karno", by="arm", at={"karno": [40, 80]})
    reference = {"karno": 60, "arm": "standard", "age": 62}

    assert frame.attrs["reference"] == reference
    for row in frame.itertuples():
        contrast = fit.contrast(reference | {"karno": row.at, "arm": row.group}, reference)
        limits = np.exp(contrast[["estimate", "lower", "upper"]].iloc[0])
        assert_allclose([row.estimate, row.lower, row.upper], limits)


def test_a_weibull_partial_effect_is_a_time_ratio():
    fit = sc.aft("Surv(time, event) ~ karno", VETERAN, link="loglog", baseline="log")
    frame = fit.partial_effect("karno", at={"karno": 70}, reference=60)
    limits = ["estimate", "lower", "upper"]
    assert_allclose(frame[limits], fit.effects(per={"karno": 10})[limits])


def test_each_stratum_is_its_own_reference():
    fit = sc.cox("Surv(time, event) ~ karno + karno:arm + strata(arm)", VETERAN)
    assert_allclose(fit.partial_effect("karno", "arm", at={"karno": 60})["estimate"], [1, 1])


def test_six_groups_with_long_names_stay_legible(assert_legible):
    fit = sc.cox("Surv(time, event) ~ rcs(karno, 3) + arm + trt", LONG)
    curves = fit.plot_effect("karno", by="arm")
    assert (len(curves.get_legend().get_texts()), curves.get_yscale()) == (6, "log")
    assert_legible(curves.figure)
    assert_legible(fit.plot_effect("arm", by="trt").figure)
    assert_legible(
        sc.cox("Surv(time, event) ~ age + strata(arm)", LONG).plot_intercepts()[0].figure
    )


def test_intercepts_are_drawn_against_y_and_log_y():
    fit = sc.cpm("y ~ x1", sc.datasets.ozone())
    plain, logged = fit.plot_intercepts()

    assert (plain.get_xscale(), logged.get_xscale()) == ("linear", "log")
    assert_allclose(logged.lines[0].get_xydata().T, [fit.thresholds.index, -fit.thresholds])
    ax = plt.subplots()[1]
    assert fit.plot_intercepts(ax=ax, log=True) is ax


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (("karnoo",), sc.FormulaError, "Did you mean 'karno'"),
        (("site",), sc.DataError, "strata"),
        (("karno", "karno"), sc.DataError, "other than"),
    ],
)
def test_an_effect_that_the_model_lacks_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        sc.cox("Surv(time, event) ~ karno + strata(site)", VETERAN).plot_effect(*arguments)


def test_a_partial_effect_takes_values_too_large_for_an_integer():
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=40), rng.random(40)
    small, large = (sc.cpm("y ~ x", {"y": y, "x": x * k}).partial_effect("x") for k in (1, 1e22))
    np.testing.assert_allclose(large["estimate"], small["estimate"])
