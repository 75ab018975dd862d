"""Bootstrap resamples as weights on the sorted rows, and the model fitted again to each."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import ConvergenceError
from survcpm.estimation.problem import Problem, Solution, solve
from survcpm.inference.estimate import Estimate
from survcpm.inference.repeats import repeat
from survcpm.inputs.rows import Rows, first_dependent, gram
from survcpm.likelihoods.protocol import Likelihood

Result = TypeVar("Result")

# Drawing rows would break up matched sets, and so overstate the error. With at least this many
# strata, of fewer than this many rows on average, whole strata are drawn.
_MATCHED = 20
_REDUNDANT = 1e-11


class Failure(Enum):
    """Why a resample gave no finite estimate."""

    REDUNDANT = "a column was constant or redundant"
    UNSOLVED = "no maximum was found"
    INFINITE = "an estimate was infinite"
    UNPREDICTED = "some rows had no prediction"


@dataclass(frozen=True, eq=False)
class Resampler:
    """It holds no compiled object, so that it can be sent to other processes.

    Attributes
    ----------
    theta
        The fit to all the rows, from which each refit starts.
    by
        What is drawn. A "copy" is one of the rows that a whole-number weight stands for.
    units
        The cluster or stratum of each sorted row, when those are drawn.
    """

    problem: Problem
    theta: Floats
    by: Literal["row", "copy", "cluster", "stratum"]
    units: Ints | None = None

    @classmethod
    def of(cls, estimate: Estimate) -> "Resampler":
        problem, theta = estimate.solution.problem, estimate.solution.theta
        rows, timeline = problem.rows, problem.rows.timeline
        if estimate.clusters is not None:
            return cls(problem, theta, "cluster", estimate.clusters[timeline.order])
        # As in the fit's own errors, a sandwich takes a weight to belong to a single row.
        copies = rows.weights is not None and not estimate.robust and not (rows.weights % 1).any()
        size = rows.total_weight if copies else rows.n_rows
        if timeline.n_strata >= _MATCHED and size < _MATCHED * timeline.n_strata:
            return cls(problem, theta, "stratum", timeline.row_strata())
        return cls(problem, theta, "copy" if copies else "row")

    def __reduce__(self) -> tuple[Any, ...]:
        return Resampler, (self.problem, self.theta, self.by, self.units)

    @cached_property
    def n_units(self) -> int:
        rows = self.problem.rows
        if self.units is not None:
            return int(self.units.max()) + 1
        return round(rows.total_weight) if self.by == "copy" else rows.n_rows

    @cached_property
    def holds_strata(self) -> bool:
        """Whether each stratum is drawn whole, so that its own curve would never vary."""
        if self.units is None:
            return False
        starts = self.problem.rows.timeline.row_starts
        return bool((self.units == self.units[starts[:-1]].repeat(np.diff(starts))).all())

    @cached_property
    def whole_weights(self) -> Floats:
        """Those of the original rows."""
        rows = self.problem.rows
        return np.ones(rows.n_rows) if rows.weights is None else rows.weights

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.problem.family(self.problem.rows)

    def weights(self, rng: np.random.Generator) -> Floats:
        """One resample: a weight for each sorted row, which is 0 if it was not drawn."""
        rows, size = self.problem.rows, self.n_units
        if self.by == "copy" and rows.weights is not None:
            return rng.multinomial(size, rows.weights / rows.total_weight).astype(float)
        counts = np.bincount(rng.integers(size, size=size), minlength=size).astype(float)
        counts = counts if self.units is None else counts[self.units]
        return counts if rows.weights is None else counts * rows.weights

    def refit(self, weights: Floats) -> Solution | Failure:
        """The fit with these weights. Its estimates may be infinite."""
        problem = self.problem.with_weights(weights)
        rows, penalty = problem.rows, problem.penalty
        if _is_redundant(
            rows if penalty is None else rows.with_columns(penalty.exempt.nonzero()[0])
        ):
            return Failure.REDUNDANT
        if not _has_contrast(rows):
            return Failure.UNSOLVED
        likelihood = problem.family(rows)
        warm = likelihood.start_near(self.likelihood, self.theta)
        # What suits the whole sample can be a poor start for a resample; the plain one is safe.
        for start in (warm, None):
            try:
                return solve(replace(problem, family=_Built(problem, likelihood)), start)
            except ConvergenceError:
                continue
        return Failure.UNSOLVED

    def finite_refit(self, weights: Floats) -> Solution | Failure:
        solution = self.refit(weights)
        infinite = isinstance(solution, Solution) and solution.separation is not None
        return Failure.INFINITE if infinite else solution

    def run(
        self,
        measure: Callable[[Floats], Result],
        count: int,
        *,
        seed: int,
        n_jobs: int | None,
        label: str,
    ) -> list[Result]:
        """measure(weights) for each of `count` resamples."""
        return repeat(partial(self._once, measure), count, seed=seed, n_jobs=n_jobs, label=label)

    @np.errstate(all="ignore")
    def _once(self, measure: Callable[[Floats], Result], rng: np.random.Generator) -> Result:
        return measure(self.weights(rng))


@dataclass(frozen=True, eq=False)
class _Built:
    """A problem's family, which spares building the likelihood of its own rows a second time."""

    problem: Problem
    likelihood: Likelihood

    def __call__(self, rows: Rows, /) -> Likelihood:
        return self.likelihood if rows is self.problem.rows else self.problem.family(rows)


def count_failures(results: list[Any]) -> Counter[Failure]:
    return Counter(result for result in results if isinstance(result, Failure))


def _is_redundant(rows: Rows) -> bool:
    if not rows.n_columns:
        return False
    starts = rows.timeline.row_starts
    firsts = rows.x.take(starts[:-1], axis=1, mode="clip")
    x = rows.x - (firsts if len(starts) == 2 else firsts.repeat(np.diff(starts), axis=1))
    return first_dependent(gram(x) / rows.n_rows, _REDUNDANT) is not None


def _has_contrast(rows: Rows) -> bool:
    """Whether some row has an event, and not every row has it at one value."""
    timeline = rows.timeline
    if timeline.high is not None:
        return bool(timeline.values[timeline.high].min() < np.inf)
    return bool(timeline.exact.any()) and not (
        timeline.low[0] == timeline.low[-1] and timeline.exact.all()
    )
