"""Grambsch and Therneau's (1994) approximate test of proportional hazards.

It takes the covariance of the columns to be the same in every risk set; `parallelism` has the
exact score test. Arrays have one entry for each event.
"""

import numpy as np

from survcpm.arrays import Floats
from survcpm.inference.estimate import Estimate
from survcpm.inputs.rows import Rows
from survcpm.inputs.timeline import count_passed, rank_values
from survcpm.likelihoods.risk_table import RiskTable


def scale_residuals(estimate: Estimate, residuals: Floats) -> Floats:
    """Schoenfeld's residuals (p, events), times the slopes' covariance and the events' number."""
    return -residuals.shape[1] * estimate.information.solve(residuals)


def event_scale(rows: Rows, transform: str, times: Floats) -> Floats:
    """g at the events' times, from all the strata together.

    "rank" ranks them among the events, with mid-ranks for ties. "km" is 1 - the weighted
    product-limit curve just after each.
    """
    if transform in ("identity", "log"):
        return times if transform == "identity" else np.log(times)
    if transform == "rank":
        values = rank_values(times)[2]
        places = count_passed(values, times) - 1
        counts = np.bincount(places)
        return (counts.cumsum() - (counts - 1) / 2)[places]
    if rows.timeline.n_strata > 1:
        rows = rows.with_columns([]).regrouped(None)
    heights = RiskTable.of(rows.timeline, rows.weights).product_limit()[1]
    return heights[count_passed(rows.timeline.values, times) - 1]


def trend_statistics(scaled: Floats, scale: Floats, variances: Floats) -> Floats:
    """A χ² with 1 df for each column of the scaled Schoenfeld residuals, of shape (events, p)."""
    centred = scale - scale.mean()
    with np.errstate(all="ignore"):
        return (centred @ scaled) ** 2 / (len(scale) * variances * (centred @ centred))
