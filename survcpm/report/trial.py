"""A trial's patients, checked and ready for the models."""

import math
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError, DroppedRowsWarning, warn
from survcpm.inputs.filters import filter_columns, select_rows
from survcpm.inputs.formula import parse_formula
from survcpm.inputs.groups import Groups, find_reference
from survcpm.inputs.messages import name_rows, name_values
from survcpm.inputs.sample import grouped_sample, regression_sample
from survcpm.inputs.syntax import Expression, parse_expression
from survcpm.inputs.texts import to_numbers
from survcpm.report.options import Options, as_term, term_columns
from survcpm.report.source import Source, labels_in
from survcpm.report.times import in_unit
from survcpm.report.units import DAYS_IN, round_times

MAX_ARMS = 12
MAX_LEVELS = 100
# A numeric column with more values than this is a measurement, and not codes of subgroups.
_MOST_CODES = 20

# The columns that the report adds. Their names cannot be taken for the user's own.
TIME, CAUSE, ARM, STRATUM, LEVEL = "(time)", "(cause)", "(arm)", "(stratum)", "(level)"
CENSORED, EVENT, COMPETING = 0, 1, 2
OUTCOME = f"Surv(`{TIME}`, `{CAUSE}` == {EVENT})"


@dataclass(frozen=True, eq=False)
class Trial:
    """The patients with a time, an outcome and an arm.

    Attributes
    ----------
    patients
        The user's columns, with TIME in the report's unit, CAUSE, and ARM as a position in
        `arms`, whose first is the reference. With strata, STRATUM too.
    subgroups
        Each variable's level for each patient, which may be missing.
    covariates
        Each covariate as it was given, and how it enters the model, in words.
    remarks
        What a reader must know of how the data were taken.
    """

    options: Options
    patients: pd.DataFrame
    arms: list[str]
    subgroups: dict[str, "pd.Series[Any]"]
    covariates: dict[str, str]
    endpoint: str
    unit: str | None
    tau: float
    landmarks: list[float]
    remarks: list[str]

    def pair(self, arm: int) -> pd.DataFrame:
        """The patients of one arm and of the reference."""
        return self.patients[self.patients[ARM].isin([0, arm])]

    def in_words(self, arm: int) -> str:
        """An arm in a sentence, where a bare code such as 2 would read as a quantity."""
        name = self.arms[arm]
        return name if np.isnan(to_numbers([name])[0]) else f"Arm {name}"

    def versus(self, arm: int) -> dict[str, Any]:
        """The keys of a comparison in the results."""
        return {"arm": self.arms[arm], "versus": self.arms[0]}

    def with_unit(self, heading: str) -> str:
        return f"{heading} ({self.unit})" if self.unit else heading

    def at(self, time: float) -> str:
        """A time in words, such as "12 months"."""
        unit = self.unit.removesuffix("s") if time == 1 and self.unit in DAYS_IN else self.unit
        return f"{time:.7g} {unit}" if unit else f"time {time:.7g}"


