"""The covariates of a regression: lifelines' columns or formula, read by the native layers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError, FormulaError
from survcpm.inputs.columns import verbatim_factor
from survcpm.inputs.encoder import Component, Encoder
from survcpm.inputs.formula import parse_formula
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.syntax import parse_expression
from survcpm.inputs.tables import open_table
from survcpm.lifelines.checks import as_floats, as_numbers, refuse_missing
from survcpm.lifelines.exceptions import StatError
from survcpm.lifelines.regression.spelling import (
    factor_spellings,
    native_contrasts,
    native_spelling,
    python_spelling,
)
from survcpm.results.fitted import Fitted


def column(df: pd.DataFrame, label: Hashable) -> "pd.Series[Any]":
    """One column. As in lifelines, a missing one is a KeyError."""
    if label not in df.columns:
        nearest = suggest(str(label), map(str, df.columns))
        raise KeyError(f"The data have no column {label!r}.{nearest}")
    values: Any = df[label]
    if values.ndim > 1:
        raise ValueError(f"Several columns are named {label!r}. Rename or drop all but one.")
    return values


def complete_column(df: pd.DataFrame, label: Hashable) -> "pd.Series[Any]":
    """A column of any type, with no missing or infinite value."""
    values = column(df, label)
    if values.dtype.kind == "f":
        as_numbers(values, f"Column {label!r}")
    else:
        refuse_missing(values, values.isna().to_numpy(), f"column {label!r}")
    return values


def native_name(label: Hashable) -> str:
    """A column's name as a native formula can hold it."""
    return str(label).replace("`", "'")


