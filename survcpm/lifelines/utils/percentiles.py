"""lifelines' percentile: the first time at which a curve is at or under a level."""

from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats

# A product such as 5/6 × 4/5 × 3/4 may miss 1/2 by rounding.
_ROUNDING = 1e-11


def first_crossing(times: Any, curve: Floats, levels: Floats) -> Any:
    """The first of `times` with curve <= level; inf if the curve ends above the level."""
    levels = levels * (1 + _ROUNDING)
    if len(levels) == 1:
        under = curve <= levels[0]
        found = np.array([under.argmax() if under.any() else len(curve)])
    else:
        lowest = np.fmin.accumulate(np.fmin(curve, np.inf))
        found = len(curve) - lowest[::-1].searchsorted(levels, "right")
    missed = (found == len(curve)) | (curve[-1] > levels)
    reached = times.take(found, mode="clip")
    return np.where(missed, np.inf, reached) if missed.any() else reached


def as_levels(q: Any) -> Floats:
    levels = np.asarray(q, dtype=float).reshape(-1)
    if not all(0 <= level <= 1 for level in levels.tolist()):
        raise ValueError(f"q must be between 0 and 1, not {q!r}.")
    return levels


def qth_survival_times(q: Any, survival_functions: Any) -> Any:
    """When each curve falls to each level: a frame indexed by `q`, or a scalar if 1 by 1."""
    levels, curves = as_levels(q), survival_functions
    if not isinstance(curves, pd.DataFrame | pd.Series):
        curves = pd.DataFrame(curves)
    times, values = curves.index.to_numpy(), curves.to_numpy(float).reshape(len(curves), -1)
    if len(levels) == 1 and values.shape[1] > 8:  # Many predicted curves: take them all at once.
        under = values <= levels[0] * (1 + _ROUNDING)
        reached = under[-1] | (np.isnan(values[-1]) & under.any(axis=0))
        found = times[under.argmax(axis=0)]
        found = (found if reached.all() else np.where(reached, found, np.inf))[:, None]
    else:
        found = np.array([first_crossing(times, curve, levels) for curve in values.T])
    if found.size == 1:
        return found[0, 0]
    columns = curves.columns if isinstance(curves, pd.DataFrame) else curves.to_frame().columns
    return pd.DataFrame(found.T, pd.Index(levels), columns, copy=False)


def qth_survival_time(q: float, model_or_survival_function: Any) -> Any:
    """When one curve, or a fitted univariate model, falls to `q`."""
    source = model_or_survival_function
    if not isinstance(source, pd.DataFrame | pd.Series):
        if not hasattr(source, "percentile"):
            raise ValueError(
                f"A {type(source).__name__} has no percentile: pass a Series, a DataFrame or a "
                "univariate fitter."
            )
        return source.percentile(q)
    if source.ndim == 2 and source.shape[1] != 1:
        raise ValueError("This takes a single column. For several, use qth_survival_times.")
    return qth_survival_times(q, source)


def median_survival_times(model_or_survival_function: Any) -> Any:
    """The median of a fitted univariate model, or of each curve in a frame."""
    source = model_or_survival_function
    if isinstance(source, pd.DataFrame):
        return qth_survival_times(0.5, source)
    return qth_survival_time(0.5, source)
