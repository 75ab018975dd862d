"""The curves of a Fine–Gray model, with errors from each row's influence on them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.estimation.problem import Solution
from survcpm.inference.estimate import Estimate
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.inference.variance import Covariance, SandwichCovariance
from survcpm.likelihoods.subdistribution import Subdistribution, SubdistributionScores


class SubdistributionEstimate(Estimate):
    """Tsiatis's errors of a curve do not hold here, as the risk sets' weights are estimated."""

    @cached_property
    def curve_covariance(self) -> Covariance:
        rows, scores = self.solution.solved.rows, self.solution.evaluation.scores
        clusters = None if self.clusters is None else self.clusters[rows.timeline.order]
        return _CurveSandwich(self.baseline.information, scores, rows.n_rows, clusters)

    def curves(
        self, x: Floats, offset: Floats | None, strata: Ints
    ) -> RegressionCurves | LimitCurves:
        curves = super().curves(x, offset, strata)
        if isinstance(curves, RegressionCurves):
            return curves
        eta = curves.finite.eta
        return _LongerLimit(self.solution, self.baseline, self.curve_covariance, x, eta, strata)


class _CurveSandwich(SandwichCovariance):
    """The baseline's error at known slopes, plus what the slopes' error brings."""

    _scores: SubdistributionScores

    def influence(self, gradients: Floats) -> Floats:
        through_slopes = self.information.solve(gradients.T)[self.n_baseline :].T
        by_row = self._scores.along(through_slopes)
        by_row -= self._scores.on_log_hazards(gradients[:, : self.n_baseline])
        if self._clusters is None or not len(by_row):
            return by_row
        return np.array([np.bincount(self._clusters, row) for row in by_row])


class _LongerLimit(LimitCurves):
    """A row with a competing event is seen to be free of the cause to its stratum's end."""

    def _narrow(self, solution: Solution, fitted_scores: Floats, scores: Floats) -> None:
        problem = solution.problem
        assert isinstance(problem.family, Subdistribution)
        timeline = problem.rows.timeline
        ends = timeline.starts[1:][timeline.row_strata()] - 1
        low = np.where(problem.family.competing[timeline.order], ends, timeline.low)
        rows = replace(problem.rows, timeline=replace(timeline, low=low))
        longer = replace(solution, problem=replace(problem, rows=rows))
        super()._narrow(longer, fitted_scores, scores)
