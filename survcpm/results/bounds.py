"""Values of an assay that are known only by a detection limit, as texts such as "<0.5"."""

import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats
from survcpm.inference.curves import Curves
from survcpm.likelihoods.axis import Axis


def bound_texts(axis: Axis, values: Floats) -> NDArray[np.object_]:
    """A text for each step that stands for a cell, and for each NaN past the end; else ""."""
    texts = np.full(values.shape, "", dtype=object)
    if axis.end < np.inf:
        texts[np.isnan(values)] = f">{axis.end:.15g}"
    if axis.lows is not None and axis.highs is not None:
        for cell in np.flatnonzero(axis.lows < axis.highs):
            low, high = axis.lows[cell], axis.highs[cell]
            above = f">{low:.15g}, " if low > -np.inf else ""
            texts[values == axis.steps[cell]] = f"{above}<{high:.15g}"
    return texts


def bounds_by_group(curves: Curves, values: Floats) -> NDArray[np.object_]:
    """The same for one row of values for each group, flattened."""
    texts = np.empty(values.shape, dtype=object)
    for family in curves.families():
        texts[family] = bound_texts(curves.axis(family[0]), values[family])
    return texts.ravel()
