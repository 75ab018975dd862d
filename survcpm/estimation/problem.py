"""A model with its data, and its maximum. Tests and profiles refit variants of one problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.errors import ConvergenceError
from survcpm.estimation.constrained import Constrained
from survcpm.estimation.newton import TOLERANCE, Ascent, Failure, Newton, StepRule, plain_step
from survcpm.estimation.secant import SecantRule
from survcpm.estimation.separation import Separation, find_separation
from survcpm.inputs.rows import Rows
from survcpm.kernels.dense import exceeds
from survcpm.likelihoods.firth import FirthLikelihood, support_of
from survcpm.likelihoods.information import DenseBlock, NotPositiveDefinite
from survcpm.likelihoods.protocol import Evaluation, Family, Grouped, Likelihood, SlopePenalty
from survcpm.likelihoods.shrinkage import Shrinkage

# Two cheap signs that an estimate may be infinite: more steps than this, or less information
# than this for each unit of weight in some direction.
_USUAL_STEPS = 16
_COLLAPSED = 1e-9
# With less information than this, steps stop only because they are lost in rounding.
_ROUNDING = 1e-14
_MOST_STEPS = 500
# A cell on the brink can fill and empty by turns. Either fit will then do.
_MOST_SUPPORTS = 4
_PILOT_FROM = 30_000


@dataclass(frozen=True, eq=False)
class Problem:
    """`firth` adds Firth's penalty to the family's likelihood, in place of a `penalty`.

    `solve` finds `firth_support` itself, and records it in `Solution.solved`. It falls back on the
    family `stricter`, whose likelihoods are `Bounded`, if `family` has no maximum.
    """

    rows: Rows
    family: Family
    penalty: SlopePenalty | None = None
    rule: StepRule = plain_step
    firth: bool = False
    firth_support: Bools | None = None
    stricter: Family | None = None

    @property
    def is_penalised(self) -> bool:
        return self.firth or self.penalty is not None

    def with_columns(self, columns: Sequence[int] | Ints) -> "Problem":
        columns = np.asarray(columns, dtype=np.intp)
        penalty = None if self.penalty is None else self.penalty.with_columns(columns)
        return replace(self, rows=self.rows.with_columns(columns), penalty=penalty)

    def with_added_offset(self, offset: Floats) -> "Problem":
        """`offset` is in the rows' order, as are `weights` below."""
        return replace(self, rows=self.rows.with_added_offset(offset))

    def with_weights(self, weights: Floats) -> "Problem":
        return replace(self, rows=self.rows.with_weights(weights))

    def stricter_problem(self) -> "Problem | None":
        if self.stricter is None or self.is_penalised:
            return None
        return replace(self, family=self.stricter, rule=Constrained(self.rule), stricter=None)

    def newton(self) -> Newton:
        """Climbs the penalised objective. Under Firth's penalty it serves one ascent only."""
        likelihood = self.family(self.rows)
        if self.firth:
            return Newton(
                FirthLikelihood(likelihood, self.firth_support), rule=SecantRule(self.rule)
            )
        return Newton(likelihood, self.penalty, self.rule)


@dataclass(frozen=True, eq=False)
class Solution:
    """The maximum of a problem.

    With `separation`, there is no maximum, only a limit. `solved`, `likelihood`, `theta` and
    `evaluation` are then those of the limiting problem: it has only the columns
    `separation.kept`, and each set of rows that tie along the direction is a stratum.

    `likelihood` and `evaluation` never include a penalty.
    """

    problem: Problem
    solved: Problem
    likelihood: Likelihood
    theta: Floats
    evaluation: Evaluation
    steps: int
    separation: Separation | None = None
    firth_penalty: float = 0.0

    @property
    def log_likelihood(self) -> float:
        """Without any penalty."""
        return self.evaluation.value

    @property
    def objective(self) -> float:
        """The penalised log-likelihood, which is what was maximised."""
        penalty = self.solved.penalty
        cost = 0.0 if penalty is None else penalty.value(self.finite_slopes)
        return self.log_likelihood + self.firth_penalty - cost

    @property
    def columns(self) -> Ints:
        """The problem's columns that theta has slopes for."""
        if self.separation is None:
            return np.arange(self.problem.rows.n_columns)
        return self.separation.kept

    @property
    def finite_slopes(self) -> Floats:
        """The slopes in theta."""
        return self.theta[self.likelihood.n_baseline :]

    @property
    def slopes(self) -> Floats:
        """One for each of the problem's columns; ±inf or NaN where there is no finite estimate."""
        if self.separation is None:
            return self.finite_slopes
        slopes = self.separation.limits.copy()
        slopes[self.columns] += self.finite_slopes
        return slopes


