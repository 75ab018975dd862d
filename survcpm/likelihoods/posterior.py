"""The posterior density of a free-baseline model, in coordinates that suit a sampler."""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows, gram
from survcpm.kernels.posterior import LogPosterior
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.intervals import IntervalLikelihood
from survcpm.likelihoods.links import Link

# Cells are adapted in runs: about this many at most, each with at least this many events.
_MOST_RUNS, _LEAST_EVENTS = 24, 4


class PosteriorDensity:
    """A Dirichlet prior on each stratum's cells, and a normal one on the slopes.

    The slopes' prior has the log-density b·pull - b'precision b / 2. A position holds one
    coordinate for each cut (see the kernel), and then the slopes of uncorrelated columns.

    Attributes
    ----------
    axes
        Each stratum's. Every cell has mass, even those that the maximum leaves empty.
    own, later
        The concentration of the cell before each cut, and of all the cells after it.
    """

    def __init__(
        self, rows: Rows, link: Link, concentration: float, precision: Floats, pull: Floats
    ) -> None:
        self.link, self.n_columns = link, rows.n_columns
        information = gram(rows.x, rows.weights) / link.spread**2 + precision
        self.to_slopes = turn = np.linalg.inv(np.linalg.cholesky(information)).T
        self._precision, self._pull = turn.T @ precision @ turn, turn.T @ pull
        self._rows = likelihood = IntervalLikelihood(replace(rows, x=turn.T @ rows.x), link)
        cells, n = likelihood.cells, len(likelihood.upper)
        self.n_cuts, self.n_terms = likelihood.n_baseline, n
        self.starts = cells.starts.astype(np.int32)
        self.size = self.n_cuts + self.n_columns
        self._weights = np.ones(n) if likelihood.weights is None else likelihood.weights
        self._offset = np.zeros(n) if likelihood.offset is None else likelihood.offset

        events, certain, survivors = self._counts()
        self.own, self.later = np.empty((2, self.n_cuts))
        self.axes: list[Axis] = []
        for stratum in range(len(self.starts) - 1):
            cuts = np.arange(*self.starts[stratum : stratum + 2])
            self.axes.append(axis := cells.axis(stratum, cuts, False))
            shares = _cell_shares(axis, events[cuts] / (events[cuts] + survivors[cuts]))
            self.own[cuts] = concentration * shares[:-1]
            self.later[cuts] = concentration * shares[:0:-1].cumsum()[::-1]
        self._events = events + self.own
        exposure = self._events / np.log1p(self._events / (survivors + self.later))
        sparse = np.maximum(1 - certain - self.own, 0.0)
        self._cells = np.array([self.own, self.later, sparse, np.log(exposure)])
        self._shear = np.zeros((self.n_columns, self.n_cuts))
        self._centre = np.linalg.solve(np.eye(self.n_columns) + self._precision, self._pull)
        self._spread = np.ones(self.n_columns)

    def kernel(self) -> LogPosterior:
        rows, k = self._rows, self.n_cuts
        return LogPosterior(
            self.link.code,
            np.ascontiguousarray(rows.x),
            np.where(rows.upper < 0, k, rows.upper).astype(np.int32),
            np.where(rows.lower < 0, k + 1, rows.lower).astype(np.int32),
            self._weights,
            self._offset,
            self.starts,
            self._cells,
            self._shear,
            self._precision,
            self._pull,
        )

    def start(self, seed: int) -> Floats:
        """A random position, more widely spread than the posterior is expected to be."""
        rng = np.random.default_rng(seed)
        cells = np.sqrt(self._events) + rng.uniform(-1, 1, self.n_cuts)
        slopes = rng.uniform(-2, 2, self.n_columns)
        return np.concatenate([cells, self._centre + self._spread * slopes])

    def adapt(self, pilot: Floats) -> None:
        """Change the coordinates, but not the posterior, to suit rough draws of hazards and slopes.

        With strong or infinite effects the hazards at the mean covariates follow the slopes along
        a narrow ridge. Each run of cells is regressed on the slopes, and that part taken out.
        """
        hazards, slopes = np.hsplit(pilot, [self.n_cuts])
        self._centre, self._spread = slopes.mean(axis=0), 1.5 * slopes.std(axis=0)
        least = max(self._events.sum() / _MOST_RUNS, _LEAST_EVENTS)
        strata = np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))
        keys = (self._events.cumsum() - self._events / 2) // least + strata
        _, firsts, run = np.unique(keys, return_index=True, return_inverse=True)
        usual = self._events / np.exp(self._cells[3])
        slopes = slopes - self._centre
        sums = np.add.reduceat(hazards, firsts, axis=1) / np.add.reduceat(usual, firsts)
        level, trend, rest = _regress(np.log(sums + 1e-300), slopes, 0.2)
        steady = rest < 4  # A run that is often empty shows nothing.
        level, trend = (level * steady)[run], (trend * steady)[:, run]
        # Beside the gap between two separated groups, a cell does not follow its run.
        logs = np.log(hazards / usual + 1e-300) - level - slopes @ trend
        own_level, own_trend, rest = _regress(logs, slopes, 0.3)
        apart = (rest < 4) & own_trend.any(axis=0)
        level, trend = level + own_level * apart, trend + own_trend * apart
        self._cells[3] += self._centre @ trend - level
        self._shear = np.ascontiguousarray(-trend)

    def _counts(self) -> tuple[Floats, Floats, Floats]:
        """For each cut's cell, the weight that ends there, that surely does, and that goes on.

        A row is shared equally among the cells in which it may end.
        """
        rows, k = self._rows, self.n_cuts
        closed = rows.lower >= 0
        first, last, weights = rows.cells.first, rows.lower[closed], self._weights[closed]

        def sums(cuts: Ints, amounts: Floats) -> Floats:
            return np.bincount(cuts, amounts, k + 1).astype(float)

        each = weights / (last + 1 - first)
        events = np.maximum((sums(first, each) - sums(last + 1, each)).cumsum()[:k], 0.0)
        certain = sums(first, weights * (first == last))[:k]
        # An entry has a negative weight, so it takes its row out of the cuts before it.
        censored = ~closed & (rows.upper >= 0)
        leaving = sums(rows.upper[censored], self._weights[censored])[:k]
        onward = np.append((events + leaving)[::-1].cumsum()[::-1], 0.0)
        beyond = onward[self.starts[1:]].repeat(np.diff(self.starts))
        return events, certain, np.maximum(onward[:k] - beyond - events, 0.0)


