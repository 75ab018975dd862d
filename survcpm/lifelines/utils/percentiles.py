"""lifelines' percentile: the first time at which a curve is at or under a level."""

from typing import Any

import pandas as pd

from survcpm.inference.tabulated import first_crossings
from survcpm.lifelines.checks import as_levels


def qth_survival_times(q: Any, survival_functions: Any) -> Any:
    """When each curve falls to each level: a frame indexed by `q`, or a scalar if 1 by 1."""
    levels, curves = as_levels(q), survival_functions
    if not isinstance(curves, pd.DataFrame | pd.Series):
        curves = pd.DataFrame(curves)
    times, values = curves.index.to_numpy(), curves.to_numpy(float).reshape(len(curves), -1)
    found = first_crossings(times, values, levels)
    if found.size == 1:
        return found[0, 0]
    columns = curves.columns if isinstance(curves, pd.DataFrame) else curves.to_frame().columns
    return pd.DataFrame(found, pd.Index(levels), columns, copy=False)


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
