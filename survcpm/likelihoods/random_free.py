"""A random intercept with the free baseline."""

from itertools import pairwise
from operator import itemgetter

import numpy as np

from survcpm.arrays import Floats
from survcpm.kernels.censored import LOWER_SLOPE, UPPER_SLOPE
from survcpm.kernels.quadrature import Z_LOWER_MASS, Z_SLOPE, Z_UPPER_MASS
from survcpm.likelihoods.clustered import ClusteredBlock, SdBlock
from survcpm.likelihoods.free import CutScores
from survcpm.likelihoods.information import Information, NotPositiveDefinite
from survcpm.likelihoods.intervals import IntervalEvaluation, IntervalLikelihood
from survcpm.likelihoods.linked import LinkedBlock, sum_at
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.quadrature import Posterior
from survcpm.likelihoods.random_intercept import (
    RandomEvaluation,
    RandomLikelihood,
    TermScores,
    shift_sums,
)
from survcpm.likelihoods.working_set import WorkingSet

# The relative error of iterative solves.
_LEAST_ERROR, _MOST_ERROR = 1e-7, 1e-2
# The shares of the first mass that are tried in an empty cell before it.
_SHARES = 4.0 ** -np.arange(6) / 2
# A jump that gains less may be the quadrature's noise.
_LEAST_GAIN = 1e-6


class FreeRandom(RandomLikelihood):
    """Its terms are those of `IntervalLikelihood`: the rows, and then their entries."""

    fixed: IntervalLikelihood

    def _prepare(self) -> None:
        fixed = self.family.fixed(self.rows)
        assert isinstance(fixed, IntervalLikelihood)
        self.fixed, rows = fixed, np.arange(self.rows.n_rows)
        rows = rows if fixed.entered is None else np.concatenate([rows, fixed.entered])
        self._set_terms(rows, 0, fixed.weights)

    def everywhere(self) -> Floats:
        """A theta with mass in every cell."""
        return self.with_sd(self.fixed.everywhere(), 0.0)

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> RandomEvaluation:
        fixed, k = self.fixed, self.fixed.n_baseline
        posterior = self._posterior(self._bounds(theta[:k], theta[k + 1 :]), theta, workspace)
        derivatives, gathered = posterior.means[:Z_SLOPE], posterior.gathered(fixed.x)
        gradient, corner = shift_sums(posterior, fixed.x, gathered)
        slopes = derivatives[UPPER_SLOPE], derivatives[LOWER_SLOPE]
        at_cuts, gaps = sum_at(fixed.upper, fixed.lower, *slopes, k), fixed.gaps(theta[:k])
        chosen = gaps > 0 if fixed.may_empty else np.ones(k, dtype=bool)
        support, block = np.flatnonzero(chosen), fixed.block(derivatives, chosen, _LEAST_ERROR)
        gradient = np.concatenate([np.add.reduceat(at_cuts, support), gradient])
        scores = CutScores(fixed.x, block.upper, block.lower, derivatives, fixed.entered)
        known = IntervalEvaluation(
            np.nan,
            gradient,
            Information(block, corner),
            scores,
            likelihood=fixed,
            support=support,
            gaps=gaps,
            at_cuts=at_cuts,
            derivatives=derivatives,
        )
        error = _allowed_error(block, gradient[: block.size], self.rows.total_weight)
        inner = _clustered(block, posterior, gathered, error)
        shares = _Scores(self, posterior, scores)
        return self._evaluation(posterior, gradient, inner, corner, shares, known=known)

    def _bounds(self, alpha: Floats, slopes: Floats) -> Floats:
        fixed, bounds = self.fixed, np.empty((3, len(self.term_rows)))
        np.append(alpha, np.inf).take(fixed.upper, out=bounds[0], mode="wrap")
        np.append(alpha, -np.inf).take(fixed.lower, out=bounds[1], mode="wrap")
        np.subtract(bounds[0], bounds[1], out=bounds[2])
        bounds[:2] += self.rows.linear_predictor(slopes)[self.term_rows]
        return bounds


def _allowed_error(known: LinkedBlock, gradient: Floats, total_weight: float) -> float:
    """A solve need be no closer than the step is short (Dembo, Eisenstat and Steihaug, 1982).

    At any maximum the intercepts' gradient vanishes, so covariances get the least error.
    """
    if known.factoring_pays:
        return _LEAST_ERROR
    try:
        decrement = np.einsum("k,k", gradient, known.preconditioner.solve(gradient))
    except NotPositiveDefinite:
        return _LEAST_ERROR
    return float(np.clip(np.sqrt(decrement / total_weight), _LEAST_ERROR, _MOST_ERROR))


