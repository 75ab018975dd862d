"""Each row's curve at shared times, as scikit-survival gives them: functions, or one table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats
from survcpm.inference.curves import batches
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.inputs.timeline import count_passed
from survcpm.likelihoods.links import Link


class StepFunction:
    """A curve that is y[j] from x[j] up to the next x, and `start` before the first."""

    __slots__ = ("_base", "_height", "_shift", "start", "x")

    def __init__(
        self,
        x: Floats,
        y: Floats,
        start: float,
        height: Callable[[Floats], Floats] = np.asarray,
        shift: float = 0.0,
    ) -> None:
        """The values are height(y + shift), so that many curves can share one `y`."""
        self.x, self._base, self.start, self._height, self._shift = x, y, start, height, shift

    @property
    def y(self) -> Floats:
        return self._height(self._base + self._shift)

    @property
    def domain(self) -> tuple[float, float]:
        """From 0 to the last time in the training data."""
        return 0.0, float(self.x[-1])

    def __call__(self, x: Any) -> Any:
        at = np.asarray(x, dtype=float)
        if not ((at >= 0) & (at <= self.x[-1])).all():
            raise ValueError(f"Times must be within [0, {self.x[-1]:g}], the training data's span.")
        passed = count_passed(self.x, at)
        return np.where(passed > 0, self._height(self._base[passed - 1] + self._shift), self.start)[
            ()
        ]

    def __repr__(self) -> str:
        return f"StepFunction(x={self.x!r}, y={self.y!r}, start={self.start!r})"


@np.errstate(all="ignore")
def step_functions(
    curves: RegressionCurves | LimitCurves, times: Floats, *, hazard: bool
) -> NDArray[Any]:
    """S, or with `hazard` -log S, for each row of a model with no strata."""
    start, height = float(not hazard), partial(_height, curves.link, hazard)
    if isinstance(curves, LimitCurves):
        made = [StepFunction(times, y, start) for y in step_table(curves, times, hazard=hazard)]
    else:
        alpha = curves.baseline.alpha(0, times)
        made = [StepFunction(times, alpha, start, height, eta) for eta in curves.eta.tolist()]
    return np.fromiter(made, object, len(made))


@np.errstate(all="ignore")
def step_table(curves: RegressionCurves | LimitCurves, times: Floats, *, hazard: bool) -> Floats:
    """The same as an array: (rows, times)."""
    table = np.empty((curves.n_groups, len(times)))
    for family in curves.families():
        for part in batches(len(family), 32 * len(times)):  # Small parts stay in the cache.
            u = curves.link_scale(family[part, None], times[None, :])
            table[family[part]] = _height(curves.link, hazard, u)
    return table


@np.errstate(all="ignore")
def _height(link: Link, hazard: bool, u: Floats) -> Floats:
    return 0.0 - link.log_cdf(u) if hazard else link.cdf(u)
