"""The cumulative probability model with one intercept for each distinct value.

A cut separates two neighbouring cells of the outcome's axis, and has an intercept α, which falls
from cut to cut. A row between two cuts has the probability F(α[upper] + η) - F(α[lower] + η):
its upper cut is the one under it on the axis, whose α is the greater.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.kernels import censored, intercepts, risk_sets
from survcpm.kernels.threads import gram_cost, in_pieces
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
        k = other.n_baseline
        if k < 2 or not self.n_baseline or self.rows.timeline.n_strata > 1:
            return self.start()
        alpha = carry_over(self._null_alpha, other._null_alpha, theta[:k])
        return self.start() if alpha is None else np.concatenate([alpha, theta[k:]])

    def evaluate(self, theta: Floats, workspace: Floats | None = None) -> Evaluation:
        rows, k, p, n = self.rows, self.n_baseline, self.rows.n_columns, self.rows.n_rows
        if workspace is None:
            workspace = np.empty(5 * n + 3 * k + p)
        derivatives, gradient = workspace[: 5 * n].reshape(5, n), workspace[5 * n + 2 * k :]
        chain = workspace[5 * n : 5 * n + 2 * k].reshape(2, k)
        sums = sum_rows(self._bounded, self.link, theta, derivatives)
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
        if not intercepts.fill_advanced(theta, step, length, self.cut_starts, None, moved):
            return None
        moved[k:] = theta[k:] + length * step[k:]
        return moved

    def rivals(self, score: Floats) -> tuple[Ints, Ints]:
        return ordered_pairs(self.rows.timeline, score)

    def baseline(self, theta: Floats, evaluation: Evaluation) -> "StepBaseline":
        table = RiskTable.of(self.rows.timeline, self.rows.weights)
        alpha = theta[: self.n_baseline]
        return StepBaseline(
            self.link, evaluation.information, table, alpha, self.cut_starts, table.axis
        )


def sum_rows(
    rows: censored.BoundedRows, link: Link, theta: Floats, derivatives_out: Floats
) -> Floats:
    """The log-likelihood, then the slopes' gradient, then their information, in one array."""
    p, code = rows.n_columns, link.code

    def piece(start: int, stop: int) -> Floats:
        sums = np.empty(1 + p + p * p)
        rows.fill_derivatives(code, theta, start, stop, derivatives_out, sums)
        return sums

    first, *others = in_pieces(piece, rows.n_rows, 8 + gram_cost(p))
    return sum(others, first)


def carry_over(null: Floats, other_null: Floats, other_fitted: Floats) -> Floats | None:
    """Apply to `null` the smooth map from another problem's null intercepts to its fitted ones."""
    k = len(other_null)
    # Knots are evenly spaced in the log odds of the rank, and so closer in the tails.
    knots = np.unique(np.rint(_KNOTS * (k - 1)).astype(int)) if k > 500 else np.arange(k)
    places, fitted = other_null[knots[::-1]], other_fitted[knots[::-1]]
    alpha = np.interp(null, places, fitted - places) + null
    return alpha if (alpha[1:] < alpha[:-1]).all() else None


@dataclass(frozen=True, eq=False)
class CutScores:
    """The scores of rows between two cuts.

    With delayed entry, every array has further rows at its end, one for each row in `entered`:
    that row, censored at its entry and with minus its weight.
    """

    x: Floats
    upper: Ints
    lower: Ints
    derivatives: Floats
    entered: Ints | None = None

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
        return self.by_row(scores)

    def by_predictor(self) -> Floats:
        slopes = self.derivatives[censored.UPPER_SLOPE] + self.derivatives[censored.LOWER_SLOPE]
        return self.by_row(slopes)

    def by_row(self, terms: Floats) -> Floats:
        """Add each entry's term to its row's, along the last axis and in place."""
        if self.entered is None:
            return terms
        n = terms.shape[-1] - len(self.entered)
        terms[..., self.entered] += terms[..., n:]
        return terms[..., :n]


@dataclass(frozen=True, eq=False)
class StepBaseline:
    """α as a step function: intercepts[starts[s] + j] holds from step j of stratum s on."""

    link: Link
    information: Information
    table: RiskTable | None
    intercepts: Floats
    starts: Ints
    axes: Callable[[int], Axis]

    def axis(self, stratum: int) -> Axis:
        return self.axes(stratum)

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
