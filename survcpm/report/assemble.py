"""`trial_report`, and the `TrialReport` that it returns."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from survcpm import __version__
from survcpm.errors import DataError
from survcpm.inputs.saving import check_targets, write_whole
from survcpm.report.comparisons import comparison_section
from survcpm.report.document import Document
from survcpm.report.methods import describe_methods, main_results
from survcpm.report.options import Options, as_condition, as_names, as_times
from survcpm.report.source import read_source
from survcpm.report.subgroups import subgroup_section
from survcpm.report.survival import survival_section
from survcpm.report.trial import prepare_trial
from survcpm.results.text import percent

PAGE_SUFFIXES = (".html", ".htm", ".docx")
# A spreadsheet runs a cell that starts with one of these, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)\s*[-+=@\t\r\uff0b\uff0d\uff1d\uff20]")


class TrialReport:
    """The result of `trial_report`. Print it for the main result; a notebook shows the page."""

    def __init__(self, document: Document, source: Path | None) -> None:
        self._document, self._sources = document, [source] if source else []

    @property
    def results(self) -> pd.DataFrame:
        """Every number of the tables and figures, unrounded, one to a row.

        The columns are `table`, `analysis`, `arm`, `versus`, `subgroup`, `level`, `time`,
        `statistic` and `value`, which is NaN where the page shows NE.
        """
        return self._document.results()

    def to_html(self) -> str:
        """The page, which needs no other file."""
        from survcpm.report.page import render_page

        return render_page(self._document)

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Write the page (.html), the Word file (.docx) or the results (.csv): all, or none."""
        targets = [Path(path) for path in paths]
        check_outputs(targets, self._sources, (*PAGE_SUFFIXES, ".csv"))
        write_whole({path: self._content(path.suffix.lower()) for path in targets}, self._sources)

    def _content(self, suffix: str) -> bytes:
        if suffix == ".csv":
            return _as_csv(self.results)
        if suffix == ".docx":
            from survcpm.report.word import render_word

            return render_word(self._document)
        return self.to_html().encode()

    def __repr__(self) -> str:
        document = self._document
        return "\n".join([document.title, document.subtitle, *document.summary, *document.remarks])

    def _repr_html_(self) -> str:
        from html import escape

        # A frame keeps the page's style out of the notebook.
        style, page = "width:100%;height:40em;border:0", escape(self.to_html())
        return f'<div><iframe sandbox style="{style}" srcdoc="{page}"></iframe></div>'


def check_outputs(paths: Sequence[Path], sources: Sequence[Path], suffixes: Sequence[str]) -> None:
    check_targets(paths, sources)
    for path in paths:
        if path.suffix.lower() not in suffixes:
            raise DataError(f"Cannot write '{path}': end its name in {' or '.join(suffixes)}.")


def _as_csv(results: pd.DataFrame) -> bytes:
    safe = results.map(lambda v: f"'{v}" if isinstance(v, str) and _FORMULA.match(v) else v)
    text = safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    # Excel needs the mark to read UTF-8.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="backslashreplace")


def trial_report(
    data: Any,
    *,
    arm: str,
    reference: Any,
    time: str = "AVAL",
    event: str = "CNSR == 0",
    competing: str | None = None,
    param: str | None = None,
    where: str | Iterable[str] = (),
    subject: str | None = None,
    strata: str | Iterable[str] = (),
    covariates: str | Iterable[str] = (),
    subgroups: str | Iterable[str] = (),
    landmarks: float | str | Iterable[float] = (),
    tau: float | None = None,
    unit: str | None = None,
    time_unit: str | None = None,
    convention: str = "r",
    alpha: float = 0.05,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> TrialReport:
    """The tables and figures of a trial's time-to-event analysis, for two or more arms.

    Parameters
    ----------
    data
        A table, or the path of a file, with one row for each patient and endpoint.
    arm, reference
        The column of arms, and the one that the others are compared with.
    time, event
        A column or arithmetic such as ``"ADT - STARTDT + 1"``; and a 0/1 column or a condition.
        The defaults are those of CDISC ADTTE.
    competing
        The condition under which a patient's follow-up ended in a competing event.
    param, where
        The PARAMCD to use, and conditions such as ``"ITTFL == 'Y'"`` that rows must meet.
    subject
        The column in which no value may repeat; by default USUBJID or SUBJID, if there is one.
    strata, covariates, subgroups
        Columns, comparisons such as ``"AGE >= 65"``, or terms such as ``"C(ECOG)"``.
    landmarks, tau
        The times of the event-free rates and the end of the restricted mean, in `unit`. By
        default tau is the shortest of the arms' longest times, and the landmarks are round times.
    unit, time_unit : {"days", "weeks", "months", "years"}
        The unit to show, and that of `time` when neither AVALU nor dates give it.
    convention : {"r", "sas"}
        Efron's ties, log limits and R's quantiles; or Breslow's, log-log limits and SAS's.
    """
    options = Options(
        arm=arm,
        reference=reference,
        time=time,
        event=as_condition(event),
        competing=None if competing is None else as_condition(competing),
        param=param,
        where=(where,) if isinstance(where, str) else tuple(where),
        subject=subject,
        strata=as_names(strata),
        covariates=as_names(covariates),
        subgroups=as_names(subgroups),
        landmarks=as_times(landmarks),
        tau=None if tau is None else float(tau),
        unit=unit,
        time_unit=time_unit,
        convention=convention.lower(),
        alpha=alpha,
        title=title,
        encoding=encoding,
        sheet=sheet,
    )
    source = read_source(data, options)
    trial = prepare_trial(source, options)
    comparison = comparison_section(trial)
    sections = [survival_section(trial), comparison]
    if options.competing:
        from survcpm.report.competing import competing_section

        sections.append(competing_section(trial))
    if options.subgroups:
        sections.append(subgroup_section(trial))
    document = Document(
        title=title or "Time-to-event report" + f": {trial.endpoint}" * bool(trial.endpoint),
        subtitle=f"{len(trial.patients):,} patients in {len(trial.arms)} arms; "
        f"{options.rules.name} convention; {percent(alpha)} confidence intervals",
        summary=main_results(trial, comparison),
        remarks=trial.remarks,
        sections=sections,
        methods=describe_methods(trial),
        record={"Software": f"survcpm {__version__}", **source.facts, **options.given()},
    )
    return TrialReport(document, source.path)
