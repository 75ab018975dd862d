"""A free baseline's intercepts, labelled by the outcome's own values."""

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.results.fitted import Fitted


def intercepts(fitted: Fitted, *, as_thresholds: bool) -> "pd.Series[float]":
    """α at x = 0 by the cell above each cut, or -α by the cell under it."""
    curves, parts = fitted.origin_curves(), []
    for stratum in range(curves.n_groups):
        axis = curves.axis(stratum)
        if axis.smooth:
            raise DataError(
                "A parametric baseline has no intercept for each value. Use location_scale() or "
                "predict(), or fit with baseline='free'."
            )
        # Mass beyond the last time makes a cell of its own, which is put at its upper end.
        cells = np.append(axis.steps, np.inf) if axis.end < np.inf else axis.steps
        with np.errstate(all="ignore"):
            alpha = curves.link_scale(np.array([[stratum]]), cells[None, :-1])[0]
        index = fitted.description.from_axis(cells[:-1] if as_thresholds else cells[1:])
        parts.append(
            pd.Series(
                -alpha if as_thresholds else alpha,
                pd.Index(index, name=fitted.description.outcome_name),
                name="threshold" if as_thresholds else "intercept",
            )
        )
    if fitted.strata_labels is None:
        return parts[0]
    # A stratum with one value has no cut, and pandas 2 warns when it joins an empty part.
    kept = [stratum for stratum, part in enumerate(parts) if len(part)] or [0]
    keys = [fitted.strata_labels[stratum] for stratum in kept]
    return pd.concat([parts[stratum] for stratum in kept], keys=keys, names=[fitted.model.strata])
