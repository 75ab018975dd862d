"""Paths and screened fits meet the conditions for a maximum over all the columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.estimation.problem import solve
from survcpm.inference.estimate import Estimate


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


@pytest.mark.parametrize("method", ["full", "efron"])
@pytest.mark.parametrize("cluster", [None, "w"])
def test_screened_errors_need_no_information_in_the_held_slopes(method, cluster):
    table, formula = table_of(1, 120, 130, 0.9)
    fit = sc.cox(formula, table, method=method, cluster=cluster, penalty=sc.ElasticNet(12, 0.9))
    screened, contrasts = fit._fitted.estimate, np.eye(130)[:-1] - np.eye(130)[1:]
    whole = Estimate(solve(screened.solution.problem), screened.robust, screened.clusters)

    assert_allclose(screened.slope_variances, whole.slope_covariance.diagonal(), rtol=1e-5)
    assert_allclose(screened.slope_covariance, whole.slope_covariance, atol=1e-7)
    assert_allclose(screened.combine(contrasts), whole.combine(contrasts), atol=1e-7)
    assert screened.n_parameters == pytest.approx(whole.n_parameters)
    str(fit.summary())
    assert "evaluation" not in vars(screened.solution)
    assert_allclose(screened.covariance.slopes, whole.covariance.slopes, atol=1e-7)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_wide_lasso_finds_its_maximum_where_the_baseline_alone_has_none(link):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 34))).add_prefix("x")
    formula = f"Surv(entry, time, event) ~ {' + '.join(table.columns)}"
    # The times' long tail comes from x0: without it they look like the far tail of the link.
    table["x0"] = np.exp(1.2 * rng.normal(size=150))
    table = table.assign(time=6 * table["x0"] + rng.logistic(size=150), event=1)
    table = table.assign(entry=rng.uniform(3, 5, 150)).query("time > entry")

    fit = sc.aft(formula, table, link=link, baseline="linear", penalty=sc.ElasticNet(5, 1))
    assert fit.location_scale().loc["x0", "estimate"] == pytest.approx(6, abs=0.3)

    # A path would start on that plateau, and stay there.
    options = {"model": "aft", "link": link, "baseline": "linear", "lams": [5]}
    with pytest.raises(sc.ConvergenceError):
        sc.penalty_path(formula, table, **options)
    exempting = sc.penalty_path(formula, table, exempt="x0", **options)
    assert exempting.table["llf"].item() == pytest.approx(exempting.fit(5).llf)


def test_screened_fit_takes_the_first_of_equal_columns():
    table, formula = table_of(2, 150, 140, 0.0)
    table.iloc[:, 20:137] = table[["x0"] * 117].to_numpy()
    params = sc.cox(formula, table, method="efron", penalty=sc.ElasticNet(5, 1)).params

    assert params["x0"] > 0
    assert not params.iloc[20:137].any()
