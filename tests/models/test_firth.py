"""Firth's penalty, by hand and against direct maximisation."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import survcpm as sc
from tests.models.penalty_cases import CASES, fitter, make_table, profile

FIRTH = sc.Firth()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.tuples(*[st.sampled_from([0, 1, 2, 7, 100_000])] * 4))
@example((0, 2, 10_000_000, 7))
@example((0, 300, 10_000_000, 100_000))
def test_logit_on_a_two_by_two_table_adds_a_half_to_each_cell(cells):
    a, b, c, d = cells
    if min(a + b, c + d, a + c, b + d) == 0:
        return
    table = {"y": [1, 0, 1, 0], "x": [1, 1, 0, 0], "w": cells}
    fit = sc.cpm("y ~ x", table, weights="w", penalty=FIRTH)

    a, b, c, d = np.add(cells, 0.5)
    assert fit.params["x"] == pytest.approx(np.log(a * d / (b * c)), abs=1e-6)
    assert fit.intercepts.item() == pytest.approx(np.log(c / d), abs=1e-6)


def test_binary_outcome_with_strata_equals_their_indicators():
    table = make_table(0, 80, 2).assign(site=lambda t: t["id"] % 2)
    strata = sc.cpm("event ~ x0 + strata(site)", table, penalty=FIRTH)
    indicators = sc.cpm("event ~ x0 + site", table, penalty=FIRTH)

    assert strata.params["x0"] == pytest.approx(indicators.params["x0"], rel=1e-7)


def test_two_patients_under_the_partial_likelihood():
    # The likelihood is q = r / (1 + r) for a hazard ratio r, and the information q (1 - q).
    # So q^1.5 (1 - q)^0.5 is greatest at q = 3/4, or r = 3.
    table = {"time": [1, 2], "event": [1, 1], "x": [1, 0]}
    fit = sc.cox("Surv(time, event) ~ x", table, method="efron", penalty=FIRTH)

    assert fit.params["x"] == pytest.approx(np.log(3), rel=1e-7)
    assert fit.bse["x"] == pytest.approx(np.sqrt(16 / 3), rel=1e-7)
    assert fit.llf == pytest.approx(np.log(3 / 4), rel=1e-7)
    objective = fit._fitted.estimate.solution.objective
    # Standardising doubles x, and so makes the information 4 × 3/16.
    assert objective == pytest.approx(np.log(3 / 4) + 0.5 * np.log(3 / 4), rel=1e-12)


def separated_table(seed, n):
    """x2 marks the rows that outlast all the others."""
    table = make_table(seed, n, 3)
    last = table["grade"] == 5
    return table.assign(x2=last & (last.cumsum() > 1), event=table["event"] & ~last)


@pytest.mark.parametrize("case", CASES)
def test_estimate_is_the_direct_maximum_under_separation(case):
    # In these data no cell is on the brink of emptying, where the penalty has a jump.
    table = separated_table(1, 20)
    fit = fitter(case, 3)(table, penalty=FIRTH)
    solution = fit._fitted.estimate.solution
    likelihood = solution.likelihood
    # Search in units of standard errors, from some way off.
    size = len(solution.evaluation.gradient)
    root = np.linalg.cholesky(solution.evaluation.information.solve(np.eye(size)))

    def loss(z):
        theta = likelihood.advance(solution.theta, root @ z, 1.0)
        at = None if theta is None else likelihood.evaluate(theta)
        if at is None or not np.isfinite(at.value) or len(at.gradient) != size:
            return 1e6
        covariance = np.linalg.inv(at.information.schur)
        if case.startswith("binary"):
            covariance = at.information.solve(np.eye(size))
        return np.linalg.slogdet(covariance)[1] / 2 - at.value

    found = minimize(loss, np.full(size, 0.02), jac="3-point", tol=1e-7)
    assert_allclose(found.x, 0, atol=1e-6)
    assert solution.objective == pytest.approx(-found.fun, abs=1e-9)
    assert fit.llf <= profile(case, table, fit.params) + 1e-9
    alive = fit.predict(table[:2]).survival(0 if case.startswith("binary") else 1)["estimate"]
    assert alive.between(0, 1, inclusive="neither").all()


@pytest.mark.parametrize("case", CASES)
def test_small_separated_samples_converge(case):
    for seed in range(4):
        fit = fitter(case, 3)(separated_table(seed, 16), penalty=FIRTH)
        assert np.isfinite([fit.params, fit.bse]).all()


def test_estimate_does_not_run_off_through_a_cell_that_fills_on_the_way():
    fit = fitter("visits", 3)(separated_table(32, 20), penalty=FIRTH)

    assert (fit.params.abs() < 3 * fit.bse).all()
    assert fit.bse["x2"] < 20


def test_rare_level_among_many_intercepts():
    # The level's few rows add exp(β) H to the loss and ½ β to the penalty, so exp(β) H = ½.
    table = make_table(0, 30_000, 2)
    rare = table["id"] < 3
    table = table.assign(rare=rare, event=table["event"] & ~rare)
    fit = sc.cox("Surv(time, event) ~ x0 + rare", table, penalty=FIRTH)

    few = table[rare].sort_values("time")
    hazards = fit.predict(few).cumulative_hazard(few["time"], intervals=False)
    assert hazards["estimate"].to_numpy().reshape(3, 3).trace() == pytest.approx(0.5, rel=1e-3)


@pytest.mark.parametrize("method", ["full", "efron"])
def test_column_without_information_is_named(method):
    table = {"time": [1, 2, 3, 4, 5], "event": [0, 1, 1, 0, 1], "x": [1, 2, 0, 3, 1]}
    table["early"] = [1, 0, 0, 0, 0]
    with pytest.raises(sc.DataError, match="no information on 'early',"):
        sc.cox("Surv(time, event) ~ x + early", table, method=method, penalty=FIRTH)


def test_profile_limits_keep_the_whole_determinant():
    # As for the two patients above, the objective is 1.5 log q + 0.5 log(1 - q).
    table = {"time": [1, 2], "event": [1, 1], "x": [1, 0]}
    fit = sc.cox("Surv(time, event) ~ x", table, method="efron", penalty=FIRTH)

    q = 1 / (1 + np.exp(-fit.conf_int(method="profile").loc["x"]))
    assert_allclose(3 * np.log(0.75 / q) + np.log(0.25 / (1 - q)), 3.841458821, rtol=1e-6)
