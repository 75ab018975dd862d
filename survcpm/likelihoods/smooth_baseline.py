"""A fitted parametric α(y), for curves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import DataError
from survcpm.inputs.rows import Rows
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.bases import Basis
from survcpm.likelihoods.information import Information
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.risk_table import RiskTable

_GRID = 200


@dataclass(frozen=True, eq=False)
class SmoothBaseline:
    """α = gamma[places[stratum]]·basis.

    A stratum whose place is -1 has an infinite α: -inf if some row in it `ends`, else +inf.
    `span` holds the least and the greatest value seen; `rows` is None for a stored fit.
    """

    link: Link
    information: Information
    rows: Rows | None
    basis: Basis
    gamma: Floats
    places: Ints
    ends: Bools
    span: tuple[float, float]

    @cached_property
    def table(self) -> RiskTable | None:
        if self.rows is None or self.rows.timeline.high is not None:
            return None
        return RiskTable.of(self.rows.timeline, self.rows.weights)

    @cached_property
    def _axis(self) -> Axis:
        grid = np.linspace(*self.span, _GRID)
        return Axis(grid, smooth=True, start=0.0 if self.basis.logarithmic else -np.inf)

    def axis(self, stratum: int) -> Axis:
        return self._axis

    @cached_property
    def _fine_grid(self) -> Floats:
        """Values of t that follow a spline closely, from its first knot to its last."""
        knots = self.basis.knots
        return np.interp(np.linspace(0, 1, 4097), np.linspace(0, 1, len(knots)), knots)

    @cached_property
    def _rises(self) -> Bools:
        return self.gamma @ self.basis.slopes(self._fine_grid) >= 0

    def _gamma(self, stratum: int) -> Floats:
        place = self.places[stratum]
        if self.basis.size > 2 and self._rises[place].any():
            first, last = self.basis.from_t(self._fine_grid[self._rises[place]][[0, -1]])
            raise DataError(
                f"The fitted spline makes survival rise between {first:.4g} and {last:.4g}, where "
                "the data are thin, so it gives no valid curves. Fit a Spline with a smaller df."
            )
        return self.gamma[place]

    def alpha(self, stratum: int, at: Floats) -> Floats:
        t = self.basis.to_t(at)
        if self.places[stratum] < 0:
            return np.where(np.isinf(t), -t, -np.inf if self.ends[stratum] else np.inf)
        gamma = self._gamma(stratum)
        if self.basis.size == 2:
            return gamma[0] + gamma[1] * t
        finite = np.isfinite(t)
        return np.where(
            finite, np.tensordot(gamma, self.basis.values(np.where(finite, t, 0)), 1), -t
        )

    def crossing(self, stratum: int, alpha: Floats) -> Floats:
        if self.places[stratum] < 0:
            return np.full(alpha.shape, np.nan)
        gamma, basis = self._gamma(stratum), self.basis
        if basis.size == 2:
            return basis.from_t((alpha - gamma[0]) / gamma[1])
        grid = self._fine_grid
        t = np.interp(-alpha, -gamma @ basis.values(grid), grid)
        finite = np.isfinite(alpha)
        for _ in range(3):  # Newton's method; its first step is exact in the straight tails.
            miss = np.tensordot(gamma, basis.values(t), 1) - alpha
            t = t - np.where(finite, miss, 0.0) / np.tensordot(gamma, basis.slopes(t), 1)
        return basis.from_t(np.where(finite, t, -alpha))

    def jacobian(self, stratum: int, at: Floats) -> tuple[Ints, Floats]:
        t, place = self.basis.to_t(at), self.places[stratum]
        varies = np.isfinite(t) & (place >= 0)
        values = self.basis.values(np.where(varies, t, 0.0)) * varies
        values = np.moveaxis(values[:1] if self.basis.unit_scale else values, 0, -1)
        size = values.shape[-1]
        return np.broadcast_to(max(place, 0) * size + np.arange(size), values.shape), values
