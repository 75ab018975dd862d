import os
import re

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import survcpm as sc
from survcpm.cli import main
from survcpm.report.document import Table


@pytest.fixture
def trial(colon, tmp_path):
    colon.to_csv(tmp_path / "trial.csv", index=False)
    return tmp_path / "trial.csv"


def run(trial, *arguments):
    arguments = ["report", trial, "--arm", "TRTP", "--reference", "Obs", *arguments]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_command_writes_the_page_and_the_unrounded_results(trial, report_of, tmp_path):
    page, results = tmp_path / "new/report.html", tmp_path / "results.csv"
    lists = ["--strata", "STRAT1", "--subgroups", "SEX", "--subgroups", "AGE >= 65"]
    result = run(trial, *lists, "--out", page, "--results", results)
    expected = report_of(trial, strata="STRAT1", subgroups=["SEX", "AGE >= 65"])
    found = pd.read_csv(results, converters={"value": lambda text: float(text or "nan")})

    assert (result.exit_code, result.stderr) == (0, "")
    assert "0.69 (0.54, 0.87); log-rank p = 0.0015" in result.stdout
    assert page.read_text("utf-8") == expected.to_html()
    assert_array_equal(found["value"], expected.results["value"])


def test_each_printed_number_is_a_rounded_result_with_its_own_keys(colon, report_of):
    data = colon.assign(TRTP=(["Obs", "A", "B"] * 300)[:619], CNSR=([0, 0, 1, 2] * 200)[:619])
    report = report_of(
        data, strata="STRAT1", covariates="AGE", subgroups="SEX", competing="CNSR == 2"
    )
    tables = [item for item in report._document.items() if isinstance(item, Table)]

    assert not report.results.drop(columns="value").duplicated().any()
    for cell in (cell for table in tables for row in table.rows for cell in row.cells):
        values = [scale * value for value in cell.numbers.values() for scale in (1, 100)]
        for whole, decimals in re.findall(
            r"(?<![<.\d])(-?\d+)\.?(\d*)", cell.text.replace("−", "-")
        ):
            shown, step = float(f"{whole}.{decimals}"), 10.0 ** -len(decimals)
            assert any(abs(value - shown) <= 0.5001 * step for value in values), cell


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("option", ["--out", "--results"])
def test_the_input_is_never_overwritten(trial, tmp_path, link, option):
    before, target = trial.read_bytes(), trial
    if link:
        link(trial, target := tmp_path / ("link.html" if option == "--out" else "link.csv"))
    result = run(trial, "--out", tmp_path / "report.html", option, target)

    assert result.exit_code == 2
    assert "it is the input" in result.stderr
    assert trial.read_bytes() == before


def test_save_remembers_the_input_after_a_change_of_folder(trial, report_of, monkeypatch):
    monkeypatch.chdir(trial.parent)
    report = report_of("trial.csv")
    monkeypatch.chdir(trial.parent.parent)

    with pytest.raises(sc.DataError, match="it is the input"):
        report.save(trial)


@pytest.mark.parametrize("results", ["folder.csv", "trial.csv/under.csv", "results.xlsx"])
def test_when_one_output_cannot_be_written_none_is(trial, tmp_path, results):
    (tmp_path / "folder.csv").mkdir()
    (page := tmp_path / "report.html").write_text("old")
    result = run(trial, "--out", page, "--results", tmp_path / results)

    assert (result.exit_code, result.stdout) == (2, "")
    assert "Cannot write" in result.stderr
    assert page.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


def test_no_cell_of_the_results_file_is_a_formula(odd_report, tmp_path):
    odd_report.save(tmp_path / "results.csv")
    found = pd.read_csv(tmp_path / "results.csv", keep_default_na=False, dtype=str)
    texts = set(found.drop(columns="value").to_numpy().ravel())

    assert {"'=1+1", "'@a $b$"} <= texts
    assert not [text for text in texts if text.startswith(tuple("=+-@"))]
    assert "=1+1" in odd_report.results["arm"].tolist()


def test_the_word_file_has_the_pages_tables_and_figures(odd_report, tmp_path):
    docx = pytest.importorskip("docx")
    odd_report.save(tmp_path / "report.docx")
    file, items = docx.Document(tmp_path / "report.docx"), odd_report._document.items()
    tables = [item for item in items if isinstance(item, Table)]

    assert (len(file.tables), len(file.inline_shapes)) == (len(tables), len(items) - len(tables))
    assert file.paragraphs[0].text == "</title><i>Odd"
    assert "_b\\x07{{ 1 }}\n(N = 154)" in [cell.text for cell in file.tables[0].rows[0].cells]
    for grid, table in zip(file.tables, tables, strict=True):
        for line, row in zip(grid.rows[1:], table.rows, strict=True):
            expected = [row.label, *(cell.text for cell in row.cells)]
            assert [cell.text for cell in line.cells][: len(expected)] == expected


def test_many_arms_and_levels_continue_in_further_panels_and_figures(colon, report_of):
    arms = ["Obs", *"ABCDEFG"]
    wide = report_of(colon.assign(TRTP=(arms * 80)[:619])).to_html()
    long = report_of(colon.assign(SITE=colon.index % 30), subgroups="C(SITE)").to_html()

    assert "Table 1, continued" in wide
    assert "Forest plot, continued" in long
