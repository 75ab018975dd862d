"""The score test that slopes are constant, against slopes β + γ g(y), in linear time.

Under a partial likelihood they act on the hazard at y, as in Grambsch and Therneau (1994); under
a full one, on P(Y > y).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.estimation.problem import Solution
from survcpm.inputs.rows import gram
from survcpm.inputs.timeline import Timeline, count_passed
from survcpm.kernels import linear
from survcpm.kernels.censored import COUPLING, LOWER_MASS, LOWER_SLOPE, UPPER_MASS, UPPER_SLOPE
from survcpm.likelihoods.free import CutScores, StepBaseline
from survcpm.likelihoods.parametric import ParametricLikelihood, Terms
from survcpm.likelihoods.partial import PartialLikelihood
from survcpm.likelihoods.risk_table import RiskTable

TRANSFORMS = ("km", "rank", "identity", "log")
# Information under this share of the largest that the added slopes could have is rounding.
_FLAT = 1e-9


def transformed(timeline: Timeline, transform: str, at: Floats) -> Floats:
    """g at these event times. As in R's cox.zph, it pools the strata and ignores weights."""
    if transform in ("identity", "log"):
        return at if transform == "identity" else np.log(at)
    if timeline.n_strata > 1:
        timeline = timeline.regrouped(None)
    if transform == "km":
        heights = np.append(0.0, RiskTable.of(timeline, None).product_limit()[1])
        return heights[count_passed(timeline.values, at, inclusive=False)]
    counts = np.bincount(timeline.low, minlength=len(timeline.values))
    return (counts.cumsum() - (counts - 1) / 2)[count_passed(timeline.values, at) - 1]


@dataclass(frozen=True, eq=False)
class Trend:
    """The derivatives in γ at 0.

    Attributes
    ----------
    cross, corner
        The information between theta and γ, and in γ.
    row_scores
        Gives each row's weighted share of the gradient: (p, n).
    """

    solution: Solution
    gradient: Floats
    cross: Floats
    corner: Floats
    row_scores: Callable[[], Floats]

    @classmethod
    def of(cls, solution: Solution, transform: str) -> "Trend":
        likelihood = solution.likelihood
        if isinstance(likelihood, PartialLikelihood):
            return _partial_trend(solution, likelihood, transform)
        if isinstance(likelihood, ParametricLikelihood):
            return _parametric_trend(solution, likelihood)
        return _free_trend(solution)

    @cached_property
    def _explained(self) -> Floats:
        return self.solution.evaluation.information.solve(self.cross)

    @cached_property
    def score(self) -> Floats:
        """The gradient, had theta been at the maximum to the last digit."""
        return self.gradient - np.einsum("t,tp", self.solution.evaluation.gradient, self._explained)

    @cached_property
    def information(self) -> Floats:
        """What is left in γ when theta is estimated too."""
        return self.corner - self.cross.T @ self._explained

    @cached_property
    def _efficient_scores(self) -> Floats:
        scores = self.solution.evaluation.scores
        return self.row_scores() - scores.along(np.ascontiguousarray(self._explained.T))

    def sandwich(self, clusters: Ints | None) -> Floats:
        """The score's variance from its spread over these clusters of the sorted rows."""
        scores = self._efficient_scores
        if clusters is not None:
            scores = np.array([np.bincount(clusters, row) for row in scores])
        return gram(scores)

    def _model_variance(self) -> Floats:
        """For a full likelihood, the mean of the information and the rows' squared scores.

        Both estimate the score's variance, and their errors offset: with 200 rows and 7 columns
        the first alone rejects a true model 10% of the time or more, the second too seldom.
        """
        if isinstance(self.solution.likelihood, PartialLikelihood):
            return self.information
        weights = self.solution.problem.rows.weights
        spread = gram(self._efficient_scores, None if weights is None else 1 / weights)
        sizes, axes = np.linalg.eigh(self.information)
        # The cauchit likelihood need not be concave here.
        return ((axes * np.maximum(sizes, 0.0)) @ axes.T + spread) / 2

    def tests(self, groups: Sequence[Sequence[int]], sandwich: Floats | None) -> list[Floats]:
        """The χ² of each group of columns, and its degrees of freedom; NaN where there is none."""
        rows = self.solution.problem.rows
        flat = _FLAT * max(np.abs(self.corner).max(), 1e-6 * rows.total_weight)
        variance = self._model_variance() if sandwich is None else sandwich
        found = []
        for columns in map(list, groups):
            if len(columns) == 1:  # The same as below, at a tenth of the cost.
                j = columns[0]
                df = abs(self.information[j, j]) > flat
                testable = df and variance[j, j] > 0
                square = self.score[j] ** 2 / variance[j, j] if testable else np.nan
                found.append(np.array([square, df], dtype=float))
                continue
            block = np.ix_(columns, columns)
            sizes, axes = np.linalg.eigh(self.information[block])
            axes = axes[:, np.abs(sizes) > flat]
            sizes, turned = np.linalg.eigh(axes.T @ variance[block] @ axes)
            testable = len(sizes) and sizes[0] > 1e-12 * sizes[-1] > 0
            score = self.score[columns] @ axes @ turned
            found.append(np.array([(score**2 / sizes).sum() if testable else np.nan, len(sizes)]))
        return found


