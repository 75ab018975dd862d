"""A random intercept with a parametric baseline."""

import numpy as np

from survcpm.arrays import Floats
from survcpm.inputs.rows import gram
from survcpm.kernels import linear
from survcpm.kernels.censored import COUPLING, LOWER_MASS, LOWER_SLOPE, UPPER_SLOPE
from survcpm.kernels.quadrature import Z_LOWER_MASS
from survcpm.likelihoods.information import DenseBlock
from survcpm.likelihoods.parametric import FallingLikelihood, ParametricLikelihood
from survcpm.likelihoods.quadrature import Posterior
from survcpm.likelihoods.random_intercept import (
    RandomEvaluation,
    RandomLikelihood,
    TermScores,
    shift_sums,
)


class ParametricRandom(RandomLikelihood):
    """In the fixed model's full parameters, `shifts` gives each term's bound.

    `widths`, None if no term needs it, gives how far under that the lower bound of an interval
    lies. The terms log(-α') of the densities are `outside` the integral.
    """

    fixed: ParametricLikelihood

    def _prepare(self) -> None:
        fixed = self.family.fixed(self.rows)
        assert isinstance(fixed, ParametricLikelihood)
        self.fixed, size = fixed, len(fixed.filled(fixed.start()))
        self.outside = [terms for terms in fixed.terms if terms.kind == linear.POSITIVE]
        inside = [terms for terms in fixed.terms if terms.kind != linear.POSITIVE]
        inside.sort(key=lambda terms: terms.kind != linear.DENSITY)
        n = sum(len(terms.rows) for terms in inside)
        self.shifts = np.zeros((size, n))
        self.widths = np.zeros((size, n)) if any(terms.spans for terms in inside) else None
        (rows, self._kinds), weights, start = np.empty((2, n), dtype=np.intp), np.ones(n), 0
        for terms in inside:
            own, m = slice(start, start + len(terms.rows)), len(terms.places) - terms.spans
            rows[own], self._kinds[own], start = terms.rows, terms.kind, own.stop
            weights[own] = 1.0 if terms.weights is None else terms.weights
            self.shifts[terms.places[:m], own] = terms.z[:m]
            if self.widths is not None:
                self.widths[terms.places[m:], own] = terms.z[m:]
        self._set_terms(rows, int(np.count_nonzero(self._kinds == linear.DENSITY)), weights)

    @property
    def constraints(self) -> Floats:
        """Those of the fixed model."""
        return (
            self.fixed.constraints
            if isinstance(self.fixed, FallingLikelihood)
            else np.zeros((0, 0))
        )

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> RandomEvaluation:
        fixed, k = self.fixed, self.fixed.n_baseline
        full = fixed.filled(self.without_sd(theta))
        bounds = self._bounds(full)
        posterior = self._posterior(bounds, theta, workspace)
        gradient, information = self._sums(posterior)
        value = fixed.constant if (bounds[2] > 0).all() else -np.inf
        for terms in self.outside:
            own_value, sums = terms.sums(self.link, full)
            value += own_value
            gradient[1 + terms.places] += sums[-1]
            information[np.ix_(1 + terms.places, 1 + terms.places)] += sums[:-1]
        order = np.insert(1 + fixed.free, k, 0)
        information = information[np.ix_(order, order)]
        metric = self.rows.total_weight * np.eye(k)
        inner = DenseBlock(information[:k, :k], information[:k, k:], metric)
        scores = _Scores(self, posterior, full)
        return self._evaluation(
            posterior, gradient[order], inner, information[k:, k:], scores, value
        )

    def _bounds(self, full: Floats) -> Floats:
        u, below = np.einsum("q,qn", full, self.shifts), self._kinds == linear.BELOW
        if self.rows.offset is not None:
            u += self.rows.offset[self.term_rows]
        width = np.full(len(u), np.inf)
        if self.widths is not None:
            width = np.where(self._kinds == linear.BETWEEN, full @ self.widths, width)
        return np.array([np.where(below, np.inf, u), np.where(below, u, u - width), width])

    def _sums(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """The gradient and the information, in sd and then the full parameters."""
        gathered, widths, means = posterior.gathered(self.shifts), self.widths, posterior.means
        if widths is None:
            return shift_sums(posterior, self.shifts, gathered)
        gathered[1:] -= posterior.gathered(widths, lower_only=True)[1:]
        gradient, information = shift_sums(posterior, self.shifts, gathered)
        gradient[1:] -= widths @ means[LOWER_SLOPE]
        cross = np.vstack([means[Z_LOWER_MASS], self.shifts * means[LOWER_MASS]]) @ widths.T
        information[:, 1:] -= cross
        information[1:] -= cross.T
        information[1:, 1:] += gram(widths, means[COUPLING] + means[LOWER_MASS])
        return gradient, information


class _Scores(TermScores):
    _likelihood: ParametricRandom

    def __init__(self, likelihood: ParametricRandom, posterior: Posterior, full: Floats) -> None:
        super().__init__(likelihood, posterior)
        self._full = full

    def _fixed_along(self, directions: Floats) -> Floats:
        likelihood, means = self._likelihood, self._means
        full = np.zeros((len(directions), len(self._full)))
        full[:, likelihood.fixed.free] = directions
        shares = (full @ likelihood.shifts) * (means[UPPER_SLOPE] + means[LOWER_SLOPE])
        if likelihood.widths is not None:
            shares -= (full @ likelihood.widths) * means[LOWER_SLOPE]
        scores = np.zeros((len(directions), likelihood.rows.n_rows))
        for row, share in zip(scores, shares, strict=True):
            row += self._by_row(share)
        for terms in likelihood.outside:
            weights = 1.0 if terms.weights is None else terms.weights
            slopes = weights / (self._full[terms.places] @ terms.z)
            scores[:, terms.rows] += (full[:, terms.places] @ terms.z) * slopes
        return scores
