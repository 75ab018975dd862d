"""The cumulative probability model with one intercept for each distinct value.

A cut separates two neighbouring cells of the outcome's axis, and has an intercept α, which falls
from cut to cut. A row between two cuts has the probability F(α[upper] + η) - F(α[lower] + η):
its upper cut is the one under it on the axis, whose α is the greater.
"""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.kernels import censored, intercepts, risk_sets
from survcpm.kernels.threads import in_pieces
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.chain import ChainBlock, sum_at_cuts
from survcpm.likelihoods.information import Information
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.protocol import Evaluation
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.likelihoods.rivals import ordered_pairs


@dataclass(frozen=True)
class Free:
    """The family of free-baseline likelihoods with this link."""

    link: Link

    def __call__(self, rows: Rows) -> "FreeLikelihood":
        return FreeLikelihood(rows, self.link)


class FreeLikelihood:
    """For exact and right-censored rows. A cut follows each event value that some row outlasts."""

    def __init__(self, rows: Rows, link: Link) -> None:
        self.rows, self.link = rows, link
        timeline = rows.timeline
        table = RiskTable.of(timeline, rows.weights)
        is_cut = (table.events > 0) & (table.survivors > 0)
        cuts = np.flatnonzero(is_cut)
        self.n_baseline = len(cuts)
        self.cut_starts = cuts.searchsorted(timeline.starts).astype(np.int32)
        self.upper, self.lower = np.empty((2, rows.n_rows), dtype=np.int32)
        risk_sets.fill_neighbour_cuts(
            timeline.low,
            timeline.exact.view(np.uint8),
            is_cut.view(np.uint8),
            timeline.row_starts.astype(np.int32),
            self.upper,
            self.lower,
        )
        self._bounded = censored.BoundedRows(
            rows.x, self.upper, self.lower, rows.weights, rows.offset, self.n_baseline
        )
        survival, cdf = table.product_limit()
        self._null_alpha = link.quantile(survival.take(cuts), cdf.take(cuts))

    def start(self, slopes: Floats | None = None) -> Floats:
        if slopes is None:
            return np.concatenate([self._null_alpha, np.zeros(self.rows.n_columns)])
        return np.concatenate([self._null_alpha, slopes])

    def evaluate(self, theta: Floats) -> Evaluation:
        rows, k, p = self.rows, self.n_baseline, self.rows.n_columns
        derivatives, link = np.empty((5, rows.n_rows)), self.link.code

        def piece(start: int, stop: int) -> Floats:
            sums = np.empty(1 + p + p * p)
            self._bounded.fill_derivatives(link, theta, start, stop, derivatives, sums)
            return sums

        first, *others = in_pieces(piece, rows.n_rows, 8 + p * (p + 16) // 64)
        sums = sum(others, first)
        gradient = np.empty(k + p)
        gradient[k:] = sums[1 : 1 + p]
        chain = sum_at_cuts(self._bounded, derivatives, gradient)
        block = ChainBlock(self._bounded, derivatives, chain)
        return Evaluation(
            float(sums[0]),
            gradient,
            Information(block, sums[1 + p :].reshape(p, p)),
            CutScores(rows.x, self.upper, self.lower, derivatives),
        )

    def advance(self, theta: Floats, step: Floats, length: float) -> Floats | None:
        k, moved = self.n_baseline, np.empty(len(theta))
        if not intercepts.fill_advanced(theta, step, length, self.cut_starts, moved):
            return None
        moved[k:] = theta[k:] + length * step[k:]
        return moved

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return ordered_pairs(self.rows.timeline, score)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> "StepBaseline":
        table = RiskTable.of(self.rows.timeline, self.rows.weights)
        alpha = theta[: self.n_baseline]
        return StepBaseline(self.link, evaluation.information, table, alpha, self.cut_starts)


@dataclass(frozen=True, eq=False)
class CutScores:
    x: Floats
    upper: Ints
    lower: Ints
    derivatives: Floats

    def along(self, directions: Floats) -> Floats:
        upper_slope = self.derivatives[censored.UPPER_SLOPE]
        lower_slope = self.derivatives[censored.LOWER_SLOPE]
        k = directions.shape[1] - len(self.x)
        scores = directions[:, k:] @ self.x
        scores *= upper_slope + lower_slope
        if k:
            for row, direction in zip(scores, directions[:, :k], strict=True):
                # An open bound takes the last intercept, but its slope is zero.
                row += direction.take(self.upper) * upper_slope
                row += direction.take(self.lower) * lower_slope
        return scores


@dataclass(frozen=True, eq=False)
class StepBaseline:
    """α as a step function: intercepts[starts[s] + j] holds from step j of stratum s on."""

    link: Link
    information: Information
    table: RiskTable
    intercepts: Floats
    starts: Ints

    def axis(self, stratum: int) -> Axis:
        return self.table.axis(stratum)

    def alpha(self, stratum: int, at: Floats) -> Floats:
        own = self.intercepts[self.starts[stratum] : self.starts[stratum + 1]]
        return np.concatenate([[np.inf], own, [-np.inf]])[self.axis(stratum).passed(at)]

    def crossing(self, stratum: int, alpha: Floats) -> Floats:
        own = self.intercepts[self.starts[stratum] : self.starts[stratum + 1]]
        return np.append(self.axis(stratum).steps, np.nan)[np.searchsorted(-own, -alpha)]

    def jacobian(self, stratum: int, at: Floats) -> tuple[Ints, Floats]:
        first, stop = self.starts[stratum : stratum + 2]
        cut = (first - 1 + self.axis(stratum).passed(at))[..., None]
        inside = (cut >= first) & (cut < stop)
        return np.where(inside, cut, 0), inside.astype(float)
