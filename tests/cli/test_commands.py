import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import survcpm as sc
from survcpm.cli import main

ROOT = Path(__file__).parents[2]
VETERAN = ROOT / "survcpm/datasets/veteran.csv"
FORMULA = "Surv(time, event) ~ karno + arm"
TRIAL = "time,event,arm\n1,1,A\n2,1,B\n3,1,A\n4,0,B\n5,1,B\n6,0,A\n"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def strict_json(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "trial.csv").write_text(text, "utf-8")
        return tmp_path / "trial.csv"

    return save


@pytest.mark.parametrize(
    ("arguments", "model", "options"),
    [
        ("", sc.cox, {}),
        ("--method efron --cluster site", sc.cox, {"method": "efron", "cluster": "site"}),
        ("--model AFT --weights trt", sc.aft, {"weights": "trt"}),
        ("--model aft --link loglog --baseline log", sc.aft, {"link": "loglog", "baseline": "log"}),
        ("--model cpm --baseline spline:2", sc.cpm, {"baseline": sc.Spline(2)}),
    ],
)
def test_the_json_holds_the_numbers_of_the_python_call(arguments, model, options):
    record = strict_json(run("fit", VETERAN, FORMULA, "--json", *arguments.split()))
    fit = model(FORMULA, sc.datasets.veteran(), **options)

    assert record["params"] == fit.params.to_dict()
    assert record["bse"] == fit.bse.to_dict()
    assert (record["llf"], record["nobs"]) == (fit.llf, 137)


def test_the_text_is_the_summary():
    summary = sc.cox(FORMULA, sc.datasets.veteran()).summary()

    assert run("fit", VETERAN, FORMULA).stdout == f"{summary}\n"


def test_kaplan_meier_gives_medians_and_the_life_table(saved):
    record = strict_json(
        run("fit", saved(TRIAL), "Surv(time, event) ~ arm", "--model=km", "--json")
    )

    assert [(row["group"], row["estimate"]) for row in record["median"]] == [("A", 3), ("B", 5)]
    assert [row["estimate"] for row in record["table"][:2]] == pytest.approx([2 / 3, 1 / 3])


def test_turnbull_reads_an_empty_bound_as_open(saved):
    file = saved("low,high\n0,1\n1,2\n1,2\n2,\n")
    record = strict_json(run("fit", file, "Interval(low, high) ~ 1", "--model=turnbull", "--json"))

    assert [row["mass"] for row in record["table"]] == pytest.approx([1 / 4, 1 / 2, 1 / 4])


def test_every_where_must_hold():
    conditions = ["--where", "site != 'large'", "--where", "age >= 50"]
    record = strict_json(run("fit", VETERAN, FORMULA, "--json", *conditions))

    assert record["nobs"] == len(sc.datasets.veteran().query("site != 'large' and age >= 50"))


def test_an_infinite_estimate_is_valid_json_and_warnings_are_plain_lines(saved):
    file = saved("time,event,arm\n1,1,A\n2,1,A\n3,0,B\n4,1,A\n,1,B\n5,0,B\n")
    result = run("fit", file, "Surv(time, event) ~ arm", "--json")
    record = strict_json(result)

    assert (record["params"], record["bse"]) == ({"arm[T.B]": "-Infinity"}, {"arm[T.B]": None})
    assert record["dropped_lines"] == [6]
    dropped, infinite = result.stderr.splitlines()
    assert dropped.startswith("Warning: Values are missing in 1 row (line 6)")
    assert infinite.startswith("Warning: No finite estimate exists for 'arm[T.B]'")


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        ("-7,1,A\n", [], r"'time' is negative in 1 row \(line 8\)"),
        ("7,1,a\n", [], r"'A', and 'a' in 1 row \(line 8\)"),
        ("7,1,A.\n", [], r"'A', and 'A\.' in 1 row \(line 8\)"),
        ("7,1\n", [], "Line 8 has 2 fields"),
        ("", ["--weights", "w"], "no column 'w'"),
        ("", ["--link", "logit"], "--link does not apply to --model cox.*aft or cpm"),
        ("", ["--model", "aft", "--method", "efron"], "--method does not apply"),
        ("", ["--model", "km", "--cluster", "arm"], "--cluster does not apply"),
        ("", ["--model", "aft", "--baseline", "cubic"], "spline:DF"),
        ("", ["--model", "aft", "--baseline", "spline:0"], "--baseline"),
        ("", ["--where", "time > 99"], "No row is left after .*time > 99"),
        ("", ["--where", "arm == 'C'"], "never holds 'C'"),
        ("", ["--encoding", "klingon"], "Unknown encoding"),
        ("", ["--encoding", "base64"], "--encoding"),
    ],
)
def test_bad_input_gets_status_2_and_one_message(saved, rows, arguments, message):
    result = run("fit", saved(TRIAL + rows), "Surv(time, event) ~ arm", *arguments)

    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("Error: ") == 1
    assert re.search(message, result.stderr)