def _cell_shares(axis: Axis, hazards: Floats) -> Floats:
    """Equal shares, but a cell with an open end gets its share of the data if that is more.

    It stands for all the values that were not seen. With only an equal share, the prior would
    add nearly all its patients to the events, however rare those are.
    """
    size = len(hazards) + 1
    shares = np.zeros(size)
    if size > 1:
        if axis.lows is not None and np.isneginf(axis.lows[:1]).any():
            shares[0] = hazards[0]
        if len(axis.steps) < size:
            shares[-1] = np.prod(1 - hazards)
    equal = shares <= 1 / size
    shares[equal] = max(1 - shares[~equal].sum(), 1e-6) / max(equal.sum(), 1)
    return shares / shares.sum()


def _regress(values: Floats, centred: Floats, least_share: float) -> tuple[Floats, Floats, Floats]:
    """Each column's mean, its trend if that explains enough, and the variance about the trend."""
    (n, p), level = centred.shape, values.mean(axis=0)
    values = values - level
    if 4 * p > n:
        return level, np.zeros((p, len(level))), values.var(axis=0)
    trend = np.linalg.lstsq(centred, values)[0]
    rest = ((values - centred @ trend) ** 2).sum(axis=0) / (n - p - 1)
    return level, trend * (rest < (1 - least_share) * values.var(axis=0)), rest
