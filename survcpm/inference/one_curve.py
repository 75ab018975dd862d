"""The curve of one sample, read at a plain array of times. It stays level past its last time."""

from dataclasses import dataclass, replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.inference.incidence import AalenJohansen
from survcpm.inference.product_limit import ProductLimit
from survcpm.inference.wald import root
from survcpm.likelihoods.risk_table import RiskTable

ONLY_GROUP = np.zeros((1, 1), dtype=np.intp)


@dataclass(frozen=True, eq=False)
class StepCurve:
    """A product-limit curve. If `backwards`, `curves` is that of -T: P(T < -t)."""

    curves: ProductLimit
    backwards: bool = False

    @classmethod
    def left_censored(cls, table: RiskTable) -> "StepCurve":
        """Take the table's censored rows to lie under their times, and not above them."""
        line, weights = table.timeline, table.weights
        mirrored = replace(
            line,
            order=line.order[::-1],
            values=-line.values[::-1],
            low=len(line.values) - 1 - line.low[::-1],
            exact=line.exact[::-1].copy(),
        )
        weights = None if weights is None else weights[::-1].copy()
        return cls(ProductLimit(RiskTable.of(mirrored, weights)), backwards=True)

    def _nodes(self, times: Floats) -> Floats:
        return (self.curves.axis(0).just_before(-times) if self.backwards else times)[None, :]

    def survival(self, times: Floats) -> Floats:
        read = self.curves.cdf if self.backwards else self.curves.survival
        return read(ONLY_GROUP, self._nodes(times))[0]

    def error(self, times: Floats) -> Floats:
        nodes = self._nodes(times)
        return root(self.curves.covariance(ONLY_GROUP, nodes, ONLY_GROUP, nodes)[0])

    @np.errstate(all="ignore")
    def limits(self, times: Floats, alpha: float) -> tuple[Floats, Floats]:
        """Those of S. Where it is 0 or 1, so are they."""
        _, lower, upper = self.curves.band(ONLY_GROUP, self._nodes(times), alpha)
        lower, upper = np.fmax(lower[0], 0.0), np.fmax(upper[0], 0.0)
        return (1 - upper, 1 - lower) if self.backwards else (lower, upper)

    def area(self, end: float, variance: bool) -> tuple[float, float]:
        """The area under the steps from 0 to `end`, and its variance if wanted."""
        values = self.curves.table.timeline.values
        times = -values[::-1] if self.backwards else values
        edges = np.concatenate([[0.0], times[(times > 0) & (times < end)]])
        heights, widths = self.survival(edges), np.diff(edges, append=end)
        widths[heights == 0] = 0.0
        area = np.dot(heights, widths)
        if not variance or area == np.inf:
            return area, np.nan
        gradient = self.curves.gradient(ONLY_GROUP, self._nodes(edges), widths[None, :])
        return area, self.curves.gradient_covariance(gradient, gradient)[0]


@dataclass(frozen=True, eq=False)
class IncidenceCurve:
    """The cumulative incidence of one cause."""

    curves: AalenJohansen

    def incidence(self, times: Floats) -> Floats:
        return self.curves.cdf(ONLY_GROUP, times[None, :])[0]

    def variance(self, times: Floats) -> Floats:
        at = times[None, :]
        return np.maximum(self.curves.covariance(ONLY_GROUP, at, ONLY_GROUP, at)[0], 0.0)

    @np.errstate(all="ignore")
    def limits(self, times: Floats, alpha: float) -> tuple[Floats, Floats]:
        """NaN before the cause's first event."""
        _, lower, upper = self.curves.band(ONLY_GROUP, times[None, :], alpha)
        begun = self.incidence(times) > 0
        return np.where(begun, 1 - upper[0], np.nan), np.where(begun, 1 - lower[0], np.nan)
