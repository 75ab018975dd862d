import re
import sys
from dataclasses import replace
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy as np
import pytest
from click.testing import CliRunner

import survcpm as sc
from survcpm.cli import main
from survcpm.likelihoods.partial import Partial
from survcpm.selfcheck import cases, stored
from survcpm.selfcheck.agreement import compare
from survcpm.selfcheck.cases import CASES
from survcpm.selfcheck.declaration import EXACT, LIFELINES, Case, Check, Tolerance
from survcpm.selfcheck.page import render_page, verdict
from survcpm.selfcheck.replay import replay
from survcpm.selfcheck.stored import References, key
from survcpm.selfcheck.surface import public_names, reason_unchecked

REFERENCES = References.load()
COX = [case for case in CASES if case.title in ("Cox, Efron's ties", "Cox, Breslow's ties")]


@pytest.fixture(scope="module")
def outcomes():
    return replay(CASES, REFERENCES, live=False)


@pytest.fixture
def validate(monkeypatch, tmp_path):
    """Run the command on two cases, and give its result and its page."""

    def run(name="report.html"):
        monkeypatch.setattr(cases, "CASES", COX)
        result = CliRunner().invoke(main, ["validate", "--out", str(tmp_path / name)])
        return result, (tmp_path / name).exists() and (tmp_path / name).read_text("utf-8")

    return run


def test_at_least_200_checks_on_8_data_sets_pass_and_none_fails(outcomes):
    passed = [outcome for outcome in outcomes if outcome.status == "pass"]

    assert {outcome.title: outcome.fault for outcome in outcomes if outcome.fault} == {}
    assert len(passed) >= 200
    assert len({outcome.case.data for outcome in passed}) >= 8


def test_every_public_name_has_a_check_or_a_reason_and_not_both(outcomes):
    if any(outcome.status == "not run" for outcome in outcomes):
        pytest.skip("needs every optional library")
    used = set().union(*(outcome.uses for outcome in outcomes))

    assert [name for name in public_names() if (name in used) == bool(reason_unchecked(name))] == []


def test_the_stored_values_are_those_of_the_declarations_and_no_others():
    assert set(REFERENCES.numbers) == {key(case, check) for case in CASES for check in case.checks}
    assert {name for case in CASES for name in case.source.packages} <= set(REFERENCES.versions)


def test_titles_are_distinct(outcomes):
    assert len({case.title for case in CASES}) == len(CASES)
    assert len({outcome.title for outcome in outcomes}) == len(outcomes)


def test_no_reference_calls_survcpm():
    texts = [text for case in CASES for text in (case.theirs, *(c.theirs for c in case.checks))]

    assert [text for text in texts if re.search(r"survcpm|\bsc\.", text)] == []


def test_the_page_needs_no_other_file_and_every_link_has_its_target(outcomes):
    page = render_page(outcomes, REFERENCES)
    targets = {f"#{name}" for name in re.findall(r' id="([^"]+)"', page)}

    assert set(re.findall(r'(?:href|src)="([^"]*)"', page)) <= targets
    assert page.count('<tr id="check-') == len(outcomes)
    assert "fit &lt;- coxph(" in page
    assert f"survival {REFERENCES.versions['survival']}" in page


def test_the_command_passes_and_writes_its_page(validate):
    result, page = validate()

    assert result.exit_code == 0
    assert "Passed: 14 of 14 checks." in result.stdout
    assert "Passed: 14 of 14 checks." in page


def test_a_broken_estimator_fails_its_own_checks_and_the_command(validate, monkeypatch):
    construct = Partial.__init__
    monkeypatch.setattr(Partial, "__init__", lambda self, efron: construct(self, efron=False))
    result, page = validate()

    assert result.exit_code == 1
    assert "FAIL 1. Cox, Efron's ties: Log hazard ratios. We get" in result.stdout
    assert "Breslow" not in result.stdout
    assert re.search(r"FAILED: [67] of 14 checks", page)
    assert "not all passed" in page


