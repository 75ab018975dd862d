import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.files import read_table

CLEAN = "id,time,site\n1,2.5,São Paulo\n2,1200,Köln\n3,7,Köln\n"
EXPECTED = {"time": [2.5, 1200, 7], "site": ["São Paulo", "Köln", "Köln"]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "trial.csv"

    def write_and_read(content, columns=("time", "site"), **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, columns, **options)

    return write_and_read


@pytest.fixture(scope="module")
def column(read):
    def write_and_read(*cells, separator=";"):
        rows = [f'{i}{separator}"{cell}"' for i, cell in enumerate(cells)]
        return read("\n".join([f"id{separator}y", *rows]), ["y"])["y"]

    return write_and_read


SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": CLEAN.replace(",", ";").replace("2.5", "2,5"),
    "quoted decimal comma": CLEAN.replace("2.5", '"2,5"'),
    "thousands comma": CLEAN.replace("1200", '"1,200"'),
    "thousands point": CLEAN.replace(",", ";").replace("2.5", "2,5").replace("1200", "1.200"),
    "thousands space": CLEAN.replace("1200", "1\u202f200"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": '"Trial 7, time by site\n\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n",
    "repeated header": CLEAN.replace("\n2", '\n\ufeff"ID","Time","Site"\n2'),
    "footer": CLEAN + "\nExported by the registry\n",
    "row count": CLEAN + "(3 rows)\n",
    "comment": CLEAN.replace("\n2", "\n# checked, twice\n2"),
    "names": CLEAN.replace("time,site", " TIME ,Si te"),
    "padding": CLEAN.replace(",", " , ").replace("São ", "São\xa0"),
    "separate accent": CLEAN.replace("ö", "o\u0308", 1),
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "separator ends the header": CLEAN.replace("site", "site,"),
    "separator ends the rows": CLEAN.replace("\n", ",\n").replace("site,", "site"),
    "quoted separator": CLEAN.replace("\n1,", '\n"1,""a""",'),
    "inch marks": CLEAN.replace("\n1,", '\n1",').replace("\n2,", '\n2",'),
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_file_as_people_save_it_gives_the_clean_table(read, form):
    assert read(SAME_TABLE[form]).to_dict("list") == EXPECTED


REFUSED = {
    "empty": (" \n", "is empty"),
    "no bytes": ("", "is empty"),
    "header only": ("time,site\n,\n", "no rows of data"),
    "workbook": (b"PK\x03\x04\x14\x00", "Excel workbook"),
    "binary": (bytes(range(256)) + b"\x81", "--encoding"),
    "utf-16 with no mark": ("time,site\n1,a\n".encode("utf-16-le"), "--encoding"),
    "cut off": (CLEAN + "4,1", "Line 5 has 2 fields"),
    "cut off in its first field": (CLEAN + "4", "Line 5 has 1 field,"),
    "cut off in quotes": (CLEAN + '4,1,"Kö', "line 5 is not closed"),
    "bare decimal comma": (CLEAN.replace("2.5", "2,5"), "Line 2 has 4 fields"),
    "shift into an empty field": (CLEAN + "4,1,5,\n", "Line 5 has 4 fields"),
    "value under no name": ("time,site\n" + "1,a,\n" * 30 + "1,5,a\n", "Line 32 has 3 fields"),
    "stray quotes": (CLEAN.replace(",Köln", ',"Köln'), "line 3 is not closed"),
    "quotes inside a field": (CLEAN + '4,1,a "b,c"\n', "Line 5 has 4 fields"),
    "quote after a byte-order mark": ('time,site\n\ufeff"1,a', "line 2 is not closed"),
    "total": (CLEAN + "Total,1209.5,\n", "Line 5 looks like a total row"),
    "unlabelled total": ("time,site\n" + "2,a\n" * 9 + "18,\n", "Line 11 looks like a total row"),
    "units": (CLEAN.replace("site\n", "site\n,days,\n"), r"'days' \(line 2\) among numbers"),
    "name twice": (CLEAN.replace("id", "time"), r"'time' more than once \(columns 1, 2\)"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_broken_file_is_refused_with_the_cause(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(DataError, match=message):
        read(content)


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv", ["y"])


def test_an_unknown_column_is_answered_with_the_nearest_name(read):
    with pytest.raises(FormulaError, match=r"'tme'\. Did you mean 'time'\?.*line 2.*--encoding"):
        read("Trial 7\n" + CLEAN, ["tme", "site"])


def test_a_named_encoding_is_used_and_recorded(read):
    table = read("site\nŁódź\n".encode("cp1250"), ["site"], encoding="windows-1250")

    assert table["site"].tolist() == ["Łódź"]
    assert table.attrs["encoding"] == "cp1250"
    with pytest.raises(DataError, match="Unknown encoding 'klingon'"):
        read(CLEAN, encoding="klingon")


@pytest.mark.parametrize("level", ["−1 SD", "≤4", "5 µg", "Ö", "±"])
def test_valid_utf8_is_never_taken_for_cp1252(column, level):
    assert column(level, "NA", ".", "").iloc[0] == level


def test_rows_are_indexed_by_their_line_in_the_file(read):
    table = read('Title\ntime,note\n1,a\n\n2,"two\n\nlines"\n,b\n', ["time"])

    assert table.index.tolist() == [3, 5, 8]
    assert_array_equal(table["time"], [1, 2, np.nan])


def test_the_exact_name_wins_over_another_letter_case(read):
    assert read("t,T\n1,2\n", ["T", "t", "T"]).to_dict("list") == {"T": [2], "t": [1]}


def test_a_lone_column_keeps_its_decimal_commas(read):
    assert read("y\n1,5\n2\n", ["y"])["y"].tolist() == [1.5, 2]


def test_total_can_be_a_level(read):
    table = read("site,time\n" + "Total,1\nPartial,2\n" * 3 + "Total,3\n")

    assert table["site"].value_counts().to_dict() == {"Total": 4, "Partial": 3}


@pytest.mark.parametrize(("cell", "separator"), [("1.234", ";"), ("1,234", ";"), ("1,234", ",")])
def test_a_mark_that_could_be_decimal_or_thousands_is_refused(column, cell, separator):
    with pytest.raises(DataError, match=r"\(line 3\).*thousands separator"):
        column("12", cell, separator=separator)


def test_other_numbers_in_the_file_settle_what_a_mark_means(read):
    assert read("y;x\n1.234;0,5\n", ["y"])["y"].tolist() == [1234]
    assert read("y;x\n1.234;0.5\n", ["y"])["y"].tolist() == [1.234]
    assert read("y,x\n1.234,5\n", ["y"])["y"].tolist() == [1.234]


def test_cells_far_down_a_file_are_judged_like_the_first(column):
    assert column(*["1"] * 500, "2,5").iloc[-1] == 2.5
    with pytest.raises(DataError, match=r"'1\.234' \(line 502\)"):
        column(*["1"] * 500, "1.234")


def test_two_decimal_marks_in_one_column_are_refused(column):
    with pytest.raises(DataError, match="both a decimal comma and a decimal point"):
        column("1,5", "2.5")


def test_missing_marks_are_missing_but_none_is_a_level(column):
    assert_array_equal(column("−1", "NA", ".", " . ", "", ".A"), [-1] + [np.nan] * 5)
    assert column("None", "NA", "Mild", ".").fillna("?").tolist() == ["None", "?", "Mild", "?"]


@pytest.mark.parametrize(
    "levels", [("1", "2", "3+"), ("<65", ">=65", "<1,000"), ("AA", "Aa", "aa"), ("T", "F")]
)
def test_codes_stay_levels(column, levels):
    assert column(*levels * 2).tolist() == list(levels * 2)


@pytest.mark.parametrize("cells", [("0", "1", "1", "#VALUE!"), (*range(40, 60), "65y")])
def test_a_spoilt_cell_never_turns_numbers_into_levels(column, cells):
    with pytest.raises(DataError, match=rf"\(line {len(cells) + 1}\) among numbers"):
        column(*cells)


def test_true_and_false_are_booleans(column):
    assert column("TRUE", " false").to_numpy().dtype == bool
    assert column("TRUE", "NA", "False").tolist() == [True, pd.NA, False]


def test_detection_limits_stay_text_with_a_decimal_point(column):
    values = column("<0,5", "1,25", "> 1.000", "NA")

    assert values.fillna("?").tolist() == ["<0.5", "1.25", ">1000", "?"]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-03-25"),
        ("01/02/2024", "25/03/2024"),
        ("2/1/2024", "3/25/2024"),
        ("01.02.2024", "25.03.2024 00:00"),
        ("01FEB2024", "25MAR2024:00:00:00"),
        ("Feb 1, 2024", "25 March 2024"),
    ],
)
def test_unambiguous_dates_become_datetimes(column, cells):
    assert column(*cells, "").tolist() == [
        pd.Timestamp(2024, 2, 1),
        pd.Timestamp(2024, 3, 25),
        pd.NaT,
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("01/02/2024", "03/04/2024"), "could be day-first or month-first"),
        (("13/02/2024", "02/14/2024"), "both day-first and month-first"),
        (("25MAR51",), "two-digit year"),
        (("2023-02-28", "2023-02-29"), r"\(line 3\), which is not a valid date"),
        (("2023-13-01",), "not a valid date"),
        (("2023-02-27", "2023-02-28", "2023-03"), r"\(line 4\), which is not a valid date"),
    ],
)
def test_doubtful_dates_are_refused(column, cells, message):
    with pytest.raises(DataError, match=message):
        column(*cells)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(allow_nan=False), max_size=20), st.sampled_from(".,"))
