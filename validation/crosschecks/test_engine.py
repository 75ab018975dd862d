"""The free baseline against lifelines, on simulated data."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter, LogNormalAFTFitter
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.likelihoods.links import LINKS
from validation.benchmarks.data import covariates, right_side, survival_data

FORMULA = f"Surv(time, event) ~ {right_side(3)}"


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("days", [None, 10])
def test_no_covariates_gives_the_kaplan_meier_curve_of_lifelines(link, days):
    data = survival_data(500, 1, days=days)
    at = np.quantile(data["time"], [0.1, 0.5, 0.9])
    theirs = KaplanMeierFitter().fit(data["time"], data["event"]).predict(at)

    ours = sc.cpm("Surv(time, event) ~ 1", data, link=link).predict(data.head(1)).survival(at)

    assert_allclose(ours["estimate"], theirs, rtol=1e-10)


@pytest.mark.parametrize(("n", "reach"), [(300, 0.1), (5000, 0.02)])
def test_the_full_likelihood_closes_in_on_the_partial_one(n, reach):
    # The two are different estimators, so their gap is measured in standard errors.
    data = survival_data(n, 3)
    ours, theirs = sc.cox(FORMULA, data), CoxPHFitter().fit(data, "time", "event")

    assert np.max(np.abs(ours.params - theirs.params_) / theirs.standard_errors_) < reach
    assert_allclose(ours.bse, theirs.standard_errors_, rtol=reach / 5)
    curves = ours.predict(data.head(5)).survival([0.3, 1, 2])
    expected = theirs.predict_survival_function(data.head(5), [0.3, 1, 2]).T.to_numpy().ravel()
    assert np.max(np.abs(curves["estimate"] - expected) / curves["se"]) < 2 * reach


def test_the_free_probit_finds_the_log_normal_model_when_that_is_true():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(4000, 3)), columns=covariates(3))
    times, censoring = rng.lognormal(data @ [0.4, 0, -0.2], 0.7), rng.exponential(4, 4000)
    data = data.assign(time=np.minimum(times, censoring), event=times < censoring)
    theirs = LogNormalAFTFitter().fit(data, "time", "event").params_
    shifts = theirs["mu_"][covariates(3)] / np.exp(theirs["sigma_"]["Intercept"])

    ours = sc.aft(FORMULA, data)

    assert np.max(np.abs(ours.params - shifts) / ours.bse) < 0.25
