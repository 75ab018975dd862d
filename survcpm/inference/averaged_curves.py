"""Curves averaged over the fitted rows, with the error of having sampled those rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.deferred import sparse
from survcpm.inference.curves import Curves, add_by_row, batches
from survcpm.inference.estimate import Estimate
from survcpm.inference.interpolation import Interpolation
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.inference.variance import ModelCovariance
from survcpm.likelihoods.axis import Axis, union
from survcpm.likelihoods.mixed_link import MixedLink


class _Share(NamedTuple):
    """What one stratum adds to an average at m values: its slope in α, and its weighted mean x."""

    stratum: int
    at: Floats
    slope: Floats
    x: Floats


@dataclass(frozen=True, eq=False)
class _Mixture:
    """One average: the nodes' curves, and each row as a combination of nodes (n × q)."""

    nodes: RegressionCurves | LimitCurves
    by_row: Any
    shares: Floats
    x_sums: Floats

    @classmethod
    def of(cls, rows: RegressionCurves | LimitCurves, shares: Floats) -> "_Mixture":
        nodes: RegressionCurves | LimitCurves
        if isinstance(rows, RegressionCurves) and (few := Interpolation.of(rows.eta, rows.strata)):
            nodes, by_row = rows.at_nodes(few), few.matrix()
        else:
            nodes, by_row = rows, sparse.eye_array(len(shares), format="csr")
        x = _finite_part(rows).x
        return cls(nodes, by_row, by_row.T @ shares, by_row.T @ (x * shares[:, None]))

    @cached_property
    def families(self) -> list[Ints]:
        return self.nodes.families()

    def at(self, values: Floats) -> tuple[list[_Share], Floats]:
        """Each stratum's share, and the nodes' S less the average: (q, m)."""
        link, found, spread = self.nodes.link, [], np.empty((len(self.shares), values.size))
        for family in self.families:
            own, places = _distinct(self.nodes, family, values)
            u = self.nodes.link_scale(family[:, None], own)
            densities, spread[family] = link.density(u), link.cdf(u)[:, places]
            slope = self.shares[family] @ densities
            x = densities.T @ self.x_sums[family] / np.where(slope == 0, 1.0, slope)[:, None]
            stratum = int(_finite_part(self.nodes).strata[family[0]])
            found.append(_Share(stratum, values, slope[places], x[places]))
        spread -= spread[:1].copy()
        spread -= self.shares @ spread
        return found, spread

    def pieces(self, count: int) -> Iterator[tuple[Ints, slice]]:
        """Nodes of one family, each time with as many of `count` values as fit a batch."""
        for family in self.families:
            for part in batches(count, 8 * len(family)):
                yield family, part


