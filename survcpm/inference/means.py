"""The mean and the restricted mean: areas under a curve."""

from dataclasses import replace
from functools import cache

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.deferred import special
from survcpm.errors import DataError
from survcpm.inference.curves import Curves
from survcpm.inference.reading import GradientReadout, Interval, Readout
from survcpm.inference.wald import wald_p
from survcpm.likelihoods.axis import Axis

# A smooth curve is integrated between its quantiles at these levels of S, by Gauss's rule.
_LEVELS = 1 / (1 + np.exp(np.arange(-32.0, 33.0, 2.0)[None, :]))


@cache
def _gauss_rules() -> tuple[Floats, Floats, Floats, Floats]:
    """The nodes and weights on (0, 1), and those for a tail."""
    return (*special.roots_sh_legendre(10), *special.roots_laguerre(4))


class RestrictedMean(GradientReadout):
    """E min(Y, tau) for each tau in `at`; an infinite tau gives the mean.

    Mass under `origin` counts as lying at it: a survival time's area starts at 0.

    An area is a smooth functional, so its error is normal even where the curve's is not (Geskus
    and Groeneboom, 1999). For such a curve the limits span two readings of it: with each cell's
    mass at its upper end, as in the estimate, and at its lower end.
    """

    rough_factor = 1.0

    def __init__(self, at: Floats, origin: float = -np.inf, extend: bool = False) -> None:
        self.at, self.origin, self.extend = at, origin, extend

    def cost(self, curves: Curves, axis: Axis) -> int:
        return 4 * (600 if axis.smooth else len(axis.steps)) + curves.n_parameters

    def for_all(self, curves: Curves, *, errors: bool) -> Readout:
        from survcpm.inference.many_means import known_means

        return known_means(self, curves, errors) or self

    def rule(self, curves: Curves, groups: Ints, tau: float) -> tuple[Floats, Floats, Floats]:
        """(base, nodes, weights), where the area is base + the sum of weights * S(nodes)."""
        axis = curves.axis(groups[0, 0])
        refuse_undetermined(curves, groups, tau, self.extend)
        if axis.smooth:
            return _smooth_rule(curves, groups, max(axis.start, self.origin), tau)
        edges = np.append(axis.steps[: np.searchsorted(axis.steps, tau)], tau)
        edges = edges[np.isfinite(edges)]
        if not len(edges) or axis.is_empty:
            return np.full((1, 1), np.nan), np.zeros((1, 0)), np.zeros((1, 0))
        return edges[None, :1], edges[None, :-1], np.diff(edges)[None, :]

    def estimate(self, curves: Curves, groups: Ints) -> Floats:
        result = np.empty((len(groups), len(self.at)))
        for column, tau in enumerate(self.at):
            base, nodes, weights = self.rule(curves, groups, tau)
            area = (weights * curves.survival(groups, nodes)).sum(axis=1)
            result[:, column] = base[:, 0] + area
        return result

    def gradient(self, curves: Curves, groups: Ints, column: int) -> Floats:
        _, nodes, weights = self.rule(curves, groups, self.at[column])
        return curves.gradient(groups, nodes, weights)

    def interval(self, curves: Curves, groups: Ints, estimate: Floats, alpha: float) -> Interval:
        """Wald's limits, as R's and SAS's, cut at the values that the mean can take."""
        _, se, lower, upper = super().interval(curves, groups, estimate, alpha)
        axis = curves.axis(groups[0, 0])
        least, most, slack = max(axis.start, self.origin), self.at, self._slack(curves, groups)
        if not axis.smooth and len(axis.steps):
            if self.origin == -np.inf:
                least = _origin(axis) if axis.rough and axis.lows is not None else axis.steps[0]
            ended = curves.survival(groups, axis.steps[None, -1:]) == 0
            most = np.minimum(most, np.where(ended, axis.steps[-1], np.inf))
        return Interval(
            estimate,
            se,
            np.maximum(lower - slack, np.minimum(least, estimate - slack)),
            np.minimum(upper, np.maximum(most, estimate)),
        )

    def against(
        self, curves: Curves, groups: Ints, reference: Ints, ratio: bool, alpha: float
    ) -> tuple[Interval, Floats]:
        found, p = super().against(curves, groups, reference, ratio, alpha)
        if not curves.no_delta_method:
            return found, p
        own, base = (self.estimate(curves, g) - self._slack(curves, g) for g in (groups, reference))
        value, se, lower, upper = found
        if ratio:
            ends = np.log([value, own / base])
            se, limits = se / value, np.log([lower, upper])
        else:
            ends, limits = np.array([value, own - base]), np.array([lower, upper])
        least, most = ends.min(axis=0), ends.max(axis=0)
        limits = limits + np.array([least, most]) - ends[0]
        lower, upper = np.exp(limits) if ratio else limits
        return found._replace(lower=lower, upper=upper), wald_p(np.clip(0.0, least, most), se)

    def _slack(self, curves: Curves, groups: Ints) -> Floats:
        """How much less a rough curve's area is when each cell's mass lies at its lower end."""
        axis, slack = curves.axis(groups[0, 0]), np.zeros((len(groups), len(self.at)))
        if not axis.rough or axis.lows is None or not len(axis.steps):
            return slack
        lows = np.maximum(axis.lows, _origin(axis))
        masses = np.diff(curves.cdf(groups, axis.steps[None, :]), prepend=0.0)
        for column, tau in enumerate(self.at):
            widths = np.minimum(axis.steps, tau) - np.minimum(lows, tau)
            slack[:, column] = masses[:, widths > 0] @ widths[widths > 0]
        return slack


