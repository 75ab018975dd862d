import datetime
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

import survcpm as sc
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.files import read_table

TABLE = pd.DataFrame(
    {
        "USUBJID": ["001", "002", "003", "004"],
        "Os_Time": [0.0, 1.234, np.nan, 1200.0],
        "SITE": ["Köln ", "", "São Paulo", "NA"],
        "DOSE": ["10", "2.5", ".", "10"],
        "START": [datetime.date(1959, 12, 31), datetime.date(2024, 2, 1), None, None],
        "STOP": pd.to_datetime(["1960-01-02 12:00", "2024-03-01 00:00", None, None]),
    }
)
WRITERS = {
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "xpt": lambda table, path: pyreadstat.write_xport(table, path, file_format_version=5),
    "v8xpt": pyreadstat.write_xport,
    "sas7bdat": pyreadstat.write_sas7bdat,
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "zsav": lambda table, path: pyreadstat.write_sav(table, path, compress=True),
    "parquet": lambda table, path: table.to_parquet(path),
    "csv": lambda table, path: table.to_csv(path, index=False),
}
BINARY = [kind for kind in WRITERS if kind != "csv"]


def written(folder, kind, table=TABLE):
    path = folder / f"trial.{kind}"
    WRITERS[kind](table, str(path))
    return path.rename(folder / "no extension")


def workbook(folder, merged=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(folder / "trial.xlsx")
    return folder / "trial.xlsx"


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, kind):
    names = ["os time", "site", "dose", "start", "stop"]
    table = read_table(written(tmp_path, kind), names, optional=["usubjid", "absent"])

    assert list(table) == [*names, "usubjid"]
    assert_array_equal(table["os time"], [0, 1.234, np.nan, 1200])
    assert table["site"].fillna("?").tolist() == ["Köln", "?", "São Paulo", "?"]
    assert_array_equal(table["dose"], [10, 2.5, np.nan, 10])
    assert table["start"].iloc[1] == pd.Timestamp("2024-02-01")
    days = (table["stop"] - table["start"]) / pd.Timedelta(days=1)
    assert_array_equal(days, [2.5, 29, np.nan, np.nan])
    assert table["usubjid"].tolist() == ["001", "002", "003", "004"]


@pytest.mark.parametrize("kind", BINARY)
def test_an_unknown_column_gets_the_nearest_name(tmp_path, kind):
    with pytest.raises(FormulaError, match=r"no column 'SITES'.*'SITE'"):
        read_table(written(tmp_path, kind), ["SITES", "dose"])