def prepare_trial(source: Source, options: Options) -> Trial:
    _check_censoring_codes(source.rows, options)
    outcome = f"Surv({source.time}, {options.event})"
    sample = grouped_sample(f"{outcome} ~ {as_term(options.arm)}", source.rows)
    assert sample.groups is not None
    rows, remarks = source.rows.loc[sample.labels], []
    if options.where:
        remarks.append(f"Population: {'; '.join(options.where)}.")
    if len(sample.dropped):
        remarks.append(
            f"Left out of every analysis: {_patients(len(sample.dropped))} with a missing time, "
            "outcome or arm."
        )
    arms = _order_arms(rows, sample.groups, options)
    unit, times = in_unit(sample.outcome.low, rows, source.time, options, remarks)
    causes = _causes(rows, sample.outcome.exact, options, remarks)
    patients = rows.assign(**{TIME: times, CAUSE: causes, ARM: arms.cat.codes.astype(np.intp)})

    with warnings.catch_warnings():
        # Each kind of analysis reports its own missing values, once.
        warnings.simplefilter("ignore", DroppedRowsWarning)
        strata = [_factor(patients, name) for name in options.strata]
        subgroups = {name: _subgroup(patients, name) for name in options.subgroups}
        covariates = {name: _describe_covariate(patients, name) for name in options.covariates}
    if strata:
        crossed = patients.groupby(strata, observed=True).ngroup()
        patients[STRATUM] = crossed.where(crossed >= 0)
        _report_lone_strata(patients, remarks)
    for analyses, names in (("stratified", options.strata), ("adjusted", options.covariates)):
        _report_missing(patients, names, analyses, remarks)

    tau = options.tau or float(patients.groupby(ARM)[TIME].max().min())
    landmarks = list(options.landmarks) or round_times(tau, unit, 5).tolist()
    endpoint = next(iter(labels_in(rows, "PARAM") or labels_in(rows, "PARAMCD")), "")
    return Trial(
        options,
        patients,
        arms.cat.categories.tolist(),
        subgroups,
        covariates,
        str(endpoint),
        unit,
        tau,
        landmarks,
        remarks,
    )


def _patients(count: int) -> str:
    return "1 patient" if count == 1 else f"{count:,} patients"


def _check_censoring_codes(rows: pd.DataFrame, options: Options) -> None:
    if options.event != "CNSR == 0":
        return
    values = labels_in(rows, "CNSR")
    strays = [
        value
        for value, code in zip(values, to_numbers(values).tolist(), strict=True)
        if not (code >= 0 and code.is_integer())
    ]
    if strays:
        wrong = rows["CNSR"].isin(strays).to_numpy()
        raise DataError(
            f"Column 'CNSR' holds {name_values(strays)} in "
            f"{name_rows(rows.index, wrong)}. In ADTTE it is 0 for an event, and a whole number "
            "above 0 for censoring. Correct these rows, or say what an event is with --event."
        )


def _variable(text: str) -> Expression:
    return parse_formula(f"y ~ {as_term(text)}").right[0]


def _levels(rows: pd.DataFrame, text: str, groups: Groups) -> "pd.Series[Any]":
    """The groups as a categorical of texts; "5 mg" comes before "10 mg" unless told otherwise."""
    names = list(map(_level_name, groups.labels))
    levels = pd.Series(pd.Categorical.from_codes(groups.codes, pd.Index(names)), rows.index)
    variable = _variable(text)
    declared = "levels" in parse_expression(as_term(text)).keywords or (
        variable.operation == "column" and rows[variable.value].dtype == "category"
    )
    if declared or not all(isinstance(label, str) for label in groups.labels):
        return levels
    return levels.cat.reorder_categories(sorted(names, key=_natural_order))


def _level_name(label: object) -> str:
    return ("Yes" if label else "No") if isinstance(label, bool) else str(label)


def _natural_order(text: str) -> list[Any]:
    parts = re.split(r"(\d+(?:\.\d+)?)", text.casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]


def _order_arms(rows: pd.DataFrame, groups: Groups, options: Options) -> "pd.Series[Any]":
    arms = _levels(rows, options.arm, groups)
    names = arms.cat.categories.tolist()
    if not 2 <= len(names) <= MAX_ARMS:
        raise DataError(
            f"{options.arm!r} holds {len(names):,} arm{'s' * (len(names) > 1)} in the rows used "
            f"({name_values(names)}), but a report compares 2 to {MAX_ARMS}. Check --arm and "
            "--where."
        )
    first = str(options.reference)
    if first not in names:  # It may be a number spelled another way, or the code of a label.
        code = float(to_numbers([options.reference])[0])
        wanted = code if math.isfinite(code) else options.reference
        first = _level_name(groups.labels[find_reference(groups, wanted)])
    names.remove(first)
    return arms.cat.reorder_categories([first, *names])


