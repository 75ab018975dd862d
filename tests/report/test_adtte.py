import hashlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import survcpm as sc


def test_every_code_above_zero_is_censored(colon, report_of, pick):
    codes = colon["CNSR"] * np.resize([1, 2, 3], len(colon))
    report = report_of(colon.assign(CNSR=codes))

    assert pick(report, "censored", "n", level="") == [147, 181, 328]
    assert pick(report, "censored", "n", level="CNSR = 2")[-1] == (codes == 2).sum()
    assert pick(report, "median") == pytest.approx(pick(report_of(colon), "median"), nan_ok=True)


def test_an_endpoint_and_a_population_are_selected_before_the_checks(colon, report_of):
    other = colon.assign(PARAMCD="PFS", AVAL=1, AVALU="MONTHS", ITTFL="Y")
    data = pd.concat([other, colon.assign(ITTFL="Y"), colon.assign(ITTFL=None, AVAL=-1)])
    report = report_of(data, param="OS", where='ITTFL == "Y"')

    assert_frame_equal(report.results, report_of(colon).results)


def spoiled(column, value):
    return lambda data: data.assign(**{column: data[column].mask(data.index == 4, value)})


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (spoiled("PARAMCD", "PFS"), {}, "2 endpoints: 'OS', 'PFS'.*--param OS"),
        (spoiled("PARAMCD", "os"), {}, "spell them one way"),
        (spoiled("USUBJID", "S0001"), {}, r"'S0001' more than once, in 2 rows \(0, 4\)"),
        (spoiled("AVALU", "MONTHS"), {}, r"mixes the units.*'MONTHS' is in 1 row \(4\)"),
        (spoiled("CNSR", -1), {}, r"'CNSR' holds -1 in 1 row \(4\)"),
        (spoiled("TRTP", "obs"), {}, "'Obs', and 'obs' in 1 row"),
        (spoiled("TRTP", "Lev + 5FU"), {}, "letter case or spaces"),
        (spoiled("SEX", "f"), {"subgroups": "SEX"}, "letter case or spaces"),
        (spoiled("AVAL", -3), {}, "'AVAL' is negative"),
        (lambda data: data.drop(columns="CNSR"), {}, "with --time and --event"),
        (pd.DataFrame, {"param": "PFS"}, "never holds 'PFS'"),
        (pd.DataFrame, {"event": "CNSR"}, "may mark censoring or the event"),
        (pd.DataFrame, {"reference": "OBS"}, "Did you mean 'Obs'"),
        (pd.DataFrame, {"where": "TRTP == 'Obs'"}, "holds 1 arm"),
        (pd.DataFrame, {"where": "AGE > 200"}, "No row is left"),
        (pd.DataFrame, {"arm": "AGE"}, "compares 2 to 12"),
        (pd.DataFrame, {"subject": "SEX"}, "more than once"),
        (pd.DataFrame, {"subgroups": "AGE"}, "Cut it, as in 'AGE >= 61'"),
        (pd.DataFrame, {"subgroups": "USUBJID"}, "past the limit of 100"),
        (pd.DataFrame, {"strata": "TRTP"}, "is the arm"),
        (pd.DataFrame, {"covariates": "AGES"}, "Did you mean 'AGE'"),
        (pd.DataFrame, {"competing": "AGE > 70"}, "only one can come first"),
        (pd.DataFrame, {"landmarks": "12,soon"}, "'soon' is not a time"),
        (pd.DataFrame, {"tau": 0}, "above 0"),
        (pd.DataFrame, {"alpha": 5}, "between 0 and 1"),
        (pd.DataFrame, {"time_unit": "years"}, "the data give AVAL in days"),
        (lambda data: data.drop(columns="AVALU"), {"unit": "months"}, "--time-unit days"),
    ],
)
def test_data_that_cannot_mean_one_thing_are_refused(colon, report_of, change, options, message):
    with pytest.raises(ValueError, match=message):
        report_of(change(colon), **options)


def test_a_missing_outcome_is_left_out_and_counted(colon, report_of, pick):
    with pytest.warns(sc.DroppedRowsWarning, match="'CNSR' in 1"):
        report = report_of(spoiled("CNSR", np.nan)(colon))

    assert pick(report, "patients", "n", arm="All patients") == [618]
    assert "Left out of every analysis: 1 patient" in repr(report)


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    "time", ["AVAL", "ADT - STARTDT + 1", "Time (days)", "os-days", "span"], ids=str
)
def test_times_are_converted_from_the_unit_that_the_data_give(
    colon, report_of, pick, tmp_path, time, in_file
):
    span, start = pd.to_timedelta(colon["AVAL"], unit="D"), pd.Timestamp("2001-02-03")
    data = colon.assign(STARTDT=start, ADT=start + span - pd.Timedelta(days=1))
    data["Time (days)"] = data["os-days"] = data["AVAL"]
    data["span"] = data["AVAL"] if in_file else span
    data.to_csv(tmp_path / "trial.csv", index=False)
    told = "days" if in_file and time == "span" else None
    source = tmp_path / "trial.csv" if in_file else data
    report = report_of(source, time=time, unit="months", time_unit=told, landmarks=1095 / 30.4375)

    assert_allclose(pick(report, "median", "estimate", arm="Obs"), 2083 / 30.4375)
    assert_allclose(pick(report, "event-free", "estimate", arm="Obs"), 0.6531515988)


