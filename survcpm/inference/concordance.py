"""Harrell's C and its infinitesimal-jackknife error, in O(n log n).

A pair is comparable when one row has its event while the other is at risk in the same stratum
and outlives it. It is concordant when the later row has the higher score; a tie counts half.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference.estimate import Estimate
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import Timeline, make_timeline, rank_values
from survcpm.kernels.concordance import RankedRows, tree_size


@dataclass(frozen=True)
class Concordance:
    """Harrell's C. It is NaN when no pair is comparable.

    Attributes
    ----------
    se
        NaN if it was not asked for.
    concordant, discordant, tied
        The weighted numbers of comparable pairs; `tied` are those with equal scores.
    """

    estimate: float
    se: float
    concordant: float
    discordant: float
    tied: float


def concordance_of_scores(
    time: ArrayLike, score: ArrayLike, event: ArrayLike | None = None, *, error: bool = False
) -> Concordance:
    """For scores of which the higher means the later. Only equal scores are tied."""
    times, scores = (np.ascontiguousarray(values, dtype=float) for values in (time, score))
    events = np.ones(times.shape, dtype=bool) if event is None else np.asarray(event)
    if times.ndim != 1 or not times.shape == scores.shape == events.shape:
        raise DataError("Times, scores and events must be flat arrays of one length.")
    if np.isnan(times).any() or np.isnan(scores).any():
        raise DataError("Times and scores must not be missing (NaN). Drop those rows.")
    if (events != (exact := events.astype(bool))).any():
        raise DataError("Events must be 0 or 1, and not missing.")
    if not len(times):
        return Concordance(math.nan, math.nan, 0.0, 0.0, 0.0)
    timeline = make_timeline(Outcome("survival", "time", "time", times, exact))
    return concordance(timeline, _exact_ranks(scores)[timeline.order], error=error)


def _exact_ranks(scores: Floats) -> Ints:
    order, ranks, distinct, _ = rank_values(scores)
    if len(distinct) < len(scores):  # Near ties may have been merged: take them apart again.
        ordered = scores.take(order)
        np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    return _by_row(order, ranks)


def fitted_concordance(estimate: Estimate, *, error: bool = True) -> Concordance:
    """That of the linear predictor, with its offset; of its limit, if estimates are infinite."""
    solution = estimate.solution
    rows, separation = solution.problem.rows, solution.separation
    slopes = np.zeros(rows.n_columns)
    slopes[solution.columns] = solution.finite_slopes
    ranks = score_ranks(rows.timeline, rows.linear_predictor(slopes))
    if separation is not None:
        levels = separation.levels(rows.combination(separation.direction))
        ranks = score_ranks(rows.timeline, levels * float(rows.n_rows) + ranks)
    clusters = estimate.clusters_of(rows)
    return concordance(
        rows.timeline, ranks, rows.weights, clusters, error=error, copies=not estimate.robust
    )


def score_ranks(timeline: Timeline, score: Floats) -> Ints:
    """Rank the scores of a timeline's rows within strata. Rounding noise does not break a tie."""
    strata = timeline.row_strata() if timeline.n_strata > 1 else None
    return _by_row(*rank_values(score, strata)[:2])


def _by_row(order: Ints, ranks: Ints) -> Ints:
    placed = np.empty_like(ranks)
    placed[order] = ranks
    return placed


def concordance(
    timeline: Timeline,
    ranks: Ints,
    weights: Floats | None = None,
    clusters: Ints | None = None,
    *,
    error: bool = True,
    copies: bool = False,
    n_ranks: int = 0,
) -> Concordance:
    """For exact and right-censored rows. Every array is in the timeline's order.

    With `copies` and no clusters, a weight counts as so many independent rows in the error.
    Otherwise the weighted influence is squared, as in a sandwich. Ranks lie under the number of
    rows, or else under `n_ranks`.
    """
    n, entry = len(ranks), timeline.entry
    rows = RankedRows(
        timeline.low,
        timeline.exact.view(np.uint8),
        entry,
        None if entry is None else rank_values(entry.astype(float))[0],
        timeline.row_starts.astype(np.int32),
        ranks,
        weights,
        np.empty(tree_size(max(n, n_ranks))),
    )
    wins, pairs = np.zeros((2, n)) if error else (None, None)
    concordant, discordant, tied = (max(count, 0.0) for count in rows.count_as_earlier(wins, pairs))
    total = concordant + discordant + tied
    share, se = (concordant + tied / 2) / total if total else math.nan, math.nan
    if wins is not None and pairs is not None and total:
        # The derivative of C in a row's weight is (its wins - C × its pairs) / total.
        pairs *= share
        wins -= pairs
        rows.add_as_later(share, wins)
        wins /= total
        influence = wins if weights is None else wins * weights
        if clusters is not None:
            influence = np.bincount(clusters, influence).astype(float)
        se = math.sqrt(
            np.einsum("i,i", influence, wins if copies and clusters is None else influence)
        )
    return Concordance(share, se, concordant, discordant, tied)
