"""Free-baseline fits against stored values, each of which names its source.

The small invented tables each hold a trap that has caught users of other packages.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

CASES = json.loads(Path(__file__).with_name("regression_references.json").read_text("utf-8"))
CONCAVE = ["logit", "probit", "loglog", "cloglog"]
VETERAN = "Surv(time, event) ~ karno + age + trt"
TRIAL = "Surv(days, dead) ~ arm + age"
GRADE = "grade ~ arm + age"


def table(name):
    return pd.DataFrame(CASES[name]["data"])


def assert_stored(name, values, rtol=1e-5):
    expected = [float("nan" if value is None else value) for value in CASES[name]["expect"]]
    assert_allclose(np.ravel(values), expected, rtol=rtol, atol=1e-8)


def numbers(fit):
    return [*fit.params, *fit.bse, fit.llf]


@pytest.mark.parametrize("link", CONCAVE)
def test_censored_times(link):
    assert_stored(f"censored_{link}", numbers(sc.aft(VETERAN, sc.datasets.veteran(), link=link)))


def test_cox_gives_log_hazard_ratios_against_the_reference_named():
    data = sc.datasets.veteran()

    assert_stored("cox_full", numbers(sc.cox(VETERAN, data)))
    fit = sc.cox("Surv(time, event) ~ C(arm, reference='test')", data)
    assert_stored("reference_level", fit.params["arm[T.standard]"])


@pytest.mark.parametrize("link", [*CONCAVE, "cauchit"])
def test_no_covariates(link):
    data = sc.datasets.veteran()
    curve = sc.cpm("Surv(time, event) ~ 1", data, link=link).predict(data.head(1))

    values = curve.survival([30, 100, 200])[["estimate", "se"]]
    assert_stored(f"no_covariates_is_kaplan_meier_{link}", values)


@pytest.mark.parametrize("link", CONCAVE)
def test_a_continuous_outcome(link):
    fit = sc.cpm("y ~ x1 + x2", sc.datasets.ozone(), link=link)

    assert_stored(f"continuous_{link}", numbers(fit))


def test_intercepts_are_given_at_zero():
    assert_stored("intercepts", sc.cpm("y ~ x1 + x2", sc.datasets.ozone()).intercepts)


@pytest.mark.parametrize("link", [*CONCAVE, "cauchit"])
def test_an_ordinal_outcome(link):
    fit = sc.cpm("y ~ x1 + x2", sc.datasets.wine(), link=link)

    # The stored cauchit fit is good to three digits only.
    rtol = 1e-3 if link == "cauchit" else 1e-5
    assert_stored(f"ordinal_{link}", [*fit.thresholds, *numbers(fit)], rtol)


TRAPS = {
    "coded_1_2_comparison": partial(sc.cox, "Surv(days, pt_status == 2) ~ arm + age"),
    "zero_weight": partial(sc.cox, TRIAL, weights="copies"),
    "event_at_zero_cox": partial(sc.cox, TRIAL),
    "censored_before_first_event": partial(sc.cox, TRIAL),
    "near_ties_full": lambda d: sc.cox(TRIAL, d.assign(days=d["age_out"] - d["age_in"])),
    "tiny_times_cox": lambda d: sc.cox(TRIAL, d.assign(days=d["days"] * 1e-9)),
    "tiny_outcome": partial(sc.cpm, "molar ~ arm + age"),
    "date_offset_full": partial(sc.cox, "Surv(days, dead) ~ arm + stamp"),
    "skewed_covariate_full": partial(sc.cox, "Surv(days, dead) ~ crp"),
    "duplicated_index": lambda d: sc.cox(TRIAL, d.set_index("row"), weights="copies"),
    "unused_level": lambda d: sc.cox(
        TRIAL, d.assign(arm=pd.Categorical(d["arm"], ["Drug", "Surgery", "Control"]))
    ),
    "ordered_outcome_with_factor": lambda d: sc.cpm(
        GRADE, d.assign(grade=pd.Categorical(d["grade"], ["none", "mild", "severe"], ordered=True))
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_gives_the_right_fit(name):
    assert_stored(name, numbers(TRAPS[name](table(name))))


@pytest.mark.parametrize(
    ("name", "model", "formula"),
    [
        ("arm_without_events_full", sc.cox, TRIAL),
        ("separation_binary", sc.cpm, GRADE),
        ("separation_ordinal", sc.cpm, GRADE),
        ("separation_complete", sc.cpm, "grade ~ age"),
    ],
)
def test_an_estimate_with_no_finite_value_is_infinite(name, model, formula):
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = model(formula, table(name))

    assert_stored(name, [*fit.params, *fit.bse])


def test_rows_with_a_missing_value_are_left_out():
    with pytest.warns(sc.DroppedRowsWarning, match="age"):
        cox = sc.cox(TRIAL, table("missing_covariate"))
    with pytest.warns(sc.DroppedRowsWarning, match="grade"):
        cpm = sc.cpm(GRADE, table("missing_ordinal_outcome"))

    assert_stored("missing_covariate", [*numbers(cox), cox.nobs, *cox.dropped])
    assert_stored("missing_ordinal_outcome", [*numbers(cpm), cpm.nobs])


def test_fractional_weights_are_not_rounded():
    name = "fractional_weights_full"

    assert_stored(name, sc.cox(TRIAL, table(name), weights="copies").params)


def test_a_covariate_in_huge_units():
    fit = sc.cox(TRIAL, table("huge_scale_full").eval("age = age * 1e9"))

    assert_stored("huge_scale_full", np.multiply(numbers(fit), [1, 1e9, 1, 1e9, 1]))


def test_a_level_and_a_column_whose_names_could_collide():
    fit = sc.cpm("grade ~ C(x1) + x11", table("colliding_names"))

    assert_stored("colliding_names", fit.params[["x1[T.1]", "x11"]])


@pytest.mark.parametrize(
    ("name", "formula", "patient"),
    [
        ("date_offset_prediction", "Surv(days, dead) ~ stamp", {"stamp": [2000000025]}),
        ("newdata_one_level", TRIAL, {"arm": ["Surgery"], "age": [60]}),
    ],
)
def test_a_trap_gives_the_right_prediction(name, formula, patient):
    curve = sc.cox(formula, table(name)).predict(patient)

    assert_stored(name, curve.survival([6, 12, 20])["estimate"])


@pytest.mark.parametrize(
    ("change", "formula", "column"),
    [
        ({"dead": lambda d: d["dead"] + 1}, TRIAL, "dead"),
        ({"dead": lambda d: d["dead"].map({0: "Alive", 1: "Dead"})}, TRIAL, "dead"),
        ({"dead": 0}, TRIAL, "dead"),
        ({"age": lambda d: np.where(d.index > 0, d["age"], np.inf)}, TRIAL, "age"),
        ({"months": lambda d: d["age"] * 12}, f"{TRIAL} + months", "months"),
        ({"site": 7}, f"{TRIAL} + site", "site"),
        ({"grade": lambda d: np.resize(["none", "mild", "severe"], len(d))}, GRADE, "grade"),
    ],
)
def test_data_that_cannot_mean_one_thing_are_refused_by_column(change, formula, column):
    with pytest.raises(sc.DataError, match=column):
        sc.cox(formula, table("event_at_zero_cox").assign(**change))


def test_an_unseen_level_is_not_predicted_as_the_reference():
    fit = sc.cox(TRIAL, table("event_at_zero_cox"))

    with pytest.raises(sc.DataError, match=r"arm.*Surgery"):
        fit.predict({"arm": ["Surgery"], "age": [60]})
