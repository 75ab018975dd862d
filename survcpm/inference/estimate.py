"""A solved problem with its covariance: all that inference needs, and no labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.estimation.problem import Solution, solve
from survcpm.estimation.screening import ScreenedSolution
from survcpm.inference.limit import Limit
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.random_sd import RandomSd
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.inference.variance import Covariance, ModelCovariance, SandwichCovariance
from survcpm.inputs.rows import Rows
from survcpm.likelihoods.information import Information, solve_positive
from survcpm.likelihoods.protocol import Baseline
from survcpm.likelihoods.shrinkage import RIGID


@dataclass(frozen=True, eq=False)
class Estimate:
    """Everything here is on the rows' standardised scale, where positive means larger Y.

    Attributes
    ----------
    robust
        Whether errors come from the sandwich.
    clusters
        The cluster of each row, in the sample's order.
    """

    solution: Solution
    robust: bool = False
    clusters: Ints | None = None

    @cached_property
    def is_shrunk(self) -> bool:
        return self.solution.solved.penalty is not None

    @cached_property
    def n_clusters(self) -> int | None:
        return None if self.clusters is None else int(self.clusters.max()) + 1

    def clusters_of(self, rows: Rows) -> Ints | None:
        """The cluster of each of these sorted rows."""
        return None if self.clusters is None else self.clusters[rows.timeline.order]

    @cached_property
    def _curvature(self) -> Floats:
        penalty, slopes = self.solution.solved.penalty, self.solution.finite_slopes
        return np.zeros(len(slopes)) if penalty is None else penalty.curvature(slopes)

    @cached_property
    def held(self) -> Bools:
        """Which slopes the lasso holds at zero. Every variance treats them as known."""
        held = np.zeros(self.solution.problem.rows.n_columns, dtype=bool)
        held[self.solution.columns] = self._curvature == RIGID
        return held

    @cached_property
    def information(self) -> Information:
        """That of the solution's theta, with a ridge's or lasso's; Firth's penalty adds none."""
        information = self.solution.evaluation.information
        if self.solution.solved.penalty is None:
            return information
        return Information(information.block, information.corner + np.diag(self._curvature))

    @cached_property
    def _part(self) -> tuple[Ints, "Estimate"] | None:
        """The few columns on which a wide lasso was fitted, and its estimate on those alone."""
        solution = self.solution
        if not isinstance(solution, ScreenedSolution) or solution.part is None:
            return None
        return solution.chosen, Estimate(solution.part, self.robust, self.clusters)

    def _widened(self, columns: Ints, matrix: Floats, elsewhere: float) -> Floats:
        full = np.full((len(self.solution.slopes),) * 2, elsewhere)
        full[np.ix_(columns, columns)] = matrix
        return full

    @cached_property
    def covariance(self) -> Covariance:
        """That of the solution's theta."""
        if not self.robust:
            if self._part is None:
                return ModelCovariance(self.information)
            columns, part = self._part
            slopes = self._widened(columns, part.covariance.slopes, 0.0)
            return ModelCovariance(self.information, slopes)
        rows = self.solution.solved.rows
        scores = self.solution.evaluation.scores
        return SandwichCovariance(self.information, scores, rows.n_rows, self.clusters_of(rows))

    @cached_property
    def slope_covariance(self) -> Floats:
        """p × p, with NaN for a slope that has no finite estimate or is held at zero."""
        solution = self.solution
        if solution.separation is None and solution.solved.penalty is None:
            return self.covariance.slopes
        if self._part is not None:
            return self._widened(self._part[0], self._part[1].slope_covariance, np.nan)
        full = self._widened(solution.columns, self.covariance.slopes, np.nan)
        known = np.isfinite(solution.slopes) & ~self.held
        return np.where(np.outer(known, known), full, np.nan)

    @property
    def slope_variances(self) -> Floats:
        """The diagonal of `slope_covariance`."""
        if self._part is None:
            return self.slope_covariance.diagonal()
        variances = np.full(len(self.solution.slopes), np.nan)
        variances[self._part[0]] = self._part[1].slope_variances
        return variances

    def only_held(self, contrasts: Floats) -> Bools:
        """Contrasts of held slopes alone. Their variance of 0 would pass for proof of no effect."""
        return np.asarray(contrasts.any(axis=1) & ~contrasts[:, ~self.held].any(axis=1))

    def combine(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """The estimates and variances of contrasts @ slopes, for contrasts of shape (m, p).

        A contrast of infinite slopes is finite if it does not move along the separation.
        """
        solution = self.solution
        columns, estimate = self._part or (solution.columns, self)
        kept = contrasts[:, columns]
        values = kept @ estimate.solution.finite_slopes
        variances = np.einsum("mp,mp->m", kept @ estimate.covariance.slopes, kept)
        if self.is_shrunk:
            variances[self.only_held(contrasts)] = np.nan
        if solution.separation is None:
            return values, variances
        moves = contrasts @ solution.separation.edges.T
        least = 1e-8 * np.abs(contrasts).max(axis=1, keepdims=True)
        rises, falls = (moves > least).any(axis=1), (moves < -least).any(axis=1)
        values = np.select([rises & falls, rises, falls], [np.nan, np.inf, -np.inf], values)
        return values, np.where(rises | falls, np.nan, variances)

    @cached_property
    def n_parameters(self) -> float:
        """Those of the baseline and the slopes, for AIC; a shrunk slope counts as under 1."""
        if self._part is not None:
            return self._part[1].n_parameters
        solution = self.solution
        evaluation = solution.evaluation
        if solution.separation is not None:
            likelihood = solution.problem.family(solution.problem.rows)
            evaluation = likelihood.evaluate(likelihood.start())
        count = evaluation.information.block.size + solution.problem.rows.n_columns
        if solution.solved.penalty is None:
            return count
        return count - lost_freedom(solution.evaluation.information.schur, self._curvature)

    @cached_property
    def null_solution(self) -> Solution:
        """The fit with no covariates and no penalty; an offset stays."""
        return solve(replace(self.solution.problem.with_columns([]), penalty=None, firth=False))

    @cached_property
    def baseline(self) -> Baseline:
        return self.solution.likelihood.baseline(self.solution.theta, self.solution.evaluation)

    @cached_property
    def curve_covariance(self) -> Covariance:
        """That of the baseline's parameters and the slopes."""
        if self.baseline.information is self.solution.evaluation.information:
            return self.covariance
        # The likelihood has no baseline of its own, and one was estimated after it.
        return ModelCovariance(self.baseline.information, self.covariance.slopes)

    @cached_property
    def random_sd(self) -> RandomSd:
        """Only with a random intercept."""
        return RandomSd(self.solution)

    @cached_property
    def limit(self) -> Limit:
        """Only with separation."""
        return Limit.of(self.solution)

    def curves(
        self, x: Floats, offset: Floats | None, strata: Ints
    ) -> RegressionCurves | LimitCurves:
        """The curves of the standardised rows `x`, of shape (G, p)."""
        solution, covariance = self.solution, self.curve_covariance
        kept = x if solution.separation is None else x[:, solution.columns]
        eta = kept @ solution.finite_slopes + (0.0 if offset is None else offset)
        if solution.separation is None:
            return RegressionCurves(self.baseline, covariance, x, eta, strata)
        if solution.separation.held is not None:
            eta = eta + x @ solution.separation.held
        return LimitCurves(self.limit, self.baseline, covariance, x, eta, strata)


def lost_freedom(information: Floats, curvature: Floats) -> float:
    """p less the effective degrees of freedom, trace((I + curvature)⁻¹ I) (Gray, 1992)."""
    free = np.flatnonzero(curvature < RIGID)
    stiffness = np.diag(curvature[free])
    shares = 0.0
    if stiffness.any():
        shares = solve_positive(information[np.ix_(free, free)] + stiffness, stiffness).trace()
    return len(curvature) - len(free) + float(shares)