def solve(problem: Problem, start: Floats | None = None) -> Solution:
    """Maximise, from the theta `start` if given. Raises ConvergenceError on failure."""
    if problem.firth:
        return _solve_firth(problem, start)
    if problem.stricter is None:
        return _solve_plain(problem, start)
    try:
        return _with_known_baseline(_solve_plain(problem, start))
    except ConvergenceError:
        if (stricter := problem.stricter_problem()) is None:
            raise
    return _with_known_baseline(_solve_plain(stricter, None))


def _with_known_baseline(solution: Solution) -> Solution:
    if has_flat_baseline(solution.evaluation):
        raise _no_maximum(Ascent(solution.theta, solution.evaluation, solution.steps, Failure.FLAT))
    return solution


def has_flat_baseline(evaluation: Evaluation) -> bool:
    """Whether its information is positive only by rounding, if at all."""
    block = evaluation.information.block
    try:
        block.damped(-_ROUNDING).solve(np.ones(block.size))
    except NotPositiveDefinite:
        return True
    return False


def _solve_plain(problem: Problem, start: Floats | None) -> Solution:
    newton = problem.newton()
    likelihood, p = newton.likelihood, problem.rows.n_columns
    ascent = newton.ascend(_start(problem, likelihood) if start is None else start, _USUAL_STEPS)
    if ascent.failure or _collapsed(ascent, problem, _suspicious(problem.rows)):
        movable = np.ones(p, dtype=bool) if problem.penalty is None else problem.penalty.exempt
        if separation := find_separation(likelihood, movable):
            return _solve_limit(problem, separation)
        if ascent.failure:
            ascent = finish(newton, ascent.theta, ascent.steps)
        ascent = _settle(problem, newton, ascent)
    return _solution(problem, problem, likelihood, ascent)


def _solution(
    problem: Problem,
    solved: Problem,
    likelihood: Likelihood,
    ascent: Ascent,
    separation: Separation | None = None,
) -> Solution:
    evaluation = ascent.evaluation
    if solved.penalty is not None:
        # The likelihood still slopes at a penalised maximum, so the last step changed its value.
        evaluation = likelihood.evaluate(ascent.theta, evaluation.workspace)
    return Solution(problem, solved, likelihood, ascent.theta, evaluation, ascent.steps, separation)


def _solve_firth(problem: Problem, start: Floats | None) -> Solution:
    """Where cells may be empty, fit again until the penalty's support is the estimate's own."""
    plain = problem.family(problem.rows)
    theta = _firth_start(problem, plain) if start is None else start
    # The last step does not square the error here, so go on as far as the differences' rounding,
    # which grows with the number of intercepts, allows.
    tolerance = max(1e-13 / problem.rows.total_weight, 1e-21 * (10 + plain.n_baseline))
    tolerance = min(tolerance, TOLERANCE)
    support, solution = support_of(plain, theta), None
    for _ in range(_MOST_SUPPORTS):
        solved = replace(problem, firth_support=support)
        ascent = solved.newton().ascend(theta, _MOST_STEPS, tolerance)
        reached = support_of(plain, ascent.theta)
        # Rounding decides whether an ascent that runs off ends as a failure.
        ran_off = solution is not None and _collapsed(ascent, problem)
        parametric = isinstance(ascent.evaluation.information.block, DenseBlock)
        flat = parametric and has_flat_baseline(ascent.evaluation)
        if not ascent.failure and (flat or _collapsed(ascent, problem, _ROUNDING)):
            ascent = replace(ascent, failure=Failure.FLAT)
        if not (ascent.failure or ran_off):
            theta = ascent.theta
            evaluation = plain.evaluate(theta, ascent.evaluation.workspace)
            penalty = ascent.evaluation.value - evaluation.value
            solution = Solution(
                problem, solved, plain, theta, evaluation, ascent.steps, None, penalty
            )
        elif support is not None and reached is not None:
            reached |= support  # It ran off through a cell that the penalty did not count.
        if support is None or reached is None or np.array_equal(reached, support):
            break
        support = reached
    if solution is None:
        if ascent.evaluation.value == -np.inf:
            ascent = replace(ascent, failure=Failure.NO_DETERMINANT)
        raise _no_maximum(ascent)
    return solution


def _firth_start(problem: Problem, plain: Likelihood) -> Floats:
    """Firth's steps are dear, so a ridge, which is finite too, takes the first ones.

    Where the likelihood is not concave, the ridge weakens until the determinant has a log.
    """
    p, theta = problem.rows.n_columns, plain.start()
    # A rare level spans thousands of standard deviations, and a ridge of 1 would not hold it.
    sizes = np.maximum(0.05 * np.ptp(problem.rows.x, axis=1) ** 2, 1.0)
    tolerance = min(1e-4, 0.01 / problem.rows.total_weight)
    for strength in 0.25 ** np.arange(12):
        ridge = Newton(plain, Shrinkage(np.zeros(p), strength * sizes), problem.rule)
        ascent = ridge.ascend(theta, _MOST_STEPS, tolerance)
        theta = ascent.theta
        if not _collapsed(ascent, problem):
            break
    return theta