def test_floats_round_trip_exactly(column, values, mark):
    values = [*values, 0.1 + 0.2]

    assert column(*(repr(value).replace(".", mark) for value in values)).tolist() == values


@pytest.mark.parametrize(
    "cell", ["0.00000000000000000123", "1.5e-30", "1.234567E-17", "1.5e-030", "8.41e30"]
)
@pytest.mark.parametrize("padding", range(4))
def test_one_long_number_among_short_ones_is_exact(column, cell, padding):
    assert column("0.5" + "0" * padding, cell).tolist() == [0.5, float(cell)]


def test_a_file_read_in_pieces_keeps_its_rows_lines_and_checks(read):
    note = '"' + "a" * 2000 + '\nb"'
    rows = [f"{i if i < 2400 else i + 0.5},{note}\n" + "\n" * (i % 7 == 0) for i in range(2500)]
    text = "time,site\n" + "".join(rows)
    table = read(text)

    i = np.arange(2500)
    assert_array_equal(table["time"], i + 0.5 * (i >= 2400))
    assert_array_equal(table.index, 2 + 2 * i + (i + 6) // 7)
    with pytest.raises(DataError, match=r"'soon' \(line 5360\)"):
        read(text + "soon,a\n")


def test_a_cell_too_long_to_be_a_value_is_refused(read, request):
    # The limit belongs to the process, and SciPy's ARFF reader lifts it.
    before = csv.field_size_limit(131_072)
    request.addfinalizer(lambda: csv.field_size_limit(before))
    with pytest.raises(DataError, match="over 131,072 characters"):
        read("time,site\n1,a\n2," + "a" * 200_000)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(',;"\n 1a.#\t', max_size=30))
def test_any_text_gives_a_table_or_a_data_error(read, body):
    try:
        table = read("time,site\n" + body)
    except DataError:
        return
    assert table.index.is_unique
    assert 2 <= table.index.min() <= table.index.max() <= body.count("\n") + 2
