import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc
from survcpm.report.document import fixed, probability, ratio
from survcpm.report.units import round_times

# From R's survival package: by default, and with ties = "breslow" and conf.type = "log-log".
COLON = {
    "r": {
        "ratio": [0.6866290542, 0.5438510963, 0.8668907009],
        "quartile": [760, 665, 929],
        "rate": [0.6531515988, 0.6025840713, 0.7079626418],
        "women": [0.8629156136, 0.6278151945, 1.186055009],
    },
    "sas": {
        "ratio": [0.6866850733, 0.5438950933, 0.8669620221],
        "quartile": [760, 663, 924],
        "rate": [0.6531515988, 0.59770689, 0.7029091811],
        "women": [0.8627882098, 0.6277226154, 1.185879681],
    },
}


def small(times, codes, **columns):
    """Two arms with the same outcomes."""
    arms = np.repeat(["Obs", "Lev+5FU"], len(times))
    return pd.DataFrame({"AVAL": times * 2, "CNSR": codes * 2, "TRTP": arms, **columns})


@pytest.mark.parametrize("convention", COLON)
def test_the_colon_trial_has_the_reference_numbers(colon, report_of, pick, convention):
    options = {"strata": "STRAT1", "subgroups": "SEX", "landmarks": 1095, "tau": 1826}
    report, expected = report_of(colon, convention=convention, **options), COLON[convention]

    assert_allclose(pick(report, "hazard ratio, stratified"), expected["ratio"], 1e-8)
    assert_allclose(pick(report, "log-rank, stratified", "chi_square"), 10.10803062, 1e-8)
    assert pick(report, "25th percentile", arm="Obs") == expected["quartile"]
    assert_allclose(pick(report, "event-free", arm="Obs"), expected["rate"], 1e-8)
    assert_allclose(pick(report, "restricted mean", "estimate"), [1339.074591, 1450.514494], 1e-8)
    assert_allclose(pick(report, "difference", "estimate", time=1826), 111.4399025, 1e-8)
    assert pick(report, "median follow-up", "estimate", arm="All patients") == [2332]
    assert_allclose(pick(report, "hazard ratio", level="F"), expected["women"], 1e-8)


def test_a_median_on_a_last_flat_is_estimated_by_r_but_not_by_sas(report_of, pick):
    # S is 1/2 from 4 to the end of follow-up at 10.
    data = small([2, 4, 7, 10], [0, 0, 1, 1])

    assert pick(report_of(data), "median", "estimate", arm="Obs") == [7]
    assert np.isnan(pick(report_of(data, convention="sas"), "median", "estimate")).all()


def test_a_landmark_has_the_hand_computed_difference(report_of, pick):
    # At 3, S is 1/2 and 3/4, with Greenwood variances 1/16 and 3/64.
    data = small([1, 2, 5, 6], [0, 0, 0, 1]).assign(AVAL=[1, 2, 5, 6, 2, 4, 5, 6])
    report = report_of(data, landmarks=3)

    assert_allclose(pick(report, "difference", ["estimate", "se"], time=3), [1 / 4, 7**0.5 / 8])
    assert pick(report, "at risk", "n", table="landmarks") == [2, 3]


def test_defaults_come_from_the_data_and_the_page_says_so(colon, report_of):
    report = report_of(colon)
    times = report.results.groupby("table")["time"].unique()

    assert times["restricted_mean"] == [colon.groupby("TRTP")["AVAL"].max().min()]
    assert_array_equal(times["landmarks"], [730, 1460, 2190, 2920])
    assert report.to_html().count("chosen from the data") == 2
    assert "chosen from the data" not in report_of(colon, tau=100, landmarks=50).to_html()


def test_more_arms_are_compared_in_pairs_and_all_together(colon, report_of, pick):
    colon.loc[:150, "TRTP"] = "Third"
    report, formula = report_of(colon), "Surv(AVAL, CNSR == 0) ~ C(TRTP, reference='Obs')"
    pair = sc.cox(formula, colon[colon["TRTP"] != "Lev+5FU"], method="efron")
    together = sc.cox(formula, colon, method="efron")

    for table, fit in (("comparison", pair), ("all_arms", together)):
        found = pick(report, "hazard ratio, unstratified", "estimate", table=table, arm="Third")
        assert_allclose(found, np.exp(fit.params["TRTP[T.Third]"]))
    assert pick(report, "log-rank, unstratified", "df", table="all_arms") == [2]


def test_an_arm_without_events_costs_only_its_hazard_ratios(colon, report_of, pick):
    colon.loc[colon["TRTP"] != "Obs", "CNSR"] = 1
    report = report_of(colon, covariates="AGE", subgroups="SEX", landmarks=1095)

    assert np.isnan(pick(report, "hazard ratio, unstratified")).all()
    assert np.isnan(pick(report, "hazard ratio, adjusted")).all()
    assert np.isnan(pick(report, "interaction", "p")).all()
    assert pick(report, "log-rank, unstratified", "p")[0] < 1e-10
    assert_allclose(pick(report, "event-free", "estimate"), [0.6531515988, 1])
    assert "NE: not estimable" in report.to_html()