def _distinct(nodes: Curves, family: Ints, at: Floats) -> tuple[Floats, Ints | slice]:
    """A stratum falls at few of the average's steps: a value from each flat, and each's place."""
    axis = nodes.axis(family[0])
    if axis.smooth or at.size < 2 * len(axis.steps) + 32 or isinstance(nodes, LimitCurves):
        return at, slice(None)
    places = axis.passed(at[0])
    flats = np.full(len(axis.steps) + 1, -np.inf)
    flats[places] = at[0]
    return flats[None], places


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
        self._blocks: dict[tuple[int, int], Any] = {}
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
            own, places = _distinct(mixture.nodes, family, flat[:, part])
            values = tail(family[:, None], own)
            average[part] += (mixture.shares[family] @ values)[places]
            least[part] = np.minimum(least[part], values.min(axis=0)[places])
            most[part] = np.maximum(most[part], values.max(axis=0)[places])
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
        every, every_weight, _ = np.broadcast_arrays(at, weights, groups)
        gradient = np.zeros((len(every), self.n_parameters))
        on_nodes = gradient[:, self._starts[group] : self._starts[group + 1]]
        for family in mixture.families:
            at, weights = every, every_weight
            if len(every) == 1:
                at, flats = _distinct(mixture.nodes, family, every)
                if not isinstance(flats, slice):
                    weights = np.bincount(flats, every_weight[0], at.size).astype(float)[None]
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
        """A stratum's share of a value has the model's error of a row at a weighted mean of x.

        So a whole curve takes linear time, where a gradient for each value would not.
        """
        first, second = groups[0, 0], others[0, 0]
        one, other = self._mixtures[first], self._mixtures[second]
        # Under a sandwich, the intercepts of different strata covary in no simple way.
        simple = isinstance(self._estimate.curve_covariance, ModelCovariance)
        if isinstance(self.link, MixedLink) or not all(
            isinstance(m.nodes, RegressionCurves) and (simple or len(m.families) == 1)
            for m in (one, other)
        ):
            return super().covariance(groups, at, others, other_at)
        shape = np.broadcast_shapes(groups.shape, at.shape, others.shape, other_at.shape)
        s, t = (np.broadcast_to(v, shape).reshape(1, -1) for v in (at, other_at))
        moments, result = self._moments_between(first, second), np.empty(s.size)
        alone = others is groups and other_at is at
        for part in batches(s.size, 2 * sum(moments.shape)):
            shares, spread = found = one.at(s[:, part])
            other_shares, other_spread = found if alone else other.at(t[:, part])
            result[part] = np.einsum("qm,qm->m", spread, moments @ other_spread)
            result[part] += self._model_covariance(shares, other_shares)
        return result.reshape(shape)

    def _model_covariance(self, first: list[_Share], second: list[_Share]) -> Floats:
        baseline = _finite_part(self._mixtures[0].nodes).baseline
        covariance = self._estimate.curve_covariance
        if len(first) == len(second) == 1:
            (a,), (b,) = first, second
            m, rows = len(a.x), np.arange(len(a.x))[None, :]
            x, strata = np.vstack([a.x, b.x]), np.repeat([a.stratum, b.stratum], m)
            means = RegressionCurves(baseline, covariance, x, np.zeros(2 * m), strata)
            return a.slope * b.slope * means.link_covariance(rows, a.at, rows + m, b.at)[0]
        # At known slopes the strata's intercepts are independent; the slopes' error moves them all.
        block = covariance.information.block

        def split(shares: list[_Share]) -> tuple[dict[int, tuple[Ints, Floats]], Floats]:
            on_baseline, on_slopes = {}, np.zeros(shares[0].x.shape)
            for share in shares:
                on_slopes += share.slope[:, None] * share.x
                if block.size:
                    places, slopes = baseline.jacobian(share.stratum, share.at[0])
                    slopes = share.slope[:, None] * slopes
                    on_baseline[share.stratum] = places, slopes
                    on_slopes -= np.einsum("mr,mrp->mp", slopes, block.solved_border[places])
            return on_baseline, on_slopes

        left, on_slopes = found = split(first)
        right, other_on_slopes = found if second is first else split(second)
        total = np.einsum("mp,mp->m", on_slopes @ covariance.slopes, other_on_slopes)
        for stratum in sorted(left.keys() & right.keys()):
            (i, u), (j, v) = left[stratum], right[stratum]
            total += np.einsum(
                "mr,ms,mrs->m", u, v, block.inverse_entries(i[..., None], j[:, None])
            )
        return total

    @cached_property
    def _by_unit(self) -> Any:
        """Each row's share of an average, in the line of its independent row or cluster."""
        estimate, weights = self._estimate, self._weights
        every = np.arange(len(weights))
        clusters = estimate.clusters_of(estimate.solution.problem.rows)
        # A whole-number weight stands for that many rows; a sandwich squares the weight.
        copies = not estimate.robust and estimate.clusters is None
        copies |= getattr(estimate.solution.problem.family, "copies", False)
        sizes = (np.sqrt(weights) if copies else weights) / weights.sum()
        return sparse.csr_array((sizes, (every if clusters is None else clusters, every)))

    @cached_property
    def _share_moments(self) -> Any:
        """The second moments of all the nodes' shares."""
        shares = self._by_unit @ sparse.hstack([m.by_row for m in self._mixtures], format="csr")
        return shares.T @ shares

    def _moments_between(self, first: int, second: int) -> Any:
        """One block of those. A search reads the same again and again, and few of the others."""
        if (first, second) not in self._blocks:
            left, right = (self._by_unit @ self._mixtures[g].by_row for g in (first, second))
            self._blocks[first, second] = (left.T @ right).tocsr()
        return self._blocks[first, second]

    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        covariance = self._estimate.curve_covariance
        own = first[:, : covariance.size]
        model = covariance.between(own, own if second is first else second[:, : covariance.size])
        spread = self._share_moments @ second[:, covariance.size :].T
        return model + np.einsum("rq,qr->r", first[:, covariance.size :], spread)
