import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc

Z = 1.959963984540054
# time  at risk  events  S     Greenwood's sum
#   1      6       1     5/6   1/30
#   3      5       2     1/2   1/30 + 2/15 = 1/6   (one more is censored at 3)
#   6      2       1     1/4   1/6 + 1/2 = 2/3     (the last is censored at 8)
SIX = pd.DataFrame({"t": [3, 8, 1, 3, 6, 3], "e": [1, 0, 1, 0, 1, 1]})
LATE = pd.DataFrame({"a": [0, 0, 0, 2, 3], "t": [2, 4, 6, 5, 7], "e": [1, 1, 0, 1, 0]})
GAP = pd.DataFrame({"a": [0, 0, 5, 5, 5], "t": [1, 3, 6, 7, 9], "e": [1, 1, 1, 1, 0]})


def six(**options):
    return sc.kaplan_meier("Surv(t, e) ~ 1", SIX, **options)


def test_a_row_censored_at_an_event_time_is_still_at_risk():
    found = six().survival([0.5, 1, 3, 6, 8])
    assert_allclose(found.estimate, [1, 5 / 6, 1 / 2, 1 / 4, 1 / 4])
    assert_allclose((found.se / found.estimate) ** 2, [0, 1 / 30, 1 / 6, 2 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("ci", "limits"),
    [
        ("plain", 0.5 + np.array([-Z, Z]) * 0.5 / 6**0.5),
        ("log", [0.5 * np.exp(-Z / 6**0.5), 1.0]),
        ("loglog", 0.5 ** np.exp(np.array([Z, -Z]) / 6**0.5 / np.log(2))),
    ],
)
def test_limits_are_symmetric_on_their_scale_and_stay_in_range(ci, limits):
    assert_allclose(six(ci=ci).survival(3).loc[0, ["lower", "upper"]].tolist(), limits)


def test_the_cumulative_hazard_is_nelson_and_aalen_s():
    found = six().cumulative_hazard(3).iloc[0]
    assert_allclose([found.estimate, found.se**2], [1 / 6 + 2 / 5, 1 / 36 + 2 / 25])


def test_the_median_is_the_middle_of_a_flat_at_one_half():
    assert six().median().estimate[0] == 4.5


def test_the_restricted_mean_s_variance_weighs_each_step_by_the_area_after_it():
    found = six().rmst(8).iloc[0]
    assert_allclose(found.estimate, 1 + 5 / 3 + 3 / 2 + 1 / 2)
    assert_allclose(found.se**2, (11 / 3) ** 2 / 30 + 2**2 * 2 / 15 + 0.5**2 / 2)


def test_the_log_likelihood_multiplies_masses_and_tails():
    assert_allclose(six().llf, np.log(1 / 6 * (1 / 3) ** 2 * 1 / 2 * 1 / 4 * 1 / 4))


def test_whole_weights_are_copies():
    copies = [2, 1, 3, 0, 1, 2]
    weighted = sc.kaplan_meier("Surv(t, e) ~ 1", SIX.assign(w=copies), weights="w")
    repeated = sc.kaplan_meier("Surv(t, e) ~ 1", SIX.loc[SIX.index.repeat(copies)])
    pd.testing.assert_frame_equal(weighted.table(), repeated.table())


def test_the_scale_of_fractional_weights_does_not_matter():
    scaled = sc.kaplan_meier("Surv(t, e) ~ 1", SIX.assign(w=0.01), weights="w")
    pd.testing.assert_frame_equal(scaled.survival([1, 3, 6]), six().survival([1, 3, 6]))


def test_a_row_that_enters_at_an_event_is_not_at_risk_for_it():
    # At risk: 3 at time 2, 4 at time 4, and 3 at time 5.
    curve = sc.kaplan_meier("Surv(a, t, e) ~ 1", LATE)
    found = curve.survival([2, 4, 5])
    assert_allclose(found.estimate, [2 / 3, 1 / 2, 1 / 3])
    assert_allclose((found.se / found.estimate) ** 2, np.cumsum([1 / 6, 1 / 12, 1 / 6]))
    assert_array_equal(curve.at_risk([1, 2, 2.5, 3, 3.5, 8]).estimate, [3, 3, 3, 3, 4, 0])


def test_splitting_rows_into_start_and_stop_changes_nothing():
    long = SIX.t > 2
    rows = pd.concat(
        [SIX[~long].assign(a=0), SIX[long].assign(a=0, t=2, e=0), SIX[long].assign(a=2)]
    )
    split = sc.kaplan_meier("Surv(a, t, e) ~ 1", rows)
    pd.testing.assert_frame_equal(split.survival([1, 2, 3, 7]), six().survival([1, 2, 3, 7]))


@pytest.mark.parametrize(("last_event", "height"), [(1, 0.0), (0, 0.5)])
def test_the_curve_is_not_determined_past_a_gap(last_event, height):
    with pytest.warns(UserWarning, match=r"empties at 3 .* entry is at 5.*start=.* after 5"):
        curve = sc.kaplan_meier("Surv(a, t, e) ~ 1", GAP.assign(e=[1, last_event, 1, 1, 0]))
    assert_array_equal(curve.survival([1, 3, 4, 6]).estimate, [0.5, height, np.nan, np.nan])
    assert curve.at_risk(6).estimate[0] == 3
    with pytest.raises(sc.DataError, match="past 3"):
        curve.rmst(7)


def test_no_quantile_lies_past_a_gap_and_other_groups_go_on():
    data = pd.concat([GAP.assign(e=[1, 0, 1, 1, 1], arm="x"), LATE.assign(arm="y")])
    with pytest.warns(UserWarning, match="for arm = 'x' at 3"):
        curve = sc.kaplan_meier("Surv(a, t, e) ~ arm", data)
    assert_array_equal(curve.quantile(0.6).estimate, [np.nan, 5])


@pytest.mark.parametrize("start", [4, 5, 6])
def test_start_conditions_on_reaching_a_time_whose_events_still_count(start):
    curve = sc.kaplan_meier("Surv(a, t, e) ~ 1", GAP, start=start)
    assert_allclose(curve.survival([2, 6, 7]).estimate, [1, 2 / 3, 1 / 3])


def test_a_group_that_ends_before_start_has_no_curve():
    curve = sc.kaplan_meier("Surv(t, e) ~ I(t > 3)", SIX, start=4)
    assert_array_equal(curve.survival(6).estimate, [np.nan, 0.5])
    assert_array_equal(curve.median().estimate, [np.nan, 7])
    assert "given survival to 4" in repr(curve)


@pytest.mark.parametrize("start", [9, [1, 2], np.nan, "soon"])
def test_a_start_that_is_not_one_time_within_the_data_is_refused(start):
    with pytest.raises(sc.DataError, match="start="):
        six(start=start)


def test_the_empirical_distribution_has_binomial_errors():
    curve = sc.ecdf("y ~ 1", {"y": [2.0, -1.0, 2.0, 5.0]})
    found = curve.cdf([-2, -1, 2])
    assert_allclose(found.estimate, [0, 1 / 4, 3 / 4])
    assert_allclose(found.se**2, [0, 3 / 64, 3 / 64])
    assert_allclose(curve.mean().loc[0, ["estimate", "se"]].tolist(), [2, (18 / 16) ** 0.5])


def test_each_estimator_names_the_one_for_another_outcome():
    with pytest.raises(sc.FormulaError, match="ecdf"):
        sc.kaplan_meier("t ~ 1", SIX)
    with pytest.raises(sc.FormulaError, match="kaplan_meier"):
        sc.ecdf("Surv(t, e) ~ 1", SIX)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("left", ["Surv(t, e)", "Surv(t / 8, t, e)"])
@pytest.mark.filterwarnings("ignore:The risk set empties")
def test_groups_read_together_equal_each_estimated_alone(left, weights):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"t": rng.integers(1, 12, 90) * 1.0, "e": rng.random(90) < 0.7})
    data = data.assign(g=rng.integers(0, 9, 90), w=rng.uniform(0.5, 2, 90))
    together = sc.kaplan_meier(f"{left} ~ g", data, weights=weights)
    alone = [sc.kaplan_meier(f"{left} ~ g", own, weights=weights) for _, own in data.groupby("g")]

    times = [0, 1, 5.5, 10, 11, 12]
    readouts = {"survival": times, "cdf": times, "cumulative_hazard": times, "quantile": [0.2, 0.5]}
    readouts |= {"rmst": [0.5, 2, together.table().groupby("group")["at"].max().min()]}
    for name, at in readouts.items():
        expected = pd.concat([getattr(one, name)(at) for one in alone], ignore_index=True)
        pd.testing.assert_frame_equal(getattr(together, name)(at), expected, rtol=1e-9, atol=1e-12)
    errors = together.survival(5.5)["se"].to_numpy()
    assert_allclose(together.survival(5.5, versus=0)["se"], np.hypot(errors[1:], errors[0]))