def _start(problem: Problem, likelihood: Likelihood) -> Floats:
    """With many rows, a rough fit to a few of them saves the first steps."""
    rows = problem.rows
    per_stratum = rows.n_rows // rows.timeline.n_strata
    if not rows.n_columns or per_stratum < max(_PILOT_FROM, 400 * rows.n_columns):
        return likelihood.start()
    stride = max(16, rows.n_rows // 50_000)
    if isinstance(likelihood, Grouped):
        few = rows.take(likelihood.pilot_rows(stride))
    else:
        few = rows.take(np.arange(stride // 2, rows.n_rows, stride))
    if problem.penalty is not None:
        weights = np.ones(few.n_rows) if few.weights is None else few.weights
        few = few.with_weights(stride * weights)
    pilot = replace(problem, rows=few).newton()
    ascent = pilot.ascend(pilot.likelihood.start(), 12, tolerance=1e-4)
    if ascent.failure or _collapsed(ascent, problem):
        return likelihood.start()
    return likelihood.start_near(pilot.likelihood, ascent.theta)


def _suspicious(rows: Rows) -> float:
    """The information that a slope on its way to infinity may have left when the steps stop.

    Standardising inflates that of a rare level, by as much as its rows are outweighed.
    """
    lightest = 1.0 if rows.weights is None else float(rows.weights.min())
    return min(max(1e3 * TOLERANCE * rows.total_weight / lightest, _COLLAPSED), 1e-4)


def _collapsed(ascent: Ascent, problem: Problem, least: float = _COLLAPSED) -> bool:
    try:
        schur = ascent.evaluation.information.schur
    except NotPositiveDefinite:
        return True
    if problem.penalty is not None:
        schur = schur[np.ix_(problem.penalty.exempt, problem.penalty.exempt)]
    return not exceeds(schur, least * problem.rows.total_weight)


def finish(newton: Newton, theta: Floats, steps: int = 0, tolerance: float = TOLERANCE) -> Ascent:
    """Climb to a maximum that is known to be finite, or raise ConvergenceError."""
    ascent = newton.ascend(theta, _MOST_STEPS, tolerance)
    if ascent.failure and tolerance > TOLERANCE:
        # A loose tolerance can mistake a slow stretch for a saddle.
        return finish(newton, ascent.theta, steps + ascent.steps)
    ascent = replace(ascent, steps=steps + ascent.steps)
    if ascent.failure:
        raise _no_maximum(ascent)
    return ascent


def _no_maximum(ascent: Ascent) -> ConvergenceError:
    return ConvergenceError(
        f"No maximum of the likelihood was found: {ascent.failure} (after {ascent.steps} steps). "
        "Look for extreme values in the covariates, offset and weights, or try fewer terms or "
        "another link."
    )


def _settle(problem: Problem, newton: Newton, ascent: Ascent) -> Ascent:
    """Refuse a likelihood that only levels off: its decrement vanishes, but its steps do not.

    That needs no separation if the baseline runs off too, as when a scale shrinks to 0.
    """
    k = newton.likelihood.n_baseline
    # A faint penalty has a maximum, but it can lie some steps further on.
    for _ in range(4 if newton.penalty is None else 20):
        before, again = ascent.theta[k:], newton.ascend(ascent.theta, _MOST_STEPS)
        if again.failure or _collapsed(again, problem, _ROUNDING):
            break
        ascent = replace(again, steps=ascent.steps + again.steps)
        if (np.abs(ascent.theta[k:] - before) <= 1e-5 * (1 + np.abs(before))).all():
            return ascent
    raise ConvergenceError(
        "The likelihood has no maximum: it levels off as the coefficients grow without end. The "
        "covariates may reproduce the outcome, or the sample may be too small for this model. "
        "Try fewer terms, another baseline or link, or penalty=sc.Ridge(lam)."
    )


def _solve_limit(problem: Problem, separation: Separation) -> Solution:
    """Far along the direction, rows whose scores differ no longer share any intercept."""
    levels = separation.levels(problem.rows.combination(separation.direction))
    pairs = problem.rows.timeline.row_strata() * (levels.max() + 1) + levels
    limit = problem.with_columns(separation.kept)
    limit = replace(limit, rows=limit.rows.regrouped(np.unique(pairs, return_inverse=True)[1]))
    newton = limit.newton()
    ascent = finish(newton, newton.likelihood.start())
    if ascent.steps > _USUAL_STEPS or _collapsed(ascent, limit):
        ascent = _settle(limit, newton, ascent)
    return _solution(problem, limit, newton.likelihood, ascent, separation)
