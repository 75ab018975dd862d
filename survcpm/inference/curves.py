"""The one protocol behind every readout: survival curves for groups, with their errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inference.rough_band import rough_band
from survcpm.inference.variance import BATCH
from survcpm.inference.wald import critical_value, root
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.bisection import first_true
from survcpm.likelihoods.links import LINKS, Link
from survcpm.likelihoods.risk_table import RiskTable

_ROUGH = (
    "With few or no exact values the curve's error is not normal. Its limits are made for "
    "that, and it has no standard error."
)


class Curves(ABC):
    """S(y) = P(Y > y) in each group.

    Groups that share an axis form a family. In every method, `groups` is a column (G, 1) from one
    family, `at` or `level` has the shape (1, m) or (G, m), and the result has the shape (G, m).
    Past its axis's end a curve stays level: the readouts decide whether to show that.
    Callers turn NumPy's floating-point warnings off.
    """

    n_groups: int
    # The scale on which a probability's limits are symmetric.
    link: Link = LINKS["loglog"]
    # Whether each group's curve was estimated from its own rows alone.
    by_group = False
    # Whether `groups` may hold several families, in all but `gradient`. Their axes then differ
    # only in their steps and ends.
    mixes_families = False
    # If not 0, each group has this many versions, whose spread gives the limits: `draw_reading`.
    n_draws = 0
    # With draws: the curves that give the estimate, if the draws are to give only its error.
    centre: "Curves | None" = None

    @cached_property
    def no_delta_method(self) -> str | None:
        """Why the delta method is not valid for these curves, if it is not."""
        return _ROUGH if any(self.axis(family[0]).rough for family in self.families()) else None

    @abstractmethod
    def axis(self, group: int) -> Axis: ...

    @abstractmethod
    def survival(self, groups: Ints, at: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        """For each row, the gradient of the sum of weights * S(at): (G, `n_parameters`)."""

    @abstractmethod
    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        """The covariance of the estimates with these gradients, row by row."""

    @property
    @abstractmethod
    def n_parameters(self) -> int: ...

    def families(self) -> list[Ints]:
        return [np.array([group]) for group in range(self.n_groups)]

    def end(self, groups: Ints) -> Floats | float:
        """That of each group's axis."""
        return self.axis(groups[0, 0]).end

    def hide(self, groups: Ints, at: Floats, values: Floats) -> Floats:
        """NaN for what was read inside an assay's cell."""
        axis = self.axis(groups[0, 0])
        return values if axis.highs is None else np.where(axis.is_hidden(at), np.nan, values)

    def counts(self, group: int) -> tuple[RiskTable, int] | None:
        """The risk table behind a group, and its stratum there."""
        return None

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return 1.0 - self.survival(groups, at)

    def log_survival(self, groups: Ints, at: Floats) -> Floats:
        return np.log(self.survival(groups, at))

    def for_cumulative_hazard(self) -> "Curves":
        """The curves whose -log S is reported as the cumulative hazard."""
        return self

    def covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        """Cov(S(at) in groups, S(other_at) in others), element by element."""
        alone = others is groups and other_at is at
        shape = np.broadcast_shapes(groups.shape, at.shape, others.shape, other_at.shape)
        a, b = (np.broadcast_to(v, shape).reshape(-1, 1) for v in (groups, others))
        s, t = (np.broadcast_to(v, shape).reshape(-1, 1) for v in (at, other_at))
        result = np.empty(len(a))
        for part in batches(len(a), self.n_parameters):
            ones = np.ones(a[part].shape)
            first = self.gradient(a[part], s[part], ones)
            second = first if alone else self.gradient(b[part], t[part], ones)
            result[part] = self.gradient_covariance(first, second)
        return result.reshape(shape)

    def band(self, groups: Ints, at: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        """The standard error and the pointwise limits of S, by the delta method."""
        se = root(self.covariance(groups, at, groups, at))
        return self.limits(self.survival(groups, at), self.cdf(groups, at), se, alpha)

    def valid_band(self, groups: Ints, at: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        """The same where that method is valid, and otherwise limits that are."""
        if not (self.no_delta_method and (axis := self.axis(groups[0, 0])).rough):
            return self.band(groups, at, alpha)
        lower, upper = rough_band(axis, partial(self.band, groups), at, alpha)
        return np.full(lower.shape, np.nan), lower, upper

    def limits(
        self, survival: Floats, cdf: Floats, se: Floats, alpha: float
    ) -> tuple[Floats, Floats, Floats]:
        """The band, from S, 1 - S and the delta method's standard error."""
        return se, *link_limits(self.link, survival, cdf, critical_value(alpha) * se)

    def crossing(self, groups: Ints, level: Floats) -> Floats:
        """The least y with S(y) <= level; NaN if there is none."""
        return self._first(groups, level, lambda at: self.survival(groups, at) <= level)

    def band_crossings(self, groups: Ints, level: Floats, alpha: float) -> tuple[Floats, Floats]:
        """The same for the band's lower and its upper limit."""

        def first(side: int) -> Floats:
            return self._first(
                groups, level, lambda at: self.valid_band(groups, at, alpha)[side] <= level
            )

        lower, upper, axis = first(1), first(2), self.axis(groups[0, 0])
        if not axis.rough or axis.lows is None:
            return lower, upper
        # The lower limit falls where a cell begins; in the first cell, at the origin.
        lows = np.append(axis.lows, axis.end if axis.end < np.inf else np.nan)
        lows[0] = max(axis.start, 0.0 if lows[0] >= 0 else -np.inf)
        return lows[np.searchsorted(axis.steps, lower)], upper

    def _first(self, groups: Ints, level: Floats, reached: Callable[[Floats], Bools]) -> Floats:
        """Bisect for the first value at which something that stays true has become true."""
        axis = self.axis(groups[0, 0])
        shape = np.broadcast_shapes(groups.shape, level.shape)
        if axis.smooth:
            return first_true(reached, shape, axis.start)
        steps = np.append(axis.steps, np.nan)
        low, high = np.zeros(shape, dtype=np.intp), np.full(shape, len(axis.steps))
        while (unsettled := low < high).any():
            middle = (low + high) // 2
            found = reached(axis.steps.take(middle, mode="clip"))
            low = np.where(unsettled & ~found, middle + 1, low)
            high = np.where(unsettled & found, middle, high)
        return steps[low]


def link_limits(link: Link, p: Floats, complement: Floats, margin: Floats) -> tuple[Floats, Floats]:
    """Limits for a probability, symmetric on the link's scale; `margin` is z times its error."""
    u = link.quantile(p, complement)
    shift = np.where(np.isinf(u) | (margin == 0), 0.0, margin / link.density(u))
    return link.cdf(u - shift), link.cdf(u + shift)


def batches(count: int, cost: int) -> list[slice]:
    """Cut range(count) so that a part times `cost` entries is a modest array."""
    size = max(BATCH // max(cost, 1), 1)
    return [slice(start, start + size) for start in range(0, count, size)]


def add_by_row(places: Ints, amounts: Floats, size: int) -> Floats:
    """Sum each row of amounts into `size` places: (G, ...) to (G, size)."""
    rows = size * np.arange(len(amounts)).reshape(-1, *[1] * (amounts.ndim - 1))
    flat = np.broadcast_to(places + rows, amounts.shape).ravel()
    sums = np.bincount(flat, amounts.ravel(), len(amounts) * size).astype(float, copy=False)
    return sums.reshape(len(amounts), size)
