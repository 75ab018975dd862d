"""The gradient in theta of Σ v' I v, for the information I and fixed directions v.

Third derivatives are symmetric, so each term is minus the second derivative of the likelihood's
gradient along v. Differences give that for any likelihood, with four evaluations for each v. For
the commonest, the directions are summed within each row first, which costs far less.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from survcpm.arrays import Floats
from survcpm.inputs.rows import Rows
from survcpm.kernels import censored, products
from survcpm.likelihoods.free import FreeLikelihood, sum_rows
from survcpm.likelihoods.hazards import Hazards
from survcpm.likelihoods.information import NotPositiveDefinite
from survcpm.likelihoods.many_slopes import column_sums
from survcpm.likelihoods.partial import PartialLikelihood
from survcpm.likelihoods.protocol import Evaluation, Likelihood

# How far a difference moves any row on the link's scale. Its error is near the 4th power / 90.
_REACH = 0.015
# A second derivative from the values at ±1 and ±2, less the value at 0.
_STENCIL = ((2.0, -1 / 12), (-2.0, -1 / 12), (1.0, 4 / 3), (-1.0, 4 / 3))
_WORKING_ENTRIES = 30_000


def trace_gradient(
    likelihood: Likelihood,
    theta: Floats,
    at: Evaluation,
    directions: Floats,
    gradient_of: Callable[[Evaluation], Floats],
) -> Floats:
    """`at` is the evaluation at theta. `gradient_of` reads one's gradient in all of theta."""
    k = likelihood.n_baseline
    if isinstance(likelihood, PartialLikelihood):
        return _over_risk_sets(likelihood, theta, directions)
    if isinstance(likelihood, FreeLikelihood):
        if k == 1 and likelihood.link.name == "logit" and likelihood.rows.timeline.n_strata == 1:
            return _binary_logit(likelihood.rows, at, directions)
        if _can_stretch(theta[:k]):
            return _between_cuts(likelihood, theta, directions)
    gradient, workspace = gradient_of(at), None

    def gradient_at(place: Floats) -> Floats:
        nonlocal workspace
        evaluation = likelihood.evaluate(place, workspace)
        workspace = evaluation.workspace
        return _if_possible(evaluation.value, gradient_of(evaluation))

    total, sizes = np.zeros(len(theta)), np.where(np.isfinite(theta), np.abs(theta), 1.0) + 1e-100
    for direction in directions:
        reach = np.abs(likelihood.rows.combination(direction[k:])).max()
        length = _REACH / (reach + np.abs(direction[:k]).max(initial=0.0))
        shift = _exact(length * direction, sizes + 2 * length * np.abs(direction))
        total -= _bend(gradient_at, theta, shift, gradient) / length**2
    return total


def _exact(values: Floats, sizes: Floats | float) -> Floats:
    """Shifts that numbers of these sizes can take without rounding keep the stencil symmetric."""
    grain = 4 * np.spacing(sizes)
    return np.asarray(np.rint(values / grain) * grain)


def _if_possible(value: float, derivatives: Floats) -> Floats:
    if not math.isfinite(value):
        raise NotPositiveDefinite
    return derivatives


def _bend(function: Callable[[Floats], Floats], at: Floats, shift: Floats, here: Floats) -> Floats:
    """The second derivative along `shift`. `here` is function(at)."""
    total = np.zeros(here.shape)
    for place, weight in _STENCIL:
        change = function(at + place * shift) - here
        change *= weight
        total += change
    return total


