"""A linear or log baseline in the form that R's survreg prints."""

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError
from survcpm.inference.location_scale import LocationScale
from survcpm.inference.wald import root
from survcpm.likelihoods.smooth_baseline import SmoothBaseline
from survcpm.results.fitted import Fitted
from survcpm.results.frames import frame_of, index_of


def straight_form(fitted: Fitted) -> LocationScale | None:
    """The fit's location-scale form, if it has one."""
    if fitted.model.baseline == "free":
        return None
    baseline = fitted.estimate.baseline
    stratified = len(fitted.strata_labels or ()) > 1
    if not isinstance(baseline, SmoothBaseline) or baseline.basis.size > 2 or stratified:
        return None
    return LocationScale(fitted.estimate, baseline)


def location_scale_terms(fitted: Fitted) -> tuple[pd.Index, Floats, Floats]:
    """The names, estimates and covariance of the intercept, the coefficients and the log scale."""
    if (form := straight_form(fitted)) is None:
        raise DataError(
            "Only a fit with baseline='linear' or 'log' and no strata() has one location and one "
            "scale. Use params, effects(), or ratios of quantiles from predict()."
        )
    scaling = fitted.scaling
    parts = [
        form.location((-scaling.centres / scaling.scales)[None, :], scaling.offset(np.zeros(1))),
        form.shifts(np.diag(1 / scaling.scales)),
        form.log_scale(),
    ]
    values, gradients = (np.concatenate(side) for side in zip(*parts, strict=True))
    names = index_of(["Intercept", *fitted.encoder.names, "log_scale"])
    return names, values, form.covariance(gradients)


def location_scale(fitted: Fitted) -> pd.DataFrame:
    names, values, covariance = location_scale_terms(fitted)
    return frame_of(index_of(["estimate", "se"]), [values, root(covariance.diagonal())], names)
