"""The partial likelihood at several sets of slopes at once, without its information.

The columns are then read once for all the sets, and time grows with p where it did with p².
"""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.inputs.rows import Rows
from survcpm.kernels import products
from survcpm.kernels.threads import in_pieces
from survcpm.likelihoods.hazards import Hazards
from survcpm.likelihoods.partial import PartialLikelihood


class ManySlopes:
    """The columns x come with each call, so those of the likelihood do not matter."""

    def __init__(self, likelihood: PartialLikelihood) -> None:
        self._likelihood, self._scores = likelihood, np.empty((0, 0))

    def score(self, x: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """The value and `Scores.by_predictor` for each row of slopes, good until the next call."""
        m, (p, n) = len(slopes), x.shape
        if len(self._scores) < m:
            self._scores = np.empty((m, n))
        values, scores, nested = np.full(m, np.nan), self._scores[:m], self._likelihood.nested
        if nested is not None:

            def combine(start: int, stop: int) -> None:
                products.fill_combinations(x, slopes, start, stop, scores)

            def convert(start: int, stop: int) -> None:
                workspace = np.empty(nested.workspace_size)
                nested.score_in_place(scores[start:stop], workspace, values[start:stop])

            in_pieces(combine, n, m * p // 16)
            in_pieces(convert, m, 2 * n)
        for row in np.flatnonzero(np.isnan(values)):
            values[row], scores[row] = self._score_one(x, slopes[row])
        return values, scores

    def _score_one(self, x: Floats, slopes: Floats) -> tuple[float, Floats]:
        """With entry times, or risks too far apart for the kernel."""
        times = self._likelihood.times
        log_risk = -replace(self._likelihood.rows, x=x).linear_predictor(slopes)
        hazards = Hazards(times.risk_sums(log_risk), self._likelihood.efron)
        value = float(np.einsum("i,i", times.observed, log_risk)) - hazards.log_total
        return value, hazards.expected - times.observed

    def baselines(self) -> Floats:
        """There are none, for each of the sets in the last call to `score`."""
        return np.empty((1, 0))


def most_sets(rows: Rows) -> int:
    """How many to score at once, so that the scores are small, or small beside the columns."""
    return 4 * min(max(2**17 // rows.n_rows, rows.n_columns // 16, 1), 8)


def column_sums(x: Floats, scores: Floats) -> Floats:
    """The gradient in the slopes of the columns x, for each row of scores."""
    m, (p, n) = len(scores), x.shape
    if not p:
        return np.zeros((m, 0))
    scores = np.ascontiguousarray(scores)

    def piece(start: int, stop: int) -> Floats:
        sums = np.empty((m, p))
        products.fill_column_sums(x, scores, start, stop, sums)
        return sums

    first, *others = in_pieces(piece, n, m * p // 16)
    return sum(others, first)