@pytest.mark.parametrize(
    ("owner", "name", "count"),
    [(sc, "cox", 14), (sc.Fit, "concordance", 2)],
    ids=["fit", "readout"],
)
def test_a_check_that_raises_fails_and_the_rest_still_run(
    validate, monkeypatch, owner, name, count
):
    def broken(*_, **__):
        raise RuntimeError("<b>broken</b>")

    monkeypatch.setattr(owner, name, broken)
    result, page = validate()

    assert result.exit_code == 1
    assert f"FAILED: {count} of 14 checks." in result.stdout
    assert "RuntimeError: &lt;b&gt;broken" in page


def test_a_name_that_is_not_a_page_is_refused(validate):
    result, page = validate("trial.csv")

    assert (result.exit_code, page) == (2, False)
    assert "end its name with .html" in result.stderr


def test_a_stored_value_is_not_used_once_its_call_or_data_change(monkeypatch):
    edited = replace(COX[0], theirs=COX[0].theirs + "; 1")
    assert all("No value is stored" in o.fault for o in replay([edited], REFERENCES))

    monkeypatch.setattr(stored, "data_text", lambda name: "other data")
    assert all("No value is stored" in o.fault for o in replay(COX, REFERENCES))


def test_a_check_that_lacks_a_library_is_counted_apart():
    found = replay([COX[0], replace(COX[1], needs="no_such_library")], REFERENCES)

    assert verdict(found)[:2] == [
        "Passed: 7 of 14 checks.",
        "Not run: 7, for want of no_such_library.",
    ]


@pytest.mark.parametrize(
    ("answer", "status", "note"),
    [
        (lambda: 20, "pass", "1 were also compared"),
        (lambda: 21, "fail", "FAILED"),
        (lambda: [20, 20], "fail", "FAILED"),
        (lambda: 1 / 0, "pass", "lifelines raised an error in 1"),
    ],
)
def test_an_installed_lifelines_is_run_and_must_agree(monkeypatch, answer, status, note):
    stand_in = ModuleType("lifelines")
    stand_in.__spec__, stand_in.answer = ModuleSpec("lifelines", None), answer
    monkeypatch.setitem(sys.modules, "lifelines", stand_in)
    check = Check("Rows", "len(d)", "lifelines.answer()")
    case = Case(title="", data="sleep", source=LIFELINES, theirs="import lifelines", checks=[check])
    found = replay([case], References({}, {key(case, check): "20.0"}))

    assert found[0].status == status
    assert note in " ".join(verdict(found))


@pytest.mark.parametrize(
    ("ours", "reference", "passed", "digits"),
    [
        ([1, np.nan, np.inf], [1, np.nan, np.inf], True, 15),
        ([1, 2.00000000001], [1, 2], True, 11),
        ([1e6, 1.00002e-30], [1e6, 1e-30], False, 4),
        ([1, np.nan], [1, 2], False, 0),
        ([1, 2], [1, np.nan], False, 0),
        ([1, 1e300], [1, np.inf], False, 0),
        ([1, -np.inf], [1, np.inf], False, 0),
        ([5e-13], [0], True, 12),
    ],
)
def test_the_pair_that_agrees_least_decides(ours, reference, passed, digits):
    found = compare(np.array(ours, float), np.array(reference, float), EXACT)

    assert (found.passed, found.digits) == (passed, digits)


def test_a_floor_applies_only_to_small_references():
    tolerance = Tolerance(1e-3, "", floor=1)

    assert compare(np.array([2e-4]), np.array([1e-4]), tolerance).passed
    assert not compare(np.array([10.02]), np.array([10.0]), tolerance).passed


@pytest.mark.parametrize(("ours", "reference"), [([], []), ([np.nan], [np.nan]), ([1, 1], [1])])
def test_nothing_or_another_length_is_no_agreement(ours, reference):
    with pytest.raises(ValueError, match="reference has"):
        compare(np.array(ours), np.array(reference), EXACT)