@pytest.mark.parametrize("kind", BINARY)
def test_a_file_that_was_cut_off_is_refused(tmp_path, kind):
    values = np.random.default_rng(0).random((300, 3))
    path = written(tmp_path, kind, pd.DataFrame(values, columns=["A", "B", "C"]))
    raw = path.read_bytes()
    for size in (40, len(raw) // 2 + 1, len(raw) - 160, len(raw) - 9):
        path.write_bytes(raw[:size])
        with pytest.raises(DataError, match="cannot be read"):
            read_table(path, ["a"])


@pytest.mark.parametrize(
    ("kind", "library"),
    [("xlsx", "python_calamine"), ("sav", "pyreadstat"), ("parquet", "pyarrow")],
)
def test_a_missing_library_is_named_with_its_extra(tmp_path, monkeypatch, kind, library):
    path = written(tmp_path, kind)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(DataError, match=rf"needs {library}: pip install 'survcpm\[files\]'"):
        read_table(path, ["site"])


def test_a_sheet_is_found_by_its_columns_among_titles_gaps_and_notes(tmp_path):
    rows = [["Trial 7"], [], [None, "Time", "Arm"], [None, 1.5, "A"], [], [None, " 2.25", None]]
    rows += [[None, "#N/A", "B\nlow"], [], [None, "Source: the registry"]]
    path = workbook(tmp_path, ["C4:C6"], ["old"], notes=[["Time is in days"]], data=rows, old=rows)
    table = read_table(path, ["time", "arm"])

    assert table.attrs["sheet"] == "data"
    assert table["time"].dropna().to_dict() == {4: 1.5, 6: 2.25}
    assert table["arm"].loc[[4, 6, 7]].tolist() == ["A", "A", "B low"]


def test_two_sheets_that_fit_are_refused(tmp_path):
    with pytest.raises(DataError, match="'os', 'pfs' each have"):
        read_table(workbook(tmp_path, os=[["t"], [1]], pfs=[["t"], [2]]), ["t"])


def test_a_named_sheet_is_read_even_if_it_is_hidden(tmp_path):
    path = workbook(tmp_path, hidden=["PFS 2"], os=[["t"], [1]], **{"PFS 2": [["t"], [2]]})
    table = read_table(path, ["t"], sheet="pfs2")

    assert (table.attrs["sheet"], table["t"].tolist()) == ("PFS 2", [2])


@pytest.mark.parametrize(
    ("kind", "sheet", "cause"),
    [
        ("xlsx", "dta", "no sheet 'dta'.*'data'"),
        ("xlsx", "Sheet", "Sheet 'Sheet' is empty"),
        ("csv", "data", "not a workbook"),
    ],
)
def test_a_sheet_that_holds_no_table_is_refused(tmp_path, kind, sheet, cause):
    path = workbook(tmp_path, data=[["t"], [1]]) if kind == "xlsx" else written(tmp_path, kind)
    with pytest.raises(DataError, match=cause):
        read_table(path, ["t"], sheet=sheet)


@pytest.mark.parametrize("cells", [["A1", "XFD1048576"], ["XFD2000"]])
def test_a_sheet_that_spans_too_many_cells_is_refused_unless_another_is_named(tmp_path, cells):
    book = openpyxl.load_workbook(path := workbook(tmp_path, data=[["t"], [1]]))
    for cell in cells:
        book["Sheet"][cell] = "stray"
    book.save(path)

    with pytest.raises(DataError, match="'Sheet' spans more than 25,000,000 cells"):
        read_table(path, ["t"])
    assert read_table(path, ["t"], sheet="data")["t"].tolist() == [1]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([1.5, 2.5, "#DIV/0!"], r"'#DIV/0!' \(line 4\)"),
        ([1.5, 2.5, datetime.date(2024, 5, 1)], "'2024-05-01' .* among numbers"),
        ([1.234, "2,5"], "both a decimal comma and a decimal point"),
        ([*(datetime.date(2024, 1, day) for day in (20, 21)), 45400], "45400.*serial number"),
        ([*(datetime.date(2024, month, 3) for month in (1, 2)), "25/03/2024"], "swapped"),
    ],
)
def test_a_spoilt_cell_is_refused(tmp_path, cells, cause):
    with pytest.raises(DataError, match=cause):
        read_table(workbook(tmp_path, data=[["id", "y"], *enumerate(cells)]), ["y"])


def test_a_number_in_a_sheet_keeps_its_point_beside_text_with_decimal_commas(tmp_path):
    table = read_table(workbook(tmp_path, data=[["a", "b"], [1.234, "2,5"]]), ["a", "b"])
    assert table.to_numpy().tolist() == [[1.234, 2.5]]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_a_labelled_column_answers_to_its_labels_and_to_its_codes(tmp_path, write):
    rng, path = np.random.default_rng(0), tmp_path / "trial"
    codes = pd.DataFrame({"arm": rng.integers(1, 4, 60), "dead": rng.integers(2, size=60)})
    codes = codes.assign(t=rng.integers(1, 50, 60), dose=codes["arm"])
    labels = {
        "arm": {1: "Placebo", 2: "Low", 3: "High"},
        "dead": {0: "Alive", 1: "Dead"},
        "dose": {1: "0", 2: "10", 3: "50"},
        "t": {1: "First day"},
    }
    write(codes, str(path), variable_value_labels=labels)
    table = read_table(path, ["t", "dead", "arm", "dose"])
    expected = sc.cox("Surv(t, dead) ~ C(arm)", codes).params

    for event in ("dead", "dead == 1", "dead > 0", "dead == 'Dead'"):
        found = sc.cox(f"Surv(t, {event}) ~ arm", table).params
        assert list(found.index) == ["arm[T.Low]", "arm[T.High]"]
        assert_allclose(found, expected)
    assert sc.cox("Surv(t, dead) ~ C(arm, reference=3)", table).params.index[0] == "arm[T.Placebo]"
    assert_allclose(sc.cpm("arm ~ t", table).params, sc.cpm("arm ~ t", codes).params)
    assert_array_equal(table["dose"].astype(float), np.array([0, 0, 10, 50])[codes["arm"]])


