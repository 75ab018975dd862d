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

_KNOTS = 1 / (1 + np.exp(np.linspace(8, -8, 49)))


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
        events, survivors = table.events, table.survivors
        self.upper, self.lower = np.empty((2, rows.n_rows), dtype=np.int32)
        self.cut_starts = np.empty(len(timeline.starts), dtype=np.int32)
        risk_sets.fill_neighbour_cuts(
            timeline.low,
            timeline.exact.view(np.uint8),
            timeline.row_starts.astype(np.int32),
            events,
            survivors,
            self.upper,
            self.lower,
            self.cut_starts,
        )
        self.n_baseline = k = int(self.cut_starts[-1])
        self._bounded = censored.BoundedRows(
            rows.x, self.upper, self.lower, rows.weights, rows.offset, k
        )
        # Working in place and in short runs spares fresh pages, which cost more than the logs.
        survival, cdf = events[:k], survivors[:k]
        risk_sets.fill_product_limit(events, survivors, self.cut_starts, survival, cdf)
        self._null_alpha = np.empty(k)
        for start in range(0, k, 8192):
            run = slice(start, start + 8192)
            self._null_alpha[run] = link.quantile(survival[run], cdf[run])

    def start(self) -> Floats:
        return np.concatenate([self._null_alpha, np.zeros(self.rows.n_columns)])

    def start_near(self, other: "FreeLikelihood", theta: Floats) -> Floats:
        """Carry over the smooth map from the product-limit intercepts to the fitted ones."""
        k = other.n_baseline
        if k < 2 or not self.n_baseline or self.rows.timeline.n_strata > 1:
            return self.start()
        # Knots are evenly spaced in the log odds of the rank, and so closer in the tails.
        knots = (
            np.unique(np.rint(_KNOTS * (k - 1)).astype(int))[::-1]
            if k > 500
            else slice(k - 1, None, -1)
        )
        null, fitted = other._null_alpha[knots], theta[knots]
        alpha = np.interp(self._null_alpha, null, fitted - null) + self._null_alpha
        if not (alpha[1:] < alpha[:-1]).all():
            return self.start()
        return np.concatenate([alpha, theta[k:]])

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        rows, k, p, n = self.rows, self.n_baseline, self.rows.n_columns, self.rows.n_rows
        if workspace is None:
            workspace = np.empty(5 * n + 3 * k + p)
        derivatives, gradient = workspace[: 5 * n].reshape(5, n), workspace[5 * n + 2 * k :]
        chain, link = workspace[5 * n : 5 * n + 2 * k].reshape(2, k), self.link.code

        def piece(start: int, stop: int) -> Floats:
            sums = np.empty(1 + p + p * p)
            self._bounded.fill_derivatives(link, theta, start, stop, derivatives, sums)
            return sums

        first, *others = in_pieces(piece, rows.n_rows, 8 + p * (p + 16) // 64)
        sums = sum(others, first)
        gradient[k:] = sums[1 : 1 + p]
        sum_at_cuts(self._bounded, derivatives, gradient, chain)
        block = ChainBlock(self._bounded, derivatives, chain)
        return Evaluation(
            float(sums[0]),
            gradient,
            Information(block, sums[1 + p :].reshape(p, p)),
            CutScores(rows.x, self.upper, self.lower, derivatives),
            workspace,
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