def _origin(axis: Axis) -> float:
    """Where the lowest cell begins at the earliest. Values that are all positive are times."""
    assert axis.lows is not None
    open_time = axis.lows[0] == -np.inf and axis.steps[0] >= 0
    return max(axis.start, 0.0 if open_time else axis.lows[0])


def refuse_undetermined(
    curves: Curves, groups: Ints, tau: float = np.inf, extend: bool = False
) -> None:
    """Refuse an average over the values up to `tau` when some of them are not known."""
    axis = curves.axis(groups[0, 0])
    if axis.is_empty:  # Its average is NaN, which need not cost the other groups theirs.
        return
    _refuse_hidden(axis, tau)
    if axis.is_past_end(np.array(tau)) and not (extend and tau < np.inf):
        raise DataError(_beyond_end(axis, tau))
    if tau == np.inf and not axis.smooth and len(axis.steps):
        # exp(-H) does not fall to 0 at the last event, nor does one minus an incidence.
        left = curves.survival(groups, axis.steps[None, -1:])
        if (left > 1e-12).any():
            raise DataError(_beyond_end(replace(axis, end=axis.steps[-1]), tau))


def _refuse_hidden(axis: Axis, tau: float) -> None:
    if axis.lows is None:
        return
    highs = axis.steps if axis.highs is None else axis.highs
    if axis.highs is None:
        hidden = np.isneginf(axis.lows) & (tau == np.inf)
    else:
        hidden = axis.lows < np.minimum(highs, tau)
    if hidden.any():
        raise DataError(
            f"Some of the distribution lies under the limit {highs[hidden][0]:g}, and the data do "
            "not say where, so they do not determine this. Use median(), quantile() or "
            "exceedance(), or fit a parametric baseline."
        )


def _beyond_end(axis: Axis, tau: float) -> str:
    if axis.gaps is not None:
        return (
            f"The risk set empties at {axis.end:g}, so the data do not determine the curve past "
            f"it. Use rmst(tau) with tau under {axis.end:g}, or given={axis.gaps[-1, 1]:.10g}."
        )
    if tau < np.inf:
        return (
            f"tau={tau:g} is past {axis.end:g}, the last time in a group whose last time is "
            f"censored. Choose tau <= {axis.end:g}, or pass extend=True to hold the curve level."
        )
    return (
        f"Some of the distribution lies beyond {axis.end:g}, the last value seen, so the data do "
        f"not determine this. Use rmst(tau) with tau <= {axis.end:g}, or median()."
    )


def _smooth_rule(
    curves: Curves, groups: Ints, start: float, tau: float
) -> tuple[Floats, Floats, Floats]:
    if curves.centre is None:
        edges = curves.crossing(groups, _LEVELS)
    else:  # The estimate's panels serve for all its draws, whose own would each need a search.
        own, places = np.unique(groups[:, 0] % curves.n_groups, return_inverse=True)
        edges = curves.centre.crossing(own[:, None], _LEVELS)[places]
    edges = np.clip(np.where(np.isnan(edges), np.inf, edges), start, min(tau, 1e290))
    logarithmic = start >= 0 and tau > 0
    if logarithmic and tau < np.inf:
        # Under a heavy tail, quantiles alone would leave panels that span many orders of size.
        ladder = np.maximum(tau * np.exp(-2.0 * np.arange(18)), start)
        edges = np.sort(np.hstack([edges, np.broadcast_to(ladder, (len(edges), len(ladder)))]))
    if logarithmic:
        edges = np.maximum(edges, 1e-290)
    scaled = np.log(edges) if logarithmic else edges
    widths = np.diff(scaled)[..., None]
    unit_nodes, unit_weights, tail_nodes, tail_masses = _gauss_rules()
    nodes = (scaled[:, :-1, None] + widths * unit_nodes).reshape(len(edges), -1)
    weights = (widths * unit_weights).reshape(len(edges), -1)
    if not logarithmic:
        # The Cauchy distribution has no mean.
        lacking = curves.link.name == "cauchit" and (start == -np.inf or tau == np.inf)
        return np.where(lacking, np.nan, edges[:, :1]), nodes, weights
    nodes = np.exp(nodes)
    weights *= nodes
    if tau < np.inf:
        return edges[:, :1], nodes, weights
    # Past the last edge, S falls as a power of time: unless that is over 1, the mean is infinite.
    last = edges[:, -1:]
    excess = (
        curves.log_survival(groups, last) - curves.log_survival(groups, last * 1.01)
    ) / np.log(1.01) - 1
    finite = excess > 0.02
    excess = np.where(finite, excess, 1.0)
    tail = last * np.exp(tail_nodes / excess)
    tail_weights = tail * (tail_masses * np.exp(tail_nodes)) / excess
    base = np.where(finite, edges[:, :1], np.inf)
    weights = np.where(finite, np.hstack([weights, tail_weights]), 0.0)
    return base, np.hstack([nodes, tail]), weights
