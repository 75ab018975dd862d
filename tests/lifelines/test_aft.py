import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import integrate

import survcpm as sc
from survcpm.estimation.problem import solve
from survcpm.lifelines import LogLogisticAFTFitter, LogNormalAFTFitter, WeibullAFTFitter
from survcpm.lifelines.exceptions import ConvergenceError, ConvergenceWarning

D = pd.DataFrame({"T": [2, 2, 3, 3, 4, 5], "E": [1, 1, 1, 1, 0, 1], "x": [1, 0, 1, 1, 0, 0]})
each_fitter = pytest.mark.parametrize(
    "fitter", [WeibullAFTFitter, LogNormalAFTFitter, LogLogisticAFTFitter]
)


@pytest.fixture
def df():
    rng = np.random.default_rng(1)
    df = pd.DataFrame({"z": rng.normal(5, 2, 60), "arm": rng.integers(2, size=60)})
    return df.assign(T=rng.weibull(2, 60) * np.exp(1 + df.arm), E=rng.random(60) < 0.8)


def test_uncensored_log_normal_is_least_squares_on_log_time(df):
    design, y = np.column_stack([df.arm, df.z, np.ones(60)]), np.log(df["T"])
    for intercept, columns in ((True, design), (False, design[:, :2])):
        coef, (squares,), *_ = np.linalg.lstsq(columns, y)
        model = LogNormalAFTFitter(fit_intercept=intercept).fit(df.drop(columns="E"), "T")
        assert_allclose(model.params_, [*coef, np.log(squares / 60) / 2])
        errors = np.sqrt(np.linalg.inv(columns.T @ columns).diagonal() * squares / 60)
        assert_allclose(model.standard_errors_, [*errors, np.sqrt(1 / 120)], rtol=1e-6)
        assert_allclose(model.predict_median(df), np.exp(columns @ coef))
    assert model.params_.index.tolist() == [("mu_", "arm"), ("mu_", "z"), ("sigma_", "Intercept")]


def test_a_full_set_of_dummies_can_replace_the_intercept(df):
    usual = WeibullAFTFitter().fit(df, "T", "E")
    cells = WeibullAFTFitter().fit(df.eval("other = 1 - arm"), "T", "E", fit_intercept=False)
    assert_allclose(cells.log_likelihood_, usual.log_likelihood_)
    assert_allclose(cells.summary.loc["lambda_", "other"], usual.summary.iloc[2], rtol=1e-5)


def test_ridge_acts_on_log_time_ratios_and_the_log_scale(df):
    # For the normal model the score is x'e/σ² in the slopes, and Σe²/σ² - n in log σ.
    model = LogNormalAFTFitter(penalizer=0.3).fit(df.drop(columns="E"), "T")
    x, (*slopes, _, log_scale) = df[["arm", "z"]], model.params_
    errors, variance = np.log(df["T"] / model.predict_median(df)), np.exp(2 * log_scale)
    assert_allclose(errors.sum(), 0, atol=1e-8)
    assert_allclose(errors @ x / variance, 60 * 0.3 * x.var() * slopes)
    assert_allclose(errors @ errors / variance - 60, 60 * 0.3 * log_scale)


@each_fitter
def test_a_vanishing_penalty_gives_the_plain_fit_natively_too(fitter, df):
    plain, faint = (fitter(penalizer=p).fit(df, "T", "E", robust=True) for p in (0, 1e-12))
    assert_frame_equal(faint.summary, plain.summary)
    assert_frame_equal(faint.variance_matrix_, plain.variance_matrix_)
    assert_frame_equal(*(m.native_.predict(df[:2]).survival([1, 5]) for m in (plain, faint)))
    with pytest.raises(sc.DataError, match="refits"):
        solve(faint.native_._fitted.estimate.solution.problem)


def test_lasso_sets_a_coefficient_to_exactly_0(df):
    model = WeibullAFTFitter(penalizer=0.3, l1_ratio=1).fit(df, "T", "E")
    assert model.params_["lambda_", "z"] == 0
    assert np.isnan(model.standard_errors_["lambda_", "z"])
    assert model.params_["lambda_", "arm"] > 0


def test_robust_errors_do_not_depend_on_the_weights_unit():
    model = WeibullAFTFitter().fit(D.assign(w=2), "T", "E", weights_col="w", robust=True)
    assert model.standard_errors_["lambda_", "x"] == pytest.approx(0.140, abs=5e-4)


def test_bic_counts_every_parameter():
    assert pytest.approx(19.171, abs=5e-4) == WeibullAFTFitter().fit(D, "T", "E").BIC_


@each_fitter
def test_predictions_agree_with_each_other_and_the_native_ones(fitter, df):
    model, row = fitter().fit(df, "T", "E"), df[:1]
    native, times = model.native_.predict(row), [0, 1, 4]
    assert_allclose(model.predict_survival_function(row, times)[0], native.survival(times).estimate)
    assert_allclose(model.predict_hazard(row, times=times)[0], native.hazard(times).estimate, 1e-6)
    assert_allclose(model.predict_expectation(row), native.mean().estimate, rtol=1e-6)
    left = model.predict_percentile(row, p=0.3, conditional_after=[2])
    assert_allclose(model.predict_survival_function(row, left, conditional_after=[2]), 0.3)
    grid = np.linspace(2, 3, 101)
    area = integrate.simpson(model.predict_hazard(row, times=grid)[0], x=grid)
    assert_allclose(model.predict_cumulative_hazard(row, times=1, conditional_after=2), area)
    assert_frame_equal(pickle.loads(pickle.dumps(model)).summary, model.summary)


