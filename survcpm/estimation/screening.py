"""One lasso fit of many columns, found by fitting only those that the data pull off zero."""

from functools import cached_property
from typing import Any

import numpy as np

from survcpm.arrays import Ints
from survcpm.errors import ConvergenceError
from survcpm.estimation.problem import Problem, Solution, solve
from survcpm.likelihoods.links import LINKS
from survcpm.likelihoods.many_slopes import column_sums
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.shrinkage import Shrinkage

# So few columns cost less than choosing among them.
FEW_COLUMNS = 32
# A column is taken once its gradient reaches this share of its lasso, to save further rounds.
LIKELY = 0.88
# The most columns that the first round adds. Later ones may double the number.
_FIRST_ROUND = 100


class ScreenedSolution(Solution):
    """The information in all the slopes costs more than the fit, so it waits until needed.

    `part` is the same maximum on the columns `chosen`. All the other slopes are held at zero.
    """

    part: Solution | None = None
    chosen: Ints

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    @cached_property
    def evaluation(self) -> Evaluation:
        return self.likelihood.evaluate(self.theta)

    @cached_property
    def log_likelihood(self) -> float:
        return self.evaluation.value


def solve_screened(problem: Problem) -> Solution:
    """As `solve`. The columns left out are checked, so this is the maximum over all of them."""
    penalty = problem.penalty
    if not isinstance(penalty, Shrinkage) or np.count_nonzero(penalty.lasso) <= FEW_COLUMNS:
        return solve(problem)
    return (None if _may_strand(problem) else _screen(problem, penalty)) or solve(problem)


def _may_strand(problem: Problem) -> bool:
    """Whether a fit of few columns can end on a lesser peak or a plateau, and hold the rest there.

    With entry times a baseline can run off towards a limit, unless it is a free hazard.
    """
    link = getattr(problem.family, "link", LINKS["loglog"]).name
    if problem.rows.timeline.entry is None:
        return link == "cauchit"
    return link != "loglog" or hasattr(problem.family, "basis")


def _screen(problem: Problem, penalty: Shrinkage) -> Solution | None:
    """None if some of the columns have no maximum by themselves, as all of them still may."""
    x, lasso = problem.rows.x, penalty.lasso
    chosen, slopes, start, steps = lasso == 0, np.zeros(len(x)), None, 0
    while True:
        try:
            part = solve(problem.with_columns(np.flatnonzero(chosen)), start)
        except ConvergenceError:
            return None
        if part.separation is not None:
            return None
        baseline, steps = part.theta[: part.likelihood.n_baseline], steps + part.steps
        slopes[chosen] = part.finite_slopes
        gradient = column_sums(x, part.evaluation.scores.by_predictor()[None])[0]
        pulls = np.where(chosen, 0.0, np.abs(gradient)) / np.maximum(lasso, 1e-200)
        if pulls.max() <= 1:
            return ScreenedSolution(
                problem=problem,
                solved=problem,
                likelihood=problem.family(problem.rows),
                theta=np.concatenate([baseline, slopes]),
                steps=steps,
                log_likelihood=part.log_likelihood,
                part=part,
                chosen=np.flatnonzero(chosen),
            )
        # Of equal columns, the first is taken whatever the rounding.
        order = np.argsort(-np.log(pulls + LIKELY).round(9), kind="stable")
        hardest = order[: max(_FIRST_ROUND, np.count_nonzero(chosen))]
        chosen[hardest] |= pulls[hardest] >= LIKELY
        if chosen.mean() > 0.9:
            return solve(problem, np.concatenate([baseline, slopes]))
        start = np.concatenate([baseline, slopes[chosen]])
