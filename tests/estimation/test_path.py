"""Paths and screened fits meet the conditions for a maximum over all the columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.estimation.problem import solve


def table_of(seed, n, p, correlation):
    """Ten effects, ties, and rare levels. x1 matters only once x0 is in the model."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((p, n))
    for j in range(1, p):
        x[j] = correlation * x[j - 1] + np.sqrt(1 - correlation**2) * x[j]
    x[-3:] = np.arange(n) % 40 == np.arange(3)[:, None]
    risk = np.exp(2 * (x[0] - correlation * x[1]) + 0.3 * x[5:13].sum(axis=0))
    time = np.ceil(50 * rng.exponential(size=n) / risk)
    table = pd.DataFrame(x.T).add_prefix("x")
    table = table.assign(time=time, event=rng.random(n) < 0.7, w=rng.integers(1, 4, n))
    return table, f"Surv(time, event) ~ {' + '.join(table.columns[:p])}"


@pytest.mark.parametrize("l1_ratio", [1, 0.3])
@pytest.mark.parametrize(
    ("n", "p", "correlation", "lams"), [(400, 50, 0.95, 100), (60, 150, 0.5, 60), (200, 40, 0.8, 4)]
)
def test_every_point_meets_the_conditions_for_a_maximum(n, p, correlation, lams, l1_ratio):
    table, formula = table_of(n, n, p, correlation)
    options = {"method": "efron", "weights": "w", "exempt": "x3", "l1_ratio": l1_ratio}
    path = sc.penalty_path(formula, table, lams=lams, **options)
    fitted = path.fit(1.0)._fitted
    solution = fitted.estimate.solution

    points = -path.params * fitted.scaling.scales
    for lam, slopes, llf in zip(points.index, points.to_numpy(), path.table["llf"], strict=True):
        at, penalty = solution.likelihood.evaluate(slopes), solution.problem.penalty.scaled(lam)
        pull, free = at.gradient - penalty.ridge * slopes, slopes != 0
        assert_allclose(pull[free], (penalty.lasso * np.sign(slopes))[free], atol=2e-7 * n)
        assert (np.abs(pull) <= penalty.lasso + 2e-7 * n).all()
        assert llf == pytest.approx(at.value, abs=1e-4)


@pytest.mark.parametrize(
    "options", [{"method": "efron"}, {"method": "full"}, {"model": "cpm", "link": "probit"}]
)
def test_points_found_together_are_single_fits_with_their_freedom(options):
    table, formula = table_of(0, 200, 90, 0.5)
    path = sc.penalty_path(formula, table, l1_ratio=0.5, lams=40, **options)
    path = pickle.loads(pickle.dumps(path))

    for lam, row in path.table.iloc[[0, 25, 32, 39]].iterrows():
        fit = path.fit(lam)
        n_baseline = fit._fitted.estimate.solution.likelihood.n_baseline
        assert_allclose(path.params.loc[lam], fit.params, atol=1e-6)
        assert row["llf"] == pytest.approx(fit.llf, abs=1e-5)
        assert row["df"] == pytest.approx(fit.aic / 2 + fit.llf - n_baseline, abs=1e-5)


@pytest.mark.parametrize("method", ["full", "efron"])
@pytest.mark.parametrize("lam", [0.3, 8, 1000])
def test_screened_fit_is_the_fit_of_all_the_columns(method, lam):
    table, formula = table_of(1, 120, 130, 0.9)
    fit = sc.cox(formula, table, method=method, penalty=sc.ElasticNet(lam, 0.9, exempt="x3"))
    screened = fit._fitted.estimate.solution

    whole = solve(screened.problem)
    assert_allclose(screened.theta, whole.theta, atol=1e-8)
    assert screened.log_likelihood == pytest.approx(whole.log_likelihood, abs=1e-8)
    assert_allclose(screened.evaluation.gradient, whole.evaluation.gradient, atol=1e-6)
    assert (fit.bse.isna() == (whole.slopes == 0)).all()


def test_screened_fit_takes_the_first_of_equal_columns():
    table, formula = table_of(2, 150, 140, 0.0)
    table.iloc[:, 20:137] = table[["x0"] * 117].to_numpy()
    params = sc.cox(formula, table, method="efron", penalty=sc.ElasticNet(5, 1)).params

    assert params["x0"] > 0
    assert not params.iloc[20:137].any()
