"""Paths and cross-validation, against separate fits."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc
from tests.models.penalty_cases import CASES, fitter, formula_of, make_table, profile

TABLE = make_table(0, 60, 4)
FORMULA = formula_of("censored", 4)


def run(function, case, table, p, **options):
    _, model, own = CASES[case]
    return function(formula_of(case, p), table, model=model, **own, **options)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("l1_ratio", "p"), [(1, 4), (0, 4), (1, 70), (0.5, 70)])
def test_each_point_is_the_fit_at_that_strength(case, l1_ratio, p):
    if case == "cauchit" and p > 4:
        p = 20  # With more columns than rows it has many local maxima.
    table = make_table(2, 60, p)
    options = {"l1_ratio": l1_ratio, "exempt": "x2", "lams": 12, "min_ratio": 0.1}
    path = run(sc.penalty_path, case, table, p, **options)

    for lam, row in path.table.iloc[[0, 5, 11]].iterrows():
        fit = fitter(case, p)(table, penalty=sc.ElasticNet(lam, l1_ratio, exempt="x2"))
        assert_allclose(path.params.loc[lam], fit.params, atol=1e-6)
        assert row["n_nonzero"] == np.count_nonzero(fit.params)
        assert row["llf"] == pytest.approx(fit.llf, abs=1e-5)
        baseline_size = fit.aic / 2 + fit.llf - row["df"]
        assert baseline_size == pytest.approx(round(baseline_size), abs=1e-2)


@pytest.mark.parametrize(("l1_ratio", "p"), [(0, 100), (1, 30)])
def test_path_goes_on_where_the_likelihood_is_not_concave(l1_ratio, p):
    path = run(sc.penalty_path, "cauchit", make_table(5, 60, p), p, l1_ratio=l1_ratio, lams=30)

    assert path.table["llf"].is_monotonic_increasing


def test_path_starts_where_the_first_coefficient_is_about_to_move():
    path = sc.penalty_path(FORMULA, TABLE, exempt="x3")
    top = path.params.index[0]

    assert np.flatnonzero(path.params.iloc[0]).tolist() == [3]
    assert np.count_nonzero(path.fit(0.9999 * top).params) == 2
    assert_allclose(path.params.index, top * np.geomspace(1, 1e-4, 100))


def test_path_shares_nothing_with_the_data():
    data = {name: TABLE[name].to_numpy(copy=True) for name in TABLE}
    path = sc.penalty_path(FORMULA, data, lams=[1, 3])
    data["x0"][:] = data["x0"][::-1].copy()

    assert_allclose(path.fit(1).params, path.params.loc[1], atol=1e-7)


def test_infinite_exempt_coefficient_is_infinite_all_along():
    table = TABLE.assign(x3=~TABLE["event"] & (TABLE["id"] < 20))
    with pytest.warns(sc.InfiniteEstimateWarning, match="x3"):
        choice = sc.choose_penalty(FORMULA, table, exempt="x3", lams=5, folds=3)

    assert (choice.path.params["x3"] == -np.inf).all()
    assert_allclose(choice.path.params.loc[choice.best.lam], choice.fit.params, atol=1e-6)


# A spline's knots come from all the rows, which separate fits cannot copy.
@pytest.mark.parametrize("case", [case for case in CASES if case != "spline"])
def test_gain_is_the_likelihood_of_all_rows_less_that_of_the_training_rows(case):
    choice = run(sc.choose_penalty, case, TABLE, 4, lams=[2, 6], folds=3, cluster="id")

    gains = []
    for fold in range(3):
        training = TABLE[choice.folds != fold]
        # The penalty keeps the scales of all the rows, and shrinks with their number.
        scales = TABLE[choice.fit.params.index].std() / training[choice.fit.params.index].std()
        penalty = sc.ElasticNet(2 * len(training) / 60, 1, factors=scales.to_dict())
        params = fitter(case, 4)(training, penalty=penalty).params
        fitted, null = (
            profile(case, TABLE, at) - profile(case, training, at) for at in (params, 0 * params)
        )
        gains.append(fitted - null)
    assert choice.table.loc[2, "gain"] == pytest.approx(sum(gains), abs=1e-5)
    assert choice.table.loc[2, "se"] == pytest.approx(np.sqrt(3 * np.var(gains, ddof=1)), abs=1e-5)


def test_two_choices_follow_their_rules():
    table = make_table(3, 150, 12)
    choice = sc.choose_penalty(formula_of("censored", 12), table, lams=25, rule="one_se", folds=5)

    found = choice.table
    assert choice.best == sc.ElasticNet(found["gain"].idxmax(), 1)
    bar = found["gain"].max() - found.loc[choice.best.lam, "se"]
    assert choice.one_se.lam == found.index[found["gain"] >= bar].max() > choice.best.lam
    assert_allclose(choice.fit.params, choice.path.params.loc[choice.one_se.lam], atol=1e-7)
    assert choice.fit.params[["x0", "x1"]].all()
    assert "one_se" in repr(choice)


def test_folds_are_seeded_balanced_and_keep_clusters_whole():
    def folds(**options):
        table = TABLE.assign(family=TABLE["id"] // 3)
        return sc.choose_penalty(FORMULA, table, lams=2, folds=4, **options).folds

    assert_array_equal(folds(seed=1), folds(seed=1))
    assert (folds(seed=1) != folds(seed=2)).any()
    assert np.ptp(TABLE["event"].groupby(folds()).sum()) <= 1
    assert (folds(cluster="family").groupby(TABLE["id"] // 3).nunique() == 1).all()


def test_column_of_folds_gives_the_same_as_dealing_them():
    dealt = sc.choose_penalty(FORMULA, TABLE, lams=4, folds=3)
    table = TABLE.assign(part=dealt.folds.map({0: "a", 1: "b", 2: "c"}))
    named = sc.choose_penalty(FORMULA, table, lams=4, folds="part")

    pd.testing.assert_frame_equal(named.table, dealt.table)


def test_splitting_rows_in_time_changes_nothing():
    table = TABLE.assign(part=TABLE["id"] % 3, entry=0.0)
    halves = pd.concat(
        [table.assign(time=table["time"] / 2, event=False), table.assign(entry=table["time"] / 2)]
    )
    formula = formula_of("entry", 4)
    widening = np.sqrt((60 / 59) / (120 / 119))  # The sample's SD counts rows.
    whole, split = (
        sc.choose_penalty(formula, t, method="efron", folds="part", cluster="id", lams=[lam]).table
        for t, lam in ((table, 2), (halves, 2 * widening))
    )
    assert_allclose(split, whole, rtol=1e-6)


def test_plots_draw_the_tables():
    table = TABLE.rename(columns={"x0": "_$a$"})
    choice = sc.choose_penalty("Surv(time, event) ~ `_$a$` + x1", table, lams=6, folds=3)

    ax = choice.plot(ax=Figure().subplots())
    assert_allclose(ax.lines[0].get_ydata(), choice.table["gain"][::-1])
    assert ax.lines[1].get_xdata()[0] == choice.best.lam
    ax = choice.path.plot(ax=Figure().subplots())
    labels = ax.get_legend().get_texts()
    assert [label.get_text() for label in labels] == ["_$a$", "x1"]
    assert not labels[0].get_parse_math()
    assert_allclose(ax.lines[2].get_ydata(), choice.path.params["x1"] * TABLE["x1"].std(ddof=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to 60"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": "half", "cluster": "grade"}, "splits grade"),
        ({"folds": "gappy"}, "rows 0 lack a fold"),
        ({"folds": "event"}, "Every event is in fold True"),
        ({"rule": "min"}, "'best' or 'one_se'"),
        ({"model": "glm"}, "'cox', 'cpm' or 'aft'"),
        ({"link": "logit"}, "not to cox"),
        ({"model": "aft", "method": "efron"}, "belongs to cox"),
        ({"lams": 0.5}, "list of strengths"),
        ({"lams": [1, 0]}, "above 0"),
        ({"lams": [1], "min_ratio": 0.1}, "no effect"),
        ({"min_ratio": 0}, "between 0 and 1"),
        ({"exempt": ["x0", "x1", "x2", "x3"]}, "No coefficient is penalised"),
    ],
)
def test_bad_request_is_refused(options, message):
    table = TABLE.assign(half=TABLE["id"] % 2, gappy=(TABLE["id"] % 2).where(TABLE["id"] > 0))
    with pytest.raises(ValueError, match=message):
        sc.choose_penalty(FORMULA, table, **{"lams": 2} | options)


def test_rows_with_entry_times_need_a_cluster():
    with pytest.raises(sc.DataError, match="cluster="):
        sc.choose_penalty(formula_of("entry", 4), TABLE)


def test_exempt_level_that_a_fold_leaves_without_events_is_named():
    rare = TABLE["id"].isin([*TABLE["id"][TABLE["event"]][:1], *TABLE["id"][~TABLE["event"]][:9]])
    with pytest.raises(sc.DataError, match="exempt 'x3' has no finite"):
        sc.choose_penalty(FORMULA, TABLE.assign(x3=rare), exempt="x3", lams=2)


def test_fold_that_cannot_be_fitted_is_named():
    # Without one of its two times, the small stratum's scale shrinks to 0.
    table = TABLE.assign(site=TABLE["id"] < 2, event=True, part=TABLE["id"] % 2)
    with pytest.raises(sc.ConvergenceError, match="without fold 0"):
        sc.choose_penalty(
            f"{FORMULA} + strata(site)", table, model="aft", baseline="log", folds="part", lams=[99]
        )
