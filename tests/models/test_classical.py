"""The classical tests: by hand, against SciPy, and against their models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import survcpm as sc

# Cushny and Peebles (1905): hours of sleep gained under two drugs.
SLEEP = pd.DataFrame(
    {
        "id": [*range(10)] * 2,
        "drug": ["a"] * 10 + ["b"] * 10,
        "y": [
            *(0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0),
            *(1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4),
        ],
    }
)


def test_wilcoxon_by_hand():
    # Midranks are 1, 2.5, 4 and 2.5, 5. Between: 3 (1/2)² + 2 (3/4)² = 15/8; total: 9.5.
    # Of the 6 pairs, b wins 4 and ties 1.
    test = sc.wilcoxon("y ~ g", {"y": [1, 2, 3, 2, 4], "g": list("aaabb")})
    assert_allclose([test.statistic, test.df], [4 * (15 / 8) / 9.5, 1])
    effects = test.effects()
    assert_allclose(effects.estimate, [np.exp(test.fit.params.iloc[0]), 4.5 / 6])
    # Placements are 1, 3/4, 1/2 and 1/2, 1, with variances 1/16 and 1/8.
    margin = 1.959964 * np.sqrt(1 / 48 + 1 / 16) / (0.75 * 0.25)
    assert_allclose(effects.upper["probabilistic index"], 1 / (1 + np.exp(-margin) / 3), rtol=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([1e-200, 1.0, 1e200]))
def test_weighted_tied_samples_agree_with_scipy_on_the_repeated_rows(seed, unit):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(
        {"k": rng.integers(0, 5, 45), "g": np.arange(45) % 3, "n": rng.integers(1, 4, 45)}
    )
    d["y"] = d.k * unit
    long = d.loc[d.index.repeat(d.n)]
    samples, two = [group.k for _, group in long.groupby("g")], d[d.g < 2]
    for ours, theirs in [
        (sc.kruskal_wallis("y ~ g", d, weights="n"), stats.kruskal(*samples)),
        (sc.wilcoxon("y ~ g", two, weights="n"), stats.kruskal(*samples[:2])),
        (sc.anova("y ~ g", d, weights="n"), stats.f_oneway(*samples)),
        (sc.t_test("y ~ g", two, weights="n"), stats.ttest_ind(samples[1], samples[0])),
        (
            sc.chi_square("y ~ g", d, weights="n"),
            stats.chi2_contingency(pd.crosstab(long.g.values, long.k.values)),
        ),
    ]:
        assert_allclose(
            [ours.statistic, ours.pvalue], [theirs.statistic, theirs.pvalue], atol=1e-10
        )


def test_pearsons_statistic_is_the_logistic_models_score_test():
    test = sc.chi_square("side ~ group", sc.datasets.ozone())
    assert_allclose([test.statistic, test.fit.anova("score").statistic["total"]], 9.44758753791)


def test_the_likelihood_ratio_of_the_linear_model_follows_from_t():
    test = sc.t_test("y ~ drug", SLEEP)
    assert_allclose(test.fit.anova("lr").statistic["total"], 20 * np.log1p(test.statistic**2 / 18))


def test_paired_tests_match_rows_by_subject_in_any_order():
    shuffled = SLEEP.sample(frac=1, random_state=0)
    t, ranks = (test("y ~ drug", shuffled, pair="id") for test in (sc.t_test, sc.rank_difference))
    assert_allclose([t.statistic, t.df, t.pvalue], [4.06212768338, 9, 0.00283289019738])
    assert_allclose(t.effects().iloc[0, :3], [1.58, 0.7001142, 2.4598858], rtol=1e-6)
    assert_allclose(t.fit.location_scale().estimate["drug[T.b]"], 1.58, rtol=1e-6)
    assert_allclose(ranks.pvalue, 0.00757928194339)
    assert ranks.fit.random_sd > 0
    rescaled = sc.rank_difference("y ~ drug", SLEEP.assign(y=np.exp(SLEEP.y)), pair="id")
    assert rescaled.statistic == ranks.statistic


def test_a_row_without_a_partner_is_left_out_and_a_repeated_one_refused():
    with pytest.warns(sc.DroppedRowsWarning, match=r"no partner exists for 1 row \(13\)"):
        test = sc.t_test("y ~ drug", SLEEP.drop(3), pair="id")
    assert test.statistic == sc.t_test("y ~ drug", SLEEP.drop([3, 13]), pair="id").statistic
    assert (test.dropped.tolist(), test.fit.nobs) == ([13], 18)
    with pytest.raises(sc.DataError, match=r"appears twice.*\(0, 1, 10, 11\)"):
        sc.t_test("y ~ drug", SLEEP.assign(id=SLEEP.id.clip(1)), pair="id")


@pytest.mark.parametrize(
    ("test", "effect"),
    [
        (lambda: sc.wilcoxon("y ~ drug", SLEEP), "probabilistic index"),
        (lambda: sc.kruskal_wallis("y ~ group", sc.datasets.ozone()), "Odds ratio"),
        (lambda: sc.t_test("y ~ drug", SLEEP, pair="id"), "Difference in means"),
        (lambda: sc.anova("y ~ group", sc.datasets.ozone()), "Difference in means"),
        (lambda: sc.rank_difference("y ~ drug", SLEEP, pair="id"), "Odds ratio"),
    ],
)
def test_each_prints_the_models_tests_and_an_effect(test, effect):
    text = str(test())
    assert all(part in text for part in ("score test", "likelihood-ratio test", effect, "95% CI"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sc.wilcoxon("y ~ id", SLEEP), "kruskal_wallis"),
        (lambda: sc.t_test("id ~ drug", SLEEP.assign(id=SLEEP.index // 10)), "do not vary"),
        (lambda: sc.anova("y ~ drug", SLEEP.assign(w=0.5), weights="w"), "whole numbers"),
        (lambda: sc.wilcoxon("Surv(id, y > 0) ~ drug", SLEEP), "logrank"),
    ],
)
def test_a_test_that_does_not_apply_names_one_that_does(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("dtype", [object, "category"])
def test_pearsons_test_needs_no_order_but_its_model_does(dtype):
    # Each expected count is 10, and four are off by 5.
    blood = pd.Series(["O", "A", "B"] * 2, dtype=dtype)
    table = pd.DataFrame({"blood": blood, "arm": list("aaabbb"), "n": [15, 10, 5, 5, 10, 15]})
    test = sc.chi_square("blood ~ arm", table, weights="n")
    assert_allclose([test.statistic, test.df], [4 * 25 / 10, 2])
    assert test.table().loc["a"].to_dict() == {"A": 10, "B": 5, "O": 15}
    assert "have no order" in str(test)
    with pytest.raises(sc.DataError, match="ordered=True"):
        test.effects()
    with pytest.raises(sc.DataError, match="ordered=True"):
        sc.wilcoxon("blood ~ arm", table)


def test_numbers_held_as_text_keep_their_order_in_pearsons_model():
    data = {"y": list("001101"), "g": list("aaabbb")}
    assert_allclose(sc.chi_square("y ~ g", data).fit.params, np.log(4))


@pytest.mark.parametrize("test", [sc.t_test, sc.anova])
def test_a_boolean_outcome_has_the_means_of_zeros_and_ones(test):
    found, expected = test("y > 1 ~ drug", SLEEP), test("z ~ drug", SLEEP.eval("z = 1 * (y > 1)"))
    assert found.statistic == expected.statistic
    assert_allclose(found.fit.params, expected.fit.params)


def test_a_two_way_formula_is_not_taken_for_a_one_way_anova():
    with pytest.raises(sc.FormulaError, match="one-way"):
        sc.anova("y ~ drug + I(id > 4)", SLEEP)
    assert sc.anova("y ~ drug:I(id > 4)", SLEEP).df == (3, 16)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sc.wilcoxon("y ~ drug", SLEEP),
        lambda: sc.t_test("y ~ drug", SLEEP, pair="id"),
        lambda: sc.anova("y ~ drug", SLEEP),
        lambda: sc.chi_square("y > 1 ~ drug", SLEEP),
        lambda: sc.logrank("Surv(id, y > 0) ~ drug", SLEEP),
        lambda: sc.logrank("Interval(id, id + 2) ~ drug", SLEEP),
        lambda: sc.gray_test("Surv(id, k) ~ drug", SLEEP.assign(k=SLEEP.index % 3), cause=1),
    ],
)
def test_a_result_can_come_back_from_a_worker_process(call):
    assert str(pickle.loads(pickle.dumps(call()))) == str(call())
