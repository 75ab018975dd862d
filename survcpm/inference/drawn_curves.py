"""Curves with one version for each posterior draw, so that any readout can be taken of each.

Among G groups and D draws, the curve of group g in draw d is number d × G + g. The next D × G
are the same curves with the mass of each interval at its lower end, not its upper.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference.curves import Curves, batches
from survcpm.inference.regression_curves import split_by
from survcpm.inference.sampling import MAX_NUMBERS, Draws
from survcpm.inputs.timeline import TIE_TOLERANCE
from survcpm.likelihoods.axis import Axis, union
from survcpm.likelihoods.risk_table import RiskTable


@dataclass(frozen=True, eq=False)
class Settings:
    """Standardised rows: `x` is (G, p)."""

    x: Floats
    offset: Floats
    strata: Ints


class DrawnCurves(Curves):
    """Their limits come from the spread of the draws, so they have no gradients."""

    def __init__(self, draws: Draws, n_groups: int) -> None:
        self.draws, self.n_groups, self.n_draws = draws, n_groups, len(draws)
        self.link, self.no_delta_method = draws.density.link, None

    @property
    def n_parameters(self) -> int:
        return self.draws.slopes.shape[1]

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> NoReturn:
        raise TypeError("A posterior's curves have draws, not gradients.")

    def gradient_covariance(self, first: Floats, second: Floats) -> NoReturn:
        raise TypeError("A posterior's curves have draws, not gradients.")

    @cached_property
    def _stratum_axes(self) -> list[list[Axis]]:
        axes = self.draws.density.axes
        return [axes, [_early(axis) for axis in axes]]

    def _split(self, curves: Ints | int) -> tuple[int, Ints, Ints]:
        """Whether these curves have their mass early, and the draw and group of each."""
        version, group = np.divmod(curves, self.n_groups)
        early, draw = np.divmod(version, self.n_draws)
        return int(early.flat[0]), draw, group

    def _alpha(self, early: int, stratum: int, draw: Ints, at: Floats) -> Floats:
        first, stop = self.draws.density.starts[stratum : stratum + 2]
        cut = first - 1 + self._stratum_axes[early][stratum].passed(at)
        inside = self.draws.intercepts[draw, np.clip(cut, 0, max(stop - 1, 0))]
        return np.where(cut < first, np.inf, np.where(cut < stop, inside, -np.inf))


class DrawnPredictions(DrawnCurves):
    """One group for each row. `tables` holds each stratum's counts, where there are any."""

    def __init__(
        self, draws: Draws, rows: Settings, tables: list[tuple[RiskTable, int] | None]
    ) -> None:
        super().__init__(draws, len(rows.x))
        self._rows, self._tables = rows, tables

    def families(self) -> list[Ints]:
        return split_by(self._rows.strata)

    def axis(self, group: int) -> Axis:
        early, _, row = self._split(group)
        return self._stratum_axes[early][self._rows.strata[row]]

    def counts(self, group: int) -> tuple[RiskTable, int] | None:
        return self._tables[self._rows.strata[group]]

    def _link_scale(self, groups: Ints, at: Floats) -> Floats:
        rows, (early, draw, row) = self._rows, self._split(groups)
        eta = np.einsum("...p,...p", rows.x[row], self.draws.slopes[draw]) + rows.offset[row]
        return self._alpha(early, rows.strata[row[0, 0]], draw, at) + eta

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return self.link.cdf(self._link_scale(groups, at))

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return self.link.complement(self._link_scale(groups, at))

    def log_survival(self, groups: Ints, at: Floats) -> Floats:
        return self.link.log_cdf(self._link_scale(groups, at))