def test_levels_that_look_alike_can_be_listed(saved):
    formula = "Surv(time, event) ~ C(arm, levels=['A', 'a'])"
    record = strict_json(run("fit", saved(TRIAL.replace("B", "a")), formula, "--json"))

    assert list(record["params"]) == ["arm[T.a]"]


def test_a_label_cannot_send_commands_to_the_terminal(saved):
    result = run("fit", saved(TRIAL.replace("B", "B\x1b[2J")), "Surv(time, event) ~ arm")

    assert r"B\x1b[2J" in result.stdout


def test_a_console_that_lacks_a_letter_prints_an_escape(saved):
    arguments = ["fit", saved(TRIAL.replace("B", "Łódź")), "Surv(time, event) ~ arm"]
    result = subprocess.run(
        [sys.executable, "-m", "survcpm", *arguments],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp437"},
    )

    assert (result.returncode, result.stderr) == (0, b"")
    assert r"arm[T.\u0141ód\u017a]" in result.stdout.decode("cp437")


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--version"], "numpy pandas scipy"),
        (["fit", "--help"], "numpy pandas scipy"),
        (["fit", VETERAN, FORMULA], "scipy formulaic matplotlib"),
        (["fit", VETERAN, FORMULA, "--method=efron", "--json"], "scipy"),
        (["fit", VETERAN, "Surv(time, event) ~ arm", "--model=km"], "scipy"),
    ],
)
def test_a_command_imports_no_slow_library_that_it_can_do_without(arguments, unneeded):
    command = [sys.executable, "-X", "importtime", "-m", "survcpm", *arguments]
    log = subprocess.run(command, capture_output=True, check=True, text=True).stderr
    imported = set(re.findall(r"\| +(\w+)", log))

    assert "click" in imported
    assert not imported & set(unneeded.split())


def test_every_public_name_is_listed_and_can_be_had():
    assert set(sc.__all__) <= set(dir(sc))
    assert all(getattr(sc, name).__name__.endswith(name) for name in sc.__all__)


def test_fit_and_report_read_the_sheet_that_is_named(tmp_path):
    trial, book = sc.datasets.colon(), tmp_path / "trial.xlsx"
    with pd.ExcelWriter(book) as writer:
        trial[:60].to_excel(writer, sheet_name="interim")
        trial[:80].to_excel(writer, sheet_name="final")
    fit = ["fit", book, "Surv(AVAL, CNSR == 0) ~ TRTP", "--json"]
    page = tmp_path / "report.html"
    run("report", book, "--arm=TRTP", "--reference=Obs", "--sheet=final", "--out", page)

    assert "Name one with --sheet" in run(*fit).stderr
    assert strict_json(run(*fit, "--sheet=final"))["nobs"] == 80
    assert "80 read" in page.read_text("utf-8")


def test_the_commands_in_the_docs_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = Path("docs/command-line.md").read_text("utf-8")
    commands = re.findall(r"^survcpm (fit .*)", page, re.MULTILINE)

    assert {run(*shlex.split(command)).exit_code for command in commands} == {0}


def test_the_demo_prints_three_analyses_and_saves_a_picture_and_a_report(tmp_path):
    result = run("demo", "--out", tmp_path / "new/folder")

    for part in ("Moertel", "Kaplan-Meier", "Hazard ratio", "Accelerated failure time"):
        assert part in result.stdout
    page, picture = sorted((tmp_path / "new/folder").iterdir())
    assert "Forest plot: Lev+5FU versus Obs" in page.read_text("utf-8")
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "survival.png").mkdir()
    result = run("demo", "--out", tmp_path)

    assert (result.exit_code, result.stdout) == (2, "")
    assert "Cannot write" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["survival.png"]


def test_a_value_whose_quotes_the_shell_took_is_named_without_advice_on_headers():
    result = run("fit", VETERAN, FORMULA, "--where", "arm == test")
    assert result.exit_code == 2
    assert "quote it: \"arm == 'test'\"" in result.stderr
    assert "--encoding" not in result.stderr