def test_declared_missing_values_are_missing(tmp_path):
    path = tmp_path / "trial"
    pyreadstat.write_sav(pd.DataFrame({"age": [50, 999]}), path, missing_ranges={"age": [999]})
    assert_array_equal(read_table(path, ["age"])["age"], [50, np.nan])
    special = pd.DataFrame({"age": [50.0, "a"]})
    pyreadstat.write_dta(special, path, missing_user_values={"age": ["a"]})
    assert_array_equal(read_table(path, ["age"])["age"], [50, np.nan])


@pytest.mark.parametrize("version", [114, 117, 118])
def test_statas_single_precision_reads_as_it_is_displayed(tmp_path, version):
    pd.DataFrame({"x": np.float32([0.1, np.nan])}).to_stata(tmp_path / "x", version=version)
    assert_array_equal(read_table(tmp_path / "x", ["x"])["x"], [0.1, np.nan])


def test_a_transport_file_from_windows_keeps_its_accents_and_special_missing_values(tmp_path):
    path = written(tmp_path, "xpt", pd.DataFrame({"SITE": ["K?ln", "Bonn"], "X": [np.nan, 0]}))
    path.write_bytes(path.read_bytes().replace(b"K?ln.\0", b"K\xf6lnA\0"))
    table = read_table(path, ["site", "x"])

    assert table["site"].tolist() == ["Köln", "Bonn"]
    assert_array_equal(table["x"], [np.nan, 0])


@pytest.mark.parametrize(
    ("shown", "value"), [("E8601DA10.", 366), ("DDMMYYP10.", 366), ("E8601DT19.", 366 * 86400)]
)
def test_a_sas_format_tells_days_from_seconds(tmp_path, shown, value):
    pyreadstat.write_xport(
        pd.DataFrame({"D": [value]}), tmp_path / "x", variable_format={"D": shown}
    )
    assert read_table(tmp_path / "x", ["d"])["d"].tolist() == [pd.Timestamp("1961-01-01")]


def test_a_transport_file_of_two_data_sets_is_refused(tmp_path):
    path = written(tmp_path, "xpt")
    path.write_bytes(path.read_bytes() + path.read_bytes()[240:])
    with pytest.raises(DataError, match="several data sets"):
        read_table(path, ["site"])


def test_parquet_keeps_an_order_of_levels_only_if_someone_chose_it(tmp_path):
    path = tmp_path / "x"
    pd.DataFrame({"arm": pd.Categorical(["A", "B"], ["B", "A"])}).to_parquet(path)
    assert list(read_table(path, ["arm"])["arm"].cat.categories) == ["B", "A"]
    parquet.write_table(pa.table({"arm": pa.array(["B", "A"]).dictionary_encode()}), path)
    assert read_table(path, ["arm"])["arm"].dtype != "category"


def test_a_report_reads_labelled_censoring_codes(tmp_path):
    codes = pd.DataFrame({"AVAL": range(1, 13), "CNSR": [0, 0, 1, 2] * 3, "ARM": [1, 2, 2] * 4})
    labels = {"CNSR": {0: "Event", 1: "Alive", 2: "Lost"}, "ARM": {1: "A", 2: "B"}}
    pyreadstat.write_sav(codes, tmp_path / "x", variable_value_labels=labels)
    plain = codes.assign(ARM=codes["ARM"].map(labels["ARM"]))
    ours, theirs = (sc.trial_report(d, arm="ARM", reference="A") for d in (tmp_path / "x", plain))
    named = theirs.results.replace({"CNSR = 1": "CNSR = Alive", "CNSR = 2": "CNSR = Lost"})
    pd.testing.assert_frame_equal(ours.results, named)