class DrawnAverages(DrawnCurves):
    """One group for each of `settings`, which all hold the same distinct rows with `weights`.

    Each draw weighs the rows anew, by Rubin's (1981) Bayesian bootstrap, and alike in all groups.
    """

    def __init__(self, draws: Draws, settings: Iterable[Settings], weights: Floats) -> None:
        self._parts = [_mixture(draws, rows, weights) for rows in settings]
        super().__init__(draws, len(self._parts))

    @cached_property
    def _axes(self) -> list[list[Axis]]:
        return [
            [union([axes[stratum] for stratum, *_ in parts]) for parts in self._parts]
            for axes in self._stratum_axes
        ]

    def axis(self, group: int) -> Axis:
        early, _, own = self._split(group)
        return self._axes[early][int(own)]

    def _average(self, groups: Ints, at: Floats, upper_tail: bool) -> Floats:
        early, draw, group = self._split(groups)
        tail = self.link.cdf if upper_tail else self.link.complement
        average = np.zeros(np.broadcast_shapes(groups.shape, at.shape))
        least, most = np.ones(average.shape), np.zeros(average.shape)
        for stratum, nodes, shares in self._parts[group[0, 0]]:
            alpha = self._alpha(early, stratum, draw, at)
            for node, share in zip(nodes, shares, strict=True):
                values = tail(alpha + node[draw])
                average += share[draw] * values
                np.minimum(least, values, out=least)
                np.maximum(most, values, out=most)
        return np.clip(average, least, most)

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return self._average(groups, at, True)

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return self._average(groups, at, False)


def _early(axis: Axis) -> Axis:
    if axis.lows is None or axis.highs is not None:
        return axis
    lows = np.where(np.isneginf(axis.lows), np.where(axis.steps > 0, 0.0, axis.steps), axis.lows)
    just_over = lows + np.maximum(2 * TIE_TOLERANCE * np.abs(lows), 1e-300)
    return replace(axis, steps=np.minimum(just_over, axis.steps))


def _mixture(draws: Draws, rows: Settings, weights: Floats) -> list[tuple[int, Floats, Floats]]:
    """For each stratum, linear predictors and their shares of the average, as (q, draws) each.

    A curve is a smooth function of its linear predictor, so a few of Chebyshev's nodes across
    their range stand for any number of rows.
    """
    families, n_draws = split_by(rows.strata), len(draws)
    parts = batches(n_draws, 8 * len(weights))

    def predictors(part: slice) -> Floats:
        return draws.slopes[part] @ rows.x.T + rows.offset

    lows, highs = np.empty((2, len(families), n_draws))
    for part in parts:
        eta = predictors(part)
        for place, family in enumerate(families):
            own = eta[:, family]
            lows[place, part], highs[place, part] = own.min(axis=1), own.max(axis=1)
    middles, radii = (lows + highs) / 2, np.maximum((highs - lows) / 2, 1e-9)
    orders = [min(len(f), 8 + int(10 * r.max())) for f, r in zip(families, radii, strict=True)]
    if sum(orders) * n_draws > MAX_NUMBERS:
        raise DataError(
            "The rows' linear predictors spread too widely to average them in every draw. Use "
            "predict() at chosen rows, fewer draws, or a prior with a smaller scale."
        )
    nodes = [np.empty((order, n_draws)) for order in orders]
    shares = [np.empty((order, n_draws)) for order in orders]
    rng = np.random.default_rng([draws.seed, 1])
    for part in parts:
        eta = predictors(part)
        drawn = rng.standard_gamma(weights, eta.shape) + 1e-300
        drawn /= drawn.sum(axis=1, keepdims=True)
        for place, (family, order) in enumerate(zip(families, orders, strict=True)):
            if order == len(family):
                nodes[place][:, part], shares[place][:, part] = eta[:, family].T, drawn[:, family].T
                continue
            middle, radius = middles[place, part], radii[place, part]
            scaled = (eta[:, family] - middle[:, None]) / radius[:, None]
            points, shares[place][:, part] = _chebyshev_rule(scaled, drawn[:, family], order)
            nodes[place][:, part] = middle + radius * points[:, None]
    strata = [int(rows.strata[family[0]]) for family in families]
    return list(zip(strata, nodes, shares, strict=True))


def _chebyshev_rule(points: Floats, weights: Floats, order: int) -> tuple[Floats, Floats]:
    """Nodes, and shares of them that have the moments of each row of weighted points in ±1."""
    moments = np.empty((order, len(points)))
    term, following, twice = weights, weights * points, 2 * points
    for degree in range(order):
        moments[degree] = term.sum(axis=1)
        term, following = following, twice * following - term
    moments[0] /= 2
    angles = np.pi * (np.arange(order) + 0.5) / order
    return np.cos(angles), np.cos(np.outer(angles, np.arange(order))) @ moments * (2 / order)
