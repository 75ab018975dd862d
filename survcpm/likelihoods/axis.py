"""Where on the outcome's axis a fitted distribution can have mass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    highs
        For an assay, the upper end of each step's cell. The step of "<0.5" stands just under 0.5,
        apart from an exact 0.5, and the curve is not known inside such a cell.
    gaps : ndarray of shape (m, 2)
        Under delayed entry, the spans over which the curve's fall is not known. It is held level
        there, and `end` is where the first begins.
    last
        With gaps, what `end` is after the last of them.
    rough
        Whether most steps lie in cells without an observed value. The curve's error is then
        not normal, and falls as the cube root of the number of rows.
    """

    steps: Floats
    end: float = np.inf
    lows: Floats | None = None
    smooth: bool = False
    start: float = -np.inf
    highs: Floats | None = None
    gaps: Floats | None = None
    last: float = np.inf
    rough: bool = False

    def passed(self, at: Floats) -> Ints:
        """The number of steps at or under each value."""
        return count_passed(self.steps, at)

    def falls_between(self, start: float, at: Floats) -> Bools:
        """Whether the curve may fall after `start` and up to each value; true for NaN."""
        if self.smooth:
            return ~(at <= start)
        return np.isnan(at) | (self.passed(at) > self.passed(np.array([start])))

    @property
    def is_empty(self) -> bool:
        """Whether no rows are left to estimate the curve from."""
        return self.end == -np.inf

    def is_past_end(self, at: Floats) -> Bools:
        return is_past(at, self.end)

    def just_before(self, at: Floats) -> Floats:
        """Values v with P(Y > v) = P(Y >= at)."""
        if self.smooth:
            return at
        if not len(self.steps):
            return np.full(np.shape(at), -np.inf)
        count = count_passed(self.steps, at, inclusive=False)
        return np.where(count > 0, self.steps.take(count - 1), -np.inf)

    def is_hidden(self, at: Floats) -> Bools:
        """Whether each value lies inside an assay's cell, such as under a detection limit."""
        if self.highs is None or self.lows is None:
            return np.zeros(np.shape(at), dtype=bool)
        low = np.append(self.lows, np.inf)[self.passed(at)]
        return (at > low) & ~same_value(at, low)

    def is_cell(self, steps: Floats) -> Bools:
        """Whether each of these steps stands for such a cell, and not for a value."""
        if self.highs is None or self.lows is None:
            return np.zeros(np.shape(steps), dtype=bool)
        return np.isin(steps, self.steps[self.lows < self.highs])

    def after(self, given: float) -> "Axis":
        """The axis of Y given Y > `given`."""
        later = slice(int(self.passed(np.array([given]))[0]), None)
        lows, highs = (None if ends is None else ends[later] for ends in (self.lows, self.highs))
        end, gaps = self.end, self.gaps
        if gaps is not None:
            gaps = gaps[count_passed(gaps[:, 1], np.array([given]))[0] :]
            end, gaps = (min(gaps[0, 0], self.last), gaps) if len(gaps) else (self.last, None)
        if self.is_hidden(np.array([given]))[0]:
            end = given
        steps, start = self.steps[later], max(self.start, given)
        return replace(self, steps=steps, lows=lows, highs=highs, start=start, end=end, gaps=gaps)


def is_past(at: Floats, end: Floats | float) -> Bools:
    past = at > end
    return past & ~same_value(at, end) if np.count_nonzero(past) else past


def union(axes: Sequence[Axis]) -> Axis:
    """An axis with the steps of all these. It is known only as far as all of them are."""
    first = axes[0]
    if len(axes) == 1 or first.smooth:
        return first
    steps, sources, places = np.unique(
        np.concatenate([axis.steps for axis in axes]), return_index=True, return_inverse=True
    )
    lows = highs = None
    if first.lows is not None:
        lows = steps.copy()
        np.minimum.at(lows, places, np.concatenate([axis.lows for axis in axes]))
        lows = np.minimum.accumulate(lows[::-1])[::-1]
    if first.highs is not None:
        highs = np.concatenate([axis.highs for axis in axes])[sources]
    listed = [axis.gaps for axis in axes if axis.gaps is not None]
    gaps = np.sort(np.vstack(listed), axis=0) if listed else None
    return Axis(
        steps,
        min(axis.end for axis in axes),
        lows,
        start=min(axis.start for axis in axes),
        highs=highs,
        gaps=gaps,
        last=min(axis.end if axis.gaps is None else axis.last for axis in axes),
        rough=any(axis.rough for axis in axes),
    )
