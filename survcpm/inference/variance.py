"""The covariance of a fit's parameters, from the model or from the sandwich."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inference.cut_sandwich import CutSandwich
from survcpm.inference.whole_sandwich import WholeSandwich
from survcpm.likelihoods.chain import ChainBlock
from survcpm.likelihoods.free import CutScores
from survcpm.likelihoods.information import Information, solve_positive
from survcpm.likelihoods.linked import LinkedBlock
from survcpm.likelihoods.protocol import Scores

# The most entries in one working array.
BATCH = 1 << 21
# Up to this many, a pass over the rows for each intercept beats the sums for all of them.
_FEW_INTERCEPTS = 24


class Covariance(ABC):
    """Parts of the covariance of theta = (baseline, slopes). The whole is never formed."""

    def __init__(self, information: Information) -> None:
        self.information = information
        self.n_baseline = information.block.size
        self.size = self.n_baseline + len(information.corner)

    @property
    @abstractmethod
    def slopes(self) -> Floats:
        """The p × p covariance of the slopes."""

    @abstractmethod
    def baseline_pairs(self, i: Ints, j: Ints) -> Floats:
        """The covariance of baseline parameters i and j, for arrays that broadcast."""

    @abstractmethod
    def with_slopes(self, i: Ints) -> Floats:
        """The covariance of baseline parameters i with each slope: (*i.shape, p)."""

    def with_combinations(self, i: Ints, x: Floats) -> Floats:
        """The covariance of baseline parameters i with each x[g]·slopes: (len(x), *i.shape)."""
        return np.tensordot(x, self.with_slopes(i), axes=(1, -1))

    @abstractmethod
    def between(self, first: Floats, second: Floats) -> Floats:
        """The covariance of first[r]·theta and second[r]·theta, for each row r."""


class ModelCovariance(Covariance):
    """The inverse of the information.

    The baseline is its error at known slopes, plus the slopes' error times T⁻¹B. A covariance
    given as `slopes` replaces the model's in that second part only, as in R's survfit.coxph.
    """

    def __init__(self, information: Information, slopes: Floats | None = None) -> None:
        super().__init__(information)
        self._slopes = slopes

    @cached_property
    def slopes(self) -> Floats:
        if self._slopes is not None:
            return self._slopes
        schur = self.information.schur
        inverse = solve_positive(schur, np.eye(len(schur)))
        return (inverse + inverse.T) / 2

    @cached_property
    def _diagonal(self) -> Floats:
        block, every = self.information.block, np.arange(self.n_baseline)
        diagonal = block.inverse_entries(every, every)
        for start in range(0, self.n_baseline, 2048):  # Short runs stay in the cache.
            run = block.solved_border[start : start + 2048]
            diagonal[start : start + 2048] += np.einsum("kp,kp->k", run @ self.slopes, run)
        return diagonal

    def baseline_pairs(self, i: Ints, j: Ints) -> Floats:
        block = self.information.block
        if 4 * i.size > self.n_baseline and np.array_equal(i, j):
            return self._diagonal[i]
        through_slopes = np.einsum("...p,...p", self.with_slopes(i), block.solved_border[j])
        return block.inverse_entries(i, j) - through_slopes

    def with_slopes(self, i: Ints) -> Floats:
        solved = self.information.block.solved_border
        if i.size > self.n_baseline:
            return (solved @ -self.slopes)[i]
        return (solved[i.ravel()] @ -self.slopes).reshape(*i.shape, len(self.slopes))

    def with_combinations(self, i: Ints, x: Floats) -> Floats:
        if 4 * i.size < self.n_baseline:
            return super().with_combinations(i, x)
        return ((x @ -self.slopes) @ self.information.block.solved_border.T).take(i, axis=1)

    def between(self, first: Floats, second: Floats) -> Floats:
        block, k = self.information.block, self.n_baseline
        own = np.einsum("rk,kr->r", first[:, :k], block.solve(second[:, :k].T))
        left = self.information.reduce(first.T)
        right = left if second is first else self.information.reduce(second.T)
        return own + np.einsum("pr,pr->r", left, self.slopes @ right)


class SandwichCovariance(Covariance):
    """The sum over clusters of the squared influence, with no small-sample factor.

    `clusters` gives the cluster of each row of the scores; None makes each row its own.
    """

    def __init__(
        self, information: Information, scores: Scores, n_rows: int, clusters: Ints | None
    ) -> None:
        super().__init__(information)
        self._scores, self._n_rows, self._clusters = scores, n_rows, clusters
        self._batch = max(BATCH // max(n_rows, self.size), 1)

    def influence(self, gradients: Floats) -> Floats:
        """The change in gradients[r]·theta that each cluster brings: (m, clusters)."""
        by_row = self._row_influence(gradients)
        if self._clusters is None or not len(by_row):
            return by_row
        return np.array([np.bincount(self._clusters, row) for row in by_row])

    def _row_influence(self, gradients: Floats) -> Floats:
        return self._scores.along(np.ascontiguousarray(self.information.solve(gradients.T).T))

    def _unit_influence(self, parameters: Ints) -> Floats:
        gradients = np.zeros((len(parameters), self.size))
        gradients[np.arange(len(parameters)), parameters] = 1.0
        return self.influence(gradients)

    @cached_property
    def slope_influence(self) -> Floats:
        return self._unit_influence(np.arange(self.n_baseline, self.size))

    @cached_property
    def slopes(self) -> Floats:
        return self.slope_influence @ self.slope_influence.T

    @property
    def units(self) -> Ints:
        """Each row's cluster."""
        return np.arange(self._n_rows) if self._clusters is None else self._clusters

    @cached_property
    def whole(self) -> WholeSandwich | None:
        """The way to get all the baseline's parameters at once, if there is one."""
        block, scores = self.information.block, self._scores
        if isinstance(block, ChainBlock | LinkedBlock) and isinstance(scores, CutScores):
            return CutSandwich(block, scores, self.units, self.slope_influence)
        return None

    def _for_many(self, i: Ints) -> WholeSandwich | None:
        return self.whole if min(i.size, self.n_baseline) > _FEW_INTERCEPTS else None

    def baseline_pairs(self, i: Ints, j: Ints) -> Floats:
        if np.array_equal(i, j) and (whole := self._for_many(i)):
            with np.errstate(all="ignore"):
                variances = whole.variances[i]
            if np.isfinite(variances).all():
                return variances
        keys = np.minimum(i, j).astype(np.int64) * self.size + np.maximum(i, j)
        pairs, places = np.unique(keys, return_inverse=True)
        found = np.empty(len(pairs))
        for start in range(0, len(pairs), self._batch):
            part = slice(start, start + self._batch)
            needed, sides = np.unique(np.divmod(pairs[part], self.size), return_inverse=True)
            left, right = self._unit_influence(needed)[sides.reshape(2, -1)]
            found[part] = np.einsum("rc,rc->r", left, right)
        return found[places].reshape(keys.shape)

    def with_slopes(self, i: Ints) -> Floats:
        if whole := self._for_many(i):
            with np.errstate(all="ignore"):
                covariances = whole.with_slopes[i]
            if np.isfinite(covariances).all():
                return covariances
        needed, places = np.unique(i, return_inverse=True)
        found = np.empty((len(needed), self.size - self.n_baseline))
        for start in range(0, len(needed) if found.size else 0, self._batch):
            part = slice(start, start + self._batch)
            found[part] = self._unit_influence(needed[part]) @ self.slope_influence.T
        return found[places.reshape(i.shape)]

    def between(self, first: Floats, second: Floats) -> Floats:
        found = np.empty(len(first))
        for start in range(0, len(first), self._batch):
            part = slice(start, start + self._batch)
            left = self.influence(first[part])
            right = left if second is first else self.influence(second[part])
            found[part] = np.einsum("rc,rc->r", left, right)
        return found
