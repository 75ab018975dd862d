"""Parametric fits against lifelines' three AFT fitters, run to a tight tolerance."""

import lifelines
import numpy as np
import pytest
from lifelines import datasets
from numpy.testing import assert_allclose

import survcpm as sc

TIGHT = {"ftol": 1e-15, "maxiter": 1000}
FITTERS = {
    "probit": (lifelines.LogNormalAFTFitter, "mu_"),
    "logit": (lifelines.LogLogisticAFTFitter, "alpha_"),
    "loglog": (lifelines.WeibullAFTFitter, "lambda_"),
}


def agree(ours, theirs, location):
    form = ours.location_scale().drop("log_scale")
    errors = theirs.standard_errors_[location][form.index]
    assert_allclose(ours.llf, theirs.log_likelihood_, rtol=1e-7)
    assert_allclose((form.estimate - theirs.params_[location]) / errors, 0, atol=5e-3)
    assert_allclose(form.se, errors, rtol=1e-3)


@pytest.mark.parametrize("link", FITTERS)
def test_right_censored_fit_and_predictions(link):
    data, (fitter, location) = datasets.load_rossi(), FITTERS[link]
    theirs = fitter().fit(data, "week", "arrest", fit_options=TIGHT)
    right = " + ".join(data.columns.drop(["week", "arrest"]))
    ours = sc.aft(f"Surv(week, arrest) ~ {right}", data, link=link, baseline="log")
    agree(ours, theirs, location)
    rows, times = data.head(5), [10, 52, 200]
    curves = ours.predict(rows)
    for got, expected in [
        (curves.survival(times), theirs.predict_survival_function(rows, times=times).T),
        (curves.hazard(times), theirs.predict_hazard(rows, times=times).T),
        (curves.median(), theirs.predict_median(rows)),
        (curves.mean(), theirs.predict_expectation(rows)),
    ]:
        assert_allclose(got.estimate, np.ravel(expected), rtol=2e-3)


@pytest.mark.parametrize("link", FITTERS)
def test_interval_censored_fit(link):
    data, (fitter, location) = sc.datasets.diabetes().dropna().astype(float), FITTERS[link]
    theirs = fitter().fit_interval_censoring(
        data.assign(low=data.low.clip(1e-9)), "low", "high", fit_options=TIGHT
    )
    agree(sc.aft("Interval(low, high) ~ male", data, link=link, baseline="log"), theirs, location)


@pytest.mark.parametrize("link", FITTERS)
def test_fit_with_delayed_entry(link):
    data = sc.datasets.veteran()[["time", "event", "karno"]]
    data = data.assign(entry=np.where(data.time > 20, np.arange(len(data)) % 3 * 10, 0))
    fitter, location = FITTERS[link]
    theirs = fitter().fit(data, "time", "event", entry_col="entry", fit_options=TIGHT)
    ours = sc.aft("Surv(entry, time, event) ~ karno", data, link=link, baseline="log")
    agree(ours, theirs, location)
