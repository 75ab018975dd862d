"""lifelines' penalty, and a fit with no intercept, in the terms of the native solvers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.problem import Problem
from survcpm.estimation.screening import solve_screened
from survcpm.inference.estimate import Estimate
from survcpm.inference.located_estimate import estimate_located
from survcpm.inputs.rows import Scaling, refuse_redundant
from survcpm.lifelines.checks import as_numbers
from survcpm.likelihoods.shrinkage import Shrinkage
from survcpm.models.penalties import checked_number


@dataclass(frozen=True)
class Penalizer:
    """`strengths` has one value, or one for each coefficient in lifelines' order."""

    strengths: tuple[float, ...]
    l1_ratio: float
    intercept: bool

    @classmethod
    def read(cls, penalizer: Any, l1_ratio: float, intercept: bool) -> "Penalizer | None":
        """None for a plain fit."""
        given = as_numbers(penalizer, "penalizer").tolist()
        if not all(0 <= strength <= 1e20 for strength in given):
            raise ValueError(f"penalizer={penalizer!r} must be from 0 to 1e20.")
        if intercept and not any(given):
            return None
        return cls(tuple(given), checked_number("l1_ratio", l1_ratio, 1.0), intercept)

    def __str__(self) -> str:
        """What the native summary says of it."""
        strengths = ", ".join(f"{strength:g}" for strength in self.strengths)
        text = f"lifelines' penalizer {strengths}, l1_ratio {self.l1_ratio:g}"
        return text if self.intercept else f"{text}; no intercept"

    def estimate(
        self, problem: Problem, scaling: Scaling, names: list[Any], order: list[int], cox: bool
    ) -> Estimate:
        """Solve, with this in place of the problem's penalty. `names` are at the places `order`."""
        rows = problem.rows
        spreads = rows.x.std(axis=1, ddof=1)
        if cox:  # lifelines counts the rows here, whatever their weights.
            penalty = self._shrinkage(rows.n_rows, spreads, order)
        else:
            penalty = self._shrinkage(
                rows.total_weight, np.append(spreads, 1), [*order, len(order)]
            )
        origin = None if self.intercept else -scaling.centres / scaling.scales
        tested = rows if origin is None else replace(rows, x=rows.x - origin[:, None])
        free = np.flatnonzero(penalty.exempt[: len(order)])
        refuse_redundant(tested.with_columns(free), [names[order.index(j)] for j in free.tolist()])
        if cox:
            return Estimate(solve_screened(replace(problem, penalty=penalty)))
        return estimate_located(problem, penalty, origin)

    def _shrinkage(self, count: float, spreads: Floats, order: list[int]) -> Shrinkage:
        """count × strengths, on the coefficients times their `spreads`."""
        if len(self.strengths) not in (1, len(order)):
            raise ValueError(
                f"penalizer has {len(self.strengths)} values. Give one, or one for each of the "
                f"{len(order)} penalised coefficients."
            )
        share, strengths = self.l1_ratio, np.empty(len(order))
        strengths[order] = count * np.array(self.strengths)
        return Shrinkage(strengths * share * spreads, strengths * (1 - share) * spreads**2)
