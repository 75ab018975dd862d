"""The means of many curves and their errors, in time that grows as curves plus steps."""

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.curves import Curves, batches
from survcpm.inference.interpolation import Interpolation
from survcpm.inference.means import RestrictedMean
from survcpm.inference.product_limit import ProductLimit
from survcpm.inference.reading import read_groups
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.likelihoods.axis import Axis

# With fewer, summing each row's own curve is as quick.
_MANY_STEPS = 64
_FEW_GROUPS = 4


class _KnownMeans(RestrictedMean):
    """It holds each group's estimates and variances, but no covariance of two groups."""

    def __init__(self, mean: RestrictedMean, estimates: Floats, variances: Floats) -> None:
        super().__init__(mean.at, mean.origin, mean.extend)
        self._estimates, self._variances = estimates, variances

    def cost(self, curves: Curves, axis: Axis) -> int:
        return super().cost(curves, axis) if axis.rough else 8 * len(self.at)

    def estimate(self, curves: Curves, groups: Ints) -> Floats:
        return self._estimates[groups[:, 0]]

    def covariance(self, curves: Curves, groups: Ints, others: Ints) -> Floats:
        assert others is groups
        return self._variances[groups[:, 0]]


@np.errstate(all="ignore")
def known_means(mean: RestrictedMean, curves: Curves, errors: bool) -> RestrictedMean | None:
    """None where finding them all at once would be no quicker, or not exact."""
    if isinstance(curves, ProductLimit) and errors and curves.n_groups > _FEW_GROUPS:
        return _of_groups(mean, curves)
    if isinstance(curves, RegressionCurves) and len(mean.at):
        return _interpolated(mean, curves, errors)
    return None


def _of_groups(mean: RestrictedMean, curves: ProductLimit) -> RestrictedMean:
    """The groups' gradients do not overlap, so one array holds them all."""
    estimates, variances = np.empty((2, curves.n_groups, len(mean.at)))
    for column, tau in enumerate(mean.at):
        gradient = np.zeros(curves.n_parameters)
        for group in np.arange(curves.n_groups)[:, None, None]:
            _, steps, widths = mean.rule(curves, group, tau)
            gradient[curves.table.timeline.reached(group, steps)] = widths
        variances[:, column] = curves.covariance_by_group(gradient, gradient)
    for family in curves.families():
        estimates[family] = mean.estimate(curves, family[:, None])
    return _KnownMeans(mean, estimates, variances)


def _interpolated(
    mean: RestrictedMean, curves: RegressionCurves, errors: bool
) -> RestrictedMean | None:
    """Many predicted rows' means, from those of a few."""
    if not (axis := curves.axis(0)).smooth and len(axis.steps) < _MANY_STEPS:
        return None
    if (few := Interpolation.of(curves.eta, curves.strata)) is None:
        return None
    nodes, values = curves.at_nodes(few), np.empty((len(few.eta), len(mean.at)))
    for family in nodes.families():
        values[family] = read_groups(nodes, mean, family, None)[0]
    if not few.follows(values):
        return None
    variances = [_variances(mean, j, curves, few) for j in range(len(mean.at) * errors)]
    return _KnownMeans(mean, few.to_rows(values), np.transpose(variances))


def _variances(
    mean: RestrictedMean, column: int, curves: RegressionCurves, few: Interpolation
) -> Floats:
    """A row's gradient is (g, d x), where g and d depend on its predictor alone."""
    covariance, nodes, x = curves.parameter_covariance, curves.at_nodes(few), curves.x
    k, p = covariance.n_baseline, x.shape[1]
    nodes.x[:] = 1.0  # So that each slope's entry of the gradient is d.
    with_slopes = covariance.with_slopes(np.arange(k)) if k and p else np.zeros((k, p))
    parts = np.zeros((nodes.n_groups, 2 + p))  # Var g, then d, then Cov(g, slopes).
    for family in nodes.families():
        for part in batches(len(family), mean.cost(nodes, nodes.axis(family[0]))):
            own = family[part]
            gradient = mean.gradient(nodes, own[:, None], column)
            parts[own, 1] = gradient[:, -1] if p else 0.0
            gradient[:, k:] = 0.0
            parts[own, 0] = covariance.between(gradient, gradient)
            parts[own, 2:] = gradient[:, :k] @ with_slopes
    found = few.to_rows(parts)
    through_slopes = 2 * found[:, 2:] + found[:, 1:2] * (x @ covariance.slopes)
    return found[:, 0] + found[:, 1] * np.einsum("np,np->n", through_slopes, x)
