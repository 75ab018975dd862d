import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import survcpm as sc
from survcpm.lifelines import CoxPHFitter, CoxTimeVaryingFitter
from survcpm.lifelines.exceptions import (
    ConvergenceError,
    ConvergenceWarning,
    ProportionalHazardAssumptionError,
    StatError,
    StatisticalWarning,
)
from survcpm.lifelines.statistics import proportional_hazard_test

D = pd.DataFrame({"T": [2, 2, 3, 3, 4, 5], "E": [1, 1, 1, 1, 0, 1], "x": [1, 0, 1, 1, 0, 0]})
LATE = D.assign(entry=[0, 0, 0, 2.5, 2.5, 3.5])
ZERO = pd.DataFrame({"x": [0]})


def fit(df=D, model=None, **options):
    return (model or CoxPHFitter()).fit(df, "T", "E", **options)


def trial(seed=0, n=80):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({"age": rng.normal(60, 8, n), "arm": rng.integers(2, size=n)})
    time = np.ceil(30 * rng.exponential(size=n) * np.exp(-0.7 * df.arm))
    return df.assign(T=time, E=rng.random(n) < 0.8).set_axis(rng.permutation(n) + 100)


def rounded(values, expected):
    """The expected values are R's (survival 3.8), to three places."""
    assert_allclose(np.ravel(values), expected, atol=5e-4, rtol=0)


def test_curves_join_breslows_steps_and_are_1_before_the_first():
    # With r = exp(β), H at x = 0 rises by 2/(3r + 3) at 2, 2/(2r + 2) at 3, and 1 at 5.
    model = fit()
    r = model.hazard_ratios_["x"]
    first, second = 2 / (3 * r + 3), 1 / (r + 1)
    found = model.predict_cumulative_hazard(ZERO, times=[0, 1, 2, 2.5, 4, 99])[0]
    assert_allclose(found, [0, 0, first, first + second / 2, first + second, first + second + 1])
    rounded(model.predict_survival_function(ZERO, times=[0, 1, 2, 2.5]), [1, 1, 0.866, 0.778])
    assert_allclose(model.baseline_hazard_.iloc[:, 0], np.sqrt(r) * np.array([first, second, 0, 1]))
    later = model.predict_cumulative_hazard(ZERO, times=[1, 2], conditional_after=[1])[0]
    assert_allclose(later, [first, first + second])


def test_curves_allow_for_late_entry():
    curve = fit(LATE, entry_col="entry").predict_survival_function(ZERO, times=[2, 3])
    rounded(curve, [0.631, 0.399])


def test_concordance_allows_for_entry_and_weights():
    weighted = D.assign(w=[3, 1, 1, 1, 1, 1])
    for df, options, expected in (
        (LATE, {"entry_col": "entry"}, 0.625),
        (weighted, {"weights_col": "w"}, 0.7),
    ):
        model = fit(df, **options)
        assert_allclose([model.concordance_index_, model.score(df, "concordance_index")], expected)


def test_robust_errors_allow_for_ties_and_entry():
    rounded(fit(robust=True).standard_errors_, [1.145])
    rounded(fit(LATE, entry_col="entry", robust=True).standard_errors_, [0.898])


def test_expectation_counts_from_time_0():
    rounded(fit().predict_expectation(ZERO), [4.263])
    shifted = fit(D.eval("T = T + 100"))
    rounded(shifted.predict_expectation(ZERO), [104.263])
    rounded(shifted.predict_expectation(ZERO, conditional_after=[50]), [54.263])
    # No event falls between 3.5 and the end at 5.
    assert_allclose(fit().predict_expectation(ZERO, conditional_after=[3.5]), 1.5)


def test_stratified_predictions_keep_the_rows_order():
    df = trial().assign(g=np.arange(80) % 2)
    model, rows = fit(df, strata="g"), df.iloc[[1, 0, 3]]
    together = model.predict_survival_function(rows, times=[20, 5], conditional_after=[1, 2, 3])
    alone = [
        model.predict_survival_function(rows.iloc[j], times=[20, 5], conditional_after=[j + 1])
        for j in range(3)
    ]
    assert_frame_equal(together, pd.concat(alone, axis=1))
    with pytest.raises(StatError, match="stratum"):
        model.predict_median(rows.assign(g=7))


def test_only_the_constructors_strata_persist():
    df = trial().assign(g=np.arange(80) % 2)
    model = fit(df, strata="g")
    assert (model.strata, model.baseline_hazard_.shape[1]) == ("g", 2)
    fit(df, model)
    assert (model.strata, model.baseline_hazard_.shape[1]) == (None, 1)
    assert model.params_.index.tolist() == ["age", "arm", "g"]
    assert fit(df, fit(df, CoxPHFitter(strata=["g"]))).strata == "g"