def test_an_identifier_as_the_group_is_refused_but_many_small_groups_are_not():
    data = pd.DataFrame({"t": np.arange(1.0, 3001), "e": 1, "id": np.arange(3000)})
    with pytest.raises(sc.DataError, match="'id' makes 3,000 groups, nearly one for each"):
        sc.kaplan_meier("Surv(t, e) ~ id", data)
    assert len(sc.kaplan_meier("Surv(t, e) ~ I(id // 2)", data).median()) == 1500


@pytest.mark.parametrize("alpha", ["0.05", None, [0.05], 95])
def test_an_alpha_that_is_no_share_is_named(alpha):
    with pytest.raises(ValueError, match="must lie between 0 and 1"):
        sc.ecdf("y ~ 1", {"y": [1, 2, 3]}).cdf(2, alpha=alpha)


@pytest.mark.parametrize("extend", [False, True])
@pytest.mark.parametrize("n_groups", [2, 6])
def test_a_group_that_start_empties_has_no_readouts_and_costs_the_others_none(n_groups, extend):
    data = pd.DataFrame({"t": np.arange(1.0, 3 * n_groups + 1), "e": 1})
    data["g"] = data.index // 3
    curves = sc.kaplan_meier("Surv(t, e) ~ g", data, start=3.5)
    others = sc.kaplan_meier("Surv(t, e) ~ g", data[3:])

    points = ("survival", "cdf", "exceedance", "probability", "cumulative_hazard", "rmst")
    for name, at in [*((name, [5]) for name in points), ("mean", []), ("pseudomedian", [])]:
        found = getattr(curves, name)(*at, extend=extend)
        assert found.loc[0, "estimate":].isna().all(), name
        expected = getattr(others, name)(*at, extend=extend)
        pd.testing.assert_frame_equal(found[1:].reset_index(drop=True), expected)
        assert getattr(curves, name)(*at, extend=extend, versus=0)["estimate"].isna().all(), name


def test_there_is_no_pseudomedian_given_a_value_that_none_passes():
    assert sc.ecdf("y ~ 1", {"y": [1, 2, 3]}).pseudomedian(given=3)["estimate"].isna().all()
