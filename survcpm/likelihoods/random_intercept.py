"""The likelihood with a normal random intercept, integrated out of each cluster.

The intercept is sd × z with z standard normal, so sd is the slope of a latent column. It is the
last of the baseline's parameters in theta. The likelihood is even in it: 0 is no boundary, but a
point where the gradient vanishes.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows, gram
from survcpm.kernels.censored import LOWER_MASS, LOWER_SLOPE, UPPER_MASS, UPPER_SLOPE
from survcpm.kernels.quadrature import (
    ERROR,
    STIFFNESS,
    VALUE,
    Z_LOWER_MASS,
    Z_SLOPE,
    Z_UPPER_MASS,
)
from survcpm.likelihoods.clustered import SdBlock
from survcpm.likelihoods.information import BaselineBlock, Information
from survcpm.likelihoods.intervals import IntervalLikelihood
from survcpm.likelihoods.parametric import ParametricLikelihood
from survcpm.likelihoods.protocol import Baseline, Evaluation, Family, Scores
from survcpm.likelihoods.quadrature import Integral, Posterior


@dataclass(frozen=True, eq=False)
class RandomIntercept:
    """The family that adds a random intercept to the likelihoods of `fixed`.

    Attributes
    ----------
    clusters
        The cluster of each row, in the sample's order.
    nodes
        The number of quadrature nodes, or None to give each cluster as many as it needs.
    held
        Whether sd stays at its starting value.
    """

    kind: "type[RandomLikelihood]"
    fixed: Family
    clusters: Ints
    nodes: int | None = None
    held: bool = False

    def __call__(self, rows: Rows) -> "RandomLikelihood":
        return self.kind(self, rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomEvaluation(Evaluation):
    """`known` has the posterior means of the fixed model's derivatives, where it keeps any."""

    likelihood: "RandomLikelihood"
    posterior: Posterior
    known: Evaluation | None = None