def _factor(patients: pd.DataFrame, text: str) -> "pd.Series[Any]":
    if patients[term_columns(as_term(text))].isna().all(axis=None):
        return pd.Series(pd.Categorical([None] * len(patients)), patients.index)
    sample = grouped_sample(f"{OUTCOME} ~ {as_term(text)}", patients)
    assert sample.groups is not None
    return _levels(patients.loc[sample.labels], text, sample.groups).reindex(patients.index)


def _subgroup(patients: pd.DataFrame, text: str) -> "pd.Series[Any]":
    levels, term = _factor(patients, text), parse_expression(as_term(text))
    count = len(levels.cat.categories)
    if count > MAX_LEVELS:
        raise DataError(
            f"The subgroup {text!r} has {count:,} levels, past the limit of {MAX_LEVELS}. Merge "
            "them, or cut a measurement with a comparison, such as 'AGE >= 65'."
        )
    numeric = term.operation == "column" and patients[term.value].dtype.kind in "iuf"
    if numeric and count > _MOST_CODES:
        raise DataError(
            f"The subgroup {text!r} holds {count} different numbers. Cut it, as in "
            f"'{term.text} >= {patients[term.value].median():g}', or write 'C({term.text})' if "
            "each is a subgroup."
        )
    return levels


def _describe_covariate(patients: pd.DataFrame, text: str) -> str:
    """Refuse a covariate whose values are at fault, and say how it enters a model."""
    term = as_term(text)
    if len(patients[term_columns(term)].dropna().drop_duplicates()) < 2:
        return "left out, as it does not vary"
    # Any outcome that varies will do, and the trial's own may not.
    rows = patients.assign(**{TIME: np.arange(len(patients))})
    kind = regression_sample(f"`{TIME}` ~ {term}", rows).design.encoder.components[0].kind
    return {"factor": "categorical", "rcs": "a spline", "bs": "a spline"}.get(kind, "linear")


def _report_missing(
    patients: pd.DataFrame, names: tuple[str, ...], analyses: str, remarks: list[str]
) -> None:
    columns = list(dict.fromkeys(c for name in names for c in term_columns(as_term(name))))
    gaps = patients[columns].isna()
    if (incomplete := gaps.any(axis=1).to_numpy()).any():
        blamed = " or ".join(gaps.columns[gaps.any()])
        remarks.append(
            f"Left out of the {analyses} analyses: {_patients(incomplete.sum())} with no {blamed}."
        )
        warn(
            f"{blamed} is missing in {name_rows(patients.index, incomplete)}. These rows are "
            f"left out of the {analyses} analyses only.",
            DroppedRowsWarning,
        )


def _report_lone_strata(patients: pd.DataFrame, remarks: list[str]) -> None:
    """A mistyped value makes a stratum of its own, which would otherwise go unseen."""
    alone = (patients.groupby(STRATUM)[ARM].transform("nunique") == 1).to_numpy()
    if alone.any():
        remarks.append(
            f"In strata with only one arm, which add nothing to a stratified comparison: "
            f"{_patients(alone.sum())}."
        )
        warn(
            f"The stratum of {name_rows(patients.index, alone)} holds only one arm, and so adds "
            "nothing to a stratified comparison. Check its spelling, or merge small strata.",
            UserWarning,
        )


def _causes(rows: pd.DataFrame, events: Any, options: Options, remarks: list[str]) -> Any:
    if options.competing is None:
        return np.where(events, EVENT, CENSORED)
    competing = select_rows(options.competing, rows)
    if (both := competing & events).any():
        raise DataError(
            f"Both the event ({options.event}) and the competing event ({options.competing}) "
            f"hold in {name_rows(rows.index, both)}, but only one can come first. Narrow --event, "
            f'as in "{options.event} and not ({options.competing})".'
        )
    unknown = ~(events | competing | select_rows(f"not ({options.competing})", rows))
    if unknown.any():
        remarks.append(
            f"Taken as censored: {_patients(unknown.sum())} with no event and no "
            f"{' or '.join(filter_columns(options.competing))}."
        )
    return np.select([events, competing], [EVENT, COMPETING], CENSORED)
