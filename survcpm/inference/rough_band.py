"""Limits for a curve estimated from intervals alone, whose error is not normal.

Such a curve is locally an isotonic regression, and the information on the final support is that
of the block which holds the value. The error over the standard error from that block has a limit
law that is free of the unknowns (Deng, Han and Zhang, 2021), with longer tails than the normal.
"""

from collections.abc import Callable

import numpy as np

from survcpm.arrays import Floats
from survcpm.deferred import special
from survcpm.inference.wald import critical_value
from survcpm.inputs.timeline import same_value
from survcpm.likelihoods.axis import Axis

# That law's two-sided critical values, from validation/simulations/block_pivot.py.
ALPHAS = np.array([0.1, 0.05, 0.02, 0.01, 0.005, 0.001])
CRITICAL_VALUES = np.array([1.68, 2.11, 2.64, 3.02, 3.42, 4.28])
# How much wider than Wald's its 95% limits are.
WIDENING = float(CRITICAL_VALUES[1] / critical_value(ALPHAS[1]))
_NEAREST = np.arange(8)


def block_alpha(alpha: float) -> float:
    """The level at which a normal critical value equals that law's at `alpha`.

    It is never above `alpha`: when all share a few visit times, the error is normal after all.
    """
    z, normal = critical_value(alpha), -special.ndtri(ALPHAS / 2)
    ratio = np.interp(z, [1.5, *normal], [1.0, *(CRITICAL_VALUES / normal)])
    return float(2 * special.ndtr(-min(ratio * z, 37.0)))


def rough_band(
    axis: Axis, band: Callable[[Floats, float], tuple[Floats, ...]], at: Floats, alpha: float
) -> tuple[Floats, Floats]:
    """The limits of S, from the delta method's `band`(at, alpha).

    Inside a cell they span the curve's heights on both sides of it. A height of 1 or 0 has no
    error of its own, so it takes the limit of the height next to it.
    """
    steps, level = np.append(-np.inf, axis.steps), block_alpha(alpha)
    passed, last = axis.passed(at), len(axis.steps)
    if not last:
        return np.zeros(at.shape), np.ones(at.shape)
    lows = np.append(axis.steps if axis.lows is None else axis.lows, np.inf)
    inside = (at > lows[passed]) & ~same_value(at, lows[passed])
    # Nothing lies under a time's origin.
    origin = max(axis.start, 0.0 if lows[0] >= 0 else -np.inf)
    later = np.where((at <= origin) & (passed == 0), 0, np.maximum(passed + inside, 1))
    earlier = np.minimum(passed, last - (axis.end == np.inf))
    # S never rises, so a limit holds for the steps on one side of it too. A short block, whose
    # own limits are wide, takes the best of the nearest.
    known = np.maximum(axis.passed(np.array([axis.end])), later)[..., None]
    later = np.minimum(later[..., None] + _NEAREST, known * (later > 0)[..., None])
    earlier = np.maximum(earlier[..., None] - _NEAREST, 0)
    lower, upper = (
        band(steps[places].reshape(len(at), -1), level)[side].reshape(-1, *places.shape[1:])
        for side, places in ((1, later), (2, earlier))
    )
    return lower.max(axis=-1), upper.min(axis=-1)
