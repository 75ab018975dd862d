"""Turn what scripts pass into checked arrays, raising the classes that lifelines raises."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import warn
from survcpm.inputs.messages import name_rows, name_values
from survcpm.lifelines.exceptions import StatisticalWarning

_FILL = "Fill them in or drop these rows."


def rows_of(values: Any, flagged: Bools) -> str:
    """Name the flagged rows by the labels of `values`, or by position if it has none."""
    labelled = isinstance(values, pd.Series | pd.DataFrame)
    return name_rows(values.index if labelled else pd.RangeIndex(len(flagged)), flagged)


def as_column(values: Any, name: str, size: int | None = None) -> Any:
    """A list, Series, (n, 1) array or one-column frame as a 1-d array of its own type."""
    array = values.to_numpy() if isinstance(values, pd.Series) else np.asarray(values)
    if array.ndim != 1:
        if array.ndim and array.size != max(array.shape):
            raise ValueError(f"{name} has the shape {array.shape}: pass a single column.")
        array = array.reshape(-1)
    if size is not None and len(array) != size:
        raise ValueError(f"{name} has {len(array):,} values, but must have the length {size:,}.")
    return array


def as_floats(values: Any, name: str, size: int | None = None) -> Floats:
    """A new array of floats, in which a missing value is NaN."""
    array = as_column(values, name, size)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64)
    if array.dtype.kind in "mM" or any(isinstance(value, timedelta | date) for value in array):
        raise TypeError(
            f"{name} holds dates or timedeltas, which have no unit as numbers. Choose one, as in "
            "(end - start) / pd.Timedelta(days=1), or use utils.datetimes_to_durations."
        )
    numbers = pd.to_numeric(pd.Series(array), errors="coerce").to_numpy(float, na_value=np.nan)
    texts = np.isnan(numbers) & ~pd.isna(array)
    if texts.any():
        raise ValueError(
            f"{name} is not a number in {rows_of(values, texts)}, such as "
            f"{name_values(array[texts][:1].tolist())}. Correct or drop these rows."
        )
    if not pd.api.types.is_numeric_dtype(values) and not np.isnan(numbers).any():
        warn(f"{name} has the dtype object; trying to convert it to numbers.", UserWarning)
    return numbers.copy()


def as_numbers(values: Any, name: str, size: int | None = None, *, inf: bool = False) -> Floats:
    """A new array of floats; NaN, and infinity unless `inf`, is a TypeError."""
    numbers = as_floats(values, name, size)
    if not np.isfinite(numbers).all():
        refuse_missing(values, np.isnan(numbers), name)
        if not inf:
            raise TypeError(
                f"Infs were detected in {name}, in {rows_of(values, np.isinf(numbers))}. "
                "Correct or drop these rows."
            )
    return numbers


def as_events(values: Any, name: str, size: int) -> Bools:
    """Event flags; None means that every event was seen. Codes other than 0/1 are refused."""
    if values is None:
        return np.ones(size, dtype=bool)
    codes = as_numbers(values, name, size)
    events = codes == 1
    if np.count_nonzero(events) != np.count_nonzero(codes):
        raise ValueError(
            f"{name} must be 0 (censored) or 1 (event), but holds "
            f"{name_values(np.unique(as_column(values, name)).tolist())}: see "
            f"{rows_of(values, ~events & (codes != 0))}. Say which codes are events, as in "
            f"E == {codes.max():g} or E > 0."
        )
    return events


def as_weights(values: Any, name: str, size: int) -> Floats | None:
    """Case weights of 0 or more, or None if none were given."""
    if values is None:
        return None
    weights = as_numbers(values, name, size)
    if (weights < 0).any():
        raise ValueError(
            f"{name} is negative in {rows_of(values, weights < 0)}. Weights must be positive or 0: "
            "correct or drop these rows."
        )
    if size and not weights.any():
        raise ValueError(f"{name} is 0 in every row. Some weights must be positive.")
    return weights


def as_groups(values: Any, size: int, *, sort: bool) -> tuple[Ints, Any]:
    """Each row's code, and the labels: sorted, or in order of appearance."""
    codes, labels = pd.factorize(as_column(values, "groups", size), sort=sort)
    # In a list of texts, NumPy would have turned a missing group into the text "nan".
    missing = pd.isna(np.array(values, object)).ravel() if isinstance(values, list) else codes < 0
    refuse_missing(values, missing, "groups", "Drop these rows, or give them a group of their own.")
    return codes, labels


def as_levels(levels: Any, name: str = "q") -> Floats:
    """Levels of a survival curve."""
    values = np.asarray(levels, dtype=float).reshape(-1)
    if np.count_nonzero((values >= 0) & (values <= 1)) < len(values):
        raise ValueError(f"{name} must be between 0 and 1, not {levels!r}.")
    return values


def holds_integers(values: Any) -> bool:
    """Whether a column was given as integers, which lifelines hands back as such."""
    return values is not None and as_column(values, "").dtype.kind in "iu"


def are_whole(weights: Floats | None) -> bool:
    return weights is None or bool((weights == np.rint(weights)).all())


def refuse_missing(values: Any, missing: Bools, name: str, fix: str = _FILL) -> None:
    if missing.any():
        raise TypeError(f"NaNs were detected in {name}, in {rows_of(values, missing)}. {fix}")


def warn_if_fractional(weights: Floats | None, advice: str) -> None:
    """Errors that read weights as counts of subjects do not suit sampling or propensity weights."""
    if not are_whole(weights):
        warn(
            "The weights are not integers, but the variance treats them as counts of subjects, "
            f"which is biased for sampling or propensity weights. {advice}",
            StatisticalWarning,
        )


def check_aligned(**columns: Any) -> None:
    """Refuse Series that hold the same labels in different orders: columns pair by position."""
    labelled = [
        (name, values.index)
        for name, values in columns.items()
        if isinstance(values, pd.Series | pd.DataFrame)
    ]
    for place, (name, index) in enumerate(labelled):
        for other_name, other in labelled[:place]:
            if index is other or len(index) != len(other) or index.equals(other):
                continue
            if index.isin(other).all() and other.isin(index).all():
                raise ValueError(
                    f"{other_name} and {name} have the same index labels in a different order, so "
                    f"their rows would be mismatched. Align them with {name}.loc[{other_name}"
                    ".index], or pass .to_numpy() to pair them by position."
                )


def check_alpha(alpha: float) -> float:
    """Return `alpha` if it lies in (0, 1]."""
    if not 0 < alpha <= 1:
        raise ValueError(f"alpha={alpha!r} must lie between 0 and 1: 0.05 gives 95% limits.")
    return alpha


def open_alpha(alpha: float) -> float:
    """lifelines allows an alpha of 1, for limits of no width; the native functions stop short."""
    return min(alpha, 1 - 1e-16)


def not_offered(name: str, alternative: str) -> NotImplementedError:
    """The error for a part of lifelines that the drop-in lacks."""
    return NotImplementedError(f"survcpm.lifelines does not offer {name}. {alternative}")
