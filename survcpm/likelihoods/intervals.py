"""The free-baseline likelihood for left- and interval-censored rows, and for delayed entry.

theta has an intercept for every cut. That of an empty cell equals the one before it, or is +inf
when no cell before it has mass. An evaluation's gradient, information and scores span only the
support: the cuts whose cells have mass.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.kernels import censored, intercepts, risk_sets, supports
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.bisection import first_true
from survcpm.likelihoods.cells import Cells
from survcpm.likelihoods.chain import damp_derivatives
from survcpm.likelihoods.free import CutScores, StepBaseline, carry_over, sum_rows
from survcpm.likelihoods.information import Information
from survcpm.likelihoods.linked import LinkedBlock, relabel, sum_at
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.likelihoods.rivals import ordered_pairs

# The relative error of iterative solves. That of the slopes' covariance is its square.
_FINAL_ERROR = 1e-7
# With entry times, two cells can be alike to every row. This much damping picks one maximum.
_TIE_BREAK = 1e-9
_SWEEPS = 4
_KNOTS = np.array([0.15, 0.5, 0.85])


@dataclass(frozen=True)
class Intervals:
    """The family of these likelihoods with this link."""

    link: Link

    def __call__(self, rows: Rows) -> "IntervalLikelihood":
        return IntervalLikelihood(rows, self.link)


class IntervalLikelihood:
    """A row that enters after some cut is joined by one censored there, with minus its weight."""

    def __init__(self, rows: Rows, link: Link) -> None:
        self.rows, self.link = rows, link
        self.cells = cells = Cells.of(rows.timeline)
        self.n_baseline = k = len(cells.optional)
        self.may_empty = bool(cells.optional.any())
        self.x, self.weights, offset = rows.x, rows.weights, rows.offset
        self.upper, self.lower, self.entered = cells.upper, cells.lower, None
        if cells.entry is not None:
            self.entered = late = np.flatnonzero(cells.entry >= 0)
            weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
            self.x = np.hstack([rows.x, rows.x.take(late, axis=1)])
            self.weights = np.concatenate([weights, -weights[late]])
            offset = None if offset is None else np.concatenate([offset, offset[late]])
            self.upper = np.concatenate([cells.upper, cells.entry[late]])
            self.lower = np.concatenate([cells.lower, np.full(len(late), -1, dtype=np.int32)])
        self.offset = offset
        self._bounded = censored.BoundedRows(
            self.x, self.upper, self.lower, self.weights, offset, k
        )
        self._firsts = cells.starts[:-1][np.diff(cells.starts) > 0]

    def gaps(self, alpha: Floats) -> Floats:
        """How far α falls in each cell: infinitely far in a stratum's first with mass."""
        gaps = np.empty(len(alpha))
        with np.errstate(invalid="ignore"):
            np.subtract(alpha[:-1], alpha[1:], out=gaps[1:])
        gaps[self._firsts] = np.inf
        if self.entered is not None:
            gaps[alpha == np.inf] = 0.0
        return gaps

    def labels(self, chosen: Bools) -> Ints:
        """For each cut, the rank of the last chosen one up to it in its stratum; else -1."""
        labels = chosen.cumsum(dtype=np.int32)
        if not chosen[self._firsts].all():
            starts = self.cells.starts
            earlier = np.append([0], labels)[starts[:-1]].repeat(np.diff(starts))
            labels[labels == earlier] = 0
        labels -= 1
        return labels

    def start(self) -> Floats:
        return self._spread(*self._null, np.zeros(self.rows.n_columns))

    def everywhere(self) -> Floats:
        """A theta with mass in every cell."""
        return np.concatenate([np.linspace(1, -1, self.n_baseline), np.zeros(self.rows.n_columns)])

    def start_near(self, other: "IntervalLikelihood", theta: Floats) -> Floats:
        k, (chosen, null) = other.n_baseline, self._null
        support = np.flatnonzero(other.gaps(theta[:k]))
        if len(support) < 2 or not len(null) or self.rows.timeline.n_strata > 1:
            return self.start()
        if len(support) < 500:
            # Steps of a rough fit are uneven, and one that starts too small grows only slowly.
            support = support[np.unique(np.rint(_KNOTS * (len(support) - 1)).astype(int))]
        # Both axes count the same positions, so the null curve can be read at the other's steps.
        places = self.cells.spans[1, chosen]
        there = np.interp(other.cells.spans[1, support], places, null)
        distinct = np.append(True, there[1:] < there[:-1])
        alpha = carry_over(null, there[distinct], theta[support[distinct]])
        return self.start() if alpha is None else self._spread(chosen, alpha, theta[k:])

    def _spread(self, chosen: Bools, alpha: Floats, slopes: Floats) -> Floats:
        return np.concatenate([np.append(alpha, np.inf)[self.labels(chosen)], slopes])

    @cached_property
    def _null(self) -> tuple[Bools, Floats]:
        """The fewest cells that leave no row without one, and intercepts that suit them.

        Each sweep shares the events among their cells, and takes the product-limit curve.
        """
        cells, k = self.cells, self.n_baseline
        closed = self.lower >= 0
        chosen, room = np.empty(k, dtype=bool), np.empty(k, dtype=np.int32)
        supports.fill_hitting_set(cells.first, self.lower[closed], room, chosen.view(np.uint8))
        labels, before = self.labels(chosen), np.append(0, chosen.cumsum()).astype(np.int32)
        starts, size = before[cells.starts], int(before[-1])
        weights = np.ones(len(closed)) if self.weights is None else self.weights
        first, stop, ending = before[cells.first], labels[self.lower[closed]] + 1, weights[closed]
        leaving = np.bincount(relabel(self.upper[~closed], labels) + 1, weights[~closed], size + 1)
        mass, survival, cdf = np.ones(size), *np.empty((2, size))
        for _ in range(_SWEEPS if self.may_empty else 1):
            total = np.append(0.0, mass.cumsum())
            shares = ending / (total[stop] - total[first])
            events = mass * sum_at(first, stop, shares, -shares, size + 1)[:size].cumsum()
            events = np.maximum(events, 1e-3 * ending.min(initial=np.inf))
            survivors = np.empty(size)
            reverse = (events + leaving[1:])[::-1].copy()
            risk_sets.fill_running_sums(reverse, size - starts[::-1], survivors)
            survivors = np.maximum(survivors[::-1] - events, 1e-9 * events)
            risk_sets.fill_product_limit(events, survivors, starts, survival, cdf)
            mass = np.maximum(survival * events / survivors, 1e-9)
        alpha = self.link.quantile(survival, cdf)
        if (tiny := survival < 1e-200).any():
            # A long succession of small risk sets takes the curve under the least float.
            risk_sets.fill_running_sums(np.log1p(events / survivors), starts, cdf)
            hazard = cdf[tiny]
            with np.errstate(all="ignore"):
                alpha[tiny] = first_true(
                    lambda u: self.link.log_cdf(u) >= -hazard, hazard.shape, -np.inf
                )
        return chosen, alpha

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> "IntervalEvaluation":
        k, p, n = self.n_baseline, self.rows.n_columns, len(self.upper)
        if workspace is None:
            workspace = np.empty(5 * n)
        derivatives = workspace.reshape(5, n)
        sums = sum_rows(self._bounded, self.link, theta, derivatives)
        slopes = derivatives[censored.UPPER_SLOPE], derivatives[censored.LOWER_SLOPE]
        at_cuts = sum_at(self.upper, self.lower, *slopes, k)
        gaps = self.gaps(theta[:k])
        chosen = gaps > 0 if self.may_empty else np.ones(k, dtype=bool)
        block = self.block(derivatives, chosen, _FINAL_ERROR)
        support = np.flatnonzero(chosen)
        return IntervalEvaluation(
            float(sums[0]),
            np.concatenate([np.add.reduceat(at_cuts, support), sums[1 : 1 + p]]),
            Information(block, sums[1 + p :].reshape(p, p)),
            CutScores(self.x, block.upper, block.lower, derivatives, self.entered),
            workspace,
            likelihood=self,
            support=support,
            gaps=gaps,
            at_cuts=at_cuts,
            derivatives=derivatives,
        )

    def block(
        self, derivatives: Floats, chosen: Bools, tolerance: float, added: Floats | None = None
    ) -> LinkedBlock:
        """The block of the chosen cuts."""
        upper, lower = self.upper, self.lower
        if self.may_empty:
            labels = self.labels(chosen)
            upper, lower = relabel(upper, labels), relabel(lower, labels)
            if self.entered is not None:
                derivatives = damp_derivatives(derivatives, _TIE_BREAK, self.weights)
        rows = self.x, upper, lower, self.weights
        return LinkedBlock(rows, derivatives, int(np.count_nonzero(chosen)), tolerance, added)

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        """`step` spans all the cuts, or only the support.

        An intercept whose step is +inf becomes infinite. One that is infinite takes the value
        of its step, if that is not 0.
        """
        k, p, cells = self.n_baseline, self.rows.n_columns, self.cells
        if len(step) < len(theta):
            chosen = self.gaps(theta[:k]) > 0
            if np.count_nonzero(chosen) + p != len(step):
                return None
            own = np.append(step[: len(step) - p], 0.0)[self.labels(chosen)]
            step = np.concatenate([own, step[len(step) - p :]])
        if self.entered is not None:
            jumps = np.isinf(step) | (np.isinf(theta) & (step != 0))
            if jumps.any():
                return np.where(jumps, step, theta)
        moved, optional = np.empty(len(theta)), cells.optional.view(np.uint8)
        if not intercepts.fill_advanced(theta, step, length, cells.starts, optional, moved):
            return None
        moved[k:] = theta[k:] + length * step[k:]
        return moved

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return ordered_pairs(self.rows.timeline, score, ending=self.cells.lower >= 0)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> StepBaseline:
        assert isinstance(evaluation, IntervalEvaluation)
        timeline, support = self.rows.timeline, evaluation.support
        table = RiskTable.of(timeline, self.rows.weights) if timeline.high is None else None
        starts = support.searchsorted(self.cells.starts)
        axes = _Axes(self.cells, support, starts, self.cells.is_rough(support))
        return StepBaseline(self.link, evaluation.information, table, theta[support], starts, axes)


@dataclass(frozen=True, eq=False, kw_only=True)
class IntervalEvaluation(Evaluation):
    """`gaps` and the gradient `at_cuts` span all the cuts."""

    likelihood: IntervalLikelihood
    support: Ints
    gaps: Floats
    at_cuts: Floats
    derivatives: Floats


@dataclass(frozen=True, eq=False)
class _Axes:
    cells: Cells
    support: Ints
    starts: Ints
    rough: bool
    found: dict[int, Axis] = field(default_factory=dict)

    def __call__(self, stratum: int) -> Axis:
        if stratum not in self.found:
            own = self.support[self.starts[stratum] : self.starts[stratum + 1]]
            self.found[stratum] = self.cells.axis(stratum, own, self.rough)
        return self.found[stratum]
