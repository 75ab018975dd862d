"""Run every check against its stored reference, and against lifelines where that is installed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec

from survcpm.selfcheck.agreement import Agreement, compare
from survcpm.selfcheck.declaration import LIFELINES, Case, Check, Tolerance
from survcpm.selfcheck.evaluation import Session
from survcpm.selfcheck.stored import References
from survcpm.selfcheck.surface import public_names_read


@dataclass(eq=False)
class Outcome:
    """What became of one check. With neither `stored` nor `error`, it could not be run here."""

    number: int
    case: Case
    check: Check
    stored: Agreement | None = None
    error: str = ""
    live: Agreement | None = None
    live_error: str = ""  # lifelines itself raised, which says nothing about survcpm.
    uses: set[str] = field(default_factory=set)

    @property
    def tolerance(self) -> Tolerance:
        return self.check.tolerance or self.case.tolerance

    @property
    def title(self) -> str:
        return f"{self.case.title}: {self.check.claim}"

    @property
    def fault(self) -> str:
        """Why it failed, or nothing."""
        for name, found in (("the reference", self.stored), ("lifelines here", self.live)):
            if found and not found.passed:
                ours, theirs = found.ours[found.worst], found.reference[found.worst]
                return f"We get {ours:.15g}, and {name} {theirs:.15g}."
        return self.error

    @property
    def status(self) -> str:
        if self.fault:
            return "fail"
        return "pass" if self.stored else "not run"


def replay(cases: Iterable[Case], references: References, *, live: bool = True) -> list[Outcome]:
    live = live and find_spec("lifelines") is not None
    outcomes: list[Outcome] = []
    for case in cases:
        own = [Outcome(n, case, check) for n, check in enumerate(case.checks, len(outcomes) + 1)]
        outcomes += own
        if case.needs and find_spec(case.needs) is None:
            continue
        _against_stored(case, own, references)
        if live and case.source == LIFELINES:
            _against_live(case, own)
    return outcomes


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _against_stored(case: Case, outcomes: list[Outcome], references: References) -> None:
    try:
        session = Session(case, case.ours, sc=import_module("survcpm"))
    except Exception as error:
        for outcome in outcomes:
            outcome.error = _describe(error)
        return
    shared = public_names_read(session.reads)
    for outcome in outcomes:
        session.reads.clear()
        try:
            ours = session.values(outcome.check.ours)
            reference = references.values(case, outcome.check)
            outcome.stored = compare(ours, reference, outcome.tolerance)
        except Exception as error:
            outcome.error = _describe(error)
        outcome.uses = shared | public_names_read(session.reads)


def _against_live(case: Case, outcomes: list[Outcome]) -> None:
    session = None
    for outcome in outcomes:
        if outcome.stored is None:
            continue
        try:
            session = session or Session(case, case.theirs)
            theirs = session.values(outcome.check.theirs)
        except Exception as error:
            outcome.live_error = _describe(error)
            continue
        try:
            outcome.live = compare(outcome.stored.ours, theirs, outcome.tolerance)
        except ValueError as error:
            outcome.error = f"Against the installed lifelines: {error}"
