"""Two settings of some covariates, as a contrast of the coefficients."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.encoder import Encoder
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.syntax import parse_expression


def settings_contrast(encoder: Encoder, a: Mapping[str, Any], b: Mapping[str, Any]) -> Floats:
    """The model's columns at `a` minus those at `b`. What neither names must cancel."""
    if not isinstance(a, Mapping) or not isinstance(b, Mapping):
        raise TypeError("contrast() takes two dicts, such as {'age': 70} and {'age': 50}.")
    refuse_unknown(encoder, [*a, *b])
    if lone := [name for name in (*a, *b) if name not in a or name not in b]:
        raise DataError(f"Only one of the two settings names {name_values(lone)}. Add it to both.")
    if several := [name for name in a if np.ndim(a[name]) or np.ndim(b[name])]:
        raise DataError(f"A setting takes one value for {name_values(several)}, not a list.")
    changed = [name for name in a if len({a[name], b[name]}) > 1]
    refuse_without_effect(encoder, changed)
    for term in encoder.terms:
        absent = [name for name in term.variables if name not in a]
        if absent and not set(changed).isdisjoint(term.variables):
            raise DataError(
                f"The term {term.name} makes this contrast depend on {name_values(absent)}. "
                "Give it a value in both settings."
            )
    first, second = (columns_at(encoder, {k: [v] for k, v in s.items()}, 1) for s in (a, b))
    return (first - second)[0]


def columns_at(encoder: Encoder, values: Mapping[str, Any], n_rows: int) -> Floats:
    """The model's columns, (n_rows, p), with 0 for each term that needs other variables."""
    columns = np.zeros((n_rows, len(encoder.names)))
    if terms := [term for term in encoder.terms if set(term.variables) <= values.keys()]:
        for position, column in encoder.encode_terms(dict(values), terms).items():
            columns[:, position] = column
    return columns


def stratifying(encoder: Encoder) -> set[str]:
    """The data columns that define the strata."""
    return {name for part in encoder.strata for name in parse_expression(part.expression).columns}


def refuse_unknown(encoder: Encoder, names: Collection[str]) -> None:
    for name in names:
        if name not in encoder.variables:
            raise FormulaError(
                f"{name!r} is no variable of the model.{suggest(str(name), encoder.variables)} "
                f"Those are: {name_values(encoder.variables, 12) or 'none'}."
            )


def refuse_without_effect(encoder: Encoder, names: Collection[str]) -> None:
    """Refuse a variable whose effect the coefficients do not hold."""
    for name in names:
        if name in stratifying(encoder):
            raise DataError(
                f"{name!r} is in strata(), so the coefficients do not compare its values. "
                "Compare curves from predict() instead."
            )
        if not any(name in term.variables for term in encoder.terms):
            raise DataError(f"{name!r} is only in an offset, which has no coefficient.")
