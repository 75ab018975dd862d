"""Compare numbers under the near-tie rule, and labels with the values that a formula names."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Bools
from survcpm.errors import DataError
from survcpm.inputs.columns import Column
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.syntax import Expression
from survcpm.inputs.texts import fold, to_dates, to_numbers
from survcpm.inputs.timeline import same_value

_SIGNS: dict[str, Callable[[Any, Any], Bools]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def compare(sign: str, left: NDArray[Any], right: Any) -> Bools:
    """Compare an array with an array or one value. Rounding noise does not break a tie."""
    holds = _SIGNS[sign](left, right)
    if "f" not in (left.dtype.kind, right.dtype.kind):
        return holds
    tied = same_value(left, right)
    return holds | tied if sign in ("==", "<=", ">=") else holds & ~tied


def find_levels(levels: Sequence[object], wanted: Sequence[object]) -> list[int]:
    """Return the position of each wanted value among the levels, or -1.

    A value also matches a level that prints the same, so 1 finds '1', and a number matches
    under the near-tie rule.
    """
    places = {level: place for place, level in enumerate(levels)}
    found = [places.get(value, -1) for value in wanted]
    if -1 not in found or not levels:
        return found
    printed = {str(level): place for place, level in enumerate(levels)}
    numbers = to_numbers(levels)
    order = np.argsort(numbers)
    ranked = numbers[order]
    for index, value in enumerate(wanted):
        if found[index] < 0:
            found[index] = printed.get(str(value), -1)
        if found[index] < 0 and isinstance(value, int | float):
            above = int(np.searchsorted(ranked, value))
            near = order[max(above - 1, 0) : above + 1]
            tied = near[same_value(numbers[near], value)]
            found[index] = int(tied[0]) if len(tied) else -1
    return found


def find_versus(labels: Sequence[object], label: object) -> int:
    """The position of the group that versus= names."""
    place = find_levels(labels, [label])[0] if isinstance(label, Hashable) else -1
    if place < 0:
        raise DataError(f"versus={label!r} is not a group: they are {name_values(labels, 12)}.")
    return place


def compare_levels(
    sign: str, expression: Expression, column: Column, targets: Sequence[object], fitting: bool
) -> Bools:
    """Say for each level whether the comparison holds. With several targets, == means ``in``."""
    levels = column.levels or []
    if sign not in ("==", "!=") and not column.ordered:
        dates, limit = to_dates(levels), to_dates(targets)
        if np.isnat(dates).any() or np.isnat(limit).any():
            raise DataError(
                f"{expression.subject} holds text with no order, so {sign} has no meaning. "
                "Use == or 'in', or make it an ordered categorical."
            )
        return compare(sign, dates, limit[0])
    if not any(isinstance(target, str) for target in targets):
        numbers = to_numbers(levels)
        if not np.isnan(numbers).any():
            matches = np.any([same_value(numbers, t) for t in to_numbers(targets)], axis=0)
            return matches if sign == "==" else ~matches
        if fitting and not np.isnan(numbers).all():
            strays = [levels[place] for place in np.flatnonzero(np.isnan(numbers)).tolist()]
            raise DataError(
                f"{expression.subject} is compared with a number, but also holds "
                f"{name_values(strays)}. Correct these entries or set them to missing."
            )
    places = find_levels(levels, targets)
    if fitting and levels:
        _check_targets(expression, levels, targets, places)
    positions = np.arange(len(levels))
    if sign in ("==", "!="):
        return np.isin(positions, places, invert=sign == "!=")
    return _SIGNS[sign](positions, places[0])


def _check_targets(
    expression: Expression, levels: Sequence[object], targets: Sequence[object], places: list[int]
) -> None:
    for target, place in zip(targets, places, strict=True):
        if place < 0:
            texts = sorted(map(str, levels))
            raise DataError(
                f"{expression.subject} never holds {target!r}.{suggest(str(target), texts)} "
                f"Its values are {name_values(texts, 12)}."
            )
    folded = {fold(target): target for target in targets if isinstance(target, str)}
    for place, level in enumerate(levels):
        if isinstance(level, str) and place not in places and fold(level) in folded:
            raise DataError(
                f"{expression.subject} holds both {folded[fold(level)]!r} and {level!r}, which "
                "differ only by a final stop, letter case or spaces. Spell them one way, or list "
                "both after 'in'. If they do differ, give them distinct names."
            )
