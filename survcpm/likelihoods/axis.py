"""Where on the outcome's axis a fitted distribution can have mass."""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.timeline import count_passed, same_value


@dataclass(frozen=True, eq=False)
class Axis:
    """The support of one curve.

    Attributes
    ----------
    steps
        The finite values at which the curve may fall, increasing. A smooth curve falls
        everywhere; its `steps` are a grid over the observed range, for tables and plots.
    end
        The last value at which the curve is known, when mass lies beyond it; else infinity.
    lows
        For censoring other than right-censoring: the mass of a step lies somewhere above this
        and up to the step. It equals the step for an observed value.
    smooth
        Whether the curve is continuous.
    start
        No mass lies at or under this.
    """

    steps: Floats
    end: float = np.inf
    lows: Floats | None = None
    smooth: bool = False
    start: float = -np.inf

    def passed(self, at: Floats) -> Ints:
        """The number of steps at or under each value."""
        return count_passed(self.steps, at)

    def is_past_end(self, at: Floats) -> Bools:
        return (at > self.end) & ~same_value(at, self.end)

    def just_before(self, at: Floats) -> Floats:
        """Values v with P(Y > v) = P(Y >= at)."""
        if self.smooth:
            return at
        if not len(self.steps):
            return np.full(np.shape(at), -np.inf)
        count = count_passed(self.steps, at, inclusive=False)
        return np.where(count > 0, self.steps.take(count - 1), -np.inf)
