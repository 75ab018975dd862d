import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

VETERAN = sc.datasets.veteran().assign(w=lambda d: 1 + d.index % 2, tenth=lambda d: d.karno / 100)
SHUFFLED = VETERAN.sample(frac=1, random_state=0)


def cox(right, data=VETERAN, **options):
    return sc.cox(f"Surv(time, event) ~ {right}", data, **options)


def aft(baseline, right="karno"):
    return sc.aft(f"Surv(time, event) ~ {right}", VETERAN, link="loglog", baseline=baseline)


def test_two_proportions_give_the_g_test():
    table = {"y": [1, 0, 1, 0], "x": [1, 1, 0, 0], "n": [6, 4, 2, 8]}
    found = sc.compare(*(sc.cpm(f"y ~ {right}", table, weights="n") for right in "1x"))
    g = 2 * np.dot(table["n"], np.log(np.divide(table["n"], [4, 6, 4, 6])))

    assert_allclose(found[["statistic", "df"]], [[np.nan, np.nan], [g, 1]])
    assert_allclose(np.diff(found["aic"]), 2 - g)


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("age", "bs(age, 5)", 4),
        ("karno", "C(karno)", 10),
        ("I(karno + age)", "age + karno", 1),
        ("offset(tenth)", "karno", 1),
        ("trt + strata(site)", "arm + karno + strata(site)", 1),
    ],
)
@pytest.mark.filterwarnings("ignore::survcpm.InfiniteEstimateWarning")
def test_nesting_follows_the_span_in_either_order(small, large, df):
    small, large = cox(small), cox(large)
    for fits in ((small, large), (large, small)):
        row = sc.compare(*fits).iloc[1]
        assert_allclose([row["statistic"], row["df"]], [2 * (large.llf - small.llf), df])


def test_a_column_that_differs_only_in_late_rows_is_not_nested():
    data = VETERAN.sort_values("time").assign(a=np.arange(137) % 2)
    data["b"] = [*data["a"][:-2], *data["a"][:-3:-1]]
    assert sc.compare(cox("a", data), cox("b + karno", data))["note"][1] == "not nested"


def test_simpler_baselines_nest_in_richer_ones():
    fits = aft("exponential"), aft("log"), aft(sc.Spline(3), "karno + age"), aft("linear")
    assert_allclose(sc.compare(*fits)["df"], [np.nan, 1, 3, np.nan])


@pytest.mark.parametrize(
    ("other", "note"),
    [
        (lambda: cox("age + trt"), "not nested"),
        (lambda: cox("karno + age", VETERAN.assign(karno=np.log(VETERAN.karno))), "not nested"),
        (lambda: cox("karno + trt + offset(w)"), "not nested"),
        (lambda: cox("tenth"), "same model"),
        (lambda: sc.cpm("Surv(time, event) ~ karno + age", VETERAN), "other link"),
        (lambda: cox("karno + age", penalty=sc.Ridge(1)), "penalised"),
        (lambda: cox("karno + age", robust=True), "sandwich"),
    ],
)
def test_without_a_valid_test_there_is_an_aic_and_a_reason(other, note):
    row = sc.compare(cox("karno"), other()).iloc[1]
    assert np.isnan(row["p"])
    assert np.isfinite(row["aic"])
    assert note in row["note"]


@pytest.mark.parametrize(
    "data", [SHUFFLED, SHUFFLED.reset_index(), VETERAN.set_axis(VETERAN.index + 500)]
)
def test_the_same_rows_compare_in_any_order_and_under_any_labels(data):
    expected = sc.compare(cox("karno"), cox("rcs(karno, 3) + karno:age"))["p"]
    larger = cox("rcs(karno, 3) + karno:age", data)
    assert_allclose(sc.compare(cox("karno"), larger)["p"], expected)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda: cox("karno", VETERAN[1:]), "other rows, 137 and 136"),
        (lambda: cox("karno", VETERAN.assign(time=VETERAN.time + 1)), "another outcome"),
        (lambda: cox("karno", VETERAN.assign(event=1)), "another outcome"),
        (lambda: cox("karno", VETERAN.assign(time=SHUFFLED.time.to_numpy())), "other rows"),
        (lambda: cox("karno", weights="w"), "weights"),
        (lambda: cox("karno", method="efron"), "partial"),
        (lambda: cox("karno + strata(trt)", method="full"), "strata"),
        (lambda: aft("log"), "parametric"),
    ],
)
def test_likelihoods_that_do_not_compare_are_refused(other, words):
    with pytest.raises(sc.DataError, match=words):
        sc.compare(cox("karno"), other())


def test_equal_counts_of_other_missing_rows_are_refused():
    # Rows 1 and 2 have the same outcome, so the outcomes in use are the same.
    data = {"y": [0, 1, 1, 0, 1, 0, 1], "a": [1, np.nan, 2, 3, 1, 2, 4]}
    data["b"] = [2, 1, np.nan, 1, 3, 3, 2]
    with pytest.warns(sc.DroppedRowsWarning):
        fits = sc.cpm("y ~ a", data), sc.cpm("y ~ b", data)
    with pytest.raises(sc.DataError, match="other rows"):
        sc.compare(*fits)


def test_links_agree_with_orm_and_the_sample_is_read_once():
    data = sc.datasets.ozone()
    data.loc[len(data)] = np.nan
    with pytest.warns(sc.DroppedRowsWarning) as issued:
        table = sc.compare_links("y ~ x1 + x2", data)

    assert len(issued) == 1
    assert table.index.tolist() == ["logit", "probit", "loglog", "cloglog", "cauchit"]
    assert_allclose(table["deviance"][:4], [829.052315, 830.671445, 836.320799, 842.988208])
    assert_allclose(table["aic"] - table["deviance"], 2 * (data["y"].nunique() - 1 + 2))