def _partial_trend(solution: Solution, likelihood: PartialLikelihood, transform: str) -> Trend:
    rows, times = likelihood.rows, likelihood.times
    x, hazards = rows.x, likelihood.hazards(solution.theta)
    at = rows.timeline.values[times.positions]
    g = transformed(rows.timeline, transform, at)
    # The test does not depend on g's origin or unit, but its rounding does.
    g = g - g.mean()
    g /= np.abs(g).mean() or 1.0
    moments, (once, twice) = hazards.moments(x), hazards.accumulate(np.array([g, g * g]))
    return Trend(
        solution,
        np.einsum("pi,i", x, once - times.observed * g[times.stop - 1]),
        gram(x, once) - hazards.mean_products(moments, g),
        gram(x, twice) - hazards.mean_products(moments, g * g),
        lambda: -hazards.score_residuals(x, g),
    )


def _free_trend(solution: Solution) -> Trend:
    """g is F(α(y)), the curve at the mean covariates, and moves with α.

    Were g held fixed, each row's own intercept would absorb its share of γ: the information
    would then fall far short of the score's variance.
    """
    scores = solution.evaluation.scores
    baseline = solution.likelihood.baseline(solution.theta, solution.evaluation)
    assert isinstance(scores, CutScores)
    assert isinstance(baseline, StepBaseline)
    x, derivatives, k = scores.x, scores.derivatives, len(baseline.intercepts)
    g, rate = baseline.link.cdf(baseline.intercepts), baseline.link.density(baseline.intercepts)
    g -= g.mean()
    # An open bound takes the last cut, but its derivatives are zero.
    upper, lower = scores.upper % k, scores.lower % k
    above, below = g[upper], g[lower]
    at_upper, at_lower = derivatives[UPPER_MASS] * above, derivatives[LOWER_MASS] * below
    tension = derivatives[COUPLING] * (above - below)
    corner = gram(x, at_upper * above + at_lower * below + tension * (above - below))
    sides = (
        (upper, at_upper + tension - derivatives[UPPER_SLOPE] * rate[upper]),
        (lower, at_lower - tension - derivatives[LOWER_SLOPE] * rate[lower]),
    )
    border = [sum(np.bincount(cut, row * mass, k) for cut, mass in sides) for row in x]
    cross = np.vstack([np.array(border).T, gram(x, at_upper + at_lower)])
    slopes = derivatives[UPPER_SLOPE] * above + derivatives[LOWER_SLOPE] * below
    gradient = np.einsum("pi,i", x, slopes)
    return Trend(solution, gradient, cross, corner, lambda: scores.by_row(x * slopes))


def _parametric_trend(solution: Solution, likelihood: ParametricLikelihood) -> Trend:
    """g is the baseline's own y or log y, so that the columns change the scale of Y."""
    rows, p = likelihood.rows, likelihood.rows.n_columns
    gamma = likelihood.baseline(solution.theta, solution.evaluation).gamma
    full = np.concatenate([gamma.ravel(), solution.finite_slopes, np.zeros(p)])
    size, added = len(full), np.arange(len(full) - p, len(full))
    sums, row_scores = np.zeros((size + 1, size)), np.zeros((p, rows.n_rows))
    for terms in likelihood.terms:
        x, slopes = rows.x.take(terms.rows, axis=1), np.empty((2, len(terms.rows)))
        wider = _with_trend(terms, x, added)
        own = wider.sums(likelihood.link, full, slopes)[1]
        np.add.at(sums, (np.append(wider.places, size)[:, None], wider.places), own)
        row_scores[:, terms.rows] += wider.z[-p:] * slopes[0]
    corner, cross = sums[np.ix_(added, added)], sums[np.ix_(likelihood.free, added)]
    return Trend(solution, sums[size, added], cross, corner, lambda: row_scores)


def _with_trend(terms: Terms, x: Floats, places: Ints) -> Terms:
    """Add the columns x t to terms with one bound, or -x to those of the density's -α'."""
    z = np.vstack([terms.z, -x if terms.kind == linear.POSITIVE else x * terms.z[1]])
    return replace(terms, z=z, places=np.append(terms.places, places))
