import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.lifelines import ExponentialFitter, KaplanMeierFitter, statistics


def test_log_rank_follows_the_hand_calculation():
    # A's share of the risk set is 1/2 at 1 and 1/3 at 2: O - E = 7/6, V = 1/4 + 2/9.
    result = statistics.logrank_test([1, 2], [3, 4], site="x")
    assert result.test_statistic == pytest.approx(49 / 17)
    assert (result.degrees_of_freedom, result.site, result.test_name) == (1, "x", "logrank_test")
    assert statistics.logrank_test([1, 2], [3, 4], t_0=1).test_statistic == pytest.approx(1)
    # Gehan's weights are 4 and 3: (2 + 2)² / (4 + 2).
    gehan = statistics.logrank_test([1, 2], [3, 4], weightings="wilcoxon")
    assert (gehan.test_statistic, gehan.test_name) == (pytest.approx(8 / 3), "Wilcoxon_test")
    assert pickle.loads(pickle.dumps(result)).to_ascii() == result.to_ascii()


@pytest.mark.parametrize("weightings", [None, "peto", "tarone-ware", "fleming-harrington"])
def test_the_three_tests_agree_and_weights_equal_repeated_rows(weightings):
    options = {"weightings": weightings, "p": 1, "q": 1}
    a, b = [1, 1, 4, 6], [2, 3, 3, 3, 7]
    groups = ["a"] * 4 + ["b"] * 5
    pairs = statistics.pairwise_logrank_test([*a, *b, 5], [*groups, "c"], **options)
    assert pairs.summary.index.tolist() == [("a", "b"), ("a", "c"), ("b", "c")]
    weighted = {"weights_A": [2, 1, 1], "weights_B": [1, 3, 1]}
    for result in (
        statistics.multivariate_logrank_test(a + b, groups, **options),
        statistics.logrank_test([1, 4, 6], [2, 3, 7], **weighted, **options),
    ):
        assert result.p_value == pytest.approx(pairs.p_value[0])


def test_bad_values_do_not_pass():
    with pytest.raises(TypeError, match="NaNs"):
        statistics.logrank_test([1, np.nan, 3], [2, 4, 5])
    with pytest.raises(ValueError, match="E == 2"):
        statistics.logrank_test([1, 3], [2, 4], [2, 1], [1, 1])
    with pytest.raises(TypeError, match="groups"):
        statistics.multivariate_logrank_test([1, 2, 3], ["a", np.nan, "b"])
    with pytest.raises(TypeError, match=r"survcpm\.logrank"):
        statistics.logrank_test([1, 3], [2, 4], strata=[0, 1])


def test_fixed_time_test_takes_the_variance_at_that_time():
    test = statistics.survival_difference_at_fixed_point_in_time_test
    a, b = KaplanMeierFitter().fit([1, 2, 3, 4]), KaplanMeierFitter().fit([1, 3, 4, 5, 6])
    assert test(2, a, b).test_statistic == pytest.approx(0.843, abs=5e-4)
    with pytest.raises(ValueError, match="between 0 and 1"):
        test(0.5, a, b)
    # For an exponential, log(-log S) is log t - log mean, with the variance 1 / events.
    a, b = ExponentialFitter().fit([1, 3]), ExponentialFitter().fit([2, 4, 12])
    assert test(2, a, b).test_statistic == pytest.approx(np.log(3) ** 2 / (1 / 2 + 1 / 3))


def test_sample_size_is_the_least_that_has_the_power():
    # Freedman: (1.96 + 0.8416)² × (1.5 / 0.5)² = 70.6 events, from two arms at 0.5.
    assert statistics.sample_size_necessary_under_cph(0.8, 1, 0.5, 0.5, 0.5) == (71, 71)
    powers = [statistics.power_under_cph(n, n, 0.5, 0.5, 0.5) for n in (70, 71)]
    assert powers[0] < 0.8 < powers[1]


def test_summaries_print_as_text_and_escape_markup(capsys):
    result = statistics.StatisticalResult([0.25, 1e-9], [1.0, 40.0], ["b_1", "<a>"], "t", n="<i>")
    assert_allclose(result.summary["-log2(p)"]["b_1"], 2)
    result.print_summary()
    assert capsys.readouterr().out.splitlines() == [
        "<lifelines.StatisticalResult: t>",
        "        n = <i>",
        "test_name = t",
        "",
        "---",
        "     test_statistic      p  -log2(p)",
        "<a>           40.00 <0.005     29.90",
        "b_1            1.00   0.25      2.00",
    ]
    assert "<a>" not in result.to_html()
    assert "&lt;i&gt;" in result.to_html()
    assert r"b\_1 & 1.00" in result.to_latex()
    with pytest.raises(ValueError, match="style"):
        result.print_summary(style="word")


def test_named_results_add_up_to_one_table():
    first = statistics.StatisticalResult(0.5, 1.0, "b", note=1)
    joined = first + statistics.StatisticalResult([0.25], [2.0], ["a"])
    assert joined.summary["-log2(p)"].to_dict() == {"a": 2.0, "b": 1.0}
    assert joined.note == 1
    with pytest.raises(TypeError, match="name"):
        first + statistics.StatisticalResult(0.5, 1.0)