def _clustered(
    known: LinkedBlock, posterior: Posterior, gathered: Floats, error: float
) -> ClusteredBlock:
    """Take the missing information from the block that known random intercepts would give."""
    means, cuts = posterior.means, (known.upper, known.lower)
    border = np.empty((known.size, len(gathered)))
    border[:, 0] = sum_at(*cuts, means[Z_UPPER_MASS], means[Z_LOWER_MASS], known.size)
    border[:, 1:] = known.border
    del known.border  # It is as large as the data.
    block = ClusteredBlock(known.without_slopes(means[:Z_SLOPE], error), posterior, border)
    posterior.scores.subtract_scattered(*block.cuts_by_cluster, gathered, border)
    return block


class _Scores(TermScores):
    def __init__(self, likelihood: FreeRandom, posterior: Posterior, known: CutScores) -> None:
        super().__init__(likelihood, posterior)
        self._known = known

    def _fixed_along(self, directions: Floats) -> Floats:
        return self._known.along(directions)


def choose_random_set(theta: Floats, evaluation: Evaluation) -> "_RandomSet | None":
    assert isinstance(evaluation, RandomEvaluation)
    assert isinstance(evaluation.known, IntervalEvaluation)
    return _RandomSet(theta, evaluation) if evaluation.known.likelihood.may_empty else None


class _RandomSet:
    """The fixed model's working set, with sd as a last parameter that no gap constrains."""

    def __init__(self, theta: Floats, evaluation: RandomEvaluation) -> None:
        known, posterior, whole = evaluation.known, evaluation.posterior, evaluation.information
        assert isinstance(known, IntervalEvaluation)
        assert isinstance(whole.block, SdBlock)
        fixed, cuts = known.likelihood, WorkingSet(theta, known)
        self.alpha, self.gaps = np.append(cuts.alpha, 0.0), np.append(cuts.gaps, np.inf)
        self.optional, self.gradient = np.append(cuts.optional, False), cuts.gradient
        assert isinstance(whole.block.inner, ClusteredBlock)
        error = whole.block.inner.tolerance
        inner = _clustered(cuts.block, posterior, posterior.gathered(fixed.x), error)
        self.block = SdBlock(inner, whole.block.edge, whole.block.stiffness)
        self.spread = cuts.spread
        self._theta, self._evaluation, self._fixed = theta, evaluation, fixed

    def jump(self) -> tuple[Floats, float]:
        """As `WorkingSet.jump`. Rows share their clusters' gains, so each move is evaluated."""
        cells, best = self._fixed.cells, (np.zeros(len(self._theta)), 0.0)
        if self._fixed.entered is not None:
            for first, stop in pairwise(cells.starts.tolist()):
                if first < stop and cells.optional[first]:
                    best = max(best, *self._jumps_in(first, stop), key=itemgetter(1))
        return best

    def _jumps_in(self, first: int, stop: int) -> list[tuple[Floats, float]]:
        link, lower, alpha = self._fixed.link, self._fixed.cells.lower, self._theta[first:stop]
        head = first + int(np.argmax(alpha < np.inf))
        following = head + int(np.count_nonzero(alpha == self._theta[head]))
        # Emptying the first cell with mass must leave every row another.
        needed = ((lower >= first) & (lower < following)).any()
        moves = [self._move(head, head if needed else following, np.inf)]
        if head > first:
            shares = _SHARES * link.complement(self._theta[head])
            opened = link.quantile(1 - shares, shares)
            opened[opened == 0] = 1e-300  # A step of 0 would mean "stay".
            faint = [self._move(cut, head, opened[-1]) for cut in range(first, head)]
            cut = max(range(len(faint)), key=lambda place: faint[place][1])
            if faint[cut][1] > 0:
                moves += [faint[cut], *(self._move(first + cut, head, a) for a in opened[:-1])]
        return moves

    def _move(self, first: int, stop: int, alpha: float) -> tuple[Floats, float]:
        """The step that sets these cuts to alpha, and what it surely gains."""
        step, evaluation = np.zeros(len(self._theta)), self._evaluation
        if first == stop:
            return step, 0.0
        step[first:stop] = alpha
        moved = evaluation.likelihood.evaluate(np.where(step != 0, step, self._theta)).value
        gain = moved - evaluation.value
        return step, gain if gain > _LEAST_GAIN else 0.0
