"""Indexes of a fit's performance, on the rows it was fitted to and on the original rows.

The mean excess of the first over the second, across resamples, is the optimism of the apparent
index (Efron, 1983; Harrell, Lee and Mark, 1996).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import ConvergenceError
from survcpm.estimation.newton import inner
from survcpm.estimation.problem import Problem, Solution, solve
from survcpm.inference.concordance import concordance, score_ranks
from survcpm.inference.estimate import Estimate
from survcpm.inference.hazard_refits import COARSE, HazardRefits
from survcpm.inference.horizon import Horizon
from survcpm.inference.resamples import Failure, Resampler
from survcpm.likelihoods.free import FreeLikelihood
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.parametric import Parametric
from survcpm.likelihoods.partial import Partial

INDEXES = ("concordance", "slope", "r2", "brier")


class Trial(NamedTuple):
    """A refit to a resample, tried there and on the original rows.

    Attributes
    ----------
    score
        x·slopes in every original row.
    null
        The resample's log-likelihood with no covariates.
    training, test
        The slope of the score as the only covariate, and the log-likelihood with it.
    alpha
        Each stratum's intercept at the horizon, if there is one.
    """

    score: Floats
    null: float
    training: tuple[float, float]
    test: tuple[float, float]
    alpha: Floats | None


@dataclass(frozen=True, eq=False)
class Indexes:
    """Measures `INDEXES`; NaN for one that the data do not define.

    Attributes
    ----------
    null
        The log-likelihood of all the rows with no covariates.
    quick
        A faster way to the same refits, for the models that have one.
    """

    resampler: Resampler
    link: Link
    null: float
    horizon: Horizon | None
    quick: HazardRefits | None

    @classmethod
    def of(
        cls, resampler: Resampler, estimate: Estimate, link: Link, horizon: Horizon | None
    ) -> "Indexes":
        quick = HazardRefits.of(estimate.solution)
        return cls(resampler, link, estimate.null_solution.log_likelihood, horizon, quick)

    def apparent(self, solution: Solution) -> Floats:
        weights = self.resampler.whole_weights
        return self._score(weights, self._trial(weights, solution))[0]

    def __call__(self, weights: Floats) -> Floats | Failure:
        """The indexes in the resample, and under them those in the original rows."""
        if (trial := self.quick_trial(weights)) is None:
            if isinstance(solution := self.resampler.finite_refit(weights), Failure):
                return solution
            try:
                trial = self._trial(weights, solution)
            except ConvergenceError:
                return Failure.UNSOLVED
        return self._score(weights, trial)

    def quick_trial(self, weights: Floats) -> Trial | None:
        if self.quick is None or not (refit := self.quick.refit(weights, COARSE, self._places)):
            return None
        score = self.quick.rows.combination(refit.slopes)
        if (test := self.quick.recalibrate(refit, score)) is None:
            return None
        return Trial(score, refit.null_value(), (1.0, refit.value), test, refit.alpha)

    @cached_property
    def _places(self) -> Ints | None:
        if self.quick is None or (horizon := self.horizon) is None:
            return None
        at = [np.array([horizon.at])] * horizon.timeline.n_strata
        return self.quick.places(at, inclusive=not horizon.inclusive)

    def _trial(self, weights: Floats, solution: Solution) -> Trial:
        whole, theta = self.resampler.problem, self.resampler.theta
        score, null = whole.rows.combination(solution.slopes), null_value(solution)
        training = 1.0, solution.log_likelihood
        if whole.is_penalised:
            baseline = solution.theta[: solution.likelihood.n_baseline]
            training = _recalibrate(solution.problem, score[weights > 0], baseline, null)
        test = _recalibrate(whole, score, theta[: -whole.rows.n_columns], self.null)
        alpha = None if self.horizon is None else self.horizon.alpha(solution)
        return Trial(score, null, training, test, alpha)

    def _score(self, weights: Floats, trial: Trial) -> Floats:
        rows, found = self.resampler.problem.rows, np.full((2, len(INDEXES)), np.nan)
        predictor = trial.score if rows.offset is None else trial.score + rows.offset
        if (timeline := rows.timeline).high is None:
            found[:, 0] = self._concordances(weights, score_ranks(timeline, predictor))
        found[0, 1], found[1, 1] = trial.training[0], trial.test[0]
        found[0, 2] = self._r_squared(trial.training[1], trial.null, weights)
        found[1, 2] = self._r_squared(trial.test[1], self.null, self.resampler.whole_weights)
        if (horizon := self.horizon) is not None and trial.alpha is not None:
            errors = self.link.cdf(horizon.link_scale(trial.alpha, predictor)) - horizon.above
            errors *= errors
            found[0, 3] = inner(horizon.censoring_weights(weights), errors)
            found[1, 3] = inner(self._censoring_weights, errors)
        return found

    def _concordances(self, weights: Floats, ranks: Ints) -> tuple[float, float]:
        rows, drawn = self.resampler.problem.rows, (weights > 0).nonzero()[0]
        own = rows.timeline.take(drawn), ranks[drawn], weights[drawn]
        return (
            concordance(*own, error=False, n_ranks=len(ranks)).estimate,
            concordance(rows.timeline, ranks, rows.weights, error=False).estimate,
        )

    def _r_squared(self, value: float, null: float, weights: Floats) -> float:
        """Nagelkerke's (1991). A density has no upper bound, so with one the divisor is 1."""
        size, problem = float(weights.sum()), self.resampler.problem
        share = -math.expm1(2 * (null - value) / size)
        if isinstance(problem.family, Parametric) and problem.rows.timeline.exact.any():
            return share
        if self._log_unit:
            null += self._log_unit * weights.sum(where=problem.rows.timeline.exact)
        return share / -math.expm1(2 * null / size) if null < 0 else math.nan

    @cached_property
    def _log_unit(self) -> float:
        """A partial likelihood depends on the weights' unit, arbitrary unless they count rows."""
        weights = self.resampler.whole_weights
        arbitrary = isinstance(self.resampler.problem.family, Partial) and (weights % 1).any()
        return math.log(weights.mean()) if arbitrary else 0.0

    @cached_property
    def _censoring_weights(self) -> Floats:
        assert self.horizon is not None
        return self.horizon.censoring_weights(self.resampler.whole_weights)