def test_rank_test_uses_mid_ranks():
    for df in (D, D[::-1]):
        rounded(proportional_hazard_test(fit(df), df).test_statistic, [0.980])


def test_rank_test_does_not_depend_on_the_names_of_strata():
    df = trial().assign(g=np.arange(80) % 3)
    first, second = (
        proportional_hazard_test(fit(d, strata="g"), d).summary for d in (df, df.eval("g = -g"))
    )
    assert_frame_equal(first, second)


def test_score_residuals_sum_to_0_and_delta_beta_gives_the_sandwich():
    df = trial()
    model = fit(df, robust=True)
    assert_allclose(model.compute_residuals(df, "score").sum(), 0, atol=1e-6)
    changes = model.compute_residuals(df, "delta_beta")
    assert_allclose(np.sqrt((changes**2).sum()), model.standard_errors_)
    without = model.params_ - fit(df.drop(changes.index[9])).params_
    assert_allclose(changes.iloc[9], without, rtol=0.1)


def test_residuals_follow_a_shuffled_frame_and_refuse_another():
    df = trial()
    model = fit(df)
    shuffled = model.compute_residuals(df[::-1], "martingale")
    assert_frame_equal(
        shuffled.sort_index(), model.compute_residuals(df, "martingale").sort_index()
    )
    for other in (df[:40], df.assign(age=df.age.to_numpy()[::-1])):
        with pytest.raises(ValueError, match="not the DataFrame"):
            model.compute_residuals(other, "schoenfeld")


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 999), st.sampled_from([0.0, 0.3, 1.0]))
def test_penalised_fit_balances_the_score_and_lifelines_penalty(seed, share):
    df, strengths = trial(seed).assign(w=1 + np.arange(80) % 3), np.array([0.2, 0.02])
    model = fit(df, CoxPHFitter(penalizer=strengths, l1_ratio=share), weights_col="w")
    spread = df[["age", "arm"]].std()
    score = model.compute_residuals(df, "score").mul(df.w, axis=0).sum() / spread
    z, pull = model.params_ * spread, score / (80 * strengths)
    assert_allclose(pull[z != 0], (share * np.sign(z) + (1 - share) * z)[z != 0], atol=1e-6)
    assert (pull[z == 0].abs() <= share).all()


def test_formula_terms_have_lifelines_names_and_order():
    df = trial().assign(site=list("abcd" * 20)).rename(columns={"age": "age now"})
    df["age"] = np.arange(80) % 17
    model = fit(df, formula="age:arm + C(arm) + bs(age,df=3) + log10(Q('age now')+1) + site - 1")
    assert model.params_.index.tolist() == [
        "C(arm)[T.1]",
        *(f"bs(age, df=3)[{j}]" for j in (1, 2, 3)),
        "log10(`age now` + 1)",
        *(f"site[T.{level}]" for level in "bcd"),
        "age:arm",
    ]
    assert model.params_["age:arm"] == model.native_.params["age:arm"]
    with pytest.raises(sc.FormulaError, match="Unknown function"):
        fit(df, formula="print(age)")


def test_levels_keep_the_type_that_the_frame_gave_them():
    df = trial().assign(dose=np.arange(80) % 2 * 1.0, band=lambda d: pd.qcut(d.age, 2))
    model = fit(df, formula="C(dose)", strata="band")
    assert model.params_.index.tolist() == ["C(dose)[T.1.0]"]
    assert model.baseline_survival_.columns.tolist() == df.band.cat.categories.tolist()
    assert model.predict_survival_function(df[:0], times=[1, 2]).shape == (2, 0)


def test_a_splines_bounds_change_its_columns_but_not_the_fit():
    df = trial()
    plain = fit(df, formula="bs(age, df=4)")
    wide = fit(df, formula="bs(age, df=4, lower_bound=0, upper_bound=100)")
    assert_allclose(wide.predict_partial_hazard(df), plain.predict_partial_hazard(df))
    assert not np.allclose(wide.params_, plain.params_)
    with pytest.raises(ValueError, match="past the bounds"):
        fit(df, formula="bs(age, df=4, upper_bound=50)")


def test_any_label_can_name_a_column():
    df = trial()
    odd = df.set_axis([0, "a `b` + c", "time ~", "censored"], axis=1)
    model = CoxPHFitter().fit(odd, "time ~", "censored")
    assert model.params_.index.tolist() == [0, "a `b` + c"]
    assert_allclose(model.predict_partial_hazard(odd), fit(df).predict_partial_hazard(df))


