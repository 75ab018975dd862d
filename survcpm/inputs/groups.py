"""Rows sorted into levels: factors, groups, strata and clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from survcpm.arrays import Ints
from survcpm.errors import DataError
from survcpm.inputs.columns import Column, number_label
from survcpm.inputs.comparisons import find_levels
from survcpm.inputs.evaluation import Scope
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.syntax import Expression
from survcpm.inputs.texts import find_lookalikes, find_strays
from survcpm.inputs.timeline import same_value
from survcpm.kernels import scans


@dataclass(frozen=True, eq=False)
class Groups:
    """A division of the rows.

    Attributes
    ----------
    name
        The variable, or the variables joined by commas.
    codes
        Each row's position in `labels`. Every position is used, and the array is our own.
    labels
        For one variable its own values; for several, texts such as "arm=A, sex=F".
    """

    name: str
    codes: Ints
    labels: tuple[Any, ...]


def read_groups(
    scope: Scope,
    expression: Expression,
    column: Column | None = None,
    *,
    listed: Sequence[object] | None = None,
    identifiers: bool = False,
) -> Groups:
    """Group the rows in use by the values of one expression.

    `listed` gives the levels and their order. Among `identifiers`, letter case counts.
    """
    column = column or scope.kept(expression)
    if not column.finite:
        scope.floats(expression, column)
    codes, labels = distinct_values(column)
    any_case = not identifiers
    if listed is not None:
        places = np.array(find_levels(listed, labels))
        if (places < 0).any():
            unlisted = [labels[place] for place in np.flatnonzero(places < 0)]
            raise DataError(
                f"{expression.subject} holds {name_values(unlisted)} in "
                f"{scope.rows(places[codes] < 0)}. Add them to levels=, or correct these rows."
            )
        codes, labels = _drop_unused(places[codes], listed, sort=False)
    elif column.levels and not column.verbatim and (pair := find_lookalikes(labels, any_case)):
        common, rare = sorted(pair, key=lambda code: -np.count_nonzero(codes == code))
        raise DataError(
            f"{expression.subject} holds {labels[common]!r}, and {labels[rare]!r} in "
            f"{scope.rows(codes == rare)}, which differ only by a final stop, letter case or "
            "spaces. Spell them one way. If they are different levels, list them: "
            f"C({expression.text}, levels=[...])."
        )
    return Groups(expression.name, codes, tuple(labels))


def refuse_numbers_as_text(
    scope: Scope, expression: Expression, groups: Groups, only_strays: bool = False
) -> None:
    """Refuse plain text that looks like measurements; or only if some entries are not numbers."""
    column = scope.evaluate(expression)
    strays = None if column.levels is None or column.declared else find_strays(groups.labels)
    otherwise = f"or write C({expression.text}) if they are categories."
    if strays:
        raise DataError(
            f"{expression.subject} looks like numbers, but holds "
            f"{name_values([groups.labels[place] for place in strays])} in "
            f"{scope.rows(np.isin(groups.codes, strays))}. Correct these or set them to missing, "
            f"and convert it with pd.to_numeric; {otherwise}"
        )
    if strays is not None and not only_strays:
        raise DataError(
            f"{expression.subject} holds numbers as text ({name_values(groups.labels)}). "
            f"Convert it with pd.to_numeric, {otherwise}"
        )


def distinct_values(column: Column) -> tuple[Ints, list[Any]]:
    """Code a column with no missing rows by its values, in a categorical's or in sorted order."""
    values = column.values
    if column.levels is not None:
        return _drop_unused(values, column.levels, sort=not column.declared)
    if values.dtype.kind == "b":
        return _drop_unused(values.view(np.uint8), (False, True), sort=False)
    if values.dtype.kind == "M":
        dates, codes = np.unique(values, return_inverse=True)
        return codes, np.datetime_as_string(dates, unit="auto").tolist()
    codes, distinct = _rank(values)
    if values.dtype.kind != "f":
        return codes, distinct.tolist()
    starts = np.append(True, ~same_value(distinct[:-1], distinct[1:]))[: len(distinct)]
    if not starts.all():
        codes, distinct = (np.cumsum(starts) - 1)[codes], distinct[starts]
    return codes, [number_label(value) for value in distinct.tolist()]


def _rank(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Return each value's rank among the distinct values, and those in increasing order."""
    if values.dtype.kind == "i" and len(values):
        values = np.ascontiguousarray(values, dtype=np.int64)
        least, most = scans.least_and_most(values)
        if most - least <= 4 * len(values):  # Counting beats hashing.
            room = np.zeros((2, most - least + 1), dtype=np.int64)
            codes = np.empty(len(values), dtype=np.intp)
            return codes, room[1, : scans.fill_ranks(values, least, room, codes)]
    codes, distinct = pd.factorize(values)
    order = np.argsort(distinct)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks[codes], distinct[order]


def _drop_unused(codes: NDArray[Any], levels: Sequence[Any], sort: bool) -> tuple[Ints, list[Any]]:
    codes, used = _rank(codes.astype(np.int64, copy=False))
    labels = [levels[place] for place in used.tolist()]
    if sort and (order := sorted(range(len(labels)), key=labels.__getitem__)) != sorted(order):
        return np.argsort(order).take(codes), [labels[place] for place in order]
    return codes, labels


def find_reference(groups: Groups, reference: object) -> int:
    """Return the position of the level that C(x, reference=...) names; by default the first."""
    place = 0 if reference is None else find_levels(groups.labels, [reference])[0]
    if place < 0:
        raise DataError(
            f"The reference {reference!r} is not a level of {groups.name!r} in the rows used."
            f"{suggest(str(reference), map(str, groups.labels))} "
            f"The levels are {name_values(groups.labels, 12)}."
        )
    return place


def put_first(groups: Groups, first: int) -> Groups:
    """Move one level to the front."""
    if first == 0:
        return groups
    order = [first, *range(first), *range(first + 1, len(groups.labels))]
    labels = tuple(groups.labels[place] for place in order)
    return Groups(groups.name, np.argsort(order)[groups.codes], labels)


def cross_groups(parts: Sequence[Groups]) -> tuple[Groups, tuple[tuple[int, ...], ...]]:
    """Group by the combinations that occur, the first variable changing slowest.

    With several variables, also return each combination as positions in the parts' labels.
    """
    if len(parts) == 1:
        return parts[0], ()
    codes = parts[0].codes
    cells = np.arange(len(parts[0].labels))[:, None]
    for part in parts[1:]:
        codes, pairs = _rank(codes * len(part.labels) + part.codes)
        earlier, own = np.divmod(pairs, len(part.labels))
        cells = np.column_stack([cells[earlier], own])
    combinations = tuple(map(tuple, cells.tolist()))
    labels = tuple(
        ", ".join(f"{p.name}={p.labels[place]}" for p, place in zip(parts, cell, strict=True))
        for cell in combinations
    )
    return Groups(", ".join(part.name for part in parts), codes, labels), combinations
