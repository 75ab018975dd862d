"""The restricted mean survival time of a fitter or of a bare curve."""

from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import warn
from survcpm.inference.tabulated import joined_area
from survcpm.lifelines.checks import not_offered
from survcpm.lifelines.exceptions import ApproximationWarning


def restricted_mean_survival_time(
    model_or_survival_function: Any, t: float = np.inf, return_variance: bool = False
) -> Any:
    """The area under a survival curve from 0 to `t`; a curve stays level past its last time.

    With `return_variance`, also the variance of that estimate, which needs a fitter.
    """
    source = model_or_survival_function
    if not t >= 0:
        raise ValueError(f"t={t!r} must be 0 or more.")
    if isinstance(source, pd.DataFrame | pd.Series):
        if return_variance:
            raise ValueError(
                "A bare curve does not hold the sample's size, so it gives no variance. Pass the "
                "fitter itself."
            )
        return _of_table(source, t)
    if not hasattr(type(source), "_curve"):
        raise ValueError(
            f"This {type(source).__name__} has no survival curve to integrate. Pass a "
            "Kaplan-Meier or parametric fitter, or a survival function as a DataFrame."
        )
    area, variance = source._curve.area(float(t), return_variance)
    return (area, variance) if return_variance else area


def _of_table(curve: pd.DataFrame | pd.Series, end: float) -> float:
    if curve.ndim == 2 and curve.shape[1] != 1:
        raise not_offered("the areas of several curves at once", "Pass one column at a time.")
    warn(
        "Approximating RMST by straight lines between the curve's points up to t. For the exact "
        "area, pass the fitter itself.",
        ApproximationWarning,
    )
    return joined_area(curve.index.to_numpy(float), curve.to_numpy(float).ravel(), end)