def null_value(solution: Solution) -> float:
    """The greatest log-likelihood of the same rows with no covariates."""
    likelihood, problem = solution.likelihood, solution.problem
    product_limit = isinstance(likelihood, FreeLikelihood) and problem.rows.offset is None
    if product_limit or not likelihood.n_baseline:
        return likelihood.evaluate(likelihood.start()).value
    return solve(replace(problem.with_columns([]), penalty=None, firth=False)).log_likelihood


def _recalibrate(
    problem: Problem, score: Floats, baseline: Floats, null: float
) -> tuple[float, float]:
    """The slope of `score` as the only covariate, and the log-likelihood with it."""
    spread = math.sqrt(inner(score, score) / len(score))
    if not spread:
        return math.nan, null
    alone = Problem(
        replace(problem.rows, x=score[None] / spread), problem.family, rule=problem.rule
    )
    try:
        solution = solve(alone, np.append(baseline, spread))
    except ConvergenceError:
        solution = solve(alone)
    return float(solution.slopes[0]) / spread, solution.log_likelihood


def correct(apparent: Floats, pairs: Floats) -> dict[str, Floats]:
    """From (resamples, training and test, m) values. Each of the m uses the pairs that it has."""
    usable = np.isfinite(pairs).all(axis=1, keepdims=True)
    counts = usable.sum(axis=0)[0]
    with np.errstate(invalid="ignore"):
        training, test = np.where(usable, pairs, 0.0).sum(axis=0) / counts
    return {
        "apparent": apparent,
        "training": training,
        "test": test,
        "optimism": training - test,
        "corrected": apparent - (training - test),
        "n": counts,
    }
