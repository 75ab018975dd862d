"""Efron's partial likelihood against lifelines' CoxPHFitter, on simulated data."""

import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose

import survcpm as sc
from validation.benchmarks.data import survival_data

PRECISE = {"precision": 1e-12, "r_precision": 1e-14}


def assert_same_fit(ours, theirs):
    assert_allclose(ours.params, theirs.params_, rtol=1e-5)
    assert_allclose(ours.bse, theirs.standard_errors_, rtol=1e-5)
    assert_allclose(ours.llf, theirs.log_likelihood_, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_sandwich_errors_curves_and_residuals_without_ties():
    """With ties, lifelines takes these from Breslow's hazard, where we follow R."""
    data = survival_data(300, 2)
    theirs = CoxPHFitter().fit(data, "time", "event", robust=True, fit_options=PRECISE)
    ours = sc.cox("Surv(time, event) ~ x1 + x2", data, method="efron", robust=True)

    assert_same_fit(ours, theirs)
    times = sorted(data["time"].head(5))
    curves = theirs.predict_survival_function(data.head(3), times).T.to_numpy().ravel()
    assert_allclose(ours.predict(data.head(3)).survival(times)["estimate"], curves, rtol=1e-5)
    for kind in ("martingale", "deviance", "schoenfeld"):
        expected = theirs.compute_residuals(data, kind).sort_index()
        assert_allclose(ours.residuals(kind), expected.get(kind, expected), atol=1e-5)
