"""Ridge and the elastic net against lifelines, whose `penalizer` is lam divided by the rows."""

import lifelines
import numpy as np
import pytest
from lifelines.datasets import load_rossi
from numpy.testing import assert_allclose

import survcpm as sc

ROSSI = load_rossi()
COLUMNS = ["fin", "age", "race", "wexp", "mar", "paro", "prio"]
PRECISE = {"precision": 1e-12, "r_precision": 1e-14}


def ours(penalty, columns=COLUMNS):
    formula = f"Surv(week, arrest) ~ {' + '.join(columns)}"
    return sc.cox(formula, ROSSI, method="efron", penalty=penalty)


def theirs(penalizer, l1_ratio=0.0, **options):
    fitter = lifelines.CoxPHFitter(penalizer=penalizer, l1_ratio=l1_ratio)
    return fitter.fit(ROSSI, "week", "arrest", **options)


@pytest.mark.parametrize("penalizer", [0.001, 0.1, 5.0])
def test_ridge_coefficients_errors_and_objective(penalizer):
    fit, peer = ours(sc.Ridge(penalizer * len(ROSSI))), theirs(penalizer, fit_options=PRECISE)

    assert_allclose(fit.params, peer.params_, rtol=1e-6)
    assert_allclose(fit.cov_params(), peer.variance_matrix_, rtol=1e-6)
    # lifelines reports the penalised log-likelihood.
    assert fit._fitted.estimate.solution.objective == pytest.approx(peer.log_likelihood_, rel=1e-9)


def test_ridge_with_a_strength_for_each_coefficient():
    strengths = np.array([0, 0.1, 0.5, 0.1, 0, 2, 0.01])
    fit = ours(sc.Ridge(len(ROSSI), factors=dict(zip(COLUMNS, strengths, strict=True))))
    peer = theirs(strengths, fit_options=PRECISE)

    assert_allclose(fit.params, peer.params_, rtol=1e-6)
    assert_allclose(fit.bse, peer.standard_errors_, rtol=1e-6)


def test_ridge_with_strata():
    fit = ours(sc.Ridge(0.1 * len(ROSSI)), [c.replace("wexp", "strata(wexp)") for c in COLUMNS])

    assert_allclose(fit.params, theirs(0.1, strata="wexp", fit_options=PRECISE).params_, rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0.5, 1.0])
def test_elastic_net_has_zeros_where_lifelines_leaves_small_numbers(l1_ratio):
    fit, peer = ours(sc.ElasticNet(0.05 * len(ROSSI), l1_ratio)), theirs(0.05, l1_ratio)

    assert_allclose(fit.params, peer.params_, atol=1e-4)
    assert list(fit.params == 0) == list(peer.params_.abs() < 1e-4)
