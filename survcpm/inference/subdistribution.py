"""The curves of a Fine–Gray model, with errors from each row's influence on them."""

from functools import cached_property

from survcpm.arrays import Floats
from survcpm.inference.estimate import Estimate
from survcpm.inference.variance import Covariance, SandwichCovariance
from survcpm.likelihoods.subdistribution import SubdistributionScores


class SubdistributionEstimate(Estimate):
    """Tsiatis's errors of a curve do not hold here, as the risk sets' weights are estimated."""

    @cached_property
    def curve_covariance(self) -> Covariance:
        rows, scores = self.solution.solved.rows, self.solution.evaluation.scores
        clusters = None if self.clusters is None else self.clusters[rows.timeline.order]
        return _CurveSandwich(self.baseline.information, scores, rows.n_rows, clusters)


class _CurveSandwich(SandwichCovariance):
    """The baseline's error at known slopes, plus what the slopes' error brings."""

    _scores: SubdistributionScores

    def _row_influence(self, gradients: Floats) -> Floats:
        through_slopes = self.information.solve(gradients.T)[self.n_baseline :].T
        by_row = self._scores.along(through_slopes)
        by_row -= self._scores.on_log_hazards(gradients[:, : self.n_baseline])
        return by_row
