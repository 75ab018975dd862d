"""A penalty's path at given strengths: slopes, log-likelihoods and degrees of freedom."""

from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.estimation.path import Path
from survcpm.estimation.profiled import Profiled
from survcpm.inference.estimate import lost_freedom


class PathTrace:
    """`slopes` and `log_likelihoods` have one row for each strength."""

    def __init__(self, path: Path, strengths: Floats, *, with_freedom: bool = True) -> None:
        self._problem, self._unit, self.strengths = path.problem, path.unit, strengths
        self._baseline = path.top.theta[: path.top.likelihood.n_baseline]
        self._is_lasso = not path.unit.ridge.any()
        self.slopes = np.empty((len(strengths), path.problem.rows.n_columns))
        self.log_likelihoods = np.empty(len(strengths))
        self._known_freedom: dict[int, float] = {}
        row = 0
        for points in path.follow(strengths):
            where = slice(row, row + len(points.strengths))
            self.slopes[where], self.log_likelihoods[where] = points.slopes, points.log_likelihoods
            if with_freedom and not self._is_lasso and points.information is not None:
                self._known_freedom[row] = self._freedom(row, points.columns, points.information)
            row = where.stop

    @cached_property
    def freedom(self) -> Floats:
        """The slopes' effective number. With a ridge it can cost more than the path itself."""
        free = (self.slopes != 0) | (self._unit.lasso == 0)
        counts, baseline = free.sum(axis=1, dtype=float), self._baseline
        for row in () if self._is_lasso else np.flatnonzero(counts).tolist():
            if row in self._known_freedom:
                counts[row] = self._known_freedom[row]
                continue
            columns = np.flatnonzero(free[row])
            rows, slopes = self._problem.rows.with_columns(columns), self.slopes[row, columns]
            if len(baseline):
                baseline = Profiled(self._problem, baseline).climb(rows.x, slopes, baseline).theta
            at = self._problem.family(rows).evaluate(np.concatenate([baseline, slopes]))
            information = at.information.schur
            counts[row] = self._freedom(row, columns, information)
        return counts

    def _freedom(self, row: int, columns: Ints, information: Floats) -> float:
        curvature = self._unit.scaled(self.strengths[row]).curvature(self.slopes[row])[columns]
        return len(columns) - lost_freedom(information, curvature)