def test_a_trial_with_no_events_still_has_its_counts(colon, report_of, pick):
    options = {"strata": "STRAT1", "covariates": "AGE", "subgroups": "SEX"}
    report = report_of(colon.assign(CNSR=1), competing="CNSR == 2", **options)

    assert pick(report, "censored", "n") == [315, 304, 619]
    assert np.isnan(pick(report, "log-rank, stratified", "p")).all()
    assert report.to_html().count("<svg") == 2


def test_nothing_is_estimated_past_an_arms_follow_up(colon, report_of, pick):
    report = report_of(colon, tau=3250, landmarks=3250)

    for analysis in ("restricted mean", "event-free"):
        assert np.isnan(pick(report, analysis, "estimate")).tolist() == [True, False]
    assert np.isnan(pick(report, "difference")).all()


def test_levels_that_say_nothing_leave_the_interaction_test_alone(colon, report_of, pick):
    extra = small([5, 9], [1, 1], SEX="no events")
    one_arm = small([5, 9], [0, 0], SEX="one arm").head(2)
    data = pd.concat([colon, extra, one_arm, small([5, 9], [0, 0], SEX=None)]).assign(ALL="same")
    report = report_of(data, subgroups="SEX, ALL")
    plain = pick(report_of(colon, subgroups="SEX"), "interaction", "p")

    assert_allclose(pick(report, "interaction", "p"), [*plain, np.nan])
    assert np.isnan(pick(report, "hazard ratio", level="no events")).all()
    assert np.isnan(pick(report, "hazard ratio", level="one arm")).all()
    assert pick(report, "patients", "n", level="(missing)") == [2, 2]


def test_a_missing_stratum_leaves_a_patient_out_of_stratified_analyses_only(colon, report_of, pick):
    colon.loc[:9, "STRAT1"] = None
    with pytest.warns(sc.DroppedRowsWarning, match="STRAT1 is missing in 10 rows"):
        report = report_of(colon, strata="STRAT1, SEX")
    fit = sc.cox("Surv(AVAL, CNSR == 0) ~ TRTP + strata(STRAT1, SEX)", colon[10:])

    assert sum(pick(report, "patients, stratified", "n")) == 609
    assert pick(report, "patients", "n") == [315, 304, 619]
    assert_allclose(pick(report, "hazard ratio, stratified", "estimate"), np.exp(-fit.params))


def test_a_covariate_that_is_a_stratum_or_constant_changes_nothing(colon, report_of, pick):
    report = report_of(colon.assign(ONE=1), strata="STRAT1", covariates="STRAT1, ONE")

    assert_allclose(pick(report, "hazard ratio, stratified and adjusted"), COLON["r"]["ratio"])


def test_competing_events_lower_the_incidence_and_do_not_end_follow_up(report_of, pick):
    # The incidence is 1/4 at 1, and gains S(3-) × 1/2 = 1/4 at 3; 1 - Kaplan–Meier gives 5/8.
    report = report_of(small([1, 2, 3, 4], [0, 2, 0, 1]), competing="CNSR == 2", landmarks=3)

    assert_allclose(pick(report, "incidence", "estimate", table="incidence"), 1 / 2)
    assert_allclose(pick(report, "incidence", "estimate", table="competing_incidence"), 1 / 4)
    assert_allclose(pick(report, "event-free", "estimate"), 3 / 8)
    assert pick(report, "competing events", "n") == [1, 1, 2]
    assert pick(report, "median follow-up", "estimate") == [4, 4, 4]


def test_the_competing_risks_section_holds_the_models_numbers(pick):
    mgus, formula = sc.datasets.mgus2(), "Surv(time, cause) ~ arm"
    outcome = {"time": "time", "event": "cause == 1", "competing": "cause == 2"}
    report = sc.trial_report(mgus, arm="arm", reference="f", covariates="age", **outcome)
    fit = sc.fine_gray(f"{formula} + age", mgus, cause=1)

    assert_allclose(pick(report, "gray, unstratified", "p"), sc.gray_test(formula, mgus, 1).pvalue)
    assert_allclose(pick(report, "fine-gray ratio, adjusted"), fit.effects().iloc[0, :3])
    assert report.to_html().count("<svg") == 3


def test_alpha_reaches_every_interval(colon, report_of):
    usual, wide = (report_of(colon, subgroups="SEX", alpha=a).results for a in (0.05, 0.001))
    lower = (usual["statistic"] == "lower") & usual["value"].notna()

    assert (wide["value"][lower] < usual["value"][lower]).all()


def test_rounding_is_that_of_clinical_tables():
    assert [fixed(value, 1) for value in (6.25, 0.15, -0.04, -2.5, np.inf)] == [
        *("6.3", "0.2", "0.0", "−2.5", "NE")
    ]
    assert [probability(p).text for p in (0.04996, 0.00009, np.nan)] == ["0.0500", "<0.0001", "NE"]
    assert ratio({"estimate": 0.8, "lower": 0.64, "upper": 0.997}).text.endswith("0.997)")


@pytest.mark.parametrize(
    ("end", "unit", "expected"),
    [
        (40, "months", [12, 24, 36]),
        (400, "days", [90, 180, 270, 360]),
        (0.3, None, [0.1, 0.2, 0.3]),
        (0, "days", []),
    ],
)
def test_round_times_follow_the_calendar(end, unit, expected):
    assert round_times(end, unit, 5).tolist() == expected
