"""Refits of an unpenalised Cox model to resamples, at a fifth of the cost of the general way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.estimation.problem import Solution
from survcpm.inference.variance import ModelCovariance
from survcpm.inputs.rows import Rows
from survcpm.inputs.timeline import count_passed
from survcpm.kernels import refits
from survcpm.likelihoods.free import Free
from survcpm.likelihoods.partial import Partial

# The last step of a climb: for coefficients that are reported, and for indexes that are averaged.
FINE, COARSE = 1e-9, 2e-6


class HazardRefit(NamedTuple):
    """`value` is the log-likelihood; `alpha` is at the places that were asked for."""

    slopes: Floats
    value: float
    alpha: Floats | None
    sample: refits.HazardSample
    workspace: Floats

    def null_value(self) -> float:
        """The resample's log-likelihood with no covariates."""
        return self.sample.null_value(self.workspace)


@dataclass(frozen=True, eq=False)
class HazardRefits:
    """`slopes`, `information` and its `inverse` are those of the fit to all the rows."""

    rows: Rows
    method: int
    slopes: Floats
    information: Floats
    inverse: Floats

    @classmethod
    def of(cls, solution: Solution) -> "HazardRefits | None":
        problem, information = solution.problem, solution.evaluation.information
        rows = problem.rows
        if problem.is_penalised or rows.timeline.entry is not None or not rows.n_columns:
            return None
        if isinstance(problem.family, Partial):
            method = refits.EFRON if problem.family.efron else refits.BRESLOW
        elif isinstance(problem.family, Free) and problem.family.link.name == "loglog":
            method = refits.FULL
        else:
            return None
        inverse = ModelCovariance(information).slopes
        return cls(rows, int(method), solution.slopes, information.schur, inverse)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_whole"}

    def places(self, at: Sequence[Floats], *, inclusive: bool = True) -> Ints:
        """For `refit` to give α at these values of each stratum, or else just before them."""
        timeline = self.rows.timeline
        return np.concatenate(
            [
                start + s + count_passed(timeline.values[start:stop], at[s], inclusive=inclusive)
                for s, (start, stop) in enumerate(pairwise(timeline.starts.tolist()))
            ]
        )

    def refit(self, weights: Floats, settled: float, places: Ints | None) -> HazardRefit | None:
        """None when the resample is anything but ordinary."""
        slopes, timeline = self.slopes.copy(), self.rows.timeline
        sample, workspace = self._sample(weights), np.empty(self._workspace_size)
        value = sample.climb(self.rows.x, slopes, self.inverse.copy(), settled, workspace)
        if math.isnan(value):
            return None
        alpha = None
        if places is not None:
            hazards = np.empty(timeline.starts[-1] + timeline.n_strata)
            sample.fill_hazards(workspace, timeline.starts, hazards)
            alpha = -np.log(hazards[places])
        return HazardRefit(slopes, value, alpha, sample, workspace)

    def recalibrate(self, refit: HazardRefit, score: Floats) -> tuple[float, float] | None:
        """The slope of the refit's `score` in the original rows, and their log-likelihood."""
        # That likelihood is close to a known quadratic along the refit's slopes.
        pull = self.information.dot(refit.slopes)
        inverse = np.array([[1 / pull.dot(refit.slopes)]])
        slope = pull.dot(self.slopes) * inverse[0]
        value = self._whole.climb(score[None], slope, inverse, COARSE, refit.workspace)
        return None if math.isnan(value) else (slope[0], value)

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