def test_times_of_no_stated_unit_are_named_by_unit_and_not_converted(colon, report_of, pick):
    with pytest.warns(UserWarning, match="taken to be in years"):
        report = report_of(colon.assign(T=colon["AVAL"] / 100), time="T", unit="years")

    assert_allclose(pick(report, "median", "estimate", arm="Obs"), 20.83)


@pytest.mark.parametrize("library", ["polars", "pyarrow", "dict", "lower case", "file"])
def test_every_kind_of_table_gives_the_same_results(colon, report_of, tmp_path, library):
    columns = {name: colon[name].tolist() for name in colon}
    if library == "polars":
        data = pytest.importorskip("polars").DataFrame(columns)
    elif library == "pyarrow":
        data = pytest.importorskip("pyarrow").table(columns)
    elif library == "file":
        colon.rename(columns=str.title).to_csv(data := tmp_path / "trial.csv", sep=";")
    else:
        data = columns if library == "dict" else colon.rename(columns=str.lower)
    options = {"strata": ["STRAT1"], "covariates": "rcs(AGE, 3), SEX", "subgroups": "AGE >= 65"}

    assert_frame_equal(report_of(data, **options).results, report_of(colon, **options).results)


def test_names_may_hold_spaces_and_arms_may_be_numbers(colon, report_of, pick):
    data = pd.DataFrame({"Days on study": colon["AVAL"], "Has died": 1 - colon["CNSR"]})
    data["Arm (code)"], data["Age (years)"] = (colon["TRTP"] != "Obs") * 2.0, colon["AGE"]
    names = {"time": "Days on study", "event": "Has died", "arm": "Arm (code)"}
    report = report_of(data, reference="0.0", covariates="Age (years)", **names)
    expected = pick(report_of(colon, covariates="AGE"), "hazard ratio, adjusted")

    assert_allclose(pick(report, "hazard ratio, adjusted", arm="2"), expected)


def test_labelled_codes_answer_to_their_labels_and_their_codes(colon, report_of, tmp_path):
    pytest.importorskip("pyreadstat")
    labels = {"TRTP": {1: "Obs", 2: "Lev+5FU"}, "CNSR": {0: "Died", 1: "Censored"}}
    coded = colon.assign(TRTP=1 + (colon["TRTP"] != "Obs"))
    coded.to_stata(path := tmp_path / "trial.dta", value_labels=labels)

    for reference in ("Obs", "1"):
        assert_frame_equal(report_of(path, reference=reference).results, report_of(colon).results)


def test_a_mistyped_stratum_does_not_go_unseen(colon, report_of):
    with pytest.warns(UserWarning, match=r"stratum of 1 row \(4\) holds only one arm"):
        report = report_of(spoiled("STRAT1", "ndoes > 4")(colon), strata="STRAT1")

    assert "stratified comparison: 1 patient" in repr(report)


def test_arms_are_in_the_order_of_their_doses_unless_one_is_given(colon, report_of):
    data = colon.assign(TRTP=np.resize(["10 mg", "5 mg", "Obs"], len(colon)))
    listed = "C(TRTP, levels=['10 mg', 'Obs', '5 mg'])"

    assert report_of(data).results["arm"][:3].tolist() == ["Obs", "5 mg", "10 mg"]
    assert report_of(data, arm=listed).results["arm"][:3].tolist() == ["Obs", "10 mg", "5 mg"]


def test_the_page_identifies_its_input_and_convention(colon, report_of, tmp_path):
    colon.to_csv(path := tmp_path / "trial.csv", index=False)
    page = report_of(path, convention="sas").to_html()

    for part in (hashlib.sha256(path.read_bytes()).hexdigest(), sc.__version__, "SAS convention"):
        assert part in page
    assert str(tmp_path) not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "trtp"}, "is the arm"),
        ({"subgroups": "C(TRTP)"}, "is the arm"),
        ({"alpha": 0.95}, "For 95% limits, set it to 0.05"),
        ({"where": "SEX == F"}, "If F is a value, quote it: \"SEX == 'F'\""),
    ],
)
def test_a_slip_in_the_options_is_named(colon, report_of, options, message):
    with pytest.raises(ValueError, match=message):
        report_of(colon, **options)


def test_a_covariate_that_is_a_stratum_too_is_allowed_for_once(colon, report_of, pick):
    report = report_of(colon, strata="AGE >= 65", covariates="AGE >= 65")
    adjusted = pick(report, "hazard ratio, stratified and adjusted")
    assert adjusted == pytest.approx(pick(report, "hazard ratio, stratified"))


def test_a_covariate_may_be_any_function_of_a_formula(colon, report_of, pick):
    found, expected = (
        pick(report_of(colon, covariates=term), "hazard ratio, adjusted")
        for term in ("scale(AGE)", "AGE")
    )
    assert found == pytest.approx(expected)


def test_a_description_that_ends_like_a_whole_number_keeps_its_digits(colon, report_of):
    reasons = ["PD by RECIST 1.0", "PD by RECIST 1.1"]
    data = colon.assign(EVNTDESC=(reasons * len(colon))[: len(colon)])
    assert set(report_of(data).results["level"]) == {"", *reasons}


def test_an_arm_named_like_the_pooled_column_is_told_apart_from_it(colon, report_of, pick):
    treated = colon["TRTP"] != "Obs"
    report = report_of(colon.assign(TRTP=treated.map({True: "All patients", False: "Obs"})))
    assert pick(report, "patients", "n", arm="All patients") == [treated.sum()]
    assert pick(report, "patients", "n", arm="All patients (pooled)") == [len(colon)]
