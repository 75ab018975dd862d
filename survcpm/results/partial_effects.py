"""The effect of one variable through all its terms, over a grid of its values."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inputs.settings import columns_at, refuse_unknown, refuse_without_effect, stratifying
from survcpm.results.effects import measure_of, measured
from survcpm.results.fitted import Fitted
from survcpm.results.frames import column_of, frame_of, index_of
from survcpm.results.text import data_value

_GRID = 200
_MOST_GROUPS = 12
_FEW = 6
_PERCENTILES = np.array([1, 25, 50, 75, 99])


@dataclass(frozen=True)
class _Spread:
    """A variable's typical value, and its values for an axis and for separate curves."""

    typical: Any
    grid: list[Any]
    few: list[Any]
    discrete: bool


def partial_effect(
    fitted: Fitted, column: str, by: str | None, at: Any, reference: Any, alpha: float
) -> pd.DataFrame:
    if at is not None and not hasattr(at, "items"):
        raise DataError(f"at= must name its variables, as in at={{{column!r}: [...]}}.")
    at = {} if at is None else dict(at)
    encoder, varied = fitted.encoder, [column] if by is None else [column, by]
    refuse_unknown(encoder, [*varied, *at])
    refuse_without_effect(encoder, [column])
    if by == column:
        raise DataError(f"by={by!r} must name a variable other than the one on the axis.")
    spread = _spread(fitted, column)
    grid = _listed(at, column, spread.grid)
    if isinstance(reference, str) and not spread.discrete:
        raise DataError(f"reference={reference!r} is text, but {column!r} holds numbers.")
    groups = ["all"] if by is None else _listed(at, by, _spread(fitted, by).few)
    if len(groups) > _MOST_GROUPS and by not in at:
        raise DataError(
            f"{by!r} has {len(groups):,} levels, past the limit of {_MOST_GROUPS} curves. "
            f"Choose some with at={{{by!r}: [...]}}."
        )

    base = {column: spread.typical if reference is None else reference}
    if by is not None and by not in stratifying(encoder):
        base[by] = groups[0]
    for term in encoder.terms:
        if not set(varied).isdisjoint(term.variables):
            for name in term.variables:
                if name not in varied and name not in base:
                    base[name] = at[name] if name in at else _spread(fitted, name).typical
    if several := [name for name, value in base.items() if np.ndim(value)]:
        raise DataError(f"Give one value for {several[0]!r}, not a list.")

    n_rows = len(grid) * len(groups)
    each_group = [group for group in groups for _ in grid]
    grouping = {} if by is None else {by: each_group}
    before = grouping | {name: [value] * n_rows for name, value in base.items()}
    after = before | grouping | {column: grid * len(groups)}
    contrasts = columns_at(encoder, after, n_rows) - columns_at(encoder, before, n_rows)
    found = measured(fitted, contrasts, alpha)
    frame = frame_of(
        index_of(("group", "at", "estimate", "lower", "upper"), measure_of(fitted).name),
        [
            column_of(index_of(groups)).repeat(len(grid)),
            column_of(index_of(after[column])).copy(),
            np.array([found["estimate"], found["lower"], found["upper"]]),
        ],
    )
    words = (f"{k} = {data_value(v, 4) if isinstance(v, float) else v}" for k, v in base.items())
    discrete = spread.discrete or len(grid) == 1  # One point makes no curve.
    frame.attrs |= {"reference": base, "versus": ", ".join(words), "discrete": discrete}
    return frame


def _listed(at: dict[str, Any], name: str, default: list[Any]) -> list[Any]:
    if name not in at:
        return default
    if not (values := list(at[name]) if np.ndim(at[name]) else [at[name]]):
        raise DataError(f"at= gives no value for {name!r}.")
    return values


def _spread(fitted: Fitted, name: str) -> _Spread:
    for part in (*fitted.encoder.components, *fitted.encoder.strata):
        if part.kind == "factor" and part.name == name:
            levels, first = list(part.levels), part.levels[part.reference]
            return _Spread(first, levels, [first, *(v for v in levels if v != first)], True)
    values = np.sort(fitted.data()[name])
    # Splines run wild among the outermost rows, and their band there would flatten the rest.
    quantiles = values[-(-len(values) * _PERCENTILES // 100) - 1]
    distinct = values[np.append(True, values[1:] != values[:-1])]
    if values.dtype.kind == "f" and len(distinct) > _GRID:  # Only these few are needed.
        distinct = np.concatenate([distinct[: _FEW + 1], quantiles, distinct[-1:]])
    levels = fitted.values_of(name, distinct)
    if values.dtype.kind not in "iuf" or len(levels) <= 2:
        return _Spread(levels[0], levels, levels, True)
    places = np.searchsorted(np.convolve(levels, [0.5, 0.5], "valid"), quantiles)
    low, *quartiles, high = (levels[place] for place in places)
    if low == high:
        low, high = levels[0], levels[-1]
    grid = np.union1d(np.linspace(low, high, _GRID), [quartiles[1]]).tolist()
    few = levels
    if len(levels) > _FEW:  # They are printed, so keep three digits of the range.
        few = sorted({round(q, 2 - math.floor(math.log10(high - low))) for q in quartiles})
    return _Spread(quartiles[1], grid, few, False)
