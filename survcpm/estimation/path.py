"""The maxima of one problem under weaker and weaker shrinkage, each started from the last."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import ConvergenceError
from survcpm.estimation.chord import Stretch, settle_stretch
from survcpm.estimation.newton import Maximiser, Step
from survcpm.estimation.problem import Problem, Solution, finish, has_flat_baseline, solve
from survcpm.estimation.profiled import scorer_for
from survcpm.estimation.screening import FEW_COLUMNS, LIKELY
from survcpm.likelihoods.free import FreeLikelihood
from survcpm.likelihoods.many_slopes import column_sums, most_sets
from survcpm.likelihoods.parametric import Parametric
from survcpm.likelihoods.partial import PartialLikelihood
from survcpm.likelihoods.protocol import Evaluation, Likelihood
from survcpm.likelihoods.shrinkage import Shrinkage

# On the Newton decrement. The step that is then still taken leaves errors near 1e-8.
_TOLERANCE = 1e-7
# A column must be fitted once its gradient is forecast to reach this share of its lasso.
_DUE = 0.93
# Past this share of the columns, fitting the rest costs less than checking them.
_NEARLY_ALL = 0.7
# Stretches are sized so that a step leaves about this share of the error. A forecast of which
# columns enter holds for fewer points than the information does.
_AIMED_RATE = 0.08
_LONGEST_FORECAST = 16
# With fewer columns, the information costs less than fitting a baseline at each step would.
_LEAST_PROFILED = 64


@dataclass(frozen=True, eq=False)
class Points:
    """Consecutive maxima, with all the slopes of one in each row.

    `information` is that in the slopes of `columns`, if there is one point and it is at hand.
    """

    strengths: Floats
    slopes: Floats
    log_likelihoods: Floats
    columns: Ints
    information: Floats | None


@dataclass(frozen=True, eq=False)
class _Anchor:
    """A maximum to go on from. `gradient` is the log-likelihood's, in all the slopes."""

    strength: float
    theta: Floats
    gradient: Floats


class Path:
    """`problem.penalty` is the shrinkage at a strength of 1.

    Attributes
    ----------
    top
        The fit of the exempt columns alone. The path can be followed only if that is finite.
    """

    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.penalty, Shrinkage)
        self.problem, self.unit = problem, problem.penalty
        exempt = np.flatnonzero(self.unit.exempt)
        self.top: Solution = solve(replace(problem.with_columns(exempt), penalty=None))
        top, delayed = self.top.evaluation, problem.rows.timeline.entry is not None
        if delayed and isinstance(problem.family, Parametric) and has_flat_baseline(top):
            raise ConvergenceError(
                "A path starts from the fit without the penalised terms, and with these entry "
                "times that fit does not determine the baseline. Exempt the strongest terms, use "
                "model='cox', or fit one strength at a time with penalty=."
            )

    def top_slopes(self) -> Floats:
        slopes = np.zeros(self.problem.rows.n_columns)
        slopes[self.unit.exempt] = self.top.slopes
        return slopes

    @cached_property
    def top_gradient(self) -> Floats:
        """The log-likelihood's, in all the slopes."""
        scores = self.top.evaluation.scores.by_predictor()
        return column_sums(self.problem.rows.x, scores[None])[0]

    def follow(self, strengths: Floats) -> Iterator[Points]:
        """Fit only the columns that are likely to move.

        The others are checked afterwards, so each point is the maximum over all of them.
        """
        lasso, k, x = self.unit.lasso, self.top.likelihood.n_baseline, self.problem.rows.x
        theta = np.concatenate([self.top.theta[:k], self.top_slopes()])
        last = older = _Anchor(strengths[0], theta, self.top_gradient)
        pace, working = _Pace(self.problem, self.top.likelihood), None
        always = overdue = (lasso == 0) | (len(x) <= FEW_COLUMNS)
        strengths = np.ascontiguousarray(strengths)
        while len(strengths):
            ahead = strengths[: pace.length]
            reach = _reach(older, last, ahead[-1], len(ahead))
            forecast = np.abs(last.gradient + reach * (last.gradient - older.gradient))
            needed, bar = overdue | (last.theta[k:] != 0), ahead[-1] * lasso
            if working is None or ((needed | (forecast >= _DUE * bar)) & ~working.chosen).any():
                needed |= forecast >= LIKELY * bar
                needed[np.argmax(forecast - bar)] = True
                if working is not None and overdue is not always:
                    needed |= working.chosen  # So that retries end.
                working = _WorkingSet(self.problem, needed | (needed.mean() > _NEARLY_ALL))
            stretch = pace.settle(working, ahead, last, older) or working.climb(
                working.extrapolate(last, older, ahead[:1]), ahead[0]
            )
            thetas, count = working.widen(stretch.thetas), len(stretch.thetas)
            gradients, overdue = np.zeros((count, len(x))), always
            if stretch.scores is not None:
                gradients = column_sums(x, stretch.scores)
                missed = np.abs(gradients) > np.outer(stretch.margin * ahead[:count], lasso)
                if (missed := missed & ~working.chosen).any():
                    count, overdue = int(missed.any(axis=1).argmax()), always | missed.any(axis=0)
            for row in range(max(count - 2, 0), count):
                older, last = last, _Anchor(ahead[row], thetas[row], gradients[row])
            if count:
                values = stretch.log_likelihoods[:count]
                slopes = thetas[:count, k:]
                yield Points(ahead[:count], slopes, values, working.columns, stretch.information)
            strengths = strengths[count:]


