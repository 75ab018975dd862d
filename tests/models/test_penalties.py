"""Ridge and the elastic net, by their definitions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import survcpm as sc
from tests.models.penalty_cases import CASES, fitter, make_table, profile

TABLE = make_table(0, 60, 4)
COX = fitter("efron", 4)


def test_two_by_two_table_solves_the_score_equation_by_hand():
    # 3 of 4 succeed at x = 1, and 1 of 4 at x = -1, so α = 0 and the score is 6 - 8 F(β).
    # s² = 8/7. The lasso's equation is score = lam s, and the ridge's score = lam s² β.
    table = {"y": [1, 0, 1, 0], "x": [1, 1, -1, -1], "w": [3, 1, 1, 3]}
    s = np.sqrt(8 / 7)

    def fit(penalty):
        return sc.cpm("y ~ x", table, weights="w", penalty=penalty)

    assert fit(sc.ElasticNet(1 / s, 1)).params["x"] == pytest.approx(np.log(5 / 3), rel=1e-12)
    assert fit(sc.ElasticNet(2.001 / s, 1)).params["x"] == 0
    ridge, beta = fit(sc.Ridge(1 / (s**2 * np.log(5 / 3)))), np.log(5 / 3)
    information = 8 * expit(beta) * expit(-beta)
    assert ridge.params["x"] == pytest.approx(beta, rel=1e-12)
    assert ridge.bse["x"] == pytest.approx((information + 1 / beta) ** -0.5, rel=1e-12)
    assert ridge.llf == pytest.approx(6 * np.log(5 / 8) + 2 * np.log(3 / 8), rel=1e-12)
    df = 1 + information / (information + 1 / beta)
    assert ridge.aic == pytest.approx(2 * (df - ridge.llf), rel=1e-12)
    assert ridge.llnull == pytest.approx(8 * np.log(0.5))


@pytest.mark.parametrize("case", CASES)
@settings(derandomize=True, deadline=None, max_examples=4)
@given(seed=st.integers(0, 999), lam=st.floats(0.3, 12), l1_ratio=st.sampled_from([0, 0.4, 1]))
def test_score_balances_the_penalty(case, seed, lam, l1_ratio):
    table = make_table(seed, 50, 4)
    fit = fitter(case, 4)(table, penalty=sc.ElasticNet(lam, l1_ratio, exempt="x3"))

    params = fit.params
    s, strength = table[params.index].std(), lam * (params.index != "x3")
    shifts = np.diag(1e-4 / s)
    score = np.array(
        [profile(case, table, params + h) - profile(case, table, params - h) for h in shifts]
    )
    pull = score / 2e-4 - strength * (1 - l1_ratio) * s * params
    moving = params != 0
    assert_allclose(pull[moving], (strength * l1_ratio * np.sign(params))[moving], atol=1e-4)
    assert (abs(pull) <= strength * l1_ratio + 1e-4).all()
    assert fit.llf == pytest.approx(profile(case, table, params), abs=1e-9)


@pytest.mark.parametrize("case", ["binary", "censored", "interval", "efron", "lognormal-interval"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_more_columns_than_rows(case, l1_ratio):
    table = make_table(1, 25, 60)
    fit = fitter(case, 60)(table, penalty=sc.ElasticNet(1.5, l1_ratio))

    assert np.isfinite(fit.params).all()
    assert (0 < np.count_nonzero(fit.params) < 25) == bool(l1_ratio)
    assert_array_equal(np.isfinite(fit.bse), fit.params != 0)


def test_ridge_shares_an_effect_between_equal_columns_and_the_lasso_takes_the_first():
    table = TABLE.assign(twin=TABLE["x0"] * 2)
    alone, both = (f"Surv(time, event) ~ x0 + x1{more}" for more in ("", " + twin"))

    one = sc.cox(alone, table, penalty=sc.Ridge(4, factors={"x0": 0.5})).params
    two = sc.cox(both, table, penalty=sc.Ridge(4)).params
    assert_allclose(two, [one["x0"] / 2, one["x1"], one["x0"] / 4])
    one, two = (sc.cox(f, table, penalty=sc.ElasticNet(2, 1)).params for f in (alone, both))
    assert_allclose(two, [*one, 0])
    with pytest.raises(sc.DataError, match="redundant"):
        sc.cox(both, table, penalty=sc.Ridge(4, exempt=["x0", "twin"]))


def test_whole_weights_equal_repeated_rows():
    table, penalty = TABLE.assign(w=TABLE["id"] % 4), sc.ElasticNet(5, 0.5)
    weighted = fitter("censored", 4)(table, weights="w", penalty=penalty)
    repeated = fitter("censored", 4)(table.loc[table.index.repeat(table["w"])], penalty=penalty)

    assert_allclose(weighted.params, repeated.params, rtol=1e-9)
    assert_allclose(weighted.bse, repeated.bse, rtol=1e-9)


def test_weights_that_add_up_to_under_one_only_rescale_the_strength():
    small = COX(TABLE.assign(w=0.001), weights="w", penalty=sc.Ridge(0.005))

    assert_allclose(small.params, COX(TABLE, penalty=sc.Ridge(5)).params, rtol=1e-9)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("case", ["censored", "efron", "weibull"])
def test_zeros_have_no_errors_and_predictions_treat_them_as_absent(case, robust):
    penalty = sc.ElasticNet(100, 1, exempt=["x0", "x1"])
    fit, smaller = fitter(case, 4)(TABLE, penalty=penalty, robust=robust), fitter(case, 2)
    smaller = smaller(TABLE, robust=robust)

    assert_allclose(fit.params, [*smaller.params, 0, 0])
    assert_allclose(fit.bse, [*smaller.bse, np.nan, np.nan])
    assert_array_equal(fit.pvalues.isna(), [False, False, True, True])
    assert fit.effects().loc["x2"].tolist() == pytest.approx([1, *[np.nan] * 3], nan_ok=True)
    assert fit.aic == pytest.approx(smaller.aic)
    pd.testing.assert_frame_equal(*(f.predict(TABLE[:3]).survival(2) for f in (fit, smaller)))


def test_limits_of_predictions_use_the_penalised_covariance():
    fit = sc.cpm("event ~ x0 + x1", TABLE, penalty=sc.Ridge(7))

    x = np.column_stack([np.ones(60), TABLE[["x0", "x1"]]])
    chance = expit(x @ [*fit.intercepts, *fit.params])
    spread = chance * (1 - chance)
    information = x.T * spread @ x + np.diag([0, *(7 * TABLE[["x0", "x1"]].var())])
    expected = spread * np.sqrt(np.einsum("np,pq,nq->n", x, np.linalg.inv(information), x))
    assert_allclose(fit.predict(TABLE).exceedance(True)["se"], expected, rtol=1e-9)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_only_an_exempt_column_can_be_infinite(l1_ratio):
    table = TABLE.assign(rare=~TABLE["event"] & (TABLE["id"] < 20))
    formula = "Surv(time, event) ~ rare + x0 + x1"

    assert np.isfinite(sc.cox(formula, table, penalty=sc.ElasticNet(1, l1_ratio)).params).all()
    with pytest.warns(sc.InfiniteEstimateWarning, match="rare"):
        fit = sc.cox(formula, table, penalty=sc.ElasticNet(1, l1_ratio, exempt="rare"))
    near = sc.cox(formula, table, penalty=sc.ElasticNet(1, l1_ratio, factors={"rare": 1e-9}))
    assert_allclose(fit.params, [-np.inf, *near.params[1:]], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "spared"),
    [("g", [0, 1]), ("g[T.2]", [1]), ("x0", [2, 3]), ("rcs(x0, 3)", [2, 3]), ("x1", [4])],
)
def test_exempt_names_a_term_a_variable_or_a_coefficient(name, spared):
    table = TABLE.assign(g=TABLE["id"] % 3)
    fit = sc.cpm("time ~ C(g) + rcs(x0, 3) + x1", table, penalty=sc.ElasticNet(1e3, 1, exempt=name))

    assert np.flatnonzero(fit.params).tolist() == spared


def test_no_strength_is_no_penalty():
    assert_array_equal(COX(TABLE, penalty=sc.Ridge(0)).params, COX(TABLE).params)


def test_penalty_is_a_value_that_the_summary_names():
    penalty = sc.Ridge(2, exempt=["x0"])

    assert pickle.loads(pickle.dumps(penalty)) == penalty == sc.Ridge(2.0, exempt="x0")
    assert "ridge, lam 2; exempt: 'x0'" in str(COX(TABLE, penalty=penalty).summary())


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: sc.Ridge(-1), ValueError, "lam=-1"),
        (lambda: sc.Ridge(np.nan), ValueError, "lam=nan"),
        (lambda: sc.Ridge("1"), ValueError, "must be a number"),
        (lambda: sc.ElasticNet(1, 1.5), ValueError, "from 0 to 1"),
        (lambda: sc.Ridge(1, exempt=[0]), TypeError, "list of names"),
        (lambda: sc.Ridge(1, factors=[1, 2]), TypeError, "map names"),
        (lambda: sc.Ridge(1, exempt="X1"), sc.FormulaError, "Did you mean 'x1'"),
        (lambda: 0.1, TypeError, r"sc\.Ridge\(lam\)"),
        (lambda: sc.Firth, TypeError, r"sc\.Firth\(\)"),
    ],
)
def test_bad_penalty_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        COX(TABLE, penalty=make())