def test_separation_warns_and_everything_is_its_limit(capsys):
    df = trial()
    df["spared"] = (~df.E & (np.arange(80) < 40)).astype(int)
    with pytest.warns(ConvergenceWarning, match="'spared'"):
        model = fit(df)
    rest = df[df.spared == 0].drop(columns="spared")
    limit = fit(rest)
    assert model.params_["spared"] == -np.inf
    assert_allclose(model.params_[:2], limit.params_)
    times = limit.timeline[:20]
    curves = model.predict_survival_function(df, times=times)
    assert_allclose(curves[rest.index], limit.predict_survival_function(rest, times=times))
    assert_array_equal(curves.drop(columns=rest.index), 1)
    assert_allclose(model.predict_median(df)[rest.index], limit.predict_median(rest))
    assert_allclose(model.score(df) * 80, limit.log_likelihood_)
    assert model.score(df.assign(spared=np.arange(80) % 2)) == -np.inf
    assert_allclose(
        model.compute_residuals(df, "martingale").martingale[rest.index],
        limit.compute_residuals(rest, "martingale").martingale[rest.index],
    )
    model.print_summary()
    assert "-inf" in capsys.readouterr().out
    with pytest.warns(StatisticalWarning, match="no test for 'spared'"):
        model.check_assumptions(df)


def test_the_group_with_all_the_events_keeps_its_curve_to_its_last_event():
    # Only x = 1 counts in the limit: 1/3 at time 2, then 2/2 at time 3.
    with pytest.warns(ConvergenceWarning):
        model = fit(D.assign(E=D.x))
    hazards = model.predict_cumulative_hazard(D[:2], times=[1, 2, 3, 5])
    assert_allclose(hazards.T, [[0, 1 / 3, 4 / 3, 4 / 3], [0, 0, 0, 0]])


def test_check_assumptions_compares_the_unrounded_p_value(capsys):
    df = trial()
    model = fit(df)
    least = proportional_hazard_test(model, df, ["km", "rank"]).p_value.min()
    assert model.check_assumptions(df, p_value_threshold=0.999 * least) == []
    assert "looks okay" in capsys.readouterr().out
    with pytest.raises(ProportionalHazardAssumptionError):
        model.check_assumptions(df, p_value_threshold=1.001 * least, raise_on_fail=True)
    assert "failed the non-proportional test" in capsys.readouterr().out


def test_a_fit_is_independent_of_its_input_and_survives_copying():
    df = trial().assign(w=2.0)
    given = df.copy()
    model = fit(given, weights_col="w", formula="age + C(arm)")
    assert_frame_equal(given, df)
    given.iloc[:, [0, 2, 4]] *= 3
    expected = fit(df, weights_col="w", formula="age + C(arm)").predict_survival_function(df)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model):
        assert_frame_equal(twin.predict_survival_function(df), expected)
    assert_frame_equal(pickle.loads(pickle.dumps(model)).summary, model.summary)


def test_a_failed_fit_leaves_the_last_one_whole():
    model = fit()
    with pytest.raises(ConvergenceError):
        fit(D.assign(twin=D.x, g=1), model, strata="g")
    assert model.strata is None
    assert_frame_equal(model.summary, fit().summary)


@pytest.mark.parametrize(
    ("df", "options", "error", "message"),
    [
        (D.eval("E = E + 1"), {}, ValueError, "E == 2"),
        (D.assign(T=pd.to_timedelta(D["T"], "D")), {}, TypeError, "unit"),
        (D.assign(x=[1, np.nan, 0, 1, 0, 1]), {}, TypeError, r"'x', in 1 row \(1\)"),
        (D.assign(x=["a", None, *"abab"]), {"formula": "x"}, TypeError, "NaNs"),
        (D.assign(x=list("ababab")), {}, ValueError, "not a number"),
        (D.assign(c=1), {}, ConvergenceError, "'c'"),
        (D.assign(E=0), {}, ConvergenceError, "no events"),
        (D.assign(w=[1, -1, 1, 1, 1, 1]), {"weights_col": "w"}, ValueError, "positive"),
        (D.assign(s=2), {"entry_col": "s"}, ValueError, "entry >= duration"),
        (D, {"strata": "xx"}, KeyError, "Did you mean 'x'"),
        (D, {"fit_options": {"max_steps": 0}}, NotImplementedError, "offset"),
    ],
)
def test_bad_input_raises_lifelines_class(df, options, error, message):
    with pytest.raises(error, match=message):
        fit(df, **options)


def test_fractional_weights_warn_unless_errors_are_robust():
    with pytest.warns(StatisticalWarning, match="weights are not integers"):
        plain = fit(D.assign(w=0.5), weights_col="w")
    assert_allclose(plain.standard_errors_, np.sqrt(2) * fit().standard_errors_)
    rounded(fit(D.assign(w=0.5), weights_col="w", robust=True).standard_errors_, [1.145])


