"""The curves that a regression predicts: S(y) = F(α(y) + η)."""

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves, add_by_row
from survcpm.inference.interpolation import Interpolation
from survcpm.inference.variance import Covariance
from survcpm.inference.wald import critical_value, root
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.protocol import Baseline
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.likelihoods.smooth_baseline import SmoothBaseline


class RegressionCurves(Curves):
    """One curve for each row of the standardised `x`, of shape (G, p), in its stratum."""

    # Whether, under a straight baseline, the variance on the link's scale is a quadratic in it.
    has_quadratic_variance = True

    def __init__(
        self, baseline: Baseline, covariance: Covariance, x: Floats, eta: Floats, strata: Ints
    ) -> None:
        self.baseline, self.parameter_covariance = baseline, covariance
        self.x, self.eta, self.strata = x, eta, strata
        self.n_groups, self.link = len(eta), baseline.link

    @property
    def n_parameters(self) -> int:
        return self.parameter_covariance.size

    def families(self) -> list[Ints]:
        return split_by(self.strata)

    def axis(self, group: int) -> Axis:
        return self.baseline.axis(self.strata[group])

    def counts(self, group: int) -> tuple[RiskTable, int] | None:
        table = self.baseline.table
        return None if table is None else (table, self.strata[group])

    def at_nodes(self, nodes: Interpolation) -> "RegressionCurves":
        """The curves at the nodes, where x is left as 0."""
        x = np.zeros((len(nodes.eta), self.x.shape[1]))
        return type(self)(self.baseline, self.parameter_covariance, x, nodes.eta, nodes.strata)

    def link_scale(self, groups: Ints, at: Floats) -> Floats:
        """α(at) + η"""
        return self.baseline.alpha(self.strata[groups[0, 0]], at) + self.eta[groups]

    def survival(self, groups: Ints, at: Floats) -> Floats:
        return self.link.cdf(self.link_scale(groups, at))

    def cdf(self, groups: Ints, at: Floats) -> Floats:
        return self.link.complement(self.link_scale(groups, at))

    def log_survival(self, groups: Ints, at: Floats) -> Floats:
        return self.link.log_cdf(self.link_scale(groups, at))

    def crossing(self, groups: Ints, level: Floats) -> Floats:
        alpha = self.link.quantile(level, 1.0 - level) - self.eta[groups]
        return self.baseline.crossing(self.strata[groups[0, 0]], alpha)

    def band_crossings(self, groups: Ints, level: Floats, alpha: float) -> tuple[Floats, Floats]:
        """For a straight baseline, the roots of a quadratic, as in Fieller (1954)."""
        baseline, stratum = self.baseline, self.strata[groups[0, 0]]
        if not (
            isinstance(baseline, SmoothBaseline)
            and self.has_quadratic_variance
            and baseline.basis.size == 2
            and baseline.places[stratum] >= 0
            and level.all()
        ):
            return super().band_crossings(groups, level, alpha)
        at = baseline.basis.from_t(np.array([[-1.0, 0.0, 1.0]]))
        variances = critical_value(alpha) ** 2 * self.link_covariance(groups, at, groups, at)
        before, constant, after = variances.T[..., None]
        linear, square = (after - before) / 4, (after + before) / 2 - constant
        height, fall = baseline.gamma[baseline.places[stratum]]
        excess = fall * fall - square
        if not (excess > 1e-3 * fall * fall).all():  # The band does not fall all the way.
            return super().band_crossings(groups, level, alpha)
        t = (self.link.quantile(level, 1.0 - level) - self.eta[groups] - height) / fall
        tilt = linear + square * t
        reach = root(tilt * tilt + excess * (constant + t * (linear + tilt)))
        lower, upper = baseline.basis.from_t(t + np.array([tilt - reach, tilt + reach]) / excess)
        return lower, upper

    def link_covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        """As `covariance`, on the link's scale. It means nothing where α is infinite."""
        covariance, alone = self.parameter_covariance, others is groups and other_at is at
        x = self.x[groups]
        other_x = x if others is groups else self.x[others]
        result = np.einsum("...p,...p", _times(x, covariance.slopes), other_x)
        if not covariance.n_baseline:
            return result
        i, a = self.baseline.jacobian(self.strata[groups[0, 0]], at)
        j, b = (i, a) if alone else self.baseline.jacobian(self.strata[others[0, 0]], other_at)
        if isinstance(self.baseline, SmoothBaseline):  # Every value has the same parameters.
            i, j = i[:1, :1], j[:1, :1]
        pairs = covariance.baseline_pairs(i[..., :, None], j[..., None, :])
        if pairs.shape[:-2] == (1, 1):
            result = result + np.einsum("...r,...r", _times(a, pairs[0, 0]), b)
        else:
            result = result + np.einsum("...r,...s,...rs", a, b, pairs)
        cross = _with_slopes(covariance, i, a, other_x)
        return result + cross + (cross if alone else _with_slopes(covariance, j, b, x))

    def covariance(self, groups: Ints, at: Floats, others: Ints, other_at: Floats) -> Floats:
        densities = self.link.density(self.link_scale(groups, at))
        alone = others is groups and other_at is at
        densities = densities * (
            densities if alone else self.link.density(self.link_scale(others, other_at))
        )
        return densities * self.link_covariance(groups, at, others, other_at)

    def band(self, groups: Ints, at: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        u, se = self.link_scale(groups, at), root(self.link_covariance(groups, at, groups, at))
        margin = critical_value(alpha) * se
        return self.link.density(u) * se, self.link.cdf(u - margin), self.link.cdf(u + margin)

    def gradient(self, groups: Ints, at: Floats, weights: Floats) -> Floats:
        amounts = weights * self.link.density(self.link_scale(groups, at))
        gradient = np.zeros((len(amounts), self.n_parameters))
        if k := self.parameter_covariance.n_baseline:
            places, slopes = self.baseline.jacobian(self.strata[groups[0, 0]], at)
            gradient[:, :k] = add_by_row(places, amounts[..., None] * slopes, k)
        gradient[:, k:] = amounts.sum(axis=1, keepdims=True) * self.x[groups[:, 0]]
        return gradient

    def gradient_covariance(self, first: Floats, second: Floats) -> Floats:
        return self.parameter_covariance.between(first, second)


class CellCurves(RegressionCurves):
    """The curve of each stratum of a fit with no slopes. Its table lists cells and masses."""

    by_group = True

    def __init__(self, baseline: Baseline, covariance: Covariance, n_strata: int) -> None:
        x, eta = np.empty((n_strata, 0)), np.zeros(n_strata)
        super().__init__(baseline, covariance, x, eta, np.arange(n_strata))


def _times(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix as one product. NumPy would make a small one for each group."""
    flat = vectors.reshape(vectors.shape[0] * vectors.shape[1], len(matrix))
    return flat.dot(matrix).reshape(vectors.shape)


def _with_slopes(covariance: Covariance, places: Ints, slopes: Floats, x: Floats) -> Floats:
    """Cov(α, x·β), for α with these derivatives."""
    if len(places) > 1 or x.shape[1] > 1:
        return np.einsum("...r,...rp,...p", slopes, covariance.with_slopes(places), x)
    products = covariance.with_combinations(places[0], x[:, 0])
    return np.einsum("...r,...r", products, slopes)


def split_by(codes: Ints) -> list[Ints]:
    """The positions of each distinct code."""
    if (codes == codes[0]).all():
        return [np.arange(len(codes))]
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