@each_fitter
def test_score_of_the_training_rows_is_the_mean_log_likelihood(fitter, df):
    df = df.assign(w=1 + np.arange(60) % 2, s=df["T"] / 4 * (np.arange(60) % 3))
    options = {"weights_col": "w", "entry_col": "s", "formula": "arm"}
    df["high"] = np.where(df.E, df["T"] * (1 + df.arm), np.inf)
    for model in (
        fitter().fit(df, "T", "E", **options),
        fitter().fit_left_censoring(df, "T", "E", **options),
        fitter().fit_interval_censoring(df, "T", "high", **options),
    ):
        assert_allclose(model.score(df) * 90, model.log_likelihood_)


def test_left_censoring_after_entry_is_the_interval_from_entry(df):
    df = df.assign(s=df["T"] / 3, low=df["T"].where(df.E, df["T"] / 3))
    options = {"entry_col": "s", "formula": "arm"}
    left = WeibullAFTFitter().fit_left_censoring(df, "T", "E", **options)
    assert_frame_equal(
        left.summary, WeibullAFTFitter().fit_interval_censoring(df, "low", "T", **options).summary
    )


@each_fitter
def test_a_group_with_no_events_lives_for_ever(fitter, df, capsys):
    df["spared"] = (~df.E & (df.index < 30)).astype(int)
    with pytest.warns(ConvergenceWarning, match="'spared'"):
        model = fitter().fit(df, "T", "E")
    rest = df[df.spared == 0].drop(columns="spared")
    limit = fitter().fit(rest, "T", "E")
    assert model.params_.iloc[1] == np.inf
    assert_allclose(model.summary.drop("spared", level=1), limit.summary, rtol=1e-5)
    assert_allclose(model.predict_median(df)[rest.index], limit.predict_median(rest))
    assert_array_equal(model.predict_survival_function(df[df.spared == 1], [0, 9]), 1)
    assert_allclose(model.score(df) * 60, limit.log_likelihood_)
    model.print_summary()
    assert " inf " in capsys.readouterr().out
    with pytest.raises(ConvergenceError, match="no penalty"):
        fitter(penalizer=[1, 0, 1, 1]).fit(df, "T", "E")


def test_bad_input_is_refused():
    model = WeibullAFTFitter()
    with pytest.raises(ValueError, match=r"2 rows \(0, 1\), a duration is non-positive"):
        model.fit(D.eval("T = T - 2"), "T", "E")
    with pytest.raises(ValueError, match="entry >= duration"):
        model.fit(D.assign(s=2), "T", "E", entry_col="s")
    with pytest.raises(ValueError, match="lower_bound == upper_bound"):
        model.fit_interval_censoring(D.assign(high=9), "T", "high", "E")
    with pytest.raises(ValueError, match="one for each of the 2"):
        WeibullAFTFitter(penalizer=[1, 2, 3]).fit(D, "T", "E")
    with pytest.raises(ConvergenceError, match="same side"):
        model.fit_left_censoring(D.assign(E=0), "T", "E")
    with pytest.raises(ConvergenceError, match="same side"):
        model.fit_interval_censoring(D.assign(high=np.inf), "T", "high", formula="x")
    with pytest.raises(NotImplementedError, match="strata"):
        model.fit(D, "T", "E", ancillary=True)


def test_an_array_is_refused_as_its_columns_could_be_in_either_order(df):
    model = WeibullAFTFitter().fit(df, "T", "E")
    with pytest.raises(TypeError, match="Pass a DataFrame"):
        model.predict_median(df[["z", "arm"]].to_numpy())


def test_each_row_may_have_its_own_percentile(df):
    model, levels = WeibullAFTFitter().fit(df, "T", "E"), [0.1, 0.5, 0.7]
    one_by_one = [model.predict_percentile(df, p=p)[row] for row, p in enumerate(levels)]
    assert_allclose(model.predict_percentile(df[:3], p=levels), one_by_one)
    with pytest.raises(ValueError, match="p has 3 values"):
        model.predict_percentile(df, p=levels)


@pytest.mark.parametrize("settings", [{}, {"penalizer": 0.1}, {"fit_intercept": False}])
def test_shorter_follow_up_is_the_fit_to_rows_censored_there(df, settings):
    found = WeibullAFTFitter(**settings).fit(df, "T", "E").compute_followup_hazard_ratios(df, [5])
    cut = df.assign(T=df["T"].clip(upper=5), E=df["E"] & (df["T"] <= 5))
    assert_allclose(found.loc[5], WeibullAFTFitter(**settings).fit(cut, "T", "E").hazard_ratios_)