@dataclass(frozen=True)
class Terms:
    """The right side of a model.

    Attributes
    ----------
    labels, strata
        The frame's columns that the terms read, and those that stratify.
    written
        A formula in the native spelling; None when each of `labels` is one numeric covariate.
    dtypes
        Those of the frame's columns.
    """

    labels: tuple[Hashable, ...]
    strata: tuple[Hashable, ...]
    written: str | None
    dtypes: dict[Any, Any]

    @classmethod
    def of(
        cls, df: pd.DataFrame, formula: str | None, strata: Sequence[Hashable], used: Sequence[Any]
    ) -> "Terms":
        """Without a formula, every column that is not `used` or a stratum is a covariate."""
        dtypes = dict(zip(df.columns.tolist(), df.dtypes.tolist(), strict=True))
        if not formula:
            labels = [c for c in df.columns.tolist() if c not in used and c not in strata]
            if len({*map(native_name, (*labels, *strata))}) < len(labels) + len(strata):
                raise ValueError("Several columns have the same name. Rename or drop all but one.")
            return cls(tuple(labels), tuple(strata), None, dtypes)
        written = native_spelling(formula)
        parsed = parse_formula(f"y ~ {native_contrasts(written)}")
        if parsed.strata or parsed.offsets or parsed.random:
            raise FormulaError(
                "lifelines' formulas have no strata(), offset() or (1 | id). Pass strata=, or use "
                "survcpm.cox or survcpm.aft."
            )
        known = {str(label): label for label in df.columns}
        names = dict.fromkeys(name for part in parsed.right for name in part.columns)
        if absent := [name for name in names if name not in known]:
            raise FormulaError(f"The data have no column {absent[0]!r}.{suggest(absent[0], known)}")
        return cls(tuple(known[name] for name in names), tuple(strata), written, dtypes)

    @property
    def right_side(self) -> str:
        def listed(labels: Sequence[Hashable], sign: str) -> str:
            return sign.join(f"`{native_name(label)}`" for label in labels)

        terms = native_contrasts(self.written or "") or listed(self.labels, " + ") or "1"
        return f"{terms} + strata({listed(self.strata, ', ')})" if self.strata else terms

    def table(self, df: pd.DataFrame) -> dict[str, Any]:
        """The checked columns, under their native names."""
        kept = (*self.strata, *self.labels) if self.written else self.strata
        table = self._with_factors({c: complete_column(df, c) for c in kept})
        for label in () if self.written else self.labels:
            table[native_name(label)] = as_numbers(column(df, label), f"Column {label!r}")
        return table

    def _with_factors(self, columns: dict[Hashable, Any]) -> dict[str, Any]:
        """In lifelines each value of a text or object column is a level, whatever it looks like."""
        return {
            native_name(label): verbatim_factor(values, str(label))
            if self.dtypes[label].kind in "OU"
            else values
            for label, values in columns.items()
        }

    def names(self, encoder: Encoder, by_name: bool) -> tuple[list[Any], list[int]]:
        """lifelines' names for the coefficients, in its order, and the native place of each."""
        if self.written is None:
            order = list(range(len(self.labels)))
            if by_name:
                order.sort(key=lambda j: (isinstance(self.labels[j], str), self.labels[j]))
            return [self.labels[j] for j in order], order
        factors = factor_spellings(self.written)
        columns = {native_name(label): label for label in self.labels}
        parts, levels = [], []
        for component in encoder.components:
            name, inside = component.name, parse_expression(component.expression)
            is_column = inside.operation == "column"
            if component.kind == "factor" and component.expression in factors:
                name = factors[component.expression]
            elif not is_column or component.knots:
                name = python_spelling(name)
            parts.append(name)
            own = component.kind == "factor" and is_column
            levels.append(
                self._levels(columns[inside.value], component) if own else component.labels
            )
        names = []
        for name, recipe in zip(encoder.names, encoder.recipes, strict=True):
            # The native name joins "component[T.level]" pieces; it says where the T. belongs.
            pieces = []
            for place, index in recipe:
                component, level = encoder.components[place], ""
                name = name.removeprefix(":").removeprefix(component.name)
                if component.labels:
                    label = component.labels[index]
                    mark = "" if name.startswith(f"[{label}]") else "T."
                    name = name.removeprefix(f"[{mark}{label}]")
                    level = f"[{mark}{levels[place][index]}]"
                pieces.append(parts[place] + level)
            names.append(":".join(pieces))
        degrees = {j: len(term.factors) for term in encoder.terms for j in term.columns}
        order = sorted(degrees, key=degrees.__getitem__)
        return [names[j] for j in order], order

    def encode(self, fitted: Fitted, X: Any, order: Sequence[int]) -> tuple[Floats, pd.Index]:
        """The standardised columns (p, n) of new rows, and the rows' labels.

        An array has the coefficients' own columns, which are at the native places `order`.
        """
        if not isinstance(X, pd.DataFrame | pd.Series):
            array = np.atleast_2d(np.asarray(X, dtype=float))
            if array.shape[1:] != (len(order),):
                raise ValueError(f"X has the shape {array.shape}, but needs {len(order)} columns.")
            columns, labels = list(array.T[np.argsort(order)]), pd.RangeIndex(len(array))
            return fitted.scaling.columns(columns, len(labels)), labels
        index = X.index if X.ndim == 2 else pd.Index([0 if X.name is None else X.name])
        table = _select(X, self.labels)
        if self.written is None:
            columns = [as_floats(values, f"Column {name!r}") for name, values in table.items()]
        else:
            named = self._with_factors(table)
            built = fitted.encoder.encode_terms(named, fitted.encoder.terms) if named else {}
            columns = [built[j] for j in range(len(built))]
        return fitted.scaling.columns(columns, len(index)), index

    def strata_of(self, fitted: Fitted, X: Any, n_rows: int) -> Ints:
        """The fitted stratum of each new row."""
        if not self.strata:
            return np.zeros(n_rows, dtype=np.intp)
        if not isinstance(X, pd.DataFrame | pd.Series):
            raise ValueError(f"X must be a DataFrame that holds {name_values(self.strata)}.")
        try:
            encoded = replace(fitted.encoder, components=(), recipes=(), compared=()).encode(
                self._with_factors(_select(X, self.strata))
            )
        except DataError as error:
            raise StatError(f"The stratum was not found in the training data. {error}") from None
        assert encoded.strata is not None
        return encoded.strata

    def stratum_labels(self, encoder: Encoder) -> list[Any]:
        """Each stratum's value, or the tuple of its values."""
        levels = list(map(self._levels, self.strata, encoder.strata))
        if len(levels) == 1:
            return levels[0]
        return [
            tuple(own[place] for own, place in zip(levels, cell, strict=True))
            for cell in encoder.strata_cells
        ]

    def _levels(self, label: Hashable, factor: Component) -> list[Any]:
        """Levels as the frame holds them. Natively 1.0 is 1, and an interval is its text."""
        dtype = self.dtypes[label]
        categories = getattr(dtype, "categories", None)
        if (dtype if categories is None else categories.dtype).kind == "f":
            return list(map(float, factor.levels))
        if dtype.kind == "M":
            return list(pd.to_datetime(list(factor.levels), utc=hasattr(dtype, "tz")))
        by_text = {} if categories is None else {str(value): value for value in categories}
        return [by_text.get(str(level), level) for level in factor.levels]


def _select(X: Any, labels: Sequence[Hashable]) -> dict[Hashable, Any]:
    table = open_table(X)
    if absent := [label for label in labels if str(label) not in table.positions]:
        raise KeyError(f"X lacks {name_values(absent)}, which the model needs.")
    if len(table.positions) < len(table.names):
        for label in labels:
            column(X.to_frame().T if X.ndim == 1 else X, label)
    if X.ndim == 1:
        return {label: np.array([X[label]]) for label in labels}
    return {label: table.fetch(table.positions[str(label)]) for label in labels}
