"""Validation's refits of an unpenalised Cox model, at a fifth of the cost of the general way."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.estimation.problem import Solution
from survcpm.inference.horizon import Horizon
from survcpm.inference.variance import ModelCovariance
from survcpm.inputs.rows import Rows
from survcpm.kernels import refits
from survcpm.likelihoods.free import Free
from survcpm.likelihoods.partial import Partial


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
class HazardRefits:
    """`counted` marks the events up to the horizon; the next three are the fit's to all rows."""

    rows: Rows
    method: int
    counted: Bools | None
    slopes: Floats
    information: Floats
    inverse: Floats

    @classmethod
    def of(cls, solution: Solution, horizon: Horizon | None) -> "HazardRefits | None":
        problem, information = solution.problem, solution.evaluation.information
        if problem.is_penalised or problem.rows.timeline.entry is not None:
            return None
        if isinstance(problem.family, Partial):
            method = refits.EFRON if problem.family.efron else refits.BRESLOW
        elif isinstance(problem.family, Free) and problem.family.link.name == "loglog":
            method = refits.FULL
        else:
            return None
        counted = None if horizon is None else horizon.below
        inverse = ModelCovariance(information).slopes
        return cls(problem.rows, int(method), counted, solution.slopes, information.schur, inverse)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_whole"}

    def trial(self, weights: Floats) -> Trial | None:
        """None when the resample is anything but ordinary."""
        rows, slopes = self.rows, self.slopes.copy()
        sample, workspace = self._sample(weights), np.empty(self._workspace_size)
        hazards = np.empty(rows.timeline.n_strata)
        counted = None if self.counted is None else self.counted.view(np.uint8)
        value = sample.climb(rows.x, slopes, self.inverse.copy(), workspace, counted, hazards)
        if math.isnan(value):
            return None
        # The original rows' likelihood is close to a known quadratic along these slopes.
        score, pull = rows.combination(slopes), self.information.dot(slopes)
        inverse = 1 / pull.dot(slopes)
        slope = np.array([pull.dot(self.slopes) * inverse])
        tested = self._whole.climb(score[None], slope, np.array([[inverse]]), workspace, None, None)
        if math.isnan(tested):
            return None
        alpha = None if counted is None else -np.log(hazards)
        return Trial(score, sample.null_value(workspace), (1.0, value), (slope[0], tested), alpha)

    @cached_property
    def _workspace_size(self) -> int:
        return refits.workspace_size(self.rows.n_rows, self.rows.n_columns)

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Any, Ints]:
        timeline = self.rows.timeline
        order = np.lexsort((~timeline.exact, timeline.low)).astype(np.int32)
        starts = timeline.row_starts.astype(np.int32)
        return order, timeline.low, timeline.exact.view(np.uint8), starts

    @cached_property
    def _whole(self) -> refits.HazardSample:
        rows = self.rows
        return self._sample(np.ones(rows.n_rows) if rows.weights is None else rows.weights)

    def _sample(self, weights: Floats) -> refits.HazardSample:
        n, n_strata = len(weights), self.rows.timeline.n_strata
        return refits.HazardSample(
            self.method,
            *self._layout,
            weights,
            self.rows.offset,
            np.empty((3, n + 1), dtype=np.int32),
            np.empty((5, n)),
            np.empty((2, n_strata + 1), dtype=np.int32),
        )