def _reach(older: _Anchor, last: _Anchor, strength: float, most: int) -> float:
    """How far `strength` lies past the last point, in units of the step that led there."""
    span = older.strength - last.strength
    return min((last.strength - strength) / span, most) if span > 0 else 0.0


class _Pace:
    """How many points to find together, under the likelihoods where that pays."""

    def __init__(self, problem: Problem, likelihood: Likelihood) -> None:
        self._problem, self._longest = problem, most_sets(problem.rows)
        self._least_columns = math.inf
        if isinstance(likelihood, PartialLikelihood):
            self._least_columns = 0
        elif isinstance(likelihood, FreeLikelihood) and likelihood.link.name != "cauchit":
            self._least_columns = _LEAST_PROFILED
        self.length = 1 if self._least_columns else min(8, self._longest)
        self._rest, self._next_rest = 0, 3

    def settle(
        self, working: "_WorkingSet", strengths: Floats, last: _Anchor, older: _Anchor
    ) -> Stretch | None:
        """None leaves the first of the strengths to Newton's method."""
        if self._rest or len(working.columns) < self._least_columns:
            self._rest = max(self._rest - 1, 0)
            self.length = 1
            return None
        likelihood, whole = working.newton.likelihood, bool(working.chosen.all())
        middle = working.extrapolate(last, older, strengths)
        many = scorer_for(self._problem, likelihood, middle[: likelihood.n_baseline])
        stretch = settle_stretch(
            likelihood, working.unit, strengths, middle, many, with_scores=not whole
        )
        if stretch is None:
            length = len(strengths) / 4
        else:
            length = len(stretch.thetas) * min((_AIMED_RATE / (stretch.rate + 1e-9)) ** 0.7, 2.0)
        if length < 1 and len(strengths) < 4:
            # Points so far apart share nothing. Try again later, and less and less often.
            self._rest, self._next_rest = self._next_rest, 2 * self._next_rest
        # The kernels take four sets of slopes at a time.
        self.length = 4 * round(length / 4) if length > 3 else max(round(length), 1)
        longest = self._longest if whole else min(self._longest, _LONGEST_FORECAST)
        self.length = min(self.length, longest)
        return stretch


class _WorkingSet:
    """The problem on the chosen columns."""

    def __init__(self, problem: Problem, chosen: Bools) -> None:
        self.chosen, self.columns = chosen, np.flatnonzero(chosen)
        problem = problem if chosen.all() else problem.with_columns(self.columns)
        self.newton = problem.newton()
        self._k = k = self.newton.likelihood.n_baseline
        assert isinstance(problem.penalty, Shrinkage)
        self.unit = problem.penalty
        self._places = np.concatenate([np.arange(k), k + self.columns])

    def widen(self, thetas: Floats) -> Floats:
        """Each row with all the slopes."""
        if self.chosen.all():
            return thetas
        whole = np.zeros((len(thetas), self._k + len(self.chosen)))
        whole[:, self._places] = thetas
        return whole

    def extrapolate(self, last: _Anchor, older: _Anchor, strengths: Floats) -> Floats:
        """Go on to their middle as the path was going, but take no slope through zero."""
        reach = _reach(older, last, (strengths[0] + strengths[-1]) / 2, len(strengths))
        k, own, before = self._k, last.theta.take(self._places), older.theta.take(self._places)
        if not (np.isfinite(own).all() and np.isfinite(before).all()):
            return own
        ahead = self.newton.likelihood.advance(own, own - before, reach)
        if ahead is None:
            return own
        ahead[k:] *= ahead[k:] * own[k:] > 0
        return ahead

    def climb(self, start: Floats, strength: float) -> Stretch:
        """One point, by Newton's method."""
        newton, last_rise = self.newton, 0.0
        penalty, k = self.unit.scaled(strength), self._k

        def rule(
            likelihood: Likelihood, theta: Floats, evaluation: Evaluation, maximise: Maximiser
        ) -> Step:
            # The last step is not evaluated, but the quadratic tells what it does to the value.
            nonlocal last_rise
            step = newton.rule(likelihood, theta, evaluation, maximise)
            last_rise = step.gain / 2 + penalty.rise(theta[k:], step.direction[k:])
            return step

        ascent = finish(replace(newton, penalty=penalty, rule=rule), start, tolerance=_TOLERANCE)
        evaluation = ascent.evaluation
        return Stretch(
            ascent.theta[None],
            np.array([evaluation.value + last_rise]),
            None if self.chosen.all() else evaluation.scores.by_predictor()[None],
            margin=0.95,
            information=evaluation.information.schur,
        )