class RandomLikelihood(ABC):
    """What the free and the parametric baseline share. Each row gives one or two terms."""

    fixed: IntervalLikelihood | ParametricLikelihood

    def __init__(self, family: RandomIntercept, rows: Rows) -> None:
        self.family, self.rows = family, rows
        self.clusters = family.clusters[rows.timeline.order]
        self._prepare()
        self.link, self.n_baseline = self.fixed.link, self.fixed.n_baseline + 1

    @abstractmethod
    def _prepare(self) -> None:
        """Set `fixed`, and call `_set_terms`."""

    @abstractmethod
    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> RandomEvaluation: ...

    def _set_terms(self, rows: Ints, n_densities: int, weights: Floats | None) -> None:
        """The row of each term; the densities come first."""
        family, self.term_rows = self.family, rows
        self._integral = Integral(
            self.fixed.link,
            self.clusters[rows],
            int(family.clusters.max()) + 1,
            np.arange(len(rows)) < n_densities,
            weights,
            family.nodes,
        )

    def sd(self, theta: Floats) -> float:
        return float(theta[self.n_baseline - 1])

    def without_sd(self, vector: Floats) -> Floats:
        """The fixed model's part of a theta, or of a step on the support."""
        place = len(vector) - self.rows.n_columns - 1
        return np.concatenate([vector[:place], vector[place + 1 :]])

    def with_sd(self, vector: Floats, sd: float) -> Floats:
        place = len(vector) - self.rows.n_columns
        return np.concatenate([vector[:place], [sd], vector[place:]])

    def start(self) -> Floats:
        """The variance by moments, from products of the null scores within clusters."""
        theta = self.fixed.start()
        weights = 1.0 if self.rows.weights is None else self.rows.weights
        with np.errstate(all="ignore"):
            scores = self.fixed.evaluate(theta).scores.by_predictor() / weights
            first, second, fourth = (
                np.bincount(self.clusters, weights * scores**power) for power in (1, 2, 4)
            )
            variance = (first**2 - second).sum() / (second**2 - fourth).sum()
        # The null baseline describes the mixture, in which this is the clusters' share.
        share = float(np.clip(np.nan_to_num(variance / self.link.spread**2), 0.01, 0.8))
        return self.stretched(self.with_sd(theta, 0.0), self.link.spread / (1 / share - 1) ** 0.5)

    def stretched(self, theta: Floats, sd: float) -> Floats:
        """A theta with another sd, but about the same distribution of the outcome."""
        before, after = np.hypot(self.link.spread, [self.sd(theta), sd])
        return self.with_sd(self.without_sd(theta) * (after / before), sd)

    def start_near(self, other: Self, theta: Floats) -> Floats:
        near = self.fixed.start_near(other.fixed, other.without_sd(theta))  # type: ignore[arg-type]
        # Near 0 the gradient in sd is too faint to lead away.
        return self.with_sd(near, max(other.sd(theta), 0.1 * self.link.spread))

    def pilot_rows(self, stride: int) -> Ints:
        """Whole clusters if there are many, as broken ones say little about sd."""
        if self.clusters.max() < 50 * stride:
            return np.arange(stride // 2, self.rows.n_rows, stride)
        return np.flatnonzero(self.clusters % stride == 0)

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        moved = self.fixed.advance(self.without_sd(theta), self.without_sd(step), length)
        sd = self.sd(theta) + length * step[len(step) - self.rows.n_columns - 1]
        return None if moved is None else self.with_sd(moved, abs(sd))

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return self.fixed.rivals(score)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> Baseline:
        """That of a cluster whose random intercept is 0."""
        assert isinstance(evaluation, RandomEvaluation)
        known = replace(evaluation.known or evaluation, information=evaluation.information)
        return self.fixed.baseline(self.without_sd(theta), known)

    def _posterior(self, bounds: Floats, theta: Floats, workspace: Floats | None) -> Posterior:
        posterior = self._integral.posterior(bounds, self.sd(theta), workspace)
        if self.family.held:
            posterior.forget_sd()
        return posterior

    def _evaluation(
        self,
        posterior: Posterior,
        gradient: Floats,
        inner: BaselineBlock,
        corner: Floats,
        scores: Scores,
        extra_value: float = 0.0,
        known: Evaluation | None = None,
    ) -> RandomEvaluation:
        """`inner`'s border and `corner` count sd as the first slope."""
        stiffness = max(abs(posterior.totals[STIFFNESS]), 1e-6 * self.rows.total_weight)
        return RandomEvaluation(
            float(posterior.totals[VALUE]) + extra_value,
            gradient,
            Information(SdBlock(inner, corner[0], stiffness), corner[1:, 1:]),
            scores,
            posterior.workspace,
            # The gradient holds the nodes still, but each value has nodes of its own.
            slack=float(posterior.totals[ERROR]),
            likelihood=self,
            posterior=posterior,
            known=known,
        )


def shift_sums(posterior: Posterior, columns: Floats, gathered: Floats) -> tuple[Floats, Floats]:
    """The gradient and information in sd, and then in parameters that shift the terms by `columns`.

    `gathered` has their rows of the posterior's U.
    """
    means, size = posterior.means, 1 + len(columns)
    gradient, information = np.empty(size), np.empty((size, size))
    gradient[0] = means[Z_SLOPE].sum()
    gradient[1:] = np.einsum("pn,n", columns, means[UPPER_SLOPE] + means[LOWER_SLOPE])
    information[0, 0] = posterior.totals[STIFFNESS]
    information[0, 1:] = np.einsum("pn,n", columns, means[Z_UPPER_MASS] + means[Z_LOWER_MASS])
    information[1:, 0] = information[0, 1:]
    information[1:, 1:] = gram(columns, means[UPPER_MASS] + means[LOWER_MASS])
    return gradient, information - gram(gathered)


class TermScores(ABC):
    """A row's share is the posterior mean of its score. Only a whole cluster's sum is a score."""

    def __init__(self, likelihood: RandomLikelihood, posterior: Posterior) -> None:
        self._likelihood, self._means = likelihood, posterior.means

    @abstractmethod
    def _fixed_along(self, directions: Floats) -> Floats: ...

    def _by_row(self, terms: Floats) -> Floats:
        likelihood = self._likelihood
        return np.bincount(likelihood.term_rows, terms, likelihood.rows.n_rows).astype(float)

    def along(self, directions: Floats) -> Floats:
        place = directions.shape[1] - self._likelihood.rows.n_columns - 1
        by_sd = np.outer(directions[:, place], self._by_row(self._means[Z_SLOPE]))
        return self._fixed_along(np.delete(directions, place, axis=1)) + by_sd

    def by_predictor(self) -> Floats:
        return self._by_row(self._means[UPPER_SLOPE] + self._means[LOWER_SLOPE])
