"""Curves averaged over the fitted rows, with the error of having sampled those rows.

A row's curve is a smooth function of its linear predictor, so many rows are replaced by a few
interpolation nodes. An average over n rows at k values then costs n + k, not n × k.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves, add_by_row, batches
from survcpm.inference.estimate import Estimate
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.likelihoods.axis import Axis, union
from survcpm.likelihoods.mixed_link import MixedLink

# Chebyshev's nodes on each unit of the linear predictor. Every link is then met to about 1e-10.
_ORDER = 16
_ANGLES = np.pi * (np.arange(_ORDER) + 0.5) / _ORDER
_NODES = (1 + np.cos(_ANGLES)) / 2
_TO_NODES = np.cos(np.outer(np.arange(_ORDER), _ANGLES)) * (2 / _ORDER)
_TO_NODES[0] /= 2


@dataclass(frozen=True, eq=False)
class _Mixture:
    """One average: the nodes' curves, and each row as a combination of nodes (n × q)."""

    nodes: RegressionCurves | LimitCurves
    by_row: Any
    shares: Floats
    x_sums: Floats

    @classmethod
    def of(cls, rows: RegressionCurves | LimitCurves, shares: Floats) -> "_Mixture":
        nodes, n = rows, len(shares)
        by_row: Any = sparse.eye_array(n, format="csr")
        if isinstance(rows, RegressionCurves) and n > 4 * _ORDER:
            floors = np.floor(rows.eta)
            width = np.ptp(floors) + 1
            keys = rows.strata * width + (floors - floors.min())
            panels, panel = np.unique(keys, return_inverse=True)
            if 2 * _ORDER * len(panels) < n:
                strata, starts = np.divmod(panels, width)
                nodes = RegressionCurves(
                    rows.baseline,
                    rows.parameter_covariance,
                    np.zeros((_ORDER * len(panels), rows.x.shape[1])),
                    (floors.min() + starts[:, None] + _NODES).ravel(),
                    strata.astype(np.intp).repeat(_ORDER),
                )
                polynomials = np.polynomial.chebyshev.chebvander(
                    2 * (rows.eta - floors) - 1, _ORDER - 1
                )
                places = panel[:, None] * _ORDER + np.arange(_ORDER)
                by_row = sparse.csr_array(
                    ((polynomials @ _TO_NODES).ravel(), places.ravel(), _ORDER * np.arange(n + 1))
                )
        x = _finite_part(rows).x
        return cls(nodes, by_row, by_row.T @ shares, by_row.T @ (x * shares[:, None]))

    @cached_property
    def families(self) -> list[Ints]:
        return self.nodes.families()

    def at(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """For one family: the average's slope in α, the density-weighted x, and the nodes' S.

        The last is measured from the average.
        """
        u = self.nodes.link_scale(self.families[0][:, None], values)
        densities, spread = self.nodes.link.density(u), self.nodes.link.cdf(u)
        on_alpha = self.shares @ densities
        x = densities.T @ self.x_sums / np.where(on_alpha == 0, 1.0, on_alpha)[:, None]
        spread -= spread[:1].copy()
        return on_alpha, x, spread - self.shares @ spread

    def pieces(self, count: int) -> Iterator[tuple[Ints, slice]]:
        """Nodes of one family, each time with as many of `count` values as fit a batch."""
        for family in self.families:
            for part in batches(count, 8 * len(family)):
                yield family, part


def _finite_part(curves: RegressionCurves | LimitCurves) -> RegressionCurves:
    return curves if isinstance(curves, RegressionCurves) else curves.finite


class AveragedCurves(Curves):
    """One curve for each of `settings`: the fitted rows' curves, in their sorted order.

    The parameters are the model's, and then the nodes' shares of each average. The two are
    independent when the model is right, and are taken to be so with sandwich errors too.

    With `shares`, the settings hold a resample's rows. Its curves are light, and have no errors.
    """

    def __init__(
        self,
        estimate: Estimate,
        settings: Iterator[RegressionCurves | LimitCurves],
        shares: Floats | None = None,
    ):
        rows = estimate.solution.problem.rows
        self._estimate = estimate
        self._weights = np.broadcast_to(1.0, rows.n_rows) if rows.weights is None else rows.weights
        self._mixtures = []
        for curves in settings:
            if shares is None:
                self._mixtures.append(_Mixture.of(curves, self._weights / rows.total_weight))
            else:
                self._mixtures.append(replace(_Mixture.of(curves, shares), by_row=None))
            self.link, self.no_delta_method = curves.link, curves.no_delta_method
        self.n_groups = len(self._mixtures)
        sizes = [estimate.curve_covariance.size, *(len(m.shares) for m in self._mixtures)]
        self._starts = np.cumsum(sizes).tolist()

    @property
    def n_parameters(self) -> int:
        return self._starts[-1]

    @cached_property
    def _axes(self) -> list[Axis]:
        return [union([m.nodes.axis(family[0]) for family in m.families]) for m in self._mixtures]

    def axis(self, group: int) -> Axis:
        return self._axes[group]

    def _average(self, groups: Ints, at: Floats, upper_tail: bool) -> Floats:
        mixture, flat = self._mixtures[groups[0, 0]], at.reshape(1, -1)
        tail = mixture.nodes.survival if upper_tail else mixture.nodes.cdf
        average, least, most = np.zeros(flat.size), np.ones(flat.size), np.zeros(flat.size)
        for family, part in mixture.pieces(flat.size):
            values = tail(family[:, None], flat[:, part])
            average[part] += mixture.shares[family] @ values
            least[part] = np.minimum(least[part], values.min(axis=0))
            most[part] = np.maximum(most[part], values.max(axis=0))
        clipped = np.clip(average, least, most).reshape(at.shape)
        return np.broadcast_to(clipped, np.broadcast_shapes(groups.shape, at.shape))

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return self._average(groups, at, True)

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return self._average(groups, at, False)

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        group = groups[0, 0]
        mixture, covariance = self._mixtures[group], self._estimate.curve_covariance
        finite, k = _finite_part(mixture.nodes), covariance.n_baseline
        at, weights, _ = np.broadcast_arrays(at, weights, groups)
        gradient = np.zeros((len(at), self.n_parameters))
        on_nodes = gradient[:, self._starts[group] : self._starts[group + 1]]
        for family in mixture.families:
            on_alpha = np.empty(at.shape)
            for part in batches(at.shape[1], 8 * len(family) * len(at)):
                u = mixture.nodes.link_scale(family[:, None], at[:, part].reshape(1, -1))
                u = u.reshape(len(family), len(at), -1)
                densities = self.link.density(u) * weights[:, part]
                on_alpha[:, part] = np.tensordot(mixture.shares[family], densities, 1)
                gradient[:, k : covariance.size] += densities.sum(axis=2).T @ mixture.x_sums[family]
                if isinstance(self.link, MixedLink):
                    by_sd = (self.link.by_sd(u) * weights[:, part]).sum(axis=2)
                    gradient[:, k - 1] += mixture.shares[family] @ by_sd
                on_nodes[:, family] += np.einsum("qrm,rm->rq", self.link.cdf(u), weights[:, part])
            if k:
                places, slopes = finite.baseline.jacobian(finite.strata[family[0]], at)
                gradient[:, :k] += add_by_row(places, on_alpha[..., None] * slopes, k)
        on_nodes -= on_nodes[:, :1].copy()  # Where all curves agree, this leaves exactly 0.
        on_nodes -= (on_nodes @ mixture.shares)[:, None]
        return gradient

    def covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        """In one stratum, a value has the model's error of a row at a weighted mean of x.

        So a whole curve takes linear time, where a gradient for each value would not.
        """
        first, second = groups[0, 0], others[0, 0]
        one, other = self._mixtures[first], self._mixtures[second]
        if isinstance(self.link, MixedLink) or not all(
            isinstance(m.nodes, RegressionCurves) and len(m.families) == 1 for m in (one, other)
        ):
            return super().covariance(groups, at, others, other_at)
        shape = np.broadcast_shapes(groups.shape, at.shape, others.shape, other_at.shape)
        s, t = (np.broadcast_to(v, shape).reshape(1, -1) for v in (at, other_at))
        own, theirs = (
            slice(self._starts[g] - self._starts[0], self._starts[g + 1] - self._starts[0])
            for g in (first, second)
        )
        moments, result = self._share_moments.tocsr()[own, theirs], np.empty(s.size)
        baseline, covariance = _finite_part(one.nodes).baseline, self._estimate.curve_covariance
        strata = [_finite_part(m.nodes).strata[0] for m in (one, other)]
        for part in batches(s.size, 4 * sum(moments.shape)):
            (a, x, spread), (b, z, other_spread) = one.at(s[:, part]), other.at(t[:, part])
            m, rows = len(a), np.arange(len(a))[None, :]
            means = RegressionCurves(
                baseline, covariance, np.vstack([x, z]), np.zeros(2 * m), np.repeat(strata, m)
            )
            model = a * b * means.link_covariance(rows, s[:, part], rows + m, t[:, part])[0]
            result[part] = model + np.einsum("qm,qm->m", spread, moments @ other_spread)
        return result.reshape(shape)

    @cached_property
    def _share_moments(self) -> Any:
        """The second moments of the nodes' shares, over independent rows or clusters."""
        estimate, weights = self._estimate, self._weights
        order = estimate.solution.problem.rows.timeline.order
        units = np.arange(len(order)) if estimate.clusters is None else estimate.clusters[order]
        # A whole-number weight stands for that many rows; a sandwich squares the weight.
        copies = not estimate.robust and estimate.clusters is None
        copies |= getattr(estimate.solution.problem.family, "copies", False)
        sizes = (np.sqrt(weights) if copies else weights) / weights.sum()
        by_unit = sparse.csr_array((sizes, (units, np.arange(len(order)))))
        shares = by_unit @ sparse.hstack([m.by_row for m in self._mixtures], format="csr")
        return shares.T @ shares

    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        covariance = self._estimate.curve_covariance
        own = first[:, : covariance.size]
        model = covariance.between(own, own if second is first else second[:, : covariance.size])
        spread = self._share_moments @ second[:, covariance.size :].T
        return model + np.einsum("rq,qr->r", first[:, covariance.size :], spread)