def test_what_is_not_offered_names_the_native_way():
    with pytest.raises(NotImplementedError, match=r"survcpm\.aft"):
        CoxPHFitter("spline", n_baseline_knots=3)
    with pytest.raises(StatError, match="AIC_partial_"):
        _ = fit().AIC_
    with pytest.raises(AttributeError, match="fit"):
        _ = CoxPHFitter().summary


def split(df):
    df = df.assign(id=np.arange(len(df)), start=0.0, stop=df["T"]).drop(columns="T")
    middle = df.stop / 3
    return pd.concat([df.assign(stop=middle, E=False), df.assign(start=middle)], ignore_index=True)


def test_splitting_rows_changes_no_estimate_error_or_baseline():
    df = trial().assign(w=1 + np.arange(80) % 3, g=np.arange(80) % 2)
    options = {"weights_col": "w", "strata": "g", "robust": True}
    whole = fit(df, **options)
    parts = CoxTimeVaryingFitter().fit(split(df), "E", id_col="id", **options)
    assert_frame_equal(parts.summary, whole.summary)
    baseline = parts.baseline_survival_
    assert_frame_equal(baseline, whole.baseline_survival_.loc[baseline.index])


def test_rows_of_no_length_are_dropped_with_a_warning_or_refused():
    rows = split(trial())

    def with_row(at, event):
        extended = pd.concat([rows, rows[:1].assign(start=at, stop=at, E=event)])
        return CoxTimeVaryingFitter().fit(extended, "E", id_col="id").params_

    expected = CoxTimeVaryingFitter().fit(rows, "E", id_col="id").params_
    with pytest.warns(RuntimeWarning, match="safely dropped"):
        assert_array_equal(with_row(0, False), expected)
    with pytest.warns(ConvergenceWarning, match="left out"):
        assert_array_equal(with_row(3, True), expected)
    with pytest.raises(ValueError, match="day of entry"):
        with_row(0, True)


@pytest.mark.parametrize("levels", [["", "a", "b"], ["A", "a", "a "], [1, 2, 3], ["1", "2", "NA"]])
def test_each_value_of_an_object_column_is_a_level_whatever_it_looks_like(levels):
    codes = np.arange(80) % 3
    df, plain = (trial().assign(g=np.array(own, object)[codes]) for own in (levels, list("pqr")))
    for options in ({"strata": "g"}, {"formula": "age + g"}):
        model, expected = fit(df, **options), fit(plain, **options)
        assert_allclose(model.params_, expected.params_)
        assert_allclose(
            model.predict_survival_function(df[:3]), expected.predict_survival_function(plain[:3])
        )
    assert model.params_.index.tolist() == ["age", *(f"g[T.{level}]" for level in levels[1:])]


def test_labels_of_dated_strata_and_of_rows_with_several_index_levels():
    days = pd.to_datetime(["2020-01-01", "2021-06-30"])
    model = fit(trial().assign(day=days[np.arange(80) % 2]), strata="day")
    assert model.baseline_survival_.columns.tolist() == days.tolist()
    found = fit().predict_partial_hazard(D.set_index(["T", "E"]))
    assert (found.index.nlevels, found.index[0]) == (1, (2, 1))


def test_the_private_members_that_scripts_read():
    model = fit()
    statistic = model.log_likelihood_ratio_test().test_statistic
    assert 2 * (model.log_likelihood_ - model._ll_null_) == pytest.approx(statistic)
    assert_array_equal(model._compute_p_values(), model.summary["p"])


@pytest.mark.parametrize("formula", ["age + age:T", "age + E"])
def test_the_outcome_is_no_covariate(formula):
    with pytest.raises(sc.FormulaError, match="part of the outcome"):
        fit(trial(), formula=formula)


def test_a_timeline_of_integers_labels_the_predictions_with_integers():
    model = fit(timeline=[2, 3, 5])
    assert model.predict_survival_function(D).index.dtype.kind == "i"
    assert model.predict_median(D).dtype.kind == "i"
    assert np.isinf(model.predict_percentile(D, p=0.0)).all()


def test_a_wide_lasso_equals_the_fit_to_the_columns_that_it_keeps():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.normal(size=(150, 200))).add_prefix("x")
    columns = list(df)
    df = df.assign(T=rng.exponential(size=150) * np.exp(df["x0"]), E=True)
    model = fit(df, CoxPHFitter(penalizer=0.2, l1_ratio=1.0))
    kept = model.params_.index[model.params_ != 0].tolist()
    assert "x0" in kept
    assert len(kept) < len(columns) / 10
    narrow = fit(df[[*kept, "T", "E"]], CoxPHFitter(penalizer=0.2, l1_ratio=1.0))
    assert_frame_equal(model.summary.loc[kept], narrow.summary, rtol=1e-5)
    assert_frame_equal(model.baseline_survival_, narrow.baseline_survival_, rtol=1e-5)
