"""What a report was asked for, and what R's and SAS's conventions mean."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from survcpm.errors import DataError, FormulaError
from survcpm.inference.wald import critical_value
from survcpm.inputs.files.names import fold_name
from survcpm.inputs.formula import parse_formula
from survcpm.inputs.functions import FUNCTIONS
from survcpm.inputs.syntax import (
    COMPARISONS,
    QUOTED,
    check_computable,
    column_expression,
    parse_expression,
)
from survcpm.report.units import named_unit

MAX_LANDMARKS = 50
_TERM = re.compile(rf"(np\.)?(C|rcs|bs|{'|'.join(FUNCTIONS)})\(.*\)|`.*`", re.DOTALL)


@dataclass(frozen=True)
class Convention:
    name: str
    ties: str
    ci: str
    scale: str
    lifetest_quantiles: bool


CONVENTIONS = {
    "r": Convention("R", "efron", "log", "log", False),
    "sas": Convention("SAS", "breslow", "loglog", "log-log", True),
}


@dataclass(frozen=True)
class Options:
    """The keywords of `trial_report`, with each list as a tuple."""

    arm: str
    reference: Any
    time: str
    event: str
    competing: str | None
    param: str | None
    where: tuple[str, ...]
    subject: str | None
    strata: tuple[str, ...]
    covariates: tuple[str, ...]
    subgroups: tuple[str, ...]
    landmarks: tuple[float, ...]
    tau: float | None
    unit: str | None
    time_unit: str | None
    convention: str
    alpha: float
    title: str | None
    encoding: str | None
    sheet: str | None

    def __post_init__(self) -> None:
        critical_value(self.alpha)
        if self.alpha > 0.5:
            raise DataError(
                f"alpha is {self.alpha:g}, which would give {1 - self.alpha:.0%} limits. For "
                f"{self.alpha:.0%} limits, set it to {1 - self.alpha:.6g}."
            )
        if self.convention not in CONVENTIONS:
            raise ValueError(f"The convention {self.convention!r} is not 'r' or 'sas'.")
        for unit in (self.unit, self.time_unit):
            if unit is not None and named_unit(unit) is None:
                raise ValueError(f"The unit {unit!r} is not days, weeks, months or years.")
        if self.tau is not None and not 0 < self.tau < math.inf:
            raise DataError(f"tau is {self.tau:g}, but must be a time above 0.")
        if len(self.landmarks) > MAX_LANDMARKS:
            raise DataError(
                f"{len(self.landmarks)} landmarks are past the limit of {MAX_LANDMARKS}."
            )
        for role in ("strata", "covariates", "subgroups"):
            if _variable_key(self.arm) in map(_variable_key, getattr(self, role)):
                raise DataError(f"{self.arm!r} is the arm, so take it out of the {role}.")

    @property
    def rules(self) -> Convention:
        return CONVENTIONS[self.convention]

    def given(self) -> dict[str, str]:
        """The options that have a value, in words."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: ", ".join(map(spell, value if isinstance(value, tuple) else [value]))
            for name, value in values.items()
            if value is not None and value != ()
        }


def _variable_key(text: str) -> str:
    """The same for TRTP, trtp and C(TRTP), which all read one column."""
    return ",".join(fold_name(part.text) for part in parse_formula(f"y ~ {as_term(text)}").right)


def spell(value: object) -> str:
    """As text, with no ".0" on a whole number."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def as_names(value: str | Iterable[str]) -> tuple[str, ...]:
    """A list, or one text split at the commas that are outside brackets and quotes."""
    if isinstance(value, str):
        value = re.findall(rf"(?:{QUOTED}|\((?:[^()]|\([^()]*\))*\)|[^,])+", value)
    return tuple(dict.fromkeys(name.strip() for name in value if name.strip()))


def as_times(value: Any) -> tuple[float, ...]:
    """Sorted times, from one number, a list, or a text such as "12,24"."""
    entries = as_names(value) if isinstance(value, str) else value
    times = set()
    for entry in entries if isinstance(entries, Iterable) else [entries]:
        try:
            time = float(entry)
        except (TypeError, ValueError):
            time = math.nan
        if not 0 < time < math.inf:
            raise DataError(
                f"The landmark {entry!r} is not a time above 0. Write numbers, as in 6,12,18.5."
            )
        times.add(time)
    return tuple(sorted(times))


def as_term(text: str) -> str:
    """Spell a column's name, a comparison or a term such as C(ECOG) for a formula."""
    if _TERM.fullmatch(text):
        return _one_variable(text)
    try:
        expression = check_computable(parse_expression(text))
    except FormulaError:
        return _one_variable(column_expression(text).text)
    if expression.operation in (*COMPARISONS, "and", "or", "not"):
        return f"I({expression.text})"
    return column_expression(text).text


def _one_variable(text: str) -> str:
    if parse_expression(text).operation not in ("column", "call"):
        raise FormulaError(f"{text!r} is not one variable. Put commas between variables.")
    return text


def as_condition(text: str) -> str:
    """Spell a condition, or the name of a 0/1 column, which may hold spaces."""
    if not re.search(r"[=<>!&|`'\"]|\b(in|not|and|or)\b", text):
        text = column_expression(text.strip()).text
    return parse_expression(text).text


def term_columns(term: str) -> list[str]:
    return [name for part in parse_formula(f"y ~ {term}").right for name in part.columns]


def time_spellings(text: str) -> list[str]:
    """What a time may mean: first a column with this very name, then arithmetic."""
    spellings = [] if "`" in text else [column_expression(text).text]
    try:
        expression = check_computable(parse_expression(text))
    except FormulaError:
        if not spellings:
            raise
        return spellings
    return list(dict.fromkeys([*spellings, expression.text]))