def _moves(x: Floats, directions: Floats) -> Iterator[tuple[Floats, Floats]]:
    """A few directions at a time, with how far their slopes move each row's predictor."""
    p, n = x.shape
    width = max(_WORKING_ENTRIES // n // 4 * 4, 4 if p > 16 else 1)
    room = np.empty((min(width, len(directions)), n))
    for start in range(0, len(directions), width):
        some = directions[start : start + width]
        moves = room[: len(some)]
        if p:
            products.fill_combinations(x, np.ascontiguousarray(some[:, -p:]), 0, n, moves)
        else:
            moves[:] = 0.0
        yield some, moves


def _binary_logit(rows: Rows, at: Evaluation, directions: Floats) -> Floats:
    """A row's score is ±w q, where q is the chance of the other outcome (Firth, 1993)."""
    leverages = np.zeros(rows.n_rows)
    for some, moves in _moves(rows.x, directions):
        moves += some[:, :1]
        leverages += np.einsum("vi,vi->i", moves, moves)
    scores = at.scores.by_predictor()
    leverages *= scores
    chances = np.abs(scores) if rows.weights is None else np.abs(scores) / rows.weights
    leverages *= (1 - chances) * (2 * chances - 1)
    return np.append(leverages.sum(), column_sums(rows.x, leverages[None]))


def _can_stretch(alpha: Floats) -> bool:
    """Rounding would hide the change in a narrow cell, or in any beside cauchit's far tails."""
    return bool(len(alpha) and abs(alpha).max() < 30 and abs(np.diff(alpha)).min(initial=1) > 1e-9)


def _between_cuts(likelihood: FreeLikelihood, theta: Floats, directions: Floats) -> Floats:
    """A row depends on theta through its two bounds alone, so two moves span all directions.

    One shifts every intercept, and the other stretches them, which widens every cell. Each
    direction is, for each row, so much of the one and so much of the other.
    """
    rows, k = likelihood.rows, likelihood.n_baseline
    upper, lower = likelihood.upper.astype(np.intp), likelihood.lower.astype(np.intp)
    eta, derivatives = rows.linear_predictor(theta[k:]), np.empty((5, rows.n_rows))
    bare = censored.BoundedRows(
        rows.x[:0], likelihood.upper, likelihood.lower, rows.weights, eta, k
    )

    def slopes_at(alpha: Floats) -> Floats:
        value = sum_rows(bare, likelihood.link, alpha, derivatives)[0]
        return _if_possible(value, derivatives[censored.UPPER_SLOPE : censored.LOWER_SLOPE + 1])

    size = float(np.abs(theta[:k]).max()) + 1
    alpha, shift = _exact(theta[:k], size), _exact(np.full(k, _REACH / 2), size)
    stretch = _exact(alpha * (_REACH / 2 / size), size)
    closed, bound = (upper >= 0) & (lower >= 0), np.where(upper >= 0, upper, lower)
    has_cells, at_bound = bool(closed.any()), stretch.take(bound)
    per_width = closed / np.where(closed, at_bound - stretch.take(lower), 1.0)
    shifts, mixed, stretches = np.zeros((3, rows.n_rows))
    for some, shifted in _moves(rows.x, directions):
        moved = some.take(bound, axis=1)
        shifted += moved
        if has_cells:
            moved -= some[:, :k].take(lower, axis=1)
            moved *= per_width
            shifted -= moved * at_bound
            mixed += np.einsum("vi,vi->i", shifted, moved) / shift[0]
            stretches += np.einsum("vi,vi->i", moved, moved)
        shifts += np.einsum("vi,vi->i", shifted, shifted) / shift[0] ** 2

    here = slopes_at(alpha).copy()
    bends = _bend(slopes_at, alpha, shift, here) * (mixed - shifts)
    if has_cells:
        bends += _bend(slopes_at, alpha, stretch, here) * (mixed - stretches)
        bends -= _bend(slopes_at, alpha, shift + stretch, here) * mixed
    at_cuts = np.bincount(upper + 1, bends[0], k + 1) + np.bincount(lower + 1, bends[1], k + 1)
    return np.concatenate([at_cuts[1:], column_sums(rows.x, (bends[0] + bends[1])[None])[0]])


def _over_risk_sets(likelihood: PartialLikelihood, theta: Floats, directions: Floats) -> Floats:
    """With z the rows' moves, the sum is that over events of the variance of z in the risk set.

    A row with the share π of the risk changes it by π (|z - mean|² - variance) for each unit of
    its log risk, and that is π (|z|² - 2 z·mean + 2 |mean|² - the mean of |z|²).
    """
    x, hazards = likelihood.rows.x, likelihood.hazards(theta)
    plain, mixed, square = hazards.squares
    per_total = 1 / hazards.sums.total
    sizes, pulls = np.zeros((2, x.shape[1]))
    crossed = np.zeros((3, hazards.times.size))
    for _, z in _moves(x, directions):
        at_risk, failing = hazards.moments(z)
        drift = hazards.accumulate_means((at_risk, failing))
        if failing is not None:
            crossed[1] += np.einsum("vk,vk->k", at_risk, failing)
            crossed[2] += np.einsum("vk,vk->k", failing, failing)
        crossed[0] += np.einsum("vk,vk->k", at_risk, at_risk)
        sizes += np.einsum("vi,vi->i", z, z)
        pulls += np.einsum("vi,vi->i", z, drift)
    whole, spared = _mean_squares(hazards, crossed * per_total**2)
    at_risk, failing = hazards.moments(sizes[None])
    whole = 2 * whole - at_risk * plain
    if failing is not None:
        whole += failing * mixed
        spared = 2 * spared - at_risk * mixed + failing * square
    rises = hazards.over_steps(whole, spared if hazards.tied else None)
    rises += sizes * hazards.expected - 2 * pulls
    return -column_sums(x, rises)[0]


def _mean_squares(hazards: Hazards, crossed: Floats) -> tuple[Floats, Floats]:
    """The weighted sums of |mean|² / D and of f |mean|² / D over each time's steps.

    `crossed` has the products of the sums of z at risk and failing, over the total risk squared.
    """
    times, total = hazards.times, hazards.sums.total
    if not hazards.tied:
        return crossed[0] * hazards.jumps, np.zeros(times.size)
    time, counts = times.event_times, times.counts
    share = (np.arange(len(time)) - (counts.cumsum() - counts)[time]) / counts[time]
    failing = hazards.sums.failing(np.ones((1, len(times.stop))))[0] / total
    left = 1 - share * failing[time]
    terms = crossed[0][time] - share * (2 * crossed[1][time] - share * crossed[2][time])
    terms *= (times.weights / counts / total)[time] / (left * left * left)
    whole, spared = (np.bincount(time, each, times.size) for each in (terms, share * terms))
    return whole.astype(float), spared.astype(float)
